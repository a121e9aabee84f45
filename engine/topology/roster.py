"""A workload's members with their ties, and the nodes of those that are placed."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

from reckon.engine.trial import Trial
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
        self._added: list[tuple[str, str]] = []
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
        placements = trial.placements[self._since :]
        now = [(p.pod.uid, p.node) for p in placements if p.pod.uid in self.ties]
        kept = len(self._added) if now[: len(self._added)] == self._added else 0
        for sign, pods in ((-1, self._added[kept:]), (1, now[kept:])):
            for uid, node in pods:
                self._count(uid, node, sign)
        self._added = now

    def _count(self, uid: str, node: str, sign: int) -> None:
        ties = self.ties[uid]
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
