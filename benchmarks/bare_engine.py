"""The engine and the projections alone: observations in, decisions folded, no log and no server."""

import random
import time
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from reckon.collector import collect_rarely
from reckon.engine.decide import ENGINE_VERSION, decide
from reckon.engine.memo import Memo
from reckon.events.decisions import Decision, Evicted, Placed, QuotaGranted, Reported, Round
from reckon.events.observations import (
    Applied,
    Grouping,
    GroupSeen,
    Listed,
    Membership,
    Minimum,
    NodeSeen,
    Observation,
    PodSeen,
)
from reckon.events.settings import Settings
from reckon.events.values import Labels, Resources
from reckon.projections.state import State

GIB = 2**30
METHOD = (
    "Engine figures are CPU time in one process, for folding observations, deciding and folding\n"
    "the decisions, until a round decides nothing. There is no log and no API server."
)


class BareEngine:
    def __init__(self, settings: Settings | None = None) -> None:
        collect_rarely()  # As the scheduler does.
        self.state = State()
        self.state.begin(0, settings, [])
        self._memo = Memo()
        self.run([Listed("")])

    def run(self, events: Iterable[Observation]) -> tuple[list[Decision], float]:
        """The decisions that the events lead to, and the seconds that they took."""
        state, decisions = self.state, []
        unread = [("bench", event) for event in events]
        began = time.process_time()
        while True:
            state.begin(0, None, unread)
            verdict, unread = decide(state, self._memo), []
            round = Round(state.round + 1, 0, (), ENGINE_VERSION, None, verdict.complete)
            state.conclude(round, verdict.decisions)
            decisions += verdict.decisions
            if not verdict.decisions:
                return decisions, time.process_time() - began

    def carry_out(self, events: Iterable[Observation]) -> tuple[list[Decision], float]:
        """The same, and then as a connector would: pods are seen bound, and tickets admitted."""
        decisions, seconds = self.run(events)
        if answers := list(self.answers()):
            further, more_seconds = self.carry_out(answers)
            return decisions + further, seconds + more_seconds
        return decisions, seconds

    def answers(self) -> Iterator[Observation]:
        """What a connector would see of the open decisions."""
        cluster = self.state.cluster("bench")
        for id, decision, *_ in cluster.open:
            if isinstance(decision, Placed):
                for each in decision.placements:
                    yield replace(cluster.objects[each.pod.uid], node=each.node)
                continue
            if isinstance(decision, QuotaGranted):
                seen = cluster.objects[decision.ticket.uid]
                yield replace(seen, admission=decision.admission, admitted=True)
            elif isinstance(decision, Reported):
                yield replace(cluster.objects[decision.group.uid], progress=decision.progress)
            elif isinstance(decision, Evicted):
                raise RuntimeError(f"{decision.workload} is evicted, and nobody should be")
            yield Applied(id)


def nodes(count: int) -> Iterator[NodeSeen]:
    offered = Resources({"cpu": 128_000, "memory": 1024 * GIB, "nvidia.com/gpu": 8, "pods": 110})
    return (NodeSeen(f"node-{n}", f"node-{n}", Labels(), offered) for n in range(count))


def shapes(count: int, gpus: int = 0) -> Iterator[dict[str, int]]:
    """So many requests, of 150 shapes. Without `gpus`, one shape in five asks for one GPU."""
    rng = random.Random(1)
    for shape in (rng.randrange(150) for _ in range(count)):
        asked = {"cpu": 500 * (1 + shape % 15), "memory": GIB * (1 + shape // 15)}
        yield asked | ({"nvidia.com/gpu": gpus or 1} if gpus or shape % 5 == 0 else {})


def gangs(pods: int, size: int, gpus: int = 0, prefix: str = "g") -> Iterator[Observation]:
    for index, asked in enumerate(shapes(pods // size, gpus)):
        name = f"{prefix}-{index}"
        yield GroupSeen(name, "bench", name, index, Minimum(size))
        yield from members(Membership(Grouping.NAMED, name), size, asked, index)


def members(of: Membership, count: int, asked: dict[str, int], at_ms: int) -> Iterator[PodSeen]:
    requests = Resources(asked | {"pods": 1})
    for pod in (f"{of.group}-{n}" for n in range(count)):
        yield PodSeen(pod, "bench", pod, at_ms, "reckon", requests, membership=of)
