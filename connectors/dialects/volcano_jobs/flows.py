"""Volcano's JobFlow and JobTemplate: into the log, the jobs that they make, and a flow's status."""

from collections.abc import Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Literal

from msgspec import field

from reckon.connectors.client import Json
from reckon.connectors.dialects.volcano_jobs.made import identity, job_of, problem
from reckon.connectors.dialects.wire import Int32, Meta, Wire, read, timestamp, without_nulls
from reckon.connectors.webhooks.hook import Refusal
from reckon.events.batch import FINISHED, BatchPhase
from reckon.events.flows import (
    FlowPhase,
    FlowReported,
    FlowSeen,
    FlowStage,
    JobTemplateSeen,
    StageState,
)

BY_FLOW = "volcano.sh/createdByJobFlow"
BY_TEMPLATE = "volcano.sh/createdByJobTemplate"
_LISTS: dict[BatchPhase | None, str] = {
    BatchPhase.PENDING: "pendingJobs",
    BatchPhase.RUNNING: "runningJobs",
    BatchPhase.COMPLETED: "completedJobs",
    BatchPhase.FAILED: "failedJobs",
    BatchPhase.TERMINATED: "terminatedJobs",
}
_OTHERS = "unKnowJobs"
_JOB_PHASES = {str(phase): phase for phase in BatchPhase}
_FLOW_PHASES = {str(phase): phase for phase in FlowPhase}


class DependsOn(Wire):
    targets: tuple[str, ...] = ()


class Flow(Wire):
    name: str
    depends_on: DependsOn = field(default_factory=DependsOn)


class Spec(Wire):
    flows: tuple[Flow, ...] = ()
    job_retain_policy: Literal["retain", "delete", ""] = ""


class JobStatus(Wire):
    name: str = ""
    state: str = ""
    restart_count: Int32 = 0


class State(Wire):
    phase: str = ""


class Status(Wire):
    state: State = field(default_factory=State)
    job_status_list: tuple[JobStatus, ...] = ()


class JobFlow(Wire):
    metadata: Meta
    spec: Spec = field(default_factory=Spec)
    status: Status = field(default_factory=Status)


class TemplateStatus(Wire):
    job_depends_on_list: tuple[str, ...] = ()


def check_flow(flow: JobFlow) -> None:
    """Raises `Refusal`."""
    waits: dict[str, tuple[str, ...]] = {}
    names = {each.name for each in flow.spec.flows}
    for index, each in enumerate(flow.spec.flows):
        path = ("spec", "flows", index)
        if each.name in waits:
            raise Refusal(f"{each.name!r:.80} is there twice", (*path, "name"))
        if unknown := [name for name in each.depends_on.targets if name not in names]:
            raise Refusal(f"there is no flow {unknown[0]!r:.80}", (*path, "dependsOn", "targets"))
        waits[each.name] = each.depends_on.targets
    try:
        TopologicalSorter(waits).prepare()
    except CycleError as error:
        cycle = " -> ".join(error.args[1])
        raise Refusal(f"they wait for each other: {cycle:.400}", ("spec", "flows")) from None


def normalize_flow(obj: Json) -> FlowSeen:
    flow = read(without_nulls(obj), JobFlow)
    try:
        check_flow(flow)
    except Refusal as refusal:
        return FlowSeen(*identity(obj), problem=problem(refusal))
    if flow.metadata.deletion_timestamp:
        return FlowSeen(*identity(obj), problem="It is being deleted.")
    prefix = f"{flow.metadata.name}-"
    stages = (
        FlowStage(each.name, prefix + each.name, tuple(prefix + n for n in each.depends_on.targets))
        for each in flow.spec.flows
    )
    states = (
        StageState(each.name, _JOB_PHASES.get(each.state), each.restart_count)
        for each in flow.status.job_status_list
    )
    return FlowSeen(
        *identity(obj),
        stages=tuple(stages),
        keeps_jobs=flow.spec.job_retain_policy != "delete",
        phase=_FLOW_PHASES.get(flow.status.state.phase),
        states=tuple(sorted(states, key=lambda each: each.job)),
    )


def salvage_flow(obj: Json, cause: str) -> FlowSeen:
    return FlowSeen(*identity(obj), problem=f"It has {cause}.")


def normalize_job_template(obj: Json) -> JobTemplateSeen:
    status = read(without_nulls(obj.get("status") or {}), TemplateStatus)
    return JobTemplateSeen(*identity(obj), jobs=status.job_depends_on_list)


def stage_job(flow: Json, template: Json, stage: FlowStage) -> Json:
    namespace = flow["metadata"].get("namespace", "")
    marks = {
        BY_FLOW: f"{namespace}.{flow['metadata']['name']}",
        BY_TEMPLATE: f"{namespace}.{stage.template}",
    }
    return job_of(flow, stage.job, template.get("spec") or {}, marks, dict(marks))


def flow_status(before: Json, report: FlowReported, jobs: Mapping[str, Json], now_ms: int) -> Json:
    """`jobs` has those whose state has changed, where they still exist."""
    earlier = {each.get("name"): each for each in before.get("jobStatusList") or ()}
    conditions = before.get("conditions") or {}
    status: Json = {"state": {"phase": str(report.phase)}, "jobStatusList": [], "conditions": {}}
    for state in report.states:
        status.setdefault(_LISTS.get(state.phase, _OTHERS), []).append(state.job)
        entry = _entry(earlier.get(state.job, {}), state, jobs.get(state.job), timestamp(now_ms))
        status["jobStatusList"].append(entry)
        job = jobs.get(state.job)
        condition = _condition(job) if job else conditions.get(state.job, {})
        status["conditions"][state.job] = condition | {"phase": str(state.phase or "")}
    return status


def _entry(earlier: Json, state: StageState, job: Json | None, now: str) -> Json:
    phase, history = str(state.phase or ""), list(earlier.get("runningHistories") or ())
    entry = earlier | {"name": state.job, "state": phase, "restartCount": state.retries}
    if job:
        entry["startTimestamp"] = job["metadata"]["creationTimestamp"]
    if phase and phase != earlier.get("state"):
        history[-1:] = [each | {"endTimestamp": now} for each in history[-1:]]
        entry["runningHistories"] = [*history, {"state": phase, "startTimestamp": now}]
        if state.phase in FINISHED:
            entry["endTimestamp"] = now
    return entry


def _condition(job: Json) -> Json:
    status = job.get("status") or {}
    copied = {
        name: status[name] for name in ("runningDuration", "taskStatusCount") if name in status
    }
    return {"createTime": job["metadata"]["creationTimestamp"], **copied}
