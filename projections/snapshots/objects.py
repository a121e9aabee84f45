"""The live observations. Folding them again rebuilds every index."""

from collections.abc import Iterator

from msgspec.structs import replace

from reckon.events.devices import ClaimSeen, DeviceClassSeen, SliceSeen, TaintRuleSeen
from reckon.events.flows import JobTemplateSeen
from reckon.events.observations import (
    Gone,
    GroupSeen,
    NamespaceSeen,
    NodeSeen,
    PodSeen,
    PriorityClassSeen,
    Seen,
)
from reckon.events.policies import PolicyObservation
from reckon.events.provisioning import ProvisionConfigSeen
from reckon.events.queues import QueueObservation
from reckon.events.topology import HyperNodeSeen, TopologySeen
from reckon.events.values import Labels, Resources, Value
from reckon.events.volumes import StorageObservation
from reckon.events.workloads import WorkloadSeen
from reckon.projections.cluster import Cluster
from reckon.projections.observed import fold_observation
from reckon.projections.snapshots.values import Kept
from reckon.projections.tickets import ticket_key
from reckon.projections.workloads import group_key


class Displaced(Value, frozen=True):
    """An object whose deletion is still to be seen, and whose name another has taken since."""

    uid: str


class Offered(Value, frozen=True):
    """Queues divide a resource that the cluster has had, even once it has none of it."""

    resources: tuple[str, ...] = ()


VALUES = Displaced, Offered


def keep(cluster: Cluster) -> Iterator[Value]:
    objects = cluster.objects.values()
    others = (seen for seen in objects if type(seen) is not PodSeen)
    yield from objects
    yield from (Displaced(seen.uid) for seen in others if _is_displaced(cluster, seen))
    yield Offered(tuple(sorted(cluster.nodes.total)))


def restore(cluster: Cluster, kept: Kept) -> None:
    former = NodeSeen("", "", Labels(), Resources(dict.fromkeys(kept.one(Offered).resources, 0)))
    cluster.nodes.observe(former)
    cluster.nodes.forget(former)
    objects = {value.uid: value for value in kept.values if isinstance(value, Seen)}
    displaced = dict.fromkeys(each.uid for each in kept.all(Displaced))
    for seen in (objects[uid] for uid in displaced):
        for event in (seen, replace(seen, uid=""), Gone("")):  # Its successor may be gone too.
            fold_observation(cluster, event)
    # Pods come last, so that each is booked once, and not again for each of its claims.
    for seen in sorted(objects.values(), key=lambda each: type(each) is PodSeen):
        if seen.uid not in displaced:
            fold_observation(cluster, seen)
    cluster.objects = objects


def _is_displaced(cluster: Cluster, seen: Seen) -> bool:
    named = _by_its_name(cluster, seen)
    return named is None or named.uid != seen.uid


def _by_its_name(cluster: Cluster, seen: Seen) -> Seen | None:
    match seen:
        case ClaimSeen():
            return cluster.devices.claims.get((seen.namespace, seen.name))
        case GroupSeen():
            workload = cluster.workloads.get(group_key(seen.namespace, seen.name))
            return workload.group if workload else None
        case WorkloadSeen():
            workload = cluster.workloads.get(ticket_key(seen.namespace, seen.name))
            return workload.ticket.seen if workload and workload.ticket else None
        case NodeSeen():
            node = cluster.nodes.get(seen.name)
            return node.seen if node else None
        case SliceSeen():
            return cluster.devices.inventory.slices.get(seen.name)
        case DeviceClassSeen():
            return cluster.devices.classes.get(seen.name)
        case TaintRuleSeen():
            return cluster.devices.taint_rules.get(seen.name)
        case PriorityClassSeen():
            return cluster.priorities.named(seen.name)
        case NamespaceSeen():
            return cluster.census.namespaces.get(seen.name)
        case TopologySeen():
            return cluster.topology.trees.get(seen.name)
        case HyperNodeSeen():
            return cluster.topology.hyper_nodes.get(seen.name)
        case JobTemplateSeen():
            return cluster.makers.templates.get((seen.namespace, seen.name))
        case ProvisionConfigSeen():
            return cluster.provisions.configs.get(seen.name)
        case _ if isinstance(seen, StorageObservation):
            return cluster.storage.catalog.namesake(seen)
        case _ if isinstance(seen, QueueObservation | PolicyObservation):
            return cluster.queues.shelf_of(seen).get(seen.name, getattr(seen, "namespace", ""))
    return seen
