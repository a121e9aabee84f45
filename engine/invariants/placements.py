"""A pod goes only where it may, once, with its gang, and within what its ticket was given."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from reckon.engine import topology
from reckon.engine.filters import objection
from reckon.engine.invariants.changes import Changes
from reckon.events.decisions import Placed, Placement
from reckon.events.vgpu import VGPU
from reckon.projections.cluster import Cluster
from reckon.projections.tickets import Ticket
from reckon.projections.workloads import ACTIVE, PLACED, Pod, Stage, Workload


def unfit(cluster: Cluster, changes: Changes) -> Iterator[str]:
    return filter(None, (_unfit(cluster, each) for each in changes.placements))


def violations(cluster: Cluster, changes: Changes) -> Iterator[str]:
    for pod, times in Counter(placement.pod for placement in changes.placements).items():
        if times > 1:
            yield f"pod {pod.namespace}/{pod.name} is placed {times} times"
    first = {decision.workload: decision for decision in reversed(changes.placed)}
    for key, decision in first.items():
        yield from _partial(cluster, cluster.workloads[key], decision)
    by_workload: dict[str, list[Placement]] = defaultdict(list)
    for decision in changes.placed:
        by_workload[decision.workload] += decision.placements
    for key, own in by_workload.items():
        workload = cluster.workloads[key]
        yield from topology.violations(cluster, workload, own)
        if workload.ticket:
            new = [cluster.pods[each.pod.uid] for each in own]
            yield from _not_admitted(key, workload.ticket, [*workload.in_stage(*ACTIVE), *new])
    for release in changes.released:
        if not cluster.workloads[release.workload].partial:
            yield f"gang {release.workload} is released, and is not partial"


def _unfit(cluster: Cluster, placement: Placement) -> str:
    where = f"pod {placement.pod.namespace}/{placement.pod.name} is placed on {placement.node}"
    pod, node = cluster.pods.get(placement.pod.uid), cluster.nodes.get(placement.node)
    if pod is None or pod.stage is not Stage.PENDING:
        return f"{where}, and is not pending"
    if node is None or node.seen is None:
        return f"{where}, which does not exist"
    seen = pod.seen
    if seen.scheduler not in cluster.now.settings.scheduler_names or seen.gates:
        return f"{where}, and is gated or another scheduler's"
    if seen.unsupported:
        return f"{where}, ignoring {seen.unsupported[0]}"
    if seen.requests != placement.requests:
        return f"{where} with other requests than its own"
    if {claim.claim for claim in seen.claims} - {"", *(grant.name for grant in placement.claims)}:
        return f"{where} without all of its claims"
    if seen.vgpu and _cards(placement) != {ask.request: ask.count for ask in seen.vgpu.asks}:
        return f"{where} without the cards that its containers ask for"
    found = objection(seen.constraints, node.seen)
    return f"{where}, a node {found}" if found else ""


def _cards(placement: Placement) -> dict[str, int]:
    """How many distinct ones each container is given."""
    given = (each for grant in placement.claims for each in grant.allocation.devices)
    pairs = {(each.request, each.device) for each in given if each.driver == VGPU}
    return dict(Counter(container for container, _ in pairs))


def _partial(cluster: Cluster, workload: Workload, decision: Placed) -> Iterator[str]:
    """A workload's first placement in a round must complete its minimum by itself."""
    new = [cluster.pods[placement.pod.uid] for placement in decision.placements]
    if any(map(workload.awaits_group, new)):
        yield f"{workload.key} is placed before its group is known"
    if workload.group is None:
        return
    if workload.group.unsupported:
        yield f"{workload.key} is placed, ignoring {workload.group.unsupported[0]}"
    roles = Counter(pod.seen.membership.role for pod in (*workload.in_stage(*PLACED), *new))
    for (_, role), count in workload.retirees.items():
        roles[role] += count
    minimum = workload.group.minimum
    if roles.total() < minimum.count:
        yield f"gang {workload.key} gets {roles.total()} of its {minimum.count} pods"
    for each in minimum.roles:
        if roles[each.role] < each.count:
            yield f"gang {workload.key} gets {roles[each.role]} of its {each.count} {each.role}"


def _not_admitted(key: str, ticket: Ticket, pods: list[Pod]) -> Iterator[str]:
    if not ticket.admitted or ticket.leaving:
        yield f"{key} has pods placed, and is not admitted"
        return
    running = Counter(ticket.assignment(pod.seen.membership.role) for pod in pods)
    for assignment, count in running.items():
        if count > (most := assignment.count if assignment else 0):
            yield f"{key} runs {count} pods of a pod set that is admitted for {most}"
