"""Turns of phrase that `why` and `simulate` share."""

from collections.abc import Mapping, Sequence

from reckon.audit.past import Removal, when
from reckon.audit.times import format_time
from reckon.events.decisions import Evicted, Released
from reckon.events.reasons import amount
from reckon.events.workloads import Ground

MOST_NAMED = 4

GROUNDS = {
    Ground.PRIORITY: "the other comes first in their queue",
    Ground.RECLAIM: "its queue had borrowed what the other's owns",
    Ground.BORROWING: "the other has a higher priority, and borrows from the same cohort",
    Ground.FAIR_SHARE: "its side had more than its fair share",
    Ground.QUEUE_STOPPED: "its ClusterQueue was stopped",
    Ground.LOCAL_QUEUE_STOPPED: "its LocalQueue was stopped",
    Ground.DEACTIVATED: "it was deactivated",
    Ground.CHECK: "an admission check asked for another try",
    Ground.NOT_STARTED: "its pods were not all ready in time",
    Ground.NOT_RECOVERED: "its pods were not all ready again in time",
    Ground.RECALLED: "its job had left the member cluster that it was given",
}


def some(names: Sequence[str]) -> str:
    more = f" and {len(names) - MOST_NAMED} more" if len(names) > MOST_NAMED else ""
    return ", ".join(names[:MOST_NAMED]) + more


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def quantities(resources: Mapping[str, int]) -> dict[str, str]:
    return {name: amount(name, units) for name, units in sorted(resources.items()) if units}


def victim_name(decision: Evicted | Released) -> str:
    """A lone pod's workload goes by its UID, and an automatic group by its controller's."""
    if isinstance(decision, Evicted) and decision.ticket:
        return f"{decision.ticket.namespace}/{decision.ticket.name}"
    pods = decision.pods if isinstance(decision, Evicted) else decision.deleted
    if pods and ("/" not in decision.workload or "/podgroup-" in decision.workload):
        return some([f"{pod.namespace}/{pod.name}" for pod in pods])
    return decision.workload


def circumstances(removal: Removal) -> str:
    """Continues "It was evicted ..."."""
    round, decision = removal
    if isinstance(decision, Released):
        seconds = decision.partial_ms // 1000
        return f"{when(round)}, because its gang had been below its minimum for {seconds}s."
    ground = f"Ground: {decision.ground} ({GROUNDS.get(decision.ground, 'see its status')})."
    if decision.asked:
        ground += f" It was given notice until {format_time(decision.deadline_ms)}."
    if (by := decision.by) is None:
        return f"{when(round)}. {ground}"
    queue = f", queue {by.queue}" if by.queue else ""
    return f"{when(round)} by {by.namespace}/{by.name} (priority {by.priority}{queue}). {ground}"
