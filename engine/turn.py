"""One workload's turn in a round: admit it, place it, or say why not."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator

import numpy as np

from reckon.engine.admission import refuse_admission, refuse_start
from reckon.engine.topology import place_minimum, place_more, refusal
from reckon.engine.trial import Trial
from reckon.events.decisions import Admitted, Decision, Placed, Purpose, Waiting
from reckon.events.observations import Grouping
from reckon.events.reasons import Cause, Reason, differs
from reckon.events.values import Ref
from reckon.projections.demand import Candidate, Demand, Shape
from reckon.projections.survey import demand, survey
from reckon.projections.workloads import Pod, Workload


class Turn:
    """`start` deals with the minimum. If that is met, `grow` deals with the pods beyond it."""

    def __init__(self, trial: Trial, workload: Workload, refused: dict[Demand, Reason]) -> None:
        """`refused` holds the demands that found no room earlier in this round."""
        self._trial = trial
        self._cluster = trial.cluster
        self._refused = refused
        self.workload = workload
        self.survey = survey(trial.cluster, workload)
        self.demand = demand(trial.cluster, workload, self.survey.candidates)
        self.surplus = self.survey.candidates
        self.reason: Reason | None = None  # Why the workload as a whole waits.
        self.reasons: dict[Pod, Reason] = dict(self.survey.held_up)
        self.advanced = False

    def start(self) -> Iterator[Decision]:
        workload, group, short = self.workload, self.workload.group, self.demand.shortfall
        if group and workload.needs_admission:
            self.reason = refuse_admission(self._trial, group)
            if self.reason:
                self._wait()
                return
            self.advanced = True
            yield Admitted(self._cluster.name, workload.key)
        held = Counter(workload.held)
        if short.pods and not workload.completed:
            before = len(self._trial.placements)
            self.reason = refuse_start(workload, self.survey, short) or self._find_room()
            if self.reason:
                self._wait()
            else:
                placed = self._placed(Purpose.REPAIR if workload.active else Purpose.START, before)
                taken = {placement.pod.uid for placement in placed.placements}
                self.surplus = [c for c in self.surplus if c.pod.seen.uid not in taken]
                for placement in placed.placements:
                    held.update(placement.requests)
                yield placed
        if group and group.min_resources:
            self._trial.reserved.subtract(workload.reserved)
            self._trial.reserved.update(workload.reservation(held, self.reason))

    def grow(self) -> Iterator[Decision]:
        unfit: dict[Shape, Reason] = {}
        trial, left = self._trial, deque(self.surplus)
        while left:
            shape = left[0].shape
            if shape not in unfit:
                if count := place_more(trial, self.workload, left):
                    yield self._placed(Purpose.SURPLUS, len(trial.placements) - count)
                    for _ in range(count):
                        left.popleft()
                    continue
                unfit[shape] = refusal(trial, self.workload, left) or self._no_room(left[0])
            self.reasons[left.popleft().pod] = unfit[shape]

    def news(self) -> Iterator[Waiting]:
        """The reasons that differ from those last given."""
        told: dict[Reason, list[Ref]] = defaultdict(list)
        whole = self.reason if self.workload.group else None
        if whole and differs(self.workload.reason, whole):
            told[whole] = []
        for pod, reason in self.reasons.items():
            if _worth_saying(pod, reason) and differs(pod.reason, reason):
                told[reason].append(pod.ref)
        for reason, pods in told.items():
            key = self.workload.key
            yield Waiting(self._cluster.name, key, reason, tuple(pods), reason == whole)

    def _find_room(self) -> Reason | None:
        if self.demand not in self._refused:
            candidates, short = self.survey.candidates, self.demand.shortfall
            reason = place_minimum(self._trial, self.workload, candidates, short)
            if reason is None:
                return None
            self._refused[self.demand] = reason
        return self._refused[self.demand]

    def _wait(self) -> None:
        assert self.reason is not None
        self.reasons |= {candidate.pod: self.reason for candidate in self.surplus}
        self.surplus = []

    def _placed(self, purpose: Purpose, first: int) -> Placed:
        self.advanced = True
        group = self.workload.group
        return Placed(
            self._cluster.name,
            self.workload.key,
            purpose,
            tuple(self._trial.placements[first:]),
            Ref(group.uid, group.namespace, group.name) if group else None,
            group.minimum if group else None,
        )

    def _no_room(self, candidate: Candidate) -> Reason:
        nodes = int(np.count_nonzero(self._cluster.nodes.present))
        return Reason(Cause.NO_ROOM, "", 1, 0, nodes, self._trial.fit.obstacles(candidate))


def _worth_saying(pod: Pod, reason: Reason) -> bool:
    if reason.cause in (Cause.GATED, Cause.OTHER_SCHEDULER):
        return bool(reason.member)  # Its own condition is Kubernetes', or another scheduler's.
    # An automatic group is on its way, and takes a moment.
    return reason.cause is not Cause.NO_GROUP or pod.seen.membership.grouping is Grouping.NAMED
