"""A Job, into the log."""

import msgspec
from msgspec.structs import replace

from reckon.connectors.client import Json
from reckon.connectors.dialects.volcano import SCHEDULER
from reckon.connectors.dialects.volcano_jobs.rules import check_job
from reckon.connectors.dialects.volcano_jobs.spec import Job, Policy, Task, defaulted
from reckon.connectors.dialects.volcano_jobs.status import LONGEST_MESSAGE, read_status
from reckon.connectors.dialects.wire import Meta, epoch_ms, read
from reckon.connectors.manifests.document import dotted
from reckon.connectors.manifests.duration import parse_duration
from reckon.connectors.webhooks.hook import Refusal
from reckon.events.batch import BatchJobSeen, BatchPolicy, BatchTask
from reckon.events.values import Owner


def normalize_job(obj: Json) -> BatchJobSeen:
    job = read(defaulted(obj), Job)
    try:
        check_job(job)
    except Refusal as refusal:
        return _held(obj, f"{dotted(refusal.path)}: {refusal}")
    spec, ttl_s = job.spec, job.spec.ttl_seconds_after_finished
    return replace(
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


def salvage_job(obj: Json, cause: str) -> BatchJobSeen:
    return _held(obj, f"it has {cause}")


def _held(obj: Json, problem: str) -> BatchJobSeen:
    return replace(_outline(obj), problem=problem[:LONGEST_MESSAGE])


def _outline(obj: Json) -> BatchJobSeen:
    """Whoever answers to Volcano's name stands in for its controller, and so runs every Job."""
    meta = read(obj["metadata"], Meta)
    owner = meta.controller
    state, counts = read_status(obj)
    named = msgspec.convert((obj.get("spec") or {}).get("schedulerName") or SCHEDULER, str)
    return BatchJobSeen(
        uid=meta.uid,
        namespace=meta.namespace,
        name=meta.name,
        created_ms=epoch_ms(meta.creation_timestamp),
        generation=meta.generation,
        controller=Owner(owner.api_version, owner.kind, owner.name, owner.uid) if owner else None,
        terminating=meta.deletion_timestamp is not None,
        schedulers=tuple(dict.fromkeys((named, SCHEDULER))),
        state=state,
        counts=counts,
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
