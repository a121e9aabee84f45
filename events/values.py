"""The values that events are made of.

Every value is frozen and hashable, so that equal requests can share one cache entry. Field
types are limited to what `avro.py` maps: str, int, bool, StrEnum, `Labels`, `Resources`,
other values, `tuple[X, ...]` and `X | None`. A field added after a release needs a default.
"""

from enum import StrEnum
from typing import NoReturn, TypeVar

import msgspec

V = TypeVar("V")

LARGEST = 2**63 - 1  # Of the integers that the log can hold. A sum that goes there is cut to it.


class Value(msgspec.Struct, frozen=True, cache_hash=True, forbid_unknown_fields=True, gc=False):
    """Base of everything in the log. None is in a cycle, so the collector need not visit them."""


class FrozenMap(dict[str, V]):
    """A dict that can be hashed. Build it in key order: equal maps must iterate alike."""

    __slots__ = ("_hash",)
    _hash: int

    def __hash__(self) -> int:  # type: ignore[override]
        if not hasattr(self, "_hash"):
            self._hash = hash(frozenset(self.items()))
        return self._hash

    def __setitem__(self, key: str, value: V) -> NoReturn:
        raise TypeError(f"{type(self).__name__} is frozen")


class Labels(FrozenMap[str]):
    __slots__ = ()


class Resources(FrozenMap[int]):
    """Amounts by resource name: `cpu` in thousandths of a core, the rest in whole units."""

    __slots__ = ()


class Operator(StrEnum):
    IN = "In"
    NOT_IN = "NotIn"
    EXISTS = "Exists"
    DOES_NOT_EXIST = "DoesNotExist"
    GT = "Gt"
    LT = "Lt"


class Requirement(Value, frozen=True):
    key: str
    operator: Operator
    values: tuple[str, ...] = ()


class NodeTerm(Value, frozen=True):
    """Requirements on a node's labels and name, all of which must hold. Empty matches nothing."""

    labels: tuple[Requirement, ...] = ()
    fields: tuple[Requirement, ...] = ()


class Taint(Value, frozen=True):
    key: str
    value: str = ""
    effect: str = ""


class Toleration(Value, frozen=True):
    """An empty key or effect stands for any."""

    key: str = ""
    operator: str = "Equal"
    value: str = ""
    effect: str = ""
    seconds: int | None = None


class Preference(Value, frozen=True):
    weight: int
    term: NodeTerm


class Constraints(Value, frozen=True):
    """Which nodes a pod accepts, whatever runs on them."""

    selector: Labels = Labels()
    affinity: tuple[NodeTerm, ...] = ()  # Alternatives; none means any node.
    preferences: tuple[Preference, ...] = ()
    tolerations: tuple[Toleration, ...] = ()


class Owner(Value, frozen=True):
    api_version: str
    kind: str
    name: str
    uid: str


class Ref(Value, frozen=True):
    """A namespaced object."""

    uid: str
    namespace: str
    name: str
