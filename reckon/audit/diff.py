"""`reckon diff`: the objects that came, went or changed between two moments."""

from collections.abc import Iterator
from typing import Literal

import msgspec

from reckon.audit.clusters import condition_of
from reckon.audit.differences import FieldChange, differences
from reckon.audit.moment import Moment, state_at
from reckon.audit.names import Name, name_of, queue_name
from reckon.audit.privacy import MaySee, Veil, namespace_of
from reckon.audit.queues import forest
from reckon.audit.references import parse_kind
from reckon.audit.times import format_time
from reckon.events.log import Store
from reckon.projections.cluster import Cluster
from reckon.projections.state import State
from reckon.projections.survey import natural

_MARKS = {"added": "+", "removed": "-", "changed": "~"}
Key = tuple[str, Name, str]  # With its cluster and its UID: a name that was used again is new.


class Point(msgspec.Struct):
    round: int
    time: str


class Change(msgspec.Struct):
    """Beside the fields of its observation, a queue has `used[FLAVOR RESOURCE]` and its counts,
    a hub's job its `member`, and a member its `state`."""

    cluster: str
    kind: str
    namespace: str
    name: str
    change: Literal["added", "removed", "changed"]
    fields: list[FieldChange] = []


class Diff(msgspec.Struct):
    start: Point
    end: Point
    settings: list[FieldChange]
    changes: list[Change]


def diff(
    store: Store,
    start: Moment,
    end: Moment,
    namespace: str | None = None,
    *,
    kind: str | None = None,
    may_see: MaySee = None,
) -> Diff:
    kinds, veil = parse_kind(kind) if kind else None, Veil(may_see)
    states = state_at(store, start), state_at(store, end)
    for state in states:
        veil.learn_state(state)
    before, after = (dict(_objects(state, veil)) for state in states)
    changes = []
    for key in sorted(before.keys() | after.keys(), key=lambda key: _order(key, key in before)):
        cluster, name, _ = key
        if namespace not in (None, name.namespace) or (kinds and name.kind not in kinds):
            continue
        head = cluster, name.kind, name.namespace, name.name
        if key not in before or key not in after:
            changes.append(Change(*head, "added" if key in after else "removed"))
        elif before[key] != after[key]:
            pairs = zip(veil.over(before[key]), veil.over(after[key]), strict=True)
            if fields := [each for old, new in pairs for each in differences(old, new)]:
                changes.append(Change(*head, "changed", fields))
    first, last = (Point(state.round, format_time(state.now.time_ms)) for state in states)
    settings = differences(*veil.over((states[0].now.settings, states[1].now.settings)))
    return Diff(first, last, list(settings), changes)


def lines(found: Diff) -> Iterator[str]:
    start, end = found.start, found.end
    yield f"From round {start.round} ({start.time}) to round {end.round} ({end.time})"
    yield from ["~ settings"] if found.settings else ()
    yield from (f"    {each}" for each in found.settings)
    several = len({each.cluster for each in found.changes}) > 1
    for each in found.changes:
        name, where = Name(each.kind, each.namespace, each.name), f" in {each.cluster}" * several
        yield f"{_MARKS[each.change]} {name}{where}"
        yield from (f"    {field}" for field in each.fields)
    if not (found.settings or found.changes):
        yield "Nothing differs."


class _Use(msgspec.Struct):
    running: int = 0
    pending: int = 0
    used: dict[str, str] = {}
    member: str = ""  # Of a hub's job.
    state: str = ""  # Of a cluster.


def _order(key: Key, existed: bool) -> tuple[object, ...]:
    cluster, name, uid = key
    return cluster, name.kind, name.namespace, natural(name.name), not existed, uid


def _objects(state: State, veil: Veil) -> Iterator[tuple[Key, tuple[object, _Use]]]:
    for cluster in state.clusters.values():
        uses = dict(_uses(cluster)) | dict(_standings(cluster))
        for uid, seen in cluster.objects.items():
            if not veil.hides(namespace_of(seen)):
                name = name_of(seen)
                yield (cluster.name, name, uid), (seen, uses.get(name) or _Use())


def _uses(cluster: Cluster) -> Iterator[tuple[Name, _Use]]:
    for id, facts in forest(cluster):
        used = {
            f"{e.flavor} {e.resource}".strip(): e.used for e in facts.resources if e.used != "0"
        }
        yield queue_name(id), _Use(facts.running, facts.pending, used)


def _standings(hub: Cluster) -> Iterator[tuple[Name, _Use]]:
    for name, member in hub.roster.members.items():
        yield name_of(member), _Use(state=condition_of(hub.federation, name))
    for errand in hub.errands.by_uid.values():
        if errand.away and errand.guest:
            yield name_of(errand.seen), _Use(member=errand.guest.cluster.name)
