"""The devices that a bound pod has, however it came by them: DRA, vGPU or an extended resource."""

from collections import Counter
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

from reckon.events.devices import AllocatedDevice, ClaimSeen, to_nanos
from reckon.events.observations import GroupSeen
from reckon.events.vgpu import CORES, MEMORY, MEMORY_RESOURCE, VGPU
from reckon.projections.cluster import Cluster
from reckon.projections.devices.catalog import Offer
from reckon.projections.devices.group_claims import shared_with
from reckon.projections.quota.prices import device_resource
from reckon.projections.workloads import Pod, group_key

WHOLE = 1_000_000
MODEL_ATTRIBUTES = ("productName", "model", "product")
MODEL_LABELS = ("{resource}.product", "{resource}.product-name", "cloud.google.com/gke-accelerator")
_VGPU_RESOURCES = frozenset(
    {MEMORY_RESOURCE, "volcano.sh/vgpu-number", "volcano.sh/vgpu-cores"},
)


class Holding(NamedTuple):
    resource: str
    model: str
    share: int  # Of one device, in millionths.
    quotas: frozenset[str]  # The resources under which a queue may be charged for it.


def holdings(cluster: Cluster, pod: Pod, model_keys: Sequence[str]) -> dict[Holding, int]:
    """Each with an amount, in millionths of a device. `model_keys` are tried before the usual."""
    found: Counter[Holding] = Counter()
    claims = cluster.books.devices.claims_of(pod)
    for claim in claims:
        users = sum(is_holding(cluster.pods.get(uid)) for uid in users_of(cluster, claim))
        for holding in _of_claim(cluster, claim, model_keys):
            found[holding] += holding.share // max(1, users)
    node = cluster.nodes.get(pod.seen.node)
    labels = node.seen.labels if node and node.seen else {}
    by_claim = any(claim.extended for claim in claims)
    for resource, count in pod.seen.requests.items():
        if _is_device(resource) and not (by_claim and cluster.devices.serves(resource)):
            keys = (*model_keys, *(each.format(resource=resource) for each in MODEL_LABELS))
            model = next(filter(None, map(labels.get, keys)), "")
            found[Holding(resource, model, WHOLE, frozenset({resource}))] += count * WHOLE
    return dict(+found)


def users_of(cluster: Cluster, claim: ClaimSeen) -> Iterator[str]:
    """The UIDs of the pods that it is reserved for, themselves or through their group."""
    for consumer in claim.reserved_for:
        if isinstance(group := cluster.objects.get(consumer.uid), GroupSeen):
            members = cluster.workloads[group_key(group.namespace, group.name)].members
            yield from (
                u for u, pod in members.items() if claim.name in shared_with(group, pod.seen)
            )
        else:
            yield consumer.uid


def is_holding(pod: Pod | None) -> bool:
    """From when it is seen bound until it is seen to have ended. A decision is not enough."""
    return pod is not None and bool(pod.seen.node) and pod.room is not None


def _is_device(resource: str) -> bool:
    domain, slash, _ = resource.partition("/")
    return bool(slash) and domain != "kubernetes.io" and not resource.startswith("volcano.sh/vgpu-")


def _of_claim(cluster: Cluster, claim: ClaimSeen, model_keys: Sequence[str]) -> Iterator[Holding]:
    ways = (way for request in claim.spec.requests for way in request.alternatives)
    classes = {way.name: way.device_class for way in ways}
    for given in claim.allocation.devices if claim.allocation else ():
        if given.admin_access:
            continue
        pool = cluster.devices.inventory.pools.get((given.driver, given.pool))
        offer = pool.catalog.offers.get(given.device) if pool else None
        device_class = classes.get(given.request, "")
        yield Holding(
            "volcano.sh/vgpu" if given.driver == VGPU else device_resource(device_class),
            _model(offer, model_keys) if offer else "",
            _share(offer, given) if offer else WHOLE,
            _quotas(cluster, device_class, offer),
        )


def _model(offer: Offer, model_keys: Sequence[str]) -> str:
    named = {each.name: ",".join(each.values) for each in offer.device.attributes}
    named = {name.rpartition("/")[2]: value for name, value in named.items()} | named
    return next(filter(None, map(named.get, (*model_keys, *MODEL_ATTRIBUTES))), "")


def _share(offer: Offer, given: AllocatedDevice) -> int:
    """The most that it takes of any capacity, and of any counter that its partition draws on."""
    share = Fraction(1)
    if given.share_id:
        limits = {each.name: to_nanos(each.value) for each in offer.device.capacities}
        counted = (MEMORY, CORES) if given.driver == VGPU else limits
        parts = (
            Fraction(to_nanos(each.value), limits[each.name])
            for each in given.consumed
            if each.name in counted and limits.get(each.name)
        )
        share = max(parts, default=share)
    # A partition of two counter sets spans two devices, and takes its part of each.
    if offer.banks:
        share *= sum(
            max(
                (Fraction(n, gauge.limit) for gauge, n in offer.counters if gauge in own),
                default=Fraction(0),
            )
            for own in ({g for g in bank.gauges.values() if g.limit} for bank in offer.banks)
        )
    return round(share * WHOLE)


def _quotas(cluster: Cluster, device_class: str, offer: Offer | None) -> frozenset[str]:
    if device_class == VGPU:
        return _VGPU_RESOURCES
    mappings = cluster.now.settings.quotas.device_mappings
    amounts = [each.name for each in offer.device.capacities] if offer else []
    amounts += (gauge.name for gauge, _ in (offer.counters if offer else ()))
    known = cluster.devices.classes.get(device_class)
    return frozenset(
        {
            *(device_resource(device_class, amount) for amount in ("", *amounts)),
            *(each.resource for each in mappings if device_class in each.classes),
            *([known.extended_resource] if known and known.extended_resource else []),
        }
    )
