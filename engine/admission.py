"""Whether a workload may try for nodes at all."""

from collections import Counter
from collections.abc import Mapping

from msgspec.structs import replace

from reckon.engine.eviction.by_share import ShareRule
from reckon.engine.eviction.planner import Goal, plan
from reckon.engine.quota.checks import fit_waived
from reckon.engine.quota.limits import over_quota
from reckon.engine.trial import Trial
from reckon.events.observations import GroupSeen
from reckon.events.reasons import Cause, Reason, amount
from reckon.events.settings import Division
from reckon.projections.cluster import Cluster
from reckon.projections.demand import Survey
from reckon.projections.quota.accounts import Key
from reckon.projections.quota.ledger import unflavored
from reckon.projections.quota.prices import class_of
from reckon.projections.standing import may_preempt
from reckon.projections.workloads import Shortfall, Workload

LARGEST_GANG = 20_000


def refuse_admission(trial: Trial, workload: Workload, group: GroupSeen) -> Reason | None:
    """A group is admitted, pods or no pods, once its minimum resources are free and unreserved,
    or could be made so by evicting. Nobody is evicted until it has pods that would then fit."""
    cluster = trial.cluster
    if group.unsupported:
        return Reason(Cause.UNSUPPORTED, " and ".join(group.unsupported))
    if group.minimum.count > LARGEST_GANG:
        return Reason(Cause.TOO_LARGE, needed=group.minimum.count, found=LARGEST_GANG)
    if reason := _over_namespace_quota(cluster, group):
        return reason
    assert workload.account is not None
    account, waived = cluster.books.ledger[workload.account], fit_waived(cluster)
    wanted = Counter(group.min_resources) - workload.held

    def lack(amounts: Mapping[Key, int]) -> Reason | None:
        reason = over_quota(cluster, account, amounts)
        if waived:
            return reason if reason and reason.cause is not Cause.OVER_SHARE else None
        return reason or _over_cluster(trial, wanted)

    goal = Goal(unflavored(wanted), lambda amounts: lack(amounts) is None)
    reason = lack(goal.least)
    if reason and cluster.now.settings.shares.evicts and may_preempt(cluster, workload):
        rule = ShareRule(trial, workload, goal.least, surplus=False)
        reason = None if plan(trial, [rule], goal) else reason
    if reason and is_divided(cluster, workload):
        beyond = not waived and any(_exceeds(cluster, *each) for each in wanted.items())
        return replace(reason, hopeless=beyond or reason.cause is Cause.OVER_LIMIT)
    return reason


def is_divided(cluster: Cluster, workload: Workload) -> bool:
    """Whether what it asks for makes other queues' shares smaller."""
    by_weight = cluster.now.settings.shares.division is Division.BY_WEIGHT
    return by_weight and workload.account is not None and cluster.queues.shares.any


def is_of_nodes(cluster: Cluster, resource: str) -> bool:
    """Whether the nodes' totals say how much there is of it, as they do not of devices."""
    return not (cluster.devices.serves(resource) or class_of(resource))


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


def unreserved(cluster: Cluster, resource: str, reserved: Mapping[str, int]) -> int:
    """How much of the cluster may still be promised to groups."""
    total, percent = cluster.nodes.total[resource], cluster.now.settings.shares.overcommit_percent
    if percent is None:
        return total
    extra = total * (percent - 100) // 100
    return max(0, cluster.nodes.total_free[resource] + extra - reserved.get(resource, 0))


def _over_cluster(trial: Trial, wanted: Mapping[str, int]) -> Reason | None:
    for resource, asked in wanted.items():
        free = unreserved(trial.cluster, resource, trial.reserved)
        if asked > free and is_of_nodes(trial.cluster, resource):
            return Reason(Cause.NOT_ADMITTED, resource, asked, free)
    return None


def _exceeds(cluster: Cluster, resource: str, asked: int) -> bool:
    return asked > cluster.nodes.total[resource] and is_of_nodes(cluster, resource)


def _over_namespace_quota(cluster: Cluster, group: GroupSeen) -> Reason | None:
    if not cluster.now.settings.shares.namespace_quotas:
        return None
    for quota in cluster.queues.namespace_quotas.within(group.namespace):
        for resource, wanted in group.min_resources.items():
            if wanted > quota.left.get(resource, wanted):
                return Reason(
                    Cause.NAMESPACE_QUOTA,
                    f"Its minResources asks for {amount(resource, wanted)} {resource}, more than"
                    f" ResourceQuota {quota.name} has left.",
                )
    return None
