"""Devices that are granted, shunned, or still in use although no longer published."""

from collections import Counter
from collections.abc import Iterator

from reckon.events.devices import ClaimGrant, Device
from reckon.events.values import Resources, Value
from reckon.events.vgpu import VGPU
from reckon.projections.cluster import Cluster
from reckon.projections.devices.pools import LastListing
from reckon.projections.devices.shuns import Shun
from reckon.projections.devices.vgpu import CARDS, card_slice
from reckon.projections.snapshots.values import Kept, kept_amounts


class CardsKept(Value, frozen=True):
    ever_used: bool = False
    sizes: tuple[int, ...] = ()
    emptied: tuple[str, ...] = ()  # The nodes that had cards once.


class GrantsKept(Value, frozen=True):
    """They may outlast their pod."""

    pod: str
    grants: tuple[ClaimGrant, ...]


class DeviceFailures(Value, frozen=True):
    driver: str
    pool: str
    device: str
    count: int


class ShunKept(Value, frozen=True):
    devices: tuple[DeviceFailures, ...]
    nodes: Resources


class Shunning(Value, frozen=True):
    claim: str  # Its UID or, if it is `extended`, its name.
    extended: bool
    shun: int  # Which one it shares with its gang.


class WithdrawnKept(Value, frozen=True):
    driver: str
    pool: str
    generation: int
    slice_name: str
    device: Device


VALUES = CardsKept, GrantsKept, ShunKept, Shunning, WithdrawnKept


def keep(cluster: Cluster) -> Iterator[Value]:
    devices, pools = cluster.devices, cluster.devices.inventory.pools
    cardless = (node.name for node in cluster.nodes if node.seen and not node.seen.cards)
    emptied = (name for name in cardless if (pool := pools.get((VGPU, name))) and pool.slices)
    yield CardsKept(VGPU in devices.classes, tuple(sorted(devices.card_sizes)), tuple(emptied))
    yield from (GrantsKept(*each) for each in devices.grants_by_pod.items())
    for key in sorted(key for key, pool in pools.items() if pool.withdrawn):
        for _, last in sorted(pools[key].withdrawn.items()):
            yield WithdrawnKept(*key, last.generation, last.slice_name, last.device)
    numbers: dict[Shun, int] = {}
    for extended, shuns in enumerate((devices.shuns.by_uid, devices.shuns.by_extended_name)):
        for claim, shun in shuns.items():
            yield Shunning(claim, bool(extended), numbers.setdefault(shun, len(numbers)))
    for shun in numbers:
        failures = (DeviceFailures(*key, count) for key, count in sorted(shun.devices.items()))
        yield ShunKept(tuple(failures), kept_amounts(shun.nodes))


def restore(cluster: Cluster, kept: Kept) -> None:
    devices, cards = cluster.devices, kept.one(CardsKept)
    devices.card_sizes = set(cards.sizes)
    if cards.ever_used:
        devices.observe(CARDS)
    for node in filter(None, map(cluster.nodes.get, cards.emptied)):
        assert node.seen is not None
        devices.observe(card_slice(node.seen))
    for granted in kept.all(GrantsKept):
        devices.hold(granted.pod, granted.grants)
    shuns = list(map(_shun, kept.all(ShunKept)))
    for each in kept.all(Shunning):
        index = devices.shuns.by_extended_name if each.extended else devices.shuns.by_uid
        index[each.claim] = shuns[each.shun]


def restore_withdrawn(cluster: Cluster, kept: Kept) -> None:
    """Once all that holds a device is back, since a pool may exist for no other reason."""
    for each in kept.all(WithdrawnKept):
        pool = cluster.devices.inventory.pools[each.driver, each.pool]
        pool.recall(LastListing(each.generation, each.slice_name, each.device))


def _shun(kept: ShunKept) -> Shun:
    shun = Shun()
    shun.devices = Counter({(e.driver, e.pool, e.device): e.count for e in kept.devices})
    shun.nodes = Counter(kept.nodes)
    return shun
