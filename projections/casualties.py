"""Telling a pod that has lost its hardware from one that failed, or was deleted, on its own."""

from __future__ import annotations

from typing import TYPE_CHECKING

from reckon.events.devices import AllocatedDevice, TaintTarget
from reckon.events.observations import PodSeen
from reckon.projections.matching import CORDON, blocking_taint
from reckon.projections.workloads import Pod

if TYPE_CHECKING:
    from reckon.projections.cluster import Cluster


def has_lost_hardware(cluster: Cluster, pod: Pod, *, counted: bool = True) -> bool:
    """Whether its like could not run where it did. It is `counted` if it still has its room."""
    if not is_open_to(cluster, pod.seen.node, pod.seen) or _has_shrunk(cluster, pod.seen, counted):
        return True
    allocations = filter(None, (claim.allocation for claim in cluster.books.devices.claims_of(pod)))
    return any(_is_lost(cluster, each) for given in allocations for each in given.devices)


def is_open_to(cluster: Cluster, node_name: str, pod: PodSeen) -> bool:
    """A node that stops answering is tainted, and one that is drained is cordoned."""
    node = cluster.nodes.get(node_name)
    if node is None or node.seen is None:
        return False
    taints = (*node.seen.taints, CORDON) if node.seen.cordoned else node.seen.taints
    return blocking_taint(taints, pod.constraints.tolerations) is None


def _has_shrunk(cluster: Cluster, pod: PodSeen, counted: bool) -> bool:
    """A device plugin reports a sick device only by offering one fewer."""
    node = cluster.nodes.get(pod.node)
    assert node is not None
    return any(
        cluster.seating.in_use(pod.node, name) + (0 if counted else amount) > node.allocatable(name)
        for name, amount in pod.requests.items()
        if "/" in name and not cluster.devices.serves(name)
    )


def _is_lost(cluster: Cluster, given: AllocatedDevice) -> bool:
    """A rule that selects by class or by CEL is taken to apply, since no fold runs selectors."""
    pool = cluster.devices.inventory.pools.get((given.driver, given.pool))
    offer = pool.catalog.offers.get(given.device) if pool else None
    if offer is None:
        return True
    rules = cluster.devices.taint_rules.values()
    ruled = [rule.taint for rule in rules if rule.target and _names(rule.target, given)]
    return blocking_taint((*offer.device.taints, *ruled), given.tolerations) is not None


def _names(target: TaintTarget, given: AllocatedDevice) -> bool:
    pairs = (target.driver, given.driver), (target.pool, given.pool), (target.device, given.device)
    return all(stated in ("", actual) for stated, actual in pairs)
