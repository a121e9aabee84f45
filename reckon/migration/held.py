"""The jobs and pods that wait for quota, or run on it, once Reckon no longer looks after it.

Reckon holds them with Kueue's own gates and flags, so Kueue carries on from there.
"""

from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import suppress
from copy import deepcopy
from enum import Enum, auto
from functools import partial

from reckon.connectors.client import ApiError, Client, Json
from reckon.connectors.dialects.kueue.finalizer import IN_USE
from reckon.connectors.dialects.status import difference
from reckon.connectors.jobs import census, names, templates
from reckon.connectors.jobs.adapter import (
    UNREADABLE,
    Adapter,
    find_nothing,
    true_condition,
)
from reckon.connectors.jobs.catalog import ADAPTERS
from reckon.connectors.jobs.workloads import pod_sets_body
from reckon.connectors.kinds import POD, WORKLOAD, Kind
from reckon.connectors.pod_jobs import marks
from reckon.events.settings import Settings
from reckon.migration.changes import Attempt, Change, Left, edit, every, subject_of

KUEUE_GATES = templates.Additions(scheduling_gates=[*marks.GATES, {"name": names.ELASTIC}])
_EVERY_KIND = Settings(webhooks=True)
_NOBODY = "waits for quota, which nobody will grant: install Kueue, or use --release"


class Gates(Enum):
    FOR_KUEUE = auto()
    LIFTED = auto()
    ABANDONED = auto()


async def plan(client: Client, pods: Sequence[Json], gates: Gates) -> AsyncIterator[Change | Left]:
    """`pods` are those that are to stay."""
    try:
        served, workloads = await every(client, WORKLOAD)
    except ApiError as error:
        if gates is Gates.LIFTED:
            raise
        # Those in the older version cannot be read while nobody converts them.
        served, workloads = WORKLOAD, []
        yield Left(WORKLOAD.plural, f"cannot be read, so they are handed over unchecked: {error}")
    by_owner = {
        owner["uid"]: each
        for each in workloads
        for owner in each["metadata"].get("ownerReferences") or ()
        if not (true_condition(each, "Finished") or each["metadata"].get("deletionTimestamp"))
    }
    for adapter in ADAPTERS:
        kind, jobs = await every(client, adapter.kind)
        for job in jobs:
            workload = by_owner.get(job["metadata"]["uid"])
            if gates is Gates.FOR_KUEUE:
                for step in _for_kueue(client, adapter, kind, job, served, workload):
                    yield step
            elif _waits(adapter, job, workload):
                start = partial(edit, client, kind, job, partial(_started, adapter))
                yield _freeing(gates, subject_of(kind, job), "unsuspended", start)
    for pod in filter(_ungated, () if gates is Gates.FOR_KUEUE else pods):
        lift = partial(edit, client, POD, pod, _ungated)
        yield _freeing(gates, subject_of(POD, pod), "loses its gates", lift)


def _freeing(gates: Gates, subject: str, deed: str, make: Attempt) -> Change | Left:
    return Change(subject, deed, make) if gates is Gates.LIFTED else Left(subject, _NOBODY)


def _for_kueue(
    client: Client, adapter: Adapter, kind: Kind, job: Json, served: Kind, workload: Json | None
) -> Iterator[Change | Left]:
    """Kueue restores a job from its Workload, where Reckon does from a note on the job."""
    if names.STARTED not in names.annotations_of(job):
        return
    if workload and _guarded(workload):
        guard = partial(edit, client, served, workload, _guarded)
        yield Change(subject_of(served, workload), "gets Kueue's finalizer", guard)
    if workload and (change := _drift(adapter, job, workload)):
        why = f"Kueue will restart it, since its Workload has {change}; let it finish first"
        yield Left(subject_of(kind, job), why)
    patch = {"metadata": {"annotations": {names.STARTED: None}}}
    forget = partial(edit, client, kind, job, lambda _: patch)
    yield Change(subject_of(kind, job), f"loses the annotation {names.STARTED}", forget)


def _guarded(workload: Json) -> Json:
    metadata = workload["metadata"]
    finalizers = metadata.get("finalizers") or []
    needless = IN_USE in finalizers or metadata.get("deletionTimestamp")
    return {} if needless else {"metadata": {"finalizers": [*finalizers, IN_USE]}}


def _drift(adapter: Adapter, job: Json, workload: Json) -> str:
    """Kueue compares more of a running job with its Workload than Reckon does."""
    with suppress(*UNREADABLE):
        given = workload["status"]["admission"]["podSetAssignments"]
        own = (
            () if adapter.is_suspended(job) else pod_sets_body(adapter.pod_sets(job, find_nothing))
        )
        for now, asked, assignment in zip(own, workload["spec"]["podSets"], given, strict=False):
            if list(_programs(now)) != list(_programs(asked)):
                return f"other containers in {asked['name']}"
            if "minCount" in asked and now["count"] != assignment.get("count", asked["count"]):
                return f"another number of pods admitted in {asked['name']}"
    return ""


def _programs(pod_set: Json) -> Iterator[object]:
    """The rest of a container may differ just by the defaults of a Workload's schema."""
    spec = pod_set["template"]["spec"]
    for each in (*spec.get("initContainers", ()), *spec["containers"]):
        variables = [(variable["name"], variable.get("value")) for variable in each.get("env", ())]
        yield each.get("image"), each.get("command"), each.get("args"), variables


def _waits(adapter: Adapter, job: Json, workload: Json | None) -> bool:
    """Not one whose user has deactivated it, nor a child, which follows its parent."""
    if workload is None:
        queued = names.QUEUE in names.labels_of(job) and not census.owning_job(job, _EVERY_KIND)
    else:
        queued = workload["spec"].get("active", True)
    with suppress(*UNREADABLE):
        return bool(queued and adapter.is_suspended(job) and not adapter.progress(job).ending)
    return False


def _started(adapter: Adapter, job: Json) -> Json:
    adapter.set_suspended(wanted := deepcopy(job), False)
    with suppress(*UNREADABLE):
        for pod_set in adapter.pod_sets(wanted, find_nothing) if names.is_elastic(job) else ():
            templates.remove(pod_set.template, KUEUE_GATES)
    return difference(job, wanted)


def _ungated(pod: Json) -> Json:
    if not pod["spec"].get("schedulingGates"):
        return {}
    templates.remove(wanted := deepcopy(pod), KUEUE_GATES)
    return difference(pod, wanted)
