"""Why a hub's job is in the member that it is in, or in none, and where it has been."""

from collections.abc import Iterator, Sequence

import msgspec

from reckon.audit.clusters import Condition, condition_of
from reckon.audit.entries import Entry, Selection, entries
from reckon.audit.hindsight import Hindsight
from reckon.audit.member_obstacles import obstacles
from reckon.audit.moment import Moment
from reckon.audit.names import Name, name_of
from reckon.audit.narration_federation import of_passage
from reckon.audit.phrases import counted
from reckon.audit.subjects import Subject
from reckon.audit.times import format_time
from reckon.events.decisions import Decision, Dispatched, Recalled, Vacated
from reckon.events.federation import MemberSeen
from reckon.events.log import Store
from reckon.events.reasons import Reason, describe
from reckon.projections.federation.errands import Errand
from reckon.projections.federation.guests import Guest
from reckon.projections.federation.jobs import AnyJob, is_suspended
from reckon.projections.workloads import Workload

MOST_MOVES = 6
MOST_MEMBERS = 12


class Verdict(msgspec.Struct):
    cluster: str
    obstacle: str  # Empty if it has free room for the whole job.


class Move(msgspec.Struct):
    round: int
    time: str
    type: str  # Dispatched, Recalled or Vacated.
    cluster: str
    ground: str  # The cause of a recall, or the proof that it has left.
    text: str


class Whereabouts(msgspec.Struct):
    """`members` are in the order in which they are tried: now if it waits, else at its dispatch."""

    job: Name
    member: str = ""
    frozen: bool = False
    members: list[Verdict] = []
    moves: list[Move] = []


def errand_of(subject: Subject) -> Errand | None:
    """The hub's job that this is, or is a part of, in whichever cluster."""
    hub = subject.cluster.federation.hub or subject.cluster
    jobs = (job.seen for job in subject.jobs if isinstance(job.seen, AnyJob))
    uids = [job.copy.origin if job.copy else job.uid for job in jobs]
    for ticket in filter(None, (each.ticket for each in subject.workloads)):
        uids.append(ticket.errand.seen.uid if ticket.errand else ticket.origin)
    return next(filter(None, map(hub.errands.by_uid.get, uids)), None)


def whereabouts(
    errand: Errand, store: Store, round: int, hindsight: Hindsight
) -> tuple[Whereabouts, list[str]]:
    """With its sentences."""
    found, guest = Whereabouts(name_of(errand.seen)), errand.guest
    passages = _passages(errand, found.job, store, round)
    found.moves = [_move(each) for each in passages]
    lines = list(_standing(errand, found.job))
    if guest and guest.admitted:
        found.member, found.frozen = guest.cluster.name, guest.cluster.silent
    if earlier := found.moves[:-MOST_MOVES]:
        lines.append(f"Its history has {counted(len(earlier), 'step')} before these.")
    lines += (f"In round {e.round} ({e.time}) it {e.text}" for e in found.moves[-MOST_MOVES:])
    waiting = next((w for w in errand.workloads if w.ticket and w.ticket.waiting), None)
    if waiting and not errand.away:
        found.members = _verdicts(waiting)
        lines += ["The members, in the order in which they are tried:"] if found.members else []
        lines += _listed(found.members, "it has room")
    elif sent := [
        e for e in passages if isinstance(e.event, Dispatched) and e.event.guest.admission
    ]:
        found.members, choice = _choice(sent[-1], hindsight)
        lines += choice
    return found, lines


def _passages(errand: Errand, job: Name, store: Store, round: int) -> list[Entry]:
    if not errand.tracked:
        return []
    types, about = ("Dispatched", "Recalled", "Vacated"), f"{job.kind}/{job.name}"
    return [
        each
        for each in entries(store, Selection(types, about, job.namespace, end=Moment(round)))
        if isinstance(each.event, Dispatched | Recalled | Vacated)
        if each.event.origin.ref.uid == errand.seen.uid
    ]


def _move(entry: Entry) -> Move:
    event = entry.event
    assert isinstance(event, Dispatched | Recalled | Vacated)
    ground = getattr(event, "cause", None) or getattr(event, "proof", "")
    text = of_passage(event).replace("has left", "left", 1).replace("is to", "was to", 1)
    return Move(entry.round, entry.time, entry.type, event.cluster, ground, text)


def _standing(errand: Errand, job: Name) -> Iterator[str]:
    subject, guest = f"The hub's {job.kind} {job.name}", errand.guest
    if guest is None:
        idle = errand.over or (errand.share_queue and is_suspended(errand.seen))
        yield f"{subject} {'is in no' if idle else 'waits for a'} member cluster."
        return
    where = f"cluster {guest.cluster.name}"
    if guest.recall:
        yield (
            f"{subject} is leaving {where}. It keeps its quota, and starts nowhere else, until"
            " its copy and its pods are seen to be gone."
        )
    elif not guest.admitted:
        yield f"{subject} waits for room that is held for it in {where}."
    elif guest.started:
        yield f"{subject} {'has ended' if guest.ended else 'runs'} in {where}."
    else:
        yield f"{subject} is given to {where}, where its copy is yet to be started."
    yield from _frozen(errand, guest)


def _frozen(errand: Errand, guest: Guest) -> Iterator[str]:
    federation, name = errand.cluster.federation, guest.cluster.name
    if (since_ms := federation.silent.get(name)) is None:
        if condition_of(federation, name) is Condition.DRAINING and not guest.recall:
            yield "That cluster is being drained, and lets it run to its end."
        return
    yield (
        f"It is frozen: that cluster has been silent since {format_time(since_ms)}, and what"
        " follows is the last that was heard. Its quota stays charged."
    )
    if (after_ms := errand.route.move_after_ms) is None:
        yield f"It stays until the cluster is heard again, or `reckon cluster fence {name}`."
    else:
        yield f"Its move-after moves it at {format_time(since_ms + after_ms)}, and may run twice."


def _verdicts(workload: Workload, before: Sequence[Decision] = ()) -> list[Verdict]:
    return [
        Verdict(name, (describe(found) if isinstance(found, Reason) else found).rstrip("."))
        for name, found in obstacles(workload, before).items()
    ]


def _choice(entry: Entry, hindsight: Hindsight) -> tuple[list[Verdict], list[str]]:
    dispatch = entry.event
    assert isinstance(dispatch, Dispatched)
    if (then := hindsight.then(entry.round)) is None:
        return [], []
    hub, name = then.state.clusters[dispatch.hub], dispatch.cluster
    errand, workload = hub.errands.by_uid[dispatch.origin.ref.uid], hub.workloads[dispatch.turn]
    if errand.guest and errand.guest.cluster.name == name:
        return [], [f"It went to {name} because room had been made for it there."]
    verdicts = _verdicts(workload, then.decisions[: then.decisions.index(dispatch)])
    roomy = [each.cluster for each in verdicts if not each.obstacle]
    if name not in roomy:
        ground = "no member had free room for all of it, and that was the first that could start it"
    elif roomy == [name]:
        ground = "no other member could take it"
    elif roomy[0] == name:
        ground = _precedence(errand, hub.roster.members[name], hub.roster.members[roomy[1]])
    else:
        ground = f"what was decided earlier in that round left no room in {roomy[0]}"
    others = [each for each in verdicts if each.cluster != name]
    return verdicts, [f"It went to {name} because {ground}.", *_listed(others, "it had room too")]


def _precedence(errand: Errand, chosen: MemberSeen, rival: MemberSeen) -> str:
    if chosen.name in errand.route.preferred:
        return f"the job prefers it to {rival.name}"
    if chosen.cost != rival.cost:
        return f"it costs less than {rival.name} ({chosen.cost} against {rival.cost})"
    return f"it comes before {rival.name}, which costs the same"


def _listed(verdicts: list[Verdict], otherwise: str) -> list[str]:
    lines = [f"  {e.cluster}: {e.obstacle or otherwise}." for e in verdicts[:MOST_MEMBERS]]
    if rest := len(verdicts[MOST_MEMBERS:]):
        lines.append(f"  And {counted(rest, 'more member')}; -o json has them all.")
    return lines
