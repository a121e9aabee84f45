"""Counting what happens while this process leads."""

from collections.abc import Sequence

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram

from reckon.audit.past import is_echo
from reckon.events.avro import Event
from reckon.events.decisions import (
    Decision,
    Evicted,
    Placed,
    Purpose,
    QuotaGranted,
    Recalled,
    Vacated,
    Waiting,
)
from reckon.events.observations import Failed, PodSeen, Superseded
from reckon.events.workloads import Ground, WorkloadSeen
from reckon.metrics.kueue import WAIT_BUCKETS, Admissions
from reckon.metrics.sheet import CLUSTER
from reckon.projections.cluster import Cluster
from reckon.projections.state import State
from reckon.projections.workloads import Pod
from reckon.replay import Recorded

_BRIEF_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)


def _spread(least: float, most: float, count: int) -> list[float]:
    return [round(least * (most / least) ** (n / (count - 1)), 3) for n in range(count)]


class Activity:
    def __init__(self, registry: CollectorRegistry) -> None:
        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(name, meaning, labels, registry=registry)

        def histogram(name: str, meaning: str, buckets: Sequence[float], *labels: str) -> Histogram:
            return Histogram(name, meaning, labels, registry=registry, buckets=buckets)

        self.admissions = Admissions(registry)
        self._rounds = histogram(
            "reckon_round_duration_seconds", "Read, fold, decide and append.", _BRIEF_BUCKETS
        )
        self._decisions = counter("reckon_decisions", "Decisions.", CLUSTER, "kind")
        self._advice = counter("reckon_advice", "Decisions of a shadow.", CLUSTER, "kind")
        self._undone = counter(
            "reckon_decisions_undone", "Decisions that came to nothing.", CLUSTER, "outcome"
        )
        self._evictions = counter("reckon_evictions", "Workloads evicted.", CLUSTER, "ground")
        self._evicted = counter("reckon_evicted_pods", "Pods evicted.", CLUSTER, "ground")
        self._recalls = counter("reckon_recalls", "Jobs told to leave a member.", CLUSTER, "cause")
        self._departures = counter("reckon_departures", "Jobs that left one.", CLUSTER, "proof")
        self._waits = histogram(
            "reckon_pod_wait_seconds", "From creation until seen bound.", WAIT_BUCKETS, CLUSTER
        )
        self._binds = histogram(
            "reckon_bind_seconds", "From decision until seen bound.", _BRIEF_BUCKETS, CLUSTER
        )
        self._attempts = counter("kueue_admission_attempts", "Rounds about Workloads.", "result")
        self._attempt_times = histogram(
            "kueue_admission_attempt_duration_seconds", "Their length.", _BRIEF_BUCKETS, "result"
        )
        self._sessions = histogram(
            "volcano_e2e_scheduling_latency_milliseconds", "A round.", _spread(1, 5000, 20)
        )
        self._jobs = histogram(
            "volcano_e2e_job_scheduling_latency_milliseconds",
            "From a group's creation until it was placed.",
            _spread(100, 120_000, 30),
        )
        self._tasks = histogram(
            "volcano_task_scheduling_latency_milliseconds",
            "From a pod's creation until it was seen bound.",
            _spread(50, 60_000, 30),
            "stage",
        ).labels("Bound")
        # It only rises, but a Counter would add _total to its name.
        self._preemptions = Gauge(
            "volcano_total_preemption_attempts", "Preemptions by priority.", registry=registry
        )
        self._victims = Gauge(
            "volcano_pod_preemption_victims", "Pods that the last one evicted.", registry=registry
        )

    def observing(self, cluster: Cluster, events: Sequence[Event]) -> None:
        """Before they are folded. One batch may show an object several times."""
        bound: set[str] = set()
        tickets: dict[str, WorkloadSeen] = {}
        for event in events:
            if isinstance(event, PodSeen):
                pod = cluster.pods.get(event.uid) if event.node else None
                if pod and pod.placement and pod.placement.node == event.node:
                    if event.uid not in bound:
                        self._bound(cluster, pod)
                    bound.add(event.uid)
            elif isinstance(event, WorkloadSeen):
                old = tickets.get(event.uid) or cluster.objects.get(event.uid)
                if isinstance(old, WorkloadSeen):
                    self.admissions.changed(cluster, old, event)
                tickets[event.uid] = event
            elif isinstance(event, Failed | Superseded):
                self._undone.labels(cluster.name, type(event).__name__.lower()).inc()

    def decided(self, state: State, recorded: Recorded, seconds: float) -> None:
        """Once the round is durable and folded."""
        self._rounds.observe(seconds)
        counts: dict[tuple[str, str], int] = {}
        for each in recorded.decisions:
            key = each.cluster, type(each).__name__
            counts[key] = counts.get(key, 0) + 1
        for key, count in counts.items():
            (self._advice if recorded.round.advisory else self._decisions).labels(*key).inc(count)
        if not recorded.round.advisory:
            self._sessions.observe(1000 * seconds)
            self._effects(state, recorded.decisions, seconds)

    def _effects(self, state: State, decisions: Sequence[Decision], seconds: float) -> None:
        result, victims = "", 0
        for each in decisions:
            cluster = state.clusters[each.cluster]
            if isinstance(each, Placed):
                workload = cluster.workloads.get(each.workload)
                if workload and workload.group and each.purpose is Purpose.START:
                    self._jobs.observe(max(0, state.now.time_ms - workload.group.created_ms))
            elif isinstance(each, Evicted):
                if not is_echo(each):
                    self._evictions.labels(cluster.name, each.ground).inc()
                    self._evicted.labels(cluster.name, each.ground).inc(len(each.pods))
                self.admissions.evicted(cluster, each)
                if each.ground is Ground.PRIORITY and not each.ticket:
                    victims += len(each.pods)
            elif isinstance(each, Recalled):
                self._recalls.labels(cluster.name, each.cause).inc()
            elif isinstance(each, Vacated):
                self._departures.labels(cluster.name, each.proof).inc()
            elif isinstance(each, QuotaGranted):
                result = "success"
            elif isinstance(each, Waiting) and each.ticket:
                result = result or "inadmissible"
        if result:
            self._attempts.labels(result).inc()
            self._attempt_times.labels(result).observe(seconds)
        if victims:
            self._preemptions.inc()
            self._victims.set(victims)

    def _bound(self, cluster: Cluster, pod: Pod) -> None:
        now_ms = cluster.now.time_ms
        waited_ms = max(0, now_ms - pod.seen.created_ms)
        self._waits.labels(cluster.name).observe(waited_ms / 1000)
        self._tasks.observe(waited_ms)
        if entry := cluster.open.concerning(Placed, pod.seen.uid):
            self._binds.labels(cluster.name).observe((now_ms - entry.time_ms) / 1000)
