"""Each node in a few figures, so that one answer can hold thousands."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from reckon.audit.privacy import HIDDEN, Veil
from reckon.audit.views import Item
from reckon.engine.devices import DeviceMemo, device_rows
from reckon.engine.devices.rows import DeviceRow, DeviceState
from reckon.events.devices import extended_claim_name
from reckon.events.observations import PodSeen
from reckon.events.vgpu import vgpu_claim_name
from reckon.projections.cluster import Cluster
from reckon.projections.nodes import Node
from reckon.projections.survey import natural
from reckon.projections.workloads import Pod, workload_key

MOST_COUNTED = 64  # A node that has more of something counts megabytes or shares, not devices.


class Tally:
    def __init__(self) -> None:
        self.free = self.unavailable = 0
        self.used: Counter[str] = Counter()  # By queue.


def map_items(cluster: Cluster, veil: Veil) -> Iterator[Item]:
    devices = device_rows(cluster.devices, DeviceMemo())
    return map_of(cluster, veil, cluster.nodes, cluster.pods.values(), devices)


def map_of(
    cluster: Cluster,
    veil: Veil,
    nodes: Iterable[Node],
    pods: Iterable[Pod],
    devices: Iterable[DeviceRow],
) -> Iterator[Item]:
    """Give it at least the pods and the devices of these nodes."""

    def queue_of(pod: Pod) -> str:
        account = cluster.workloads[workload_key(pod.seen)].account
        return HIDDEN if veil.hides(pod.seen.namespace) else account.name if account else ""

    residents, claimants = defaultdict[str, list[tuple[Pod, str]]](list), dict[str, str]()
    for pod in sorted(pods, key=lambda pod: pod.seen.uid):  # The last to name a claim has it.
        if room := pod.room:
            residents[room.node].append((pod, queue := queue_of(pod)))
            claimants |= dict.fromkeys(_claims(pod.seen), queue)
    published = _published(devices, claimants, veil)
    for node in sorted(nodes, key=lambda node: natural(node.name)):
        tally = published.get(node.name) or _counted(node, residents[node.name])
        yield {
            "name": node.name,
            "cordoned": cluster.nodes.at(node.row).cordoned,
            "pods": len(residents[node.name]),
            "cpu": _percent(node, "cpu"),
            "memory": _percent(node, "memory"),
            "free": tally.free,
            "unavailable": tally.unavailable,
            "used": dict(sorted(tally.used.items())),
        }


def _claims(pod: PodSeen) -> Iterator[str]:
    made_up = extended_claim_name(pod.uid), vgpu_claim_name(pod.uid)
    return (f"{pod.namespace}/{name}" for name in (*made_up, *(each.claim for each in pod.claims)))


def _published(
    rows: Iterable[DeviceRow], claimants: dict[str, str], veil: Veil
) -> dict[str, Tally]:
    """DRA's devices, by node."""
    tallies = defaultdict[str, Tally](Tally)
    for row in rows:
        tally = tallies[row.node]
        if row.claims:
            hidden = veil.hides(row.claims[0].partition("/")[0])
            tally.used[HIDDEN if hidden else claimants.get(row.claims[0], "")] += 1
        elif row.state is DeviceState.AVAILABLE:
            tally.free += 1
        else:
            tally.unavailable += 1
    return tallies


def _counted(node: Node, residents: list[tuple[Pod, str]]) -> Tally:
    """A device plugin's devices have no names, only a number."""
    tally = Tally()
    for resource, count in node.seen.allocatable.items() if node.seen else ():
        if "/" in resource and count <= MOST_COUNTED:
            tally.free += node.free(resource)
            for pod, queue in residents:
                tally.used += {queue: pod.seen.requests.get(resource, 0)}
    return tally


def _percent(node: Node, resource: str) -> int:
    return -(-100 * node.used.get(resource, 0) // max(1, node.allocatable(resource)))
