"""Asking each lifecycle that may have moved for its next step."""

from collections.abc import Callable, Iterator
from itertools import islice

from reckon.engine.faults import TurnOf
from reckon.engine.lifecycles import (
    batch,
    copies,
    errands,
    finalizers,
    flows,
    jobs,
    members,
    pins,
    pod_jobs,
    provisioning,
    schedules,
    tickets,
)
from reckon.engine.restraint import Restraint
from reckon.events.steps import Step
from reckon.projections.cluster import Cluster
from reckon.projections.lifecycles.docket import MOST_STEPS

# Each answers None for a subject that is not of its kind.
Machine = Callable[[Cluster, str], Step | None]

MACHINES: tuple[Machine, ...] = (
    jobs.next_step,
    errands.next_step,
    copies.next_step,
    pod_jobs.next_step,
    finalizers.step,
    tickets.step,
    provisioning.step,
    members.step,
    batch.next_step,
    schedules.next_step,
    flows.next_step,
    pins.step,
)


def steps(cluster: Cluster, restraint: Restraint) -> list[Step]:
    return list(islice(_steps(cluster, restraint), MOST_STEPS))


def next_step(cluster: Cluster, subject: str) -> Step | None:
    if subject in cluster.quarantine.lifecycles:
        return None
    with TurnOf(cluster, lifecycle=subject):
        return next(filter(None, (each(cluster, subject) for each in MACHINES)), None)


def _steps(cluster: Cluster, restraint: Restraint) -> Iterator[Step]:
    for subject in sorted(filter(cluster.scope.has_subject, cluster.docket.touched)):
        setback = cluster.docket.setbacks.get(subject)
        resting = setback is not None and setback.retry_ms > cluster.now.time_ms
        idle = not resting and not cluster.open.concerning(Step, subject)
        if idle and (step := next_step(cluster, subject)) and restraint.allows([step]):
            yield step
