"""A real etcd goes back to a backup, under a running scheduler. It needs servers of its own."""

import os

import pytest

from reckon.events.decisions import Evicted
from reckon.events.incidents import Gap
from tests.cluster.seen import bound, gpus_taken, why_pending
from tests.lab import Lab
from tests.lab.objects import gang, node, pod, priority_class

pytestmark = pytest.mark.skipif("RECKON_SEEDS" not in os.environ, reason="bulk: set RECKON_SEEDS")


@pytest.fixture(scope="module")
def control_plane():
    with Lab() as own:
        yield own


def test_those_who_are_back_keep_their_room(lab, api, reckon):
    api.create_all([priority_class("high", 10), node("a", gpus=2), *gang("old", 2, gpus=1)])
    run = reckon.start(preempt=True)
    run.wait_until(lambda: len(bound(api)) == 2)
    api.create(pod("next", gpus=2))
    run.wait_until(lambda: why_pending(api, "next"))
    lab.back_up_etcd()
    for name in "old-0", "old-1":
        api.delete("Pod", name, now=True)
    run.wait_until(lambda: bound(api) == {"next": "a"})

    lab.restore_etcd()

    api.create_all([pod("urgent", gpus=1, priorityClassName="high"), pod("fits")])
    run.wait_until(lambda: "fits" in bound(api) and "Brake log-gap" in why_pending(api, "urgent"))
    assert (set(bound(api)), gpus_taken(api)) == ({"old-0", "old-1", "fits"}, {"a": 2})
    found = [each for each in reckon.events() if isinstance(each, Gap | Evicted)]
    assert [each.cause for each in found] == ["rewound"]
