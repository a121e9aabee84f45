"""What the areas of a snapshot have in common."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import TypeVar, cast

from reckon.events.decisions import QueueKind
from reckon.events.values import LARGEST, Resources, Value
from reckon.projections.quota.accounts import AccountId
from reckon.projections.workloads import Setback

V = TypeVar("V", bound=Value)
T = TypeVar("T")


_account_id = lru_cache(maxsize=4_096)(AccountId)


class Kept:
    """One cluster's values, by class. Those of a class are in the order in which they were kept."""

    def __init__(self, values: list[Value]) -> None:
        self.values = values
        self._by_class: dict[type, list[Value]] = {}
        for value in values:
            self._by_class.setdefault(type(value), []).append(value)

    def all(self, cls: type[V]) -> list[V]:
        return cast(list[V], self._by_class.get(cls, []))

    def one(self, cls: type[V]) -> V:
        """A snapshot that is older than the class has none, and gets its defaults."""
        return next(iter(self.all(cls)), None) or cls()


class AccountKept(Value, frozen=True):
    kind: QueueKind
    name: str

    @property
    def id(self) -> AccountId:
        return _account_id(self.kind, self.name)


class SetbackKept(Value, frozen=True):
    cause: str
    failures: int
    retry_ms: int

    @property
    def setback(self) -> Setback:
        return Setback(self.cause, self.failures, self.retry_ms)


@lru_cache(maxsize=4_096)
def kept_account(id: AccountId) -> AccountKept:
    return AccountKept(id.kind, id.name)


def kept_accounts(ids: Iterable[AccountId]) -> tuple[AccountKept, ...]:
    return tuple(map(kept_account, sorted(ids)))


def kept_setback(setback: Setback) -> SetbackKept:
    return SetbackKept(setback.cause, setback.failures, setback.retry_ms)


def kept_amounts(amounts: Mapping[str, int]) -> Resources:
    return Resources(sorted((name, min(n, LARGEST)) for name, n in amounts.items()))


def in_order(found: Mapping[str, T], keys: Iterable[str]) -> dict[str, T]:
    """For where the order in which things last changed can show in a decision."""
    own = {key: key for key in found}  # Or each key would be in memory twice.
    return {own[key]: found[key] for key in keys}
