"""The gauges of failing hardware, and of what waits for more of it."""

from collections import Counter
from itertools import islice

from reckon.metrics.sheet import Sheet
from reckon.projections.cluster import Cluster
from reckon.projections.node_waits import awaits_nodes

MOST_SERIES = 500  # One workload's own fault can make a suspect of every node.


def read_hardware(sheet: Sheet, cluster: Cluster) -> None:
    put = sheet.of_cluster(cluster.name)
    failures, avoiders = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
    for suspect in cluster.start_failures:
        part = suspect.node, str(suspect.device or "")
        failures[part] += suspect.failures
        avoiders[part] += cluster.start_failures.avoided_until_ms(suspect) is not None
    worst = sorted(failures, key=lambda part: (-avoiders[part], -failures[part], part))
    for part in islice(worst, MOST_SERIES):
        where = {"node": part[0], "device": part[1]}
        put("reckon_start_failures", "Recent failures to start there.", failures[part], **where)
        put("reckon_avoiding_workloads", "Workloads that avoid it.", avoiders[part], **where)
    lacking = (each for each in cluster.workloads.values() if each.lacks_nodes_since_ms is not None)
    waiting = sum(awaits_nodes(cluster, each) for each in lacking)
    pinned = sum(bool(node and node.seen and node.seen.pinned) for node in cluster.nodes.rows)
    put("reckon_recovering_gangs", "Gangs with room kept for lost pods.", len(cluster.recovering))
    put("reckon_workloads_awaiting_nodes", "Those that may not preempt yet.", waiting)
    put("reckon_pinned_nodes", "Nodes that we keep from being scaled down.", pinned)
