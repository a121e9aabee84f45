"""The gauges of a daemon: its part, its log, and the clusters that it knows."""

from reckon.apart import ConnectorAlone
from reckon.audit.pending import is_served
from reckon.configuration.reloading import Reloader
from reckon.daemon import Daemon, Part
from reckon.metrics.federation import read_standing
from reckon.metrics.hardware import read_hardware
from reckon.metrics.incidents import read_incidents
from reckon.metrics.kueue import read_quota_queues
from reckon.metrics.sheet import CLUSTER, Sheet
from reckon.metrics.volcano import read_share_queues
from reckon.projections.cluster import Cluster
from reckon.snapshots.taking import Snapshotter


def read_daemon(sheet: Sheet, daemon: Daemon, now_ms: int) -> None:
    role, state = daemon.role, daemon.state
    sheet.gauge("reckon_leader", "Whether it leads.", role is not None, part=daemon.part.value)
    sheet.counter("reckon_terms_total", "How often it has begun to lead.", daemon.terms)
    sheet.gauge("reckon_log_up", "Whether the log is open.", daemon.store is not None)
    if state is None:
        return
    sheet.gauge("reckon_round", "The last round that it has folded.", state.round)
    if role is None or isinstance(role, ConnectorAlone):
        return  # The scheduler that leads speaks for the clusters, so that sums are right.
    _snapshots(sheet, role.scheduler.snapshots)
    for cluster in state.clusters.values():
        _cluster(sheet, cluster, now_ms)
        read_standing(sheet, cluster, now_ms)
        read_incidents(sheet, cluster)
        if daemon.part is not Part.SHADOW:  # Kueue and Volcano still speak for themselves.
            if cluster.hub is None:  # A federation has one set of queues, which goes by its hub.
                read_quota_queues(sheet, cluster)
                read_share_queues(sheet, cluster)
            read_hardware(sheet, cluster)


def read_configuration(sheet: Sheet, files: Reloader) -> None:
    sheet.gauge("reckon_configuration_valid", "Whether the files are in force.", not files.failing)
    for result, count in ("applied", files.reloads), ("refused", files.failures):
        sheet.counter("reckon_configuration_reloads_total", "Reloads.", count, result=result)


def _snapshots(sheet: Sheet, snapshots: Snapshotter) -> None:
    for result, count in ("written", snapshots.written), ("failed", snapshots.failed):
        sheet.counter("reckon_snapshots_total", "Snapshots in this term.", count, result=result)
    sheet.gauge("reckon_snapshot_overdue", "Whether the last one failed.", snapshots.failing)


def _cluster(sheet: Sheet, cluster: Cluster, now_ms: int) -> None:
    def put(name: str, meaning: str, value: float) -> None:
        sheet.gauge(name, meaning, value, **{CLUSTER: cluster.name})

    waiting = [w for w in cluster.workloads.values() if w.pending and is_served(cluster, w)]
    oldest_ms = next((each.time_ms for each in cluster.open), now_ms)
    put("reckon_cluster_listed", "Whether every kind has been listed.", cluster.listed)
    put("reckon_nodes", "Nodes.", cluster.nodes.present.sum())
    put("reckon_pods", "Pods, of any scheduler.", len(cluster.pods))
    put("reckon_pending_pods", "Our pods without a node.", sum(len(w.pending) for w in waiting))
    put("reckon_open_decisions", "Decisions whose effect is still to come.", len(cluster.open))
    put("reckon_oldest_open_decision_seconds", "Its age.", max(0, now_ms - oldest_ms) / 1000)
