"""Folding a cluster's observations into its state."""

from collections.abc import Callable

from msgspec.structs import replace

from reckon.events.decisions import (
    Placed,
    Placement,
    Released,
    Reported,
)
from reckon.events.devices import (
    ClaimSeen,
    ClaimTemplateSeen,
    DeviceClassSeen,
    SliceSeen,
    TaintRuleSeen,
)
from reckon.events.federation import MemberListSeen, MemberSeen
from reckon.events.incidents import Gap
from reckon.events.observations import (
    Applied,
    Failed,
    Gone,
    GroupPhase,
    GroupSeen,
    Listed,
    Listing,
    NamespaceSeen,
    NodeSeen,
    Observation,
    PodPhase,
    PodSeen,
    PriorityClassSeen,
    Seen,
    Superseded,
)
from reckon.events.policies import BudgetSeen, LimitRangeSeen, NamespaceQuotaSeen, PolicyObservation
from reckon.events.queues import CommandSeen, LocalQueueSeen, QueueObservation
from reckon.events.topology import HyperNodeSeen, TopologySeen
from reckon.events.vgpu import vgpu_claim_name
from reckon.events.volumes import StorageObservation
from reckon.events.workloads import WorkloadSeen
from reckon.projections.cluster import Cluster
from reckon.projections.devices import Stir
from reckon.projections.devices.vgpu import CARDS, card_slice, held_claim
from reckon.projections.gaps import fold_gap
from reckon.projections.outcomes import fold_outcome
from reckon.projections.tickets import Ticket, ticket_key
from reckon.projections.workloads import ACTIVE, Pod, Workload, group_key

_UNDER_WAY = PodPhase.PENDING, PodPhase.RUNNING


def fold_observation(cluster: Cluster, event: Observation) -> None:
    match event:
        case PodSeen():
            earlier, cluster.objects[event.uid] = cluster.objects.get(event.uid), event
            _pod_seen(cluster, event)
            cluster.docket.follow(earlier, event)
        case Applied() | Failed() | Superseded():
            fold_outcome(cluster, event)
        case Gone():
            if last := cluster.objects.pop(event.uid, None):
                _gone(cluster, last)
                cluster.docket.follow(last, None)
        case Listing():
            if len(event.kinds) > 1:  # One kind alone is a watch that has failed.
                cluster.federation.await_start(cluster)
            cluster.unlisted = (cluster.unlisted or set()).union(event.kinds)
        case Listed():
            cluster.unlisted = (cluster.unlisted or set()) - {event.kind}
            if cluster.listed:
                cluster.federation.starting.pop(cluster.name, None)
        case Gap():
            fold_gap(cluster, event)
        case _:
            earlier, cluster.objects[event.uid] = cluster.objects.get(event.uid), event
            _seen(cluster, event, earlier)
            cluster.docket.follow(earlier, event)


def _seen(cluster: Cluster, seen: Seen, earlier: Seen | None) -> None:
    match seen:
        case GroupSeen():
            _group_seen(cluster, seen)
        case WorkloadSeen():
            _ticket_seen(cluster, seen)
        case NodeSeen():
            cluster.nodes.observe(seen)
            if seen.cards or (isinstance(earlier, NodeSeen) and earlier.cards):
                _follow_cards(cluster, seen)
            cluster.agenda.reshaped = cluster.books.redivide = True
        case TopologySeen() | HyperNodeSeen():
            cluster.topology.observe(seen)
            cluster.agenda.reshaped = True
        case ClaimSeen():
            _claim_changed(cluster, seen, cluster.devices.observe)
        case SliceSeen() | TaintRuleSeen():
            cluster.stir(cluster.devices.observe(seen))
            if cluster.queues.measure_devices():
                cluster.reconsider()
        case DeviceClassSeen():
            cluster.stir(cluster.devices.observe(seen))
            cluster.reconsider()
        case PriorityClassSeen():
            cluster.priorities.observe(seen)
            cluster.reconsider()
        case NamespaceSeen():
            cluster.census.follow_namespace(seen.name, seen)
            if cluster.queues.locals.within(seen.name) or cluster.queues.limit_tenants():
                cluster.reconsider(seen.name)
        case MemberSeen() | MemberListSeen():
            cluster.roster.observe(seen)
            cluster.federation.follow_roster(cluster, seen.name)
        case _ if isinstance(seen, StorageObservation):
            cluster.storage.observe(seen)
        case _ if isinstance(seen, QueueObservation | PolicyObservation):
            cluster.queues.shelf_of(seen).observe(seen)
            _rule_changed(cluster, seen, earlier)


def _gone(cluster: Cluster, last: Seen) -> None:
    match last:
        case PodSeen():
            pod = cluster.pods[last.uid]
            _end_placement_with_pod(cluster, pod)
            cluster.remove_pod(pod)
            if last.vgpu:
                _follow_shares(cluster, last, running=False)
        case GroupSeen():
            workload = cluster.workloads.get(group_key(last.namespace, last.name))
            if workload and workload.group == last:
                _replace_group(cluster, workload, None)
        case WorkloadSeen():
            workload = cluster.workloads.get(ticket_key(last.namespace, last.name))
            if workload and workload.ticket and workload.ticket.seen == last:
                cluster.census.follow_ticket(workload.key, last, None)
                cluster.storage.follow_ticket(workload.key, None)
                _replace_ticket(cluster, workload, None)
                cluster.settle(workload)
        case NodeSeen():
            cluster.nodes.forget(last)
            cluster.stir(cluster.devices.forget(card_slice(last)))
            cluster.agenda.reshaped = cluster.books.redivide = True
        case TopologySeen() | HyperNodeSeen():
            cluster.topology.forget(last)
            cluster.agenda.reshaped = True
        case ClaimSeen():
            _claim_changed(cluster, last, cluster.devices.forget)
        case SliceSeen() | TaintRuleSeen():
            cluster.stir(cluster.devices.forget(last))
            if cluster.queues.measure_devices():
                cluster.reconsider()
        case DeviceClassSeen():
            cluster.stir(cluster.devices.forget(last))
            cluster.reconsider()
        case PriorityClassSeen():
            cluster.priorities.forget(last)
            cluster.reconsider()
        case NamespaceSeen():
            if cluster.census.namespaces.get(last.name) == last:
                cluster.census.follow_namespace(last.name, None)
        case MemberSeen() | MemberListSeen():
            cluster.roster.forget(last)
            cluster.federation.follow_roster(cluster, last.name)
        case _ if isinstance(last, StorageObservation):
            cluster.storage.forget(last)
        case _ if isinstance(last, QueueObservation | PolicyObservation):
            cluster.queues.shelf_of(last).forget(last)
            cluster.bulletins.forget(last.uid)
            _rule_changed(cluster, last, None)


def _claim_changed(cluster: Cluster, claim: ClaimSeen, fold: Callable[[ClaimSeen], Stir]) -> None:
    claims, key = cluster.devices.claims, (claim.namespace, claim.name)
    before = claims.get(key)
    cluster.stir(fold(claim))
    cluster.books.follow_claim(before, claims.get(key))


def _follow_cards(cluster: Cluster, node: NodeSeen) -> None:
    """A cluster has their class only once a node or a pod of it uses vGPU."""
    devices = cluster.devices
    cluster.stir(devices.observe(CARDS) | devices.observe(card_slice(node)))
    if sizes := {card.memory for card in node.cards if card.memory} - devices.card_sizes:
        devices.card_sizes |= sizes
        cluster.reconsider()  # What percentages may come to has changed.


def _follow_shares(cluster: Cluster, pod: PodSeen, running: bool) -> None:
    cluster.stir(cluster.devices.observe(CARDS))
    if running and (claim := held_claim(pod)):
        _claim_changed(cluster, claim, cluster.devices.observe)
    elif claim := cluster.devices.claims.get((pod.namespace, vgpu_claim_name(pod.uid))):
        _claim_changed(cluster, claim, cluster.devices.forget)


def _rule_changed(
    cluster: Cluster, seen: QueueObservation | PolicyObservation, earlier: Seen | None
) -> None:
    match seen:
        case CommandSeen():
            pass
        case BudgetSeen():
            cluster.agenda.eased = True
        case NamespaceQuotaSeen():
            cluster.agenda.unreserved |= cluster.now.settings.shares.namespace_quotas
        case LimitRangeSeen() | ClaimTemplateSeen():
            if cluster.queues.locals.within(seen.namespace) or cluster.errands.by_uid:
                cluster.reconsider(seen.namespace)
        case LocalQueueSeen():
            if isinstance(earlier, LocalQueueSeen) and seen == replace(
                earlier, consumed=seen.consumed
            ):
                return  # That is only our own report coming back.
            cluster.books.follow_local_queue(seen.namespace, seen.name)
            for each in cluster.pool:
                each.reconsider(seen.namespace)
        case _:
            cluster.books.ledger.outdated = True
            cluster.federation.follow_queues()
            for each in cluster.pool:
                each.reconsider()


def _pod_seen(cluster: Cluster, seen: PodSeen) -> None:
    pod = cluster.pods.get(seen.uid)
    if pod is None:
        cluster.add_pod(seen)
    else:
        follow = cluster.advanced if _only_advances(cluster, pod, seen) else cluster.edited
        before, pod.seen = pod.seen, seen
        if pod.placement and seen.node:
            _bound(cluster, pod, pod.placement)
        follow(pod, before)
    if seen.vgpu:
        _follow_shares(cluster, seen, running=cluster.pods[seen.uid].room is not None)


def _only_advances(cluster: Cluster, pod: Pod, seen: PodSeen) -> bool:
    """Whether it is only seen bound or running where it has room, with no devices or volumes."""
    return (
        pod.room is not None
        and pod.room.node == seen.node
        and pod.stage in ACTIVE
        and seen.phase in _UNDER_WAY
        and seen == replace(pod.seen, node=seen.node, phase=seen.phase, bound_ms=seen.bound_ms)
        and not (seen.volumes or cluster.books.devices.has_devices(pod))
    )


def _bound(cluster: Cluster, pod: Pod, placement: Placement) -> None:
    if pod.seen.node == placement.node:
        cluster.open.end(Placed, pod.seen.uid)
        cluster.stir(cluster.devices.release(pod.seen.uid, confirmed=True))
    else:
        _end_placement_with_pod(cluster, pod)
        pod.decision = None
    pod.placement = pod.setback = None


def _end_placement_with_pod(cluster: Cluster, pod: Pod) -> None:
    """The pod can no longer be bound as decided. Its claims may still be written, though, so
    their devices stay taken until the connector says that it has cleaned up."""
    if pod.placement and not pod.placement.claims:
        cluster.open.end(Placed, pod.seen.uid)


def _group_seen(cluster: Cluster, seen: GroupSeen) -> None:
    workload = cluster.workload(group_key(seen.namespace, seen.name), seen.namespace, seen.name)
    if workload.group is None or workload.group.uid != seen.uid:
        _replace_group(cluster, workload, seen)
    else:
        workload.group, workload.report_refused = seen, False
        cluster.settle(workload)


def _replace_group(cluster: Cluster, workload: Workload, group: GroupSeen | None) -> None:
    """A group that merely has the name of an earlier one inherits nothing from it."""
    cluster.open.end(Reported, workload.key)
    cluster.open.end(Released, workload.key)
    workload.group = group
    workload.report = workload.reason = workload.whole_with = workload.partial_since_ms = None
    workload.requested = workload.owner_known = workload.report_refused = False
    workload.winding_down = workload.released = False
    workload.set_retirees({})
    # Whoever admitted it before this log began, its operator may have acted on that already.
    phase = group.progress.phase if group and group.progress else GroupPhase.PENDING
    workload.admitted = phase is not GroupPhase.PENDING
    workload.finished = phase is GroupPhase.COMPLETED
    cluster.settle(workload)


def _ticket_seen(cluster: Cluster, seen: WorkloadSeen) -> None:
    workload = cluster.workload(ticket_key(seen.namespace, seen.name), seen.namespace, seen.name)
    ticket = workload.ticket
    cluster.census.follow_ticket(workload.key, ticket.seen if ticket else None, seen)
    cluster.storage.follow_ticket(workload.key, seen)
    if ticket is None or ticket.seen.uid != seen.uid:
        _replace_ticket(cluster, workload, ticket := Ticket(seen))
    ticket.follow(seen)
    ticket.review(cluster.queues, cluster.census.namespaces)
    if seen.evicted_ms is not None and seen.stop_ms:
        cluster.agenda.set_alarm(seen.evicted_ms + seen.stop_ms, workload.key)
    cluster.settle(workload)


def _replace_ticket(cluster: Cluster, workload: Workload, ticket: Ticket | None) -> None:
    cluster.end_hold(workload)
    cluster.seat(workload, ())
    workload.ticket, workload.reason, workload.setback = ticket, None, None
