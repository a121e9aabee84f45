"""Which of the nodes that fit is best. Each criterion only breaks the ties of the one before.

1. What the pod prefers: fewest untolerated PreferNoSchedule taints, then preferred node
   affinity, inter-pod affinity and spread together.
2. For a pod that asks for no device, a node that has none, so that no GPU is left without CPU.
3. The fullest node once the pod is on it (or the emptiest, to spread), devices weighing most.
4. The first name.

A configured `Scoring` goes before all of these.
"""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from reckon.engine.marks import MOST_LIKED, POINT, fullness, liked, soft_taints, weighted_marks
from reckon.engine.memo import ClusterMemo
from reckon.engine.neighbours.wishes import TOP_MARK, Wishes, wishes
from reckon.events.observations import NodeSeen
from reckon.events.settings import Policy
from reckon.events.values import Constraints, Resources
from reckon.projections.cluster import Cluster
from reckon.projections.demand import Shape
from reckon.projections.nodes import Column, Nodes

Rows = NDArray[np.intp]

DEVICE_WEIGHT = 8
_TIER = 2**20  # Above any fill, and any count of nodes.
_SOFT_TAINT = MOST_LIKED + 2 * TOP_MARK + 1  # Outweighs all the preferences of a pod.


def scores(cluster: Cluster, memo: ClusterMemo, shape: Shape, rows: Rows) -> Column:
    """Higher is better, and no two are equal."""
    wished = wishes(cluster, memo, shape.company, rows) if shape.company else None
    usual, scoring = _usual(cluster, memo, shape, rows, wished), cluster.now.settings.scoring
    if scoring is None:
        return usual
    rank = np.empty(len(rows), np.int64)
    rank[usual.argsort()] = np.arange(len(rows))
    return _configured(cluster, memo, shape, rows, wished) * len(rows) + rank


def criteria(cluster: Cluster, memo: ClusterMemo, shape: Shape, rows: Rows) -> dict[str, Column]:
    """What `scores` is made of, weightiest first and without the names. Higher is better."""
    wished = wishes(cluster, memo, shape.company, rows) if shape.company else None
    settings, found = cluster.now.settings, dict[str, Column]()
    if settings.scoring:
        found["configured"] = _configured(cluster, memo, shape, rows, wished)
    found["preference"] = _preference(cluster, memo, shape, rows, wished)
    if _needs_no_device(shape):
        found["plainness"] = -_equipped(cluster, memo)[rows]
    fill = _fill(cluster, memo, shape, rows)
    return found | ({"fullness": fill} if settings.placement is Policy.PACK else {"room": -fill})


def _configured(
    cluster: Cluster, memo: ClusterMemo, shape: Shape, rows: Rows, wished: Wishes | None
) -> Column:
    scoring = cluster.now.settings.scoring
    assert scoring is not None
    marks = weighted_marks(scoring, cluster.nodes, memo, shape, rows)
    if wished:
        marks += POINT * (scoring.company * wished.affinity + scoring.spread * wished.spread)
    return marks


def _usual(
    cluster: Cluster, memo: ClusterMemo, shape: Shape, rows: Rows, wished: Wishes | None
) -> Column:
    score = 2 * _preference(cluster, memo, shape, rows, wished)
    if _needs_no_device(shape):
        score -= _equipped(cluster, memo)[rows]
    fill = _fill(cluster, memo, shape, rows)
    score = score * _TIER + (fill if cluster.now.settings.placement is Policy.PACK else -fill)
    return score * _TIER - cluster.nodes.name_order[rows]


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
    return np.minimum(fill, _TIER - 1)


def _fill_of_requests(nodes: Nodes, requests: Resources, rows: Rows) -> Column:
    fill = np.zeros(len(rows), np.int64)
    for resource, amount in requests.items():
        if resource in nodes.free:
            full = fullness(nodes, resource, amount, rows)
            fill += DEVICE_WEIGHT * full if is_device(resource) else full
    return fill


def _equipped(cluster: Cluster, memo: ClusterMemo) -> Column:
    def has_devices(node: NodeSeen) -> int:
        published = cluster.devices.fullness(node.name) is not None
        return published or any(map(is_device, node.allocatable))

    journals = [cluster.nodes.journal, cluster.devices.journal]
    return memo.column("equipped", cluster.nodes, journals, has_devices)


def _liking(pod: Constraints, node: NodeSeen) -> int:
    return liked(pod, node) - _SOFT_TAINT * min(soft_taints(pod, node), 64)
