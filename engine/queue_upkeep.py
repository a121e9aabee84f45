"""What queues need besides work: status published, orders obeyed, and devices counted."""

from collections.abc import Iterator

from reckon.engine.quota.stock import Stock
from reckon.events.decisions import DevicesCounted, QueueCommanded, QueueKind, QueueReported
from reckon.events.queues import CommandSeen, ShareQueueSeen
from reckon.events.values import Ref, Resources
from reckon.projections.cluster import Cluster
from reckon.projections.quota.accounts import AccountId
from reckon.projections.quota.queues import ROOT

REPORT_INTERVAL_MS = 1_000


def reports(cluster: Cluster) -> Iterator[QueueReported]:
    now_ms = cluster.now.time_ms
    for uid, (kind, ref, status) in sorted(cluster.bulletins.news.items()):
        if cluster.scope.has_queue(kind, ref) and _due_ms(cluster, uid) <= now_ms:
            _, last = cluster.bulletins.published.get(uid, (0, None))
            since_ms = last.since_ms if last and last.status.problem == status.problem else now_ms
            yield QueueReported(cluster.name, kind, ref, status, since_ms)


def next_report_ms(cluster: Cluster) -> int | None:
    news, ours = cluster.bulletins.news.items(), cluster.scope.has_queue
    due = (_due_ms(cluster, uid) for uid, (kind, ref, _) in news if ours(kind, ref))
    return min((time_ms for time_ms in due if time_ms > cluster.now.time_ms), default=None)


def obey(cluster: Cluster) -> QueueCommanded | None:
    """One at a time, oldest first. One that could not be carried out is left where it is."""
    commands, shares = cluster.queues.commands.all(), cluster.queues.own(ShareQueueSeen)
    if any(cluster.open.concerning(QueueCommanded, each.uid) for each in commands):
        return None
    fresh = (each for each in commands if not each.job and each.uid not in cluster.bulletins.obeyed)
    ours = (each for each in fresh if _is_in_scope(cluster, each))
    command = min(ours, key=lambda each: (each.created_ms, each.name), default=None)
    if command is None:
        return None
    ref, queue = Ref(command.uid, command.namespace, command.name), shares.get(command.queue)
    if queue is None or queue.name == ROOT.name:
        return QueueCommanded(cluster.name, ref, command.close, None)
    _, *subtree = cluster.books.ledger[AccountId(QueueKind.SHARE, queue.name)].subtree()
    below = tuple(
        Ref(each.uid, "", each.name)
        for each in filter(None, (shares.get(account.id.name) for account in subtree))
        if (not each.closed if command.close else each.closed_by_parent)
    )
    return QueueCommanded(cluster.name, ref, command.close, Ref(queue.uid, "", queue.name), below)


def count_devices(cluster: Cluster, stock: Stock) -> DevicesCounted | None:
    shares = cluster.books.shares
    counts = {name: stock.whole_devices(cluster, name) for name in shares.classes}
    changed = counts != shares.devices
    return DevicesCounted(cluster.name, Resources(sorted(counts.items()))) if changed else None


def _is_in_scope(cluster: Cluster, command: CommandSeen) -> bool:
    """Obeying it writes to the queue, and deletes the command."""
    scope, queue = cluster.scope, Ref("", "", command.queue)
    return scope.has_namespace(command.namespace) and scope.has_queue(QueueKind.SHARE, queue)


def _due_ms(cluster: Cluster, uid: str) -> int:
    """Once an interval. What follows at the very same moment is part of the same change."""
    last_ms, _ = cluster.bulletins.published.get(uid, (cluster.now.time_ms, None))
    return last_ms if last_ms == cluster.now.time_ms else last_ms + REPORT_INTERVAL_MS
