"""Marking the templates of a Deployment, StatefulSet or LeaderWorkerSet, so its pods are gated."""

from contextlib import suppress
from functools import partial

from reckon.connectors.client import Json
from reckon.connectors.dialects.kueue.topology import COMPANY
from reckon.connectors.jobs import census, names
from reckon.connectors.jobs.adapter import UNREADABLE
from reckon.connectors.jobs.reading import problem_of
from reckon.connectors.pod_jobs import marks, parents
from reckon.connectors.pod_jobs.parents import Parent
from reckon.connectors.webhooks.hook import Context, Hook, Refusal
from reckon.connectors.webhooks.rules import jobs

_LABELS, _REPLICAS = ("metadata", "labels"), ("spec", "replicas")


def _applies(parent: Parent, obj: Json, context: Context) -> bool:
    """Not to the child of something that is managed, whose templates bear the marks of that."""
    if not census.is_enabled(parent.framework, context.settings):
        return False
    with suppress(*UNREADABLE):
        pod_sets = parent.pod_sets(obj)
        started = names.WORKLOAD in names.annotations_of(pod_sets[0].template)
        if started or parents.marked_by(pod_sets) not in ("", parent.framework):
            return False
    return jobs.in_managed_namespace(obj, context)


def _default(parent: Parent, obj: Json, old: Json | None, context: Context) -> None:
    """A default queue takes only what is new: to mark a template is to restart its pods."""
    if not _applies(parent, obj, context):
        return
    if old is None and not census.owning_job(obj, context.settings):
        jobs.default_labels(obj, context)
    if not census.asks_for_quota(obj, context.settings):
        return
    # The label is what brings a pod to the webhook. A StatefulSet's pods get the rest there.
    own, labels = names.labels_of(obj), {marks.MANAGED: "true"}
    notes = {marks.PARENT: parent.framework}
    if parent is not parents.STATEFUL_SETS:
        labels |= {key: own[key] for key in (names.QUEUE, names.PRIORITY_CLASS) if own.get(key)}
    if parent is parents.LEADER_WORKER_SETS:
        notes[marks.SERVING] = "true"
    with suppress(*UNREADABLE):  # The check will say what is wrong.
        for pod_set in parent.pod_sets(obj):
            template, own_notes = pod_set.template, names.annotations_of(pod_set.template)
            follows = pod_set.name == parents.WORKER and COMPANY not in own_notes
            template["metadata"] = (template.get("metadata") or {}) | {
                "labels": names.labels_of(template) | labels,
                "annotations": own_notes | notes | ({names.INDEX_OFFSET: "1"} if follows else {}),
            }


def _check(parent: Parent, obj: Json, old: Json | None, context: Context) -> None:
    managed = any(census.asks_for_quota(each, context.settings) for each in (obj, old) if each)
    if not managed or not _applies(parent, obj, context):
        return
    jobs.check_labels(obj, old)
    if names.is_elastic(obj):
        path = ("metadata", "annotations", names.ELASTIC)
        raise Refusal(f"a {parent.kind.name} cannot be elastic", path)
    try:
        if old is not None:
            _check_queue(obj, old)
        if parent is parents.LEADER_WORKER_SETS and parents.replicas(obj) > parents.MOST_GROUPS:
            raise Refusal(f"should be no more than {parents.MOST_GROUPS}", _REPLICAS)
        if parent is not parents.DEPLOYMENTS and old and parents.marked_by(parent.pod_sets(old)):
            _check_groups(parent, obj, old)
        if parent is not parents.DEPLOYMENTS and parents.replicas(obj):
            jobs.check_pod_sets(obj, parent.pod_sets(obj))
    except UNREADABLE as error:
        raise Refusal(problem_of(error), ("spec",)) from None


def _check_queue(obj: Json, old: Json) -> None:
    before, after = names.labels_of(old), names.labels_of(obj)
    serving = bool((old.get("status") or {}).get("readyReplicas"))
    if before.get(names.QUEUE) and not after.get(names.QUEUE):
        raise Refusal("cannot be removed", (*_LABELS, names.QUEUE))
    if serving and before.get(names.QUEUE) != after.get(names.QUEUE):
        raise Refusal("is immutable while any replica is ready", (*_LABELS, names.QUEUE))
    if serving and after.get(names.PRIORITY_CLASS) and not before.get(names.PRIORITY_CLASS):
        raise Refusal(
            "cannot be added while any replica is ready", (*_LABELS, names.PRIORITY_CLASS)
        )


def _check_groups(parent: Parent, obj: Json, old: Json) -> None:
    """Its Workloads were made for pods of these shapes, in these numbers."""
    before, after = parent.pod_sets(old), parent.pod_sets(obj)
    shapes = [[marks.role_hash(each.template["spec"]) for each in sets] for sets in (before, after)]
    if shapes[0] != shapes[1]:
        raise Refusal("the requests and placement of its pod templates are immutable", ("spec",))
    sizes = [sum(each.count for each in sets) for sets in (before, after)]
    if sizes[0] != sizes[1] and parent is parents.LEADER_WORKER_SETS:
        raise Refusal("is immutable", ("spec", "leaderWorkerTemplate", "size"))
    if sizes[0] != sizes[1] and all(sizes):
        raise Refusal("is immutable, except to and from 0", _REPLICAS)
    if sizes[1] and not sizes[0] and (old.get("status") or {}).get("replicas"):
        raise Refusal("scaling down is still in progress", _REPLICAS)


HOOKS = tuple(
    Hook(
        each.kind,
        partial(_default, each),
        partial(_check, each),
        (names.QUEUE,),
        frameworks=(each.framework,),
    )
    for each in parents.PARENTS
)
