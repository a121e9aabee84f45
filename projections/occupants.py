"""Who has room or quota, by queue and priority, so that finding no victim costs next to nothing."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from reckon.projections.quota.accounts import AccountId
from reckon.projections.quota.queues import DEFAULT
from reckon.projections.standing import priority, safe_until_ms
from reckon.projections.workloads import LEAVING, Workload

if TYPE_CHECKING:
    from reckon.projections.cluster import Cluster


class _Place(NamedTuple):
    account: AccountId
    priority: int
    safe_until_ms: int


class Occupants:
    """Workloads in no queue are listed with the default one."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self.leaving: dict[str, Workload] = {}  # Those with anything on its way out.
        self.departed: dict[str, int] = {}  # Ended pods that claims still name, and since when.
        self._tiers: dict[AccountId, dict[int, dict[str, Workload]]] = {}
        self._places: dict[str, _Place] = {}

    @property
    def any(self) -> bool:
        return bool(self._places)

    def of(self, account: AccountId, up_to: int | None = None) -> Iterator[tuple[int, Workload]]:
        """Each with its priority, in no order. Only those that have run for long enough."""
        now_ms = self._cluster.now.time_ms
        for level, tier in self._tiers.get(account, {}).items():
            if up_to is None or level <= up_to:
                for key, workload in tier.items():
                    if self._places[key].safe_until_ms <= now_ms:
                        yield level, workload

    def listed(self, account: AccountId) -> Iterator[str]:
        """All of them, however briefly they have run."""
        return (key for tier in self._tiers.get(account, {}).values() for key in tier)

    def lowest_priority(self, account: AccountId) -> int | None:
        return min(self._tiers.get(account, ()), default=None)

    def depart(self, pod_uid: str) -> None:
        """Its room is free at once, but its devices only when a controller has noticed."""
        if self._cluster.books.devices.reserved_for(pod_uid):
            self.departed[pod_uid] = self._cluster.now.time_ms

    def refresh(self, changed: Iterable[Workload]) -> None:
        cluster = self._cluster
        self.departed = {
            uid: since_ms
            for uid, since_ms in self.departed.items()
            if cluster.books.devices.reserved_for(uid)
        }
        for workload in changed:
            self._follow(workload)

    def _follow(self, workload: Workload) -> None:
        cluster, key, ticket = self._cluster, workload.key, workload.ticket
        if workload.stages[LEAVING] or (ticket and ticket.leaving):
            self.leaving[key] = workload
        else:
            self.leaving.pop(key, None)
        old, account = self._places.get(key), workload.account or DEFAULT
        evictable = self._evictable(workload)
        if old or evictable or workload.active:
            cluster.agenda.ripened.update((account, old.account if old else account))
        if not evictable:
            self._remove(key)
            return
        level, safe_ms = priority(cluster, workload), safe_until_ms(cluster, workload)
        if old != (account, level, safe_ms):
            self._remove(key)
            self._places[key] = _Place(account, level, safe_ms)
            if safe_ms > cluster.now.time_ms and not (old and old.safe_until_ms == safe_ms):
                cluster.agenda.set_alarm(safe_ms, key)
        self._tiers.setdefault(account, {}).setdefault(level, {})[key] = workload

    def _evictable(self, workload: Workload) -> bool:
        if not self._cluster.scope.serves(workload):
            return False
        if workload.ticket:
            return workload.ticket.admission is not None and not workload.ticket.errand
        return self._cluster.now.settings.shares.evicts and workload.active > 0

    def _remove(self, key: str) -> None:
        if place := self._places.pop(key, None):
            tiers = self._tiers[place.account]
            del tiers[place.priority][key]
            if not tiers[place.priority]:
                del tiers[place.priority]
            if not tiers:
                del self._tiers[place.account]
