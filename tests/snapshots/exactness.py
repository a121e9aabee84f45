"""Comparing two states attribute by attribute, knowing nothing of them but what is only a cache.

So state that is added to a projection, and not to its snapshot, fails here.
"""

from collections import Counter, deque
from collections.abc import Mapping
from enum import Enum
from functools import partial

import msgspec
import numpy as np

from reckon.engine.decide import decide
from reckon.engine.memo import Memo
from reckon.events.log import DECIDED
from reckon.events.snapshots import blocks, values_in
from reckon.projections.journal import Journal
from reckon.projections.neighbours.census import Entry, Tally, likeness_of
from reckon.projections.neighbours.counts import Counts, Filed
from reckon.projections.snapshots import keep, restore
from reckon.replay import Replay
from reckon.snapshots.sections import STATE_CODEC
from tests.properties.playing import EXHAUSTIVE

CACHES = {
    # Which row a node has may not matter.
    "Nodes": {"rows", "_vacant", "_name_order", "changes", "last_change"},
    "Node": {"row"},
    "Agenda": {"crowds"},
    "Cluster": {"rested"},
    "Inventory": {"edition", "roaming_changes", "publications", "_fullness", "_unswept"},
    "Devices": {"_served"},
    "Shun": {"_shape"},
    "Topology": {"version"},
    "Usage": {"locator"},
    "Census": {"_by_tag", "_tallies_by_tag"},
}
# Where something stale may linger, or is worked out only when it is read.
AS_READ = {
    ("Pool", "_catalog"): lambda pool: pool.catalog,
    ("Agenda", "alarms"): lambda agenda: set(agenda.alarms),
    ("Docket", "alarms"): lambda docket: sorted(docket.alarms),
    ("BatchRun", "_by_time"): lambda run: run.first_incident,
    ("Devices", "faulted"): lambda devices: None,
    ("Cluster", "name"): lambda c: (c.name, c.devices.faulted.any_left(c.pods)),
    ("Census", "_entries"): lambda census: _with_names(census, census._entries),
    ("Census", "ruled"): lambda census: {k: likeness_of(e) for k, e in census.ruled.items()},
    ("Census", "tallies"): lambda census: _with_names(census, census.tallies),
    ("Census", "repelling"): lambda census: _with_names(census, census.repelling),
    ("Census", "drawing"): lambda census: _with_names(census, census.drawing),
    ("Census", "ports"): lambda census: _with_names(census, census.ports),
    ("OpenDecisions", "_by_part"): lambda own: {k: v for k, v in own._by_part.items() if v},
    ("Nodes", "present"): lambda nodes: _by_name(nodes, {"": nodes.present}),
    ("Nodes", "free"): lambda nodes: _by_name(nodes, nodes.free),
    ("Nodes", "allocatable"): lambda nodes: _by_name(nodes, nodes.allocatable),
}
ORDERED = {"objects", "pods", "workloads", "members", "pending", "seats", "holding", "_open"}
ORDERED |= {"strangers", "doomed", "keys", "by_extended_name"}


def _by_name(nodes, columns):
    rows = [node for node in nodes.rows if node]
    return Counter({(name, n.name): int(c[n.row]) for name, c in columns.items() for n in rows})


def _with_names(census, value):
    """Of the nodes, in the place of their rows."""
    rows = census._nodes.rows
    if isinstance(value, Entry):
        node = None if value.row is None else rows[value.row].name
        return msgspec.structs.replace(value, row=node)
    if isinstance(value, Counts):
        return {rows[row].name: n for row, n in zip(value._rows, value._counts, strict=True)}
    if isinstance(value, Tally | Filed):
        value = {name: each for name, each in vars(value).items() if name != "tags"}
    if isinstance(value, dict):
        return {key: _with_names(census, each) for key, each in value.items()}
    return value


def differences(one, other, path="state", met=None):
    met = {} if met is None else met
    if isinstance(one, Mapping) and isinstance(other, Mapping):
        yield from _of_mappings(one, other, path, met)
    elif isinstance(one, int) and isinstance(other, int):
        yield from [f"{path}: {one} != {other}"] * (one != other)
    elif type(one) is not type(other):
        yield f"{path}: {one!r} != {other!r}"
    elif isinstance(one, list | tuple | deque) and len(one) == len(other):
        for index, pair in enumerate(zip(one, other, strict=True)):
            yield from differences(*pair, f"{path}[{index}]", met)
    elif isinstance(one, np.ndarray):
        yield from [f"{path}: {one} != {other}"] * (not np.array_equal(one, other))
    elif isinstance(one, msgspec.Struct | Enum) or not (names := _attributes(one)):
        if one != other and not isinstance(one, partial):
            yield f"{path}: {one!r} != {other!r}"
    elif id(one) in met:
        yield from [f"{path} is not shared alike"] * (met[id(one)][1] is not other)
    elif not isinstance(one, Journal):
        met[id(one)], cls = (one, other), type(one).__name__
        for name in (each for each in names if each not in CACHES.get(cls, ())):
            read = AS_READ.get((cls, name), lambda each, name=name: getattr(each, name))
            yield from differences(read(one), read(other), f"{path}.{name}", met)


def _of_mappings(one, other, path, met):
    if isinstance(one, Counter) or isinstance(other, Counter):
        one, other = ({key: n for key, n in each.items() if n} for each in (one, other))
    if one.keys() != other.keys():
        yield f"{path}: only one has {one.keys() ^ other.keys()}"
        return
    if path.rpartition(".")[2] in ORDERED and list(one) != list(other):
        yield f"{path} is in another order"
    for key in one:
        yield from differences(one[key], other[key], f"{path}[{key!r}]", met)


def _attributes(value):
    return [*getattr(value, "__dict__", ()), *getattr(type(value), "__slots__", ())]


def stored_and_restored(state):
    content = b"".join(blocks(STATE_CODEC, keep(state)))
    return restore(values_in(STATE_CODEC, content))


def check_restores(store, about=15, following=3):
    """Restore at about so many rounds, and have each restored state decide the next few."""
    stride = 1 if EXHAUSTIVE else max(1, len(list(store.read(DECIDED, 0))) // about)
    replay, restored = Replay(store), deque()
    for recorded in replay.rounds():
        round, observations = recorded.round, list(replay._observations_in(recorded.round))
        replay.state.begin(round.time_ms, round.settings, observations, round.silent)
        replay.conclude(recorded)
        for start, state in restored:
            state.begin(round.time_ms, round.settings, observations, round.silent)
            where = f"round {round.number}, restored at {start}"
            assert decide(state, Memo()).decisions == recorded.decisions, where
            state.conclude(*recorded)
        if restored and restored[0][0] + following <= round.number:
            start, state = restored.popleft()
            assert keep(state) == keep(replay.state), f"round {round.number}, restored at {start}"
        if round.number % stride == 0:
            state = stored_and_restored(replay.state)
            found = list(differences(replay.state, state))
            assert not found, f"round {round.number}: " + "\n".join(found[:5])
            restored.append((round.number, state))
