"""The marks that a configured `Scoring` gives to nodes, in thousandths of a point."""

import numpy as np

from reckon.engine.memo import ClusterMemo
from reckon.events.observations import NodeSeen
from reckon.events.settings import Fill, Policy, ResourceFill, Scoring
from reckon.events.values import Constraints, Resources
from reckon.projections.demand import Shape
from reckon.projections.matching import node_matches, tolerated
from reckon.projections.nodes import COLUMN_LIMIT, Column, Nodes, Rows

FULL = 1_000
POINT = 1_000
BEST = 100 * POINT
MOST_LIKED = 2**12 - 1


def weighted_marks(
    scoring: Scoring, nodes: Nodes, memo: ClusterMemo, shape: Shape, rows: Rows
) -> Column:
    total, pod, journals = np.zeros(len(rows), np.int64), shape.constraints, [nodes.journal]
    for fill in scoring.fills:
        total += fill.weight * _fill(fill, nodes, shape, rows)
    if scoring.balance:
        total += scoring.balance * _balance(scoring.balanced, nodes, shape, rows)
    if scoring.preferences and pod.preferences:
        liking = memo.column(("liked", pod), nodes, journals, lambda node: liked(pod, node))
        total += scoring.preferences * POINT * liking[rows]
    if scoring.taints:
        taints = memo.column(("soft", pod), nodes, journals, lambda n: soft_taints(pod, n))[rows]
        total += scoring.taints * (BEST - BEST * taints // taints.max(initial=1))
    if scoring.scarcity:
        total += scoring.scarcity * _plainness(scoring.scarce, nodes, rows)
    return total


def fullness(nodes: Nodes, resource: str, amount: int, rows: Rows) -> Column:
    """Out of `FULL`, with so much more on each node."""
    whole = nodes.allocatable[resource][rows]
    taken = np.minimum(whole - nodes.free[resource][rows] + min(amount, COLUMN_LIMIT), whole)
    filled: Column = taken * FULL // np.maximum(whole, 1)
    return filled


def liked(pod: Constraints, node: NodeSeen) -> int:
    weights = (p.weight for p in pod.preferences if node_matches(node.name, node.labels, p.term))
    return max(0, min(sum(weights), MOST_LIKED))


def soft_taints(pod: Constraints, node: NodeSeen) -> int:
    soft = (taint for taint in node.taints if taint.effect == "PreferNoSchedule")
    return sum(not tolerated(taint, pod.tolerations) for taint in soft)


def _fill(fill: Fill, nodes: Nodes, shape: Shape, rows: Rows) -> Column:
    marks, weights = np.zeros(len(rows), np.int64), 0
    for name in [each.resource for each in fill.resources] if fill.unrequested else shape.requests:
        if name in nodes.free and (rule := _rule(fill, name)):
            full = fullness(nodes, name, shape.requests.get(name, 0), rows)
            mark = full if rule.policy is Policy.PACK else FULL - full
            marks += rule.weight * mark * (nodes.allocatable[name][rows] > 0)
            weights += rule.weight
    return marks * (BEST // FULL) // max(weights, 1)


def _rule(fill: Fill, name: str) -> ResourceFill | None:
    exact = (each for each in fill.resources if each.resource == name)
    patterns = (each for each in fill.resources if each.resource.endswith("*"))
    matching = (each for each in patterns if name.startswith(each.resource[:-1]))
    return next(exact, None) or max(matching, key=lambda each: len(each.resource), default=None)


def _balance(resources: tuple[str, ...], nodes: Nodes, shape: Shape, rows: Rows) -> Column:
    """Less the mean deviation. A device counts only for a pod that asks for it."""
    names = [r for r in resources if r in nodes.free and (r in shape.requests or "/" not in r)]
    if not names:
        return np.zeros(len(rows), np.int64)
    fills = np.array([fullness(nodes, name, shape.requests.get(name, 0), rows) for name in names])
    deviation = np.abs(len(names) * fills - fills.sum(axis=0)).sum(axis=0)
    marks: Column = BEST - deviation * (BEST // FULL) // len(names) ** 2
    return marks


def _plainness(scarce: Resources, nodes: Nodes, rows: Rows) -> Column:
    had = np.zeros(len(rows), np.int64)
    for name, weight in scarce.items():
        if name in nodes.allocatable:
            had += weight * (nodes.allocatable[name][rows] > 0)
    return BEST - BEST * had // max(sum(scarce.values()), 1)
