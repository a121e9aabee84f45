"""The Workload that stands for a job, or for any other set of pods."""

from collections import Counter
from collections.abc import Sequence
from copy import deepcopy

import msgspec

from reckon.connectors.client import Json
from reckon.connectors.dialects.kueue import topology
from reckon.connectors.dns_names import LONGEST_LABEL
from reckon.connectors.jobs import names
from reckon.connectors.jobs.adapter import PodSet
from reckon.connectors.kinds import OLDER_KUEUE, PRIORITY_CLASS, WORKLOAD, WORKLOAD_PRIORITY_CLASS
from reckon.events.jobs import Urgency
from reckon.events.settings import Settings

MOST_POD_SETS = 18


def workload_body(name: str, source: Json, spec: Json, settings: Settings) -> Json:
    """`source` is the object that has Kueue's labels and annotations, and is to own it."""
    own, uid = names.labels_of(source), source["metadata"]["uid"]
    labels = {key: own[key] for key in settings.jobs.copied_labels if key in own}
    annotations = {
        key: value
        for key, value in names.annotations_of(source).items()
        if key == names.GATED_BY or key.startswith(names.FOR_PROVISIONING)
    }
    metadata = {
        "name": name,
        "namespace": source["metadata"]["namespace"],
        "labels": labels | ({names.JOB_UID: uid} if len(uid) <= LONGEST_LABEL else {}),
        "annotations": annotations,
        "ownerReferences": [controller_reference(source)],
    }
    present = {key: value for key, value in spec.items() if value is not None}
    return {"kind": WORKLOAD.name, "metadata": metadata, "spec": present}


def controller_reference(obj: Json) -> Json:
    return {
        "apiVersion": obj["apiVersion"],
        "kind": obj["kind"],
        "name": obj["metadata"]["name"],
        "uid": obj["metadata"]["uid"],
        "controller": True,
        "blockOwnerDeletion": True,
    }


def workload_spec(source: Json, pod_sets: list[Json], urgency: Urgency, api_version: str) -> Json:
    """What is unset is None, so that it serves as a merge patch too."""
    return {
        "queueName": names.labels_of(source).get(names.QUEUE) or None,
        "podSets": pod_sets,
        "maximumExecutionTimeSeconds": names.max_run_s(source),
    } | priority_fields(urgency, api_version)


def priority_fields(urgency: Urgency, api_version: str) -> Json:
    kind = WORKLOAD_PRIORITY_CLASS if urgency.ticket_class else PRIORITY_CLASS
    name = urgency.ticket_class or urgency.pod_class
    if api_version == OLDER_KUEUE:
        source = f"{kind.group}/{kind.name.lower()}" if name else ""
        return {"priority": urgency.value, "priorityClassName": name, "priorityClassSource": source}
    reference = {"group": kind.group, "kind": kind.name, "name": name} if name else None
    return {"priority": urgency.value, "priorityClassRef": reference}


def pod_sets_body(pod_sets: Sequence[PodSet], without_labels: Sequence[str] = ()) -> list[Json]:
    """Raises `ValueError` for what no Workload could hold."""
    if not 0 < len(pod_sets) <= MOST_POD_SETS:
        raise ValueError(
            f"there are {len(pod_sets)} pod sets, and 1 to {MOST_POD_SETS} are allowed"
        )
    for name, times in Counter(each.name for each in pod_sets).items():
        if times > 1:
            raise ValueError(f"{times} pod sets are named {name}")
    return [_pod_set(each, without_labels) for each in pod_sets]


def _pod_set(pod_set: PodSet, without_labels: Sequence[str]) -> Json:
    template = deepcopy(pod_set.template)
    for label in without_labels:
        names.labels_of(template).pop(label, None)
    spec = template["spec"]
    for container in (*spec["containers"], *(spec.get("initContainers") or ())):
        if variables := container.get("env"):  # A Workload's schema refuses a name twice.
            container["env"] = list({each["name"]: each for each in variables}.values())
    body: Json = {"name": pod_set.name, "count": pod_set.count, "template": template}
    if pod_set.min_count is not None:
        body["minCount"] = min(pod_set.min_count, pod_set.count)
    if request := _topology_request(pod_set):
        body["topologyRequest"] = request
    return body


def _topology_request(pod_set: PodSet) -> Json:
    request = topology.read_annotations(names.annotations_of(pod_set.template))
    ranks = {
        "podIndexLabel": pod_set.index_label,
        "subGroupIndexLabel": pod_set.subgroup_label,
        "subGroupCount": pod_set.subgroups,
    }
    fields: Json = (msgspec.to_builtins(request) if request else {}) | ranks
    return {name: value for name, value in fields.items() if value}
