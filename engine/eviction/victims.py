"""What can be taken from a workload: pods beyond its minimum, one at a time, or all of it."""

from collections.abc import Iterator
from typing import NamedTuple

from reckon.engine.topology import eviction_units
from reckon.engine.trial import Trial
from reckon.events.workloads import Assignment
from reckon.projections.cluster import Cluster
from reckon.projections.holds import is_stuck
from reckon.projections.quota.accounts import Account, AccountId, Charge, Key, Use
from reckon.projections.quota.queues import DEFAULT
from reckon.projections.standing import started_ms
from reckon.projections.tickets import Ticket, usage_of
from reckon.projections.topology.asks import rank_order
from reckon.projections.workloads import Pod, Stage, Workload


class Victim(NamedTuple):
    workload: Workload
    priority: int
    pods: tuple[Pod, ...]
    whole: bool
    role: str = ""  # Of the pod that a workload is shrunk by. A ticket may not have it yet.
    number: int = 0  # Tells a workload's victims apart, and the lowest goes first.
    leaving: bool = False  # It is on its way out already, so it costs nothing.

    @property
    def account(self) -> AccountId:
        return self.workload.account or DEFAULT

    @property
    def id(self) -> tuple[str, bool, int]:
        return self.workload.key, self.whole, self.number

    def cost(self) -> tuple[object, ...]:
        """Surplus before whole gangs, low priority first, then the one that has lost least."""
        ticket = self.workload.ticket
        name = ticket.seen.uid if ticket else self.workload.key
        return self.whole, self.priority, -started_ms(self.workload), name, self.number

    def uses(self, keys: set[Key]) -> bool:
        charges = (*self.workload.charges, *(c for pod in self.pods for c in pod.charges))
        return any(not keys.isdisjoint(charge.amounts) for charge in charges)


def evictable(trial: Trial, account: Account, up_to: int | None = None) -> Iterator[Victim]:
    """In no order. Those of `up_to` that priority, if it is given."""
    for level, workload in trial.cluster.occupants.of(account.id, up_to):
        if is_settled(trial, workload) and not _protected(workload):
            running = _running(workload)
            exposed = [pod for pod in running if _exposed(trial.cluster, workload, pod)]
            yield from _surplus(workload, level, exposed)
            if len(exposed) == len(running):
                yield Victim(workload, level, tuple(running), whole=True)


def leaving(cluster: Cluster) -> Iterator[Victim]:
    """What will be free soon. Whatever has outstayed its time is never counted on."""
    now = cluster.now
    for _, workload in sorted(cluster.occupants.leaving.items()):
        going = [pod for pod in workload.in_stage(Stage.LEAVING) if pod.room]
        pods = sorted((pod for pod in going if not is_stuck(cluster, pod)), key=rank_order)
        ticket = workload.ticket
        if ticket and ticket.leaving and len(pods) == len(going) and not workload.active:
            since_ms = ticket.seen.evicted_ms or now.time_ms
            if pods or now.time_ms < since_ms + now.settings.eviction_timeout_ms:
                yield Victim(workload, 0, tuple(pods), whole=True, leaving=True)
        else:
            for number, pod in enumerate(pods):
                yield Victim(workload, 0, (pod,), whole=False, number=-1 - number, leaving=True)


def departed(cluster: Cluster) -> list[str]:
    """The UIDs of pods that have ended, and that their claims are about to let go of."""
    since_ms = cluster.now.time_ms - cluster.now.settings.eviction_timeout_ms
    return sorted(uid for uid, time_ms in cluster.occupants.departed.items() if time_ms > since_ms)


def is_settled(trial: Trial, workload: Workload) -> bool:
    """One with a decision under way is left alone until that is confirmed."""
    ticket = workload.ticket
    if ticket and (ticket.granted or ticket.evicting or ticket.leaving):
        return False
    if workload.key in trial.cluster.quarantine.workloads:  # Its eviction would need its turns.
        return False
    return not (workload.key in trial.moved or workload.stages[Stage.BINDING] or workload.hold)


def spare_pods(workload: Workload, role: str | None) -> int:
    """How many it can lose and keep its minimum: of one role, or in all."""
    if ticket := workload.ticket:
        assignments = ticket.admission.assignments if ticket.admission else ()
        return sum(_spare(ticket, each) for each in assignments if role in (None, each.pod_set))
    minimum = workload.minimum
    if role is None:
        return workload.placed - max(1, minimum.count)
    least = next((each.count for each in minimum.roles if each.role == role), None)
    return workload.placed if least is None else workload.placed_roles[role] - least


def price_of_one(ticket: Ticket, role: str) -> Charge:
    """What a ticket is no longer charged when it is shrunk by one pod."""
    assignment, account = ticket.assignment(role), ticket.account
    assert assignment is not None
    assert account is not None
    whole, use = usage_of(assignment, assignment.count), Use.TAKEN
    amounts = {key: amount // assignment.count for key, amount in whole.items()}
    return Charge(account, amounts, use if ticket.admitted else Use.PROMISED)


def _spare(ticket: Ticket, assignment: Assignment) -> int:
    stated = (each.min_count for each in ticket.seen.pod_sets if each.name == assignment.pod_set)
    least = next(stated, None)
    return 0 if least is None else max(0, ticket.needed(assignment) - least)


def _surplus(workload: Workload, level: int, exposed: list[Pod]) -> Iterator[Victim]:
    """Any of its pods may be among those that go. The clearing keeps count."""
    if workload.disruption and workload.disruption.indivisible:
        return
    if (units := eviction_units(workload)) is not None:
        for number, unit in enumerate(unit for unit in units if set(unit) <= set(exposed)):
            yield Victim(workload, level, tuple(unit), False, unit[0].seen.membership.role, number)
    elif workload.ticket:
        yield from _shrinkable(workload, workload.ticket, level, exposed)
    elif spare_pods(workload, None) > 0:
        for number, pod in enumerate(reversed(exposed)):
            yield Victim(workload, level, (pod,), False, pod.seen.membership.role, number)


def _shrinkable(
    workload: Workload, ticket: Ticket, level: int, exposed: list[Pod]
) -> Iterator[Victim]:
    """Pods that it has quota for and does not run go first. Not while its seats are kept."""
    number = 0
    for each in ticket.admission.assignments if ticket.admission and not workload.seats else ():
        if spare := _spare(ticket, each):
            own = [
                p for p in _running(workload) if ticket.assignment(p.seen.membership.role) == each
            ]
            absent: list[tuple[Pod, ...]] = [()] * min(spare, ticket.needed(each) - len(own))
            for pods in (*absent, *((pod,) for pod in reversed(own) if pod in exposed)):
                yield Victim(workload, level, pods, False, each.pod_set, number := number + 1)


def _running(workload: Workload) -> list[Pod]:
    return sorted(workload.in_stage(Stage.BOUND, Stage.RUNNING), key=rank_order)


def _protected(workload: Workload) -> bool:
    stated = workload.disruption
    return stated is not None and (stated.protected or stated.critical)


def _exposed(cluster: Cluster, workload: Workload, pod: Pod) -> bool:
    """Another scheduler's pods are ours to evict only if they run on a ticket's quota."""
    stated = pod.seen.disruption
    if stated and (stated.protected or stated.critical):
        return False
    if not cluster.scope.has_node(pod.seen.node):
        return False
    return bool(workload.ticket) or pod.seen.scheduler in cluster.now.settings.scheduler_names
