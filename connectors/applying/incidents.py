"""Tripping a brake, telling of a quarantine, and minding a brake that came after a decision."""

import logging

from reckon.connectors.applying.gateway import Gateway
from reckon.connectors.applying.poster import EventPoster
from reckon.connectors.applying.step_writer import Writers
from reckon.connectors.client import CONFLICT, ApiError
from reckon.connectors.dialects.brake import brake_body
from reckon.connectors.kinds import BRAKE
from reckon.events.decisions import Decision, Evicted
from reckon.events.incidents import CAP_BRAKE, BrakeSeen, BrakeTripped, Pause, Quarantined
from reckon.events.settings import Settings
from reckon.projections import quarantine
from reckon.projections.cluster import Cluster
from reckon.projections.tolls import toll

logger = logging.getLogger(__name__)


async def trip(gateway: Gateway, _: EventPoster, __: Settings, step: BrakeTripped) -> None:
    logger.error("evictions are paused until `reckon resume`. %s", step.reason)

    async def attempt(_: bool) -> None:
        try:
            await gateway.create(BRAKE, "", brake_body(step.subject, Pause.EVICTIONS, step.reason))
        except ApiError as error:
            if error.status != CONFLICT:
                raise
            # The log must have the object before it hears that this step is done.
            if found := await gateway.find(BRAKE, "", step.subject):
                gateway.mirror.answered(BRAKE, found)

    await gateway.urgently(attempt)


async def tell(_: Gateway, poster: EventPoster, __: Settings, step: Quarantined) -> None:
    for pod in step.about if step.workload else ():
        poster.post(pod, "Quarantined", quarantine.wording(step), warning=True)


def brake_against(cluster: Cluster, decision: Decision) -> BrakeSeen | None:
    """One that has come since the decision, as while no connector ran.

    The cap's own does not count, since what was decided before that was within the cap.
    """
    brakes = cluster.brakes.objects
    brake = next((each for each in brakes.values() if each.name != CAP_BRAKE), None)
    if brake is None:
        return None
    if isinstance(decision, Evicted):
        if decision.asked:  # The scheduler withdraws a notice.
            return None
        return None if _has_begun(cluster, decision) else brake
    return brake if toll(cluster, decision) else None


def _has_begun(cluster: Cluster, eviction: Evicted) -> bool:
    """What is left of a gang that has begun to go is of no use to anybody."""
    workload = cluster.workloads.get(eviction.workload)
    if ticket := workload and workload.ticket:
        shrunk = eviction.shrunk is not None and ticket.seen.admission == eviction.shrunk
        return shrunk or not eviction.ticket or ticket.seen.evicted_ms is not None
    pods = (cluster.pods.get(ref.uid) for ref in eviction.pods)
    return eviction.whole and any(pod is None or pod.seen.terminating for pod in pods)


WRITERS: Writers = {BrakeTripped: trip, Quarantined: tell}
