"""Trying a waiting ticket's stand-ins on the nodes of its flavors."""

from collections.abc import Sequence

import numpy as np

from reckon.engine import topology
from reckon.engine.admission import LARGEST_GANG
from reckon.engine.eviction.planner import Fitting, Goal
from reckon.engine.quota.bill import Bill, Counts
from reckon.engine.quota.flavors import Choice, Chooser
from reckon.engine.quota.metering import place_metered
from reckon.engine.quota.stand_ins import refuse_stand_ins, stand_ins
from reckon.engine.trial import Trial
from reckon.events.neighbours import Likeness
from reckon.events.reasons import Cause, Reason
from reckon.events.values import Constraints
from reckon.projections.demand import Candidate
from reckon.projections.workloads import Shortfall, Workload


class Rehearsal:
    def __init__(self, trial: Trial, workload: Workload, chooser: Chooser, bill: Bill) -> None:
        assert workload.ticket is not None
        self._trial = trial
        self._workload = workload
        self._ticket = workload.ticket
        self._chooser = chooser
        self._bill = bill

    def fit(self, counts: Counts, choice: Choice) -> Fitting | Reason:
        """Leaves the trial as it was."""
        start = len(self._trial.placements)
        found = self._place(counts, choice)
        self._trial.roll_back(start)
        return found

    def is_sure(self, counts: Counts, choice: Choice) -> bool:
        """Whether `fit` cannot fail: its pods ask only for room, and each could have a node."""
        trial, cluster, total = self._trial, self._trial.cluster, sum(counts.values())
        if not 0 < total <= LARGEST_GANG or refuse_stand_ins(cluster, self._ticket):
            return False
        for ask in counts:
            [pod] = stand_ins(cluster, self._ticket, ask, 1, choice.flavors[ask.name])
            if not pod.plain or pod.shape.bond or np.count_nonzero(trial.fit.roomy(pod)) < total:
                return False
        trial.room_changed()  # As after any rehearsal.
        return self._chooser.lack(choice.amounts) is None

    def goal(self, counts: Counts, choice: Choice) -> Goal:
        def fit() -> Fitting | None:
            found = self._place(counts, choice)
            return None if isinstance(found, Reason) else found

        census, key = self._trial.cluster.census, self._workload.key
        unlabelled = Likeness(self._workload.namespace)
        pods = (ask.pod_set.likeness or unlabelled for ask in counts)
        companies = frozenset(filter(None, (census.company(p, key, Constraints()) for p in pods)))
        return Goal(choice.amounts, self._chooser.affords, fit, companies)

    def culprit(
        self, counts: Counts, choice: Choice, barred: set[tuple[str, str]]
    ) -> tuple[str, str] | None:
        """Where they do not fit: a pod set to blame, and a flavor of it that has an alternative."""
        suspects = list(counts)
        for ask in counts if len(counts) > 1 else ():
            if isinstance(self.fit({ask: counts[ask]}, choice), Reason):
                suspects = [ask]
                break
        for ask in reversed(suspects):
            for resource, flavor in choice.flavors[ask.name].items():
                others = (each for each in self._chooser.usable(resource, ask) if each != flavor)
                if any((ask.name, other) not in barred for other in others):
                    return ask.name, flavor
        return None

    def _place(self, counts: Counts, choice: Choice) -> Fitting | Reason:
        trial, cluster, total = self._trial, self._trial.cluster, sum(counts.values())
        if total > LARGEST_GANG:
            return Reason(Cause.TOO_LARGE, needed=total, found=LARGEST_GANG)
        if reason := refuse_stand_ins(cluster, self._ticket):
            return reason
        candidates = [
            candidate
            for ask, count in counts.items()
            for candidate in stand_ins(cluster, self._ticket, ask, count, choice.flavors[ask.name])
        ]
        short = Shortfall(total, tuple(sorted((ask.name, n) for ask, n in counts.items() if n)))

        def place(pods: Sequence[Candidate]) -> Reason | None:
            return topology.place_minimum(trial, self._workload, pods, short) if pods else None

        return place_metered(trial, candidates, place, self._bill.meter(choice))
