"""The objects, their versions, and who is told of each change. Nothing stored is ever changed."""

from collections.abc import Callable, Hashable, Iterable
from typing import NamedTuple

from reckon.connectors.client import Json
from reckon.connectors.kinds import Kind
from reckon.connectors.simulated.api.served import SERVED
from reckon.connectors.simulated.objects import name_of, namespace_of, uid_of


class Write(NamedTuple):
    """`new` is None for a removal, and `old` for a creation. `latest` is never None."""

    kind: Kind
    old: Json | None
    new: Json | None
    latest: Json


class Store:
    def __init__(self) -> None:
        self.version = 0
        self._objects: dict[Kind, dict[tuple[str, str], Json]] = {kind: {} for kind in SERVED}
        self._by_uid: dict[str, tuple[Kind, Json]] = {}
        self._removed: set[str] = set()
        self._listeners: dict[Kind, list[Callable[[Write], None]]] = {kind: [] for kind in SERVED}

    def get(self, kind: Kind, namespace: str, name: str) -> Json | None:
        return self._objects[kind].get((namespace, name))

    def find(self, uid: str) -> Json | None:
        return self._by_uid[uid][1] if uid in self._by_uid else None

    def kind_of(self, obj: Json) -> Kind:
        return self._by_uid[uid_of(obj)][0]

    def was_removed(self, uid: str) -> bool:
        """Tells what is gone from what an imported object refers to but the input left out."""
        return uid in self._removed

    def all(self, kind: Kind) -> list[Json]:
        objects = self._objects[kind]
        return [objects[key] for key in sorted(objects)]

    def listen(self, kinds: Iterable[Kind], listener: Callable[[Write], None]) -> None:
        """A listener is called in the middle of a write, so it must not write."""
        for kind in kinds:
            self._listeners[kind].append(listener)

    def put(self, kind: Kind, obj: Json) -> Json:
        key = namespace_of(obj), name_of(obj)
        old = self._objects[kind].get(key)
        if obj == old:
            return obj
        new = self._objects[kind][key] = self._stamped(obj)
        self._by_uid[uid_of(new)] = kind, new
        self._removed.discard(uid_of(new))
        self._tell(Write(kind, old, new, new))
        return new

    def remove(self, kind: Kind, obj: Json) -> Json:
        old = self._objects[kind].pop((namespace_of(obj), name_of(obj)))
        del self._by_uid[uid_of(old)]
        self._removed.add(uid_of(old))
        last = self._stamped(obj)
        self._tell(Write(kind, old, None, last))
        return last

    def _stamped(self, obj: Json) -> Json:
        self.version += 1
        return obj | {"metadata": obj["metadata"] | {"resourceVersion": str(self.version)}}

    def _tell(self, write: Write) -> None:
        for listener in self._listeners[write.kind]:
            listener(write)


class Index:
    """The objects of some kinds by keys of the caller's choosing, in the order that they came."""

    def __init__(
        self, store: Store, kinds: Iterable[Kind], keys: Callable[[Json], Iterable[Hashable]]
    ) -> None:
        self._store = store
        self._keys = keys
        self._uids: dict[Hashable, dict[str, None]] = {}
        store.listen(kinds, self._update)

    def uids(self, key: Hashable) -> list[str]:
        return list(self._uids.get(key, ()))

    def objects(self, key: Hashable) -> list[Json]:
        return [obj for uid in self._uids.get(key, ()) if (obj := self._store.find(uid))]

    def _update(self, write: Write) -> None:
        uid = uid_of(write.latest)
        before = set(self._keys(write.old)) if write.old else set()
        after = set(self._keys(write.new)) if write.new else set()
        for key in before - after:
            del self._uids[key][uid]
            if not self._uids[key]:
                del self._uids[key]
        for key in after - before:
            self._uids.setdefault(key, {})[uid] = None
