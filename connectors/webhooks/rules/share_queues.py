"""Volcano's defaults and refusals for Queues, PodGroups and HyperNodes.

An amount that a queue leaves out is compared with nothing. Volcano's latest webhook counts it as
zero, and so refuses manifests that were written for earlier releases.
"""

import re
import warnings
from collections.abc import Iterator
from itertools import combinations

from reckon.connectors import kinds
from reckon.connectors.client import Json
from reckon.connectors.dialects.selectors import parse_selector
from reckon.connectors.dialects.volcano_queues import NAMESPACE_SELECTOR, normalize_queue
from reckon.connectors.dialects.volcano_topology import normalize_hyper_node
from reckon.connectors.webhooks.hook import Context, Hook, NoSuchQueue, Refusal, of_spec
from reckon.connectors.webhooks.scope import namespace_labels
from reckon.events.queues import DEFAULT_QUEUE, ROOT_QUEUE, ShareQueueSeen
from reckon.events.reasons import amount
from reckon.events.scope import Duty
from reckon.events.values import Resources
from reckon.projections.tenancy import exclusion

DEEPEST = 5
# From the least to the most.
_PATHS = {
    "guarantee": ("spec", "guarantee", "resource"),
    "deserved": ("spec", "deserved"),
    "capability": ("spec", "capability"),
}
_HIERARCHY, _WEIGHTS = "volcano.sh/hierarchy", "volcano.sh/hierarchy-weights"
# Python words them so. Its other complaints may be about what RE2 allows.
_FAULTS_IN_BOTH = (
    "missing )",
    "unbalanced",
    "unterminated",
    "nothing to repeat",
    "multiple repeat",
)


def _default_queue(queue: Json, old: Json | None, _: Context) -> None:
    normalize_queue(queue)
    spec = queue.setdefault("spec", {})
    spec["weight"] = spec.get("weight") or 1
    spec.setdefault("reclaimable", True)
    spec.setdefault("dequeueStrategy", "traverse")
    notes = queue["metadata"].get("annotations", {})
    if notes.get(_WEIGHTS) and not notes.get(_HIERARCHY, ROOT_QUEUE).startswith(ROOT_QUEUE):
        notes[_HIERARCHY] = f"{ROOT_QUEUE}/{notes[_HIERARCHY]}"
        notes[_WEIGHTS] = f"1/{notes[_WEIGHTS]}"


def _check_queue(obj: Json, old: Json | None, _: Context) -> None:
    queue = normalize_queue(obj)
    for lesser, greater in combinations(_PATHS, 2):
        _check_within(queue, lesser, getattr(queue, greater), f"its {greater}")
    if old and queue.name == ROOT_QUEUE:
        for field, path in _PATHS.items():
            if getattr(normalize_queue(old), field) != getattr(queue, field):
                raise Refusal("cannot be changed for the root queue", path)


def _check_selector(obj: Json, old: Json | None, _: Context) -> None:
    """One that was let in unreadable must not stand in the way of other edits."""
    text = _selector_of(obj)
    if old is None or text != _selector_of(old):
        try:
            parse_selector(text)
        except ValueError as error:
            raise Refusal(str(error), ("metadata", "annotations", NAMESPACE_SELECTOR)) from None


def _selector_of(queue: Json) -> str:
    return str((queue["metadata"].get("annotations") or {}).get(NAMESPACE_SELECTOR, ""))


def check_tenant(obj: Json, queue_name: str, context: Context) -> None:
    """Refuses work for a queue that is limited to other namespaces."""
    lineage: dict[str, ShareQueueSeen | None] = {}
    while queue_name not in lineage:  # The root leads to itself, and a cycle ends too.
        queue = lineage[queue_name] = context.find(ShareQueueSeen, queue_name)
        queue_name = (queue and queue.parent) or ROOT_QUEUE
    if limited := [queue for queue in lineage.values() if queue and queue.namespaces]:
        namespace = obj["metadata"].get("namespace", "")
        if cause := exclusion(limited, namespace, namespace_labels(obj, context)):
            raise Refusal(cause, ("spec", "queue"))


def check_place_in_tree(obj: Json, old: Json | None, context: Context) -> None:
    """Against its ancestors, and its children against it."""
    queue = normalize_queue(obj)
    if queue.name == ROOT_QUEUE:
        return
    ancestors = list(_ancestors(queue, context))
    for each in ancestors:
        _check_within(queue, "capability", each.capability, f"the capability of {each.name}")
    queues = [queue, *(each for each in context.every(ShareQueueSeen) if each.name != queue.name)]
    for parent in (queue, *ancestors[:1]):
        _check_children(parent, [each for each in queues if each.parent == parent.name])


def _ancestors(queue: ShareQueueSeen, context: Context) -> Iterator[ShareQueueSeen]:
    path, line = ("spec", "parent"), [queue.name]
    while name := queue.parent:
        if name in line:
            raise Refusal(f"makes a cycle: {', '.join([*line, name])}", path)
        if len(line) == DEEPEST:
            raise Refusal(f"makes the tree more than {DEEPEST} queues deep", path)
        parent = context.find(ShareQueueSeen, name)
        if parent is None:
            raise Refusal(f"there is no Queue {name!r}", path)
        line.append(name)
        yield (queue := parent)


def _check_children(parent: ShareQueueSeen, children: list[ShareQueueSeen]) -> None:
    for field, path in _PATHS.items():
        for resource, limit in getattr(parent, field).items():
            each = [getattr(child, field).get(resource, 0) for child in children]
            needed = max(each, default=0) if field == "capability" else sum(each)
            if needed > limit:
                cause = f"the children of {parent.name} have {amount(resource, needed)}"
                own = amount(resource, limit)
                raise Refusal(f"{cause}, more than its own {own}", (*path, resource))


def _check_within(queue: ShareQueueSeen, field: str, limits: Resources, whose: str) -> None:
    for resource, units in getattr(queue, field).items():
        if units > limits.get(resource, units):
            limit = amount(resource, limits[resource])
            raise Refusal(f"is more than {whose}, {limit}", (*_PATHS[field], resource))


def _check_group(group: Json, old: Json | None, context: Context) -> None:
    """A group that Reckon makes for pods or for a job is let in, and says why it waits."""
    owners = group["metadata"].get("ownerReferences", ())
    if any(group["metadata"]["name"].endswith(f"-{owner['uid']}") for owner in owners):
        return
    name, path = group.get("spec", {}).get("queue") or DEFAULT_QUEUE, ("spec", "queue")
    queue = context.find(ShareQueueSeen, name)
    if queue is None and name != DEFAULT_QUEUE:
        raise NoSuchQueue(f"there is no Queue {name!r}", path)
    if queue and queue.closed:
        raise Refusal(f"the Queue {name!r} is not Open", path)
    check_tenant(group, name, context)


def _check_hyper_node(obj: Json, old: Json | None, _: Context) -> None:
    members = normalize_hyper_node(obj).members
    if not members:
        raise Refusal("needs at least one member", ("spec", "members"))
    for index, member in enumerate(members):
        if cause := _fault_in(member.pattern):
            path = ("spec", "members", index, "selector", "regexMatch", "pattern")
            raise Refusal(f"is not a regular expression: {cause}", path)


def _fault_in(pattern: str) -> str:
    """It is RE2. What this lets through wrongly, the scheduler finds and reports."""
    try:
        with warnings.catch_warnings(action="ignore"):
            re.compile(pattern)
    except re.error as error:
        return error.msg if error.msg.startswith(_FAULTS_IN_BOTH) else ""
    except (OverflowError, RecursionError):
        return "it is too large"
    return ""


HOOKS = (
    Hook(kinds.QUEUE, of_spec(_default_queue), of_spec(_check_queue), schema=True, essential=False),
    # A simulation asks this once all the queues of one moment are there.
    Hook(kinds.QUEUE, check=of_spec(check_place_in_tree), real_only=True, essential=False),
    Hook(kinds.QUEUE, check=_check_selector, essential=False),
    Hook(
        kinds.POD_GROUP,
        check=_check_group,
        updates=False,
        real_only=True,
        essential=False,
        duty=Duty.PLACE,
    ),
    Hook(kinds.HYPER_NODE, check=of_spec(_check_hyper_node), essential=False),
)
