"""Hiding other tenants from an asker, before an answer leaves this package.

One rule makes this possible: a sentence names an object of another namespace only as
`namespace/name` or by its UID. A bare name is always of the subject's own namespace. Bare words are
never replaced, for a tenant could then blank a word in the answers of others by naming a pod so.
"""

import re
from collections.abc import Callable, Iterable
from enum import Enum
from itertools import chain
from typing import Any, TypeVar, cast

import msgspec

from reckon.audit.past import Past
from reckon.audit.queue_privacy import ForeignQueues
from reckon.events.decisions import Evicted
from reckon.events.neighbours import Selection
from reckon.events.observations import NamespaceSeen, Seen
from reckon.events.values import Requirement
from reckon.projections.state import State

T = TypeVar("T")

HIDDEN = "(hidden)"
MaySee = Callable[[str], bool] | None

_MENTION = re.compile(r"(?<![\w.-])([\w.-]*\w)(/[\w.:@-]*\w)?")
_IDENTITY = frozenset({"namespace", "name", "uid", "workload"})


class Veil:
    """Without `may_see` it hides nothing. It must `learn` of objects before it can hide them."""

    def __init__(self, may_see: MaySee = None) -> None:
        self.may_see = may_see
        self._hides: dict[str, bool] = {"": False}  # By namespace. Asking may cost a request.
        self.queues = ForeignQueues()
        self._namespaces: set[str] = set()
        self._uids: dict[str, str] = {}  # With their namespaces.

    @property
    def drawn(self) -> bool:
        return self.may_see is not None

    def hides(self, namespace: str) -> bool:
        if namespace not in self._hides:
            self._hides[namespace] = self.may_see is not None and not self.may_see(namespace)
        return self._hides[namespace]

    def learn(self, objects: Iterable[Seen]) -> None:
        for seen in objects if self.drawn else ():
            self.learn_of(seen.uid, namespace := namespace_of(seen))
            if not self.hides(namespace):
                self.queues.learn(seen)

    def learn_of(self, uid: str, namespace: str) -> None:
        if namespace:
            self._namespaces.add(namespace)
            self._uids[uid] = namespace

    def learn_state(self, state: State) -> None:
        for cluster in state.clusters.values():
            self.learn(cluster.objects.values())
            for advice in cluster.advice if self.drawn else ():  # It outlasts whom it names.
                self._learn_evictions(advice.evictions)

    def learn_past(self, past: Past) -> None:
        """Of those that an eviction names, and that may have gone since."""
        removals = chain(*past.removals.values(), *past.victims.values()) if self.drawn else ()
        # Nobody else's story tells of a release.
        self._learn_evictions(each for _, each in removals if isinstance(each, Evicted))

    def _learn_evictions(self, evictions: Iterable[Evicted]) -> None:
        for eviction in evictions:
            for each in (*eviction.pods, eviction.ticket, eviction.by):
                if each:
                    self.learn_of(each.uid, each.namespace)

    def over(self, value: T) -> T:
        """A copy of any nest of structs, with what is hidden replaced."""
        return cast(T, self._over(value)) if self.drawn else value

    def _over(self, value: Any) -> Any:
        match value:
            case Enum():
                return value
            case str():
                return self.queues.replaced(_MENTION.sub(self._mention, value), HIDDEN)
            case msgspec.Struct():
                return self._struct(value)
            case dict():
                kind = value.get("kind")
                return type(value)(
                    {self._over(k): self._field(kind, k, v) for k, v in value.items()}
                )
            case list() | tuple():
                return type(value)(map(self._over, value))
        return value

    def _struct(self, value: msgspec.Struct) -> msgspec.Struct:
        secret = _IDENTITY if self.hides(getattr(value, "namespace", "")) else frozenset()
        changes, kind = {}, getattr(value, "kind", "")
        for name in value.__struct_fields__:
            field = getattr(value, name)
            hidden = name in secret and type(field) is str
            changes[name] = HIDDEN if hidden else self._field(kind, name, field)
        if listing := _listing_of_namespaces(value):
            changes[listing] = tuple(HIDDEN if self.hides(n) else n for n in changes[listing])
        return msgspec.structs.replace(value, **changes)

    def _field(self, kind: object, name: object, value: Any) -> Any:
        return HIDDEN if self.queues.named_by(kind, name, value) else self._over(value)

    def _mention(self, found: re.Match[str]) -> str:
        word, name = found.groups()
        uids = (self._uids.get(each, "") for each in found[0].split("/"))
        return (
            HIDDEN if (name and self._is_secret(word)) or any(map(self.hides, uids)) else found[0]
        )

    def _is_secret(self, word: str) -> bool:
        return word in self._namespaces and self.hides(word)


def _listing_of_namespaces(value: msgspec.Struct) -> str:
    """The field in which it names some, if it has one."""
    if isinstance(value, Requirement) and value.key == "kubernetes.io/metadata.name":
        return "values"
    return "namespaces" if isinstance(value, Selection) else ""


def namespace_of(seen: Seen) -> str:
    """A Namespace is as private as what is in it."""
    return seen.name if isinstance(seen, NamespaceSeen) else getattr(seen, "namespace", "")
