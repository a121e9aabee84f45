"""No job is started in two clusters, unless an operator or its owner has accepted that risk.

A job has one guest at most; only a guest's copy is started; and a guest goes only with a proof that
the observed objects bear out. A silent cluster is given nothing and loses nothing.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from reckon.engine.invariants.stated_quotas import admitted_use
from reckon.events.decisions import (
    Decision,
    Dispatched,
    Held,
    Placed,
    QuotaGranted,
    Recalled,
    Vacated,
)
from reckon.events.federation import CopyStarted, Proof
from reckon.events.steps import Step
from reckon.projections.cluster import Cluster
from reckon.projections.federation.guests import Guest
from reckon.projections.federation.jobs import AnyJob
from reckon.projections.federation.roster import labels_of
from reckon.projections.federation.tickets import unlisted_workload
from reckon.projections.federation.whole import Federation
from reckon.projections.matching import meets_all
from reckon.projections.quota.accounts import AccountId
from reckon.projections.workloads import Workload


def violations(federation: Federation, decisions: Sequence[Decision]) -> Iterator[str]:
    guests: dict[str, Guest | None] = {}  # Those that the round has changed so far.
    for decision in decisions:
        if not isinstance(decision, Dispatched | Recalled | Vacated | CopyStarted):
            continue
        hub, member = federation.hub, federation.members.get(decision.cluster)
        if hub is None or member is None:
            yield f"it decides {type(decision).__name__} in {decision.cluster}, which is no member"
            continue
        origin = decision.subject if isinstance(decision, Step) else decision.origin.ref.uid
        guest = guests.get(origin, federation.guests.get(origin))
        if isinstance(decision, Dispatched):
            yield from _dispatched(hub, member, decision, guest)
            guests[origin] = Guest(member, decision)
        elif guest is None or guest.cluster is not member:
            what = type(decision).__name__
            yield f"it decides {what} in {member.name} for a job that is not there"
        elif isinstance(decision, CopyStarted):
            yield from _started(hub, guest, decision)
        elif isinstance(decision, Vacated):
            guests[origin] = None
            if not _is_proven(hub, guest, decision.proof):
                yield f"{_name(guest.dispatch)} is vacated as {decision.proof}, without proof"


@contextmanager
def arrived(cluster: Cluster, decisions: Sequence[Decision]) -> Iterator[None]:
    """Meanwhile the round's new guests exist, with nothing, for the other checks to find."""
    new = [
        d for d in decisions if isinstance(d, Dispatched) and d.workload not in cluster.workloads
    ]
    cluster.workloads |= {each.workload: unlisted_workload(cluster, each) for each in new}
    try:
        yield
    finally:
        for each in new:
            cluster.workloads.pop(each.workload, None)


def holds_on(
    cluster: Cluster, decisions: Sequence[Decision]
) -> list[tuple[Held, AccountId | None]]:
    """The round's holds in other members that await this cluster's work, with their queues."""
    if len(cluster.pool) == 1:
        return []
    turns = {each.workload: each.turn for each in decisions if isinstance(each, Dispatched)}
    holds = (
        each for each in decisions if isinstance(each, Held) and each.elsewhere == cluster.name
    )
    bidders = (
        (held, cluster.pool[0].workloads.get(turns.get(held.workload, ""))) for held in holds
    )
    return [(held, bidder.account) for held, bidder in bidders if bidder]


def over_caps(member: Cluster, decisions: Sequence[Decision]) -> Iterator[str]:
    """Devices that pods are charged for one by one are left out, so it errs towards silence."""
    for cap in member.books.ledger.caps:
        added: Counter[str] = Counter()
        for decision in decisions:
            if not isinstance(decision, Placed | QuotaGranted | Dispatched):
                continue
            if _is_under(member, member.workloads[decision.workload].account, cap.queue):
                added += _cost(member, decision)
        if not added:
            continue
        under = (w for w in member.workloads.values() if _is_under(member, w.account, cap.queue))
        total = sum(map(_use, under), added)
        for resource, limit in cap.resources.items():
            if added[resource] and total[resource] > limit:
                yield f"{member.name} is given {total[resource]} of {resource}, capped at {limit}"


def _dispatched(
    hub: Cluster, member: Cluster, dispatch: Dispatched, guest: Guest | None
) -> Iterator[str]:
    name, errand = _name(dispatch), hub.errands.by_uid.get(dispatch.origin.ref.uid)
    if guest and (guest.admitted or guest.cluster is not member):
        yield f"{name} is dispatched to {member.name}, and has not left {guest.cluster.name}"
    stated = hub.roster.members.get(member.name)
    if errand is None or errand.over or not hub.awake:
        yield f"{name} is dispatched, and is not known to be waiting in the hub"
    elif stated is None or stated.drain or stated.evict or stated.fenced:
        yield f"{name} is dispatched to {member.name}, which takes no new work"
    elif not meets_all(labels_of(stated), errand.route.selector):
        yield f"{name} is dispatched to {member.name}, which its selector leaves out"


def _started(hub: Cluster, guest: Guest, step: CopyStarted) -> Iterator[str]:
    name, errand = _name(guest.dispatch), hub.errands.by_uid.get(guest.origin)
    copy = guest.cluster.objects.get(step.copy.ref.uid)
    if guest.recall or not (guest.admitted and isinstance(copy, AnyJob) and guest.is_copy(copy)):
        yield f"a copy of {name} is started in {step.cluster}, and is not the one to run"
    for other in hub.federation.members.values():
        stated = hub.roster.members.get(other.name)
        excused = (stated and stated.fenced) or (errand and other.name in errand.written_off)
        for each in () if excused else other.guests.copies_of(guest.origin):
            if each.copy and each.copy.started and each is not copy:
                yield f"{name} is started in {step.cluster}, and runs in {other.name}"


def _is_proven(hub: Cluster, guest: Guest, proof: Proof) -> bool:
    member, copies = guest.cluster, guest.cluster.guests.copies_of(guest.origin)
    match proof:
        case Proof.NEVER_STARTED:
            return not guest.started
        case Proof.STOPPED:
            running = any(pod.room for pod in guest.workload.members.values())
            in_doubt = member.open.concerning(Step, guest.origin) or not member.awake
            return not (running or in_doubt or any(map(guest.is_copy, copies)))
        case Proof.FENCED:
            stated = hub.roster.members.get(member.name)
            return stated is not None and stated.fenced
        case Proof.TIMED_OUT:
            errand = hub.errands.by_uid.get(guest.origin)
            after_ms = errand.route.move_after_ms if errand else None
            since_ms = hub.federation.silent.get(member.name)
            if after_ms is None or since_ms is None:
                return False
            return hub.now.time_ms >= since_ms + after_ms


def _is_under(member: Cluster, account: AccountId | None, queue: str) -> bool:
    lineage = (account, *(member.queues.ancestry(account) or ())) if account else ()
    return any(queue in ("", each.name) for each in lineage)


def _cost(member: Cluster, decision: Placed | QuotaGranted | Dispatched) -> Counter[str]:
    if isinstance(decision, Placed):
        paid = member.workloads[decision.workload].ticket is not None
        return sum((Counter(e.requests) for e in decision.placements if not paid), Counter[str]())
    admission = decision.guest.admission if isinstance(decision, Dispatched) else decision.admission
    usages = (Counter(each.usage) for each in (admission.assignments if admission else ()))
    return sum(usages, Counter[str]())


def _use(workload: Workload) -> Counter[str]:
    total: Counter[str] = Counter()
    if (ticket := workload.ticket) is None:
        for pod in workload.members.values():
            total.update(pod.seen.requests if pod.room else {})
    elif ticket.admission:
        for (_, resource), amount in admitted_use(ticket.admission, ticket.seen).items():
            total[resource] += amount
    return total


def _name(dispatch: Dispatched) -> str:
    return f"job {dispatch.origin.ref.namespace}/{dispatch.origin.ref.name}"
