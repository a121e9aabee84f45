"""Adding up who held which devices for how long, on one cluster, as a log is folded.

Amounts are integers, so the sums over two adjacent spans are exactly the sum over both.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple

from reckon.events.decisions import QueueKind
from reckon.events.devices import ClaimSeen, DeviceClassSeen, Reach, SliceSeen
from reckon.events.observations import (
    Grouping,
    GroupSeen,
    NamespaceSeen,
    NodeSeen,
    PodPhase,
    PodSeen,
    Seen,
)
from reckon.events.settings import Division
from reckon.events.values import Ref
from reckon.events.workloads import WorkloadSeen
from reckon.export.holdings import WHOLE, Holding, holdings, is_holding, users_of
from reckon.projections.cluster import Cluster
from reckon.projections.federation.tickets import without_attempt
from reckon.projections.lifecycles.docket import Pods, Tracker
from reckon.projections.quota.accounts import AccountId, Use
from reckon.projections.tickets import ticket_key
from reckon.projections.workloads import Pod, Workload, group_key, workload_key

OWNED, BORROWED, LOST = "owned", "borrowed", "lost"
ALL = 10**15  # Of what a queue uses. So fine that no rounding of its borrowed part shows in a bill.
PER_HOUR = WHOLE * ALL * 3_600_000  # What one device for one hour comes to.


class Line(NamedTuple):
    """One row of the bill."""

    cluster: str
    namespace: str
    kind: str
    workload: str
    queue: str
    resource: str
    model: str
    share: int
    labels: tuple[str, ...]


class Source(NamedTuple):
    """The quotas that pay for something. It is borrowed as far as the most overdrawn of them is."""

    account: AccountId | None
    flavors: frozenset[str]
    resources: frozenset[str]


class _Tap(NamedTuple):
    line: Line
    amount: int
    source: Source
    borrowed_before: int


@dataclass
class _Run:
    """One pod's time on its node. Whether that was in vain is known only at its end."""

    ref: Ref
    node: str
    workload: str
    since_ms: int = 0
    taps: list[_Tap] = field(default_factory=list)
    used: Counter[tuple[Line, str]] = field(default_factory=Counter)
    evicted_by_rival: bool = False


class Meter(Tracker):
    """It follows the cluster as a lifecycle's tracker does, and never touches a subject."""

    hears_of = Pods.ALL

    def __init__(
        self,
        cluster: Cluster,
        start_ms: int,
        labels: Sequence[str],
        model_keys: Sequence[str],
        preempted: Callable[[Ref], bool] | None,
    ) -> None:
        """Without `preempted`, another scheduler evicts, and only a ticket's status tells why."""
        self.totals: Counter[tuple[Line, str]] = Counter()
        self.runs: dict[str, _Run] = {}
        self._cluster = cluster
        self._labels = labels
        self._model_keys = model_keys
        self._preempted = preempted
        self._now_ms = start_ms
        self._stopped = False
        self._changed = set(cluster.pods)
        self._rates: dict[Source, int] = {}  # The part that is borrowed, out of `ALL`,
        self._borrowed: Counter[Source] = Counter()  # and its integral over time.
        cluster.docket.add(self)

    def advance(self, time_ms: int) -> None:
        """Time has passed with the state as it was last read."""
        if not self._stopped:
            for source, rate in self._rates.items():
                self._borrowed[source] += rate * (time_ms - self._now_ms)
            self._now_ms = time_ms

    def read(self) -> None:
        """Take in what has changed."""
        changed, self._changed = self._changed, set()
        for uid in changed:
            self._read_pod(uid)
        if not self._stopped:
            self._rates = {source: _overdraft(self._cluster, source) for source in self._rates}

    def stop(self) -> None:
        """Count no more time, and go on only to see how the open runs end."""
        for run in self.runs.values():
            self._drain(run)
        self.runs = {uid: run for uid, run in self.runs.items() if +run.used}
        self._stopped = True

    def close(self) -> None:
        """One that has been preempted, and has not quite gone, is as good as lost."""
        for uid in list(self.runs):
            self._end(uid)

    def follow(self, old: Seen | None, new: Seen | None) -> None:
        for seen in filter(None, (old, new)):
            self._changed.update(self._concerned(seen))
        # Its status may say so for less than a round.
        if self._preempted is None and isinstance(new, WorkloadSeen) and _is_preempted(new):
            key = ticket_key(new.namespace, new.name)
            for run in self.runs.values():
                run.evicted_by_rival |= run.workload == key

    def reconsider(self) -> None:
        self._changed.update(self.runs)

    def write_off(self, workload: str) -> None:
        """A guest has left. If that is on trust, no observation need ever say so."""
        self._changed.update(uid for uid, run in self.runs.items() if run.workload == workload)

    def _concerned(self, seen: Seen) -> Iterable[str]:
        """The pods whose rows may depend on this object."""
        cluster = self._cluster
        match seen:
            case PodSeen():
                claims = cluster.books.devices.reserved_for(seen.uid)
                workload = cluster.workloads.get(workload_key(seen))
                sharing = workload and workload.group and workload.group.claims
                mates = workload.members if workload and sharing else ()
                return [seen.uid, *mates, *(c.uid for claim in claims for c in claim.reserved_for)]
            case ClaimSeen():
                return list(users_of(cluster, seen))
            case WorkloadSeen() | GroupSeen():
                key = ticket_key if isinstance(seen, WorkloadSeen) else group_key
                workload = cluster.workloads.get(key(seen.namespace, seen.name))
                return workload.members if workload else ()
            case NodeSeen(name=node) | SliceSeen(reach=Reach(node=node)) if node:
                return [uid for uid, run in self.runs.items() if run.node == node]
            case SliceSeen() | DeviceClassSeen() | NamespaceSeen():
                return self.runs
        return ()

    def _read_pod(self, uid: str) -> None:
        cluster, pod = self._cluster, self._cluster.pods.get(uid)
        if pod is None or not is_holding(pod) or _is_written_off(cluster, pod):
            if uid in self.runs:
                self._end(uid)
            return
        held = {} if self._stopped else holdings(cluster, pod, self._model_keys)
        if uid not in self.runs and not held:
            return
        run = self.runs.setdefault(uid, _Run(pod.ref, pod.seen.node, workload_key(pod.seen)))
        self._drain(run)
        workload = cluster.workloads[workload_key(pod.seen)]
        run.evicted_by_rival |= bool(workload.ticket and _is_preempted(workload.ticket.seen))
        for holding, amount in held.items():
            source = _source(workload, holding)
            self._rates.setdefault(source, 0)
            line = self._line(workload, pod, holding)
            run.taps.append(_Tap(line, amount, source, self._borrowed[source]))

    def _drain(self, run: _Run) -> None:
        for line, amount, source, before in run.taps:
            borrowed = self._borrowed[source] - before
            run.used[line, BORROWED] += amount * borrowed
            run.used[line, OWNED] += amount * (ALL * (self._now_ms - run.since_ms) - borrowed)
        run.since_ms, run.taps = self._now_ms, []

    def _end(self, uid: str) -> None:
        run, pod = self.runs.pop(uid), self._cluster.pods.get(uid)
        self._drain(run)
        in_time = pod and pod.seen.phase is PodPhase.SUCCEEDED and not pod.seen.terminating
        evicted = self._preempted(run.ref) if self._preempted else run.evicted_by_rival
        for (line, how), amount in run.used.items():
            self.totals[line, LOST if evicted and not in_time else how] += amount

    def _line(self, workload: Workload, pod: Pod, holding: Holding) -> Line:
        seen = pod.seen
        namespace = self._cluster.census.namespaces.get(seen.namespace)
        labels = {**(namespace.labels if namespace else {}), **seen.labels}
        return Line(
            self._cluster.name,
            seen.namespace,
            *_payer(workload, seen),
            workload.account.name if workload.account else "",
            holding.resource,
            holding.model,
            holding.share,
            tuple(labels.get(key, "") for key in self._labels),
        )


def _is_written_off(cluster: Cluster, pod: Pod) -> bool:
    """A stale copy's pods are charged to nobody, as in the ledger."""
    member = pod.seen.membership
    guest = member.grouping is Grouping.TICKET and without_attempt(member.group)
    sent = bool(guest) and len(cluster.federation.clusters) > 1
    return sent and cluster.workloads[workload_key(pod.seen)].ticket is None


def _payer(workload: Workload, pod: PodSeen) -> tuple[str, str]:
    """The object that its user made, where the log knows it."""
    ticket = workload.ticket
    if owner := (ticket and ticket.seen.owner) or pod.controller:
        return owner.kind, owner.name
    if ticket:
        return "Workload", workload.name
    named = pod.membership.grouping is Grouping.NAMED
    return ("PodGroup", workload.name) if named else ("Pod", pod.name)


def _source(workload: Workload, holding: Holding) -> Source:
    flavors = {flavor for flavor, _ in workload.ticket.usage()} if workload.ticket else {""}
    return Source(workload.account, frozenset(flavors), holding.quotas)


def _overdraft(cluster: Cluster, source: Source) -> int:
    """A queue's workloads all have the same part in what it has borrowed."""
    account = cluster.books.ledger.accounts.get(source.account) if source.account else None
    if account is None or account.parent is None:
        return 0
    keys = [(flavor, name) for flavor in source.flavors for name in source.resources]
    taken = account.charged[Use.TAKEN]
    parts = [
        1 - Fraction(account.quota[k], taken[k]) for k in keys if k in account.quota and taken[k]
    ]
    if parts:
        return round(max(Fraction(0), *parts) * ALL)
    # Where shares are as stated, a queue that states none of these deserves none.
    stated = cluster.now.settings.shares.division is Division.AS_STATED
    return ALL if stated and account.id.kind is QueueKind.SHARE else 0


def _is_preempted(ticket: WorkloadSeen) -> bool:
    return ticket.evicted_ms is not None and ticket.evicted_for is None
