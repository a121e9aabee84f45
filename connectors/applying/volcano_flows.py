"""The steps of CronJobs, JobFlows and JobTemplates. Each can be repeated from its start."""

from functools import partial

from reckon.connectors.applying.gateway import Gateway, Stale
from reckon.connectors.applying.poster import EventPoster
from reckon.connectors.applying.step_writer import Writers
from reckon.connectors.client import CONFLICT, ApiError, Json
from reckon.connectors.dialects.status import difference
from reckon.connectors.dialects.volcano_jobs import cron, flows
from reckon.connectors.dialects.volcano_jobs.owned import is_owned
from reckon.connectors.dialects.wire import read, timestamp
from reckon.connectors.kinds import JOB_FLOW, JOB_TEMPLATE, VOLCANO_CRON_JOB, VOLCANO_JOB, Kind
from reckon.connectors.retry import persist
from reckon.events.flows import (
    FLOW_STEPS,
    FlowAdvanced,
    FlowReported,
    FlowSeen,
    JobTemplateReported,
    MakerHeld,
    OldJobsDeleted,
    ScheduleFellDue,
    ScheduleReported,
    ScheduleSeen,
)
from reckon.events.settings import Settings
from reckon.events.steps import Step
from reckon.events.values import Ref


class _Writer:
    def __init__(self, gateway: Gateway, poster: EventPoster) -> None:
        self._gateway = gateway
        self._poster = poster

    async def attempt(self, step: Step, _: bool) -> None:
        match step:
            case ScheduleFellDue():
                await self._run(step)
            case ScheduleReported():
                await self._read(VOLCANO_CRON_JOB, step.schedule)
                await self._set_status(VOLCANO_CRON_JOB, step.schedule, cron.cron_status(step))
            case FlowAdvanced():
                await self._advance(step)
            case FlowReported():
                await self._report_flow(step)
            case JobTemplateReported():
                await self._read(JOB_TEMPLATE, step.template)
                jobs = {"jobDependsOnList": list(step.jobs)}
                await self._set_status(JOB_TEMPLATE, step.template, jobs)
            case OldJobsDeleted():
                for job in step.jobs:
                    await self._gateway.delete(VOLCANO_JOB, job)
            case MakerHeld():
                kind = JOB_FLOW if step.is_flow else VOLCANO_CRON_JOB
                self._poster.post(step.maker, "Held", step.problem, warning=True, kind=kind)

    async def _run(self, step: ScheduleFellDue) -> None:
        gateway, ref = self._gateway, step.schedule
        obj = await self._read(VOLCANO_CRON_JOB, ref)
        seen = gateway.mirror.get(ref.uid, ScheduleSeen)
        if seen is None or seen.due_ms != step.due_ms:
            raise Stale(f"CronJob {ref.name} has changed, or has had this run")
        typed = read(obj, cron.CronJob)
        time_ms = typed.calendar().latest(step.due_ms, step.time_ms)
        job, deadline_s = cron.run_at(obj, typed, time_ms), typed.spec.starting_deadline_seconds
        late = deadline_s is not None and gateway.clock.now_ms() > time_ms + 1_000 * deadline_s
        if late and not await gateway.find(VOLCANO_JOB, ref.namespace, job["metadata"]["name"]):
            marks = {"annotations": {cron.MISSED: timestamp(time_ms)}}
            await gateway.update(VOLCANO_CRON_JOB, ref, {"metadata": marks})
            message = f"The run of {timestamp(time_ms)} is past startingDeadlineSeconds."
            self._poster.post(ref, "MissSchedule", message, warning=True, kind=VOLCANO_CRON_JOB)
            return
        for running in step.replaced:
            if running.name != job["metadata"]["name"]:
                await gateway.delete(VOLCANO_JOB, running)
        await self._create(VOLCANO_CRON_JOB, ref, job)
        await self._set_status(VOLCANO_CRON_JOB, ref, {"lastScheduleTime": timestamp(time_ms)})

    async def _advance(self, step: FlowAdvanced) -> None:
        gateway, ref = self._gateway, step.flow
        obj = await self._read(JOB_FLOW, ref)
        seen = gateway.mirror.get(ref.uid, FlowSeen)
        if seen is None or not set(step.stages) <= set(seen.stages):
            raise Stale(f"JobFlow {ref.name} has changed")
        for stage in step.stages:
            template = await gateway.find(JOB_TEMPLATE, ref.namespace, stage.template)
            if template is None:
                raise Stale(f"JobTemplate {stage.template} is gone")
            await self._create(JOB_FLOW, ref, flows.stage_job(obj, template, stage))

    async def _report_flow(self, report: FlowReported) -> None:
        gateway, ref = self._gateway, report.flow
        before = (await self._read(JOB_FLOW, ref)).get("status") or {}
        seen, jobs = gateway.mirror.get(ref.uid, FlowSeen), {}
        for state in set(report.states).difference(seen.states if seen else ()):
            if job := await gateway.find(VOLCANO_JOB, ref.namespace, state.job):
                jobs[state.job] = job
        status = flows.flow_status(before, report, jobs, gateway.clock.now_ms())
        await self._set_status(JOB_FLOW, ref, difference(before, status))

    async def _create(self, kind: Kind, maker: Ref, job: Json) -> None:
        """A refusal may quote a template, so its words go to an Event, and not to the log."""
        gateway, name = self._gateway, job["metadata"]["name"]
        try:
            await gateway.create(VOLCANO_JOB, maker.namespace, job)
        except ApiError as error:
            if error.passing:
                raise
            found = None
            if error.status == CONFLICT:
                found = await gateway.find(VOLCANO_JOB, maker.namespace, name)
            if found is None or not is_owned(found, maker.uid):
                self._poster.post(maker, "FailedCreate", str(error), warning=True, kind=kind)
                raise ValueError(
                    f"Job {name} was refused; see the Events of {maker.name}"
                ) from None
            gateway.mirror.answered(VOLCANO_JOB, found)
        else:
            self._poster.post(maker, "Created", f"Created job {name}", warning=False, kind=kind)

    async def _read(self, kind: Kind, ref: Ref) -> Json:
        found = await self._gateway.read(kind, ref)
        if found is None:
            raise Stale(f"{kind.name} {ref.name} is gone")
        return found

    async def _set_status(self, kind: Kind, ref: Ref, patch: Json) -> None:
        await self._gateway.update(kind, ref, {"status": patch}, subresource="status")


async def _write(gateway: Gateway, poster: EventPoster, _: Settings, step: Step) -> None:
    await persist(gateway.clock, partial(_Writer(gateway, poster).attempt, step))


WRITERS: Writers = dict.fromkeys(FLOW_STEPS, _write)
