"""An API server that is starting denies rights for a moment, and that must not fail a decision."""

import asyncio

import pytest

from reckon.connectors.client import FORBIDDEN, ApiError
from reckon.connectors.clock import WallClock
from reckon.connectors.kinds import NAMESPACE
from reckon.connectors.kubernetes import connect
from reckon.connectors.retry import MOST_TIMES, persist

NO_RIGHTS = {
    "apiVersion": "rbac.authorization.k8s.io/v1",
    "kind": "ClusterRole",
    "metadata": {"name": "no-rights"},
}


def test_a_denied_right_is_tried_a_few_times_and_then_reported(lab, tmp_path):
    attempts = []

    async def read():
        async with connect(lab.kubeconfig_for(NO_RIGHTS, tmp_path / "kubeconfig")) as client:

            async def attempt(repeat):
                attempts.append(repeat)
                await client.get(NAMESPACE, "", "default")

            await persist(WallClock(), attempt)

    with pytest.raises(ApiError, match='cannot get resource "namespaces"'):
        asyncio.run(read())
    assert len(attempts) == MOST_TIMES[FORBIDDEN]
