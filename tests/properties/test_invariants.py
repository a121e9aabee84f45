"""The design's invariants, on random stories. RECKON_SEEDS sets how many."""

import asyncio
import os
import random
from collections import Counter

import pytest

from reckon.audit.verification import verify
from reckon.connectors.dialects.cluster import normalize_node
from reckon.connectors.dialects.pods import normalize_pod
from reckon.connectors.manifests import Document
from reckon.connectors.simulated.world import DEFAULT_UNTIL_MS, World
from reckon.engine.decide import decide
from reckon.engine.diagnosis import diagnose
from reckon.engine.memo import ClusterMemo, Memo
from reckon.events.settings import Settings
from reckon.events.sqlite import SqliteStore
from reckon.replay import Replay
from reckon.service import Service
from tests.properties.stories import MINUTES, story
from tests.properties.unreliable import Unreliable

SEEDS = range(int(os.environ.get("RECKON_SEEDS", "25")))


class Watched:
    """A client that judges the cluster itself, not our picture of it, after every bind."""

    def __init__(self, world):
        self._world = world
        self.problems = []

    def __getattr__(self, method):
        return getattr(self._world.client, method)

    async def bind(self, namespace, name, binding):
        await self._world.client.bind(namespace, name, binding)
        self.problems += problems(self._world.objects())


def of_kind(objects, kind):
    return [each for each in objects if each["kind"] == kind]


def problems(objects):
    pods = [normalize_pod(each) for each in of_kind(objects, "Pod")]
    live = [pod for pod in pods if pod.node and pod.phase not in ("Succeeded", "Failed")]
    for node in map(normalize_node, of_kind(objects, "Node")):
        used = sum((Counter(pod.requests) for pod in live if pod.node == node.name), Counter())
        if used - Counter(node.allocatable):
            yield f"{node.name} is overcommitted"
    claims = {c["metadata"]["name"]: c.get("status", {}) for c in of_kind(objects, "ResourceClaim")}
    given = Counter(
        (result["pool"], result["device"])
        for status in claims.values()
        if "allocation" in status
        for result in status["allocation"]["devices"]["results"]
    )
    yield from (f"{device} is given twice" for device, times in given.items() if times > 1)
    for pod in live:
        for claim in pod.claims:
            if pod.uid not in [each["uid"] for each in claims[claim.claim].get("reservedFor", ())]:
                yield f"{pod.name} is bound without its claim"


def play(seed, faults):
    """With faults, the scheduler is also killed often, just when it is busy. Then all heals."""
    rng = random.Random(seed)
    world = World([Document.of(body) for body in story(rng)])
    store, watched = SqliteStore(None, writable=True), Watched(world)
    settings = Settings(round_size=rng.choice([2, 2_000]))
    client = Unreliable(watched, world.clock, rng)
    busy = [minute * 60_000 + rng.randint(0, 700) for minute in range(MINUTES)] if faults else []
    for until_ms in [*(each for each in busy if rng.random() < 0.5), DEFAULT_UNTIL_MS]:
        client.healthy = until_ms == DEFAULT_UNTIL_MS
        service = Service(client, world.clock, store, settings)

        async def main(service=service):
            await asyncio.gather(service.run(), client.deliver_stragglers())

        world.run(main, until_ms)
    assert watched.problems == []
    return world, store, service.scheduler


@pytest.mark.parametrize("faults", [False, True], ids=["calm", "faults"])
@pytest.mark.parametrize("seed", SEEDS)
def test_the_invariants_hold_and_everything_comes_to_rest(seed, faults):
    world, store, scheduler = play(seed, faults)
    found = verify(store)
    assert (found.problem, found.open_decisions) == ("", 0)
    assert world.clock.now_ms() < world.start_ms + DEFAULT_UNTIL_MS // 2, "it never came to rest"
    assert scheduler.round(world.clock.now_ms()).decisions == []

    [cluster] = scheduler.state.clusters.values()
    for workload in cluster.workloads.values():
        waiting = diagnose(cluster, ClusterMemo(), workload).pods
        assert set(waiting) == set(workload.pending.values()), f"{workload.key} could run"

    pods = {each["metadata"]["uid"]: each for each in of_kind(world.objects(), "Pod")}
    for claim in of_kind(world.objects(), "ResourceClaim"):
        status = claim.get("status", {})
        holders = [pods[each["uid"]] for each in status.get("reservedFor", ())]
        assert all("nodeName" in pod["spec"] for pod in holders)
        assert ("allocation" in status) == bool(holders)


def fingerprint(state):
    [cluster] = state.clusters.values()
    nodes, pools = cluster.nodes, cluster.devices.inventory.pools
    return (
        {node.name: dict(node.used) for node in nodes},
        {name: column.tolist() for name, column in nodes.free.items()},
        (+nodes.total_free, +cluster.reserved, set(cluster.agenda.touched)),
        {(key, name): dict(by) for key in pools for name, by in pools[key].holdings.items()},
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_a_scheduler_rebuilt_at_any_round_decides_what_the_running_one_did(seed):
    """The running one has warm caches and has made trials. Neither may show."""
    _, store, _ = play(seed, faults=seed % 2)
    replay, rounds = Replay(store), []
    for recorded in replay.rounds():
        replay.begin(recorded.round)
        before = fingerprint(replay.state)
        assert decide(replay.state, Memo()).decisions == recorded.decisions
        assert fingerprint(replay.state) == before
        replay.state.conclude(*recorded)
        rounds += [recorded] if recorded.decisions else []

    for chosen in random.Random(seed).sample(rounds, min(2, len(rounds))):
        rebuilt = Replay(store)
        for recorded in rebuilt.rounds():
            if recorded.round == chosen.round:
                break
            rebuilt.fold(recorded)
        rebuilt.begin(chosen.round)
        assert decide(rebuilt.state, Memo()).decisions == chosen.decisions
