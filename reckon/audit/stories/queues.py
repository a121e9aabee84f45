"""A queue's story: its use against its limits, and what its first workload waits for."""

from collections.abc import Iterator

from reckon.audit.pending import places, shown_name, wording
from reckon.audit.phrases import counted
from reckon.audit.privacy import HIDDEN, Veil
from reckon.audit.queues import QueueFacts, forest, in_words, title
from reckon.audit.stories.obstacles import awaited, binding_limit
from reckon.events.decisions import QueueKind
from reckon.events.reasons import Reason
from reckon.events.values import Ref
from reckon.projections.cluster import Cluster
from reckon.projections.quota.accounts import AccountId
from reckon.projections.workloads import Workload


def queue_story(
    cluster: Cluster, id: AccountId, veil: Veil
) -> tuple[QueueFacts, Reason | None, list[str]]:
    """With why the first that waits in it does."""
    queue = next(facts for each, facts in forest(cluster) if each == id)
    under = f", under {queue.parent}" if queue.parent else ""
    order = ", and strictly in order" if queue.strict else ""
    lines = [
        queue.message or f"{title(id)} is open{under}{order}.",
        f"It has {counted(queue.workloads, 'workload')}: {queue.running} running,"
        f" {queue.pending} waiting.",
        *(f"It {in_words(id.kind, each)}." for each in queue.resources),
        *_whose(cluster, id),
    ]
    line = id if id.kind is QueueKind.QUOTA else None
    first = next((p for p in places(cluster, line) if _is_in(cluster, p.workload, id)), None)
    if first is None:
        return queue, None, lines
    workload = first.workload
    if veil.hides(workload.namespace):  # Its reason has its own bare names.
        return queue, None, [*lines, f"The first that waits is {HIDDEN}."]
    lines += [
        f"The first that waits is {workload.namespace}/{shown_name(workload)}."
        f" {wording(cluster, first)}",
        *list(binding_limit(cluster, workload, first.reason))[-1:],
        *awaited(cluster, workload),
    ]
    return queue, first.reason, lines


def _whose(cluster: Cluster, id: AccountId) -> Iterator[str]:
    for queue in cluster.queues.lineage(id) if id.kind is QueueKind.SHARE else ():
        if queue.namespaces:
            yield f"It takes only the namespaces that the selector of Queue {queue.name} matches."
    namespace, _, name = id.name.rpartition("/")
    if not cluster.scope.has_queue(id.kind, Ref("", namespace, name)):
        yield "Reckon does not write its status, since it is not wholly within the scope."


def _is_in(cluster: Cluster, workload: Workload, id: AccountId) -> bool:
    if workload.ticket and workload.ticket.local == id:
        return True
    above = cluster.books.ledger[workload.account].path() if workload.account else ()
    return any(each.id == id for each in above)
