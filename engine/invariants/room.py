"""No node or device is given more than it has.

Only real pods count as being there. An earlier round's seats are promises, which may overlap with
the pods that they wait for, and with those that backfill meanwhile.
"""

from collections import Counter
from collections.abc import Iterator, Sequence

from reckon.engine.devices import audit
from reckon.engine.invariants.changes import Changes
from reckon.events.decisions import Held, Placement, Seat
from reckon.events.devices import ClaimGrant, ClaimSeen
from reckon.events.values import Resources
from reckon.events.vgpu import vgpu_claim_name
from reckon.projections.cluster import Cluster


def violations(cluster: Cluster, changes: Changes) -> Iterator[str]:
    seats = [seat for grant in changes.granted for seat in grant.seats]
    return _too_much(cluster, [*changes.placements, *seats], [], ())


def once_cleared(cluster: Cluster, changes: Changes, held: Held) -> Iterator[str]:
    """What would still keep a hold's seats from fitting when all that it awaits has gone."""
    return _too_much(cluster, held.seats, changes.placements, held.awaited)


def _too_much(
    cluster: Cluster,
    new: Sequence[Placement | Seat],
    beside: Sequence[Placement],
    gone: Sequence[str],
) -> Iterator[str]:
    added = _sum(new)
    others = _sum(beside)
    for pod in filter(None, map(cluster.pods.get, gone)):
        if pod.room:
            others.subtract({(pod.room.node, name): n for name, n in pod.room.requests.items()})
    for (name, resource), amount in added.items():
        node = cluster.nodes.get(name)
        total = cluster.seating.in_use(name, resource) + others[name, resource] + amount
        if total > (limit := node.allocatable(resource) if node else 0):
            yield f"node {name} is given {total} of {resource}, and has {limit}"
    claims = (each for each in map(cluster.objects.get, gone) if isinstance(each, ClaimSeen))
    freed = {(each.namespace, each.name) for each in claims}
    pods = (pod.seen for pod in map(cluster.pods.get, gone) if pod and pod.seen.vgpu)
    freed.update((pod.namespace, vgpu_claim_name(pod.uid)) for pod in pods)
    grants = [grant for each in (*beside, *new) for grant in each.claims]
    yield from audit(cluster.devices, grants, freed)


def _sum(takers: Sequence[Placement | Seat]) -> Counter[tuple[str, str]]:
    total: Counter[tuple[str, str]] = Counter()
    for each in takers:
        total.update({(each.node, name): n for name, n in _of_node(each.requests, each.claims)})
    return total


def _of_node(requests: Resources, claims: Sequence[ClaimGrant]) -> Iterator[tuple[str, int]]:
    """An extended resource that is served by devices is not the node's to give."""
    by_devices = {asked.resource for grant in claims for asked in grant.extended}
    return ((name, amount) for name, amount in requests.items() if name not in by_devices)
