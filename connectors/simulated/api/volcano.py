"""The defaults of Volcano's Queue, and what its webhook refuses.

An amount that a queue leaves out is compared with nothing. Volcano's latest webhook counts it as
zero, and so refuses manifests that were written for earlier releases.
"""

from collections.abc import Iterator
from itertools import combinations

from reckon.connectors.client import Json
from reckon.connectors.kinds import QUEUE
from reckon.connectors.simulated.api.quantities import canonical, nanos
from reckon.connectors.simulated.api.refusals import InvalidError
from reckon.connectors.simulated.api.store import Store
from reckon.connectors.simulated.objects import dig, name_of
from reckon.events.queues import ROOT_QUEUE

DEEPEST = 5
_GUARANTEE = ("spec", "guarantee", "resource")
_DESERVED = ("spec", "deserved")
_CAPABILITY = ("spec", "capability")


def default_queue(queue: Json) -> None:
    spec = queue.setdefault("spec", {})
    spec["weight"] = spec.get("weight") or 1
    spec.setdefault("reclaimable", True)
    spec.setdefault("dequeueStrategy", "traverse")
    for lesser, greater in combinations((_GUARANTEE, _DESERVED, _CAPABILITY), 2):
        _check_within(queue, lesser, _amounts(queue, greater), f"its {greater[1]}")


def check_queue_update(old: Json, new: Json) -> None:
    for path in (_GUARANTEE, _DESERVED, _CAPABILITY) if name_of(new) == ROOT_QUEUE else ():
        if _amounts(old, path) != _amounts(new, path):
            raise InvalidError("cannot be changed for the root queue", path)


def check_place_in_tree(store: Store, queue: Json) -> None:
    """Against its ancestors, and its children against it."""
    if name_of(queue) == ROOT_QUEUE:
        return
    ancestors = list(_ancestors(store, queue))
    for ancestor in ancestors:
        whose = f"the capability of {name_of(ancestor)}"
        _check_within(queue, _CAPABILITY, _amounts(ancestor, _CAPABILITY), whose)
    for parent in (queue, *ancestors[:1]):
        children = [q for q in store.all(QUEUE) if dig(q, "spec", "parent") == name_of(parent)]
        _check_children(parent, children)


def _ancestors(store: Store, queue: Json) -> Iterator[Json]:
    path, line = ("spec", "parent"), [name_of(queue)]
    while (name := dig(queue, *path)) and name != ROOT_QUEUE:
        if name in line:
            raise InvalidError(f"makes a cycle: {', '.join([*line, name])}", path)
        if len(line) == DEEPEST:
            raise InvalidError(f"makes the tree more than {DEEPEST} queues deep", path)
        parent = store.get(QUEUE, "", name)
        if parent is None:
            raise InvalidError(f"there is no Queue {name!r}", path)
        line.append(name)
        yield (queue := parent)


def _check_children(parent: Json, children: list[Json]) -> None:
    for path in (_GUARANTEE, _DESERVED, _CAPABILITY):
        for resource, limit in _amounts(parent, path).items():
            each = [_amounts(child, path).get(resource, 0) for child in children]
            needed = max(each, default=0) if path == _CAPABILITY else sum(each)
            if needed > limit:
                written = str(dig(parent, *path, resource))
                cause = f"the children of {name_of(parent)} have {canonical(needed, written)}"
                raise InvalidError(f"{cause}, more than its own {written}", (*path, resource))


def _check_within(queue: Json, path: tuple[str, ...], limits: dict[str, int], whose: str) -> None:
    for resource, amount in _amounts(queue, path).items():
        if amount > limits.get(resource, amount):
            limit = canonical(limits[resource], str(dig(queue, *path, resource)))
            raise InvalidError(f"is more than {whose}, {limit}", (*path, resource))


def _amounts(queue: Json, path: tuple[str, ...]) -> dict[str, int]:
    found = {resource: nanos(amount) for resource, amount in (dig(queue, *path) or {}).items()}
    unlimited = ("cpu", "memory") if path == _CAPABILITY else ()
    return {name: amount for name, amount in found.items() if amount or name not in unlimited}
