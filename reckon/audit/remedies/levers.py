"""The things that can be changed for a waiting workload, each by so many notches."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from reckon.audit.holders import Want, holders, limiting_account, node_by_node, nodes_of, wants
from reckon.audit.names import queue_name
from reckon.audit.pending import ahead_of
from reckon.audit.remedies.changes import (
    Activate,
    AddNodes,
    Change,
    EndWorkloads,
    OpenQueue,
    RaiseCap,
    RaiseQuota,
    Tolerate,
    Uncordon,
    slices_by_node,
    stated,
    workload_name,
)
from reckon.engine.filters import objection
from reckon.events.decisions import QueueKind
from reckon.events.observations import NodeSeen
from reckon.events.queues import Stop
from reckon.events.reasons import LACK_OF_QUOTA, Cause, Reason, amount
from reckon.events.values import LARGEST, Taint
from reckon.projections.cluster import Cluster
from reckon.projections.matching import BLOCKING_EFFECTS, tolerated
from reckon.projections.workloads import Workload

MOST_MODELS = 3  # Of nodes to copy, and of sets of taints to tolerate.
MOST_NEW_NODES = 1_024


@dataclass(frozen=True)
class Lever:
    """Levers are equal by `id`. One that has `items` takes the first so many, or `of` any."""

    id: object
    most: int = field(compare=False)
    at: Callable[[int], Change] = field(compare=False)
    items: Sequence[Any] = field(default=(), compare=False)
    of: Callable[[tuple[Any, ...]], Change] | None = field(default=None, compare=False)

    def over(self, items: Sequence[Any]) -> "Lever":
        assert self.of is not None
        return _choice(self.of, items)


def _switch(change: Change) -> Lever:
    return Lever(change, 1, lambda _: change)


def _choice(of: Callable[[tuple[Any, ...]], Change], items: Sequence[Any]) -> Lever:
    return Lever(of, len(items), lambda count: of(tuple(items[:count])), items, of)


def switches(cluster: Cluster, workload: Workload) -> Iterator[Change]:
    """What has been turned off. Nothing else helps until all of it is on again."""
    queues, ticket = cluster.queues, workload.ticket
    if ticket and not ticket.seen.active:
        yield Activate()
    if ticket and (local := queues.local(ticket.local)) and local.stop is not Stop.NONE:
        yield OpenQueue(queue_name(ticket.local))
    path = list(cluster.books.ledger[workload.account].path()) if workload.account else []
    for id in (each.id for each in reversed(path)):
        share = queues.shares.get(id.name) if id.kind is QueueKind.SHARE else None
        quota = queues.quotas.get(id.name) if id.kind is QueueKind.QUOTA else None
        if (share and share.closed) or (quota and quota.stop is not Stop.NONE):
            yield OpenQueue(queue_name(id))


def for_quota(now: Cluster, tried: Cluster, key: str, lack: Reason) -> tuple[Lever, int] | None:
    """For a lack that shows in the copy `tried`. With the notches that it is short of."""
    workload = tried.workloads[key]
    limiting = limiting_account(tried, workload, lack)
    assert workload.account is not None
    if limiting.id.kind is QueueKind.SHARE:
        queue, name = queue_name(limiting.id), "capability"
    else:  # Its own nominal quota counts towards every limit above it.
        capped = limiting.id == workload.account and limiting.parent is not None
        queue, name = queue_name(workload.account), "borrowingLimit" if capped else "nominalQuota"
    limit = queue, name, lack.flavor, lack.subject
    was = stated(now, *limit)
    return None if was is None else _raising(RaiseQuota, limit, was, lack)


def for_cap(now: Cluster, lack: Reason) -> tuple[Lever, int]:
    """For a lack under a member's cap. With the notches that it is short of."""
    caps = now.federation.members[lack.domain].books.ledger.caps
    was = next(cap.resources[lack.subject] for cap in caps if cap.queue == lack.queue)
    return _raising(RaiseCap, (lack.domain, lack.queue, lack.subject), was, lack)


def _raising(
    change: Callable[..., Change], limit: tuple[object, ...], was: int, lack: Reason
) -> tuple[Lever, int]:
    """`limit` has the first fields of the change, which say what is raised."""
    resource = lack.subject
    step = _step(resource, was, lack.needed, lack.found)

    def raised(notches: int) -> Change:
        units = was + notches * step
        return change(*limit, amount(resource, was), amount(resource, units), units, step)

    lever = Lever(limit, (LARGEST - was) // step, raised)
    return lever, max(1, (lack.needed - lack.found) // step)


def _step(resource: str, *figures: int) -> int:
    """Whole cores and gibibytes, where the figures at hand are in those."""
    sized = amount(resource, 2**30).endswith("Gi")
    steps = (1_000, 100) if resource == "cpu" else (2**30, 2**20) if sized else ()
    return next((step for step in steps if not any(n % step for n in figures)), 1)


def for_room(cluster: Cluster, workload: Workload) -> Iterator[Lever]:
    """The cheapest first."""
    wanted = wants(cluster, workload)
    large = [n for n in nodes_of(cluster) if any(_is_large_enough(cluster, n, w) for w in wanted)]

    def suits(node: NodeSeen) -> bool:
        return any(not objection(want.constraints, node) for want in wanted)

    opened = [replace(node, cordoned=False, taints=_own_taints(node)) for node in large]
    if closed := [n.name for n, o in zip(large, opened, strict=True) if n.cordoned and suits(o)]:
        yield _choice(Uncordon, closed)
    barred = (n for n in large if not suits(n) and suits(replace(n, taints=())))
    for taints in list(dict.fromkeys(_untolerated(n, wanted) for n in barred))[:MOST_MODELS]:
        yield _switch(Tolerate(taints))
    models = _models(cluster, workload, [node for node in opened if suits(node)], wanted)
    for name in models[:MOST_MODELS]:
        yield _more_nodes(cluster, name)


def _more_nodes(cluster: Cluster, like: str) -> Lever:
    """No more can be of use than one for each pod that waits anywhere."""
    tickets = (w.ticket for w in cluster.workloads.values() if w.ticket and w.ticket.waiting)
    pods = sum(max(len(w.pending), w.shortfall.pods) for w in cluster.workloads.values())
    pods += sum(ask.count for ticket in tickets for ask in ticket.asks)
    return Lever(like, min(max(pods, 1), MOST_NEW_NODES), lambda count: AddNodes(count, like))


def for_ending(cluster: Cluster, workload: Workload, lacking: Workload, lack: Reason) -> Lever:
    """Those that hold what is lacking, then whoever else has room, then those that wait."""
    first = holders(cluster, lacking, lack)
    if lack.cause not in LACK_OF_QUOTA and lack.cause is not Cause.NOT_ADMITTED:
        first = node_by_node(first)
    rest = node_by_node(holders(cluster, workload, Reason(Cause.NO_ROOM)))
    others = (*(each.workload for each in (*first, *rest)), *ahead_of(cluster, workload))
    names = dict.fromkeys(workload_name(each) for each in others if each is not workload)
    return _choice(EndWorkloads, list(names))


def _own_taints(node: NodeSeen) -> tuple[Taint, ...]:
    return tuple(each for each in node.taints if each.key != "node.kubernetes.io/unschedulable")


def _untolerated(node: NodeSeen, wanted: list[Want]) -> tuple[Taint, ...]:
    blocking = (each for each in node.taints if each.effect in BLOCKING_EFFECTS)
    return tuple(
        each
        for each in blocking
        if not all(tolerated(each, want.constraints.tolerations) for want in wanted)
    )


def _is_large_enough(cluster: Cluster, node: NodeSeen, want: Want) -> bool:
    asked = ((name, n) for name, n in want.requests.items() if not cluster.devices.serves(name))
    return not want.requests.get("pods") or all(node.allocatable.get(k, 0) >= n for k, n in asked)


def _models(
    cluster: Cluster, workload: Workload, nodes: list[NodeSeen], wanted: list[Want]
) -> list[str]:
    """One node of each sort. Those of its queue's flavors come first, and then the largest."""
    slices, sorts = slices_by_node(cluster), dict[object, tuple[tuple[object, ...], str]]()
    queue = cluster.queues.quotas.get(workload.account.name) if workload.account else None
    names = (each.flavor for group in (queue.groups if queue else ()) for each in group.flavors)
    flavors = list(filter(None, map(cluster.queues.flavors.get, names))) if workload.ticket else []
    claims, asked = any(w.claims for w in wanted), sorted({k for w in wanted for k in w.requests})
    for node in nodes:
        labels = node.labels.items()
        devices = sum(len(each.devices) for each in slices.get(node.name, ())) if claims else 0
        own = tuple(each.name for each in flavors if each.labels.items() <= labels)
        suited = sum(not objection(want.constraints, node) for want in wanted)
        size = [node.allocatable.get(k, 0) for k in sorted(asked, key=lambda k: "/" not in k)]
        sorts.setdefault(
            (own, suited, devices, *size), ((bool(own), suited, devices, size), node.name)
        )
    return [name for _, name in sorted(sorts.values(), key=lambda each: each[0], reverse=True)]
