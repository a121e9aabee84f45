"""What an admission adds to a pod template, or to a pod, and how to take it away again."""

from collections.abc import Iterator

import msgspec
from msgspec import field

from reckon.connectors.client import Json
from reckon.connectors.dialects import wire
from reckon.connectors.dialects.kueue.workloads import FIRST_SLICE
from reckon.connectors.dns_names import LABEL, LONGEST_LABEL
from reckon.connectors.jobs import names
from reckon.events.jobs import PodSetStart
from reckon.events.values import Toleration

_OUR_LABELS = (names.POD_SET, names.LOCAL_QUEUE, names.CLUSTER_QUEUE)
_OUR_ANNOTATIONS = (names.WORKLOAD, FIRST_SLICE)


class Conflict(ValueError):
    """Two sources give one key different values. Trying again cannot help."""


class Additions(msgspec.Struct, rename="camel", omit_defaults=True):
    labels: dict[str, str] = field(default_factory=dict)
    annotations: dict[str, str] = field(default_factory=dict)
    node_selector: dict[str, str] = field(default_factory=dict)
    tolerations: list[Json] = field(default_factory=list)
    scheduling_gates: list[Json] = field(default_factory=list)

    def parts(self) -> Iterator[tuple[str, str, dict[str, str] | list[Json]]]:
        """Each with its place in a template."""
        yield "metadata", "labels", self.labels
        yield "metadata", "annotations", self.annotations
        yield "spec", "nodeSelector", self.node_selector
        yield "spec", "tolerations", self.tolerations
        yield "spec", "schedulingGates", self.scheduling_gates


def additions_for(workload: Json, start: PodSetStart) -> Additions:
    """From its flavors, its queues and its admission checks. Raises `Conflict`."""
    labels = {names.POD_SET: start.name}
    if 0 < len(local_queue := workload["spec"].get("queueName", "")) <= LONGEST_LABEL:
        labels[names.LOCAL_QUEUE] = local_queue
    if LABEL.fullmatch(queue := workload["status"]["admission"]["clusterQueue"]):
        labels[names.CLUSTER_QUEUE] = queue
    annotations = {names.WORKLOAD: workload["metadata"]["name"]}
    if first := names.annotations_of(workload).get(FIRST_SLICE):
        annotations[FIRST_SLICE] = first
    tolerations = list(map(_toleration, start.tolerations))
    total: Json = {}
    add(total, Additions(labels, annotations, dict(start.selector), tolerations))
    for check in workload["status"].get("admissionChecks") or ():
        for update in check.get("podSetUpdates") or ():
            if update.get("name") == start.name:
                try:
                    add(total, msgspec.convert(update, Additions))
                except ValueError as error:
                    raise Conflict(f"in admission check {check['name']}: {error}") from None
    return difference(total, {})


def add(template: Json, wanted: Additions) -> Additions:
    """Returns what it did not have already. Raises `Conflict`."""
    before: Json = {"metadata": {}, "spec": {}}
    for part, name, more in wanted.parts():
        found = before[part][name] = (template.get(part) or {}).get(name)
        if isinstance(more, dict):
            for key, value in more.items():
                if found and found.get(key, value) != value:
                    raise Conflict(f"conflict for {name}: {key} is {found[key]!r}, not {value!r}")
            merged: object = (found or {}) | more
        else:
            merged = [*(found or ()), *_beyond(more, found or [])]
        if more:
            template[part] = (template.get(part) or {}) | {name: merged}
    return difference(template, before)


def remove(template: Json, added: Additions) -> None:
    for part, name, extra in added.parts():
        if extra and (found := (template.get(part) or {}).get(name)):
            if isinstance(extra, dict):
                left: object = {key: value for key, value in found.items() if key not in extra}
            else:
                left = _beyond(found, extra)
            template[part] = template[part] | {name: left}
            if not left:
                del template[part][name]


def difference(template: Json, original: Json) -> Additions:
    """What the one has and the other lacks."""
    found = Additions()
    for part, name, extra in found.parts():
        now, before = ((each.get(part) or {}).get(name) for each in (template, original))
        if isinstance(extra, dict):
            extra.update({k: v for k, v in (now or {}).items() if k not in (before or ())})
        else:
            extra.extend(_beyond(now or [], before or []))
    return found


def marks(template: Json) -> Additions:
    """What only a start can have put there."""
    labels, annotations = names.labels_of(template), names.annotations_of(template)
    return Additions(
        {key: labels[key] for key in _OUR_LABELS if key in labels},
        {key: annotations[key] for key in _OUR_ANNOTATIONS if key in annotations},
    )


def _beyond(items: list[Json], others: list[Json]) -> list[Json]:
    known = list(map(_meaning, others))
    return [each for each in items if _meaning(each) not in known]


def _meaning(item: Json) -> object:
    """Of a gate or a toleration, whichever defaults were filled in."""
    return item.get("name") or wire.read(item, wire.Toleration).toleration()


def _toleration(each: Toleration) -> Json:
    fields = {
        "key": each.key,
        "operator": each.operator,
        "value": each.value,
        "effect": each.effect,
    }
    seconds = {} if each.seconds is None else {"tolerationSeconds": each.seconds}
    return {name: value for name, value in fields.items() if value} | seconds
