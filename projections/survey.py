"""Reading a workload: its rank, which of its pods can be placed, and what they ask for."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

from reckon.events.reasons import Cause, Reason
from reckon.projections.agenda import Rank
from reckon.projections.demand import Candidate, Demand, Shape, Survey
from reckon.projections.devices import Unready
from reckon.projections.topology import bond, in_units, topology_key
from reckon.projections.workloads import Pod, Workload

if TYPE_CHECKING:
    from reckon.projections.cluster import Cluster


def natural(name: str) -> tuple[str, int, str]:
    """Sorts `worker-2` before `worker-10`."""
    stem = name.rstrip("0123456789")
    return stem, int(name[len(stem) :][:18] or -1), name


def priority(cluster: Cluster, workload: Workload) -> int:
    """A group has its class's priority, whatever its pods say. Otherwise the pods speak."""
    if workload.group is not None:
        return cluster.priorities.of(workload.group.priority_class)
    pods = workload.pending or workload.members
    return max((pod.seen.priority for pod in pods.values()), default=0)


def rank(cluster: Cluster, workload: Workload) -> Rank:
    short = workload.shortfall.pods > 0
    if workload.group is not None:
        created_ms = workload.group.created_ms
    else:
        created_ms = min((pod.seen.created_ms for pod in workload.pending.values()), default=0)
    return Rank(
        whole=not (short and workload.active),
        urgency=-priority(cluster, workload),
        surplus=not short and workload.placed > 0,
        created_ms=created_ms,
        namespace=workload.namespace,
        name=natural(workload.name),
        key=workload.key,
    )


def touched_ranks(cluster: Cluster) -> list[Rank]:
    """In no order. Without a group or a pending pod, a workload has no use for a turn."""
    touched = filter(None, map(cluster.workloads.get, cluster.agenda.touched))
    return [rank(cluster, each) for each in touched if each.group or each.pending]


def survey(cluster: Cluster, workload: Workload) -> Survey:
    found = Survey([], [])
    for pod in in_units(workload, sorted(workload.pending.values(), key=_order_in_gang)):
        outcome = _held_up(cluster, workload, pod) or _candidate(cluster, workload, pod)
        if isinstance(outcome, Candidate):
            found.candidates.append(outcome)
        else:
            found.held_up.append((pod, outcome))
    # Of a gang that backs off, the pod that waits longest is the one whose failure undid it.
    found.held_up.sort(key=lambda held: -held[0].setback.retry_ms if held[0].setback else 0)
    return found


def demand(cluster: Cluster, workload: Workload, candidates: list[Candidate]) -> Demand:
    group = workload.group
    return Demand(
        admission=group.min_resources if group and workload.needs_admission else None,
        shortfall=workload.shortfall,
        pods=frozenset(Counter((each.shape, each.role) for each in candidates).items()),
        topology=topology_key(cluster, workload),
    )


def _order_in_gang(pod: Pod) -> tuple[object, ...]:
    seen = pod.seen
    return -seen.membership.priority, natural(seen.name), seen.uid


def _held_up(cluster: Cluster, workload: Workload, pod: Pod) -> Reason | None:
    seen, now = pod.seen, cluster.now
    if seen.scheduler not in now.settings.scheduler_names:
        return Reason(Cause.OTHER_SCHEDULER, seen.scheduler)
    if seen.gates:
        return Reason(Cause.GATED, ", ".join(seen.gates))
    if unsupported := seen.unsupported + (workload.group.unsupported if workload.group else ()):
        return Reason(Cause.UNSUPPORTED, " and ".join(unsupported))
    if workload.awaits_group(pod):
        if workload.setback:
            return Reason(Cause.BACKING_OFF, workload.setback.cause)
        return Reason(Cause.NO_GROUP, workload.name)
    if pod.setback and pod.setback.retry_ms > now.time_ms:
        return Reason(Cause.BACKING_OFF, pod.setback.cause)
    return None


def _candidate(cluster: Cluster, workload: Workload, pod: Pod) -> Candidate | Reason:
    seen = pod.seen
    need = cluster.device_need(seen)
    if isinstance(need, Unready):
        return Reason(Cause.CLAIM_NOT_READY, need.text)
    repelled_by = cluster.repellers.against(seen)
    devices = need.shape if need else None
    shape = Shape(seen.requests, seen.constraints, devices, repelled_by, bond(workload.group, seen))
    return Candidate(pod, shape, need)
