"""What the doctor says of APIs that no real server here has."""

import asyncio

import pytest

from reckon.connectors.kinds import EVICTION_REQUEST
from reckon.doctor import apis
from reckon.doctor.findings import Plan, Verdict, Visit
from tests.dra.interruptions import start


@pytest.mark.parametrize(
    ("notice_ms", "served", "warns"), [(1, False, True), (1, True, False), (0, False, False)]
)
def test_it_warns_of_a_notice_that_cannot_be_given(notice_ms, served, warns):
    run = start(eviction_notice_ms=notice_ms)
    if not served:
        run.world.client.serve(EVICTION_REQUEST)
    plan = Plan(run.settings, shadow=False, on_kafka=False, home="kube-system")

    async def warnings():
        findings = apis.examine(Visit(run.world.client, 37, plan))
        return " ".join([each.message async for each in findings if each.verdict is Verdict.WARN])

    assert ("evictionNotice" in asyncio.run(warnings())) == warns
