"""Backtracking over the ways to arrange a gang's unlike pods on nodes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from reckon.engine.device_swap import DeviceSwap
from reckon.engine.fit import Spot
from reckon.engine.trial import Trial
from reckon.projections.demand import Candidate
from reckon.projections.nodes import Mask
from reckon.projections.workloads import Shortfall

SEARCH_STEPS = 2_000  # Beyond one for each pod.


class Missing:
    """Counts down a shortfall as pods are placed."""

    def __init__(self, shortfall: Shortfall) -> None:
        self.pods = shortfall.pods
        self.roles = Counter(dict(shortfall.roles))

    def helped_by(self, candidate: Candidate) -> bool:
        owed_to_roles = sum(count for count in self.roles.values() if count > 0)
        return self.roles[candidate.role] > 0 or self.pods > owed_to_roles

    def count(self, candidate: Candidate, sign: int) -> None:
        self.pods -= sign
        self.roles[candidate.role] -= sign

    def within(self, left: Counter[str]) -> bool:
        """Whether so many more pods of each role could make it up."""
        return left.total() >= self.pods and all(left[r] >= n for r, n in self.roles.items())


def _is_spread(candidate: Candidate) -> bool:
    company = candidate.shape.company
    return bool(company and company.rules and company.rules.spreads)


@dataclass(slots=True)
class _Step:
    index: int
    row: int
    allowed: Mask  # The nodes that were still worth trying for this pod.


class Search:
    """Depth first. Each pod goes to its best untried node or, last of all, is left out.

    Alike pods are neighbours in the order, and a node that was exhausted for one of them is not
    tried for the next: that would only be the same arrangement with two pods swapped. With a
    spread, though, the order in which nodes are taken matters.
    """

    def __init__(
        self, trial: Trial, order: Sequence[Candidate], short: Shortfall, swap: DeviceSwap
    ) -> None:
        self._trial = trial
        self._swap = swap
        self._order = order
        self._missing = Missing(short)
        self._steps: list[_Step] = []
        self._anywhere = trial.cluster.nodes.present
        self._left = [Counter[str]()]  # The roles from each index on.
        for candidate in reversed(order):
            self._left.append(self._left[-1] + Counter([candidate.role]))
        self._left.reverse()
        self._run_end: list[int] = []  # For each index, that of the next pod that is not alike.
        for _, run in groupby(order, key=lambda candidate: (candidate.shape, candidate.role)):
            length = len(list(run))
            self._run_end += [len(self._run_end) + length] * length
        examples = {candidate.shape: candidate for candidate in order}.values()
        self._uses_devices = any(candidate.need for candidate in examples)
        self._ruled = any(each.shape.company and each.shape.company.binding for each in examples)
        self._ruled |= not all(m.is_plain for m in map(trial.fit.mounting, examples) if m)
        self._eligibility = np.array([trial.fit.eligible(candidate) for candidate in examples])
        self._resources = sorted({r for candidate in examples for r in candidate.shape.requests})

    def run(self) -> bool | None:
        """Whether there is a way, or None if the budget ran out first."""
        index, allowed = 0, self._anywhere
        for _ in range(len(self._order) + SEARCH_STEPS):
            candidate = self._order[index]
            useful = self._missing.helped_by(candidate)
            if spot := useful and self._spot(candidate, allowed):
                self._trial.place(spot.placement, candidate)
                self._missing.count(candidate, 1)
                self._steps.append(_Step(index, spot.row, allowed))
                if not self._missing.pods:
                    return True
                following = index + 1
            else:
                following = self._run_end[index]
            if following < len(self._order) and self._missing.within(self._left[following]):
                if following >= self._run_end[index] or _is_spread(candidate):
                    allowed = self._anywhere
                index = following
                continue
            # How many alike pods fit on the allowed nodes does not depend on their arrangement.
            separable = candidate.independent and not (candidate.need and self._swap.entangled)
            separable &= not self._ruled
            while not spot and separable and self._last_step_shares(index, allowed):
                self._undo()
            if not self._steps:
                return False
            step = self._undo()
            index, allowed = step.index, step.allowed & ~self._twins(step.row)
        return None

    def _spot(self, candidate: Candidate, allowed: Mask) -> Spot | None:
        return self._trial.fit.best(candidate, allowed) or self._swap.make_room(candidate, allowed)

    def _last_step_shares(self, index: int, allowed: Mask) -> bool:
        if not self._steps:
            return False
        last = self._steps[-1]
        return last.allowed is allowed and self._run_end[last.index] == self._run_end[index]

    def _undo(self) -> _Step:
        step = self._steps.pop()
        self._trial.roll_back(len(self._trial.placements) - 1)
        self._missing.count(self._order[step.index], -1)
        return step

    def _twins(self, row: int) -> Mask:
        """The nodes that this gang cannot tell from the given one."""
        twins: Mask = np.arange(len(self._anywhere)) == row
        if self._uses_devices or self._ruled:
            return twins
        twins |= (self._eligibility == self._eligibility[:, [row]]).all(axis=0)
        for resource in self._resources:
            if (free := self._trial.cluster.nodes.free.get(resource)) is not None:
                twins &= free == free[row]
        return twins
