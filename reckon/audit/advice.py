"""The report of a shadow log: what Reckon would have done, against what happened."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from reckon.audit.pending import reason_wording
from reckon.audit.phrases import counted, some, victim_name
from reckon.audit.times import format_time
from reckon.projections.advice import PATIENCE_MS, Advice, Finding, Stance
from reckon.projections.cluster import Cluster

_TELLING = {finding: place for place, finding in enumerate(Finding)}


def advice_items(cluster: Cluster) -> Iterator[dict[str, Any]]:
    """The differences first, and of those the latest."""
    now_ms = cluster.now.time_ms
    for advice in sorted(cluster.advice, key=lambda a: (_TELLING[a.finding], -a.round, a.workload)):
        yield {
            "kind": advice.kind,
            "namespace": advice.namespace,
            "name": advice.name,
            "finding": advice.finding,
            "advice": advice.stance,
            "round": advice.round,
            "since": format_time(advice.time_ms),
            "until": None if advice.closed_ms is None else format_time(advice.closed_ms),
            "nodes": _nodes(advice),
            "victims": [victim_name(each) for each in advice.evictions],
            "reason": reason_wording(advice.reason, None) if advice.reason else "",
            "started": advice.started,
            "podsBound": advice.bound,
            "podsOnSameNode": advice.same_node,
            "idleSeconds": advice.idle_by(now_ms) // 1000,
            "partialSeconds": advice.partial_by(now_ms) // 1000,
            "summary": sentence(advice),
        }


def sentence(advice: Advice) -> str:
    return f"{_would(advice)} {_happened(advice)}"


def tally(cluster: Cluster, now_ms: int) -> str:
    """One line for the whole log. It leaves out what the other scheduler may be just doing."""
    ripe = (each for each in cluster.advice.open.values() if now_ms - each.time_ms >= PATIENCE_MS)
    present = Counter(each.finding for each in ripe)
    counts = (
        f"{finding} {count}" + (f" ({present[finding]} now)" if present[finding] else "")
        for finding in Finding
        if (count := cluster.advice.totals[finding] + present[finding])
    )
    return ", ".join(counts) or "nothing to compare yet"


def _would(advice: Advice) -> str:
    if advice.evictions and advice.victims_stayed:
        return f"Reckon would evict {some([victim_name(each) for each in advice.evictions])}."
    if advice.stance is Stance.WAIT:
        reason = reason_wording(advice.reason, None) if advice.reason else "for room."
        return f"Reckon would wait: {reason}"
    if advice.stance is Stance.EVICT:
        return "Reckon would start it once its victims had gone, as they have."
    if nodes := _nodes(advice):
        return f"Reckon would start {counted(len(advice.nodes), 'pod')} on {some(nodes)}."
    return "Reckon would admit it."


def _happened(advice: Advice) -> str:
    if advice.partial_since_ms is not None:
        return (
            f"Only a part of its gang has been bound since {format_time(advice.partial_since_ms)}."
        )
    if advice.closed_ms is None:
        text = "Some of it still waits." if advice.started else "It still waits."
    else:
        seconds = (advice.closed_ms - advice.time_ms) // 1000
        text = f"It was {'started' if advice.started else 'withdrawn'} {seconds}s later"
        alike = f", {advice.same_node} of {advice.bound} on the same node"
        text += f"{alike}." if advice.bound and _nodes(advice) else "."
    if advice.partial_ms >= PATIENCE_MS:
        text += f" Only a part of its gang was bound for {advice.partial_ms // 1000}s."
    if advice.idle_ms >= PATIENCE_MS:
        text += f" Earlier it waited for {advice.idle_ms // 1000}s with room to start."
    return text


def _nodes(advice: Advice) -> list[str]:
    return sorted(set(advice.nodes.values()) - {""})
