"""A shadow log's advice, set beside what the cluster's own scheduler then did.

Advice reserves nothing: no pod, node or quota knows of it. So a workload that Reckon would start
stays on the agenda, and takes its room again in each round's trial, ahead of those behind it.
One `Advice` covers one spell of waiting, and is closed when its workload has started or gone.
"""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from typing import TYPE_CHECKING

from msgspec.structs import replace

from reckon.events.decisions import (
    Admitted,
    Decision,
    Evicted,
    Held,
    Placed,
    QuotaGranted,
    Waiting,
    WorkloadDecision,
)
from reckon.events.reasons import Cause, Reason
from reckon.events.values import Labels, Value
from reckon.projections.workloads import ACTIVE, Workload

if TYPE_CHECKING:
    from reckon.projections.cluster import Cluster

PATIENCE_MS = 10_000  # A difference that is over sooner is only a matter of speed.
KEPT = 500  # Of the closed advice with each finding.

# The other scheduler knows what Reckon does not, or saw an object a moment before Reckon did.
_BLIND = (Cause.UNSUPPORTED, Cause.CLAIM_NOT_READY, Cause.NO_GROUP, Cause.NO_TICKET, Cause.GATED)


class Stance(StrEnum):
    START = "start"
    EVICT = "evict"
    WAIT = "wait"


class Finding(StrEnum):
    """The most telling comes first."""

    PARTIAL_GANG = "partial-gang"
    WOULD_EVICT = "would-evict"
    LEFT_WAITING = "left-waiting"
    STARTED_ANYWAY = "started-anyway"
    NOT_JUDGED = "not-judged"
    AGREED = "agreed"


class Advice(Value, frozen=True):
    workload: str
    kind: str
    namespace: str
    name: str
    stance: Stance
    round: int  # When it took this stance.
    time_ms: int
    acts: tuple[str, ...] = ()  # What has been said, so that it is not said again.
    nodes: Labels = Labels()  # By pod UID, and "" for a pod that would wait.
    reason: Reason | None = None
    evictions: tuple[Evicted, ...] = ()  # The last that were advised.
    # What happened:
    idle_ms: int = 0  # For how long it waited with room to start, before this stance.
    partial_ms: int = 0  # For how long it had only a part of its gang,
    partial_since_ms: int | None = None  # apart from the present spell.
    bound: int = 0  # Of the pods in `nodes`,
    same_node: int = 0  # and where Reckon would have put them.
    started: bool = False
    victims_stayed: bool = True
    closed_ms: int | None = None

    def idle_by(self, now_ms: int) -> int:
        until_ms = now_ms if self.closed_ms is None else self.closed_ms
        return self.idle_ms + (until_ms - self.time_ms if self.stance is Stance.START else 0)

    def partial_by(self, now_ms: int) -> int:
        since_ms = self.partial_since_ms
        return self.partial_ms + (0 if since_ms is None else now_ms - since_ms)

    @property
    def finding(self) -> Finding:
        if self.partial_since_ms is not None or self.partial_ms >= PATIENCE_MS:
            return Finding.PARTIAL_GANG
        if self.evictions and self.victims_stayed:
            return Finding.WOULD_EVICT
        still = self.closed_ms is None and self.stance is Stance.START
        if still or self.idle_by(self.time_ms) >= PATIENCE_MS:
            return Finding.LEFT_WAITING
        if self.stance is Stance.WAIT and self.reason and self.reason.cause in _BLIND:
            return Finding.NOT_JUDGED
        refused = self.stance is Stance.WAIT and not self.evictions
        return Finding.STARTED_ANYWAY if refused and self.started else Finding.AGREED


class Counsel:
    def __init__(self) -> None:
        self.open: dict[str, Advice] = {}
        self.closed: dict[Finding, deque[Advice]] = {each: deque(maxlen=KEPT) for each in Finding}
        self.totals: Counter[Finding] = Counter()  # Of all that were ever closed.

    def __iter__(self) -> Iterator[Advice]:
        yield from self.open.values()
        for kept in self.closed.values():
            yield from kept

    def has_said(self, key: str, decisions: Iterable[Decision]) -> bool:
        """Another choice of nodes, or the same advice for fewer pods, is no news."""
        advice = self.open.get(key)
        return set(advice.acts if advice else ()).issuperset(_acts(decisions))

    def note(self, cluster: Cluster, round: int, key: str, decisions: Sequence[Decision]) -> None:
        workload, now_ms = cluster.workloads[key], cluster.now.time_ms
        if not (workload.pending or workload.needs_admission or workload.partial):
            return  # It has only let go of a lost member's room.
        stance, earlier = _stance(workload, decisions), self.open.get(key)
        advice = earlier or _opened(workload, stance, round, now_ms)
        if stance is not advice.stance:
            idle_ms = advice.idle_by(now_ms)
            advice = replace(advice, stance=stance, round=round, time_ms=now_ms, idle_ms=idle_ms)
        placed = (each for d in decisions if isinstance(d, Placed) for each in d.placements)
        nodes = {each.pod.uid: each.node for each in placed} or dict.fromkeys(workload.pending, "")
        advice = replace(
            advice,
            acts=tuple(_acts(d for d in decisions if _stands(d))),
            nodes=Labels(sorted(nodes.items())),
            reason=_reason(workload),
            evictions=tuple(d for d in decisions if isinstance(d, Evicted)) or advice.evictions,
        )
        self.open[key] = _compared(cluster, workload, advice)

    def follow(self, cluster: Cluster, round: int) -> None:
        """Take in what the other scheduler has just done."""
        now_ms = cluster.now.time_ms
        for key in sorted(cluster.agenda.touched):
            workload = cluster.workloads.get(key)
            if workload:  # Its automatic group is not ours to create, so it cannot wait for that.
                workload.owner_known = True
            if key not in self.open:
                continue
            advice = self.open[key] = _compared(cluster, workload, self.open[key])
            if workload is None or not _still_waits(workload, advice):
                self._close(advice, now_ms)
                if workload and workload.pending and (reason := _reason(workload)):
                    rest = _opened(workload, Stance.WAIT, round, now_ms)
                    nodes = Labels((uid, "") for uid in sorted(workload.pending))
                    self.open[key] = replace(rest, nodes=nodes, reason=reason)

    def standing(self) -> list[str]:
        """The workloads whose advice takes room or quota from others."""
        return [key for key, advice in self.open.items() if advice.acts]

    def _close(self, advice: Advice, now_ms: int) -> None:
        partial_ms = advice.partial_by(now_ms)
        advice = replace(advice, closed_ms=now_ms, partial_ms=partial_ms, partial_since_ms=None)
        del self.open[advice.workload]
        self.closed[advice.finding].append(replace(advice, acts=()))
        self.totals[advice.finding] += 1


def by_advisee(decisions: Iterable[Decision]) -> dict[str, list[WorkloadDecision]]:
    found: dict[str, list[WorkloadDecision]] = {}
    for decision in decisions:
        if isinstance(decision, WorkloadDecision):
            found.setdefault(advisee(decision), []).append(decision)
    return found


def advisee(decision: WorkloadDecision) -> str:
    """An eviction is part of the advice for its preemptor."""
    by = decision.by if isinstance(decision, Evicted) else None
    return by.workload if by else decision.workload


def _stands(decision: Decision) -> bool:
    """The rest is folded, and so does not come up again."""
    return (
        bool(decision.awaited) if isinstance(decision, Held) else not isinstance(decision, Waiting)
    )


def _acts(decisions: Iterable[Decision]) -> Iterator[str]:
    for decision in decisions:
        match decision:
            case Placed():
                yield from (each.pod.uid for each in decision.placements)
            case Evicted():
                yield f"evict {decision.workload}"
            case Held(awaited=()):
                yield "let go"
            case _:
                yield type(decision).__name__


def _stance(workload: Workload, decisions: Sequence[Decision]) -> Stance:
    kinds = set(map(type, decisions))
    if kinds & {Placed, QuotaGranted} or (Admitted in kinds and not workload.members):
        return Stance.START
    return Stance.EVICT if kinds >= {Evicted, Held} else Stance.WAIT


def _opened(workload: Workload, stance: Stance, round: int, now_ms: int) -> Advice:
    kind, name = "workload" if workload.ticket else "podgroup", workload.name
    if not (workload.ticket or workload.group) and workload.members:
        kind, name = "pod", min(pod.seen.name for pod in workload.members.values())
    return Advice(workload.key, kind, workload.namespace, name, stance, round, now_ms)


def _reason(workload: Workload) -> Reason | None:
    pods = (workload.pending[uid] for uid in sorted(workload.pending))
    return workload.reason or next(filter(None, (pod.reason for pod in pods)), None)


def _still_waits(workload: Workload, advice: Advice) -> bool:
    if workload.needs_admission or workload.partial:
        return True
    return any(uid in workload.pending for uid in advice.nodes)


def _compared(cluster: Cluster, workload: Workload | None, advice: Advice) -> Advice:
    now_ms, since_ms = cluster.now.time_ms, advice.partial_since_ms
    if not (workload and workload.partial):
        advice = replace(advice, partial_ms=advice.partial_by(now_ms), partial_since_ms=None)
    elif since_ms is None:
        advice = replace(advice, partial_since_ms=now_ms)
    pods = filter(None, map(cluster.pods.get, advice.nodes))
    bound = [pod.seen for pod in pods if pod.seen.node]
    if workload and workload.ticket and not advice.nodes:
        admitted = workload.ticket.admission is not None
    else:
        admitted = bool(workload and workload.group and workload.admitted and not advice.nodes)
    return replace(
        advice,
        bound=max(advice.bound, len(bound)),
        same_node=max(advice.same_node, sum(advice.nodes[p.uid] == p.node for p in bound)),
        started=advice.started or admitted or bool(bound),
        victims_stayed=any(_stays(cluster, each) for each in advice.evictions),
    )


def _stays(cluster: Cluster, eviction: Evicted) -> bool:
    victim = cluster.workloads.get(eviction.workload)
    if victim and (ticket := victim.ticket) and eviction.whole:
        return ticket.admission is not None and not ticket.leaving
    pods = (cluster.pods.get(ref.uid) for ref in eviction.pods)
    return any(pod and pod.stage in ACTIVE for pod in pods)
