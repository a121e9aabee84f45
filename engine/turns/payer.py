"""Placing the pods of a group or a lone pod on what its share queue can pay, if it has one."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from itertools import islice
from typing import NamedTuple

from msgspec.structs import replace

from reckon.engine.admission import is_divided, is_of_nodes
from reckon.engine.eviction.clearing import Clearing
from reckon.engine.eviction.planner import Fitting, Goal
from reckon.engine.eviction.victims import leaving
from reckon.engine.quota.checks import fit_waived
from reckon.engine.quota.limits import least_cost, over_quota, over_share
from reckon.engine.quota.metering import Meter, place_metered
from reckon.engine.trial import Trial
from reckon.events.reasons import Cause, Reason
from reckon.projections.demand import Candidate
from reckon.projections.quota.accounts import UNLIMITED, Charge, Key, Use
from reckon.projections.quota.ledger import unflavored
from reckon.projections.quota.prices import CLASS_PREFIX, class_of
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
        self._divided = is_divided(self._cluster, workload)
        self._had: Mapping[Key, int] = {}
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

    def pay(self, fitting: Fitting) -> None:
        if self._account is None:
            return
        id, price = self._account.id, self._cluster.books.price
        if any(each.claims for each in fitting.placements):  # A claim is charged by its name.
            self._trial.book(charge for each in fitting.placements for charge in price(id, each))
        else:
            self._trial.book([Charge(id, fitting.amounts)])

    def explain(self, lack: Reason, attempt: Attempt) -> Reason:
        """Whether it would fit but for its share. Where nodes come on demand that is not said:
        nothing would take it back when others fill the room, and more nodes make a larger share."""
        if lack.cause is not Cause.OVER_SHARE or fit_waived(self._cluster):
            return lack
        free = self._cluster.nodes.total_free[lack.subject]
        if lack.needed > free and is_of_nodes(self._cluster, lack.subject):
            return lack
        return replace(lack, has_room=self._lack_of_nodes(attempt) is None)

    def judge(self, lack: Reason, attempt: Attempt) -> Reason:
        """The same for a minimum, and whether it is in vain to keep a share for it."""
        if self._divided and lack.cause is Cause.OVER_LIMIT:
            return replace(lack, hopeless=True)
        if not self._divided or fit_waived(self._cluster) or self._fits_if_empty(attempt):
            return self.explain(lack, attempt)
        if lack.cause is Cause.OVER_SHARE:
            lack = self._lack_of_nodes(attempt) or lack
        return replace(lack, hopeless=True)

    def goal(self, attempt: Attempt, *, overdue: bool) -> Goal:
        """One that is `overdue` need not wait for a last call, which it would never be given."""
        had = self._staying()

        def affords(amounts: Mapping[Key, int]) -> bool:
            with self._allowing(had, last_call=overdue):
                return self._lack(amounts) is None

        def fit() -> Fitting | None:
            with self._allowing(had, last_call=overdue):
                found = self.place(attempt)
            return found if isinstance(found, Fitting) else None

        companies = frozenset(filter(None, (each.shape.company for each in attempt.candidates)))
        return Goal(self._least_cost(attempt), affords, fit, companies)

    def whatever_its_share(self) -> AbstractContextManager[None]:
        """For taking up a hold: its victims must not have gone in vain."""
        return self._allowing(dict.fromkeys(self._caps, UNLIMITED), last_call=False)

    @contextmanager
    def drawing_on_promise(self, left: Callable[[], Mapping[str, int]]) -> Iterator[None]:
        """What is kept from others for a group's pods is open to them. The rest is kept again."""
        self._book_promise(-1)
        yield
        self._promised = left()
        self._book_promise(1)

    @property
    def _caps(self) -> Mapping[Key, int]:
        return self._cluster.books.shares.caps.get(self._account.id, {}) if self._account else {}

    @contextmanager
    def _allowing(self, had: Mapping[Key, int], *, last_call: bool) -> Iterator[None]:
        before = self._had, self.last_call
        self._had, self.last_call = had, last_call or self.last_call
        yield
        self._had, self.last_call = before

    def _staying(self) -> dict[Key, int]:
        """What its queue has of each contested resource, less what is on its way out."""
        if self._account is None or not self._caps:
            return {}
        with Clearing(self._trial) as clearing:
            for victim in leaving(self._cluster):
                clearing.take(victim, None)
            return {key: self._account.claimed(key) for key in self._caps}

    def _lack_of_nodes(self, attempt: Attempt) -> Reason | None:
        start = len(self._trial.placements)
        lack = attempt.place(attempt.candidates)
        self._trial.roll_back(start)
        return lack

    def _fits_if_empty(self, attempt: Attempt) -> bool:
        """Errs towards yes: shapes are counted one by one, devices in all, and domains not."""
        for (_, resource), needed in self._least_cost(attempt).items():
            if resource.startswith(CLASS_PREFIX):
                count = self._trial.stock.whole_devices(self._cluster, class_of(resource))
                if 0 < count < needed:
                    return False
        counts = Counter(each.shape for each in attempt.candidates)
        models = {each.shape: each for each in attempt.candidates}
        slots = (min(n, self._trial.fit.slots_if_empty(models[s], n)) for s, n in counts.items())
        return sum(slots) >= attempt.at_least

    def _least_cost(self, attempt: Attempt) -> dict[Key, int]:
        candidates, count = attempt.candidates, attempt.at_least
        among = list(islice(candidates, count)) if attempt.in_order else candidates
        return least_cost(self._cluster, among, count)

    def _lack(self, amounts: Mapping[Key, int]) -> Reason | None:
        if self._account is None:
            return None
        return over_quota(self._cluster, self._account, amounts) or over_share(
            self._cluster, self._account, amounts, last_call=self.last_call, had=self._had
        )

    def _book_promise(self, sign: int) -> None:
        if self._promised and self._account:
            self._trial.reserved.update({name: sign * n for name, n in self._promised.items()})
            promise = Charge(self._account.id, unflavored(self._promised), Use.PROMISED)
            self._trial.book([promise], sign=sign)


def _classes(resource: str) -> list[str]:
    return list(filter(None, [class_of(resource)]))
