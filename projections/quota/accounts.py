"""A tree of accounts, each with three figures for each flavor and resource.

`quota` is what it owns: beyond that it borrows, and can be reclaimed from. `kept` is the part
that it never lends, and `cap` is the most that it may use. A parent is charged only what its
children use beyond what they keep.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from enum import IntEnum
from typing import NamedTuple

from reckon.events.decisions import QueueKind
from reckon.projections.devices import ClaimKey
from reckon.projections.sums import Sums

Key = tuple[str, str]  # A flavor, which is "" for share queues, and a resource.
UNLIMITED = 2**127


class AccountId(NamedTuple):
    kind: QueueKind
    name: str  # A local queue's has its namespace in front.


class Use(IntEnum):
    TAKEN = 0
    PROMISED = 1  # To a group's pods that are still to come, or to a ticket until its checks pass.
    HELD = 2  # For a workload that waits for others to leave.


class Charge(NamedTuple):
    account: AccountId
    amounts: Mapping[Key, int]
    use: Use = Use.TAKEN
    claim: ClaimKey | None = None  # An account pays for a claim once, however many pods name it.


class Account:
    def __init__(self, id: AccountId) -> None:
        self.id = id
        self.parent: Account | None = None
        self.children: list[Account] = []
        self.weight_milli = 1_000
        self.quota: dict[Key, int] = {}
        self.kept: dict[Key, int] = {}
        self.cap: dict[Key, int] = {}
        self.used: Sums[Key] = Sums()
        self.charged: list[Sums[Key]] = [Sums() for _ in Use]  # With all below it.

    def book(self, amounts: Mapping[Key, int], use: Use, sign: int) -> None:
        account: Account | None = self
        passed_up = amounts
        while account is not None:
            charged, used = account.charged[use], account.used
            if passed_up is amounts:
                for key, amount in amounts.items():
                    change = sign * amount
                    charged[key] += change
                    used[key] += change
            else:
                charged.add(amounts, sign)
                used.add(passed_up, sign)
            if account.kept:
                passed_up = {k: account._beyond_kept(k, n, sign) for k, n in passed_up.items()}
            account = account.parent

    def _beyond_kept(self, key: Key, amount: int, sign: int) -> int:
        """How much of an amount that has just been booked lies beyond what it keeps."""
        after = self.used[key] - self.kept.get(key, 0)
        return sign * (max(0, after) - max(0, after - sign * amount))

    def available(self, key: Key) -> int:
        """How much more it may take. Negative where a quota was lowered under its use."""
        used = self.used[key]
        own = self._cap(key) - used
        if self.parent is None:
            return own
        return min(own, self.unlent(key) + self.parent.available(key))

    def ceiling(self, key: Key) -> int:
        """What would be available if nobody used anything."""
        if self.parent is None:
            return self._cap(key)
        return min(self._cap(key), self.kept.get(key, 0) + self.parent.ceiling(key))

    def limiting(self, key: Key) -> Account:
        """The account, this or one above it, whose cap is what bounds `available`."""
        if self.parent is None or self._cap(key) - self.used[key] == self.available(key):
            return self
        return self.parent.limiting(key)

    def unlent(self, key: Key) -> int:
        return max(0, self.kept.get(key, 0) - self.used[key])

    def borrows(self, key: Key, more: int = 0) -> bool:
        return self.used[key] + more > self.quota.get(key, 0)

    def claimed(self, key: Key) -> int:
        """What its pods have, or are about to get. Promises do not count against a share."""
        taken, _, held = self.charged
        return taken.get(key, 0) + held.get(key, 0)

    def path(self) -> Iterator[Account]:
        """Itself, then upwards."""
        account: Account | None = self
        while account is not None:
            yield account
            account = account.parent

    def subtree(self) -> Iterator[Account]:
        """Parents before their children."""
        yield self
        for child in self.children:
            yield from child.subtree()

    @property
    def root(self) -> Account:
        return self if self.parent is None else self.parent.root

    @property
    def height(self) -> int:
        return max((child.height + 1 for child in self.children), default=0)

    def _cap(self, key: Key) -> int:
        """A tree of stated quotas has nothing that it does not state. One of shares has nodes."""
        stated = self.parent is None and self.id.kind is not QueueKind.SHARE
        return self.cap.get(key, 0 if stated else UNLIMITED)
