"""A managed job, into the log."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from msgspec.structs import replace

from reckon.connectors.client import Json
from reckon.connectors.dialects.kueue import workloads as dialect
from reckon.connectors.dialects.wire import Meta, read
from reckon.connectors.dispatch.routing import copy_of, route_of
from reckon.connectors.jobs import names
from reckon.connectors.jobs.adapter import UNREADABLE, Adapter, Find, Missing, PodSet
from reckon.connectors.jobs.editing import is_altered
from reckon.connectors.jobs.workloads import pod_sets_body
from reckon.events.jobs import JobSeen
from reckon.events.values import Resources


def read_job(adapter: Adapter, job: Json, find: Find) -> JobSeen:
    """What can be read of it. If its pod sets cannot, it has a `problem`."""
    meta, max_run_s = read(job["metadata"], Meta), names.max_run_s(job)
    route, problem = route_of(job)
    seen = JobSeen(
        uid=meta.uid,
        namespace=meta.namespace,
        name=meta.name,
        kind=adapter.kind.key,
        generation=meta.generation,
        queue=meta.labels.get(names.QUEUE, ""),
        priority_class=meta.labels.get(names.PRIORITY_CLASS, ""),
        max_run_ms=max_run_s and 1000 * max_run_s,
        prebuilt=names.prebuilt_name(job),
        gated_by=dialect.gated_by(meta),
        elastic=adapter.elastic and names.is_elastic(job),
        problem=problem,
        deleting=meta.deletion_timestamp is not None,
        route=route,
        copy=copy_of(job),
    )
    with suppress(*UNREADABLE):
        seen = replace(seen, suspended=adapter.is_suspended(job))
        seen = _with_progress(seen, adapter, job)
    try:
        pod_sets = adapter.pod_sets(job, find)
        return replace(
            seen,
            pod_sets=dialect.read_pod_sets(meta, pod_sets_body(pod_sets, adapter.generated_labels)),
            late=tuple(each.name for each in pod_sets if each.late),
            pod_priority_class=_priority_class(adapter, job, pod_sets),
            altered=is_altered(job, pod_sets),
        )
    except UNREADABLE as error:
        return replace(seen, problem=problem_of(error))


def problem_of(error: Exception) -> str:
    if isinstance(error, Missing):
        return str(error)
    cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)
    return f"Its pod sets cannot be read: {cause:.200}."


@contextmanager
def blaming_the_job() -> Iterator[None]:
    """One odd job must fail its own step, with a `ValueError`, and not take the process down."""
    try:
        yield
    except ValueError:
        raise
    except UNREADABLE as error:
        raise ValueError(problem_of(error)) from error


def _with_progress(seen: JobSeen, adapter: Adapter, job: Json) -> JobSeen:
    progress = adapter.progress(job)
    spare = sorted((name, min(int(n), 2**31)) for name, n in progress.reclaimable.items() if n > 0)
    return replace(
        seen,
        active=bool(progress.active),
        locked=bool(progress.active) and adapter.locked_while_active,
        ready=bool(progress.ready),
        ending=progress.ending,
        reclaimable=Resources(spare),
    )


def _priority_class(adapter: Adapter, job: Json, pod_sets: Sequence[PodSet]) -> str:
    own = adapter.priority_class(job) if adapter.priority_class else ""
    stated = (each.template["spec"].get("priorityClassName") for each in pod_sets)
    return str(own or next(filter(None, stated), ""))
