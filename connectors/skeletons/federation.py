"""Members, and what marks a job as one for a member, or as a copy."""

from reckon.connectors import kinds
from reckon.connectors.client import Json
from reckon.connectors.dialects.selectors import selector_text
from reckon.connectors.dialects.spelling import present
from reckon.connectors.dialects.status import Status
from reckon.connectors.dialects.volcano import QUEUE_NAME
from reckon.connectors.dispatch import marks
from reckon.connectors.dispatch.catalog import PORTABLES
from reckon.connectors.dispatch.volcano import SHOWN
from reckon.connectors.jobs.names import annotations_of
from reckon.connectors.skeletons import fields
from reckon.connectors.skeletons.kin import Kin
from reckon.events.batch import BATCH_KIND, BatchJobSeen
from reckon.events.federation import CopyStatus, MemberListSeen, MemberSeen
from reckon.events.job_status import JobStatus
from reckon.events.jobs import JobSeen
from reckon.events.routes import Route


def member(seen: MemberSeen, _: Kin) -> Json:
    metadata, status = {"labels": dict(seen.labels)}, fields.standing(seen.standing)
    if seen.implied:
        source = {"clusterSource": {"kubeConfig": {"location": seen.name}}}
        return fields.manifest(kinds.MULTIKUEUE_CLUSTER, seen, metadata, spec=source, status=status)
    spec = present(
        cost=fields.UNREADABLE if seen.problem else seen.cost,
        caps=[
            present(queue=cap.queue) | {"resources": fields.quantities(cap.resources)}
            for cap in seen.caps
        ],
        drain=seen.drain,
        evict=seen.evict,
        fenced=seen.fenced,
    )
    return fields.manifest(kinds.MEMBER_CLUSTER, seen, metadata, spec=spec, status=status)


def member_list(seen: MemberListSeen, _: Kin) -> Json:
    return fields.manifest(kinds.MULTIKUEUE_CONFIG, seen, spec={"clusters": list(seen.members)})


def marked(job: Json, seen: JobSeen | BatchJobSeen) -> Json:
    """Adds to the skeleton of a job."""
    portable = PORTABLES[seen.kind if isinstance(seen, JobSeen) else BATCH_KIND]
    metadata, notes = job["metadata"], {}
    if route := seen.route:
        notes = _wishes(route)
        metadata |= present(creationTimestamp=fields.time(route.created_ms))
        portable.routed.turn(job, True)
        if isinstance(seen, BatchJobSeen) and seen.state.phase:
            status = job["status"]
            status["controlledResources"] = status.get("controlledResources", {}) | SHOWN
    if copy := seen.copy:
        notes = {marks.HUB: copy.hub, marks.ORIGIN: copy.origin, marks.ATTEMPT: str(copy.attempt)}
        portable.held.turn(job, not copy.started)
        if copy.status != JobStatus():
            shown = Status({}, 0, copy.status.started_ms, portable.kind.api_version)
            portable.write_status(shown, job, CopyStatus(copy.status))
            job["status"] = shown.fields
    metadata |= present(annotations=annotations_of(job) | notes)
    return job


def _wishes(route: Route) -> Json:
    notes = {
        marks.SELECTOR: selector_text(route.selector),
        marks.PREFERENCE: ",".join(route.preferred),
        marks.MOVE_AFTER: fields.duration(route.move_after_ms),
        marks.CLUSTER: route.cluster,
        QUEUE_NAME: route.share_queue,
    }
    return present(**notes)
