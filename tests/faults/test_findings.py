"""What the simulation has found in the product, each as a small case of its own."""

from reckon.connectors.client import Change
from reckon.connectors.dialects.status import Status
from reckon.connectors.kinds import POD
from reckon.events.decisions import Placed
from tests.dra.interruptions import start
from tests.quota.objects import admitted, at, flavor, team, ticket
from tests.scenario import node, pod, sim


def test_an_old_watch_event_that_comes_again_does_not_free_a_bound_pods_room():
    run = start(node("a", cpu=1), sim(pod("first"), at="1s"), sim(pod("second"), at="5s"))
    watch = run.world.client.watch

    async def repeating(kind, version):
        earliest = None
        async for change in watch(kind, version):
            yield change
            if kind == POD:
                earliest = earliest or Change("MODIFIED", change.object)
                yield earliest

    run.world.client.watch = repeating
    assert run.until("1m").nodes == {"first": "a"}
    assert len(run.decisions(Placed)) == 1


def test_quota_comes_back_from_a_workload_that_was_evicted_by_a_clock_that_runs_ahead(monkeypatch):
    queues = team("cq", {"cpu": 1}, preemption={"withinClusterQueue": "LowerPriority"})
    run = start(flavor(), queues, ticket("low", "cq"), at("5s", ticket("high", "cq", priority=9)))
    stamp = Status.__init__

    def ahead(status, found, generation, now_ms, version):
        stamp(status, found, generation, now_ms + 3_000, version)

    monkeypatch.setattr(Status, "__init__", ahead)
    assert admitted(run.until("1m")) == {"high"}
