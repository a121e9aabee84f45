"""Placing the pods of a group or a lone pod on what its share queue can pay, if it has one."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import NamedTuple

from reckon.engine.eviction.planner import Fitting, Goal
from reckon.engine.quota.limits import least_cost, over_quota, over_share
from reckon.engine.quota.metering import Meter, place_metered
from reckon.engine.trial import Trial
from reckon.events.decisions import Placement
from reckon.events.reasons import Reason
from reckon.projections.demand import Candidate
from reckon.projections.quota.accounts import Charge, Key, Use
from reckon.projections.quota.ledger import unflavored
from reckon.projections.quota.prices import class_of
from reckon.projections.workloads import Workload


class Attempt(NamedTuple):
    """A way to `place` at least so many of the candidates: any of them, or else the first."""

    candidates: Sequence[Candidate]
    at_least: int
    place: Callable[[Sequence[Candidate]], Reason | None]
    in_order: bool = False


class Payer:
    def __init__(self, trial: Trial, workload: Workload) -> None:
        self._trial = trial
        self._cluster = trial.cluster
        self._account = self._cluster.books.ledger[workload.account] if workload.account else None
        self._promised = workload.reserved
        self.last_call = False

    def place(self, attempt: Attempt) -> Fitting | Reason:
        """Leaves the pods in the trial, not yet paid for, or leaves the trial as it was."""
        trial, start = self._trial, len(self._trial.placements)
        if self._account is None:
            return attempt.place(attempt.candidates) or Fitting(tuple(trial.placements[start:]), {})
        if lack := self._lack(self._least_cost(attempt)):
            return lack
        meter = Meter(partial(self._cluster.books.price, self._account.id), self._lack, _classes)
        return place_metered(trial, attempt.candidates, attempt.place, meter)

    def pay(self, placement: Placement) -> None:
        if self._account:
            self._trial.book(self._cluster.books.price(self._account.id, placement))

    def goal(self, attempt: Attempt) -> Goal:
        def fit() -> Fitting | None:
            found = self.place(attempt)
            return found if isinstance(found, Fitting) else None

        return Goal(self._least_cost(attempt), lambda amounts: self._lack(amounts) is None, fit)

    @contextmanager
    def drawing_on_promise(self, left: Callable[[], Mapping[str, int]]) -> Iterator[None]:
        """What is kept from others for a group's pods is open to them. The rest is kept again."""
        self._book_promise(-1)
        yield
        self._promised = left()
        self._book_promise(1)

    def _least_cost(self, attempt: Attempt) -> dict[Key, int]:
        candidates, count = attempt.candidates, attempt.at_least
        among = list(islice(candidates, count)) if attempt.in_order else candidates
        return least_cost(self._cluster, among, count)

    def _lack(self, amounts: Mapping[Key, int]) -> Reason | None:
        if self._account is None:
            return None
        return over_quota(self._cluster, self._account, amounts) or over_share(
            self._cluster, self._account, amounts, last_call=self.last_call
        )

    def _book_promise(self, sign: int) -> None:
        if self._promised and self._account:
            self._trial.reserved.update({name: sign * n for name, n in self._promised.items()})
            promise = Charge(self._account.id, unflavored(self._promised), Use.PROMISED)
            self._trial.book([promise], sign=sign)


def _classes(resource: str) -> list[str]:
    return list(filter(None, [class_of(resource)]))
