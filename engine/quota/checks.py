"""What an admission must pass besides quota: its queue's checks, and the fit on real nodes."""

from collections.abc import Sequence

from reckon.events.queues import QuotaQueueSeen, RequireFit
from reckon.projections.cluster import Cluster


def required_checks(queue: QuotaQueueSeen, flavors: set[str]) -> tuple[str, ...]:
    applies = (rule for rule in queue.checks if not rule.flavors or flavors & set(rule.flavors))
    return tuple(sorted({rule.check for rule in applies}))


def fit_waived(cluster: Cluster, flavors: Sequence[str] = (), checks: Sequence[str] = ()) -> str:
    """Why quota is granted without there being room, if it is. Where nodes come on demand, they
    come only for pods that exist."""
    queues, chosen = cluster.queues, cluster.now.settings.require_fit
    stated = {each.require_fit: each for each in filter(None, map(queues.flavors.get, flavors))}
    if RequireFit.ALWAYS in stated:
        return ""
    if RequireFit.NEVER in stated:
        return f"requireFit is never for flavor {stated[RequireFit.NEVER].name}"
    if chosen is not RequireFit.AUTO and RequireFit.AUTO not in stated:
        return "requireFit is never" if chosen is RequireFit.NEVER else ""
    for check in filter(None, map(queues.checks.get, checks)):
        if check.provisions:
            return f"requireFit is auto, and AdmissionCheck {check.name} provisions nodes"
    found = (f"requireFit is auto, and there is {each.name}" for each in queues.autoscalers.all())
    return next(found, "")
