"""All pools of a cluster, indexed by the nodes that can reach them."""

from collections import Counter
from collections.abc import Iterable

from reckon.events.devices import Allocation, SliceSeen
from reckon.projections.devices.catalog import WHOLE, Bank, Gauge
from reckon.projections.devices.pools import Holding, Pool, PoolKey
from reckon.projections.devices.stir import EVERYTHING, STILL, ClaimKey, Stir
from reckon.projections.journal import Journal

_MANY_NODES = ""
"""Stands for a node's name where a slice or device is not tied to one node."""


class Inventory:
    """`edition` is replaced by a new object whenever what any node is offered may have changed,
    except through its own local pools. The journal names a node when its own devices change.
    `roaming_changes` counts those in the use of devices that are not one node's, from 1.
    `publications` counts the changes to slices, and `listings` is the journal without the changes
    in use. All five serve caches, and are not state."""

    def __init__(self) -> None:
        self.pools: dict[PoolKey, Pool] = {}
        self.journal: Journal[str] = Journal()
        self.listings: Journal[str] = Journal()
        self.edition = object()
        self.roaming_changes = 1
        self.publications = 0
        self.slices: dict[str, SliceSeen] = {}
        self._nodes_of: dict[PoolKey, Counter[str]] = {}
        self._pools_at: dict[str, dict[PoolKey, Pool]] = {}
        self._fullness: dict[str, int | None] = {}
        self._unswept: dict[PoolKey, Pool] = {}

    def local_pools(self, node: str) -> Iterable[Pool]:
        """Pools that name the node in any generation, in no particular order."""
        pools = self._pools_at.get(node)
        return pools.values() if pools else ()

    def roaming_pools(self) -> Iterable[Pool]:
        return self.local_pools(_MANY_NODES)

    def publish(self, part: SliceSeen) -> Stir:
        old = self.slices.get(part.name)
        if old == part:
            return STILL
        if old:
            self.withdraw(old)
        self.slices[part.name] = part
        pool = self._pool((part.driver, part.pool))
        pool.publish(part)
        for node in _nodes(part):
            self._nodes_of[pool.key][node] += 1
            self._pools_at.setdefault(node, {})[pool.key] = pool
        self._republished(pool)
        return EVERYTHING

    def withdraw(self, last: SliceSeen) -> Stir:
        part = self.slices.get(last.name)
        if part is None or part.uid != last.uid:
            return STILL
        del self.slices[part.name]
        pool = self.pools[part.driver, part.pool]
        pool.withdraw(part.name)
        self._republished(pool)
        nodes = self._nodes_of[pool.key]
        for node in _nodes(part):
            nodes[node] -= 1
            if not nodes[node]:
                del nodes[node], self._pools_at[node][pool.key]
                if not self._pools_at[node]:
                    del self._pools_at[node]
        self._drop_if_empty(pool)
        return EVERYTHING

    def take(self, claim: ClaimKey, allocation: Allocation) -> None:
        for given in allocation.devices:
            if not given.admin_access:
                pool = self._pool((given.driver, given.pool))
                if pool.take(given.device, Holding(claim, given.share_id, given.consumed)):
                    self._note(self._affected(pool, given.device))

    def give_back(self, claim: ClaimKey, allocation: Allocation) -> Stir:
        freed: list[str] = []
        for given in allocation.devices:
            if not given.admin_access:
                pool = self.pools[given.driver, given.pool]
                if pool.give_back(given.device, Holding(claim, given.share_id, given.consumed)):
                    freed += self._affected(pool, given.device)
                    if pool.withdrawn:
                        self._unswept[pool.key] = pool
                    self._drop_if_empty(pool)
        if not freed:
            return STILL
        nodes = tuple(sorted(set(freed)))
        self._note(nodes)
        return EVERYTHING if _MANY_NODES in nodes else Stir(nodes=nodes)

    def sweep(self) -> None:
        """Forget the withdrawn devices that nothing holds any more.

        `give_back` must not, since a trial gives a victim's devices back and takes them again.
        """
        while self._unswept:
            _, pool = self._unswept.popitem()
            if pool.withdrawn:
                pool.forget_unheld()
                self._drop_if_empty(pool)

    def spans_nodes(self, allocation: Allocation) -> bool:
        """Whether it takes anything from more nodes than one."""
        for given in allocation.devices:
            if not given.admin_access:
                nodes = list(self._affected(self.pools[given.driver, given.pool], given.device))
                if len(nodes) > 1 or _MANY_NODES in nodes:
                    return True
        return False

    def new_edition(self) -> None:
        self.edition = object()
        self.journal.note_everything()
        self.listings.note_everything()

    def fullness(self, node: str) -> int | None:
        if node not in self._pools_at:
            return None
        if node not in self._fullness:
            self._fullness[node] = _fullness(self.local_pools(node), node)
        return self._fullness[node]

    def _pool(self, key: PoolKey) -> Pool:
        if key not in self.pools:
            self.pools[key], self._nodes_of[key] = Pool(key), Counter()
        return self.pools[key]

    def _drop_if_empty(self, pool: Pool) -> None:
        if not (pool.slices or pool.holdings or pool.withdrawn):
            del self.pools[pool.key], self._nodes_of[pool.key]

    def _republished(self, pool: Pool) -> None:
        """One slice can complete, spoil or outdate the pool on all of its nodes."""
        self.publications += 1
        nodes = self._nodes_of[pool.key]
        self._note(nodes)
        for node in nodes:
            self.listings.note(node)
        if _MANY_NODES in nodes:
            self.new_edition()

    def _affected(self, pool: Pool, device: str) -> Iterable[str]:
        """The nodes whose room depends on the use of a device."""
        nodes = self._nodes_of[pool.key]
        offer = pool.catalog.offers.get(device) if len(nodes) > 1 else None
        if offer is None:
            return nodes
        rivals = (rival for bank in offer.banks for rival in bank.partitions)
        return dict.fromkeys(each.reach.node for each in (offer, *rivals))

    def _note(self, nodes: Iterable[str]) -> None:
        for node in nodes:
            if node == _MANY_NODES:
                self.roaming_changes += 1
            else:
                self.journal.note(node)
                self._fullness.pop(node, None)


def _nodes(part: SliceSeen) -> list[str]:
    reaches = [part.reach] if part.reach else [device.reach for device in part.devices]
    return sorted({reach.node if reach else _MANY_NODES for reach in reaches})


def _fullness(pools: Iterable[Pool], node: str) -> int | None:
    """The mean over physical devices: all partitions of one counter set count as one."""
    levels = []
    banks: dict[Bank, None] = {}
    for pool in pools:
        for offer in () if pool.catalog.problem else pool.catalog.local.get(node, ()):
            if offer.banks:
                banks |= dict.fromkeys(offer.banks)
            else:
                levels.append(WHOLE if offer.taken else _level(offer.capacities.values()))
    levels += (_level(bank.gauges.values()) for bank in banks)
    return sum(levels) // len(levels) if levels else None


def _level(gauges: Iterable[Gauge]) -> int:
    shares = [min(WHOLE, gauge.share(gauge.used)) for gauge in gauges]
    return sum(shares) // len(shares) if shares else 0
