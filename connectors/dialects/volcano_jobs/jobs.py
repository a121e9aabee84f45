"""A Job, into the log."""

import msgspec
from msgspec.structs import replace

from reckon.connectors.client import Json
from reckon.connectors.dialects.kueue.workloads import read_pod_sets
from reckon.connectors.dialects.volcano import SCHEDULER
from reckon.connectors.dialects.volcano_jobs.rules import check_job
from reckon.connectors.dialects.volcano_jobs.spec import Job, Policy, Task, defaulted
from reckon.connectors.dialects.volcano_jobs.status import LONGEST_MESSAGE, read_status
from reckon.connectors.dialects.wire import Meta, epoch_ms, read
from reckon.connectors.dispatch.routing import copy_of, route_of
from reckon.connectors.dispatch.volcano import PORTABLE, left_unsaid, pass_network_down
from reckon.connectors.jobs.workloads import pod_sets_body
from reckon.connectors.manifests.document import dotted
from reckon.connectors.manifests.duration import parse_duration
from reckon.connectors.webhooks.hook import Refusal
from reckon.events.batch import BatchJobSeen, BatchPolicy, BatchTask
from reckon.events.workloads import PodSet


def normalize_job(obj: Json) -> BatchJobSeen:
    job = read(defaulted(obj), Job)
    try:
        check_job(job)
    except Refusal as refusal:
        return _held(obj, f"{dotted(refusal.path)}: {refusal}")
    spec, ttl_s = job.spec, job.spec.ttl_seconds_after_finished
    seen = replace(
        _outline(obj),
        group=job.group_name,
        minimum=spec.min_available,
        min_success=spec.min_success,
        max_runs=spec.max_retry,
        ttl_ms=None if ttl_s is None else 1000 * ttl_s,
        tasks=tuple(map(_task, spec.tasks)),
        policies=tuple(map(_policy, spec.policies)),
        has_plugins=bool(spec.plugins),
    )
    if seen.route is None:
        return seen
    try:
        pod_sets = _pod_sets(defaulted(obj), job)
    except ValueError as error:
        return _held(obj, f"it cannot be federated: {error}")
    route = replace(seen.route, share_queue=spec.queue)
    return replace(seen, route=route, pod_sets=pod_sets, priority_class=spec.priority_class_name)


def _pod_sets(obj: Json, job: Job) -> tuple[PodSet, ...]:
    """As its copy will have them. It changes `obj`."""
    pass_network_down(obj)
    found = read_pod_sets(read(obj["metadata"], Meta), pod_sets_body(PORTABLE.pod_sets(obj)))
    unsaid = tuple(left_unsaid(job))
    return tuple(replace(each, unsupported=each.unsupported + unsaid) for each in found)


def salvage_job(obj: Json, cause: str) -> BatchJobSeen:
    return _held(obj, f"it has {cause}")


def _held(obj: Json, problem: str) -> BatchJobSeen:
    return replace(_outline(obj), problem=problem[:LONGEST_MESSAGE])


def _outline(obj: Json) -> BatchJobSeen:
    """Whoever answers to Volcano's name stands in for its controller, and so runs every Job."""
    meta = read(obj["metadata"], Meta)
    owner = meta.controller
    (state, counts), (route, problem) = read_status(obj), route_of(obj)
    named = msgspec.convert((obj.get("spec") or {}).get("schedulerName") or SCHEDULER, str)
    return BatchJobSeen(
        uid=meta.uid,
        namespace=meta.namespace,
        name=meta.name,
        created_ms=epoch_ms(meta.creation_timestamp),
        generation=meta.generation,
        controller=owner.value() if owner else None,
        terminating=meta.deletion_timestamp is not None,
        schedulers=tuple(dict.fromkeys((named, SCHEDULER))),
        problem=problem,
        state=state,
        counts=counts,
        route=route,
        copy=copy_of(obj),
    )


def _task(task: Task) -> BatchTask:
    return BatchTask(
        name=task.name,
        replicas=task.replicas,
        minimum=task.minimum,
        max_restarts=task.max_retry if task.max_retry > 0 else None,
        policies=tuple(map(_policy, task.policies)),
        after=task.depends_on.name,
        after_any=task.depends_on.iteration == "any",
        partition_size=task.partition_policy.partition_size if task.partition_policy else 0,
        priority_class=task.template.spec.priority_class_name,
    )


def _policy(policy: Policy) -> BatchPolicy:
    timeout_ms = parse_duration(policy.timeout) if policy.timeout else None
    return BatchPolicy(policy.action, policy.all_events, policy.exit_code, timeout_ms)
