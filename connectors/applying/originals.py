"""The hub's steps: saying where a job has gone, what its copy does, and how the members stand."""

from functools import partial

from reckon.connectors.applying import job_tickets
from reckon.connectors.applying.gateway import Gateway, Stale
from reckon.connectors.applying.poster import EventPoster
from reckon.connectors.applying.step_writer import Writers
from reckon.connectors.applying.tickets import edit_ticket, holds_quota
from reckon.connectors.client import CONFLICT, ApiError, Json
from reckon.connectors.dialects.kueue import check_status
from reckon.connectors.dialects.kueue.workload_status import CLUSTER_NAME
from reckon.connectors.dialects.status import Status
from reckon.connectors.dialects.wire import without_nulls
from reckon.connectors.dispatch import marks, routing
from reckon.connectors.dispatch.catalog import PORTABLES
from reckon.connectors.jobs.names import annotations_of
from reckon.connectors.jobs.reading import blaming_the_job
from reckon.connectors.kinds import ADMISSION_CHECK, MEMBER_CLUSTER, MULTIKUEUE_CLUSTER
from reckon.connectors.retry import persist
from reckon.events.federation import DispatchReported, Judged, StandingReported, StatusReturned
from reckon.events.settings import Settings
from reckon.events.values import Ref
from reckon.events.workloads import Answer, WorkloadSeen

_JUDGED = {
    Judged.MEMBER: MEMBER_CLUSTER,
    Judged.IMPLIED_MEMBER: MULTIKUEUE_CLUSTER,
    Judged.CHECK: ADMISSION_CHECK,
}


async def report(
    gateway: Gateway, poster: EventPoster, _: Settings, step: DispatchReported
) -> None:
    kind, ref = PORTABLES[step.job.kind].kind, step.job.ref

    def change(job: Json) -> Json:
        if not routing.is_routed(job):
            raise Stale(f"{kind.name} {ref.name} is no longer for a member")
        notes = {key: text for key, text in annotations_of(job).items() if key != marks.CLUSTER}
        notes |= {marks.CLUSTER: step.member} if step.member else {}
        return job | {"metadata": job["metadata"] | ({"annotations": notes or None})}

    await job_tickets.edit(gateway, kind, ref, change)
    if step.ticket and step.member:
        await _assign(gateway, step, step.ticket)
    if step.message:
        reason = "Dispatched" if step.member else "NotDispatched"
        poster.post(ref, reason, step.message, warning=False, kind=kind)


async def _assign(gateway: Gateway, step: DispatchReported, ticket: Ref) -> None:
    def clear(_: WorkloadSeen, status: Status) -> None:
        """Kueue's definition lets the name be removed and set, but not changed."""
        if status.fields.get(CLUSTER_NAME) != step.member:
            status.fields.pop(CLUSTER_NAME, None)

    def assign(seen: WorkloadSeen, status: Status) -> None:
        if not holds_quota(seen):
            raise Stale(f"Workload {ticket.name} has lost its quota")
        status.fields.pop("nominatedClusterNames", None)
        status.fields[CLUSTER_NAME] = step.member
        if step.check:
            check_status.answer(status, step.check, Answer.READY, step.message)

    for edit in (clear, assign):
        await edit_ticket(gateway, ticket, edit)


async def show(gateway: Gateway, _: EventPoster, __: Settings, step: StatusReturned) -> None:
    portable, ref = PORTABLES[step.job.kind], step.job.ref

    async def attempt(_: bool) -> None:
        kind = gateway.mirror.served(portable.kind)
        job = await job_tickets.read_existing(gateway, kind, ref)
        if not routing.is_routed(job):
            raise Stale(f"{kind.name} {ref.name} is no longer for a member")
        if gateway.mirror.version(ref.uid) != job["metadata"]["resourceVersion"]:
            raise ApiError(CONFLICT, f"{kind.name} {ref.name} changed while it was being read")
        found = without_nulls(job.get("status") or {})
        status = Status(found, 0, gateway.clock.now_ms(), kind.api_version)
        portable.write_status(status, job, step.status)
        if patch := status.patch():
            await gateway.update(kind, ref, {"status": patch}, subresource="status")

    with blaming_the_job():
        await persist(gateway.clock, attempt)


async def judge(gateway: Gateway, _: EventPoster, __: Settings, step: StandingReported) -> None:
    def edit(status: Status) -> None:
        said = step.standing
        status.set_condition("Active", said.active, said.reason, said.message)

    await persist(
        gateway.clock, partial(gateway.edit_status, _JUDGED[step.kind], step.target, edit)
    )


WRITERS: Writers = {
    StandingReported: judge,
    DispatchReported: report,
    StatusReturned: show,
}
