"""What `reckon get` shows of each kind: items for JSON, and the columns of their table."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import msgspec

from reckon.engine.devices import DeviceMemo, device_rows, pool_rows
from reckon.engine.diagnosis import diagnose
from reckon.engine.memo import ClusterMemo
from reckon.engine.upkeep import progress
from reckon.events.reasons import amount, describe
from reckon.projections.cluster import Cluster
from reckon.projections.standing import priority
from reckon.projections.survey import natural, rank
from reckon.projections.workloads import Pod, Stage, Workload

Item = dict[str, Any]


class View(NamedTuple):
    items: Callable[[Cluster], Iterator[Item]]
    columns: Mapping[str, str | Callable[[Item], object]]  # A field's name, or how to work it out.
    namespaced: bool = False


def quantities(resources: Mapping[str, int]) -> dict[str, str]:
    return {name: amount(name, units) for name, units in sorted(resources.items()) if units}


def requests_of(pod: Pod) -> dict[str, str]:
    return quantities({name: n for name, n in pod.seen.requests.items() if name != "pods"})


def phase_of(workload: Workload) -> str:
    return progress(workload).phase.capitalize()


def _nodes(cluster: Cluster) -> Iterator[Item]:
    for node in sorted(cluster.nodes, key=lambda node: natural(node.name)):
        seen = cluster.nodes.at(node.row)
        yield {
            "name": seen.name,
            "uid": seen.uid,
            "cordoned": seen.cordoned,
            "labels": seen.labels,
            "taints": msgspec.to_builtins(seen.taints),
            "allocatable": quantities(seen.allocatable),
            "requested": quantities(node.used),
        }


def _pods(cluster: Cluster) -> Iterator[Item]:
    for pod in sorted(
        cluster.pods.values(), key=lambda p: (p.seen.namespace, natural(p.seen.name))
    ):
        seen = pod.seen
        yield {
            "namespace": seen.namespace,
            "name": seen.name,
            "uid": seen.uid,
            "status": pod.stage,
            "node": seen.node or (pod.placement.node if pod.placement else ""),
            "group": seen.membership.group,
            "scheduler": seen.scheduler,
            "priority": seen.priority,
            "requests": requests_of(pod),
            "reason": describe(pod.reason) if pod.reason else "",
        }


def _served(cluster: Cluster) -> list[Workload]:
    names = cluster.now.settings.scheduler_names
    return [
        workload
        for workload in cluster.workloads.values()
        if workload.group or any(pod.seen.scheduler in names for pod in workload.members.values())
    ]


def _workload(cluster: Cluster, workload: Workload) -> Item:
    return {
        "namespace": workload.namespace,
        "name": _shown_name(workload),
        "phase": phase_of(workload),
        "queue": workload.group.queue if workload.group else "",
        "priority": priority(cluster, workload),
        "minimum": workload.minimum.count,
        "pods": len(workload.members),
        "placed": workload.placed,
        "pending": workload.stages[Stage.PENDING],
    }


def _shown_name(workload: Workload) -> str:
    """An automatic group that was never needed has a name that nobody would know."""
    if workload.group is None and workload.owner_known:
        pod = next(iter(workload.members.values())).seen
        return pod.controller.name if pod.controller else pod.name
    return workload.name


def _workloads(cluster: Cluster) -> Iterator[Item]:
    items = [_workload(cluster, workload) for workload in _served(cluster)]
    yield from sorted(items, key=lambda item: (item["namespace"], natural(item["name"])))


def _pending(cluster: Cluster) -> Iterator[Item]:
    """In the order in which they get their turns."""
    memo = ClusterMemo()
    waiting = [w for w in _served(cluster) if w.pending or (w.reason and not w.completed)]
    for position, workload in enumerate(sorted(waiting, key=lambda w: rank(cluster, w)), 1):
        diagnosis = diagnose(cluster, memo, workload)
        reason = diagnosis.reason or next(iter(diagnosis.pods.values()), None)
        yield _workload(cluster, workload) | {
            "position": position,
            "cause": reason.cause if reason else "",
            "reason": describe(reason) if reason else "It fits, and waits for its turn.",
        }


def _queues(cluster: Cluster) -> Iterator[Item]:
    """The queues that groups name. They have no quota yet."""
    queues: dict[str, list[Workload]] = {}
    for workload in cluster.workloads.values():
        if workload.group:
            queues.setdefault(workload.group.queue, []).append(workload)
    for name, workloads in sorted(queues.items()):
        allocated: Counter[str] = Counter()
        for pod in (pod for each in workloads for pod in each.members.values() if pod.room):
            allocated.update(pod.seen.requests)
        yield {
            "name": name,
            "workloads": len(workloads),
            "running": sum(each.active > 0 for each in workloads),
            "pending": sum(each.reason is not None and not each.completed for each in workloads),
            "allocated": quantities(allocated),
        }


def _devices(cluster: Cluster) -> Iterator[Item]:
    yield from msgspec.to_builtins(device_rows(cluster.devices, DeviceMemo()))


def _pools(cluster: Cluster) -> Iterator[Item]:
    for row in pool_rows(cluster.devices, DeviceMemo()):
        yield {"name": row.pool_name} | msgspec.to_builtins(row)


def _clusters(cluster: Cluster) -> Iterator[Item]:
    yield {
        "name": cluster.name,
        "listed": cluster.listed,
        "nodes": int(cluster.nodes.present.sum()),
        "pods": len(cluster.pods),
        "openDecisions": len(cluster.open),
    }


def _use(resource: str) -> Callable[[Item], str]:
    return lambda item: "/".join(item[part].get(resource, "0") for part in _USE)


def _extended_use(item: Item) -> list[str]:
    return [f"{name}={_use(name)(item)}" for name in item["allocatable"] if "/" in name]


def _fields(*names: str) -> dict[str, str | Callable[[Item], object]]:
    return {name.upper(): name for name in names}


_USE = ("requested", "allocatable")
VIEWS = {
    "nodes": View(
        _nodes,
        _fields("name")
        | {"STATUS": lambda item: "Cordoned" if item["cordoned"] else "Open"}
        | {name.upper(): _use(name) for name in ("pods", "cpu", "memory")}
        | {"EXTENDED": _extended_use},
    ),
    "pods": View(_pods, _fields("name", "status", "node", "group", "requests"), True),
    "workloads": View(
        _workloads, _fields("name", "phase", "priority", "minimum", "placed", "pending"), True
    ),
    "pending": View(_pending, _fields("position", "name", "priority", "pending", "reason"), True),
    "queues": View(_queues, _fields("name", "workloads", "running", "pending", "allocated")),
    "devices": View(
        _devices, _fields("driver", "pool", "name", "node", "state", "claims", "reason")
    ),
    "pools": View(
        _pools,
        _fields("driver", "name")
        | {"NODE": "nodeName"}
        | {n.upper(): f"{n}Devices" for n in ("total", "allocated", "available", "unavailable")}
        | {"ERROR": "validationError"},
    ),
    "clusters": View(
        _clusters, _fields("name", "listed", "nodes", "pods") | {"OPEN": "openDecisions"}
    ),
}
