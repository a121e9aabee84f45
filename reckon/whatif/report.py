"""`whatif`: the record, its replay and its changed replay, side by side."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import zip_longest

import msgspec

from reckon.audit.moment import Moment
from reckon.audit.times import format_time
from reckon.connectors.input_error import InputError
from reckon.connectors.kinds import CLUSTER_QUEUE, COHORT, QUEUE
from reckon.connectors.manifests.duration import parse_duration
from reckon.events.log import Store
from reckon.events.sqlite import SqliteStore
from reckon.whatif.assumptions import assumptions
from reckon.whatif.changes import Changes, changed
from reckon.whatif.director import play
from reckon.whatif.figures import Run, measure, scarcest
from reckon.whatif.fork import branch, clusters_in, find_fork, frames
from reckon.whatif.outcome import Fact, Outcome
from reckon.whatif.troupe import Troupe, write_scripts

NEAR_MS = 10_000
_QUEUE_KINDS = tuple(f"{each.name} " for each in (QUEUE, CLUSTER_QUEUE, COHORT))


class Match(msgspec.Struct, rename="camel"):
    """Whether the replay without changes bound, allocated, admitted and evicted as recorded."""

    exact: bool
    facts: int  # How many of those the record has,
    alike: int  # and how many of them the replay has too, at the same time.
    first_difference: str = ""
    near: int = 0  # Of the others, those that it has within `NEAR_MS`, in whatever place.


class Comparison(msgspec.Struct, rename="camel"):
    cluster: str
    round: int
    start: str
    end: str
    shadow: bool
    changes: list[str]
    match: Match | None  # None for a shadow log, whose record is another scheduler's.
    resource: str  # The one that matters most.
    recorded: Run
    unchanged: Run
    changed: Run | None
    assumptions: list[str]
    members: list[str] = []  # If `cluster` is a hub, the figures are of these too.


def parse_until(text: str | None) -> int | None:
    try:
        return None if text is None else parse_duration(text)
    except ValueError as error:
        raise InputError(f"--until: {error}") from error


def whatif(
    store: Store,
    moment: Moment | None = None,
    changes: Changes | None = None,
    duration_ms: int | None = None,
    cluster: str | None = None,
    keep: Store | None = None,
) -> Comparison:
    """From the start of the log to its end, by default. `keep` gets the last run's log."""
    fork, changes = find_fork(store, moment, cluster), changes or Changes()
    limit_ms = None if duration_ms is None else fork.time_ms + duration_ms
    # All of the record, since the end of what runs within the limit may lie beyond it.
    troupe = write_scripts(fork, frames(store, fork.clusters, fork.positions))
    script = troupe.main
    end_ms = script.end_ms if limit_ms is None else limit_ms
    if end_ms == fork.time_ms and moment and limit_ms is None:
        raise InputError(
            "the log has nothing after that moment; say how long to go on with --until"
        )
    other, changes, said = changed(troupe, changes, cluster)
    record = Outcome(fork, remembers=True).read(
        frames(store, fork.clusters, fork.positions, end_ms)
    )
    replay, refusals = _replay(troupe, Changes(), end_ms, None if changes else keep)
    match = None if fork.shadow else _compare(record.facts, replay.facts, script.end_ms)
    runs = [measure(record, end_ms, evictions_known=not fork.shadow), measure(replay, end_ms)]
    if changes:
        alternative, refused = _replay(other, changes, end_ms, keep)
        for refusal in refused.keys() - refusals.keys() if changes.quotas else ():
            if refusal.startswith(_QUEUE_KINDS):
                raise InputError(f"--quota: the cluster would refuse {refusal}")
        runs.append(measure(alternative, end_ms))
        refusals |= refused
    return Comparison(
        cluster=fork.cluster,
        round=fork.round,
        start=format_time(fork.time_ms),
        end=format_time(end_ms),
        shadow=fork.shadow,
        changes=said,
        match=match,
        resource=scarcest(runs),
        recorded=runs[0],
        unchanged=runs[1],
        changed=runs[2] if changes else None,
        assumptions=assumptions(other, end_ms, refusals),
        members=list(fork.members),
    )


def _replay(
    troupe: Troupe, changes: Changes, end_ms: int, keep: Store | None
) -> tuple[Outcome, Counter[str]]:
    fork = troupe.fork
    with SqliteStore(None, writable=True) as scratch:
        store = keep or scratch
        if fork.memory:
            branch(fork.memory, store)
        refusals = play(troupe, store, end_ms, changes.settings, changes.documents)
        outcome = Outcome(fork, remembers=fork.memory is not None, lost=troupe.lost)
        return outcome.read(frames(store, clusters_in(store), {})), refusals


def _compare(recorded: Sequence[Fact], replayed: Sequence[Fact], end_ms: int) -> Match:
    replayed = [each for each in replayed if each.time_ms <= end_ms]
    alike = (Counter(recorded) & Counter(replayed)).total()
    for pair in zip_longest(recorded, replayed):
        if pair[0] != pair[1]:
            fact = min(filter(None, pair))
            where = "record" if fact == pair[0] else "replay"
            text = f"at {format_time(fact.time_ms)}, {fact.text} only in the {where}"
            return Match(False, len(recorded), alike, text, _near(recorded, replayed))
    return Match(True, len(recorded), alike)


def _near(recorded: Sequence[Fact], replayed: Sequence[Fact]) -> int:
    """A real cluster takes a moment over each step, and that reorders what comes close together."""
    then, now = Counter(recorded), Counter(replayed)
    times_ms: defaultdict[str, list[int]] = defaultdict(list)
    for fact in (now - then).elements():
        times_ms[fact.what].append(fact.time_ms)
    count = 0
    for fact in (then - now).elements():
        for time_ms in times_ms[fact.what]:
            if abs(time_ms - fact.time_ms) <= NEAR_MS:
                times_ms[fact.what].remove(time_ms)
                count += 1
                break
    return count
