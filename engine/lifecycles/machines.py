"""Asking each lifecycle that may have moved for its next step."""

from collections.abc import Callable, Iterator
from itertools import islice

from reckon.engine.lifecycles import (
    batch,
    finalizers,
    flows,
    jobs,
    pod_jobs,
    provisioning,
    schedules,
    tickets,
)
from reckon.events.steps import Step
from reckon.projections.cluster import Cluster
from reckon.projections.lifecycles.docket import MOST_STEPS

# Each answers None for a subject that is not of its kind.
Machine = Callable[[Cluster, str], Step | None]

MACHINES: tuple[Machine, ...] = (
    jobs.next_step,
    pod_jobs.next_step,
    finalizers.step,
    tickets.step,
    provisioning.step,
    batch.next_step,
    schedules.next_step,
    flows.next_step,
)


def steps(cluster: Cluster) -> list[Step]:
    return list(islice(_steps(cluster), MOST_STEPS))


def _steps(cluster: Cluster) -> Iterator[Step]:
    for subject in sorted(filter(cluster.scope.has_subject, cluster.docket.touched)):
        setback = cluster.docket.setbacks.get(subject)
        resting = setback is not None and setback.retry_ms > cluster.now.time_ms
        if not resting and not cluster.open.concerning(Step, subject):
            yield from islice(filter(None, (each(cluster, subject) for each in MACHINES)), 1)
