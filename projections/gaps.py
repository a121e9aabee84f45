"""Folding a gap: dropping all that the state remembers and the cluster may not bear out.

The objects stay, and the listing that follows puts them right.
"""

from reckon.events.incidents import Gap
from reckon.events.observations import Superseded
from reckon.projections.brakes import LastGap
from reckon.projections.cluster import Cluster
from reckon.projections.outcomes import fold_outcome


def fold_gap(cluster: Cluster, gap: Gap) -> None:
    cluster.brakes.last_gap = LastGap(gap, cluster.now.time_ms)
    for entry in list(cluster.open):
        fold_outcome(cluster, Superseded(entry.id, "the log has a gap"))
    cluster.agenda.crowds.clear()
    for pod in list(cluster.pods.values()):
        pod.reason = None  # What it was told may have been lost, so it is told again.
        if pod.evicted:
            with cluster.editing(pod):
                pod.evicted = False
    for workload in list(cluster.workloads.values()):
        cluster.end_hold(workload)
        workload.released = workload.requested = False
        if workload.ticket:
            workload.ticket.unfinished = workload.reason = None
    cluster.federation.doubt()
    bulletins = cluster.bulletins
    for uid, (_, report) in bulletins.published.items():
        bulletins.news.setdefault(uid, (report.kind, report.queue, report.status))
    bulletins.published = {}
    cluster.reconsider()
