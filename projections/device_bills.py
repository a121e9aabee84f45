"""Which claims a pod has, and what its devices cost its queue."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from reckon.events.decisions import Placement
from reckon.events.devices import ClaimSeen
from reckon.events.vgpu import MEMORY_RESOURCE, VGPU
from reckon.projections.devices import ClaimKey, Need
from reckon.projections.devices.group_claims import is_of_group
from reckon.projections.devices.vgpu import relative_memory
from reckon.projections.quota.accounts import AccountId, Charge
from reckon.projections.quota.amounts import by_resource
from reckon.projections.quota.ledger import unflavored
from reckon.projections.quota.prices import claim_price, device_resource, grant_price, spec_price
from reckon.projections.quota.queues import ROOT
from reckon.projections.workloads import Pod

if TYPE_CHECKING:
    from reckon.projections.cluster import Cluster


class DeviceBills:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._reserved_for: dict[str, dict[ClaimKey, None]] = {}  # By pod.

    def claims_of(self, pod: Pod) -> list[ClaimSeen]:
        """Those that are reserved for it, and those of its group's that it uses."""
        seen, own = pod.seen, self.reserved_for(pod.seen.uid)
        if not (seen.claims and seen.membership.group):
            return own
        named = (self._cluster.devices.claims.get((seen.namespace, c.claim)) for c in seen.claims)
        return own + [each for each in named if each and is_of_group(each) and each not in own]

    def has_devices(self, pod: Pod) -> bool:
        """Whether it has any, or names any. If not, it may still ask for an extended resource."""
        seen, placement = pod.seen, pod.placement
        granted = placement and placement.claims
        return bool(seen.claims or seen.vgpu or granted or seen.uid in self._reserved_for)

    def reserved_for(self, pod_uid: str) -> list[ClaimSeen]:
        """The allocated claims that are reserved for a pod, which may have gone."""
        if pod_uid not in self._reserved_for:
            return []
        keys = sorted(self._reserved_for[pod_uid])
        return [self._cluster.devices.claims[key] for key in keys]

    def follow(self, old: ClaimSeen | None, new: ClaimSeen | None) -> None:
        if old:
            for consumer in old.reserved_for:
                claims = self._reserved_for.pop(consumer.uid, {})
                claims.pop((old.namespace, old.name), None)
                if claims:
                    self._reserved_for[consumer.uid] = claims
        if new:
            for consumer in new.reserved_for:
                self._reserved_for.setdefault(consumer.uid, {})[new.namespace, new.name] = None

    def wanted(self, pod: Pod) -> Iterator[tuple[ClaimKey, Mapping[str, int]]]:
        """Those that it has been given, or else its first choices."""
        devices, seen = self._cluster.devices, pod.seen
        if pod.room:
            for charge in self.charges(ROOT, pod):
                assert charge.claim is not None
                yield charge.claim, by_resource(charge.amounts)
            return
        if seen.vgpu:
            most = relative_memory(seen, max(devices.card_sizes, default=0))
            yield (seen.uid, VGPU), {MEMORY_RESOURCE: most}
        for key in ((seen.namespace, each.claim) for each in seen.claims if each.claim):
            claim = devices.claims.get(key)
            given = claim and claim_price(devices, claim)
            yield key, given or (spec_price(claim.spec, certain=False) if claim else {})
        if isinstance(need := devices.need(seen.uid, seen.namespace, (), seen.requests), Need):
            for asked in need.extended_requests:
                yield (seen.uid, asked.resource), {device_resource(asked.device_class): asked.count}

    def charges(self, account: AccountId, pod: Pod) -> Iterator[Charge]:
        if pod.placement:
            yield from self.granted(account, pod.placement)
            return
        for claim in self.claims_of(pod):
            if price := claim_price(self._cluster.devices, claim):
                yield Charge(account, unflavored(price), claim=(claim.namespace, claim.name))

    def granted(self, account: AccountId, placement: Placement) -> Iterator[Charge]:
        for grant in placement.claims:
            if price := grant_price(self._cluster.devices, grant):
                yield Charge(account, unflavored(price), claim=(grant.namespace, grant.name))
