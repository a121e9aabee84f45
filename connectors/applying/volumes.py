"""Getting a gang's claims bound before its first pod is.

Reckon writes only one side: a volume's `claimRef`, or a claim's selected node. Kubernetes' volume
controller and the provisioner do the rest. Each write has the object's resourceVersion as its
precondition, so one that comes late can never give a volume to a second claim.
"""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial

from reckon.connectors.applying.gateway import Gateway, Stale
from reckon.connectors.client import ApiError, Json
from reckon.connectors.dialects.volumes.claims import SELECTED_NODE
from reckon.connectors.dialects.volumes.supply import BOUND_BY_CONTROLLER
from reckon.connectors.kinds import VOLUME, VOLUME_CLAIM
from reckon.events.decisions import Placement
from reckon.events.observations import NodeSeen, PodSeen
from reckon.events.values import Ref
from reckon.events.volumes import VolumeChoice, VolumeClaimSeen, VolumeSeen
from reckon.projections.cluster import Cluster
from reckon.projections.volumes.matching import is_kept_for
from reckon.projections.volumes.places import reaches

logger = logging.getLogger(__name__)

RECHECK_MS = 100


class VolumesFailed(Exception):
    """A claim's volume did not come."""


class Volumes:
    """For one placement decision."""

    def __init__(self, gateway: Gateway, cluster: Cluster, decided_ms: int) -> None:
        self._gateway = gateway
        self._mirror = gateway.mirror
        self._storage = cluster.storage
        self._timeout_ms = cluster.now.settings.volume_timeout_ms
        self._deadline_ms = decided_ms + self._timeout_ms
        self._asked: set[VolumeChoice] = set()

    async def ask(self, placement: Placement) -> None:
        for choice in placement.volumes:
            if choice not in self._asked:
                self._asked.add(choice)
                write = self._take_volume if choice.volume else self._select_node
                await self._gateway.urgently(partial(write, choice))

    def followed(self, placements: Sequence[Placement]) -> Iterator[str]:
        for choice in (choice for each in placements for choice in each.volumes):
            yield from filter(None, (choice.claim.uid, choice.volume_uid))

    def due_ms(self, placement: Placement) -> int | None:
        """When to look again, unless all are bound. Raises `Stale` or `VolumesFailed`."""
        now_ms, due_ms = self._gateway.clock.now_ms(), None
        for choice in placement.volumes:
            claim = self._claim(choice)
            name = f"PersistentVolumeClaim {claim.name}"
            if claim.bound and self._is_served(claim, placement):
                continue
            if choice.volume and not claim.bound:
                self._volume(choice, claim)
            elif not claim.volume and claim.selected_node != choice.node:
                raise VolumesFailed(f"the provisioner gave up on {name} for node {choice.node}")
            if now_ms >= self._deadline_ms:
                how = f"bound to {choice.volume}" if choice.volume else "provisioned"
                raise VolumesFailed(f"{name} was not {how} within {self._timeout_ms / 1000:g}s")
            # Once it is bound, all that is missing is the sight of its volume.
            soon_ms = now_ms + RECHECK_MS if claim.bound else self._deadline_ms
            due_ms = min(soon_ms, due_ms or soon_ms)
        return due_ms

    async def withdraw(self, placements: Sequence[Placement]) -> None:
        """Frees claims from their nodes, unless other pods count on that. A volume stays bound."""
        own = Counter(choice for each in placements for choice in each.volumes if choice.node)
        for choice, count in own.items():
            if not self._storage.usage.has_others(choice, count):
                try:
                    await self._gateway.urgently(partial(self._unselect, choice))
                except ApiError as error:  # The next decision then keeps to that node.
                    logger.warning("cannot free claim %s of its node: %s", choice.claim.name, error)

    def _claim(self, choice: VolumeChoice) -> VolumeClaimSeen:
        claim = self._mirror.get(choice.claim.uid, VolumeClaimSeen)
        if claim is None or claim.deleting:
            raise Stale(f"PersistentVolumeClaim {choice.claim.name} was deleted")
        return claim

    def _volume(self, choice: VolumeChoice, claim: VolumeClaimSeen) -> VolumeSeen:
        volume = self._mirror.get(choice.volume_uid, VolumeSeen)
        if volume is None or volume.deleting or (volume.claim and not is_kept_for(volume, claim)):
            raise Stale(f"PersistentVolume {choice.volume} is no longer free")
        return volume

    def _is_served(self, claim: VolumeClaimSeen, placement: Placement) -> bool:
        volume = self._storage.catalog.volumes.get(claim.volume)
        node = self._mirror.get(placement.node_uid, NodeSeen)
        if volume and node and not reaches(node, volume.reach):
            raise Stale(f"node {node.name} cannot reach PersistentVolumeClaim {claim.name}")
        return volume is not None

    async def _take_volume(self, choice: VolumeChoice, repeat: bool) -> None:
        ref = Ref(choice.volume_uid, "", choice.volume)
        if repeat:
            await self._gateway.read(VOLUME, ref)
        claim = self._claim(choice)
        if claim.volume or self._volume(choice, claim).claim:
            return
        kind = {"apiVersion": VOLUME_CLAIM.api_version, "kind": VOLUME_CLAIM.name}
        named = {"namespace": claim.namespace, "name": claim.name, "uid": claim.uid}
        # With this mark, Kubernetes frees the volume again if the claim gets another.
        metadata = {"annotations": {BOUND_BY_CONTROLLER: "yes"}}
        body = {"metadata": metadata, "spec": {"claimRef": kind | named}}
        await self._gateway.update(VOLUME, ref, body)

    async def _select_node(self, choice: VolumeChoice, repeat: bool) -> None:
        if repeat:
            await self._gateway.read(VOLUME_CLAIM, choice.claim)
        claim = self._claim(choice)
        if claim.volume or claim.selected_node == choice.node:
            return
        if claim.selected_node:
            raise Stale(f"PersistentVolumeClaim {claim.name} is for node {claim.selected_node} now")
        await self._gateway.update(VOLUME_CLAIM, choice.claim, _selecting(choice.node))

    async def _unselect(self, choice: VolumeChoice, _: bool) -> None:
        await self._gateway.read(VOLUME_CLAIM, choice.claim)
        claim = self._mirror.get(choice.claim.uid, VolumeClaimSeen)
        if claim and not claim.volume and claim.selected_node == choice.node:
            with suppress(Stale):
                await self._gateway.update(VOLUME_CLAIM, choice.claim, _selecting(None))


def check_claims(cluster: Cluster, pod: PodSeen) -> None:
    """Raises `Stale` if one has gone since: the pod would be bound, and never start."""
    for name in pod.volumes.claims if pod.volumes else ():
        claim = cluster.storage.catalog.claims.get((pod.namespace, name))
        if claim is None or claim.deleting:
            raise Stale(f"PersistentVolumeClaim {name} was deleted")


def _selecting(node: str | None) -> Json:
    return {"metadata": {"annotations": {SELECTED_NODE: node}}}
