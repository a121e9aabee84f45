"""`reckon history`: one object's story, with a link from each turn in it to its cause."""

from collections.abc import Iterator
from functools import partial
from itertools import groupby

import msgspec

from reckon.audit.entries import Entry, Selection, entries
from reckon.audit.group_names import spellings
from reckon.audit.jobs import JOB_KINDS
from reckon.audit.moment import LATEST, Moment, parse_moment
from reckon.audit.names import QUEUE_KINDS, Link, Name
from reckon.audit.narration import RESTAMPED, as_advice
from reckon.audit.phrases import some
from reckon.audit.privacy import HIDDEN, MaySee
from reckon.audit.references import is_named, parse_any
from reckon.connectors.input_error import InputError
from reckon.events.decisions import (
    Dispatched,
    Evicted,
    GuestDecision,
    Placed,
    QueueReported,
    Recalled,
    Released,
    Reported,
    Round,
    Vacated,
    Waiting,
)
from reckon.events.federation import (
    CopyCreated,
    CopyDeleted,
    CopyStarted,
    DispatchReported,
    Recall,
    StandingReported,
    StatusReturned,
)
from reckon.events.incidents import Gap
from reckon.events.jobs import ReadinessReported
from reckon.events.log import Store
from reckon.events.observations import Applied, Failed, Gone, PodSeen, Superseded

# They only publish or confirm what is told already.
_ECHOES = (Applied, Reported, QueueReported, ReadinessReported, StatusReturned, StandingReported)
_FEDERATED = (
    GuestDecision,
    CopyCreated,
    CopyStarted,
    CopyDeleted,
    DispatchReported,
    StatusReturned,
)
_EVERYWHERE = ""  # In place of a cluster, for a story that goes through several.
_PLACES = ("node", "device", *QUEUE_KINDS.values())


class Happening(msgspec.Struct):
    round: int
    time: str
    type: str  # Of the event.
    object: Name  # It may be one of the subject's pods, or what ran on the node.
    text: str
    links: list[Link]
    cluster: str = ""  # Empty for a round's own verdict.


class History(msgspec.Struct):
    """All that had the name, one after another. A federated job's has no `cluster`."""

    cluster: str
    kind: str
    namespace: str
    name: str
    entries: list[Happening]


def history(
    store: Store,
    reference: str,
    namespace: str | None = None,
    start: Moment | None = None,
    end: Moment = LATEST,
    *,
    may_see: MaySee = None,
    cluster: str | None = None,
) -> History:
    """Without a namespace: `default`, or else the only one that has had such an object."""
    kinds, name = parse_any(reference)
    selection = Selection((), reference, namespace, cluster, None, start, end)
    stories: dict[tuple[str, Name], list[Entry]] = {}
    gaps: list[Entry] = []
    order: dict[int, int] = {}
    for entry in entries(store, selection, may_see=may_see):
        order[id(entry)] = len(order)
        if isinstance(entry.event, Gap):
            gaps.append(entry)
        for each in filter(partial(is_named, kinds, name, namespace), entry.objects):
            stories.setdefault((entry.cluster, each), []).append(entry)
    stories = _joined(stories, order)
    where, subject = _choose(list(stories), kinds, reference, selection)
    story = stories[where, subject]
    visited = {each.cluster for each in story}
    spanned = (each for each in gaps if each.cluster in visited and _spans(subject, story, each))
    spanned = (each for each in spanned if each not in story)
    told = list(_happenings(subject, sorted((*spanned, *story), key=lambda each: each.round)))
    return History(where, subject.kind, subject.namespace, subject.name, told)


def lines(found: History, log: str) -> Iterator[str]:
    """A link is shown as the command that follows it, the first time that it comes up."""
    yield f"{found.kind}/{found.name}{f' in {found.namespace}' if found.namespace else ''}"
    shown = set[Link]()
    width = 0 if found.cluster else max((len(each.cluster) for each in found.entries), default=0)
    for _, run in groupby(_gathered(found.entries), key=_gist):
        each, *alike = run
        names = some([one.object.qualified for one in (each, *alike)])
        text = each.text.replace(str(each.object), f"each of {names}", 1) if alike else each.text
        causes = [link.round for link in each.links if link.object is None]
        because = f" Cause: round {causes[0]}." if causes else ""
        where = f"{each.cluster or '-':<{width}} " if width else ""
        yield f"{each.round:<6} {each.time:<24} {where}{text}{because}"
        for link in each.links:
            if link.object and link not in shown:
                shown.add(link)
                yield f"{'':<33} reckon why {link.object.arguments} --at {link.round} --log {log}"


def _gist(happening: Happening) -> tuple[int, str]:
    """The same thing befalls a gang's pods in the same round, and is told once."""
    subject = happening.object
    return happening.round, happening.text.removeprefix(str(subject) * (subject.kind == "pod"))


def _gathered(happenings: list[Happening]) -> list[Happening]:
    first: dict[tuple[int, str], int] = {}
    for index, each in enumerate(happenings):
        first.setdefault(_gist(each), index)
    return sorted(happenings, key=lambda each: first[_gist(each)])


def _joined(
    stories: dict[tuple[str, Name], list[Entry]], order: dict[int, int]
) -> dict[tuple[str, Name], list[Entry]]:
    """A hub's job and its copies have one story, which comes before those of mere namesakes."""
    parts: dict[Name, list[Entry]] = {}
    for (cluster, name), story in stories.items():
        if not cluster or name.kind == "cluster" or any(_sends(name, each) for each in story):
            parts.setdefault(name, []).extend(story)
    whole = {
        (_EVERYWHERE, name): sorted(story, key=lambda each: order[id(each)])
        for name, story in parts.items()
    }
    return {key: story for key, story in stories.items() if key[1] not in parts} | whole


def _sends(name: Name, entry: Entry) -> bool:
    event = entry.event
    marked = getattr(event, "route", None) or getattr(event, "copy", None)
    # Only a guest's decisions have a job for their subject.
    placed = isinstance(event, Placed | Evicted) and name.kind in JOB_KINDS
    return entry.objects[0] == name and bool(marked or placed or isinstance(event, _FEDERATED))


def _choose(
    found: list[tuple[str, Name]], kinds: tuple[str, ...], reference: str, selection: Selection
) -> tuple[str, Name]:
    found = [each for each in found if each[1].namespace in ("", "default")] or found
    kind = min((each.kind for _, each in found), key=kinds.index, default="")
    found = [each for each in found if each[1].kind == kind]
    meant = spellings(kind, parse_any(reference)[1])
    name = min((each.name for _, each in found), key=meant.index, default="")
    found = [each for each in found if each[1].name == name]
    if len(found) > 1:
        places = ", ".join(f"{each.namespace or each.name} in {cluster}" for cluster, each in found)
        raise InputError(f"there is more than one {reference} ({places}); use -n or --cluster")
    if not found:
        where = f" in namespace {selection.namespace}" if selection.namespace else ""
        part = "that range" if selection.start or selection.end != LATEST else "the log"
        raise InputError(f"nothing in {part} is about {reference}{where}")
    return found[0]


def _spans(subject: Name, story: list[Entry], gap: Entry) -> bool:
    """Whether it may have been there during the gap, though the log came to know it only later."""
    first, last = story[0], story[-1]
    if last.round < gap.round and isinstance(last.event, Gone) and last.objects[0] == subject:
        return False
    created_ms = getattr(first.event, "created_ms", 0)
    return first.round <= gap.round or created_ms <= (parse_moment(gap.time).time_ms or 0)


def _happenings(subject: Name, story: list[Entry]) -> Iterator[Happening]:
    causes: dict[tuple[str, str], int] = {}  # The round that last placed or removed each pod.
    for entry in story:
        advice = entry.text.startswith(as_advice(""))  # It is the cause of nothing.
        links = [*_links(entry, {} if advice else causes), *_passage_links(entry, causes)]
        text = entry.text.partition(". ")[2] if isinstance(entry.event, Round) else entry.text
        if _is_worth_telling(subject, entry):
            yield Happening(
                entry.round, entry.time, entry.type, entry.objects[0], text, links, entry.cluster
            )


def _is_worth_telling(subject: Name, entry: Entry) -> bool:
    event, own = entry.event, entry.objects[0] == subject
    if isinstance(event, _ECHOES) or entry.text.endswith(RESTAMPED):
        return False
    if own or subject.kind not in _PLACES:
        return own or not (entry.objects[0].kind == "resourceclaim" and subject.kind != "pod")
    return not isinstance(event, Waiting)


def _links(entry: Entry, causes: dict[tuple[str, str], int]) -> Iterator[Link]:
    event, subject = entry.event, entry.objects[0]
    match event:
        case Placed():
            causes |= {("placed", each.pod.name): entry.round for each in event.placements}
        case Evicted() | Released():
            pods = event.pods if isinstance(event, Evicted) else event.deleted
            causes |= {("removed", each.name): entry.round for each in pods}
            yield Link(entry.round, subject)
            if isinstance(event, Evicted) and event.by and event.by.name != HIDDEN:
                by = event.by.namespace, event.by.name
                others = (e for e in entry.objects if (e.namespace, e.name) == by and e != subject)
                yield from (Link(entry.round, each) for each in list(others)[:1])
        case Waiting():
            yield Link(entry.round, subject)
        case Failed() | Superseded():
            yield Link(event.decision.round)
        case PodSeen() | Gone() if subject.kind == "pod":
            going = isinstance(event, Gone) or event.terminating
            if round := causes.pop(("removed" if going else "placed", subject.name), 0):
                yield Link(round)


def _passage_links(entry: Entry, causes: dict[tuple[str, str], int]) -> Iterator[Link]:
    """Each step of a hub's job follows from an earlier one, often in another cluster."""
    event, subject = entry.event, entry.objects[0]
    job, cause = str(subject), None
    match event:
        case Round():
            changed = (each.name for each in entry.objects if each.kind == "cluster")
            causes |= {("silent", name): entry.round for name in changed}
        case Dispatched():
            cause = causes.pop(("Vacated", job), None)
            yield Link(entry.round, subject)
        case CopyCreated() | CopyStarted():
            cause = causes.get(("Dispatched", job))
        case Recalled() if event.cause is Recall.SILENT:
            cause = causes.get(("silent", event.cluster))
        case Recalled() if event.cause in (Recall.PREEMPTED, Recall.REFUSED):
            cause = causes.get(("Failed" if event.cause is Recall.REFUSED else "Evicted", job))
        case CopyDeleted() | Vacated():
            cause = causes.get(("Recalled", job))
    if isinstance(event, Recalled) and event.cause in (
        Recall.SILENT,
        Recall.FENCED,
        Recall.DRAINED,
    ):
        yield Link(entry.round, Name("cluster", "", event.cluster))
    if isinstance(event, GuestDecision | Evicted | Failed):
        causes[entry.type, job] = entry.round
    if cause and cause != entry.round:
        yield Link(cause)
