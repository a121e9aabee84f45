"""The gauges of a cluster's brakes, eviction cap, quarantines and last gap."""

from reckon.events.incidents import CAP_BRAKE, GAP_BRAKE, Pause
from reckon.metrics.sheet import Sheet
from reckon.projections.cluster import Cluster


def read_incidents(sheet: Sheet, cluster: Cluster) -> None:
    put = sheet.of_cluster(cluster.name)
    brakes = cluster.brakes
    stands = {(name, Pause.EVICTIONS): False for name in (CAP_BRAKE, GAP_BRAKE)}
    stands |= {(each.name, each.pause): True for each in brakes.standing()}
    for (name, pause), value in stands.items():
        put("reckon_brake", "Whether a Brake stands.", value, brake=name, pause=pause.lower())
    if (cap := brakes.cap()) is not None:
        put("reckon_eviction_cap_pods", "The running pods that one interval may end.", cap)
    put("reckon_eviction_cap_used_pods", "Those ended within it.", brakes.used())
    put("reckon_quarantined", "Workloads and jobs in quarantine.", len(cluster.quarantine.all()))
    if last := brakes.last_gap:
        seconds, cause = last.time_ms / 1000, last.gap.cause.value
        put("reckon_log_gap_timestamp_seconds", "The log's last gap.", seconds, cause=cause)
