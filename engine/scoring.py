"""Which of the nodes that fit is best. Each criterion only breaks the ties of the one before.

1. What the pod prefers: fewest untolerated PreferNoSchedule taints, then preferred node
   affinity, inter-pod affinity and spread together.
2. For a pod that asks for no device, a node that has none, so that no GPU is left without CPU.
3. Unless the strategy is `pack` or `spread`, for nodes that have devices: a pod with a claim takes
   them before the others; then, with `least-waste`, the one that loses least worth (see `packing`);
   then the one with the least CPU and devices left.
4. Otherwise the fullest node once the pod is on it (or the emptiest), devices weighing most.
5. The first name.

A configured `Scoring` goes before all of these.
"""

from functools import partial

import numpy as np

from reckon.engine.memo import ClusterMemo
from reckon.engine.neighbours.wishes import TOP_MARK, Wishes, wishes
from reckon.engine.scoring_marks import (
    FULL,
    MOST_LIKED,
    POINT,
    fullness,
    liked,
    soft_taints,
    weighted_marks,
)
from reckon.events.observations import NodeSeen
from reckon.events.settings import Strategy
from reckon.events.values import Constraints, Resources
from reckon.projections.cluster import Cluster
from reckon.projections.demand import Candidate, Shape
from reckon.projections.nodes import Column, Nodes, Rows

DEVICE_WEIGHT = 8
_WIDEST = 2**62  # Of the range of scores. Beyond it, ranks stand in for marks.
_SOFT_TAINT = MOST_LIKED + 2 * TOP_MARK + 1  # Outweighs all the preferences of a pod.


def scores(cluster: Cluster, memo: ClusterMemo, candidate: Candidate, rows: Rows) -> Column:
    """Higher is better, and no two are equal."""
    score, span = -cluster.nodes.name_order[rows], len(cluster.nodes.rows)
    for marks in reversed(criteria(cluster, memo, candidate, rows).values()):
        least = int(marks.min())
        levels = int(marks.max()) - least + 1
        if span * levels > _WIDEST:
            score, span = _ranks(marks) * len(rows) + _ranks(score), len(rows) ** 2
        elif levels > 1:
            score, span = (marks - least) * span + score, span * levels
    return score


def best_row(cluster: Cluster, memo: ClusterMemo, candidate: Candidate, rows: Rows) -> int:
    """The one that `scores` would put first, found without ranking the rest."""
    ahead: Rows | slice = slice(None)
    for marks in criteria(cluster, memo, candidate, rows).values() if len(rows) > 1 else ():
        own = marks[ahead]
        (best,) = (own == own[own.argmax()]).nonzero()
        if len(best) < len(own):
            ahead = best if isinstance(ahead, slice) else ahead[best]
    tied = rows[ahead]
    return int(tied[cluster.nodes.name_order[tied].argmin()])


def criteria(
    cluster: Cluster, memo: ClusterMemo, candidate: Candidate, rows: Rows
) -> dict[str, Column]:
    """What `scores` is made of, weightiest first and without the names. Higher is better."""
    shape, settings, found = candidate.shape, cluster.now.settings, dict[str, Column]()
    wished = wishes(cluster, memo, shape.company, rows) if shape.company else None
    if settings.scoring:
        found["configured"] = _configured(cluster, memo, shape, rows, wished)
    found["preference"] = _preference(cluster, memo, shape, rows, wished)
    equipped = _equipped(cluster, memo)[rows]
    if _needs_no_device(shape):
        found["plainness"] = -equipped
    if settings.placement is Strategy.SPREAD:
        return found | {"room": -_fill(cluster, memo, shape, rows)}
    with_devices = np.count_nonzero(equipped)
    if settings.placement is Strategy.PACK or not with_devices:
        return found | {"fullness": _fill(cluster, memo, shape, rows)}
    if shape.devices is not None:
        found["equipment"] = equipped
    if settings.placement is Strategy.LEAST_WASTE:
        losses = memo.packer.losses(cluster, memo, candidate)
        found |= {} if losses is None else {"thrift": -losses[rows]}
    found["tightness"] = -_left(cluster, memo, rows) * equipped
    if with_devices < len(rows):
        found["fullness"] = _fill(cluster, memo, shape, rows) * (1 - equipped)
    return found


def _ranks(marks: Column) -> Column:
    return np.unique(marks, return_inverse=True)[1]


def _configured(
    cluster: Cluster, memo: ClusterMemo, shape: Shape, rows: Rows, wished: Wishes | None
) -> Column:
    scoring = cluster.now.settings.scoring
    assert scoring is not None
    marks = weighted_marks(scoring, cluster.nodes, memo, shape, rows)
    if wished:
        marks += POINT * (scoring.company * wished.affinity + scoring.spread * wished.spread)
    return marks


def _preference(
    cluster: Cluster, memo: ClusterMemo, shape: Shape, rows: Rows, wished: Wishes | None
) -> Column:
    nodes, constraints = cluster.nodes, shape.constraints
    liking = memo.column(
        ("liking", constraints), nodes, [nodes.journal], lambda node: _liking(constraints, node)
    )
    return liking[rows] + wished.affinity + wished.spread if wished else liking[rows]


def _needs_no_device(shape: Shape) -> bool:
    return shape.devices is None and not any(map(is_device, shape.requests))


def is_device(resource: str) -> bool:
    """Whether it is an extended resource, such as nvidia.com/gpu."""
    return "/" in resource


def _fill(cluster: Cluster, memo: ClusterMemo, shape: Shape, rows: Rows) -> Column:
    nodes, devices = cluster.nodes, cluster.devices
    of_requests = partial(_fill_of_requests, nodes, shape.requests)
    fill = memo.by_room(("fill", shape.requests), nodes, of_requests)[rows]
    if shape.devices is not None:
        journals = [nodes.journal, devices.journal]
        in_use = memo.column("in use", nodes, journals, lambda n: devices.fullness(n.name) or 0)
        fill += DEVICE_WEIGHT * in_use[rows]
    return fill


def _fill_of_requests(nodes: Nodes, requests: Resources, rows: Rows) -> Column:
    fill = np.zeros(len(rows), np.int64)
    for resource, amount in requests.items():
        if resource in nodes.free:
            full = fullness(nodes, resource, amount, rows)
            fill += DEVICE_WEIGHT * full if is_device(resource) else full
    return fill


def _left(cluster: Cluster, memo: ClusterMemo, rows: Rows) -> Column:
    """CPU and each kind of device, in thousandths of the most that any node has."""
    nodes = cluster.nodes
    largest = memo.of_all_nodes("largest", nodes, partial(_largest, nodes))
    left = memo.by_room(("left", largest), nodes, partial(_left_of, nodes, largest))[rows]
    for shelf in memo.packer.shelves.of(cluster).values():
        left += shelf.left[rows] // int(shelf.devices.max(initial=1, where=nodes.present))
    return left


def _largest(nodes: Nodes) -> Resources:
    counted = (name for name in nodes.free if name == "cpu" or is_device(name))
    return Resources((name, int(nodes.allocatable[name].max(initial=1))) for name in counted)


def _left_of(nodes: Nodes, largest: Resources, rows: Rows) -> Column:
    left = np.zeros(len(rows), np.int64)
    for name, most in largest.items():
        left += nodes.free[name][rows] * FULL // most
    return left


def _equipped(cluster: Cluster, memo: ClusterMemo) -> Column:
    def has_devices(node: NodeSeen) -> int:
        published = cluster.devices.fullness(node.name) is not None
        return published or any(map(is_device, node.allocatable))

    journals = [cluster.nodes.journal, cluster.devices.journal]
    return memo.column("equipped", cluster.nodes, journals, has_devices)


def _liking(pod: Constraints, node: NodeSeen) -> int:
    return liked(pod, node) - _SOFT_TAINT * min(soft_taints(pod, node), 64)
