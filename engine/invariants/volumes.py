"""A pod goes only where its volumes can follow, and no volume is promised twice.

It reads the observed objects by name, and counts what pods have from the pods themselves.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator

from reckon.engine.invariants.changes import Changes
from reckon.events.decisions import Placement
from reckon.events.observations import NodeSeen, PodSeen
from reckon.events.volumes import ONE_POD, Attachable, VolumeChoice, VolumeClaimSeen
from reckon.projections.cluster import Cluster
from reckon.projections.volumes.matching import can_hold, clash, is_kept_for, suits
from reckon.projections.volumes.places import reaches


def violations(cluster: Cluster, changes: Changes) -> Iterator[str]:
    pairs = ((cluster.pods[each.pod.uid].seen, each) for each in changes.placements)
    placed = [(pod, placement) for pod, placement in pairs if pod.volumes or placement.volumes]
    if not placed:
        return
    scene = _Scene(cluster, changes)
    for pod in cluster.pods.values():
        if pod.seen.volumes and (room := pod.room):
            scene.add(pod.seen, room.node, pod.placement.volumes if pod.placement else ())
    for seen, placement in placed:
        where = f"pod {seen.namespace}/{seen.name} is placed on {placement.node}"
        yield from (f"{where}, and {fault}" for fault in scene.faults(seen, placement))
        scene.add(seen, placement.node, placement.volumes)


def _claims(pod: PodSeen) -> dict[str, bool]:
    """With whether each must be the pod's own."""
    if pod.volumes is None:
        return {}
    own = (f"{pod.name}-{each.name}" for each in pod.volumes.ephemeral)
    return dict.fromkeys(pod.volumes.claims, False) | dict.fromkeys(own, True)


class _Scene:
    def __init__(self, cluster: Cluster, changes: Changes) -> None:
        self._cluster = cluster
        self._changes = changes
        self._objects = cluster.storage.catalog
        self._pods: dict[str, list[PodSeen]] = defaultdict(list)
        self._users: Counter[tuple[str, str]] = Counter()
        self._promised: dict[str, set[str]] = defaultdict(set)  # Claims, by volume.
        self._new: set[VolumeChoice] = set()

    def add(self, pod: PodSeen, node: str, choices: tuple[VolumeChoice, ...]) -> None:
        self._pods[node].append(pod)
        self._users.update((pod.namespace, name) for name in _claims(pod))
        for choice in choices:
            if choice.volume:
                self._promised[choice.volume_uid].add(choice.claim.uid)
            else:
                self._new.add(choice)

    def faults(self, pod: PodSeen, placement: Placement) -> Iterator[str]:
        node = self._cluster.nodes.get(placement.node)
        assert node is not None
        assert node.seen is not None
        if self._objects.denials:
            yield "some of the cluster's storage is unseen"
        choices = {each.claim.uid: each for each in placement.volumes}
        if len({each.volume or each.claim.uid for each in placement.volumes}) < len(choices):
            yield "two of its claims get one volume"
        for name, own in _claims(pod).items():
            claim = self._objects.claims.get((pod.namespace, name))
            if (
                claim is None
                or claim.deleting
                or claim.lost
                or (own and claim.owner_uid != pod.uid)
            ):
                yield f"its claim {name} is not there for it"
            elif ONE_POD in claim.request.modes and self._users[pod.namespace, name]:
                yield f"another pod has its claim {name}"
            elif fault := self._unserved(claim, choices.get(claim.uid), node.seen):
                yield f"its claim {name} {fault}"
        others = self._pods[node.name]
        theirs = [disk for each in others if each.volumes for disk in each.volumes.disks]
        if pod.volumes and any(clash(own, disk) for own in pod.volumes.disks for disk in theirs):
            yield "another pod there has its disk"
        yield from self._over_limit(pod, node.name)

    def _unserved(self, claim: VolumeClaimSeen, choice: VolumeChoice | None, node: NodeSeen) -> str:
        if not claim.bound:
            of_class = self._objects.classes.get(claim.request.storage_class or "")
            if choice is None or claim.volume or not (of_class and of_class.waits):
                return "is not bound"
            if not choice.volume:
                return self._not_provisioned(claim, choice, node)
        volume = self._objects.volumes.get(choice.volume if choice else claim.volume)
        if volume is None or not reaches(node, volume.reach):
            return "has no volume that the node reaches"
        if claim.bound or (is_kept_for(volume, claim) and can_hold(volume, claim.request)):
            return ""
        if volume.claim or self._promised[volume.uid] - {claim.uid}:
            return f"gets volume {volume.name}, which is another's"
        return "" if suits(volume, claim.request) else f"gets the unsuitable volume {volume.name}"

    def _not_provisioned(self, claim: VolumeClaimSeen, choice: VolumeChoice, node: NodeSeen) -> str:
        objects, request = self._objects, claim.request
        of_class = objects.classes[request.storage_class or ""]
        if claim.selected_node not in ("", choice.node):
            return "is being provisioned for another node"
        if choice in self._new or self._is_seated(choice):
            return ""  # It was judged when it was first made.
        if choice.node != node.name or not (of_class.provisioner and reaches(node, of_class.reach)):
            return "cannot be provisioned there"
        if not (request.size and objects.tracks_capacity(of_class)):
            return ""
        known = objects.capacities.get(of_class.name)
        near = [c for reach in known.at(node) for c in known.pools[reach].values()] if known else []
        sizes = (each.capacity if each.largest is None else each.largest for each in near)
        return "" if any(request.size <= (size or 0) for size in sizes) else "finds no capacity"

    def _is_seated(self, choice: VolumeChoice) -> bool:
        seats = (seat for each in self._cluster.workloads.values() for seat in each.seats.values())
        fresh = (seat for each in self._changes.granted for seat in each.seats)
        return any(seat.mounts and choice in seat.mounts.choices for seat in (*seats, *fresh))

    def _over_limit(self, pod: PodSeen, node: str) -> Iterator[str]:
        drivers = self._objects.nodes.get(node)
        if drivers is None or not drivers.limits:
            return
        there = {
            each for other in self._pods[node] for each in self._volumes(other, drivers.migrated)
        }
        for attachment in self._objects.attached_to.get(node, {}).values():
            volume = self._objects.volumes.get(attachment.volume)
            if volume and volume.attachable and not volume.attachable.plugin:
                there.add((attachment.driver, volume.attachable.handle))
        new = set(self._volumes(pod, drivers.migrated)) - there
        total = Counter(driver for driver, _ in there | new)
        for driver in sorted({driver for driver, _ in new} & drivers.limits.keys()):
            if total[driver] > drivers.limits[driver]:
                yield f"that makes {total[driver]} volumes of {driver} there"

    def _volumes(self, pod: PodSeen, migrated: tuple[str, ...]) -> Iterator[tuple[str, str]]:
        assert pod.volumes is not None
        claims = filter(None, (self._objects.claims.get((pod.namespace, n)) for n in _claims(pod)))
        of_disks = (disk.attachable for disk in pod.volumes.disks)
        for each in filter(None, (*map(self._attachable, claims), *of_disks)):
            if each.plugin in ("", *migrated):
                yield each.driver, each.handle

    def _attachable(self, claim: VolumeClaimSeen) -> Attachable | None:
        if volume := self._objects.volumes.get(claim.volume):
            return volume.attachable
        of_class = self._objects.classes.get(claim.request.storage_class or "")
        maker = of_class.provisioner if of_class else None
        return maker and Attachable(maker.driver, claim.uid, maker.plugin)
