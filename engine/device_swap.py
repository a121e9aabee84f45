"""Making room for a gang's pod by choosing its fellows' devices again, together with its own.

Pods get their devices one after another, so an early one may take the only device that a later
one can use. Moving pods between nodes does not cure that. The fellows on one node are tried
first; those on all nodes only if they compete for devices that several nodes can reach.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from msgspec.structs import replace

from reckon.engine.devices import Refusal, Seat, allocate_together, most_served
from reckon.engine.devices.tally import STEP_BUDGET, Budget
from reckon.engine.fit import Fit, Spot
from reckon.engine.trial import Trial
from reckon.events.devices import ClaimGrant
from reckon.projections.demand import Candidate
from reckon.projections.nodes import Mask

MOST_FELLOWS = 64
STEPS_FOR_EACH_POD = 200  # Beyond the budget of one pod's search.
_STEPS_TO_ASK = 50  # What a question costs before any device is looked at.

_Fellows = dict[int, Seat]
"""By their index in the trial's placements."""
_Grants = dict[str, tuple[ClaimGrant, ...]]


def device_slots(fit: Fit, candidate: Candidate, nodes: Mask) -> int:
    """No more such pods than this can get their devices on these nodes."""
    assert candidate.need is not None
    seen = [fit.nodes.at(int(row)) for row in np.flatnonzero(nodes)]
    return most_served(fit.cluster.devices, fit.memo.devices, candidate.need, seen)


class DeviceSwap:
    """While it is `complete`, each failure has proved that no choice of devices makes room.

    Until it is `entangled`, each held for its node whatever the gang has on the others.
    """

    def __init__(self, trial: Trial, gang: Sequence[Candidate]) -> None:
        self.complete = True
        self.entangled = False
        self._trial = trial
        self._devices = trial.cluster.devices
        self._first = len(trial.placements)
        self._members = {each.pod.seen.uid: each for each in gang}
        self._budget = Budget(STEP_BUDGET + STEPS_FOR_EACH_POD * len(gang))
        self._overfull: set[Hashable] = set()

    def make_room(self, candidate: Candidate, allowed: Mask | None = None) -> Spot | None:
        if candidate.need is None or (self._budget.left <= 0 and not self.complete):
            return None
        fit, by_row = self._trial.fit, self._fellows_by_row()
        rows = fit.roomy(candidate) if allowed is None else fit.roomy(candidate) & allowed
        if not by_row or not rows.any():
            return None
        if self._competes_across_nodes(candidate):
            complete = self.complete
            row = self._on_one_node(candidate, rows, by_row, isolated=False)
            self.complete = complete  # What follows covers all that this may have missed.
            row = self._on_all_nodes(candidate, rows, by_row) if row is None else row
        else:
            row = self._on_one_node(candidate, rows, by_row, isolated=True)
        return None if row is None else fit.best(candidate, np.arange(len(rows)) == row)

    def _fellows_by_row(self) -> dict[int, _Fellows]:
        found: dict[int, _Fellows] = defaultdict(dict)
        nodes = self._trial.cluster.nodes
        for index, placement in enumerate(self._trial.placements[self._first :], self._first):
            if placement.claims and (node := nodes.get(placement.node)):
                found[node.row][index] = self._seat(self._members[placement.pod.uid], node.row)
        return dict(found)

    def _seat(self, member: Candidate, row: int) -> Seat:
        assert member.need is not None
        return Seat(member.pod.seen.uid, member.need, self._trial.cluster.nodes.at(row))

    def _competes_across_nodes(self, candidate: Candidate) -> bool:
        inventory = self._devices.inventory
        if not candidate.independent and any(inventory.roaming_pools()):
            return True
        grants = (g for each in self._trial.placements[self._first :] for g in each.claims)
        return any(not g.preallocated and inventory.spans_nodes(g.allocation) for g in grants)

    def _on_one_node(
        self, candidate: Candidate, rows: Mask, by_row: dict[int, _Fellows], isolated: bool
    ) -> int | None:
        """It is `isolated` if the gang's pods on other nodes take nothing that this one offers."""
        for row, fellows in by_row.items():
            newcomer = self._seat(candidate, row)
            key = _company(fellows, newcomer)
            if rows[row] and key not in self._overfull:
                with self._released(fellows):
                    if grants := self._solve(fellows, newcomer):
                        self._adopt(fellows, grants)
                        return row
                if isolated and candidate.independent:
                    self._overfull.add(key)
        return None

    def _on_all_nodes(
        self, candidate: Candidate, rows: Mask, by_row: dict[int, _Fellows]
    ) -> int | None:
        fit = self._trial.fit
        everyone = {index: seat for each in by_row.values() for index, seat in each.items()}
        with self._released(everyone):
            if self._outnumbered(candidate, rows, by_row):
                self.entangled = True
                return None
            while spot := fit.best(candidate, rows):
                if self._budget.left <= 0:
                    self.complete = False
                    break
                rows[spot.row] = False
                newcomer, beside = self._seat(candidate, spot.row), by_row.get(spot.row)
                if beside and not self._solve(beside, newcomer):
                    continue
                if grants := self._solve(everyone, newcomer):
                    self._adopt(everyone, grants)
                    return spot.row
                self.entangled = True
        return None

    def _outnumbered(self, candidate: Candidate, rows: Mask, by_row: dict[int, _Fellows]) -> bool:
        """Whether counting shows that the pod and those like it cannot all be served."""
        nodes, alike = rows.copy(), 1
        for row, fellows in by_row.items():
            for seat in fellows.values():
                if self._members[seat.pod_uid].shape == candidate.shape:
                    nodes[row], alike = True, alike + 1
        self._budget.left -= _STEPS_TO_ASK + 4 * (alike + int(np.count_nonzero(nodes)))
        return device_slots(self._trial.fit, candidate, nodes) < alike

    @contextmanager
    def _released(self, fellows: _Fellows) -> Iterator[None]:
        for seat in fellows.values():
            self._devices.release(seat.pod_uid, confirmed=False)
        try:
            yield
        finally:
            for index, seat in fellows.items():
                self._devices.hold(seat.pod_uid, self._trial.placements[index].claims)

    def _solve(self, fellows: _Fellows, newcomer: Seat) -> _Grants | None:
        self._budget.left -= _STEPS_TO_ASK
        if len(fellows) > MOST_FELLOWS or self._budget.left <= 0:
            self.complete = False
            return None
        seats, memo = [*fellows.values(), newcomer], self._trial.fit.memo.devices
        answer = allocate_together(self._devices, memo, seats, self._budget)
        if isinstance(answer, Refusal):
            self.complete &= not answer.gave_up
            return None
        return answer

    def _adopt(self, fellows: _Fellows, grants: _Grants) -> None:
        placements = self._trial.placements
        for index, seat in fellows.items():
            placements[index] = replace(placements[index], claims=grants[seat.pod_uid])


def _company(fellows: _Fellows, newcomer: Seat) -> Hashable:
    shapes = Counter(seat.need.shape for seat in (*fellows.values(), newcomer))
    return newcomer.node.name, frozenset(shapes.items())
