"""What the brakes hold back, worked out afresh by the very code that would decide it."""

from collections.abc import Iterable, Iterator

from reckon.engine import upkeep
from reckon.engine.diagnosis import diagnose
from reckon.engine.lifecycles import machines
from reckon.engine.memo import ClusterMemo
from reckon.engine.restraint import Restraint
from reckon.events.decisions import Decision
from reckon.projections.cluster import Cluster
from reckon.projections.workloads import Workload


def withheld(
    cluster: Cluster, workloads: Iterable[Workload], subjects: Iterable[str]
) -> Iterator[Decision]:
    """Each is given its turn as if it went first, so two preemptors may name the same victim."""
    memo, restraint = ClusterMemo(), Restraint(cluster)
    for workload in workloads:
        if workload.ticket or workload.pending:
            yield from diagnose(cluster, memo, workload).withheld
        if not workload.ticket and (release := upkeep.release(cluster, workload)):
            restraint.allows([release])
    for subject in subjects:
        if step := machines.next_step(cluster, subject):
            restraint.allows([step])
    yield from restraint.withheld
