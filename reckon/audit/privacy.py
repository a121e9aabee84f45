"""Hiding other tenants from an asker, before an answer leaves this package.

One rule makes this possible: a sentence names an object of another namespace only as
`namespace/name` or by its UID. A bare name is always of the subject's own namespace. Bare words are
never replaced, for a tenant could then blank a word in the answers of others by naming a pod so.
"""

import re
from collections.abc import Callable, Iterable
from enum import Enum
from typing import Any, TypeVar, cast

import msgspec

from reckon.events.observations import NamespaceSeen, Seen
from reckon.projections.state import State

T = TypeVar("T")

HIDDEN = "(hidden)"
MaySee = Callable[[str], bool] | None

_MENTION = re.compile(r"(?<![\w.-])([\w.-]*\w)(/[\w.:@-]*\w)?")
_IDENTITY = frozenset({"namespace", "name", "uid", "workload"})


class Veil:
    """Without `may_see` it hides nothing. It must `learn` of objects before it can hide them."""

    def __init__(self, may_see: MaySee = None) -> None:
        self._may_see = may_see
        self._hides: dict[str, bool] = {"": False}  # By namespace. Asking may cost a request.
        self._uids: dict[str, str] = {}

    @property
    def drawn(self) -> bool:
        return self._may_see is not None

    def hides(self, namespace: str) -> bool:
        if namespace not in self._hides:
            self._hides[namespace] = self._may_see is not None and not self._may_see(namespace)
        return self._hides[namespace]

    def learn(self, objects: Iterable[Seen]) -> None:
        for seen in objects if self.drawn else ():
            if self.hides(namespace := namespace_of(seen)):
                self._uids[seen.uid] = namespace

    def learn_state(self, state: State) -> None:
        for cluster in state.clusters.values():
            self.learn(cluster.objects.values())

    def over(self, value: T) -> T:
        """A copy of any nest of structs, with what is hidden replaced."""
        return cast(T, self._over(value)) if self.drawn else value

    def _over(self, value: Any) -> Any:
        match value:
            case Enum():
                return value
            case str():
                return _MENTION.sub(self._mention, value)
            case msgspec.Struct():
                return self._struct(value)
            case dict():
                return type(value)({self._over(k): self._over(v) for k, v in value.items()})
            case list() | tuple():
                return type(value)(map(self._over, value))
        return value

    def _struct(self, value: msgspec.Struct) -> msgspec.Struct:
        secret = _IDENTITY if self.hides(getattr(value, "namespace", "")) else frozenset()
        changes = {}
        for name in value.__struct_fields__:
            field = getattr(value, name)
            changes[name] = HIDDEN if name in secret and type(field) is str else self._over(field)
        return msgspec.structs.replace(value, **changes)

    def _mention(self, found: re.Match[str]) -> str:
        word, name = found.groups()
        if word in self._uids or (name and self._hides.get(word)):
            return HIDDEN
        return f"{word}/{HIDDEN}" if name and name[1:] in self._uids else found[0]


def namespace_of(seen: Seen) -> str:
    """A Namespace is as private as what is in it."""
    return seen.name if isinstance(seen, NamespaceSeen) else getattr(seen, "namespace", "")
