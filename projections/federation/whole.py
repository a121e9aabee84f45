"""Who is the hub, who are its members, who is silent, and what one's changes mean to the others."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from reckon.projections.federation.pooling import pool

if TYPE_CHECKING:
    from reckon.projections.cluster import Cluster
    from reckon.projections.federation.guests import Guest

START_MS = 10_000  # The longest that jobs wait for a member whose connector is listing it.


class Federation:
    """All clusters of a log share one, even if none is a hub."""

    def __init__(self) -> None:
        self.clusters: dict[str, Cluster] = {}
        self.hub: Cluster | None = None
        self.members: dict[str, Cluster] = {}  # By name. One that has left stays for its guests.
        self.guests: dict[str, Guest] = {}  # By the UID of the hub's job, which has one at most.
        self.silent: dict[str, int] = {}  # Since when.
        self.starting: dict[str, int] = {}  # Until when each is waited for.
        self.outdated = False  # Who belongs may have changed.
        self._awake: set[str] = set()  # The members that were, at the last look.

    def enter(self, cluster: Cluster) -> None:
        self.clusters[cluster.name], self.outdated = cluster, True

    def hear(self, silent: Sequence[str], now_ms: int) -> None:
        """Fold a round's verdict."""
        changed = self.silent.keys() ^ set(silent)
        self.silent = {name: self.silent.get(name, now_ms) for name in sorted(silent)}
        for cluster in filter(None, map(self.clusters.get, changed)):
            cluster.rested = False
            self.touch_guests([cluster])
        if changed and self.hub:
            _touch_roster(self.hub)

    def doubt(self) -> None:
        """The log has a gap, in which any job may have been dispatched, or started."""
        for guest in self.guests.values():
            guest.started = guest.admitted
        for errand in self.hub.errands.by_uid.values() if self.hub else ():
            errand.tracked = False
            errand.cluster.errands.touch(errand.seen.uid, turn=True)

    def await_start(self, cluster: Cluster) -> None:
        """Its connector has begun to list it. One that never gets to the end is waited for once."""
        if not cluster.unlisted:
            self.starting[cluster.name] = cluster.now.time_ms + START_MS

    def lapse(self, now_ms: int) -> None:
        for name in [name for name, until_ms in self.starting.items() if until_ms <= now_ms]:
            del self.starting[name]
            if self.hub and name in self.members:
                self.hub.agenda.reshaped = True

    def next_lapse_ms(self) -> int | None:
        return min((ms for name, ms in self.starting.items() if name in self.members), default=None)

    def follow_roster(self, cluster: Cluster, name: str) -> None:
        self.outdated = cluster.agenda.reshaped = True
        _touch_roster(cluster)
        if member := self.members.get(name):
            member.agenda.reshaped = True  # Its caps bind its own work too.
            self.touch_guests([member])

    def follow_queues(self) -> None:
        """A member's condition tells of caps on queues that do not exist."""
        if self.hub and any(each.caps for each in self.hub.roster.members.values()):
            _touch_roster(self.hub)

    def touch(self, origin: str) -> None:
        """Something has happened to a job, in the hub or in a member, that either may act on."""
        if guest := self.guests.get(origin):
            guest.cluster.docket.touch(origin)
        if self.hub:
            self.hub.errands.touch(origin)

    def touch_guests(self, clusters: Iterable[Cluster]) -> None:
        for cluster in clusters:
            for origin in cluster.guests.by_origin:
                self.touch(origin)
            cluster.guests.touch_copies()

    def refresh(self, clusters: Iterable[Cluster]) -> None:
        """The hub goes last, since it balances the books of all."""
        if self.outdated:
            self.convene()
        for cluster in clusters:
            if cluster is not self.hub and not cluster.resting:
                cluster.refresh()
        if self.hub:
            self.hub.refresh()
        self._share_brakes()

    def _share_brakes(self) -> None:
        """The hub's hold for its members too."""
        brake = self.hub.brakes.strongest if self.hub else None
        for name, cluster in self.clusters.items():
            if brake or cluster.brakes.of_hub:
                cluster.brakes.inherit(brake if name in self.members else None)

    def convene(self) -> None:
        self.outdated, hub = False, self._find_hub()
        members = {
            name: cluster
            for name, cluster in sorted(self.clusters.items())
            if hub and cluster is not hub
            if name in hub.roster.members or cluster.guests.by_origin
        }
        for name, cluster in self.clusters.items():
            stated = hub.roster.members.get(name) if hub and name in members else None
            cluster.books.ledger.caps = stated.caps if stated else ()
        if hub is not self.hub or members != self.members:
            former = [*filter(None, [self.hub]), *self.members.values()]
            for cluster in filter(None, (self.hub, hub)):
                _touch_roster(cluster)
            self.hub, self.members = hub, members
            pool(former, hub, list(members.values()))
            self.touch_guests(members.values())
            self._awake = self.awake()  # Pooling has woken them all.

    def signal(self) -> None:
        """Room in any member may be what the hub's jobs wait for, and quota is everybody's."""
        if (hub := self.hub) is None:
            self._awake = set()
            return
        for member in self.members.values():
            if not member.resting:
                _pass_up(member, hub)
        awake = self.awake()
        if awake != self._awake:
            self._follow_waking(hub, awake)
        for member in self.members.values() if hub.agenda.quota_freed else ():
            if member.agenda.lines and member.awake:
                member.agenda.quota_freed |= hub.agenda.quota_freed

    def awake(self) -> set[str]:
        """Of the hub and its members."""
        return {each.name for each in self.hub.pool if each.awake} if self.hub else set()

    def resume(self) -> None:
        """For a restored state, which has no news of anybody's waking."""
        self._awake = self.awake()
        self._share_brakes()

    def _follow_waking(self, hub: Cluster, awake: set[str]) -> None:
        woken = [self.clusters[name] for name in sorted(awake - self._awake)]
        self._awake = awake
        for cluster in (hub, *woken):
            cluster.agenda.reshaped = True
        self.touch_guests(self.members.values() if hub in woken else woken)

    def _find_hub(self) -> Cluster | None:
        """It remains the hub for as long as any job of its is out.

        A member may have member objects of its own, left from when it was a hub itself.
        """
        if guest := next(iter(self.guests.values()), None):
            return self.clusters.get(guest.dispatch.hub)
        hubs = [each for each in self.clusters.values() if each.roster.members]
        named = {name for hub in hubs for name in hub.roster.members if name != hub.name}
        return min(hubs, key=lambda hub: (hub.name in named, hub.name), default=None)


def _touch_roster(cluster: Cluster) -> None:
    """The objects whose status says how the members stand."""
    checks = (check.uid for check in cluster.queues.checks.all() if check.federates)
    cluster.docket.touched.update(cluster.roster.uids, checks)


def _pass_up(member: Cluster, hub: Cluster) -> None:
    own, hubs = member.agenda, hub.agenda
    hubs.quota_freed |= own.quota_freed
    if not member.awake:
        own.quota_freed = set()  # No round clears its agenda. All is looked at when it wakes.
        return
    hubs.reshaped |= own.reshaped
    hubs.ripened |= own.ripened
    if own.freed or own.regrouped or own.quota_freed:
        hubs.unreserved = hubs.eased = True
    hubs.eased |= own.eased
    for workload in member.holding.values():
        if workload.key in own.touched and workload.ticket and workload.ticket.origin:
            hub.errands.touch(workload.ticket.origin, turn=True)
