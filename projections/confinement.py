"""What a queue or a flavor adds to a pod's own constraints."""

from collections.abc import Iterable
from functools import lru_cache

from msgspec.structs import replace

from reckon.events.queues import FlavorSeen, NodeGroups, ShareQueueSeen
from reckon.events.settings import Shares
from reckon.events.values import Constraints, Labels, NodeTerm, Operator, Preference, Requirement

PREFERENCE_WEIGHT = 50


def in_flavors(constraints: Constraints, flavors: Iterable[FlavorSeen]) -> Constraints:
    """Where the labels contradict each other, or the pod's selector, no node matches."""
    selector, clashes = dict(constraints.selector), []
    for key, value in (label for flavor in flavors for label in flavor.labels.items()):
        if selector.setdefault(key, value) != value:
            clashes.append(Requirement(key, Operator.IN, (value,)))
    labels = Labels(sorted(selector.items()))
    return _requiring(replace(constraints, selector=labels), clashes)


def in_queue(
    constraints: Constraints, lineage: Iterable[ShareQueueSeen], rules: Shares
) -> Constraints:
    """`lineage` is a share queue and those above it. The nearest that names node groups counts."""
    groups = next((queue.node_groups for queue in lineage if queue.node_groups), None)
    if groups is not None:
        return _in_node_groups(constraints, groups)
    if not rules.node_group_key:
        return constraints
    ungrouped = Requirement(rules.node_group_key, Operator.DOES_NOT_EXIST)
    nowhere = Requirement(rules.node_group_key, Operator.IN)
    return _requiring(constraints, [nowhere if rules.strict_node_groups else ungrouped])


@lru_cache(maxsize=4_096)
def _in_node_groups(constraints: Constraints, groups: NodeGroups) -> Constraints:
    """A group that it merely avoids is open to it, even if it is also forbidden."""
    key, required = groups.key, []
    if named := (*groups.required, *groups.preferred):
        required.append(Requirement(key, Operator.IN, (*named, *groups.avoided)))
    if forbidden := tuple(name for name in groups.forbidden if name not in groups.avoided):
        required.append(Requirement(key, Operator.NOT_IN, forbidden))
    wishes = ((Operator.IN, groups.preferred), (Operator.NOT_IN, groups.avoided))
    preferences = constraints.preferences + tuple(
        Preference(PREFERENCE_WEIGHT, NodeTerm((Requirement(key, operator, values),)))
        for operator, values in wishes
        if values
    )
    return _requiring(replace(constraints, preferences=preferences), required)


def _requiring(constraints: Constraints, more: list[Requirement]) -> Constraints:
    if not more:
        return constraints
    # A term with nothing in it matches no node, and must go on doing so.
    terms = (
        replace(term, labels=(*term.labels, *more)) if term.labels or term.fields else term
        for term in constraints.affinity
    )
    return replace(constraints, affinity=tuple(terms) or (NodeTerm(tuple(more)),))
