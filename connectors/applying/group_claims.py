"""The claims of a placement that are its group's: reserved once, for as long as the group lives."""

import logging
from collections.abc import Sequence

from reckon.connectors.applying.claims import Claims
from reckon.connectors.applying.gateway import Gateway, Stale
from reckon.connectors.client import ApiError
from reckon.events.decisions import Placed, Placement
from reckon.events.devices import ClaimGrant
from reckon.events.observations import PodSeen
from reckon.events.values import Ref
from reckon.projections.cluster import Cluster
from reckon.projections.devices.group_claims import shared_with

logger = logging.getLogger(__name__)


class GroupClaims:
    def __init__(self, gateway: Gateway, claims: Claims, cluster: Cluster, placed: Placed) -> None:
        self._mirror = gateway.mirror
        self._claims = claims
        self._pods = cluster.pods
        self._group = placed.group
        self._workload = workload = cluster.workloads.get(placed.workload)
        self._names: set[str] = set()
        if workload and workload.group and workload.group.claims:
            pods = filter(None, (cluster.pods.get(each.pod.uid) for each in placed.placements))
            self._names.update(*(shared_with(workload.group, pod.seen) for pod in pods))

    def holder(self, grant: ClaimGrant) -> Ref | None:
        """The group, if the claim is reserved for it rather than for each pod."""
        return self._group if grant.name in self._names else None

    async def withdraw(self, abandoned: Sequence[Placement]) -> None:
        """Once none of these can be bound any more. A claim that is left allocated only ties the
        group to its devices, so any doubt leaves it."""
        grants = {g.name: g for each in abandoned for g in each.claims if self.holder(g)}
        if grants:
            self._note(abandoned)
        for name, grant in grants.items():
            if self._group and not self._in_use(name):
                try:
                    await self._claims.withdraw(self._group, grant)
                except (Stale, ApiError) as error:
                    logger.warning("cannot free the claim %s: %s", name, error)

    def _note(self, abandoned: Sequence[Placement]) -> None:
        """Two placements that fail together must not each leave the claim for the other."""
        known = self._claims.abandoned | {each.pod.uid: each for each in abandoned}
        self._claims.abandoned = {
            uid: placement
            for uid, placement in known.items()
            if (pod := self._pods.get(uid)) and pod.placement is placement
        }

    def _in_use(self, claim: str) -> bool:
        abandoned = self._claims.abandoned
        for uid, pod in self._workload.members.items() if self._workload else ():
            seen = self._mirror.get(uid, PodSeen)
            placing = pod.placement and pod.placement is not abandoned.get(uid)
            placed = seen and (seen.node or placing)
            if placed and any(each.claim == claim for each in pod.seen.claims):
                return True
        return False
