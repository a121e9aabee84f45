"""Which claims a pod has, and what its devices cost its queue."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import TYPE_CHECKING

from reckon.events.decisions import Placement
from reckon.events.devices import ClaimSeen
from reckon.events.vgpu import MEMORY_RESOURCE, VGPU
from reckon.projections.devices import ClaimKey, Need
from reckon.projections.devices.group_claims import is_of_group
from reckon.projections.devices.vgpu import relative_memory
from reckon.projections.quota.accounts import AccountId, Charge, Key
from reckon.projections.quota.ledger import unflavored
from reckon.projections.quota.prices import claim_price, device_resource, grant_price, spec_price
from reckon.projections.workloads import Pod

if TYPE_CHECKING:
    from reckon.projections.cluster import Cluster


class DeviceBills:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._reserved_for: dict[str, tuple[ClaimKey, ...]] = {}  # By pod, in order.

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
        return [self._cluster.devices.claims[key] for key in self._reserved_for.get(pod_uid, ())]

    def follow(self, old: ClaimSeen | None, new: ClaimSeen | None) -> None:
        if old:
            for consumer in old.reserved_for:
                claims = self._reserved_for.pop(consumer.uid, ())
                if others := tuple(key for key in claims if key != (old.namespace, old.name)):
                    self._reserved_for[consumer.uid] = others
        if new:
            for consumer in new.reserved_for:
                keys = {*self._reserved_for.get(consumer.uid, ()), (new.namespace, new.name)}
                self._reserved_for[consumer.uid] = tuple(sorted(keys))

    def wanted(self, pod: Pod) -> Iterator[tuple[ClaimKey, Mapping[str, int]]]:
        """Those that it has been given, or else its first choices."""
        devices, seen = self._cluster.devices, pod.seen
        if pod.room:
            yield from self._prices(pod)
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
        return (device_charge(account, *each) for each in self._prices(pod))

    def granted(self, account: AccountId, placement: Placement) -> Iterator[Charge]:
        return (device_charge(account, *each) for each in self._granted_prices(placement))

    def _prices(self, pod: Pod) -> Iterator[tuple[ClaimKey, Mapping[str, int]]]:
        if pod.placement:
            yield from self._granted_prices(pod.placement)
            return
        for claim in self.claims_of(pod):
            if price := claim_price(self._cluster.devices, claim):
                yield (claim.namespace, claim.name), price

    def _granted_prices(self, placement: Placement) -> Iterator[tuple[ClaimKey, Mapping[str, int]]]:
        for grant in placement.claims:
            if price := grant_price(self._cluster.devices, grant):
                yield (grant.namespace, grant.name), price


def device_charge(account: AccountId, claim: ClaimKey, price: Mapping[str, int]) -> Charge:
    return Charge(account, _amounts(*price.items()), claim=claim)


@lru_cache(maxsize=4_096)
def _amounts(*price: tuple[str, int]) -> Mapping[Key, int]:
    """Like claims share it."""
    return unflavored(dict(price))
