"""Workloads, into the log."""

from collections.abc import Sequence
from contextlib import suppress

from msgspec import ValidationError
from msgspec.structs import replace

from reckon.connectors.client import Json
from reckon.connectors.dialects import pods
from reckon.connectors.dialects.annotations import RELEASE_AFTER, Options, problem
from reckon.connectors.dialects.dra import pod_claims
from reckon.connectors.dialects.groups.marks import in_template
from reckon.connectors.dialects.kueue import workload_wire as wire
from reckon.connectors.dialects.kueue.finalizer import is_wedged
from reckon.connectors.dialects.kueue.versions import respelt
from reckon.connectors.dialects.kueue.workload_status import ground_of
from reckon.connectors.dialects.likeness import template_likeness
from reckon.connectors.dialects.pod_topology import pod_topology
from reckon.connectors.dialects.pod_wire import Pod
from reckon.connectors.dialects.volumes.claims import pod_volumes
from reckon.connectors.dialects.wire import (
    Condition,
    Meta,
    amounts,
    epoch_ms,
    labels,
    read,
    resources,
    stated,
)
from reckon.connectors.jobs import names
from reckon.connectors.kinds import PRIORITY_CLASS, WORKLOAD, WORKLOAD_PRIORITY_CLASS
from reckon.events.values import Resources
from reckon.events.workloads import (
    LONGEST_NOTE,
    Admission,
    Answer,
    Assignment,
    CheckState,
    ContainerRole,
    ContainerSize,
    PodSet,
    PodSize,
    Readiness,
    RoleSelector,
    WorkloadSeen,
)

REPLACES = "kueue.x-k8s.io/workload-slice-replacement-for"
FIRST_SLICE = "kueue.x-k8s.io/workload-slice-name"


def normalize_workload(obj: Json) -> WorkloadSeen:
    workload = read(respelt(WORKLOAD.name, obj), wire.Workload)
    meta, spec, options = workload.metadata, workload.spec, Options(workload.metadata)
    job = meta.controller or next(iter(meta.owner_references), meta)
    reference = spec.priority_class_ref
    classes = {reference.kind: reference.name} if reference else {}
    of_pods = (pod_set.template.spec.priority_class_name for pod_set in spec.pod_sets)
    if gates := meta.annotations.get(names.GATED_BY):
        options.faults.append(f"an admission gate of {gates:.200} ({names.GATED_BY})")
    seen = replace(
        _identity(meta, spec.queue_name),
        pod_sets=_pod_sets(meta, job.name, spec.pod_sets, obj["spec"]["podSets"]),
        priority=spec.priority,
        priority_class=classes.get(WORKLOAD_PRIORITY_CLASS.name, ""),
        pod_priority_class=classes.get(PRIORITY_CLASS.name) or next(filter(None, of_pods), ""),
        gated_by=gated_by(meta),
        replaces=meta.annotations.get(REPLACES, "").rpartition("/")[2][:253],
        first_slice=meta.annotations.get(FIRST_SLICE, "")[:253],
        replaced=any(each.reason == "WorkloadSliceReplaced" for each in workload.status.conditions),
        active=spec.active,
        disruption=options.disruption(spec.maximum_execution_time_seconds),
        stop_ms=options.duration_ms(RELEASE_AFTER) or 0,
        problem=options.problem,
        wedged=is_wedged(obj),
    )
    return _with_status(seen, workload.status)


def salvage_workload(obj: Json, cause: str) -> WorkloadSeen:
    """One that cannot be read is never admitted, but is still charged for what it holds."""
    spec = obj.get("spec")
    queue = spec.get("queueName") if isinstance(spec, dict) else None
    seen = _identity(read(obj["metadata"], Meta), queue if isinstance(queue, str) else "")
    with suppress(ValidationError):
        seen = _with_status(seen, read(obj.get("status", {}), wire.Status))
    return replace(seen, problem=problem(cause), wedged=is_wedged(obj))


def gated_by(meta: Meta) -> str:
    return meta.annotations.get(names.GATED_BY, "")[:1024]


def read_pod_sets(job: Meta, pod_sets: list[Json]) -> tuple[PodSet, ...]:
    return _pod_sets(job, job.name, [read(each, wire.PodSet) for each in pod_sets], pod_sets)


def _pod_sets(
    workload: Meta, job: str, pod_sets: Sequence[wire.PodSet], written: list[Json]
) -> tuple[PodSet, ...]:
    specs = [each.template.spec for each in pod_sets]
    pairs = zip(pod_sets, written, strict=True)
    return tuple(_pod_set(workload, *pair, job, specs) for pair in pairs)


def _identity(meta: Meta, queue: str) -> WorkloadSeen:
    owner = meta.controller or next(iter(meta.owner_references), None)
    return WorkloadSeen(
        uid=meta.uid,
        namespace=meta.namespace,
        name=meta.name,
        created_ms=epoch_ms(meta.creation_timestamp),
        generation=meta.generation,
        queue=queue,
        pod_sets=(),
        owner=owner.value() if owner else None,
        deleting=meta.deletion_timestamp is not None,
    )


def _pod_set(
    workload: Meta,
    pod_set: wire.PodSet,
    pod_set_json: Json,
    job: str,
    siblings: Sequence[wire.TemplateSpec],
) -> PodSet:
    template, size = pod_set.template, _size(pod_set.template.spec)
    meta = Meta(
        name=pod_set.name,
        namespace=workload.namespace,
        labels=template.metadata.labels,
        annotations=template.metadata.annotations,
    )
    asked = [name for each in size.containers for name in (*each.requests, *each.limits)]
    annotated, unreadable = pod_topology(meta.annotations)
    written = pod_set.topology_request.request() if pod_set.topology_request else None
    grouped = in_template(Pod(metadata=meta, spec=template.spec))
    scheduler = template.spec.scheduler_name
    ours = scheduler == pods.DEFAULT_SCHEDULER and not any(pods.unbuilt_constraints(template.spec))
    return PodSet(
        name=pod_set.name,
        count=pod_set.count,
        size=size,
        min_count=pod_set.min_count,
        constraints=pods.constraints(template.spec),
        claims=pod_claims(pod_set_json["template"]),
        unsupported=grouped + pods.unsupported(asked) + unreadable,
        topology=written or annotated,
        scheduler="" if ours else scheduler,
        likeness=template_likeness(template.spec, meta, job, siblings, workload.controller),
        volumes=pod_volumes(template.spec),
    )


def _size(spec: wire.TemplateSpec) -> PodSize:
    early = [
        (ContainerRole.SIDECAR if each.restart_policy == "Always" else ContainerRole.INIT, each)
        for each in spec.init_containers
    ]
    return PodSize(
        containers=tuple(
            ContainerSize(role, stated(each.resources.requests), stated(each.resources.limits))
            for role, each in (*early, *((ContainerRole.MAIN, each) for each in spec.containers))
        ),
        whole=stated(spec.resources.limits | spec.resources.requests),
        overhead=resources(amounts(spec.overhead)),
        runtime_class=spec.runtime_class_name,
    )


def _with_status(seen: WorkloadSeen, status: wire.Status) -> WorkloadSeen:
    since_ms = {
        condition.type: epoch_ms(condition.last_transition_time) or seen.created_ms
        for condition in status.conditions
        if condition.status == "True"
    }
    reclaimable = sorted((each.name, each.count) for each in status.reclaimable_pods if each.count)
    seen = replace(
        seen,
        checks=tuple(map(_check, sorted(status.admission_checks, key=lambda each: each.name))),
        ran_ms=1000 * max(0, status.accumulated_past_execution_time_seconds),
        reclaimable=Resources(reclaimable),
        finished="Finished" in since_ms,
        finished_ms=since_ms.get("Finished", 0),
        deactivating="DeactivationTarget" in since_ms,
        last_evicted_ms=since_ms.get("Evicted"),
        requeues=max(0, status.requeue_state.count),
        requeue_ms=epoch_ms(status.requeue_state.requeue_at) or None,
    )
    for condition in status.conditions:
        seen = _with_condition(seen, condition)
    released = any((c.type, c.status) == ("QuotaReserved", "False") for c in status.conditions)
    if status.admission is None or released:
        return seen
    return replace(
        seen,
        admission=_admission(status.admission, {each.name: each.count for each in seen.pod_sets}),
        reserved_ms=since_ms.get("QuotaReserved", seen.created_ms),
        admitted="Admitted" in since_ms,
        admitted_ms=since_ms.get("Admitted", 0),
        evicted_ms=since_ms.get("Evicted"),
    )


def _with_condition(seen: WorkloadSeen, condition: Condition) -> WorkloadSeen:
    match condition.type, condition.status:
        case "Evicted", "True":
            return replace(seen, evicted_for=ground_of(condition.reason))
        case "Requeued", "False":
            return replace(seen, set_aside=True)
        case "PodsReady", "True":
            return replace(seen, readiness=Readiness.READY)
        case "PodsReady", "False":
            recovers = condition.reason == "WaitForRecovery"
            readiness = Readiness.RECOVERING if recovers else Readiness.STARTING
            since_ms = epoch_ms(condition.last_transition_time)
            return replace(seen, readiness=readiness, readiness_ms=since_ms)
    return seen


def _check(state: wire.CheckState) -> CheckState:
    answer = next((each for each in Answer if each.title() == state.state), Answer.PENDING)
    updates = (each for each in state.pod_set_updates if each.node_selector)
    selectors = tuple(RoleSelector(each.name, labels(each.node_selector)) for each in updates)
    retries = max(0, state.retry_count)
    return CheckState(state.name, answer, state.message[:LONGEST_NOTE], retries, selectors)


def _admission(admission: wire.Admission, counts: dict[str, int]) -> Admission:
    assignments = (
        Assignment(
            pod_set=each.name,
            count=counts.get(each.name, 1) if each.count is None else each.count,
            flavors=labels(each.flavors),
            usage=stated(each.resource_usage),
        )
        for each in admission.pod_set_assignments
    )
    return Admission(admission.cluster_queue, tuple(assignments))
