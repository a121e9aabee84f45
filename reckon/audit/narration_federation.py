"""The life of a hub's job in its members, a sentence for each event."""

from collections.abc import Collection

from reckon.audit.phrases import counted, some
from reckon.events.decisions import Decision, Dispatched, Recalled, Vacated
from reckon.events.federation import (
    CopyCreated,
    CopyDeleted,
    CopyStarted,
    CopyStatus,
    DispatchReported,
    MemberSeen,
    Proof,
    Recall,
    StandingReported,
    StatusReturned,
)
from reckon.events.observations import Seen
from reckon.projections.federation.jobs import AnyJob

PROOFS = {
    Proof.NEVER_STARTED: "no start was ever decided there",
    Proof.STOPPED: "its copy and its pods were seen to be gone",
    Proof.FENCED: "an operator's word that nothing runs there",
    Proof.TIMED_OUT: "its move-after had passed in silence, so its copy may have run on",
}
_SWITCHES = {
    "fenced": ("was fenced", "is no longer fenced"),
    "drain": ("is being drained", "is no longer being drained"),
    "evict": ("is being emptied", "is no longer being emptied"),
}


def of_passage(decision: Decision) -> str:
    """Continues the name of the job, or of the cluster. Empty for any other decision."""
    where = f"cluster {decision.cluster}"
    match decision:
        case Dispatched() if decision.guest.admission is None:
            return f"is to have room made for it in {where}."
        case Dispatched():
            nodes = some(sorted({seat.node for seat in decision.seats}))
            room = f", with room for {counted(len(decision.seats), 'pod')} on {nodes}"
            return f"was dispatched to {where}{room if nodes else ''}."
        case Recalled():
            refused = "it was turned down. " * (decision.cause is Recall.REFUSED)
            return f"was recalled from {where}: {refused}{decision.message.rstrip('.')}."
        case Vacated():
            return f"has left {where}. Proof: {decision.proof} ({PROOFS[decision.proof]})."
        case CopyCreated():
            return f"is copied to {where}, suspended."
        case CopyStarted():
            return f"has its copy in {where} started."
        case CopyDeleted():
            return f"has {'a stale' if decision.stale else 'its'} copy in {where} deleted."
        case DispatchReported() if decision.member:
            return f"is marked as being in cluster {decision.member}."
        case DispatchReported():
            return f"is marked as being in no cluster. {decision.message}".strip()
        case StatusReturned() if decision.status == CopyStatus():
            return "is shown as running nowhere."
        case StatusReturned():
            return f"is given the status of its copy in cluster {decision.member}."
        case StandingReported():
            return f"was reported as {decision.standing.reason}."
    return ""


def of_silence(before: Collection[str], now: Collection[str]) -> list[str]:
    return [
        *(f"Cluster {n} has gone silent, and its work is frozen." for n in now if n not in before),
        *(f"Cluster {name} is heard again." for name in before if name not in now),
    ]


def at_first(seen: Seen) -> str:
    """Continues "It appeared"."""
    if isinstance(seen, AnyJob) and (seen.copy or seen.route):
        return ", as a copy of the hub's" if seen.copy else ", to run in a member cluster"
    return " among the hub's members" if isinstance(seen, MemberSeen) else ""


def member_news(seen: MemberSeen, earlier: MemberSeen) -> list[str]:
    turned = (name for name in _SWITCHES if getattr(seen, name) != getattr(earlier, name))
    news = [_SWITCHES[name][not getattr(seen, name)] for name in turned]
    if seen.standing and seen.standing != earlier.standing:
        news.append(f"shows as {seen.standing.reason}")
    return news
