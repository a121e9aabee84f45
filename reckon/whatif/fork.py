"""The moment at which a log is forked, and what the log holds after it."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple, cast

from reckon.audit.moment import LATEST, Moment, replay_at
from reckon.audit.past_kept import keep_past
from reckon.audit.times import format_time
from reckon.connectors.input_error import InputError
from reckon.engine.decide import ENGINE_VERSION
from reckon.events import snapshots
from reckon.events.decisions import Decision, Dispatched, Round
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
    # If it is a hub, the objects of the log's other clusters. None for one that is yet to join.
    members: dict[str, dict[str, Seen] | None] = field(default_factory=dict)
    silent: tuple[str, ...] = ()
    member: bool = False

    @property
    def clusters(self) -> list[str]:
        return [self.cluster, *self.members]

    def of_member(self, name: str) -> "Fork":
        return replace(
            self, cluster=name, objects=self.members[name] or {}, members={}, member=True
        )


def find_fork(store: Store, moment: Moment | None, cluster: str | None) -> Fork:
    """With no moment, the start. A cluster that is not listed then is forked as soon as it is.

    A federation is forked whole, since its clusters have one ledger.
    """
    replay = Replay(store) if moment is None else replay_at(store, moment)
    state, names = replay.state, clusters_in(store)
    hub = _hub_of(store, state) if len(names) > 1 else None
    if hub and cluster not in (None, *names):
        raise InputError(f"there is no cluster {cluster!r}; the log has {', '.join(names)}")
    cluster, members = (hub, [each for each in names if each != hub]) if hub else (cluster, [])
    if found := _listed(state, cluster):
        time_ms = moment.time_ms if moment and moment.time_ms is not None else state.now.time_ms
        own = not state.advisory and (len(state.clusters) == 1 or hub is not None)
        return _with(
            members, state, _fork(replay, found, time_ms, state.advisory, replay.positions(), own)
        )
    before = replay.decided.position
    for recorded in replay.rounds():
        round = recorded.round
        replay.begin(round)
        # Members are waited for, but not beyond a dispatch, which only the log would know of.
        awaited = hub and not all(each.listed or each.silent for each in state.clusters.values())
        sends = any(isinstance(each, Dispatched) for each in recorded.decisions)
        if (found := _listed(state, cluster)) and (sends or not awaited):
            positions = replay.positions() | {DECIDED: before}
            return _with(
                members,
                state,
                _fork(replay, found, round.time_ms, round.advisory, positions, own=False),
            )
        replay.conclude(recorded)
        before = replay.decided.position
    which = f"a cluster named {cluster}" if cluster else "a cluster"
    since = f" from {format_time(moment.time_ms)} on" if moment and moment.time_ms else ""
    raise InputError(f"the log has no round in which {which} is listed{since}")


def clusters_in(store: Store) -> list[str]:
    return sorted(e.removeprefix(OBSERVED) for e in store.streams() if e.startswith(OBSERVED))


def _hub_of(store: Store, state: State) -> str | None:
    """The federation may be founded only later."""
    hub = state.federation.hub or replay_at(store, LATEST).state.federation.hub
    return hub.name if hub else None


def _with(members: list[str], state: State, fork: Fork) -> Fork:
    known = {name: dict(each.objects) for name, each in state.clusters.items()}
    silent = tuple(name for name in state.silent if name in members)
    return replace(fork, members={name: known.get(name) for name in members}, silent=silent)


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
    store: Store,
    clusters: Collection[str],
    after: Mapping[str, Position],
    until_ms: int | None = None,
) -> Iterator[dict[str, Frame]]:
    """Each round's, by cluster. From these positions, or the log's start. Nothing is folded."""
    readers = {
        name: Reader(store, OBSERVED + name, after.get(OBSERVED + name)) for name in clusters
    }
    for batch in Reader(store, DECIDED, after.get(DECIDED)).read():
        round, *decisions = batch.events()
        if not isinstance(round, Round):
            raise Damaged(f"record {batch.sequence} of {DECIDED} is not a round")
        if until_ms is not None and round.time_ms > until_ms:
            return
        found = {name: Frame(round, [], []) for name in clusters}
        for cut in (each for each in round.cuts if each.cluster in found):
            observed = readers[cut.cluster]
            seen = [event for each in observed.read(cut.sequence) for event in each.events()]
            if (observed.sequence, observed.digest.hex()) != (cut.sequence, cut.digest):
                raise Damaged(f"what round {round.number} was decided on is missing or altered")
            found[cut.cluster].observations.extend(cast(list[Observation], seen))
        for decision in cast(list[Decision], decisions):
            if decision.cluster in found:
                found[decision.cluster].decisions.append(decision)
        yield found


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
