"""Making room for a gang's pod by choosing its fellows' devices again, together with its own.

Pods get their devices one after another, so an early one may take the only device that a later
one can use. Moving pods between nodes does not cure that.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from reckon.engine.devices import Refusal, allocate_together
from reckon.engine.fit import Spot
from reckon.engine.trial import Trial
from reckon.projections.demand import Candidate

# Both bound what a gang that cannot fit costs.
MOST_FAILURES = 32
MOST_FELLOWS = 16


class DeviceSwap:
    def __init__(self, trial: Trial, gang: Sequence[Candidate]) -> None:
        self._trial = trial
        self._first = len(trial.placements)
        self._needs = {each.pod.seen.uid: each.need for each in gang if each.need}
        self._failures_left = MOST_FAILURES

    def make_room(self, candidate: Candidate) -> Spot | None:
        if candidate.need is None:
            return None
        trial = self._trial
        roomy = trial.fit.roomy(candidate)
        for row, fellows in self._fellows_by_row().items():
            hopeful = self._failures_left > 0 and roomy[row] and len(fellows) <= MOST_FELLOWS
            if hopeful and self._swap(row, fellows, candidate.pod.seen.uid):
                return trial.fit.best(candidate, np.arange(len(roomy)) == row)
        return None

    def _fellows_by_row(self) -> dict[int, list[int]]:
        """Where in the trial's placements the gang's pods with devices are, for each node."""
        found = defaultdict(list)
        for index, placement in enumerate(self._trial.placements[self._first :], self._first):
            if placement.claims and (node := self._trial.cluster.nodes.get(placement.node)):
                found[node.row].append(index)
        return found

    def _swap(self, row: int, fellows: list[int], newcomer: str) -> bool:
        placements, devices = self._trial.placements, self._trial.cluster.devices
        node = self._trial.cluster.nodes.at(row)
        uids = [placements[index].pod.uid for index in fellows]
        for uid in uids:
            devices.release(uid, confirmed=False)
        needs = {uid: self._needs[uid] for uid in (*uids, newcomer)}
        answer = allocate_together(
            devices, self._trial.fit.memo.devices, needs, node.name, node.labels, node.allocatable
        )
        for index, uid in zip(fellows, uids, strict=True):
            if not isinstance(answer, Refusal):
                placements[index] = replace(placements[index], claims=answer[uid])
            devices.hold(uid, placements[index].claims)
        if isinstance(answer, Refusal):
            self._failures_left -= MOST_FAILURES if answer.gave_up else 1
        return not isinstance(answer, Refusal)
