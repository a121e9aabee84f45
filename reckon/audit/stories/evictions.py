"""The rule that allowed an eviction, and both sides' shares when it was decided."""

from collections.abc import Iterator

import msgspec

from reckon.audit.hindsight import Hindsight, Then
from reckon.audit.names import Name, queue_name
from reckon.audit.past import Removal
from reckon.audit.queues import Figures, figures, forest, in_words, title
from reckon.audit.remedies.changes import workload_name
from reckon.audit.times import format_time
from reckon.events.decisions import Dispatched, Evicted, Held, QueueKind
from reckon.events.queues import Preempt
from reckon.events.workloads import Ground
from reckon.projections.cluster import Cluster
from reckon.projections.quota.accounts import Account, Key
from reckon.projections.standing import priority
from reckon.projections.workloads import Workload

_POLICIES = {
    Preempt.NEVER: "Never",
    Preempt.LOWER: "LowerPriority",
    Preempt.LOWER_OR_NEWER: "LowerOrNewerEqualPriority",
    Preempt.ANY: "Any",
}


class Side(msgspec.Struct, rename="camel"):
    """A workload and its queue, just before the eviction."""

    workload: Name
    priority: int
    queue: Name | None = None
    share: int | None = None  # In thousandths, as in `get queues`.
    figures: list[Figures] = []  # Of the resources that the two were contesting.


class Eviction(msgspec.Struct, rename="camel"):
    round: int
    time: str
    ground: Ground
    rule: str  # The setting that allowed it. Empty if nobody preempted.
    victim: Side
    preemptor: Side | None


def eviction(removal: Removal, hindsight: Hindsight) -> tuple[Eviction, list[str]] | None:
    """With its sentences. None for a gang that was released, or a round that is out of reach."""
    round, decision = removal
    if not isinstance(decision, Evicted) or (then := hindsight.then(round.number)) is None:
        return None
    cluster = then.state.clusters[decision.cluster]
    victim = cluster.workloads[decision.workload]
    home, by = _preemptor(then, cluster, decision.by.workload) if decision.by else (cluster, None)
    keys = _contested(then, cluster, victim, decision.by.workload if decision.by else None)
    sides = _side(cluster, victim, keys), _side(home, by, keys) if by else None
    rule = _rule(cluster, decision.ground, by, victim) if by else ""
    found = Eviction(round.number, format_time(round.time_ms), decision.ground, rule, *sides)
    return found, list(_sentences(found, victim, by)) if by else []


def _preemptor(then: Then, cluster: Cluster, key: str) -> tuple[Cluster, Workload]:
    """A hub's job has no workload in the member until the round in which it preempts is folded."""
    for each in then.decisions:
        if isinstance(each, Dispatched) and each.workload == key:
            hub = then.state.clusters[each.hub]
            return hub, hub.workloads[each.turn]
    return cluster, cluster.workloads[key]


def _sentences(found: Eviction, victim: Workload, by: Workload) -> Iterator[str]:
    assert found.preemptor is not None
    priorities = f"Its priority was {found.victim.priority}, against {found.preemptor.priority}."
    yield f"The rule: {found.rule}. {priorities}"
    sides = {by.account: found.preemptor, victim.account: found.victim}
    for id in dict.fromkeys(filter(None, (victim.account, by.account))):
        side, whose = sides[id], "its own" if id == victim.account else "the other's"
        said = [in_words(id.kind, each, past=True) for each in side.figures]
        said += [] if side.share is None else [f"had a share of {side.share / 1000:g}"]
        if said:
            yield f"  Just before, {title(id)} ({whose}) {'; '.join(said)}."


def _account(cluster: Cluster, workload: Workload) -> Account | None:
    return cluster.books.ledger[workload.account] if workload.account else None


def _contested(then: Then, cluster: Cluster, victim: Workload, by: str | None) -> list[Key]:
    """What the preemptor was then given a hold on, and the victim's queue was using."""
    holds = (d for d in then.decisions if isinstance(d, Held) and d.workload == by)
    held = {(each.flavor, name) for hold in holds for each in hold.quota for name in each.resources}
    account = _account(cluster, victim)
    used = {key for key, n in account.used.items() if n and key[1] != "pods"} if account else set()
    keys = (held & used) or used
    borrowed = {key for key in keys if account and key in account.quota and account.borrows(key)}
    return sorted(borrowed or keys)


def _side(cluster: Cluster, workload: Workload, keys: list[Key]) -> Side:
    side = Side(workload_name(workload), priority(cluster, workload))
    if account := _account(cluster, workload):
        side.queue = queue_name(account.id)
        side.share = next((facts.share for id, facts in forest(cluster) if id == account.id), None)
        side.figures = [figures(cluster, account, key) for key in keys]
    return side


def _rule(cluster: Cluster, ground: Ground, by: Workload, victim: Workload) -> str:
    id = by.account
    queue = cluster.queues.quotas.get(id.name) if id and id.kind is QueueKind.QUOTA else None
    if queue is None:
        if ground is Ground.RECLAIM:
            return "the reclaim action is on, and its queue was reclaimable"
        higher = priority(cluster, by) > priority(cluster, victim)
        return f"the preempt action is on, and goes by {'priority' if higher else 'share'}"
    policy, has = queue.preemption, f"ClusterQueue {queue.name} has"
    if ground is Ground.PRIORITY:
        return f"{has} preemption.withinClusterQueue: {_POLICIES[policy.within]}"
    if ground is Ground.BORROWING:
        limit = policy.borrowing_threshold
        up_to = "" if limit is None else f", up to priority {limit}"
        return f"{has} preemption.borrowWithinCohort: LowerPriority{up_to}"
    fair = "fair sharing is on, and " if ground is Ground.FAIR_SHARE else ""
    return f"{fair}{has} preemption.reclaimWithinCohort: {_POLICIES[policy.reclaim]}"
