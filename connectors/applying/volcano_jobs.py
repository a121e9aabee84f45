"""The steps of a Volcano Job. Each reads the job first, and can be repeated from its start."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial

from reckon.connectors.applying.gateway import Gateway, Stale
from reckon.connectors.applying.poster import EventPoster
from reckon.connectors.applying.step_writer import Writers
from reckon.connectors.applying.volcano_equipment import Equipment, Obstacle
from reckon.connectors.client import CONFLICT, ApiError, Json
from reckon.connectors.dialects.status import Status
from reckon.connectors.dialects.volcano_jobs import status as job_status
from reckon.connectors.dialects.volcano_jobs.owned import is_owned
from reckon.connectors.dialects.volcano_jobs.pods import pods_for
from reckon.connectors.dialects.volcano_jobs.spec import Job, defaulted
from reckon.connectors.dialects.wire import read, without_nulls
from reckon.connectors.kinds import COMMAND, POD, VOLCANO_JOB
from reckon.connectors.retry import persist
from reckon.events.batch import (
    BatchCommandClosed,
    BatchJobCounted,
    BatchJobEquipped,
    BatchJobExpired,
    BatchJobMoved,
    BatchJobSeen,
    BatchJobStripped,
    BatchPhase,
    BatchPodsCreated,
    BatchPodsDeleted,
    BatchStep,
)
from reckon.events.observations import PodSeen
from reckon.events.settings import Settings
from reckon.events.values import Ref

PODS_AT_ONCE = 32


class _Writer:
    def __init__(self, gateway: Gateway, poster: EventPoster, step: BatchStep) -> None:
        self._gateway, self._poster, self._step = gateway, poster, step

    async def write(self) -> None:
        """A refusal may quote a template, so its words go to the job's Events, and not the log."""
        try:
            await persist(self._gateway.clock, self._attempt)
        except Obstacle as obstacle:
            self._post("FailedCreate", str(obstacle), warning=True)
            raise
        except ApiError as error:
            creates = isinstance(self._step, BatchPodsCreated | BatchJobEquipped)
            self._post("FailedCreate" if creates else "FailedUpdate", str(error), warning=True)
            cause = f"refused with status {error.status}; see the Events of {self._step.job.name}"
            raise ValueError(cause) from None

    async def _attempt(self, _: bool) -> None:
        gateway, step = self._gateway, self._step
        obj = await gateway.read(VOLCANO_JOB, step.job)
        seen = gateway.mirror.get(step.job.uid, BatchJobSeen)
        if obj is None or seen is None or seen.terminating:
            raise Stale(f"Job {step.job.name} is gone")
        if isinstance(step, BatchJobMoved) and seen.state == step.state:
            return
        if (seen.generation, seen.state) != (step.generation, step.was):
            raise Stale(f"Job {step.job.name} has changed")
        if gateway.mirror.version(seen.uid) != obj["metadata"]["resourceVersion"]:
            raise ApiError(CONFLICT, f"Job {step.job.name} changed while it was being read")
        match step:
            case BatchJobMoved() | BatchJobCounted():
                await self._write_status(obj, seen, step)
            case BatchJobEquipped():
                await Equipment(gateway, obj).provide(step.ranking)
            case BatchJobStripped():
                await Equipment(gateway, obj).remove(step.group)
            case BatchPodsCreated():
                pods = pods_for(defaulted(obj), step.was, step.replicas)
                await self._each([partial(self._create, pod) for pod in pods])
            case BatchPodsDeleted():
                await self._each([partial(self._delete, pod) for pod in step.pods])
            case BatchJobExpired():
                await gateway.delete(VOLCANO_JOB, step.job)

    async def _write_status(
        self, obj: Json, seen: BatchJobSeen, step: BatchJobMoved | BatchJobCounted
    ) -> None:
        status = Status(without_nulls(obj.get("status") or {}), 0, 0, VOLCANO_JOB.api_version)
        state = step.state if isinstance(step, BatchJobMoved) else step.was
        if state != step.was:
            job_status.write_state(status, state, seen.created_ms)
        if not seen.problem:
            job_status.write_counts(status, step.counts)
            job_status.write_resources(status, read(defaulted(obj), Job), step.counts.equipped)
        if patch := status.patch():
            body = {"status": patch}
            obj = await self._gateway.update(VOLCANO_JOB, step.job, body, subresource="status")
        if job_status.read_status(without_nulls(obj)) != (state, step.counts):
            raise ValueError("the API server does not keep the Job's status")
        if seen.problem:
            self._post("InvalidJob", seen.problem, warning=True)
        elif state.action and state.phase in _ACTING and state.phase != step.was.phase:
            self._post("ExecuteAction", f"{state.action}, because of {state.message}")

    async def _each(self, writes: list[Callable[[bool], Awaitable[None]]]) -> None:
        """After a refusal the others are still tried, unless a whole batch is refused."""
        refusals: list[BaseException] = []
        for start in range(0, len(writes), PODS_AT_ONCE):
            batch = map(self._gateway.urgently, writes[start : start + PODS_AT_ONCE])
            answers = await asyncio.gather(*batch, return_exceptions=True)
            refusals += filter(None, answers)
            if all(answers):
                break
        if refusals:
            raise refusals[0]

    async def _create(self, pod: Json, _: bool) -> None:
        gateway, job, name = self._gateway, self._step.job, pod["metadata"]["name"]
        try:
            found = await gateway.create(POD, job.namespace, pod)
        except ApiError as error:
            if error.status != CONFLICT:
                raise
            if (existing := await gateway.find(POD, job.namespace, name)) is None:
                raise
            gateway.mirror.answered(POD, found := existing)
        uid = found["metadata"]["uid"]
        if not is_owned(found, job.uid):
            raise Obstacle(f"there is already a Pod {name}, which is not this job's")
        if gateway.mirror.version(uid) and not gateway.mirror.get(uid, PodSeen):
            raise Obstacle(f"Pod {name} cannot be read")

    async def _delete(self, pod: Ref, _: bool) -> None:
        seen = self._gateway.mirror.get(pod.uid, PodSeen)
        if seen and not seen.terminating:
            await self._gateway.delete(POD, pod)

    def _post(self, reason: str, message: str, warning: bool = False) -> None:
        self._poster.post(self._step.job, reason, message, warning=warning, kind=VOLCANO_JOB)


_ACTING = (
    BatchPhase.RESTARTING,
    BatchPhase.ABORTING,
    BatchPhase.TERMINATING,
    BatchPhase.COMPLETING,
)


async def _write(gateway: Gateway, poster: EventPoster, _: Settings, step: BatchStep) -> None:
    await _Writer(gateway, poster, step).write()


async def _close(gateway: Gateway, _: EventPoster, __: Settings, step: BatchCommandClosed) -> None:
    async def attempt(_: bool) -> None:
        # Watches have no order across kinds, so a command may have come before its job.
        name, namespace = step.missing_job, step.command.namespace
        if name and (job := await gateway.find(VOLCANO_JOB, namespace, name)):
            gateway.mirror.answered(VOLCANO_JOB, job)
            raise Stale(f"Job {name} is there after all")
        await gateway.delete(COMMAND, step.command)

    await persist(gateway.clock, attempt)


WRITERS: Writers = {
    **dict.fromkeys(BatchStep.__subclasses__(), _write),
    BatchCommandClosed: _close,
}
