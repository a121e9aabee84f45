"""A flow makes each stage's job once those that it waits for have completed.

    Pending -> Running   a job runs or has completed
            -> Failed    a job has failed or was terminated; no more are made
            -> Succeed   all have completed

Its status remembers a completed job, so one that is deleted afterwards does not run again.
"""

from collections.abc import Iterable

from reckon.events.batch import BatchPhase
from reckon.events.flows import (
    FlowAdvanced,
    FlowPhase,
    FlowReported,
    FlowSeen,
    JobTemplateReported,
    JobTemplateSeen,
    MakerHeld,
    OldJobsDeleted,
    StageState,
)
from reckon.events.steps import Step
from reckon.projections.cluster import Cluster

_ENDED = (FlowPhase.SUCCEEDED, FlowPhase.FAILED)
_LOST = {BatchPhase.FAILED, BatchPhase.TERMINATED}


def next_step(cluster: Cluster, subject: str) -> Step | None:
    maker = cluster.makers.by_uid.get(subject)
    if maker is None or maker.scheduler not in cluster.now.settings.scheduler_names:
        return None
    if isinstance(maker, JobTemplateSeen):
        return _list_jobs(cluster, maker)
    return _flow_step(cluster, maker) if isinstance(maker, FlowSeen) else None


def _flow_step(cluster: Cluster, flow: FlowSeen) -> Step | None:
    about, jobs = (cluster.name, flow.uid), cluster.makers.jobs(flow.uid)
    if flow.problem:
        return _held(cluster, flow, flow.problem)
    if flow.phase is FlowPhase.SUCCEEDED and not flow.keeps_jobs:
        left = tuple(job.ref for job in jobs if not job.terminating)
        return OldJobsDeleted(*about, left) if left else None
    remembered = (each for each in flow.states if each.phase in (BatchPhase.COMPLETED, *_LOST))
    live = (StageState(job.name, job.state.phase, job.state.retries) for job in jobs)
    known = {each.job: each for each in (*remembered, *live)}
    states = tuple(each for _, each in sorted(known.items()))
    done = {each.job for each in states if each.phase is BatchPhase.COMPLETED}
    phase = _phase(flow, states, done)
    if (phase, states) != (flow.phase, flow.states):
        return FlowReported(*about, flow.ref, phase, states)
    if phase in _ENDED:
        return None
    due = [each for each in flow.stages if each.job not in known and done.issuperset(each.after)]
    templates = cluster.makers.templates
    if ready := tuple(each for each in due if (flow.namespace, each.template) in templates):
        return FlowAdvanced(*about, flow.ref, ready)
    return _held(cluster, flow, f"JobTemplate {due[0].template} does not exist.") if due else None


def _phase(flow: FlowSeen, states: Iterable[StageState], done: set[str]) -> FlowPhase:
    phases = {each.phase for each in states}
    if flow.phase is not None and flow.phase in _ENDED:
        return flow.phase
    if phases & _LOST:
        return FlowPhase.FAILED
    if done.issuperset(each.job for each in flow.stages):
        return FlowPhase.SUCCEEDED
    begun = done or BatchPhase.RUNNING in phases or flow.phase is FlowPhase.RUNNING
    return FlowPhase.RUNNING if begun else FlowPhase.PENDING


def _held(cluster: Cluster, flow: FlowSeen, problem: str) -> MakerHeld | None:
    told = cluster.makers.told.get(flow.uid) == problem
    return None if told else MakerHeld(cluster.name, flow.uid, flow.ref, True, problem)


def _list_jobs(cluster: Cluster, template: JobTemplateSeen) -> Step | None:
    """When the last has gone, the list is left as it was."""
    names: set[str] = set()
    for uid in cluster.makers.users.get((template.namespace, template.name), ()):
        flow = cluster.makers.by_uid[uid]
        assert isinstance(flow, FlowSeen)
        own = {stage.job for stage in flow.stages if stage.template == template.name}
        names |= own & {job.name for job in cluster.makers.jobs(uid)}
    jobs = tuple(sorted(names))
    if not jobs or jobs == template.jobs:
        return None
    return JobTemplateReported(cluster.name, template.uid, template.ref, jobs)
