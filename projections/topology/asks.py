"""What a workload asks of topology, as far as the order and the likeness of its pods go."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING, NamedTuple

from reckon.events.observations import GroupSeen, PodSeen
from reckon.events.topology import TopologyRequest
from reckon.projections.matching import meets_all
from reckon.projections.workloads import Pod, Workload

if TYPE_CHECKING:
    from reckon.projections.cluster import Cluster

_NUMBER = re.compile(r"([0-9]+)")


class SubgroupId(NamedTuple):
    policy: int  # Its place among the group's `subgroups`.
    values: tuple[str, ...]


class Bond(NamedTuple):
    """What ties a pod to others. Pods with different bonds cannot stand in for each other."""

    subgroup: SubgroupId | None
    request: TopologyRequest | None
    role: str


def asks_topology(group: GroupSeen | None, pods: Iterable[Pod]) -> bool:
    if group and (group.topology or group.subgroups):
        return True
    return any(pod.seen.topology for pod in pods)


def subgroup_of(group: GroupSeen | None, pod: PodSeen) -> SubgroupId | None:
    """By the first policy that matches."""
    for index, policy in enumerate(group.subgroups if group else ()):
        values = tuple(pod.labels.get(key, "") for key in policy.label_keys)
        if all(values) and meets_all(pod.labels, policy.selector):
            return SubgroupId(index, values)
    return None


def bond(group: GroupSeen | None, pod: PodSeen) -> Bond | None:
    subgroup = subgroup_of(group, pod)
    if subgroup is None and pod.topology is None:
        return None
    return Bond(subgroup, pod.topology, pod.membership.role if pod.topology else "")


def rank_order(pod: Pod) -> tuple[object, ...]:
    """Every number in a name counts as one, since a Job's pods are `<job>-<index>-<random>`."""
    seen = pod.seen
    parts = _NUMBER.split(seen.name)
    name = [int(part) if index % 2 else part for index, part in enumerate(parts)]
    return -seen.membership.priority, name, seen.uid


def in_units(workload: Workload, pods: list[Pod]) -> list[Pod]:
    """If topology matters: the same pods in rank order, but with each bond's kept together."""
    if not asks_topology(workload.group, pods):
        return pods
    units: dict[Hashable, list[Pod]] = {}
    for pod in sorted(pods, key=rank_order):
        tie = bond(workload.group, pod.seen)
        units.setdefault((tie.subgroup or tie) if tie else pod, []).append(pod)
    return [pod for unit in units.values() for pod in unit]


def topology_key(cluster: Cluster, workload: Workload, pending: list[Pod]) -> Hashable | None:
    """Equal for two workloads with the same pods only if topology gives them the same answer."""
    group = workload.group
    if not asks_topology(group, pending):
        return None
    # Placed members tie the rest to their domains. Names and labels decide who shares a unit.
    sliced = any(pod.seen.topology and pod.seen.topology.slices for pod in pending)
    if workload.placed or sliced or (group and group.subgroups):
        return cluster.name, workload.key
    return (group.topology if group else None,)
