"""`reckon get`: the items of one kind at a moment."""

from collections.abc import Iterable

import msgspec

from reckon.audit.group_names import kind_meant, spellings
from reckon.audit.jobs import SHORT_NAMES, without_group
from reckon.audit.moment import Moment, state_at
from reckon.audit.times import format_time
from reckon.audit.views import VIEWS, Item
from reckon.connectors.dialects.groups.names import split
from reckon.connectors.input_error import InputError
from reckon.events.log import Store
from reckon.projections.state import State

_OTHER_NAMES = {
    "no": "nodes",
    "po": "pods",
    "pg": "podgroups",
    "q": "queues",
    "cq": "clusterqueues",
    "lq": "localqueues",
    **dict.fromkeys(("wl", "kwl", "kueueworkloads"), "workloads"),
}


class Items(msgspec.Struct):
    round: int
    time: str
    items: list[Item]


def plural_of(kind: str) -> str:
    """The key in `VIEWS`, for any spelling that kubectl would take."""
    bare = without_group(kind)
    bare = SHORT_NAMES.get(bare, bare)
    spellings = (_OTHER_NAMES.get(each, each) for each in (bare, f"{bare}s"))
    if plural := next((each for each in spellings if each in VIEWS), None):
        return plural
    raise InputError(f"there is no kind {kind!r}; use one of {', '.join(VIEWS)}")


def items_of(state: State, kind: str, name: str | None) -> list[Item]:
    view, clusters = VIEWS[plural_of(kind)], state.clusters.values()
    return named(({"cluster": c.name} | i for c in clusters for i in view.items(c)), kind, name)


def named(items: Iterable[Item], kind: str, name: str | None) -> list[Item]:
    api = kind_meant(kind)
    names = None if name is None else spellings(plural_of(kind), name)
    return [
        item
        for item in items
        if (names is None or item["name"] in names) and (not api or split(item["name"])[0] == api)
    ]


def within(items: list[Item], cluster: str | None, known: list[Item]) -> list[Item]:
    """`known` are the items of `clusters`."""
    if cluster is None:
        return items
    if cluster not in (names := [each["name"] for each in known]):
        raise InputError(f"there is no cluster {cluster!r}; the log has {', '.join(names)}")
    return [each for each in items if each["cluster"] == cluster]


def get(
    store: Store,
    kind: str,
    name: str | None,
    namespace: str | None,
    moment: Moment,
    cluster: str | None = None,
) -> Items:
    view, state = VIEWS[plural_of(kind)], state_at(store, moment)
    scope = namespace if view.namespaced else None
    items = [e for e in items_of(state, kind, name) if scope is None or e["namespace"] == scope]
    items = within(items, cluster, items_of(state, "clusters", None))
    return Items(state.round, format_time(state.now.time_ms), items)
