"""A busy cluster in a steady state, told to the real scheduler as a connector would tell it.

Observations are made up here, since an API server would take hours over a million of them.
"""

import random
import uuid
from collections import defaultdict
from collections.abc import Iterator
from itertools import count

from msgspec.structs import replace

from benchmarks import bare_queues
from benchmarks.bare_engine import GIB, nodes
from reckon.events.decisions import Decision, Evicted, Placed, Reported
from reckon.events.log import OBSERVED, Store, Writer
from reckon.events.observations import (
    Applied,
    DecisionId,
    Gone,
    Grouping,
    GroupSeen,
    Listed,
    Membership,
    Minimum,
    Observation,
    PodPhase,
    PodSeen,
    PriorityClassSeen,
)
from reckon.events.settings import Settings, Shares
from reckon.events.values import Constraints, Labels, Owner, Resources, Toleration
from reckon.projections.workloads import workload_key
from reckon.scheduler import Scheduler

CLUSTER = "bench"
START_MS = 1_767_225_600_000
ROUND_MS = 1_000
MEAN_ROUNDS = 120  # For which a workload runs.
DEMAND = 1.1  # GPUs wanted for each that there is. What is over is the standing backlog.
URGENT = 1_000
SETTINGS = Settings(shares=Shares(preempt_by_priority=True))
_ON_GPUS = Constraints(tolerations=(Toleration("nvidia.com/gpu", "Exists"),))


class Steady:
    def __init__(self, store: Store, node_count: int) -> None:
        self.scheduler = Scheduler(store, SETTINGS)
        self.cluster = self.scheduler.state.cluster(CLUSTER)
        self.pods = self.evictions = 0  # So far.
        self._observed = Writer(store, OBSERVED + CLUSTER)
        self._random = random.Random(1)
        self._now_ms = START_MS
        self._numbers = count()
        self._unwanted_gpus = 8 * node_count * DEMAND
        self._starting: list[str] = []
        self._ending: defaultdict[int, list[str]] = defaultdict(list)  # Workloads, by time.
        self._leaving: list[str] = []
        urgent = PriorityClassSeen("urgent", "urgent", URGENT)
        self._news: dict[object, Observation] = dict(
            enumerate([*nodes(node_count), *bare_queues.share_queues(), urgent, Listed("")])
        )

    def round(self) -> None:
        """A second goes by, and the scheduler decides once."""
        self._now_ms += ROUND_MS
        self._remove()
        self._start()
        self._finish()
        while self._unwanted_gpus > 0:
            self._news |= {each.uid: each for each in self._arrival()}
        self._observed.append(list(self._news.values()))
        self._news = {}
        for index, decision in enumerate(self.scheduler.round(self._now_ms).decisions):
            self._carry_out(DecisionId(self.scheduler.state.round, index), decision)

    def _arrival(self) -> Iterator[GroupSeen | PodSeen]:
        rng, number = self._random, next(self._numbers)
        size, gpus = rng.choice((1, 1, 1, 1, 2, 4, 8, 16)), rng.choice((1, 1, 1, 2, 4))
        name, queue = f"train-{number}", bare_queues.name(rng.randrange(bare_queues.QUEUES))
        asked = {"cpu": 2_000 * rng.randint(1, 5), "memory": 8 * GIB * rng.randint(1, 4)}
        requests = Resources(asked | {"nvidia.com/gpu": gpus, "pods": 1})
        urgent = rng.random() < 0.02
        pod = PodSeen("", queue, name, self._now_ms, "reckon", requests, Labels(app=name))
        pod = replace(pod, constraints=_ON_GPUS, priority=URGENT * urgent)
        self._unwanted_gpus -= size * gpus
        self.pods += size
        if size == 1:
            yield replace(pod, uid=self._uid(), membership=Membership(queue=queue))
            return
        group = GroupSeen(self._uid(), queue, name, self._now_ms, Minimum(size), queue=queue)
        yield replace(group, priority_class="urgent" if urgent else "")
        job = Owner("batch/v1", "Job", name, self._uid())
        pod = replace(pod, membership=Membership(Grouping.NAMED, name), controller=job)
        yield from (replace(pod, uid=self._uid(), name=f"{name}-{n}") for n in range(size))

    def _uid(self) -> str:
        return str(uuid.UUID(int=self._random.getrandbits(128)))

    def _carry_out(self, id: DecisionId, decision: Decision) -> None:
        match decision:
            case Placed():
                for each in decision.placements:
                    self._change(each.pod.uid, node=each.node, bound_ms=self._now_ms)
                rounds = 3 + int(self._random.expovariate(1 / MEAN_ROUNDS))
                self._ending[self._now_ms + rounds * ROUND_MS].append(decision.workload)
                return
            case Reported():
                self._change(decision.group.uid, progress=decision.progress)
            case Evicted():
                self.evictions += 1
                self._end(decision.workload, terminating=True)
        self._news[id] = Applied(id)

    def _start(self) -> None:
        """Those that were seen bound a round ago."""
        for uid in self._starting:
            self._change(uid, phase=PodPhase.RUNNING)
        bound = (each for each in self._news.values() if isinstance(each, PodSeen))
        self._starting = [each.uid for each in bound if each.phase is PodPhase.PENDING]

    def _finish(self) -> None:
        for key in self._ending.pop(self._now_ms, ()):
            self._end(key, phase=PodPhase.SUCCEEDED)

    def _end(self, key: str, **fields: object) -> None:
        workload = self.cluster.workloads.get(key)
        gone = [uid for uid, news in self._news.items() if isinstance(news, Gone)]
        if workload and workload.members.keys().isdisjoint([*self._leaving, *gone]):
            for uid in workload.members:
                self._change(uid, **fields)
            self._leaving += [*workload.members, *([workload.group.uid] if workload.group else ())]

    def _remove(self) -> None:
        """Those that have been seen ending."""
        unseen = {workload_key(each) for each in self._news.values() if _terminates(each)}
        staying = []
        for uid in self._leaving:
            seen = self.cluster.objects[uid]
            is_pod = isinstance(seen, PodSeen)
            if (workload_key(seen) if is_pod else f"{seen.namespace}/{seen.name}") in unseen:
                staying.append(uid)
                continue
            self._news[uid] = Gone(uid)
            self._unwanted_gpus += seen.requests["nvidia.com/gpu"] if is_pod else 0
        self._leaving = staying

    def _change(self, uid: str, **fields: object) -> None:
        seen = self._news.get(uid) or self.cluster.objects.get(uid)
        if seen and not isinstance(seen, Gone):
            self._news[uid] = replace(seen, **fields)


def _terminates(event: Observation) -> bool:
    return isinstance(event, PodSeen) and event.terminating
