"""How each cluster stands: its part in the federation, its state, and how much of it is in use."""

from collections.abc import Iterator
from enum import StrEnum
from typing import Any

import msgspec

from reckon.audit.phrases import quantities
from reckon.audit.times import format_time
from reckon.events.federation import MemberSeen
from reckon.projections.cluster import Cluster
from reckon.projections.federation.whole import Federation


class Role(StrEnum):
    HUB = "Hub"
    MEMBER = "Member"
    ALONE = "Standalone"


class Condition(StrEnum):
    """A cluster is in the first of these that applies."""

    FENCED = "Fenced"
    NOT_JOINED = "NotJoined"
    SILENT = "Silent"
    LISTING = "Listing"
    LEAVING = "Leaving"
    MISCONFIGURED = "Misconfigured"
    DRAINING = "Draining"
    PAUSED = "Paused"
    ACTIVE = "Active"


class ClusterFacts(msgspec.Struct, rename="camel"):
    name: str
    role: Role
    state: Condition
    silent_since: str = ""
    cost: int | None = None
    labels: dict[str, str] = {}
    listed: bool = False
    nodes: int = 0
    pods: int = 0
    dispatched: int = 0  # The hub's jobs that it has.
    allocatable: dict[str, str] = {}
    requested: dict[str, str] = {}
    devices: int = 0  # These two are DRA's.
    allocated_devices: int = 0
    open_decisions: int = 0


def cluster_items(cluster: Cluster) -> Iterator[dict[str, Any]]:
    for name in spoken_for(cluster):
        yield {"cluster": name} | msgspec.to_builtins(cluster_facts(cluster.federation, name))


def spoken_for(cluster: Cluster) -> list[str]:
    """Itself and, for a hub, the members that the log has never heard from."""
    federation = cluster.federation
    named = cluster.roster.members.keys() if cluster is federation.hub else set()
    return [cluster.name, *sorted(named - federation.clusters.keys())]


def stated(federation: Federation, name: str) -> MemberSeen | None:
    hub = federation.hub
    return hub.roster.members.get(name) if hub and name != hub.name else None


def role_of(federation: Federation, name: str) -> Role:
    if federation.hub and name == federation.hub.name:
        return Role.HUB
    return Role.MEMBER if name in federation.members or stated(federation, name) else Role.ALONE


def condition_of(federation: Federation, name: str) -> Condition:
    member, cluster = stated(federation, name), federation.clusters.get(name)
    holding = {
        Condition.FENCED: member and member.fenced,
        Condition.NOT_JOINED: cluster is None,
        Condition.SILENT: name in federation.silent,
        Condition.LISTING: cluster and not cluster.listed,
        Condition.LEAVING: member is None and name in federation.members,
        Condition.MISCONFIGURED: member and member.problem,
        Condition.DRAINING: member and (member.drain or member.evict),
        Condition.PAUSED: cluster and cluster.brakes.all_paused,
    }
    return next((each for each, holds in holding.items() if holds), Condition.ACTIVE)


def cluster_facts(federation: Federation, name: str) -> ClusterFacts:
    facts = ClusterFacts(name, role_of(federation, name), condition_of(federation, name))
    if name in federation.silent:
        facts.silent_since = format_time(federation.silent[name])
    if member := stated(federation, name):
        facts.cost, facts.labels = member.cost, dict(member.labels)
    if cluster := federation.clusters.get(name):
        facts.listed, facts.nodes = cluster.listed, int(cluster.nodes.present.sum())
        facts.pods, facts.open_decisions = len(cluster.pods), len(cluster.open)
        facts.dispatched = sum(each.admitted for each in cluster.guests.by_origin.values())
        facts.allocatable = quantities(cluster.nodes.total)
        facts.requested = quantities(requested(cluster))
        for pool in cluster.devices.inventory.pools.values():
            facts.devices += len(pool.catalog.offers)
            facts.allocated_devices += sum(map(bool, pool.holdings.values()))
    return facts


def requested(cluster: Cluster) -> dict[str, int]:
    """With the room that is kept for pods to come."""
    nodes = cluster.nodes
    return {name: whole - nodes.total_free[name] for name, whole in nodes.total.items() if whole}
