"""How many workloads each queue has, and how much they want.

Nothing reads these sums until `Cluster.refresh`. So a workload is entered once for all that has
happened to it by then, and not once for each of its pods.
"""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from reckon.events.values import Resources
from reckon.projections.federation.billing import wanted_by
from reckon.projections.quota.accounts import AccountId
from reckon.projections.quota.prices import class_of
from reckon.projections.sums import Sums
from reckon.projections.tickets import Ticket
from reckon.projections.workloads import Workload

if TYPE_CHECKING:
    from reckon.projections.books import Books


class Tally(NamedTuple):
    """Numbers of workloads. Those `admitted` are also `reserving`."""

    workloads: int = 0
    pending: int = 0
    reserving: int = 0
    admitted: int = 0


class _Entry(msgspec.Struct, frozen=True, gc=False):
    accounts: tuple[AccountId, ...]
    tally: Tally
    wanted: Mapping[str, int]
    hopeless: bool = False
    devices: Resources = Resources()  # That a federated job wants. Pods say so for themselves.


NOBODY, _ONE = Tally(), Tally(1)
_NO_ENTRY = _Entry((), NOBODY, {})
_tally = lru_cache(maxsize=16)(Tally)


class Register:
    """Keeps `Books.tallies` and `Shares.wanted`, which a hub and its members have in common."""

    def __init__(self, books: Books) -> None:
        self._books = books
        self._entries: dict[str, _Entry] = {}

    def enter(self, workload: Workload) -> None:
        books, key = self._books, workload.key
        old, new = self._entries.get(key, _NO_ENTRY), _entry(workload)
        if new == old:
            return
        if new is _NO_ENTRY:
            del self._entries[key]
        else:
            self._entries[key] = new
        moved = new.accounts != old.accounts
        if moved or new.tally != old.tally:
            self._count(old, -1)
            self._count(new, 1)
        if moved or new.wanted != old.wanted:
            self._want(old, -1)
            self._want(new, 1)
            books.redivide |= bool(old.wanted or new.wanted)
        elif new.wanted and new.accounts[0] in books.ledger.problems:
            books.redivide = True  # Such a queue's share goes by what runs in it.
        if old.devices or new.devices:
            prices = {("", key): new.devices} if new.devices else {}
            books.redivide |= books.shares.device_demand.follow(key, workload.account, prices)
        if new.hopeless != old.hopeless:
            for pod in workload.pending.values():
                books.follow_pod(workload, pod)

    def post_all(self, sign: int) -> None:
        for entry in self._entries.values():
            self._count(entry, sign)
            self._want(entry, sign)

    def _count(self, entry: _Entry, sign: int) -> None:
        books, own = self._books, entry.tally
        for id in entry.accounts:
            books.ledger.open(id)
            books.changed.add(id)
            workloads, pending, reserving, admitted = books.tallies.pop(id, NOBODY)
            if workloads := workloads + sign * own.workloads:
                books.tallies[id] = Tally(
                    workloads,
                    pending + sign * own.pending,
                    reserving + sign * own.reserving,
                    admitted + sign * own.admitted,
                )

    def _want(self, entry: _Entry, sign: int) -> None:
        if entry.wanted:
            by_account = self._books.shares.wanted
            wanted = by_account.pop(entry.accounts[0], None) or Sums()
            for resource, amount in entry.wanted.items():
                if (total := wanted.pop(resource, 0) + sign * amount) > 0:
                    wanted[resource] = total
            if wanted:
                by_account[entry.accounts[0]] = wanted


def is_hopeless(workload: Workload) -> bool:
    """To keep a share for one that could not use it would leave that part of the cluster idle."""
    reason = workload.reason
    if workload.group is None and len(workload.pending) == 1:
        reason = next(iter(workload.pending.values())).reason
    return reason is not None and reason.hopeless


def _entry(workload: Workload) -> _Entry:
    account, ticket, group = workload.account, workload.ticket, workload.group
    if ticket and ticket.share:
        return _federated_entry(workload, ticket, ticket.share)
    if ticket:
        pending = ticket.waiting and ticket.seen.active
        tally = Tally(1, pending, ticket.admission is not None, ticket.admitted)
        tally = _ONE if ticket.origin else tally  # Its ticket in the hub is counted.
        return _Entry((account, ticket.local) if account else (ticket.local,), tally, {})
    if account is None:
        return _NO_ENTRY
    hopeless = is_hopeless(workload)
    asked = workload.held if hopeless else workload.asked
    wanted = {resource: n for resource, n in asked.items() if n > 0}
    if group is None or workload.completed:
        return _Entry((account,), _ONE, wanted, hopeless)
    running = workload.active > 0 and not workload.short
    tally = _tally(1, not workload.admitted, workload.admitted, workload.admitted and running)
    if (workload.reserved or not workload.admitted) and not hopeless:  # Pods are still to come.
        wanted |= {name: n for name, n in group.min_resources.items() if n > wanted.get(name, 0)}
    return _Entry((account,), tally, wanted, hopeless)


def _federated_entry(workload: Workload, ticket: Ticket, account: AccountId) -> _Entry:
    hopeless, runs = is_hopeless(workload), ticket.admission is not None
    wanted = sorted(wanted_by(ticket).items()) if not hopeless or runs else []
    tally = _tally(1, ticket.waiting and not ticket.origin, runs, runs)
    devices = Resources((name, n) for name, n in wanted if class_of(name))
    plain = {name: n for name, n in wanted if name not in devices}
    return _Entry((account,), tally, plain, hopeless, devices)
