"""Following storage objects, pods and tickets, and waking whoever a change may help."""

from collections.abc import Iterable
from typing import NamedTuple

from reckon.events.observations import PodSeen
from reckon.events.volumes import (
    ONE_POD,
    AttachmentSeen,
    Mounts,
    StorageCapacitySeen,
    StorageNodeSeen,
    StorageObservation,
    Vicinity,
    VolumeChoice,
    VolumeClaimSeen,
    VolumeSeen,
)
from reckon.events.workloads import WorkloadSeen
from reckon.projections.agenda import Agenda
from reckon.projections.nodes import Nodes
from reckon.projections.volumes.catalog import Catalog, ClaimKey, is_free
from reckon.projections.volumes.usage import Usage, mounts_of


class _Entry(NamedTuple):
    mounts: Mounts
    node: str
    workload: str
    is_pod: bool = True


def _claims(mounts: Mounts) -> list[ClaimKey]:
    return [(mounts.namespace, name) for name in mounts.claims]


class Storage:
    def __init__(self, nodes: Nodes, agenda: Agenda) -> None:
        self.catalog = Catalog()
        self.usage = Usage(self.catalog, nodes)
        self._agenda = agenda
        self._entries: dict[str, _Entry] = {}  # Of pods by UID, and of tickets by key.
        self._waiting: dict[str, str] = {}  # The workloads of those that have no node.
        self._waiting_for: dict[ClaimKey, set[str]] = {}
        self._pods_of: dict[ClaimKey, set[str]] = {}

    def is_shared(self, claim: ClaimKey) -> bool:
        return len(self._pods_of.get(claim, ())) > 1

    def reaches_far(self, mounts: Mounts | None) -> bool:
        """Whether it can keep a pod from other nodes than its own."""
        if mounts is None:
            return False
        return bool(mounts.choices) or any(map(self._is_contended, _claims(mounts)))

    def follow_pod(
        self, uid: str, pod: PodSeen | None, node: str, choices: tuple[VolumeChoice, ...], key: str
    ) -> None:
        """Without a `pod`, it neither waits nor has room any more."""
        mounts = mounts_of(pod, choices) if pod else None
        self._replace(uid, _Entry(mounts, node, key) if mounts else None)

    def follow_ticket(self, key: str, ticket: WorkloadSeen | None) -> None:
        volumes = [each.volumes for each in (ticket.pod_sets if ticket else ()) if each.volumes]
        names = tuple(sorted({name for each in volumes for name in each.claims}))
        mounts = Mounts(ticket.namespace, names) if ticket and volumes else None
        self._replace(key, _Entry(mounts, "", key, is_pod=False) if mounts else None)

    def announce(self, mounts: Mounts | None) -> None:
        """Follows its being given up for good, which no trial does."""
        if mounts is None:
            return
        for claim in filter(self._is_contended, _claims(mounts)):
            self._wake(claim)
        for choice in mounts.choices:
            self._offer(self.usage.drawn_on(choice))

    def observe(self, seen: StorageObservation) -> None:
        earlier = self.catalog.namesake(seen)
        if earlier:
            self.catalog.remove(earlier)
            self._changed(earlier, present=False)
        self.catalog.add(seen)
        self._changed(seen, present=True)

    def forget(self, seen: StorageObservation) -> None:
        current = self.catalog.namesake(seen)
        if current and current.uid == seen.uid:
            self.catalog.remove(current)
            self._changed(current, present=False)

    def _changed(self, seen: StorageObservation, present: bool) -> None:
        catalog, usage = self.catalog, self.usage
        match seen:
            case VolumeClaimSeen():
                self._claim_changed((seen.namespace, seen.name))
            case VolumeSeen():
                for claim in catalog.naming.get(seen.name, {}).values():
                    self._claim_changed((claim.namespace, claim.name))
                self._reattach(a.node for a in catalog.attachments_of.get(seen.name, {}).values())
                if seen.claim:
                    self._wake((seen.claim.namespace, seen.claim.name))
                if is_free(seen):
                    usage.note_supply(seen.reach)
                    self._offer([seen.reach] if present else [])
                for choice in usage.taken.get(seen.uid, ()):
                    self._wake((choice.claim.namespace, choice.claim.name))
            case StorageCapacitySeen():
                usage.note_supply(seen.reach)
                self._offer([seen.reach] if present else [])
            case StorageNodeSeen():
                self._reattach([seen.name])
            case AttachmentSeen():
                self._reattach([seen.node])
            case _:
                usage.supply.note_everything()
                usage.attachments.note_everything()
                for key in self._waiting.values():
                    self._agenda.touch(key)

    def _claim_changed(self, claim: ClaimKey) -> None:
        self._wake(claim)
        self._reattach(self.usage.users.get(claim, ()))

    def _reattach(self, nodes: Iterable[str]) -> None:
        for node in nodes:
            self.usage.attachments.note(node)
            if self._waiting:
                self._agenda.freed.add(node)

    def _offer(self, reaches: Iterable[Vicinity]) -> None:
        for reach in reaches if self._waiting else ():
            self._agenda.freed.update(node.name for node in self.usage.locator.within(reach))

    def _wake(self, claim: ClaimKey) -> None:
        for id in self._waiting_for.get(claim, ()):
            self._agenda.touch(self._waiting[id])

    def _is_contended(self, key: ClaimKey) -> bool:
        claim = self.catalog.claims.get(key)
        return claim is not None and (not claim.bound or ONE_POD in claim.request.modes)

    def _replace(self, id: str, new: _Entry | None) -> None:
        old = self._entries.get(id)
        if old == new:
            return
        claims = {claim for entry in (old, new) if entry for claim in _claims(entry.mounts)}
        shared = set(filter(self.is_shared, claims))
        if old:
            del self._entries[id]
            self._enter(id, old, -1)
        if new:
            self._entries[id] = new
            self._enter(id, new, 1)
        for claim in shared ^ set(filter(self.is_shared, claims)):
            self._wake(claim)
        if old and old.node:
            self.announce(old.mounts)
        for choice in new.mounts.choices if new else ():  # Others may now share it.
            self._wake((choice.claim.namespace, choice.claim.name))

    def _enter(self, id: str, entry: _Entry, sign: int) -> None:
        if entry.node:
            self.usage.count(entry.mounts, entry.node, sign)
        elif sign > 0:
            self._waiting[id] = entry.workload
        else:
            del self._waiting[id]
        for claim in _claims(entry.mounts):
            if entry.is_pod:
                _list(self._pods_of, claim, id, sign)
            if not entry.node:
                _list(self._waiting_for, claim, id, sign)


def _list(index: dict[ClaimKey, set[str]], claim: ClaimKey, id: str, sign: int) -> None:
    if sign > 0:
        index.setdefault(claim, set()).add(id)
        return
    index[claim].remove(id)
    if not index[claim]:
        del index[claim]
