"""Playing a story on the simulated cluster, calmly or with crashes. RECKON_SEEDS sets how many."""

import asyncio
import os
from collections import Counter

from reckon.connectors.dialects.cluster import normalize_node
from reckon.connectors.dialects.pods import normalize_pod
from reckon.connectors.manifests import Document
from reckon.connectors.simulated.world import DEFAULT_UNTIL_MS, World
from reckon.events.sqlite import SqliteStore
from reckon.replay import Replay
from reckon.service import Service
from tests.properties.stories import MINUTES
from tests.properties.unreliable import Unreliable

MOST_ROUNDS = 2_000
EXHAUSTIVE = "RECKON_SEEDS" in os.environ


def seeds(usually):
    return range(int(os.environ.get("RECKON_SEEDS", usually)))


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


def play(bodies, settings, rng, faults, longest_ms=DEFAULT_UNTIL_MS):
    """With faults, the scheduler is also killed often, just when it is busy. Then all heals."""
    world = World([Document.of(body) for body in bodies])
    store, watched = SqliteStore(None, writable=True), Watched(world)
    client = Unreliable(watched, world.clock, rng)
    busy = [minute * 60_000 + rng.randint(0, 700) for minute in range(MINUTES)] if faults else []
    for until_ms in [*(each for each in busy if rng.random() < 0.5), longest_ms]:
        client.healthy = until_ms == longest_ms
        service = Service(client, world.clock, store, settings)
        _fail_if_it_spins(service.scheduler)

        async def main(service=service):
            await asyncio.gather(service.run(), client.deliver_stragglers())

        world.run(main, until_ms)
    assert watched.problems == []
    return world, store, service.scheduler


def _fail_if_it_spins(scheduler):
    """A loop that takes no time would never reach the end of the story."""
    one_round = scheduler.round

    def bounded(*arguments):
        assert scheduler.state.round < MOST_ROUNDS, "it never came to rest"
        return one_round(*arguments)

    scheduler.round = bounded


def rounds(store):
    """Each round, with the state that it was decided on."""
    replay = Replay(store)
    for recorded in replay.rounds():
        replay.begin(recorded.round)
        for cluster in replay.state.clusters.values():
            yield replay.state, cluster, recorded
        replay.state.conclude(*recorded)
