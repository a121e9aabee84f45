"""What must hold of every round, whatever the configuration. The tests and `verify` both ask here.

Decisions are judged against the state at their round's cut, from the observed objects and plain
sums. Nothing here uses the engine's columns, caches or search.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from reckon.engine import topology
from reckon.engine.devices import audit
from reckon.engine.filters import objection
from reckon.events.decisions import Decision, Placed, Placement, Released, WorkloadDecision
from reckon.projections.cluster import Cluster
from reckon.projections.state import State
from reckon.projections.workloads import PLACED, Stage, Workload


def violations(state: State, decisions: Sequence[Decision]) -> Iterator[str]:
    """`state` has the round's inputs folded, and not yet its decisions."""
    by_cluster: dict[str, list[Decision]] = defaultdict(list)
    for decision in decisions:
        by_cluster[decision.cluster].append(decision)
    for name, own in by_cluster.items():
        cluster = state.clusters.get(name)
        if cluster is None or not cluster.listed:
            yield f"it decides for cluster {name}, which is not fully listed"
        elif unknown := [
            each.workload
            for each in own
            if isinstance(each, WorkloadDecision) and each.workload not in cluster.workloads
        ]:
            yield f"it decides for {unknown[0]}, which does not exist"
        else:
            yield from _in_cluster(cluster, own)


def _in_cluster(cluster: Cluster, decisions: list[Decision]) -> Iterator[str]:
    placed = [decision for decision in decisions if isinstance(decision, Placed)]
    placements = [placement for decision in placed for placement in decision.placements]
    unfit = [problem for each in placements if (problem := _unfit(cluster, each))]
    if unfit:
        yield from unfit
        return
    for pod, times in Counter(placement.pod for placement in placements).items():
        if times > 1:
            yield f"pod {pod.namespace}/{pod.name} is placed {times} times"
    yield from _overcommitted(cluster, placements)
    yield from audit(cluster.devices, (grant for each in placements for grant in each.claims))
    first = {decision.workload: decision for decision in reversed(placed)}
    for key, decision in first.items():
        yield from _partial(cluster, cluster.workloads[key], decision)
    by_workload: dict[str, list[Placement]] = defaultdict(list)
    for decision in placed:
        by_workload[decision.workload] += decision.placements
    for key, own in by_workload.items():
        yield from topology.violations(cluster, cluster.workloads[key], own)
    for other in decisions:
        if isinstance(other, Released) and not cluster.workloads[other.workload].partial:
            yield f"gang {other.workload} is released, and is not partial"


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
    found = objection(seen.constraints, node.seen)
    return f"{where}, a node {found}" if found else ""


def _overcommitted(cluster: Cluster, placements: list[Placement]) -> Iterator[str]:
    added: Counter[tuple[str, str]] = Counter()
    for placement in placements:
        by_dra = {asked.resource for grant in placement.claims for asked in grant.extended}
        for resource, amount in placement.requests.items():
            if resource not in by_dra:
                added[placement.node, resource] += amount
    for (name, resource), amount in added.items():
        node = cluster.nodes.get(name)
        assert node is not None
        total, limit = cluster.seating.in_use(name, resource) + amount, node.allocatable(resource)
        if total > limit:
            yield f"node {name} is given {total} of {resource}, and has {limit}"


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
    minimum = workload.group.minimum
    if roles.total() < minimum.count:
        yield f"gang {workload.key} gets {roles.total()} of its {minimum.count} pods"
    for each in minimum.roles:
        if roles[each.role] < each.count:
            yield f"gang {workload.key} gets {roles[each.role]} of its {each.count} {each.role}"
