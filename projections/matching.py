"""Kubernetes' rules for selectors and tolerations, shared by nodes, pods and devices."""

import re
from collections.abc import Iterable, Mapping

from reckon.events.neighbours import Likeness, Selection
from reckon.events.observations import NamespaceSeen, PodSeen
from reckon.events.values import NodeTerm, Operator, Requirement, Taint, Toleration

BLOCKING_EFFECTS = ("NoSchedule", "NoExecute")
CORDON = Taint("node.kubernetes.io/unschedulable", effect="NoSchedule")
_INTEGER = re.compile(r"[+-]?[0-9]{1,19}")


def meets(labels: Mapping[str, str], requirement: Requirement) -> bool:
    value = labels.get(requirement.key)
    match requirement.operator:
        case Operator.IN:
            return value in requirement.values
        case Operator.NOT_IN:
            return value not in requirement.values
        case Operator.EXISTS:
            return value is not None
        case Operator.DOES_NOT_EXIST:
            return value is None
        case Operator.GT:
            return len(requirement.values) == 1 and _less(requirement.values[0], value)
        case Operator.LT:
            return len(requirement.values) == 1 and _less(value, requirement.values[0])


def meets_all(labels: Mapping[str, str], requirements: Iterable[Requirement]) -> bool:
    return all(meets(labels, requirement) for requirement in requirements)


def selects(
    selection: Selection, pod: PodSeen | Likeness, namespace: NamespaceSeen | None, certain: bool
) -> bool:
    """A namespace that has not been seen yet may well match, unless one has to be `certain`."""
    scope = selection.namespace_selector
    if pod.namespace not in selection.namespaces:
        if scope is None:
            return False
        if scope and not (meets_all(namespace.labels, scope) if namespace else not certain):
            return False
    return meets_all(pod.labels, selection.selector)


def node_matches(name: str, labels: Mapping[str, str], term: NodeTerm) -> bool:
    return (
        bool(term.labels or term.fields)
        and meets_all(labels, term.labels)
        and meets_all({"metadata.name": name}, term.fields)
    )


def tolerated(taint: Taint, tolerations: Iterable[Toleration]) -> bool:
    return any(_tolerates(toleration, taint) for toleration in tolerations)


def blocking_taint(taints: Iterable[Taint], tolerations: tuple[Toleration, ...]) -> Taint | None:
    """The first taint that keeps a newcomer with these tolerations away."""
    for taint in taints:
        if taint.effect in BLOCKING_EFFECTS and not tolerated(taint, tolerations):
            return taint
    return None


def _tolerates(toleration: Toleration, taint: Taint) -> bool:
    if toleration.effect not in ("", taint.effect) or toleration.key not in ("", taint.key):
        return False
    match toleration.operator:
        case "Exists":
            return True
        case "Equal":
            return toleration.value == taint.value
        case "Gt":
            return _less(toleration.value, taint.value)
        case "Lt":
            return _less(taint.value, toleration.value)
    return False


def _less(left: str | None, right: str | None) -> bool:
    """Compare as integers. Anything else matches nothing."""
    if left is None or right is None:
        return False
    return bool(_INTEGER.fullmatch(left) and _INTEGER.fullmatch(right)) and int(left) < int(right)
