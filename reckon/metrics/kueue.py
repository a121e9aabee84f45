"""Quota queues, under the names, labels and units that Kueue gives them."""

from collections.abc import Callable, Iterator
from typing import TypeVar

from prometheus_client import CollectorRegistry, Counter, Histogram

from reckon.connectors.dialects.kueue.workload_status import LATENESS, PREEMPTIONS, STOPS
from reckon.events.decisions import Evicted, QueueKind
from reckon.events.queues import LocalQueueSeen, QuotaQueueSeen
from reckon.events.workloads import WorkloadSeen
from reckon.metrics.sheet import CLUSTER, Sheet
from reckon.projections.cluster import Cluster
from reckon.projections.quota.accounts import Account, AccountId, Key, Use
from reckon.projections.quota.fairness import weighted_share
from reckon.projections.quota.ledger import local_id
from reckon.projections.state import State
from reckon.projections.tallies import Tally

M = TypeVar("M", Counter, Histogram)

WAIT_BUCKETS = (1, *(2.5 * 2**n for n in range(13)))
_ROLE = "leader"
# The reason, and its underlying cause.
_EVICTIONS = dict.fromkeys(PREEMPTIONS, ("Preempted", "")) | {
    ground: (reason, LATENESS.get(ground, "")) for ground, reason in STOPS.items()
}


class Admissions:
    """A series is kept only for as long as its queue and its priority class exist."""

    def __init__(self, registry: CollectorRegistry) -> None:
        usual = CLUSTER, "replica_role", "cluster_queue", "priority_class"

        def counter(name: str, meaning: str, labels: tuple[str, ...] = usual) -> Counter:
            return Counter(f"kueue_{name}_workloads", meaning, labels, registry=registry)

        def wait(name: str, meaning: str) -> Histogram:
            name = f"kueue_{name}_wait_time_seconds"
            return Histogram(name, meaning, usual, registry=registry, buckets=WAIT_BUCKETS)

        self._reserved = counter("quota_reserved", "Workloads that were given quota.")
        self._admitted = counter("admitted", "Workloads that were admitted.")
        self._finished = counter("finished", "Admitted Workloads that finished.")
        self._evicted = counter("evicted", "Evictions.", (*usual, "reason", "underlying_cause"))
        by = CLUSTER, "replica_role", "preempting_cluster_queue", "reason"
        self._preempted = counter("preempted", "Evictions for another Workload.", by)
        self._until_reserved = wait("quota_reserved", "From queueing until quota.")
        self._until_admitted = wait("admission", "From queueing until admission.")
        self._checks = wait("admission_checks", "From quota until the last check passed.")
        self._series: set[tuple[Counter | Histogram, tuple[str, ...]]] = set()
        self._queued_ms: dict[tuple[str, str], int] = {}  # Of those that await their checks.

    def changed(self, cluster: Cluster, old: WorkloadSeen, new: WorkloadSeen) -> None:
        admission, now_ms, key = new.admission, cluster.now.time_ms, (cluster.name, new.uid)
        if admission is None or not cluster.queues.quotas.get(admission.queue):
            return
        labels = cluster.name, _ROLE, admission.queue, _class_of(cluster, new)
        if old.admission is None:
            self._queued_ms[key] = queued_ms = old.last_evicted_ms or new.created_ms
            self._of(self._reserved, labels).inc()
            self._of(self._until_reserved, labels).observe(max(0, now_ms - queued_ms) / 1000)
        if new.admitted and not old.admitted:
            queued_ms = self._queued_ms.pop(key, new.created_ms)
            self._of(self._admitted, labels).inc()
            self._of(self._until_admitted, labels).observe(max(0, now_ms - queued_ms) / 1000)
            if new.checks:
                self._of(self._checks, labels).observe(max(0, now_ms - new.reserved_ms) / 1000)
        if new.finished and not old.finished:
            self._of(self._finished, labels).inc()

    def evicted(self, cluster: Cluster, eviction: Evicted) -> None:
        """A guest has no object. It counts as preempted here, and its hub's Workload as evicted."""
        if not (eviction.whole and eviction.ticket):
            return
        seen = cluster.objects.get(eviction.ticket.uid)
        start, ground = (cluster.name, _ROLE), eviction.ground
        queue = seen.admission.queue if isinstance(seen, WorkloadSeen) and seen.admission else ""
        if isinstance(seen, WorkloadSeen) and cluster.queues.quotas.get(queue):
            labels = *start, queue, _class_of(cluster, seen), *_EVICTIONS[ground]
            self._of(self._evicted, labels).inc()
        if eviction.by and ground in PREEMPTIONS and cluster.queues.quotas.get(eviction.by.queue):
            self._of(self._preempted, (*start, eviction.by.queue, PREEMPTIONS[ground])).inc()

    def sweep(self, state: State) -> None:
        for metric, labels in list(self._series):
            cluster, (queue, named) = state.clusters.get(labels[0]), labels[2:4]
            classed = metric is not self._preempted and named
            if not (cluster and cluster.queues.quotas.get(queue)) or (
                classed and not _is_class(cluster, named)
            ):
                self._series.remove((metric, labels))
                metric.remove(*labels)
        for name, uid in list(self._queued_ms):
            if name not in state.clusters or uid not in state.clusters[name].objects:
                del self._queued_ms[name, uid]

    def _of(self, metric: M, labels: tuple[str, ...]) -> M:
        self._series.add((metric, labels))
        return metric.labels(*labels)


def _class_of(cluster: Cluster, seen: WorkloadSeen) -> str:
    """A Workload can name any, so only those that exist become labels."""
    name = seen.priority_class or seen.pod_priority_class
    return name if name and _is_class(cluster, name) else ""


def _is_class(cluster: Cluster, name: str) -> bool:
    return bool(cluster.queues.priorities.get(name) or cluster.priorities.named(name))


def read_quota_queues(sheet: Sheet, cluster: Cluster) -> None:
    def put(name: str, meaning: str, value: float, /, **labels: str) -> None:
        labels |= {CLUSTER: cluster.name, "replica_role": _ROLE}
        sheet.gauge(f"kueue_{name}", meaning, value, **labels)

    for queue in cluster.queues.quotas.all():
        _cluster_queue(put, cluster, queue)
    for local in cluster.queues.locals.all():
        _local_queue(put, cluster, local)
    for id, account in cluster.books.ledger.accounts.items():
        if id.kind is QueueKind.COHORT and cluster.now.settings.quotas.fair_rules:
            share = weighted_share(account).rounded
            put("cohort_weighted_share", "Under fair sharing.", share, cohort=id.name)


def _cluster_queue(put: Callable[..., None], cluster: Cluster, queue: QuotaQueueSeen) -> None:
    id, own = AccountId(QueueKind.QUOTA, queue.name), {"cluster_queue": queue.name}
    account, problem = cluster.books.ledger[id], cluster.books.ledger.problems.get(id)
    status = "terminating" if queue.wedged else "pending" if problem else "active"
    for each in ("pending", "active", "terminating"):
        put("cluster_queue_status", "1 for the status it has.", each == status, **own, status=each)
    _workloads(put, "", cluster, id, own, in_order=queue.strict and not problem)
    own["cohort"] = queue.cohort
    if cluster.now.settings.quotas.fair_rules:
        share = weighted_share(account).rounded
        put("cluster_queue_weighted_share", "Under fair sharing.", share, **own)
    for flavor in (each for group in queue.groups for each in group.flavors):
        for quota in flavor.quotas:
            labels = own | {"flavor": flavor.flavor, "resource": quota.resource}
            for name, meaning, amount in (
                *_use(account, (flavor.flavor, quota.resource)),
                ("nominal_quota", "Its own quota.", quota.nominal),
                ("borrowing_limit", "The most that it may borrow.", quota.borrowing_limit),
                ("lending_limit", "The most that it lends.", quota.lending_limit),
            ):
                if amount is not None:
                    put(f"cluster_queue_{name}", meaning, _units(quota.resource, amount), **labels)


def _local_queue(put: Callable[..., None], cluster: Cluster, local: LocalQueueSeen) -> None:
    id, accounts = local_id(local.namespace, local.name), cluster.books.ledger.accounts
    own, target = {"name": local.name, "namespace": local.namespace}, local.queue
    queue, above = cluster.queues.quotas.get(target), AccountId(QueueKind.QUOTA, target)
    in_order = bool(queue and queue.strict and above not in cluster.books.ledger.problems)
    _workloads(put, "local_queue_", cluster, id, own, in_order=in_order)
    for flavor, resource in accounts[above].quota if queue and id in accounts else ():
        labels = own | {"flavor": flavor, "resource": resource}
        for name, meaning, amount in _use(accounts[id], (flavor, resource)):
            put(f"local_queue_{name}", meaning, _units(resource, amount), **labels)


def _workloads(
    put: Callable[..., None],
    prefix: str,
    cluster: Cluster,
    id: AccountId,
    own: dict[str, str],
    *,
    in_order: bool,
) -> None:
    """All that wait have been tried. Kueue then calls them active only in a strict queue."""
    tally = cluster.books.tallies.get(id, Tally())
    for status, applies in ("active", in_order), ("inadmissible", not in_order):
        count = tally.pending if applies else 0
        put(f"{prefix}pending_workloads", "Workloads without quota.", count, **own, status=status)
    put(f"{prefix}reserving_active_workloads", "Workloads with quota.", tally.reserving, **own)
    put(f"{prefix}admitted_active_workloads", "Admitted Workloads.", tally.admitted, **own)


def _use(account: Account, key: Key) -> Iterator[tuple[str, str, int]]:
    taken = account.charged[Use.TAKEN][key]
    yield "resource_usage", "What admitted Workloads use.", taken
    reserved = taken + account.charged[Use.PROMISED][key]
    yield "resource_reservation", "What Workloads with quota have.", reserved


def _units(resource: str, amount: int) -> float:
    return amount / 1000 if resource == "cpu" else amount
