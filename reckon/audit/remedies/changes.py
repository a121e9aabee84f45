"""Changes to a cluster that could let a workload run, and what the log would then observe."""

from collections.abc import Iterator

import msgspec
from msgspec.structs import replace

from reckon.audit.names import Name, owner_name
from reckon.audit.phrases import counted, some
from reckon.events.devices import ClaimSeen, Reach, SliceSeen
from reckon.events.observations import Gone, Grouping, NodeSeen, Observation
from reckon.events.queues import FlavorQuotas, QuotaQueueSeen, Stop
from reckon.events.values import Constraints, Labels, Resources, Taint, Toleration
from reckon.projections.cluster import Cluster
from reckon.projections.workloads import Workload

HOSTNAME = "kubernetes.io/hostname"
_FIELDS = {"nominalQuota": "nominal", "borrowingLimit": "borrowing_limit"}


class _Change(msgspec.Struct, frozen=True, rename="camel", tag=True, tag_field="change"):
    pass


class OpenQueue(_Change, frozen=True):
    """Open a Queue, or set the `stopPolicy` of a ClusterQueue or LocalQueue to None."""

    queue: Name


class Activate(_Change, frozen=True):
    """Set the Workload's `spec.active`."""


class RaiseQuota(_Change, frozen=True):
    """`to` is `units` as a manifest would write it. One `step` less is not enough."""

    queue: Name
    field: str  # nominalQuota, borrowingLimit or capability.
    flavor: str
    resource: str
    was: str
    to: str
    units: int
    step: int


class RaiseCap(_Change, frozen=True):
    """In the hub's MemberCluster. Without a `queue`, it is the cap on all queues together."""

    member: str
    queue: str
    resource: str
    was: str
    to: str
    units: int
    step: int


class AddNodes(_Change, frozen=True):
    """Empty and open, with that node's labels, taints, resources and devices."""

    count: int
    like: str


class Uncordon(_Change, frozen=True):
    nodes: tuple[str, ...]


class Tolerate(_Change, frozen=True):
    """For all of the workload's pods that wait."""

    taints: tuple[Taint, ...]


class EndWorkloads(_Change, frozen=True):
    """They finish or are deleted, and nothing makes them again."""

    workloads: tuple[Name, ...]


Change = (
    OpenQueue | Activate | RaiseQuota | RaiseCap | AddNodes | Uncordon | Tolerate | EndWorkloads
)


def in_words(change: Change) -> str:
    match change:
        case OpenQueue():
            return f"open {change.queue}"
        case Activate():
            return "set its spec.active to true"
        case RaiseQuota():
            flavor = f" of flavor {change.flavor}" if change.flavor else ""
            return (
                f"raise the {change.field} of {change.queue} for {change.resource}{flavor}"
                f" from {change.was} to {change.to}"
            )
        case RaiseCap():
            whose = f" for queue {change.queue}" if change.queue else ""
            return (
                f"raise the cap of cluster {change.member} on {change.resource}{whose}"
                f" from {change.was} to {change.to}"
            )
        case AddNodes():
            return f"add {counted(change.count, 'node')} like {change.like}"
        case Uncordon():
            return f"uncordon {some(change.nodes)}"
        case Tolerate():
            taints = [f"{t.key}{t.value and f'={t.value}'}:{t.effect}" for t in change.taints]
            return f"let it tolerate {some(taints)}"
        case EndWorkloads():
            return f"end {some(list(map(str, change.workloads)))}"


def workload_name(workload: Workload) -> Name:
    """What its owner would call it: nobody knows an automatic group by its name."""
    if workload.ticket:
        return Name("workload", workload.namespace, workload.name)
    pod = next((each.seen for each in workload.members.values()), None)
    if pod is None or pod.membership.grouping is Grouping.NAMED:
        return Name("podgroup", workload.namespace, workload.name)
    if pod.controller and pod.membership.group:
        return owner_name(pod.controller, pod.namespace)
    return Name("pod", pod.namespace, pod.name)


def observations(cluster: Cluster, workload: Workload, change: Change) -> Iterator[Observation]:
    match change:
        case OpenQueue():
            yield from _opened(cluster, change.queue)
        case Activate() if workload.ticket:
            yield replace(workload.ticket.seen, active=True, set_aside=False, requeue_ms=None)
        case RaiseQuota():
            yield from _raised(cluster, change)
        case RaiseCap():
            yield _cap_raised(cluster, change)
        case AddNodes():
            yield from _added(cluster, change)
        case Uncordon():
            yield from (replace(_node(cluster, name), cordoned=False) for name in change.nodes)
        case Tolerate():
            yield from _tolerating(workload, change.taints)
        case EndWorkloads():
            yield from _ended(cluster, change.workloads)


def _opened(cluster: Cluster, queue: Name) -> Iterator[Observation]:
    queues = cluster.queues
    if queue.kind == "queue" and (share := queues.shares.get(queue.name)):
        yield replace(share, closed=False, closed_by_parent=False)
    elif queue.kind == "clusterqueue" and (quota := queues.quotas.get(queue.name)):
        yield replace(quota, stop=Stop.NONE)
    elif local := queues.locals.get(queue.name, queue.namespace):
        yield replace(local, stop=Stop.NONE)


def stated(cluster: Cluster, queue: Name, field: str, flavor: str, resource: str) -> int | None:
    """What the queue's own manifest says."""
    if field == "capability":
        share = cluster.queues.shares.get(queue.name)
        return share.capability.get(resource) if share else None
    seen = cluster.queues.quotas.get(queue.name)
    flavors = (f for group in (seen.groups if seen else ()) for f in group.flavors)
    quotas = (q for each in flavors if each.flavor == flavor for q in each.quotas)
    return next((getattr(q, _FIELDS[field]) for q in quotas if q.resource == resource), None)


def _raised(cluster: Cluster, change: RaiseQuota) -> Iterator[Observation]:
    def raised(each: FlavorQuotas) -> FlavorQuotas:
        new = {_FIELDS[change.field]: change.units}
        quotas = (replace(q, **new) if q.resource == change.resource else q for q in each.quotas)
        return replace(each, quotas=tuple(quotas)) if each.flavor == change.flavor else each

    shelf = cluster.queues.shares if change.field == "capability" else cluster.queues.quotas
    seen = shelf.get(change.queue.name)
    if isinstance(seen, QuotaQueueSeen):
        groups = (replace(each, flavors=tuple(map(raised, each.flavors))) for each in seen.groups)
        yield replace(seen, groups=tuple(groups))
    elif seen:
        yield replace(seen, capability=Resources(seen.capability | {change.resource: change.units}))


def _cap_raised(cluster: Cluster, change: RaiseCap) -> Observation:
    member = (cluster.hub or cluster).roster.members[change.member]
    more = {change.resource: change.units}
    caps = (
        replace(cap, resources=Resources(cap.resources | more))
        if cap.queue == change.queue
        else cap
        for cap in member.caps
    )
    return replace(member, caps=tuple(caps))


def _node(cluster: Cluster, name: str) -> NodeSeen:
    node = cluster.nodes.get(name)
    assert node is not None
    return cluster.nodes.at(node.row)


def slices_by_node(cluster: Cluster) -> dict[str, list[SliceSeen]]:
    found: dict[str, list[SliceSeen]] = {}
    for seen in cluster.objects.values():
        if isinstance(seen, SliceSeen) and seen.reach and seen.reach.node:
            found.setdefault(seen.reach.node, []).append(seen)
    return found


def _added(cluster: Cluster, change: AddNodes) -> Iterator[Observation]:
    model, slices = _node(cluster, change.like), slices_by_node(cluster).get(change.like, [])
    for index in range(change.count):
        name = f"{model.name}-new-{index}"
        labels = Labels(model.labels | ({HOSTNAME: name} if HOSTNAME in model.labels else {}))
        cards = tuple(replace(card, uuid=f"{card.uuid}-{name}") for card in model.cards)
        yield replace(model, uid=name, name=name, labels=labels, cordoned=False, cards=cards)
        for each in slices:
            own, pool = f"{each.name}-{name}", f"{each.pool}-new-{index}"
            yield replace(each, uid=own, name=own, pool=pool, reach=Reach(name))


def _tolerating(workload: Workload, taints: tuple[Taint, ...]) -> Iterator[Observation]:
    def eased(constraints: Constraints) -> Constraints:
        more = (Toleration(each.key, "Equal", each.value, each.effect) for each in taints)
        return replace(constraints, tolerations=(*constraints.tolerations, *more))

    if workload.ticket and workload.ticket.waiting:
        seen = workload.ticket.seen
        pod_sets = (replace(each, constraints=eased(each.constraints)) for each in seen.pod_sets)
        yield replace(seen, pod_sets=tuple(pod_sets))
    for pod in workload.pending.values():
        yield replace(pod.seen, constraints=eased(pod.seen.constraints))


def _ended(cluster: Cluster, names: tuple[Name, ...]) -> Iterator[Observation]:
    named, pods = set(names), set[str]()
    for workload in cluster.workloads.values():
        if workload_name(workload) in named:
            pods.update(workload.members)
            yield from map(Gone, workload.members)
            if seen := workload.ticket.seen if workload.ticket else workload.group:
                yield Gone(seen.uid)
    for claim in cluster.objects.values():
        if isinstance(claim, ClaimSeen):
            left = tuple(each for each in claim.reserved_for if each.uid not in pods)
            if claim.owner_uid in pods:
                yield Gone(claim.uid)
            elif left != claim.reserved_for:
                yield replace(
                    claim, reserved_for=left, allocation=claim.allocation if left else None
                )
