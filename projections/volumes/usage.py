"""Who has which storage where: pods that have a node, pods in a trial, and seats."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from typing import TypeVar

from reckon.events.observations import PodSeen
from reckon.events.volumes import Attachable, Disk, Mounts, Vicinity, VolumeChoice
from reckon.projections.journal import Journal
from reckon.projections.nodes import Nodes
from reckon.projections.volumes.catalog import Catalog, ClaimKey
from reckon.projections.volumes.matching import is_kept_for
from reckon.projections.volumes.places import Locator

K = TypeVar("K", bound=Hashable)
V = TypeVar("V", bound=Hashable)


def mounts_of(pod: PodSeen, choices: tuple[VolumeChoice, ...] = ()) -> Mounts | None:
    if pod.volumes is None:
        return None
    own = (f"{pod.name}-{each.name}" for each in pod.volumes.ephemeral)
    names = tuple(dict.fromkeys((*pod.volumes.claims, *own)))
    return Mounts(pod.namespace, names, pod.volumes.disks, choices)


class Usage:
    def __init__(self, catalog: Catalog, nodes: Nodes) -> None:
        self.claims_on: dict[str, Counter[ClaimKey]] = {}  # By node.
        self.disks_on: dict[str, Counter[Disk]] = {}
        self.users: dict[ClaimKey, Counter[str]] = {}  # On each node.
        self.promised: dict[str, Counter[str]] = {}  # Bytes to be provisioned, by class and node.
        self.taken: dict[str, Counter[VolumeChoice]] = {}  # By the volume's UID.
        self.attachments: Journal[str] = Journal()  # Nodes where `attached` may have changed,
        self.supply: Journal[str] = Journal()  # and what there is for unbound claims.
        self.locator = Locator(nodes)
        self._catalog = catalog
        self._nodes = nodes
        self._chosen: dict[ClaimKey, Counter[tuple[bool, VolumeChoice]]] = {}

    def count(self, mounts: Mounts, node: str, sign: int, *, seat: bool = False) -> None:
        """Put a pod on a node (1), or take it off (-1)."""
        self.attachments.note(node)
        for name in mounts.claims:
            _add(self.claims_on, node, (mounts.namespace, name), sign)
            _add(self.users, (mounts.namespace, name), node, sign)
        for disk in mounts.disks:
            _add(self.disks_on, node, disk, sign)
        for choice in mounts.choices:
            key = mounts.namespace, choice.claim.name
            before = self._holders(key, choice)
            _add(self._chosen, key, (seat, choice), sign)
            if not (before and self._holders(key, choice)):
                self._take(choice, sign)

    def chosen(self, claim: ClaimKey, uid: str) -> VolumeChoice | None:
        """What others have settled for an unbound claim. A seat's choice can go out of date."""
        held = (each for each in self._chosen.get(claim, ()) if each[1].claim.uid == uid)
        ranked = sorted(held, key=lambda each: (each[0], each[1].volume, each[1].node))
        return next((choice for _, choice in ranked if self._stands(choice)), None)

    def has_others(self, choice: VolumeChoice, own: int) -> bool:
        """Whether more than so many pods are on their way by this choice."""
        held = self._chosen.get((choice.claim.namespace, choice.claim.name))
        return bool(held and held[False, choice] > own)

    def drawn_on(self, choice: VolumeChoice) -> Iterator[Vicinity]:
        """Where there is less for others because of it."""
        catalog = self._catalog
        if volume := catalog.volumes.get(choice.volume):
            yield volume.reach
        node = self._nodes.get(choice.node)
        capacities = catalog.capacities.get(choice.request.storage_class or "")
        if node and node.seen and capacities:
            yield from capacities.at(node.seen)

    def note_supply(self, reach: Vicinity) -> None:
        suspects = self.locator.suspects(reach)
        if suspects is None:
            self.supply.note_everything()
        for name in suspects or ():
            self.supply.note(name)

    def mounted(self, node: str, driver: str) -> set[str]:
        """The handles of this driver's volumes that pods have there."""
        of_claims = (self.attachable(key) for key in self.claims_on.get(node, ()))
        of_disks = (disk.attachable for disk in self.disks_on.get(node, ()))
        return self.counted(node, driver, filter(None, (*of_claims, *of_disks)))

    def attached(self, node: str, driver: str) -> set[str]:
        """All that count against the node's limit for this driver."""
        catalog, handles = self._catalog, self.mounted(node, driver)
        for attachment in catalog.attached_to.get(node, {}).values():
            volume = catalog.volumes.get(attachment.volume) if attachment.driver == driver else None
            if volume and volume.attachable and not volume.attachable.plugin:
                handles.add(volume.attachable.handle)
        return handles

    def counted(self, node: str, driver: str, volumes: Iterable[Attachable]) -> set[str]:
        drivers = self._catalog.nodes.get(node)
        plugins = ("", *drivers.migrated) if drivers else ()
        return {each.handle for each in volumes if each.driver == driver and each.plugin in plugins}

    def attachable(self, key: ClaimKey) -> Attachable | None:
        """A claim that has no volume yet counts as one of its class's provisioner."""
        catalog = self._catalog
        if claim := catalog.claims.get(key):
            if volume := catalog.volumes.get(claim.volume):
                return volume.attachable
            return self.to_come(key, claim.request.storage_class)
        classes = (choice.request.storage_class for _, choice in self._chosen.get(key, ()))
        return self.to_come(key, min(filter(None, classes), default=None))

    def to_come(self, key: ClaimKey, storage_class: str | None) -> Attachable | None:
        of_class = self._catalog.classes.get(storage_class or "")
        maker = of_class.provisioner if of_class else None
        return maker and Attachable(maker.driver, "/".join(key), maker.plugin)

    def _holders(self, key: ClaimKey, choice: VolumeChoice) -> int:
        held = self._chosen.get(key)
        return held[False, choice] + held[True, choice] if held else 0

    def _take(self, choice: VolumeChoice, sign: int) -> None:
        request = choice.request
        if choice.volume:
            _add(self.taken, choice.volume_uid, choice, sign)
        elif request.size:
            _add(self.promised, request.storage_class or "", choice.node, sign * request.size)
        for reach in self.drawn_on(choice):
            self.note_supply(reach)

    def _stands(self, choice: VolumeChoice) -> bool:
        if not choice.volume:
            node = self._nodes.get(choice.node)
            return bool(node and node.seen)
        volume = self._catalog.volumes.get(choice.volume)
        if volume is None or volume.uid != choice.volume_uid or volume.deleting:
            return False
        claim = self._catalog.claims.get((choice.claim.namespace, choice.claim.name))
        return volume.claim is None or bool(claim and is_kept_for(volume, claim))


def _add(counts: dict[K, Counter[V]], key: K, value: V, amount: int) -> None:
    own = counts.setdefault(key, Counter())
    own[value] += amount
    if not own[value]:
        del own[value]
    if not own:
        del counts[key]
