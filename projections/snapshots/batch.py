"""How far batch jobs have come, and what their makers have been told."""

from collections.abc import Iterator

from reckon.events.batch import BatchAction, BatchEvent, Replica
from reckon.events.values import Labels, Value
from reckon.projections.cluster import Cluster
from reckon.projections.lifecycles.batch_run import BatchRun, Incident
from reckon.projections.snapshots.values import Kept, in_order


class IncidentKept(Value, frozen=True):
    due_ms: int
    event: BatchEvent
    about: Replica
    culprit: Replica
    action: BatchAction


class RunKept(Value, frozen=True):
    uid: str
    named: bool = True  # No newer job has taken its name.
    pods: tuple[str, ...] = ()
    incidents: tuple[IncidentKept, ...] = ()
    excused: tuple[str, ...] = ()
    condemned: tuple[str, ...] = ()
    equipped: bool = False
    equipped_for: tuple[int, ...] = ()  # The version and the generation.
    littered: bool = False
    stripped_group: str = ""
    refused_since_ms: int | None = None


class BatchKept(Value, frozen=True):
    spent: tuple[str, ...] = ()
    told: Labels = Labels()


VALUES = RunKept, BatchKept


def keep(cluster: Cluster) -> Iterator[Value]:
    jobs, named = cluster.batch_jobs, set(cluster.batch_jobs.named.values())
    yield BatchKept(tuple(sorted(jobs.spent)), Labels(sorted(cluster.makers.told.items())))
    for uid, run in jobs.runs.items():
        yield RunKept(
            uid=uid,
            named=uid in named,
            pods=tuple(run.pods),
            incidents=tuple(IncidentKept(*each) for each in sorted(run.incidents.values())),
            excused=tuple(sorted(run.excused)),
            condemned=tuple(sorted(run.condemned)),
            equipped=run.equipped,
            equipped_for=run.equipped_for or (),
            littered=run.littered,
            stripped_group=run.stripped_group,
            refused_since_ms=run.refused_since_ms,
        )


def restore(cluster: Cluster, kept: Kept) -> None:
    jobs, own = cluster.batch_jobs, kept.one(BatchKept)
    jobs.spent, cluster.makers.told = set(own.spent), dict(own.told)
    jobs.runs, jobs.named = in_order(jobs.runs, (each.uid for each in kept.all(RunKept))), {}
    for each in kept.all(RunKept):
        run = jobs.runs[each.uid]
        _restore_run(run, each, cluster.now.time_ms)
        if run.job and each.named:
            jobs.named[run.job.namespace, run.job.name] = each.uid


def _restore_run(run: BatchRun, kept: RunKept, now_ms: int) -> None:
    run.pods = in_order(run.pods, kept.pods)
    run.excused, run.condemned = set(kept.excused), set(kept.condemned)
    if run.job:
        run.recount(run.job, now_ms)
    run.replace_incidents(
        Incident(each.due_ms, each.event, each.about, each.culprit, each.action)
        for each in kept.incidents
    )
    run.equipped = kept.equipped
    run.equipped_for = (kept.equipped_for[0], kept.equipped_for[1]) if kept.equipped_for else None
    run.littered = kept.littered
    run.stripped_group = kept.stripped_group
    run.refused_since_ms = kept.refused_since_ms
