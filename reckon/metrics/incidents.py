"""The gauges of a cluster's brakes, eviction cap, quarantines and last gap."""

from reckon.metrics.sheet import CLUSTER, Sheet
from reckon.projections.cluster import Cluster


def read_incidents(sheet: Sheet, cluster: Cluster) -> None:
    def put(name: str, meaning: str, value: float, **labels: str) -> None:
        sheet.gauge(name, meaning, value, **{CLUSTER: cluster.name}, **labels)

    brakes = cluster.brakes
    for name, pause in dict.fromkeys((each.name, each.pause.lower()) for each in brakes.standing()):
        put("reckon_brake", "1 for each Brake that stands.", 1, brake=name, pause=pause)
    if (cap := brakes.cap()) is not None:
        put("reckon_eviction_cap_pods", "The running pods that one interval may end.", cap)
    put("reckon_eviction_cap_used_pods", "Those ended within it.", brakes.used())
    put("reckon_quarantined", "Workloads and jobs in quarantine.", len(cluster.quarantine.all()))
    if last := brakes.last_gap:
        seconds, cause = last.time_ms / 1000, last.gap.cause.value
        put("reckon_log_gap_timestamp_seconds", "The log's last gap.", seconds, cause=cause)
