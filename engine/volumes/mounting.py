"""The nodes that a pod's volumes close to it, with whatever a trial has placed."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from reckon.engine.memo import ClusterMemo
from reckon.engine.volumes.supply import PLENTY, Order, Supply
from reckon.events.observations import NodeSeen
from reckon.events.values import Ref
from reckon.events.volumes import ANYWHERE, Attachable, Vicinity, VolumeChoice, VolumeSeen
from reckon.projections.cluster import Cluster
from reckon.projections.nodes import Column, Mask
from reckon.projections.volumes.matching import clash
from reckon.projections.volumes.needs import VolumeNeed, Wanted
from reckon.projections.volumes.places import expected_reach, only, reaches

_Closures = Iterator[tuple[str, Mask]]

FEW_NODES = 32  # A reach of so few is looked up afresh: there may be one for every node.

OUT_OF_REACH = "out of reach of"
NO_VOLUME = "with no volume to bind or provision for"
NO_CAPACITY = "without the storage capacity for"
AT_LIMIT = "at the limit of attached volumes"
IN_USE = "ruled out while another pod has ReadWriteOncePod"
DISK_IN_USE = "where another pod has its"


class Mounting:
    """Holds only for as long as nothing more is placed."""

    def __init__(self, cluster: Cluster, memo: ClusterMemo, need: VolumeNeed) -> None:
        self._nodes = cluster.nodes
        self._storage = cluster.storage
        self._catalog = cluster.storage.catalog
        self._usage = cluster.storage.usage
        self._memo = memo
        self._need = need
        unbound = [each for each in need.claims if each.request]
        self._settled = {each: choice for each in unbound if (choice := self._settle(each))}
        left = (each for each in unbound if each not in self._settled)
        self.open = sorted(left, key=lambda each: _order(each).request.size)

    @property
    def is_plain(self) -> bool:
        """Whether it only picks nodes, as a selector does, whoever else is placed."""
        claims = self._need.claims
        stateful = any(each.request or each.exclusive for each in claims) or self._need.disks
        return not (stateful or self._limited())

    def closures(self) -> _Closures:
        """Each rule, in words, and the nodes that it closes."""
        for claim in self._need.claims:
            if claim.exclusive and (self._need.namespace, claim.name) in self._usage.users:
                yield f"{IN_USE} {claim}", self._nodes.present
        yield from self.out_of_reach()
        yield from self._unsupplied()
        yield from self._over_limit()
        yield from self._clashes()

    def out_of_reach(self) -> _Closures:
        for claim in self._need.claims:
            choice = self._settled.get(claim)
            reach = self.reach_of(choice) if choice else only(claim.node) if claim.node else None
            if (reach := reach or claim.reach) != ANYWHERE:
                yield f"{OUT_OF_REACH} {claim}", ~self.within(reach)

    def choices(self, node: NodeSeen) -> tuple[VolumeChoice, ...]:
        """On a node that is not closed."""
        volumes = self._supply(self.open).fill(node) if self.open else []
        assert volumes is not None
        fresh = (self._choice(*pair, node.name) for pair in zip(self.open, volumes, strict=True))
        return (*self._settled.values(), *fresh)

    def cap(self, slots: Column) -> Column:
        """Lowers a count of such pods for each node to what their volumes allow."""
        need = self._need
        if any(each.exclusive for each in need.disks) or self._is_for_one_pod():
            slots = np.minimum(slots, 1)
        if own := [each for each in self.open if not each.shared]:
            slots = np.minimum(slots, self._times(own))
        attached = (each.attachable for each in need.claims if not each.shared)
        for driver, count in Counter(a.driver for a in attached if a and not a.plugin).items():
            if driver in self._catalog.limited:
                slots = np.minimum(slots, np.maximum(1, self._headroom(driver) // count))
        return slots

    def most(self) -> int:
        """The same for all nodes together."""
        own = [each for each in self.open if not each.shared]
        return 1 if self._is_for_one_pod() else self._supply(own).most()

    def reach_of(self, choice: VolumeChoice) -> Vicinity:
        catalog, request = self._catalog, choice.request
        if choice.volume:
            return catalog.volumes[choice.volume].reach
        node = self._nodes.get(choice.node)
        labels = node.seen.labels if node and node.seen else {}
        of_class, drivers = catalog.classes[request.storage_class or ""], catalog.nodes
        return expected_reach(request, of_class, choice.node, labels, drivers.get(choice.node))

    def within(self, reach: Vicinity) -> Mask:
        nodes, locator = self._nodes, self._usage.locator
        if locator.is_narrow(reach, FEW_NODES):
            return self._mask(node.name for node in locator.within(reach))
        column = self._memo.column(reach, nodes, [nodes.journal], lambda n: reaches(n, reach))
        found: Mask = column != 0
        return found

    def _settle(self, claim: Wanted) -> VolumeChoice | None:
        if claim.kept:
            return self._choice(claim, claim.kept, "")
        choice = self._usage.chosen((self._need.namespace, claim.name), claim.uid)
        current = choice and choice.request == claim.request and claim.node in ("", choice.node)
        return choice if current else None

    def _choice(self, claim: Wanted, volume: VolumeSeen | None, node: str) -> VolumeChoice:
        ref, request = Ref(claim.uid, self._need.namespace, claim.name), _order(claim).request
        if volume is None:
            return VolumeChoice(ref, request, node=node)
        return VolumeChoice(ref, request, volume.name, volume.uid)

    def _is_for_one_pod(self) -> bool:
        return any(each.exclusive and each.shared for each in self._need.claims)

    def _unsupplied(self) -> _Closures:
        for claim in self.open:
            of_class = self._catalog.classes[_order(claim).request.storage_class or ""]
            closed = self._times([claim]) == 0
            if self._catalog.tracks_capacity(of_class):
                yield f"{NO_CAPACITY} {claim}", closed & self.within(of_class.reach)
            yield f"{NO_VOLUME} {claim}", closed
        if len(self.open) > 1:
            names = " and ".join(map(str, self.open))
            yield f"without enough storage for {names} together", self._times(self.open) == 0

    def _supply(self, claims: Sequence[Wanted]) -> Supply:
        return Supply(self._storage, tuple(map(_order, claims)))

    def _times(self, claims: Sequence[Wanted]) -> Column:
        key, journals = tuple(map(_order, claims)), [self._nodes.journal, self._usage.supply]
        # A node that changes its labels takes what was promised on it to other capacities.
        counted = any(each.request.storage_class in self._usage.promised for each in key)
        if counted and self._catalog.capacities:
            return self._memo.column(
                ("supply", key, self._nodes.journal.position),
                self._nodes,
                journals[1:],
                self._supply(claims).times,
            )
        return self._memo.column(("supply", key), self._nodes, journals, self._supply(claims).times)

    def _limited(self) -> dict[str, dict[Attachable, str]]:
        """Its volumes with their names, by the drivers that have a limit anywhere."""
        found: dict[str, dict[Attachable, str]] = {}
        claims = ((each.attachable, str(each)) for each in self._need.claims)
        disks = ((each.attachable, f"a disk of type {each.source}") for each in self._need.disks)
        for volume, name in (*claims, *disks):
            if volume and volume.driver in self._catalog.limited:
                found.setdefault(volume.driver, {})[volume] = name
        return found

    def _over_limit(self) -> _Closures:
        for driver, volumes in self._limited().items():
            headroom = self._headroom(driver)
            closed = self._nodes.present & (headroom < len(volumes))
            for row in np.flatnonzero(closed).tolist():  # Other pods there may have some.
                node = self._nodes.at(row).name
                new = self._usage.counted(node, driver, volumes) - self._usage.mounted(node, driver)
                closed[row] = len(new) > max(0, headroom[row])
            yield f"{AT_LIMIT} of {driver}, for {next(iter(volumes.values()))}", closed

    def _headroom(self, driver: str) -> Column:
        def headroom(node: NodeSeen) -> int:
            drivers = self._catalog.nodes.get(node.name)
            limit = drivers.limits.get(driver) if drivers else None
            return PLENTY if limit is None else limit - len(self._usage.attached(node.name, driver))

        journals = [self._nodes.journal, self._usage.attachments]
        return self._memo.column(("headroom", driver), self._nodes, journals, headroom)

    def _clashes(self) -> _Closures:
        for disk in self._need.disks:
            there = self._usage.disks_on.items()
            taken = (node for node, disks in there if any(clash(disk, each) for each in disks))
            yield f"{DISK_IN_USE} disk of type {disk.source}", self._mask(taken)

    def _mask(self, names: Iterator[str]) -> Mask:
        mask = np.zeros_like(self._nodes.present)
        mask[[node.row for node in map(self._nodes.get, names) if node]] = True
        return mask


def _order(claim: Wanted) -> Order:
    assert claim.request is not None
    return Order(claim.request, bool(claim.node))
