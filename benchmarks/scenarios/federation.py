"""What a hub's job costs the engine among 2 members of 1,000 nodes, and among 20.

Jobs come one at a time, so that no round's overhead is shared. Each is a gang of 8 pods, and is
followed from its arrival until its pods are bound in a member.
"""

import time
from collections import Counter
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from benchmarks.bare_engine import GIB, METHOD, nodes
from benchmarks.trial import Result, Trial
from reckon.engine.decide import ENGINE_VERSION, decide
from reckon.engine.memo import Memo
from reckon.events.decisions import Decision, Dispatched, Placed, Round, Waiting
from reckon.events.federation import CopyCreated, CopyStarted, MemberSeen, StandingReported
from reckon.events.jobs import JobSeen
from reckon.events.observations import (
    Applied,
    Grouping,
    Listed,
    Membership,
    NamespaceSeen,
    Observation,
    PodSeen,
)
from reckon.events.routes import Copy, Route
from reckon.events.values import Labels, Resources
from reckon.events.workloads import ContainerRole, ContainerSize, PodSet, PodSize
from reckon.projections.state import State

HUB, GPU, GANG = "hub", "nvidia.com/gpu", 8
FEW, MANY = 2, 20
# How many members have room, counting from the last in order. The others' GPUs are all taken.
CASES = {"the first member has room": MANY, "only the last has room": 1, "none has room": 0}

Seen = tuple[str, Observation]


def measure(trial: Trial) -> Result:
    size, jobs = trial.scaled(1_000), trial.scaled(500)
    rows = {}
    for case, with_room in CASES.items():
        few, many = (_cost_ms(members, with_room, size, jobs) for members in (FEW, MANY))
        rows[case] = {f"ms/job, {FEW}": few, f"ms/job, {MANY}": many, "ratio": many / few}
    return Result(f"dispatching among members of {size:,} nodes", rows, METHOD)


def _cost_ms(members: int, with_room: int, size: int, jobs: int) -> float:
    names = [f"member-{index:02}" for index in range(members)]
    federation = _Federation()
    federation.carry_out(_clusters(names, names[: max(0, members - with_room)], size))
    federation.carry_out([(HUB, _job(jobs))])  # The first also fills the caches.
    federation.seconds, federation.decisions = 0.0, []
    for index in range(jobs):
        federation.carry_out([(HUB, _job(index))])
    made = federation.decisions
    bound = Counter(d.cluster for d in made if isinstance(d, Placed) for _ in d.placements)
    told = sum(isinstance(each, Waiting) for each in made)
    expected = {names[-min(with_room, members)]: jobs * GANG} if with_room else {}
    sent = sum(isinstance(each, Dispatched) for each in made)
    if bound != expected or sent + told != jobs:
        raise RuntimeError(f"{bound} pods were bound, not {expected}, and {told} jobs wait")
    return 1_000 * federation.seconds / jobs


def _clusters(names: list[str], full: list[str], size: int) -> Iterator[Seen]:
    for name in (HUB, *names):
        yield name, NamespaceSeen("bench", "bench", Labels())
        yield name, Listed("")
    for name in names:
        yield HUB, MemberSeen(name, name)
        yield from ((name, node) for node in nodes(size))
    taken = Resources({GPU: 8, "pods": 1})
    for name, node in ((name, node.name) for name in full for node in nodes(size)):
        yield name, PodSeen(f"on-{node}", "bench", f"on-{node}", 0, "reckon", taken, node=node)


def _job(index: int) -> JobSeen:
    """Of 15 shapes."""
    asked = Resources({"cpu": 500 * (1 + index % 15), "memory": GIB, GPU: 1})
    pods = PodSet("main", GANG, PodSize((ContainerSize(ContainerRole.MAIN, asked),)))
    name = f"job-{index}"
    return JobSeen(name, "bench", name, "Job.batch", 1, pod_sets=(pods,), route=Route(index))


class _Federation:
    """It answers as connectors and job controllers would. Only the engine's time is counted."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self.decisions: list[Decision] = []
        self._state, self._memo = State(), Memo()

    def carry_out(self, events: Iterable[Seen]) -> None:
        unread, state, complete = list(events), self._state, False
        while unread or not complete:
            began = time.process_time()
            state.begin(0, None, unread)
            decisions, complete = decide(state, self._memo)
            state.conclude(Round(state.round + 1, 0, (), ENGINE_VERSION, None, complete), decisions)
            self.seconds += time.process_time() - began
            self.decisions += decisions
            unread, complete = list(self._answers()), complete and not decisions

    def _answers(self) -> Iterator[Seen]:
        for name, cluster in self._state.clusters.items():
            for id, decision, *_ in cluster.open:
                yield from ((name, each) for each in self._effects(decision))
                if not isinstance(decision, Placed):
                    yield name, Applied(id)

    def _effects(self, decision: Decision) -> Iterator[Observation]:
        objects = self._state.clusters[decision.cluster].objects
        if isinstance(decision, Placed):
            yield from (replace(objects[e.pod.uid], node=e.node) for e in decision.placements)
        elif isinstance(decision, StandingReported):
            yield replace(objects[decision.subject], standing=decision.standing)
        elif isinstance(decision, CopyCreated | CopyStarted):
            job = self._state.clusters[HUB].errands.by_uid[decision.subject].seen
            started = isinstance(decision, CopyStarted)
            copy = Copy(HUB, job.uid, decision.attempt, started)
            yield replace(job, uid=f"copy-{job.uid}", route=None, copy=copy, suspended=not started)
            requests = Resources(job.pod_sets[0].size.containers[0].requests | {"pods": 1})
            member = Membership(Grouping.TICKET, decision.ticket, "main")
            for pod in (f"{job.name}-{index}" for index in range(GANG if started else 0)):
                yield PodSeen(pod, "bench", pod, 0, "reckon", requests, membership=member)
