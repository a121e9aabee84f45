"""The moment at which a log is forked, and what the log holds after it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple, cast

from reckon.audit.moment import Moment, format_time, replay_at
from reckon.audit.past_kept import keep_past
from reckon.connectors.input_error import InputError
from reckon.engine.decide import ENGINE_VERSION
from reckon.events import snapshots
from reckon.events.decisions import Decision, Round
from reckon.events.errors import Damaged
from reckon.events.log import DECIDED, OBSERVED, Reader, Store
from reckon.events.observations import Observation, Seen
from reckon.events.settings import Settings
from reckon.events.snapshots import Position, Snapshot, blocks
from reckon.projections.cluster import Cluster
from reckon.projections.snapshots import keep
from reckon.projections.state import State
from reckon.replay import Replay
from reckon.snapshots.sections import PAST, PAST_CODEC, STATE, STATE_CODEC


class Frame(NamedTuple):
    """One cluster's part of a round."""

    round: Round
    observations: list[Observation]
    decisions: list[Decision]


@dataclass(frozen=True)
class Fork:
    cluster: str
    round: int  # The last whose decisions stand.
    time_ms: int
    settings: Settings
    objects: dict[str, Seen]
    shadow: bool
    positions: Mapping[str, Position]
    # What the scheduler knew then, such as its holds and backoffs, if a replay can take it over.
    memory: Replay | None


def find_fork(store: Store, moment: Moment | None, cluster: str | None) -> Fork:
    """With no moment, the start. A cluster that is not listed then is forked as soon as it is."""
    replay = Replay(store) if moment is None else replay_at(store, moment)
    state = replay.state
    if found := _listed(state, cluster):
        time_ms = moment.time_ms if moment and moment.time_ms is not None else state.now.time_ms
        own = not state.advisory and len(state.clusters) == 1
        return _fork(replay, found, time_ms, state.advisory, replay.positions(), own)
    before = replay.decided.position
    for recorded in replay.rounds():
        round = recorded.round
        replay.begin(round)
        if found := _listed(state, cluster):
            positions = replay.positions() | {DECIDED: before}
            return _fork(replay, found, round.time_ms, round.advisory, positions, own=False)
        replay.conclude(recorded)
        before = replay.decided.position
    which = f"a cluster named {cluster}" if cluster else "a cluster"
    since = f" from {format_time(moment.time_ms)} on" if moment and moment.time_ms else ""
    raise InputError(f"the log has no round in which {which} is listed{since}")


def chosen_cluster(state: State, name: str | None) -> Cluster | None:
    if name is None and len(state.clusters) > 1:
        raise InputError(f"choose a cluster with --cluster: {', '.join(state.clusters)}")
    return state.clusters.get(name) if name else next(iter(state.clusters.values()), None)


def _listed(state: State, name: str | None) -> Cluster | None:
    found = chosen_cluster(state, name)
    return found if found and found.listed else None


def _fork(
    replay: Replay,
    cluster: Cluster,
    time_ms: int,
    shadow: bool,
    positions: Mapping[str, Position],
    own: bool,
) -> Fork:
    state, objects = replay.state, dict(cluster.objects)
    settings, memory = state.now.settings, replay if own else None
    return Fork(cluster.name, state.round, time_ms, settings, objects, shadow, positions, memory)


def frames(
    store: Store, cluster: str, after: Mapping[str, Position], until_ms: int | None = None
) -> Iterator[Frame]:
    """From these positions, or from where the log begins. Nothing is folded."""
    observed, decided = (Reader(store, s, after.get(s)) for s in (OBSERVED + cluster, DECIDED))
    for batch in decided.read():
        round, *decisions = batch.events()
        if not isinstance(round, Round):
            raise Damaged(f"record {batch.sequence} of {DECIDED} is not a round")
        if until_ms is not None and round.time_ms > until_ms:
            return
        seen: list[object] = []
        for cut in (each for each in round.cuts if each.cluster == cluster):
            seen += (event for each in observed.read(cut.sequence) for event in each.events())
            if (observed.sequence, observed.digest.hex()) != (cut.sequence, cut.digest):
                raise Damaged(f"what round {round.number} was decided on is missing or altered")
        own = [each for each in cast(list[Decision], decisions) if each.cluster == cluster]
        yield Frame(round, cast(list[Observation], seen), own)


def branch(memory: Replay, store: Store) -> None:
    """Make an empty store a log that was pruned at the fork, for a scheduler to go on from."""
    state = memory.state
    positions = {name: each._replace(offset=0) for name, each in memory.positions().items()}
    contents = {
        snapshots.CHAINS: snapshots.chains_of(positions),
        STATE: b"".join(blocks(STATE_CODEC, keep(state))),
        PAST: b"".join(blocks(PAST_CODEC, keep_past(memory.past))),
    }
    sections = tuple(snapshots.write_section(store, *each) for each in contents.items())
    places = snapshots.places_of(positions)
    base = Snapshot(state.round, state.now.time_ms, ENGINE_VERSION, state.round, places, sections)
    snapshots.enter(store, base, snapshots.PRUNED)
