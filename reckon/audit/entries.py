"""`reckon log`: the events in their one order, each with a sentence and the objects it is about."""

from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from typing import NamedTuple

import msgspec

from reckon.audit import narration
from reckon.audit.mentions import Decided, Directory
from reckon.audit.moment import Moment, Stretch
from reckon.audit.names import Name
from reckon.audit.privacy import MaySee, Veil, namespace_of
from reckon.audit.references import is_named, parse_any
from reckon.audit.skimming import UNNAMED_KINDS, Skimmer
from reckon.audit.times import format_time
from reckon.audit.trail import Passage, Trail, check_order, precedes
from reckon.connectors.input_error import InputError
from reckon.events import avro
from reckon.events.avro import Event
from reckon.events.decisions import Decision, Round
from reckon.events.devices import SliceSeen
from reckon.events.incidents import Gap
from reckon.events.log import DECIDED, OBSERVED, Store
from reckon.events.observations import DecisionId, Gone, Listed, Listing, Observation, Outcome, Seen


class Entry(msgspec.Struct):
    """`objects` starts with the event's subject. `event` has the log's own field names."""

    round: int
    time: str
    stream: str
    cluster: str
    type: str
    objects: list[Name]
    text: str
    event: Event


class Selection(NamedTuple):
    """An event must meet all that is set. Both ends of the range are in it."""

    types: Sequence[str] = ()
    reference: str | None = None
    namespace: str | None = None
    cluster: str | None = None
    stream: str | None = None  # `decided`, `observed` or `observed.<cluster>`.
    start: Moment | None = None
    end: Moment = Moment()


def entries(
    store: Store,
    selection: Selection,
    *,
    may_see: MaySee = None,
    follow: bool = False,
    within: Sequence[Stretch] | None = None,
) -> Iterator[Entry]:
    """Bad input is refused at once. With `within`, nothing else of the log is read."""
    teller, start, end = _Teller(selection, Veil(may_see)), selection.start, selection.end
    if within is None:
        trail, wanted = Trail(store, start, end), teller.wanted
        if wanted and not follow and UNNAMED_KINDS.isdisjoint(wanted[0]):
            return teller.skim(store, trail, Skimmer(store, *wanted, end))
        return teller.tell(trail, follow)
    check_order(start, end)
    ends = (min(filter(None, (each.through, end.round)), default=end.round) for each in within)
    trails = (
        Trail(store, Moment(round=each.after + 1), Moment(last, end.time_ms))
        for each, last in zip(within, ends, strict=True)
        if last is None or last > each.after
    )
    return (entry for trail in trails for entry in teller.tell(trail, follow=False))


class _Teller:
    def __init__(self, selection: Selection, veil: Veil) -> None:
        self._selection, self._veil = selection, veil
        self._types = {_event_type(word) for word in selection.types}
        self.wanted = parse_any(selection.reference) if selection.reference else None
        self._directories: dict[str, Directory] = {}
        self._jobs: dict[str, Name] = {}
        self._silent: tuple[str, ...] = ()
        self._early = False  # Such rounds are read only to know the objects.
        stream = selection.stream
        if stream and stream not in (DECIDED, "observed") and not stream.startswith(OBSERVED):
            raise InputError(f"there is no stream {stream!r}; use decided or observed[.CLUSTER]")

    def tell(self, trail: Trail, follow: bool) -> Iterator[Entry]:
        self._open(trail)
        for passage in trail.passages(follow=follow):
            self._early = precedes(passage.round, self._selection.start)
            yield from filter(None, self._entries(passage))

    def skim(self, store: Store, trail: Trail, skimmer: Skimmer) -> Iterator[Entry]:
        """As `tell`, but on a new trail after each run of stretches that has nothing to tell."""
        start, end = self._selection.start, self._selection.end
        done = trail.state.round
        self._open(trail)
        passages = trail.passages()
        while done != end.round:
            if (quiet := skimmer.quiet_until(done, self._directories.values())) > done:
                if (done := quiet) == end.round:
                    return
                self._open(trail := Trail(store, Moment(round=done + 1), end))
                passages = trail.passages()
            if (passage := next(passages, None)) is None:
                return
            # A damaged snapshot makes a trail begin further back.
            self._early = passage.round.number <= done or precedes(passage.round, start)
            yield from filter(None, self._entries(passage))
            done = max(done, passage.round.number)

    def _open(self, trail: Trail) -> None:
        self._jobs, self._silent, clusters = {}, trail.state.silent, trail.state.clusters
        self._directories = {name: Directory(each, self._jobs) for name, each in clusters.items()}
        self._veil.learn_state(trail.state)

    def _entries(self, passage: Passage) -> Iterator[Entry | None]:
        round = passage.round
        for cluster, observation in passage.observations:
            yield self._observed(passage, cluster, observation)
        silent, self._silent = self._silent, round.silent
        changed = sorted(set(silent) ^ set(round.silent))
        objects = [Name("cluster", "", name) for name in changed]
        objects += (job for name in changed for job in self._directory(name).guests.values())
        if self._selects(DECIDED, "", round, objects):
            yield self._entry(
                passage, DECIDED, "", round, objects, narration.of_round(round, silent)
            )
        for index, decision in enumerate(passage.decisions):
            yield self._decided(passage, DecisionId(round.number, index), decision)

    def _directory(self, cluster: str) -> Directory:
        if cluster not in self._directories:
            self._directories[cluster] = Directory(jobs=self._jobs)
        return self._directories[cluster]

    def _decided(self, passage: Passage, id: DecisionId, decision: Decision) -> Entry | None:
        directory = self._directory(decision.cluster)
        objects = directory.decide(id, decision)
        if not self._selects(DECIDED, decision.cluster, decision, objects):
            return None
        tell = narration.of_advice if passage.round.advisory else narration.of_decision
        text = tell(decision, objects, directory)
        return self._entry(passage, DECIDED, decision.cluster, decision, objects, text)

    def _observed(self, passage: Passage, cluster: str, event: Observation) -> Entry | None:
        directory, stream = self._directory(cluster), OBSERVED + cluster
        seen = earlier = None
        if isinstance(event, Outcome):
            what, objects = directory.decided.get(event.decision, Decided("A decision", []))
        elif isinstance(event, Listing | Listed):
            objects = []
        elif isinstance(event, Gap):
            objects = [Name("cluster", "", cluster)]
        else:
            if isinstance(event, Gone):
                seen = directory.forget(event.uid)
            else:
                seen, earlier = event, directory.observe(event)
                self._veil.learn([event])
            if seen and self._veil.hides(namespace_of(seen)):
                return None
            objects = _concerned(directory, seen, earlier)
        if not self._selects(stream, cluster, event, objects):
            return None
        if isinstance(event, Outcome):
            text = narration.of_outcome(event, what, objects)
        elif isinstance(event, Listing | Listed):
            text = narration.of_listing(event)
        elif isinstance(event, Gap):
            text = narration.of_gap(event)
        elif isinstance(event, Gone):
            text = narration.of_gone(seen)
        else:
            text = narration.of_seen(self._veil.over(event), self._veil.over(earlier))
        return self._entry(passage, stream, cluster, event, objects, text)

    def _selects(self, stream: str, cluster: str, event: Event, objects: list[Name]) -> bool:
        selection = self._selection
        if self._early or (self._types and type(event).__name__ not in self._types):
            return False
        named = selection.cluster and Name("cluster", "", selection.cluster) in objects
        if selection.cluster not in (None, cluster) and not named:
            return False
        if selection.stream not in (None, stream, stream.partition(".")[0]):
            return False
        if self._veil.drawn and not self._may_tell(event, objects):
            return False
        if isinstance(event, Round):  # Or asking for a hidden job would show that it is there.
            objects = [each for each in objects if not self._veil.hides(each.namespace)]
        if isinstance(event, Gap):  # Anything may have happened to anything in it.
            return True
        namespace = selection.namespace
        if self.wanted:
            return any(is_named(*self.wanted, namespace, each) for each in objects)
        return namespace is None or any(each.namespace == namespace for each in objects)

    def _may_tell(self, event: Event, objects: list[Name]) -> bool:
        """Events are full of their subject's bare names, so those of a hidden one go whole."""
        if not objects:
            return not isinstance(event, Gone | Outcome) and not hasattr(event, "subject")
        subject = objects[0]
        return not (self._veil.hides(subject.namespace) or subject == Name("pod", "", subject.name))

    def _entry(
        self, passage: Passage, stream: str, cluster: str, event: Event, of: list[Name], text: str
    ) -> Entry:
        round, objects = passage.round, [e for e in of if not self._veil.hides(e.namespace)]
        time, type_name = format_time(round.time_ms), type(event).__name__
        entry = Entry(round.number, time, stream, cluster, type_name, objects, text, event)
        return self._veil.over(entry)


def _concerned(directory: Directory, seen: Seen | None, earlier: Seen | None) -> list[Name]:
    """What it has let go of is concerned too, and a device that is as it was is not."""
    names = dict.fromkeys(n for each in (seen, earlier) if each for n in directory.around(each))
    if isinstance(seen, SliceSeen) and isinstance(earlier, SliceSeen):
        for device in set(seen.devices) & set(earlier.devices):
            names.pop(Name("device", "", f"{seen.driver}/{seen.pool}/{device.name}"), None)
    return list(names)


def _event_type(word: str) -> str:
    records = msgspec.json.decode(avro.current_schema())["fields"][0]["type"]["items"]
    known: dict[str, str] = {each["name"].lower(): each["name"] for each in records}
    if word.lower() not in known:
        close = [known[each] for each in get_close_matches(word.lower(), known)]
        hint = f"did you mean {' or '.join(close)}?" if close else "such as Placed or Evicted"
        raise InputError(f"there is no type of event {word!r}; {hint}")
    return known[word.lower()]
