"""Nobody is evicted twice, nothing protected for another's sake, and no gang by halves."""

from collections import Counter
from collections.abc import Iterator

from reckon.engine.invariants.changes import Changes
from reckon.events.decisions import Evicted
from reckon.events.policies import BudgetSeen
from reckon.events.workloads import Admission
from reckon.projections.cluster import Cluster
from reckon.projections.matching import meets_all
from reckon.projections.standing import may_preempt, started_ms
from reckon.projections.tickets import Ticket
from reckon.projections.workloads import ACTIVE, LIVE, PLACED, Pod, Stage, Workload


def unfit(cluster: Cluster, changes: Changes) -> Iterator[str]:
    times = Counter(ref.uid for each in changes.evicted for ref in (*each.pods, each.ticket) if ref)
    for eviction in changes.evicted:
        workload = cluster.workloads[eviction.workload]
        for ref in eviction.pods:
            pod, name = workload.members.get(ref.uid), f"pod {ref.namespace}/{ref.name}"
            if times[ref.uid] > 1 or (pod and pod.stage is Stage.LEAVING):
                yield f"{name} is evicted twice"
            elif pod is None or pod.stage not in ACTIVE:
                yield f"{name} is evicted, and is no running member of {workload.key}"
        if (ticket := workload.ticket) and not is_resumed(cluster, eviction):
            if ticket.admission is None:
                yield f"{workload.key} is evicted, and has no quota"
            elif ticket.leaving or ticket.evicting or times[ticket.seen.uid] > 1:
                yield f"{workload.key} is evicted twice"


def is_resumed(cluster: Cluster, eviction: Evicted) -> bool:
    """Whether it only deletes pods that an earlier one, which was judged then, could not."""
    ticket = cluster.workloads[eviction.workload].ticket
    earlier = ticket.unfinished if ticket and not eviction.ticket else None
    return earlier is not None and set(eviction.pods) <= set(earlier.pods)


def violations(cluster: Cluster, changes: Changes) -> Iterator[str]:
    for eviction in changes.evicted:
        workload = cluster.workloads[eviction.workload]
        yield from _broken(workload, eviction)
        if eviction.by:
            yield from _protected(cluster, workload, eviction)
            preemptor = cluster.workloads.get(eviction.by.workload)
            abroad = any(held.workload == eviction.by.workload for held, _ in changes.abroad)
            if not (abroad or (preemptor and may_preempt(cluster, preemptor))):
                yield f"{workload.key} is evicted for {eviction.by.workload}, which may not preempt"
    going = [cluster.pods[ref.uid] for each in changes.evicted if each.by for ref in each.pods]
    for namespace in sorted({pod.seen.namespace for pod in going}):
        for budget in cluster.queues.budgets.within(namespace):
            yield from _over_budget(cluster, budget, going)


def _broken(workload: Workload, eviction: Evicted) -> Iterator[str]:
    going = {ref.uid for ref in eviction.pods}
    staying = [pod for pod in workload.in_stage(*ACTIVE) if pod.seen.uid not in going]
    if eviction.whole:
        if staying:
            yield f"{workload.key} is evicted whole, but for pod {staying[0].seen.name}"
    elif workload.disruption and workload.disruption.indivisible:
        yield f"{workload.key} loses only some pods, and is to go whole or not at all"
    elif workload.ticket:
        yield from _shrunk_too_far(workload.key, workload.ticket, eviction.shrunk, staying)
    else:
        before = Counter(pod.seen.membership.role for pod in workload.in_stage(*PLACED))
        for (_, role), count in workload.retirees.items():
            before[role] += count
        lost = Counter(workload.members[uid].seen.membership.role for uid in going)
        left, minimum = before - lost, workload.minimum
        if left.total() < minimum.count:
            yield f"gang {workload.key} is left with {left.total()} of its {minimum.count} pods"
        for role, count in ((each.role, each.count) for each in minimum.roles):
            if lost[role] and left[role] < count:
                yield f"gang {workload.key} is left with {left[role]} of its {count} {role}"


def _shrunk_too_far(
    key: str, ticket: Ticket, shrunk: Admission | None, staying: list[Pod]
) -> Iterator[str]:
    counts = {each.pod_set: each.count for each in (shrunk.assignments if shrunk else ())}
    running = Counter(ticket.assignment(pod.seen.membership.role) for pod in staying)
    for pod_set in ticket.seen.pod_sets:
        before, count = ticket.assignment(pod_set.name), counts.get(pod_set.name, 0)
        if before and count != before.count:
            least = pod_set.count if pod_set.min_count is None else pod_set.min_count
            if count < least:
                yield f"{key} is left with {count} of its {least} {pod_set.name}"
            if running[before] > count:
                yield f"{key} is shrunk to {count} {pod_set.name}, and keeps {running[before]}"


def _protected(cluster: Cluster, workload: Workload, eviction: Evicted) -> Iterator[str]:
    pods = [workload.members[ref.uid].seen for ref in eviction.pods]
    stated = [each for each in (workload.disruption, *(pod.disruption for pod in pods)) if each]
    if any(each.protected or each.critical for each in stated):
        yield f"{workload.key} is evicted, and is protected"
    settings = cluster.now.settings
    if not workload.ticket and any(pod.scheduler not in settings.scheduler_names for pod in pods):
        yield f"{workload.key} is evicted, and is another scheduler's"
    least_ms = max((settings.min_run_ms, *(each.min_run_ms for each in stated)))
    if least_ms and cluster.now.time_ms < started_ms(workload) + least_ms:
        yield f"{workload.key} is evicted before it has run for {least_ms} ms"


def _over_budget(cluster: Cluster, budget: BudgetSeen, going: list[Pod]) -> Iterator[str]:
    def covered(pod: Pod) -> bool:
        here = pod.seen.namespace == budget.namespace
        return here and budget.selector is not None and meets_all(pod.seen.labels, budget.selector)

    if lost := sum(pod.stage is Stage.RUNNING for pod in filter(covered, going)):
        stages = [pod.stage for pod in filter(covered, cluster.pods.values())]
        expected = max(budget.expected, sum(stage in LIVE for stage in stages))
        count = (budget.count * expected + 99) // 100 if budget.percent else budget.count
        needed = count if budget.must_stay else expected - count
        if (left := stages.count(Stage.RUNNING) - lost) < needed:
            yield f"budget {budget.name} is left with {left} of its {needed} pods"
