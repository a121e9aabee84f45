"""The gauges of each cluster's state and use, by which a federation is watched."""

from reckon.audit.clusters import Condition, cluster_facts, requested, spoken_for
from reckon.metrics.sheet import CLUSTER, Sheet
from reckon.projections.cluster import Cluster


def read_standing(sheet: Sheet, cluster: Cluster, now_ms: int) -> None:
    for name in spoken_for(cluster):
        _standing(sheet, cluster, name, now_ms)
    for resource, used in requested(cluster).items():
        labels, unit = (
            {CLUSTER: cluster.name, "resource": resource},
            1000 if resource == "cpu" else 1,
        )
        whole = cluster.nodes.total[resource] / unit
        sheet.gauge("reckon_cluster_allocatable", "What its nodes offer.", whole, **labels)
        sheet.gauge("reckon_cluster_requested", "What is taken or kept.", used / unit, **labels)


def _standing(sheet: Sheet, cluster: Cluster, name: str, now_ms: int) -> None:
    def put(metric: str, meaning: str, value: float, **labels: str) -> None:
        sheet.gauge(f"reckon_cluster_{metric}", meaning, value, **{CLUSTER: name}, **labels)

    facts = cluster_facts(cluster.federation, name)
    for state in Condition:
        put(
            "state", "1 for the state it is in.", state is facts.state, role=facts.role, state=state
        )
    silent_ms = now_ms - cluster.federation.silent.get(name, now_ms)
    put("silent_seconds", "Since it was judged silent; 0 if it is heard.", max(0, silent_ms) / 1000)
    put("dispatched_jobs", "The hub's jobs that it has.", facts.dispatched)
    put("devices", "DRA's devices.", facts.devices)
    put("allocated_devices", "Those that a claim has.", facts.allocated_devices)
