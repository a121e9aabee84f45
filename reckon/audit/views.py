"""What `reckon get` shows of each kind: items for JSON, and the columns of their table."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import msgspec

from reckon.audit.advice import advice_items
from reckon.audit.clusters import cluster_items
from reckon.audit.job_rows import flow_items, job_items, schedule_items, template_items
from reckon.audit.jobs import JOB_KINDS
from reckon.audit.pending import Place, places, reason_wording, served, shown_name, wording
from reckon.audit.phrases import quantities
from reckon.audit.queues import Figures, forest
from reckon.audit.stories.pods import requests_of
from reckon.audit.usage import usage_items
from reckon.engine.devices import DeviceMemo, device_rows, pool_rows
from reckon.engine.devices.rows import PoolRow
from reckon.engine.upkeep import progress
from reckon.projections.cluster import Cluster
from reckon.projections.nodes import Node
from reckon.projections.standing import priority
from reckon.projections.survey import natural
from reckon.projections.workloads import Pod, Stage, Workload, workload_key

Item = dict[str, Any]


class Part(NamedTuple):
    """Some of the items of another view."""

    of: str
    pick: Callable[[Iterable[Item]], Iterator[Item]]


class View(NamedTuple):
    items: Callable[[Cluster], Iterator[Item]]
    columns: Mapping[str, str | Callable[[Item], object]]  # A field's name, or how to work it out.
    namespaced: bool = False
    rows: Callable[[list[Item]], Iterable[Item]] = iter  # Where an item takes more than one.
    part: Part | None = None


def phase_of(workload: Workload) -> str:
    ticket = workload.ticket
    if ticket is None:
        return progress(workload).phase.capitalize()
    if ticket.seen.finished:
        return "Finished"
    if ticket.seen.deleting:
        return "Terminating"
    if ticket.share and ticket.errand and ticket.errand.away:
        return "Dispatched"
    if ticket.admission is None:
        return "Pending" if ticket.seen.active else "Inactive"
    return "Evicting" if ticket.leaving else "Admitted" if ticket.admitted else "QuotaReserved"


def _nodes(cluster: Cluster) -> Iterator[Item]:
    return map(node_item, sorted(cluster.nodes, key=lambda node: natural(node.name)))


def node_item(node: Node) -> Item:
    seen = node.seen
    assert seen is not None
    return {
        "name": seen.name,
        "uid": seen.uid,
        "cordoned": seen.cordoned,
        "inScope": node.in_scope,
        "labels": seen.labels,
        "taints": msgspec.to_builtins(seen.taints),
        "allocatable": quantities(seen.allocatable),
        "requested": quantities(node.used),
    }


def _pods(cluster: Cluster) -> Iterator[Item]:
    yield from sorted((pod_item(cluster, pod) for pod in cluster.pods.values()), key=order_of_pod)


def order_of_pod(item: Item) -> tuple[object, ...]:
    return item["namespace"], natural(item["name"]), item["uid"]


def pod_item(cluster: Cluster, pod: Pod) -> Item:
    seen, workload = pod.seen, cluster.workloads.get(workload_key(pod.seen))
    return {
        "namespace": seen.namespace,
        "name": seen.name,
        "uid": seen.uid,
        "status": pod.stage,
        "node": seen.node or (pod.placement.node if pod.placement else ""),
        "group": seen.membership.group,
        "scheduler": seen.scheduler,
        "priority": seen.priority,
        "requests": requests_of(seen),
        "reason": reason_wording(pod.reason, workload) if pod.reason else "",
    }


def workload_item(cluster: Cluster, workload: Workload) -> Item:
    ticket = workload.ticket
    item: Item = {
        "namespace": workload.namespace,
        "name": shown_name(workload),
        "kind": "Workload" if ticket else "PodGroup" if workload.group else "Pod",
        "phase": phase_of(workload),
        "queue": workload.account.name if workload.account else "",
        "priority": priority(cluster, workload),
        "minimum": sum(ask.least for ask in ticket.asks) if ticket else workload.minimum.count,
        "pods": len(workload.members),
        "placed": workload.placed,
        "pending": workload.stages[Stage.PENDING],
    }
    if ticket:
        item["localQueue"] = ticket.seen.queue
        item["podSets"] = [
            {
                "name": each.pod_set,
                "count": each.count,
                "flavors": each.flavors,
                "usage": quantities(each.usage),
            }
            for each in (ticket.admission.assignments if ticket.admission else ())
        ]
    return item


def _workloads(cluster: Cluster) -> Iterator[Item]:
    items = [workload_item(cluster, workload) for workload in served(cluster)]
    yield from sorted(items, key=order_of_workload)


def order_of_workload(item: Item) -> tuple[object, ...]:
    return item["namespace"], natural(item["name"]), item["kind"]


def _pending(cluster: Cluster) -> Iterator[Item]:
    return (pending_item(cluster, place) for place in places(cluster))


def pending_item(cluster: Cluster, place: Place) -> Item:
    return workload_item(cluster, place.workload) | {
        "queue": place.queue.name if place.queue else "",
        "position": place.position,
        "cause": place.reason.cause if place.reason else "",
        "reason": wording(cluster, place),
    }


def _queues(cluster: Cluster) -> Iterator[Item]:
    """A federation has one set, which goes by its hub."""
    if cluster.hub is None:
        yield from (msgspec.to_builtins(facts) for _, facts in forest(cluster))


def _queue_rows(items: list[Item]) -> Iterator[Item]:
    """One for each resource. A queue is indented under its parent, where that is shown too."""
    nothing, indents = msgspec.to_builtins(Figures("", "", "", "")), dict[tuple[str, int], str]()
    for item in items:
        above = indents.get((item["parent"], item["depth"] - 1))
        indent = indents[item["name"], item["depth"]] = "" if above is None else f"{above}  "
        for figures in item["resources"] or [nothing]:
            yield item | figures | {"name": indent + item["name"]}


def _devices(cluster: Cluster) -> Iterator[Item]:
    yield from msgspec.to_builtins(device_rows(cluster.devices, DeviceMemo()))


def _pools(cluster: Cluster) -> Iterator[Item]:
    return map(pool_item, pool_rows(cluster.devices, DeviceMemo()))


def pool_item(row: PoolRow) -> Item:
    return {"name": row.pool_name, **msgspec.to_builtins(row)}


def _use(resource: str) -> Callable[[Item], str]:
    return lambda item: "/".join(item[part].get(resource, "0") for part in _USE)


def _extended_use(item: Item) -> list[str]:
    return [f"{name}={_use(name)(item)}" for name in item["allocatable"] if "/" in name]


def _device_use(item: Item) -> list[str]:
    published = f"dra={item['allocatedDevices']}/{item['devices']}"
    return _extended_use(item) + [published] * bool(item["devices"])


def _node_status(item: Item) -> str:
    return "Cordoned" if item["cordoned"] else "Open" if item["inScope"] else "OutOfScope"


def _fields(*names: str) -> dict[str, str | Callable[[Item], object]]:
    return {name.upper(): name for name in names}


_USE = ("requested", "allocatable")
VIEWS = {
    "nodes": View(
        _nodes,
        _fields("name")
        | {"STATUS": _node_status}
        | {name.upper(): _use(name) for name in ("pods", "cpu", "memory")}
        | {"EXTENDED": _extended_use},
    ),
    "pods": View(_pods, _fields("name", "status", "node", "group", "requests"), True),
    "workloads": View(
        _workloads,
        _fields("name", "kind", "queue", "phase", "priority", "minimum", "placed", "pending"),
        True,
    ),
    "pending": View(_pending, _fields("queue", "position", "name", "priority", "reason"), True),
    "jobs": View(
        job_items,
        _fields("name", "kind", "queue", "status", "running", "succeeded", "failed", "reason"),
        True,
    ),
    "cronjobs": View(schedule_items, _fields("name", "active", "next", "reason"), True),
    "jobflows": View(flow_items, _fields("name", "status", "completed", "jobs", "reason"), True),
    "jobtemplates": View(template_items, _fields("name", "jobs"), True),
    "queues": View(
        _queues,
        _fields("name", "kind", "state", "running", "pending", "share")
        | _fields("flavor", "resource", "used", "quota", "cap", "borrowed"),
        rows=_queue_rows,
    ),
    "usage": View(usage_items, _fields("name", "kind", "flavor", "resource", "hours", "unit")),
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
    "advice": View(advice_items, _fields("name", "kind", "finding", "since", "summary"), True),
    "clusters": View(
        cluster_items,
        _fields("name", "role", "state", "nodes", "pods", "dispatched")
        | {name.upper(): _use(name) for name in ("cpu", "memory")}
        | {"DEVICES": _device_use, "OPEN": "openDecisions"},
    ),
}


def _part(part: Part, *, namespaced: bool = False) -> View:
    whole = VIEWS[part.of]
    return whole._replace(
        items=lambda cluster: part.pick(whole.items(cluster)),
        namespaced=namespaced or whole.namespaced,
        part=part,
    )


def _only(whole: str, kind: str) -> View:
    return _part(Part(whole, lambda items: (item for item in items if item["kind"] == kind)))


def _local_queues(queues: Iterable[Item]) -> Iterator[Item]:
    """On their own they go by namespace and name, as they do for kubectl."""
    for item in (each for each in queues if each["kind"] == "LocalQueue"):
        namespace, _, name = item["name"].partition("/")
        yield item | {"namespace": namespace, "name": name}


VIEWS |= {
    "podgroups": _only("workloads", "PodGroup"),
    **{f"{kind}s": _only("jobs", kind) for kind in JOB_KINDS if kind != "job"},
    "cohorts": _only("queues", "Cohort"),
    "clusterqueues": _only("queues", "ClusterQueue"),
    "localqueues": _part(Part("queues", _local_queues), namespaced=True),
}
