"""Whether a workload may try for nodes at all."""

from collections import Counter

from msgspec.structs import replace

from reckon.engine.trial import Trial
from reckon.events.observations import GroupSeen
from reckon.events.reasons import Cause, Reason
from reckon.projections.demand import Survey
from reckon.projections.workloads import Shortfall, Workload

LARGEST_GANG = 20_000


def refuse_admission(trial: Trial, group: GroupSeen) -> Reason | None:
    """A group is admitted, pods or no pods, once its minimum resources are free and unreserved."""
    if group.unsupported:
        return Reason(Cause.UNSUPPORTED, " and ".join(group.unsupported))
    if group.minimum.count > LARGEST_GANG:
        return Reason(Cause.TOO_LARGE, needed=group.minimum.count, found=LARGEST_GANG)
    cluster = trial.cluster
    for resource, amount in group.min_resources.items():
        free = max(0, cluster.nodes.total_free[resource] - trial.reserved[resource])
        if amount > free and not cluster.devices.serves(resource):
            return Reason(Cause.NOT_ADMITTED, resource, amount, free)
    return None


def refuse_start(workload: Workload, survey: Survey, short: Shortfall) -> Reason | None:
    """A gang tries for nodes only when enough of its pods are ready to be placed."""
    minimum = workload.minimum
    if short.pods > LARGEST_GANG:
        return Reason(Cause.TOO_LARGE, needed=short.pods, found=LARGEST_GANG)
    ready = Counter(candidate.role for candidate in survey.candidates)
    wanted = {each.role: each.count for each in minimum.roles}
    for role, missing in (("", short.pods), *short.roles):
        lacking = missing - (ready[role] if role else ready.total())
        if lacking <= 0:
            continue
        held_up = [h for h in survey.held_up if role in ("", h[0].seen.membership.role)]
        if len(held_up) >= lacking:
            pod, reason = held_up[0]
            return replace(reason, member=pod.seen.name) if minimum.count > 1 else reason
        needed = wanted[role] if role else workload.placed + missing
        return Reason(Cause.TOO_FEW_PODS, role, needed, needed - lacking + len(held_up))
    return None
