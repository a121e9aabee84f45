"""A workload's members with their ties, and the nodes of those that are placed."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

from reckon.engine.trial import Trial
from reckon.events.decisions import Placement
from reckon.projections.demand import Candidate
from reckon.projections.topology.ties import Ties, ties_of
from reckon.projections.workloads import PLACED, Pod, Stage, Workload


class Footing(NamedTuple):
    """What is placed: how many pods of each unit, and of each tie on each node."""

    units: Counter[Hashable]
    nodes: dict[Hashable, Counter[str]]


class Roster:
    def __init__(self, workload: Workload, pods: Sequence[Pod], since: int = 0) -> None:
        """None of these pods is among a trial's first `since` placements."""
        self._since = since
        self.workload = workload
        self.ties: dict[str, Ties] = ties_of(workload.group, pods)
        self.footing = Footing(Counter(), defaultdict(Counter))
        self.waiting: Counter[Hashable] = Counter()  # Pods without a node, by tie.
        self._followed: list[Placement] = []
        for pod in pods:
            ties = self.ties[pod.seen.uid]
            if pod.stage is Stage.PENDING:
                self.waiting.update(tie.key for tie in ties.chain)
                continue
            self.footing.units[ties.unit] += 1
            if room := pod.room:
                for tie in ties.chain:
                    self.footing.nodes[tie.key][room.node] += 1

    def follow(self, trial: Trial) -> None:
        """Count the members that the trial has placed as placed, and no others."""
        now, before = trial.placements[self._since :], self._followed
        kept = min(len(now), len(before))
        if now[:kept] != before[:kept]:
            kept = next(index for index in range(kept) if now[index] != before[index])
        for sign, placements in ((-1, before[kept:]), (1, now[kept:])):
            for each in placements:
                if ties := self.ties.get(each.pod.uid):
                    self._count(ties, each.node, sign)
        self._followed = now

    def _count(self, ties: Ties, node: str, sign: int) -> None:
        self.footing.units[ties.unit] += sign
        for tie in ties.chain:
            self.waiting[tie.key] -= sign
            nodes = self.footing.nodes[tie.key]
            nodes[node] += sign
            if not nodes[node]:
                del nodes[node]


def living(workload: Workload) -> list[Pod]:
    return list(workload.in_stage(Stage.PENDING, *PLACED))


# A trial changes no member, and asks about the same workload once for each surplus pod.
_LATEST: WeakKeyDictionary[Trial, Roster] = WeakKeyDictionary()


def roster_of(trial: Trial, workload: Workload, candidates: Sequence[Candidate]) -> Roster:
    if candidates[0].pod.seen.uid not in workload.members:  # They stand in for pods to come.
        return Roster(workload, [each.pod for each in candidates], len(trial.placements))
    roster = _LATEST.get(trial)
    if roster is None or roster.workload is not workload:
        roster = _LATEST[trial] = Roster(workload, living(workload))
    roster.follow(trial)
    return roster
