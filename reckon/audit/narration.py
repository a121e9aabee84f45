"""One sentence for each event. Objects are always `namespace/name`, as `privacy` requires."""

import re
from collections.abc import Callable, Collection

from reckon.audit import narration_federation as federation
from reckon.audit.differences import differences
from reckon.audit.mentions import Directory
from reckon.audit.names import Name, device_name, name_of
from reckon.audit.pending import reason_wording
from reckon.audit.phrases import GROUNDS, quantities, some
from reckon.audit.times import format_time
from reckon.events.batch import BatchJobMoved
from reckon.events.decisions import (
    Admitted,
    Decision,
    Evicted,
    Held,
    Placed,
    Purpose,
    QueueCommanded,
    QueueReported,
    QuotaGranted,
    QuotaReturned,
    Released,
    Reported,
    Round,
    Waiting,
)
from reckon.events.devices import ClaimSeen
from reckon.events.federation import MemberSeen
from reckon.events.incidents import BrakeSeen, BrakeTripped, Gap, GapCause, Quarantined
from reckon.events.jobs import JobSeen
from reckon.events.notices import NoticeEnd, NoticeEnded
from reckon.events.observations import (
    Applied,
    Failed,
    Listed,
    Listing,
    NodeSeen,
    Outcome,
    PodSeen,
    Seen,
)
from reckon.events.reasons import describe
from reckon.events.values import Ref
from reckon.events.workloads import WorkloadSeen
from reckon.projections import brakes

RESTAMPED = "changed only in its times or its generation."
_DETAILS = ("cause", "halt", "ending", "answer", "readiness", "message", "problem")
_BOOKKEEPING = re.compile(r"(_ms|generation)$")
_NOTICE_ENDS = {
    NoticeEnd.HEEDED: "stopped within its notice",
    NoticeEnd.EXPIRED: "outstayed its notice, and is made to stop",
    NoticeEnd.WITHDRAWN: "had its notice withdrawn, since nobody waits for its room any more,"
    " or a brake stands",
}
_GAPS = {
    GapCause.LOST_LOG: "A part of the log was lost",
    GapCause.REWOUND: "The cluster was restored from a backup",
}
_STATUSES: dict[str, Callable[[WorkloadSeen], object]] = {
    "has quota": lambda seen: seen.admission,
    "has no quota": lambda seen: not seen.admission,
    "is admitted": lambda seen: seen.admitted,
    "is marked as evicted": lambda seen: seen.evicted_ms is not None,
    "is deactivated": lambda seen: not seen.active,
    "is active": lambda seen: seen.active,
    "has finished": lambda seen: seen.finished,
}


def of_round(round: Round, silent: Collection[str] = ()) -> str:
    """`silent` are those that were so before it."""
    settings = ", with new settings" if round.settings else ""
    news = federation.of_silence(silent, round.silent)
    return " ".join((f"Round {round.number} of engine {round.engine}{settings}.", *news))


def of_gone(seen: Seen | None) -> str:
    if isinstance(seen, MemberSeen):
        return f"The object that made {name_of(seen)} a member is gone."
    return f"{name_of(seen) if seen else 'An object'} is gone."


def of_seen(seen: Seen, earlier: Seen | None) -> str:
    name = name_of(seen)
    if isinstance(seen, BrakeSeen):
        return f"From now on, {brakes.wording(seen)}."
    if earlier is None:
        return f"{name} appeared{_at_first(seen)}."
    if news := _news(seen, earlier):
        return f"{name} {' and '.join(news)}."
    changes = list(differences(earlier, seen))
    telling = [each for each in changes if not _BOOKKEEPING.search(each.path)]
    if changes and not telling:
        return f"{name} {RESTAMPED}"
    return f"{name} changed: {some(list(map(str, telling))) or 'nothing'}."


def of_advice(decision: Decision, objects: list[Name], directory: Directory) -> str:
    if isinstance(decision, Waiting):
        return as_advice(f"{objects[0]} waits. {reason_wording(decision.reason, None)}")
    return as_advice(of_decision(decision, objects, directory))


def as_advice(text: str) -> str:
    return f"Advice only, not carried out: {text}"


def of_listing(event: Listing | Listed) -> str:
    if isinstance(event, Listed):
        return f"The log has caught up with {event.kind}."
    return f"The log may be behind on {some(event.kinds)}."


def of_gap(gap: Gap) -> str:
    rest = "Every open decision is dropped, and Reckon goes on from what the API server says."
    return f"GAP. {_GAPS[gap.cause]}: {gap.evidence}. {rest}"


def of_outcome(outcome: Outcome, what: str, objects: list[Name]) -> str:
    about = f" for {objects[0]}" if objects else ""
    decision = f"{what} of round {outcome.decision.round}{about}"
    if isinstance(outcome, Applied):
        return f"{decision} took effect."
    verb = "failed" if isinstance(outcome, Failed) else "was overtaken"
    return f"{decision} {verb}: {outcome.cause.rstrip('.')}."


def of_decision(decision: Decision, objects: list[Name], directory: Directory) -> str:
    subject = objects[0] if objects else f"cluster {decision.cluster}"
    if passage := federation.of_passage(decision):
        return f"{subject} {passage}"
    match decision:
        case Placed():
            return f"{subject} was placed{_placements(decision)}."
        case Waiting():
            return f"{subject} waits. {describe(decision.reason)}"
        case Evicted():
            return f"{subject} {_eviction(decision, directory)}."
        case NoticeEnded():
            return f"{subject} {_NOTICE_ENDS[decision.ending]}."
        case Released():
            seconds = decision.partial_ms // 1000
            lost = _pods(decision.deleted) or "no pods"
            return f"{subject} was broken up after {seconds}s below its minimum, losing {lost}."
        case Held():
            return f"{subject} {_hold(decision, directory)}."
        case Admitted():
            return f"{subject} was admitted."
        case QuotaGranted():
            return f"{subject} was granted quota in ClusterQueue {decision.admission.queue}."
        case QuotaReturned():
            return f"{subject} has stopped, and gave its quota back."
        case Reported():
            return f"{subject} was reported {decision.progress.phase}."
        case QueueReported():
            status = decision.status
            return f"{subject} was reported with {status.pending} pending. {status.message}".strip()
        case QueueCommanded() if decision.queue:
            return f"queue {decision.queue.name} was {'closed' if decision.close else 'opened'}."
        case BrakeTripped():
            return f"{subject} tripped, and pauses evictions. {decision.reason}."
        case Quarantined():
            until, fault = format_time(decision.until_ms), f"{decision.error} in {decision.place}"
            return f"{subject} was quarantined until {until}, for a fault in Reckon: {fault}."
        case BatchJobMoved():
            changes = some(list(map(str, differences(decision.was, decision.state))))
            return f"{subject} moved on: {changes}."
    words = re.sub(r"(?<!^)(?=[A-Z])", " ", type(decision).__name__).lower()
    details = "; ".join(str(v).rstrip(".") for n in _DETAILS if (v := getattr(decision, n, "")))
    return f"{subject}: {words}{f' ({details})' if details else ''}."


def _at_first(seen: Seen) -> str:
    if isinstance(seen, NodeSeen):
        return f", with {_amounts(seen.allocatable)}"
    if isinstance(seen, PodSeen):
        asks = _amounts(seen.requests)
        return (f" on {seen.node}" if seen.node else "") + (f", asking for {asks}" if asks else "")
    return federation.at_first(seen)


def _amounts(resources: dict[str, int]) -> str:
    return ", ".join(f"{n} {name}" for name, n in quantities(resources).items() if name != "pods")


def _news(seen: Seen, earlier: Seen) -> list[str]:
    """The changes that have words of their own."""
    news = []
    if isinstance(seen, PodSeen) and isinstance(earlier, PodSeen):
        news += [f"was bound to {seen.node}"] if seen.node != earlier.node else []
        news += [f"is {seen.phase}"] if seen.phase is not earlier.phase else []
        news += ["is being deleted"] if seen.terminating > earlier.terminating else []
    elif isinstance(seen, ClaimSeen) and isinstance(earlier, ClaimSeen):
        had, has = _devices(earlier), _devices(seen)
        news += [f"gave up {had}"] if had and had != has else []
        news += [f"was allocated {has}"] if has and had != has else []
    elif isinstance(seen, JobSeen) and isinstance(earlier, JobSeen):
        paused = "suspended" if seen.suspended else "resumed"
        news += [f"was {paused}"] if seen.suspended != earlier.suspended else []
        news += [f"has {seen.ending.lower()}"] if seen.ending and not earlier.ending else []
    elif isinstance(seen, WorkloadSeen) and isinstance(earlier, WorkloadSeen):
        news += [said for said, holds in _STATUSES.items() if holds(seen) and not holds(earlier)]
    elif isinstance(seen, MemberSeen) and isinstance(earlier, MemberSeen):
        news += federation.member_news(seen, earlier)
    return news


def _devices(claim: ClaimSeen) -> str:
    given = claim.allocation.devices if claim.allocation else ()
    return some([device_name(each).name for each in given])


def _pods(pods: tuple[Ref, ...]) -> str:
    return some([f"{pod.namespace}/{pod.name}" for pod in pods])


def _placements(decision: Placed) -> str:
    each = decision.placements
    repair = ", to repair its gang" if decision.purpose is Purpose.REPAIR else ""
    if decision.workload == each[0].pod.uid:
        return f" on {each[0].node}"
    return f"{repair}: {some([f'{p.pod.namespace}/{p.pod.name} on {p.node}' for p in each])}"


def _eviction(decision: Evicted, directory: Directory) -> str:
    lost = "was evicted" if decision.whole else f"lost {_pods(decision.pods) or 'quota'}"
    if by := decision.by:
        queue = f", queue {by.queue}" if by.queue else ""
        lost += f" for {directory.preemptor(by)} (priority {by.priority}{queue})"
    if decision.asked:
        lost += f", with notice until {format_time(decision.deadline_ms)}"
    return f"{lost}. Ground: {decision.ground} ({GROUNDS[decision.ground]})"


def _hold(decision: Held, directory: Directory) -> str:
    if decision.vacancies and decision.seats:
        nodes = sorted({seat.node for seat in decision.seats})
        return f"has room held on {some(nodes)} for the pods that it lost with their hardware"
    if not decision.awaited:
        return "no longer has room held for it"
    others = [name_of(seen).qualified for seen in map(directory.find, decision.awaited) if seen]
    verb = "finished" if decision.reservation else "stopped"
    return f"has room held for it, until {some(others) or 'others'} have {verb}"
