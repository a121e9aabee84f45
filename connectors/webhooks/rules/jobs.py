"""Kueue's defaults and refusals for every kind of job, and our scheduler name for their pods."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from reckon.connectors.client import Json
from reckon.connectors.dialects.kueue import topology
from reckon.connectors.dialects.kueue.workloads import read_pod_sets
from reckon.connectors.dialects.wire import Meta
from reckon.connectors.dns_names import DOTTED, SUBDOMAIN
from reckon.connectors.jobs import census, names, templates
from reckon.connectors.jobs.adapter import UNREADABLE, Adapter, Missing, PodSet, find_nothing
from reckon.connectors.jobs.catalog import ADAPTERS
from reckon.connectors.jobs.reading import problem_of
from reckon.connectors.jobs.templates import Additions
from reckon.connectors.jobs.workloads import pod_sets_body
from reckon.connectors.kinds import POD
from reckon.connectors.webhooks.hook import Context, Hook, Refusal
from reckon.connectors.webhooks.rules import federation
from reckon.connectors.webhooks.rules.scheduler_name import name_scheduler
from reckon.connectors.webhooks.scope import namespace_labels
from reckon.events.queues import LocalQueueSeen, TicketPrioritySeen
from reckon.events.scope import Duty

_DEFAULT = "default"
_GATE = re.compile(rf"(?=.{{1,63}}$){DOTTED}/[-A-Za-z0-9/._~%!$&'()*+;=:]+")
_LABELS, _ANNOTATIONS = ("metadata", "labels"), ("metadata", "annotations")


def in_managed_namespace(obj: Json, context: Context) -> bool:
    return census.is_covered(namespace_labels(obj, context), context.settings)


def default_labels(obj: Json, context: Context) -> None:
    """A LocalQueue or a WorkloadPriorityClass named `default` stands in for a missing label."""
    labels = dict(names.labels_of(obj))
    if not labels.get(names.QUEUE) and _has_default_queue(obj, context):
        labels[names.QUEUE] = _DEFAULT
    managed = labels.get(names.QUEUE) or context.settings.jobs.manage_all
    if managed and context.find(TicketPrioritySeen, _DEFAULT):
        labels[names.PRIORITY_CLASS] = labels.get(names.PRIORITY_CLASS) or _DEFAULT
    if labels:
        obj["metadata"]["labels"] = labels


def check_labels(obj: Json, old: Json | None) -> None:
    """What holds of Kueue's labels and annotations on any object, at any time."""
    labels = names.labels_of(obj)
    for key, value in (
        (names.QUEUE, labels.get(names.QUEUE)),
        (names.PREBUILT, names.prebuilt_name(obj) or None),
    ):
        if value is not None and not SUBDOMAIN.fullmatch(value):
            raise Refusal(f"{value!r:.80} is not a DNS name in lower case", (*_LABELS, key))
    if names.MAX_RUN in labels and names.max_run_s(obj) is None:
        raise Refusal("should be a whole number greater than 0", (*_LABELS, names.MAX_RUN))
    if (
        old
        and names.labels_of(old).get(names.PRIORITY_CLASS)
        and not labels.get(names.PRIORITY_CLASS)
    ):
        raise Refusal("cannot be removed", (*_LABELS, names.PRIORITY_CLASS))
    gates, path = _gates(obj), (*_ANNOTATIONS, names.GATED_BY)
    if len(set(gates)) < len(gates) or not all(map(_GATE.fullmatch, gates)):
        raise Refusal("should list different names like example.com/gate, with commas", path)
    if old is not None and not set(gates) <= set(_gates(old)):
        raise Refusal("gates can only be removed after creation", path)


def _gates(obj: Json) -> list[str]:
    text = names.annotations_of(obj).get(names.GATED_BY)
    return [each.strip() for each in text.split(",")] if text else []


def _has_default_queue(obj: Json, context: Context) -> bool:
    return bool(context.find(LocalQueueSeen, _DEFAULT, obj["metadata"].get("namespace", "")))


def _applies(adapter: Adapter, job: Json, context: Context) -> bool:
    enabled = census.is_enabled(adapter.framework, context.settings)
    return enabled and in_managed_namespace(job, context)


def _is_child(adapter: Adapter, job: Json, context: Context) -> bool:
    """Of a managed job. One that such a job has started bears its marks."""
    if not census.owning_job(job, context.settings):
        return False
    if context.settings.jobs.manage_all:
        return True
    with suppress(*UNREADABLE):
        pod_sets = adapter.pod_sets(job, find_nothing)
        return any(names.WORKLOAD in names.annotations_of(each.template) for each in pod_sets)
    return False


def _default(adapter: Adapter, job: Json, old: Json | None, context: Context) -> None:
    if old is not None or not _applies(adapter, job, context):
        return
    if not census.owning_job(job, context.settings):
        default_labels(job, context)
    federation.default(job, old, context)
    if not census.asks_for_quota(job, context.settings) or _is_child(adapter, job, context):
        return
    with suppress(*UNREADABLE):  # The check will say what is wrong.
        adapter.set_suspended(job, True)
        if adapter.default:
            adapter.default(job)
        if adapter.elastic and names.is_elastic(job):
            for pod_set in adapter.pod_sets(job, find_nothing):
                templates.add(
                    pod_set.template, Additions(scheduling_gates=[{"name": names.ELASTIC}])
                )


def _check(adapter: Adapter, job: Json, old: Json | None, context: Context) -> None:
    managed = any(census.asks_for_quota(each, context.settings) for each in (job, old) if each)
    if not managed or not _applies(adapter, job, context) or _is_child(adapter, job, context):
        return
    federation.check(job, old, context)
    try:
        _check_managed(adapter, job, old, context)
    except Refusal as refusal:
        if old is None or not _was_wrong(adapter, old, context, refusal):
            raise


def _was_wrong(adapter: Adapter, old: Json, context: Context, refusal: Refusal) -> bool:
    """A job that was let in with a fault must still take updates, or we could not stop it."""
    try:
        _check_managed(adapter, old, old, context)
    except Refusal as earlier:
        same = (str(earlier), earlier.path) == (str(refusal), refusal.path)
        return same and census.asks_for_quota(old, context.settings)
    return False


def _check_managed(adapter: Adapter, job: Json, old: Json | None, context: Context) -> None:
    check_labels(job, old)
    if names.is_elastic(job) and not adapter.elastic:
        raise Refusal(f"a {adapter.kind.name} cannot be elastic", (*_ANNOTATIONS, names.ELASTIC))
    if names.prebuilt_name(job) and not adapter.prebuilt:
        raise Refusal(f"is not supported for a {adapter.kind.name}", (*_LABELS, names.PREBUILT))
    try:
        if old is not None:
            _check_update(adapter, job, old, context)
        if adapter.check:
            adapter.check(job, old)
        check_pod_sets(job, adapter.pod_sets(job, find_nothing))
    except Missing:
        return
    except UNREADABLE as error:
        raise Refusal(problem_of(error), ("spec",)) from None


def _check_update(adapter: Adapter, job: Json, old: Json, context: Context) -> None:
    before, after = names.labels_of(old), names.labels_of(job)
    fixed = [] if adapter.is_suspended(old) else [names.MAX_RUN]
    if not adapter.is_suspended(job):
        fixed = [names.QUEUE, names.MAX_RUN, *([] if names.is_elastic(old) else [names.PREBUILT])]
        fixed += [] if before.get(names.PRIORITY_CLASS) else [names.PRIORITY_CLASS]
    for key in fixed:
        if before.get(key, "") != after.get(key, ""):
            raise Refusal("is immutable while the job is not suspended", (*_LABELS, key))
    if before.get(names.QUEUE) and not after.get(names.QUEUE) and _has_default_queue(job, context):
        cause = "must not be empty in a namespace with a default queue"
        raise Refusal(cause, (*_LABELS, names.QUEUE))
    if names.is_elastic(old) != names.is_elastic(job):
        raise Refusal("is immutable", (*_ANNOTATIONS, names.ELASTIC))


def check_pod_sets(job: Json, pod_sets: Sequence[PodSet]) -> None:
    for each in read_pod_sets(Meta(name=""), pod_sets_body(pod_sets)):
        request = each.topology
        if request and request.level and names.is_elastic(job):
            raise Refusal("an elastic job cannot require or prefer a topology level", ("spec",))
        if request and request.slices and request.slices[0].size > each.count:
            cause = f"{topology.SLICE_SIZE} is more than the {each.count} pods of {each.name}"
            raise Refusal(cause, ("spec",))


def _name_scheduler(pod: Json, old: Json | None, context: Context) -> None:
    labels, annotations = names.labels_of(pod), names.annotations_of(pod)
    started = names.POD_SET in labels and names.WORKLOAD in annotations
    if old is None and started:
        name_scheduler(pod, context.settings)


HOOKS = (
    *(
        Hook(each.kind, partial(_default, each), partial(_check, each), (names.QUEUE,))
        for each in ADAPTERS
    ),
    Hook(
        POD,
        _name_scheduler,
        labels=(names.POD_SET,),
        updates=False,
        again=True,
        frameworks=tuple(each.framework for each in ADAPTERS),
        duty=Duty.PLACE,  # Whoever has started the job.
    ),
)
