"""Which pods of a workload belong together."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING, NamedTuple

from reckon.events.observations import GroupSeen, PodSeen
from reckon.events.topology import TopologyRequest
from reckon.projections.matching import meets_all
from reckon.projections.workloads import Pod, Workload

if TYPE_CHECKING:
    from reckon.projections.cluster import Cluster


class SubgroupId(NamedTuple):
    policy: int  # Its place among the group's `subgroups`.
    values: tuple[str, ...]


class Bond(NamedTuple):
    """What ties a pod to others. Pods with different bonds cannot stand in for each other."""

    subgroup: SubgroupId | None
    request: TopologyRequest | None
    role: str


def subgroup_of(group: GroupSeen | None, pod: PodSeen) -> SubgroupId | None:
    """By the first policy that matches."""
    for index, policy in enumerate(group.subgroups if group else ()):
        keys = policy.label_keys
        if meets_all(pod.labels, policy.selector) and all(key in pod.labels for key in keys):
            return SubgroupId(index, tuple(pod.labels[key] for key in keys))
    return None


def bond(group: GroupSeen | None, pod: PodSeen) -> Bond | None:
    subgroup = subgroup_of(group, pod)
    if subgroup is None and pod.topology is None:
        return None
    return Bond(subgroup, pod.topology, pod.membership.role if pod.topology else "")


def in_units(workload: Workload, pods: list[Pod]) -> list[Pod]:
    """The same pods, with each moved up behind the last one that has its bond."""
    group = workload.group
    if not (group and group.subgroups) and not any(pod.seen.topology for pod in pods):
        return pods
    units: dict[Hashable, list[Pod]] = {}
    for pod in pods:
        tie = bond(group, pod.seen)
        units.setdefault((tie.subgroup or tie) if tie else pod, []).append(pod)
    return [pod for unit in units.values() for pod in unit]


def topology_key(cluster: Cluster, workload: Workload) -> Hashable | None:
    """Equal for two workloads with the same pods only if topology gives them the same answer."""
    group = workload.group
    asked = (group.topology, group.subgroups) if group else (None, ())
    if asked == (None, ()) and not any(pod.seen.topology for pod in workload.pending.values()):
        return None
    # Members that are placed tie the rest to their own domains.
    return asked, (cluster.name, workload.key) if workload.placed else None
