"""Placing the rest of a gang's minimum: all of it, or none.

One greedy pass, hardest pods first, is nearly always enough, and is exact when the pods are all
alike. When unlike pods do not fit that way, and counting does not prove that they never will,
a backtracking search looks for another way, within a budget of steps.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from msgspec.structs import replace

from reckon.engine.device_swap import DeviceSwap
from reckon.engine.fit import Mask
from reckon.engine.sharing import nodes_for_company
from reckon.engine.trial import Trial
from reckon.events.reasons import Cause, Reason
from reckon.projections.demand import Candidate, Shape
from reckon.projections.workloads import Shortfall

SEARCH_STEPS = 2_000  # Beyond one for each pod.


class _Missing:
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


def place_gang(trial: Trial, candidates: Sequence[Candidate], short: Shortfall) -> Reason | None:
    """Leaves the gang in the trial, or leaves the trial as it was and says why."""
    # Each pod prefers other nodes by itself, but the first ones may leave the last no choice.
    if len(candidates) > 1 and (failing := _failing_nodes(trial, candidates)):
        with trial.fit.avoiding(failing):
            if _place(trial, candidates, short) is None:
                return None
    return _place(trial, candidates, short)


def _failing_nodes(trial: Trial, candidates: Sequence[Candidate]) -> set[str]:
    devices = trial.cluster.devices
    examples = {each.shape: each for each in candidates if each.need}.values()
    found = (devices.failing_nodes(each.pod.seen.uid, each.need) for each in examples if each.need)
    return {node for nodes in found for node in nodes}


def _place(trial: Trial, candidates: Sequence[Candidate], short: Shortfall) -> Reason | None:
    start = len(trial.placements)
    order = _hardest_first(trial, candidates, short)
    reason = _greedy(trial, order, short, {})
    if reason is None:
        return None
    trial.roll_back(start)
    if _alike(order) or _hopeless(trial, order, short):
        return reason
    if company := nodes_for_company(trial.fit, order[: short.pods]):
        if _greedy(trial, order, short, company) is None:
            return None
        trial.roll_back(start)
    outcome = _Search(trial, order, short).run()
    if outcome:
        return None
    trial.roll_back(start)
    if outcome is None:
        return replace(reason, cause=Cause.GAVE_UP)
    return reason


def _hardest_first(
    trial: Trial, candidates: Sequence[Candidate], short: Shortfall
) -> list[Candidate]:
    """The pods that should make up the minimum, then those that could stand in for them."""
    missing = _Missing(short)
    chosen: list[Candidate] = []
    spare: list[Candidate] = []
    for candidate in candidates:
        if missing.helped_by(candidate):
            missing.count(candidate, 1)
            chosen.append(candidate)
        else:
            spare.append(candidate)
    examples = {candidate.shape: candidate for candidate in candidates}
    if len(examples) == 1:
        return chosen + spare
    ease = {
        shape: (each.need is None, trial.fit.slots(each, len(candidates)), index)
        for index, (shape, each) in enumerate(examples.items())
    }
    for part in (chosen, spare):
        part.sort(key=lambda candidate: (ease[candidate.shape], candidate.role))
    return chosen + spare


def _greedy(
    trial: Trial, order: Sequence[Candidate], short: Shortfall, confined: Mapping[str, Mask]
) -> Reason | None:
    """`confined` has the nodes that some pods may use, by their UID."""
    missing = _Missing(short)
    unfit: set[Shape] = set()
    obstacles = None
    swap = DeviceSwap(trial, order)
    for candidate in order:
        if candidate.shape in unfit or not missing.helped_by(candidate):
            continue
        allowed = confined.get(candidate.pod.seen.uid)
        if spot := trial.fit.best(candidate, allowed) or swap.make_room(candidate):
            trial.place(spot.placement)
            missing.count(candidate, 1)
            if not missing.pods:
                return None
        else:
            unfit.add(candidate.shape)
            obstacles = obstacles or trial.fit.obstacles(candidate)
    nodes = int(np.count_nonzero(trial.cluster.nodes.present))
    return Reason(Cause.NO_ROOM, "", short.pods, short.pods - missing.pods, nodes, obstacles or ())


def _alike(order: Sequence[Candidate]) -> bool:
    return all(each.shape == order[0].shape and _independent(each) for each in order)


def _independent(candidate: Candidate) -> bool:
    return candidate.need is None or candidate.need.independent


def _hopeless(trial: Trial, order: Sequence[Candidate], short: Shortfall) -> bool:
    """Whether too few pods fit even with each shape alone, or their sum is more than is free."""
    examples = {(each.shape, each.role): each for each in order}
    possible: Counter[str] = Counter()
    for kind, count in Counter((each.shape, each.role) for each in order).items():
        example = examples[kind]
        if example.need is None or trial.fit.best(example):
            possible[example.role] += min(count, trial.fit.slots(example, count))
    if not _Missing(short).within(possible):
        return True
    usable = np.logical_or.reduce([trial.fit.roomy(each) for each in examples.values()])
    for resource, free in trial.cluster.nodes.free.items():
        least = sorted(each.shape.requests.get(resource, 0) for each in order)[: short.pods]
        if not trial.cluster.devices.serves(resource) and sum(least) > sum(free[usable].tolist()):
            return True
    return False


@dataclass(slots=True)
class _Step:
    index: int
    row: int
    allowed: Mask  # The nodes that were still worth trying for this pod.


class _Search:
    """Depth first. Each pod goes to its best untried node or, last of all, is left out.

    Alike pods are neighbours in the order, and a node that was exhausted for one of them is not
    tried for the next: that would only be the same arrangement with two pods swapped.
    """

    def __init__(self, trial: Trial, order: Sequence[Candidate], short: Shortfall) -> None:
        self._trial = trial
        self._order = order
        self._missing = _Missing(short)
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
        self._eligibility = np.array([trial.fit.eligible(candidate) for candidate in examples])
        self._resources = sorted({r for candidate in examples for r in candidate.shape.requests})

    def run(self) -> bool | None:
        """Whether there is a way, or None if the budget ran out first."""
        index, allowed = 0, self._anywhere
        for _ in range(len(self._order) + SEARCH_STEPS):
            candidate = self._order[index]
            useful = self._missing.helped_by(candidate)
            if spot := useful and self._trial.fit.best(candidate, allowed):
                self._trial.place(spot.placement)
                self._missing.count(candidate, 1)
                self._steps.append(_Step(index, spot.row, allowed))
                if not self._missing.pods:
                    return True
                following = index + 1
            else:
                following = self._run_end[index]
            if following < len(self._order) and self._missing.within(self._left[following]):
                if following >= self._run_end[index]:
                    allowed = self._anywhere
                index = following
                continue
            # How many alike pods fit on the allowed nodes does not depend on their arrangement.
            while not spot and _independent(candidate) and self._last_step_shares(index, allowed):
                self._undo()
            if not self._steps:
                return False
            step = self._undo()
            index, allowed = step.index, step.allowed & ~self._twins(step.row)
        return None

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
        if self._uses_devices:
            return twins
        twins |= (self._eligibility == self._eligibility[:, [row]]).all(axis=0)
        for resource in self._resources:
            if (free := self._trial.cluster.nodes.free.get(resource)) is not None:
                twins &= free == free[row]
        return twins
