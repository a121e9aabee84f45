"""Reading a workload: its rank, which of its pods can be placed, and what they ask for."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import groupby
from typing import TYPE_CHECKING

from msgspec.structs import replace

from reckon.events.neighbours import Likeness
from reckon.events.observations import Grouping, PodSeen
from reckon.events.reasons import LACK_OF_QUOTA, Cause, Reason
from reckon.events.values import Constraints
from reckon.projections.agenda import ASIDE, NEVER, Lane, Rank
from reckon.projections.confinement import in_flavors, in_queue
from reckon.projections.crowds import Place
from reckon.projections.demand import Candidate, Demand, Lack, Shape, Survey, Terms, TicketDemand
from reckon.projections.devices import Unready
from reckon.projections.devices.group_claims import for_group
from reckon.projections.holds import is_given_up
from reckon.projections.lifecycles.tickets import requeued_ms
from reckon.projections.node_waits import awaits_nodes
from reckon.projections.quota.queues import DEFAULT
from reckon.projections.standing import (
    created_ms,
    dominant_part,
    is_exposed,
    max_run_ms,
    may_preempt,
    overdue_ms,
    priority,
)
from reckon.projections.tickets import Ticket
from reckon.projections.topology import bond, in_units, topology_key
from reckon.projections.volumes.needs import of_pod
from reckon.projections.workloads import Pod, Workload

if TYPE_CHECKING:
    from reckon.projections.cluster import Cluster

_MAY_LACK_QUOTA = LACK_OF_QUOTA | {Cause.BRAKED}  # A preemptor does not say what it lacks.
_VGPU_OFF = "It asks for a vGPU. Set deviceshare.VGPUEnable in Volcano's configuration file."


def natural(name: str) -> tuple[str, int, str]:
    """Sorts `worker-2` before `worker-10`."""
    stem = name.rstrip("0123456789")
    return stem, int(name[len(stem) :][:18] or -1), name


def rank(cluster: Cluster, workload: Workload) -> Rank:
    short, ticket = workload.shortfall.pods > 0, workload.ticket
    by_priority = ticket or cluster.now.settings.shares.order_by_priority
    due_ms = overdue_ms(cluster, workload)
    requeued = requeued_ms(cluster.now.settings, ticket.seen) if ticket else None
    return Rank(
        whole=ticket.waiting if ticket else not ((short and workload.active) or workload.vacancies),
        urgency=-priority(cluster, workload) if by_priority else 0,
        surplus=not ticket and not short and workload.placed > 0,
        size=0 if ticket or short else size(cluster, workload.held),
        overdue_ms=NEVER if due_ms is None else due_ms,
        created_ms=requeued or created_ms(workload),
        namespace=workload.namespace,
        name=natural(workload.name),
        key=workload.key,
        lane=_lane(cluster, workload),
    )


def size(cluster: Cluster, held: Mapping[str, int]) -> int:
    """The largest part that it has of any resource, in millionths, where that sets the order."""
    if not cluster.now.settings.shares.order_by_share:
        return 0
    return dominant_part(cluster, held)


def touched_ranks(cluster: Cluster) -> list[Rank]:
    """In no order. Pods that are on their own, and not pending, have no use for a turn."""
    keys, quarantined = cluster.agenda.touched, cluster.quarantine.workloads.keys()
    touched = filter(None, map(cluster.workloads.get, keys - quarantined if quarantined else keys))
    due = (each for each in touched if each.group or each.ticket or each.pending)
    return [rank(cluster, each) for each in due if cluster.scope.serves(each)]


def survey(cluster: Cluster, workload: Workload) -> Survey:
    found = Survey([], [])
    if not workload.pending:
        return found
    for pod in in_units(workload, sorted(workload.pending.values(), key=order_in_gang)):
        same = like(cluster, found.candidates[-1], pod) if found.candidates else None
        outcome = same or outcome_of(cluster, workload, pod)
        if isinstance(outcome, Candidate):
            found.candidates.append(outcome)
        else:
            found.held_up.append((pod, outcome))
    found.held_up.sort(key=longest_wait_first)
    return found


def order_in_gang(pod: Pod) -> Place:
    seen = pod.seen
    return -seen.membership.priority, natural(seen.name), seen.uid


def longest_wait_first(held: tuple[Pod, Reason]) -> int:
    """Of a gang that backs off, the pod that waits longest is the one whose failure undid it."""
    return -held[0].setback.retry_ms if held[0].setback else 0


def outcome_of(cluster: Cluster, workload: Workload, pod: Pod) -> Candidate | Reason:
    return _held_up(cluster, workload, pod) or _candidate(cluster, workload, pod)


def like(cluster: Cluster, other: Candidate, pod: Pod) -> Candidate | None:
    """The same as a fellow, if only its name differs, and nothing has been set aside for it."""
    seen, model = pod.seen, other.pod.seen
    if pod.setback or other.need or other.volumes or cluster.devices.leftovers(seen.uid):
        return None
    if replace(seen, uid=model.uid, name=model.name, created_ms=model.created_ms) != model:
        return None
    return Candidate(pod, other.shape, None, None, other.doubted)


def demand(cluster: Cluster, workload: Workload, found: Survey) -> Demand:
    group, ticket = workload.group, workload.ticket
    candidates, held_up, rest = found
    pods = [each.pod for each in candidates]
    pending = [*pods, *(pod for pod, _ in held_up)] if held_up else pods
    reasons = (workload.reason, *(rest.reasons if rest else (pod.reason for pod in pods)))
    kinds: dict[tuple[Shape, str], int] = {}
    for kind, alike in groupby([(each.shape, each.role) for each in candidates]):
        kinds[kind] = kinds.get(kind, 0) + (rest.size if rest else len(list(alike)))
    # It has room or quota that is its own, so nobody else answers for it.
    singular = workload.hold or (
        not ticket.waiting if ticket else workload.active and workload.reserved
    )
    aversion = cluster.start_failures.aversion(workload)
    return Demand(
        admission=group.min_resources if group and workload.needs_admission else None,
        shortfall=workload.shortfall,
        pods=frozenset(kinds.items()),
        terms=Terms(
            workload.account,
            priority(cluster, workload),
            may_preempt(cluster, workload, pending),
            is_exposed(cluster, workload, pending),
            max_run_ms(workload, pods),
            workload.key if singular else "",
            aversion and aversion.avoided,
            awaits_nodes(cluster, workload),
        ),
        topology=topology_key(cluster, workload, pending),
        ticket=_ticket_demand(cluster, workload.key, ticket) if ticket and ticket.waiting else None,
        lacks_quota=any(reason and reason.cause in _MAY_LACK_QUOTA for reason in reasons),
        lack=_lack(workload, candidates) if len(kinds) <= 1 or workload.needs_admission else None,
    )


def _lack(workload: Workload, candidates: list[Candidate]) -> Lack | None:
    """With devices, another choice of them might cost less."""
    reason, ticket = workload.reason, workload.ticket
    if reason is None and not (workload.group or ticket) and candidates:
        reason = candidates[0].pod.reason
    if reason is None or reason.cause not in (*LACK_OF_QUOTA, Cause.NOT_ADMITTED):
        return None
    if ticket:
        chooses = ticket.carried or any(ask.pod_set.claims for ask in ticket.asks)
        return None if chooses else Lack(reason.cause, reason.subject, reason.needed)
    if any(each.need for each in candidates) and not workload.needs_admission:
        return None
    return Lack(reason.cause, reason.subject, reason.needed)


def constraints_of(cluster: Cluster, workload: Workload, pod: PodSeen) -> Constraints:
    """Its own, and those that come with its flavors or its queue."""
    queues, account = cluster.queues, workload.account
    if workload.ticket and not workload.ticket.share:
        assignment = workload.ticket.assignment(pod.membership.role)
        names = sorted(set(assignment.flavors.values())) if assignment else ()
        return in_flavors(pod.constraints, filter(None, map(queues.flavors.get, names)))
    if account is None:
        return pod.constraints
    lineage = (queues.shares.get(each.id.name) for each in cluster.books.ledger[account].path())
    return in_queue(pod.constraints, filter(None, lineage), cluster.now.settings.shares)


def _lane(cluster: Cluster, workload: Workload) -> Lane:
    ticket, account = workload.ticket, workload.account
    if ticket is None:
        return Lane(account or DEFAULT)
    if account is None or ticket.refusal or ticket.origin or not ticket.waiting:
        return ASIDE
    queue = None if ticket.share else cluster.queues.quotas.get(account.name)
    by_usage = queue and queue.by_usage and cluster.now.settings.quotas.usage
    return Lane(account, ticket.local.name if by_usage else "")


def _ticket_demand(cluster: Cluster, key: str, ticket: Ticket) -> TicketDemand:
    """Labels, which often differ from job to job, would give each a line of its own."""
    owned = ticket.seen.owner is not None
    local = owned or any(ask.pod_set.claims for ask in ticket.asks)
    namespace = ticket.seen.namespace if local else ""
    asks = tuple(ask._replace(pod_set=replace(ask.pod_set, likeness=None)) for ask in ticket.asks)
    pods = (ask.pod_set.likeness or Likeness(namespace) for ask in ticket.asks if owned)
    companies = tuple(cluster.census.company(each, key, Constraints()) for each in pods)
    way = (ticket.errand.way, ticket.seen.pod_priority_class) if ticket.errand else None
    return TicketDemand(asks, owned, namespace, ticket.carried, ticket.displaced, companies, way)


def _held_up(cluster: Cluster, workload: Workload, pod: Pod) -> Reason | None:
    seen, now = pod.seen, cluster.now
    if seen.scheduler not in now.settings.placed_names:
        return Reason(Cause.OTHER_SCHEDULER, seen.scheduler)
    if seen.gates:
        return Reason(Cause.GATED, ", ".join(seen.gates))
    if unsupported := seen.unsupported + (workload.group.unsupported if workload.group else ()):
        return Reason(Cause.UNSUPPORTED, " and ".join(unsupported))
    group, queue = workload.group, seen.membership.queue
    if group and group.passive and queue not in ("", group.queue):
        return Reason(Cause.UNSUPPORTED, f"a queue ({queue}) that its PodGroup does not name")
    if seen.vgpu and seen.vgpu.asks and now.settings.vgpu is None:
        return Reason(Cause.CLAIM_NOT_READY, _VGPU_OFF)
    if seen.membership.grouping is Grouping.TICKET and workload.ticket is None:
        return Reason(Cause.NO_TICKET, f"Its Workload {workload.name} does not exist.")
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
    if need and workload.group and workload.group.claims:
        need = for_group(need, workload.group, seen)
    for claim in need.claims if need and cluster.holding else ():
        if is_given_up(cluster, claim):
            text = f"ResourceClaim {claim.name} is giving up its devices to a preemptor."
            return Reason(Cause.CLAIM_NOT_READY, text)
    volumes = of_pod(cluster.storage, seen, workload.key)
    if isinstance(volumes, Reason):
        return volumes
    company = cluster.census.company(seen, workload.key, seen.constraints)
    devices = need.shape if need else None
    constraints = constraints_of(cluster, workload, seen)
    tie, stored = bond(workload.group, seen), volumes and volumes.shape
    shape = Shape(seen.requests, constraints, devices, company, tie, stored)
    return cluster.start_failures.steer(workload, Candidate(pod, shape, need, volumes))
