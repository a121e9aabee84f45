"""Share queues, under the names, labels and units that Volcano gives them."""

from collections import Counter
from collections.abc import Mapping

from reckon.events.decisions import QueueKind
from reckon.events.queues import ShareQueueSeen
from reckon.metrics.sheet import CLUSTER, Sheet
from reckon.projections.cluster import Cluster
from reckon.projections.quota.accounts import Account, Use
from reckon.projections.quota.amounts import by_resource
from reckon.projections.tallies import Tally


def read_share_queues(sheet: Sheet, cluster: Cluster) -> None:
    """A group can name any queue, so only those that exist become labels."""
    for id, account in cluster.books.ledger.accounts.items():
        if id.kind is QueueKind.SHARE and (queue := cluster.queues.share(id.name)):
            _queue(sheet, cluster, account, queue)


def _queue(sheet: Sheet, cluster: Cluster, account: Account, queue: ShareQueueSeen) -> None:
    def put(name: str, meaning: str, value: float, **labels: str) -> None:
        labels |= {CLUSTER: cluster.name, "queue_name": queue.name}
        sheet.gauge(f"volcano_queue_{name}", meaning, value, **labels)

    requested = Counter[str]()
    for each in account.subtree():
        requested.update(cluster.books.shares.wanted.get(each.id, {}))
    allocated, deserved = by_resource(account.charged[Use.TAKEN]), by_resource(account.quota)
    figures: tuple[tuple[str, str, Mapping[str, int]], ...] = (
        ("allocated", "What its placed pods request.", allocated),
        ("request", "What all its work asks for.", requested),
        ("deserved", "Its part of the cluster.", deserved),
        ("inqueue", "Set aside for pods to come.", by_resource(account.charged[Use.PROMISED])),
        ("capacity", "Its capability, where it states one.", queue.capability),
    )
    for name, meaning, amounts in figures:
        put(f"{name}_milli_cpu", meaning, amounts.get("cpu", 0))
        put(f"{name}_memory_bytes", meaning, amounts.get("memory", 0))
        for resource in (amounts.keys() | deserved.keys()) - {"cpu", "memory"}:
            if resource == "pods":
                put(f"{name}_scalar_resources", meaning, amounts.get("pods", 0), resource=resource)
            elif _is_known(cluster, queue, resource):
                thousandths = 1000 * amounts.get(resource, 0)
                put(f"{name}_scalar_resources", meaning, thousandths, resource=resource)

    parts = [allocated[resource] / amount for resource, amount in deserved.items()]
    put("share", "The largest part that it uses of what it deserves.", max(parts, default=0))
    put("overused", "Whether it has all that it deserves.", min(parts, default=0) >= 1)
    put("weight", "Its weight.", queue.weight)
    tally = cluster.books.tallies.get(account.id, Tally())
    put("pod_group_pending_count", "Groups that are not admitted.", tally.pending)
    put("pod_group_inqueue_count", "Admitted, and not running.", tally.reserving - tally.admitted)
    put("pod_group_running_count", "Groups that have their minimum.", tally.admitted)


def _is_known(cluster: Cluster, queue: ShareQueueSeen, resource: str) -> bool:
    """A pod can ask for any resource at all."""
    offered = (
        e.nodes.total.get(resource) or resource in e.books.shares.devices for e in cluster.pool
    )
    return any(offered) or resource in queue.capability or resource in queue.deserved
