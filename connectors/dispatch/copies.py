"""A member's copy of the hub's job, and of its claim templates. Each function returns a new one.

A copy keeps its job's namespace and name, by which its pods find each other. Its pods name their
ticket from the start, so that even if somebody resumes a stale copy, they are never placed.
"""

from collections.abc import Sequence
from copy import deepcopy

from reckon.connectors.client import Json
from reckon.connectors.dialects.spelling import present, toleration_json
from reckon.connectors.dispatch import marks, needs
from reckon.connectors.dispatch.needs import Need
from reckon.connectors.dispatch.portable import Portable
from reckon.connectors.jobs import editing, names, templates
from reckon.connectors.jobs.adapter import find_nothing
from reckon.connectors.jobs.catalog import BY_KEY
from reckon.connectors.jobs.templates import Additions, Conflict
from reckon.connectors.webhooks.rules.scheduler_name import name_scheduler
from reckon.events.federation import CopyCreated
from reckon.events.jobs import PodSetStart
from reckon.events.settings import Settings

_TTL = "ttlSecondsAfterFinished"
# These speak to the hub, or to the tool that applied the job there. A GitOps tool in the member
# would take the copy for its own, and prune it.
_LEFT_BEHIND = frozenset(
    {
        *(names.QUEUE, names.PRIORITY_CLASS, names.PREBUILT, names.MAX_RUN, names.GATED_BY),
        *(marks.FEDERATED, marks.CLUSTER, marks.SELECTOR, marks.PREFERENCE, marks.MOVE_AFTER),
        "reckon.dev/fenced-at",
        "kubectl.kubernetes.io/last-applied-configuration",
        "argocd.argoproj.io/tracking-id",
        "argocd.argoproj.io/instance",
        "reckon.dev/sim-at",
        "reckon.dev/sim-delete-at",
        "reckon.dev/sim-cluster",
    }
)


def job_copy(portable: Portable, job: Json, step: CopyCreated, settings: Settings) -> Json:
    if adapter := BY_KEY.get(portable.kind.key):
        job = editing.restored(adapter, job, find_nothing, None)
    copy = _bare(job, step.hub)
    copy["metadata"]["annotations"][marks.ATTEMPT] = str(step.attempt)
    portable.routed.turn(copy, False)
    portable.held.turn(copy, True)
    if portable.adapt:
        portable.adapt(copy)
    # It must stay until its ending has reached the hub, whose job keeps the time to live.
    for holder in (copy["spec"], copy["spec"].get("runPolicy") or {}):
        holder.pop(_TTL, None)
    for pod_set in portable.pod_sets(copy):
        ticket = Additions({names.POD_SET: pod_set.name}, {names.WORKLOAD: step.ticket})
        templates.add(pod_set.template, ticket)
        if adapter:  # The member may have no webhooks. A Volcano Job names its scheduler itself.
            name_scheduler(pod_set.template, settings)
    return copy


def started(portable: Portable, copy: Json, starts: Sequence[PodSetStart], resize: bool) -> Json:
    """Raises `Conflict`."""
    copy = deepcopy(copy)
    pod_sets = portable.pod_sets(copy)
    if [each.name for each in pod_sets] != [each.name for each in starts]:
        raise Conflict("its pod sets are not those that were admitted")
    for pod_set, start in zip(pod_sets, starts, strict=True):
        tolerations = list(map(toleration_json, start.tolerations))
        added = Additions(node_selector=dict(start.selector), tolerations=tolerations)
        templates.add(pod_set.template, added)
    portable.held.turn(copy, False)
    if resize and (adapter := BY_KEY.get(portable.kind.key)):
        return editing.resized(adapter, copy, find_nothing, [start.count for start in starts])
    return copy


def template_copy(template: Json, hub: str, owner: Json) -> Json:
    copy = _bare(template, hub)
    copy["metadata"]["ownerReferences"] = [reference_to(owner)]
    return copy


def reference_to(copy: Json) -> Json:
    """Not as a controller: the copies that name a template share it. It goes with the last."""
    identity = {key: copy["metadata"][key] for key in ("name", "uid")}
    return {"apiVersion": copy["apiVersion"], "kind": copy["kind"]} | identity


def needs_of(portable: Portable, job: Json) -> list[Need]:
    provided = set(portable.provided(job) if portable.provided else ())
    named = needs.of_pods(each.template for each in portable.pod_sets(job))
    every = needs.distinct((*named, *(portable.needs(job) if portable.needs else ())))
    return [need for need in every if need not in provided]


def _bare(obj: Json, hub: str) -> Json:
    found = obj["metadata"]
    labels, notes = (
        {key: value for key, value in each.items() if key not in _LEFT_BEHIND}
        for each in (names.labels_of(obj), names.annotations_of(obj))
    )
    notes |= {marks.HUB: hub, marks.ORIGIN: found["uid"]}
    metadata = present(
        name=found["name"], namespace=found["namespace"], labels=labels, annotations=notes
    )
    head = {"apiVersion": obj["apiVersion"], "kind": obj["kind"]}
    return head | {"metadata": metadata, "spec": deepcopy(obj["spec"])}
