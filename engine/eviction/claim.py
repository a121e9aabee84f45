"""From a plan to decisions: the evictions, and the hold that keeps what they free."""

from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from reckon.engine import topology
from reckon.engine.eviction.by_waiting import WaitingRule, end_ms
from reckon.engine.eviction.clearing import Taken
from reckon.engine.eviction.notice import with_notice
from reckon.engine.eviction.planner import Goal, Plan, plan
from reckon.engine.eviction.victims import price_of_one
from reckon.engine.trial import Trial
from reckon.events.decisions import Decision, Evicted, Held, Placement, Preemptor, Seat
from reckon.events.values import Resources
from reckon.events.volumes import Mounts, PodVolumes
from reckon.events.workloads import Admission, Assignment
from reckon.projections.cluster import Cluster
from reckon.projections.neighbours.census import likeness_of
from reckon.projections.quota.amounts import by_flavor, by_resource
from reckon.projections.standing import overdue_ms, priority
from reckon.projections.tickets import Ticket, usage_of
from reckon.projections.volumes.usage import mounts_of
from reckon.projections.workloads import Pod, Stage, Workload


def preempt(cluster: Cluster, workload: Workload, found: Plan) -> list[Decision]:
    by_workload: dict[str, list[Taken]] = {}
    for taken in found.taken:
        if taken.ground:
            by_workload.setdefault(taken.victim.workload.key, []).append(taken)
    by = _preemptor(cluster, workload)
    evictions = [_eviction(cluster, parts, by) for parts in by_workload.values()]
    evictions = [with_notice(cluster, each) for each in evictions]
    held = _hold(cluster, workload, found)
    deadlines_ms = [each.deadline_ms for each in evictions]
    deadlines_ms += map(cluster.open.notice_ms, held.awaited)
    return [*evictions, replace(held, notice_until_ms=max(deadlines_ms, default=0))]


def may_reserve(trial: Trial, workload: Workload) -> bool:
    """Whether it has waited long enough. A queue has one reservation at a time."""
    cluster, due_ms = trial.cluster, overdue_ms(trial.cluster, workload)
    if due_ms is None or due_ms > cluster.now.time_ms:
        return False
    others = (each for each in trial.reservations if each is not workload)
    return all(each.account != workload.account for each in others)


def reserve(trial: Trial, workload: Workload, goal: Goal) -> Held | None:
    found = plan(trial, [WaitingRule(trial, workload)], goal)
    if found is None:
        return None
    ends = [end_ms(each.victim) for each in found.taken if not each.victim.leaving]
    known = [due_ms for due_ms in ends if due_ms is not None]
    start_by_ms = max(known) if ends and len(known) == len(ends) else None
    return replace(_hold(trial.cluster, workload, found), reservation=True, start_by_ms=start_by_ms)


def seats(
    cluster: Cluster, workload: Workload, placements: Sequence[Placement]
) -> tuple[Seat, ...]:
    """Each goes by its pod's name. Devices that pods share are kept by the first one's seat."""
    found, granted = [], set[str]()
    pod_sets = {a.name: a.pod_set for a in workload.ticket.asks} if workload.ticket else {}
    for each in placements:
        pod = cluster.pods.get(each.pod.uid)
        role = pod.seen.membership.role if pod else each.pod.name.rpartition("-")[0]
        claims = tuple(c for c in each.claims if not (c.preallocated or c.name in granted))
        granted.update(claim.name for claim in claims)
        likeness = likeness_of(pod.seen) if pod else pod_sets[role].likeness
        mounts = mounts_of(pod.seen, each.volumes) if pod else _mounts(each, pod_sets[role].volumes)
        found.append(Seat(each.pod.name, role, each.node, each.requests, claims, likeness, mounts))
    return tuple(found)


def _mounts(stand_in: Placement, volumes: PodVolumes | None) -> Mounts | None:
    if volumes is None:
        return None
    names = dict.fromkeys((*volumes.claims, *(each.claim.name for each in stand_in.volumes)))
    return Mounts(stand_in.pod.namespace, tuple(names), volumes.disks, stand_in.volumes)


def tree_of(cluster: Cluster, flavors: Sequence[str]) -> str:
    """The topology of the first of these flavors that has one."""
    found = filter(None, map(cluster.queues.flavors.get, sorted(flavors)))
    return next((flavor.topology for flavor in found if flavor.topology), "")


def _hold(cluster: Cluster, workload: Workload, found: Plan) -> Held:
    awaited = dict.fromkeys((*_uids(found.taken), *found.claims))
    quota = by_flavor(found.fitting.amounts) if workload.account else ()
    kept = seats(cluster, workload, found.fitting.placements)
    return Held(cluster.name, workload.key, tuple(awaited), kept, quota)


def _uids(taken: Sequence[Taken]) -> Iterator[str]:
    for each in taken:
        yield from sorted(pod.seen.uid for pod in each.pods)
        if (ticket := each.victim.workload.ticket) and (each.victim.whole or each.ground):
            yield ticket.seen.uid


def _preemptor(cluster: Cluster, workload: Workload) -> Preemptor:
    stated = workload.ticket.seen if workload.ticket else workload.group
    seen = stated or workload.pending[min(workload.pending)].seen
    queue, level = workload.account.name if workload.account else "", priority(cluster, workload)
    return Preemptor(workload.key, workload.namespace, seen.name, seen.uid, queue, level)


def _eviction(cluster: Cluster, parts: list[Taken], by: Preemptor) -> Evicted:
    last = parts[-1]
    workload, whole = last.victim.workload, last.victim.whole
    assert last.ground is not None
    pods = [pod for part in parts for pod in part.pods]
    refs, ticket = tuple(pod.ref for pod in pods), workload.ticket
    evicted = Evicted(cluster.name, workload.key, last.ground, refs, whole, by)
    if ticket is None:
        return evicted
    if whole:
        return replace(evicted, ticket=ticket.ref, of_copy=bool(ticket.origin))
    staying = [pod for pod in workload.in_stage(Stage.BOUND, Stage.RUNNING) if pod not in pods]
    lost = Counter(part.victim.role for part in parts)
    assert ticket.admission is not None
    assignments = tuple(
        _shrunk(cluster, ticket, each, lost[each.pod_set], staying) if lost[each.pod_set] else each
        for each in ticket.admission.assignments
    )
    return replace(
        evicted, ticket=ticket.ref, shrunk=Admission(ticket.admission.queue, assignments)
    )


def _shrunk(
    cluster: Cluster, ticket: Ticket, assignment: Assignment, lost: int, staying: list[Pod]
) -> Assignment:
    needed, one = ticket.needed(assignment), price_of_one(ticket, assignment.pod_set).amounts
    usage = {key: n - lost * one[key] for key, n in usage_of(assignment, needed).items()}
    own = (pod for pod in staying if ticket.assignment(pod.seen.membership.role) == assignment)
    tree = tree_of(cluster, list(assignment.flavors.values())) if assignment.topology else ""
    return replace(
        assignment,
        count=needed - lost,
        usage=Resources(sorted(by_resource(usage).items())),
        topology=topology.assignment(cluster, tree, sorted(pod.seen.node for pod in own))
        if tree
        else None,
    )
