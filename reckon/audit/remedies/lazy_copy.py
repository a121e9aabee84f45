"""Deep copies that cost in proportion to what is then looked at.

Each object of ours starts as an empty shell. It is filled from its original when it is first read
or written, and is an ordinary instance from then on. So the original must be as it was whenever
a copy is in use.
"""

import copy
from collections import Counter, deque
from collections.abc import Callable, Iterable
from enum import Enum
from functools import cache, partial
from types import FunctionType, MappingProxyType, MethodType, NoneType
from typing import Any, TypeVar

import msgspec

from reckon.events.values import FrozenMap

T = TypeVar("T")

_FROZEN = str, int, float, bytes, NoneType, Enum, type, FunctionType
_FROZEN_COLLECTIONS = frozenset, FrozenMap, MappingProxyType


def copier(original: T) -> Callable[[], T]:
    """Frozen values are shared with the copies."""
    shared: dict[int, object] = {}
    return lambda: _Copy(shared).of(original)


class _Copy:
    def __init__(self, shared: dict[int, object]) -> None:
        self._shared = shared  # By id: the tuples in which an earlier copy found nothing to copy.
        self._copies: dict[int, Any] = {}  # By the original's id.
        self._originals: dict[int, Any] = {}  # By the copy's id. It keeps both ids in use.
        self._shell_class = cache(self._make_shell_class)

    def of(self, value: Any) -> Any:
        cls: type = type(value)
        if _is_frozen(cls) or (key := id(value)) in self._shared:
            return value
        if key in self._copies:
            return self._copies[key]
        made = object.__new__(self._shell_class(cls)) if _is_ours(cls) else self._eagerly(value)
        if made is value:
            self._shared[key] = value
        else:
            self._copies[key], self._originals[id(made)] = made, value
        return made

    def _eagerly(self, value: Any) -> Any:
        match value:
            case dict():
                return self._dict(value)
            case tuple():
                items = tuple(self._each(value))
                same = all(new is old for new, old in zip(items, value, strict=True))
                return value if same else tuple.__new__(type(value), items)
            case list() | set():
                return type(value)(self._each(value))
            case deque():
                return deque(self._each(value), value.maxlen)
            case MethodType():
                return MethodType(value.__func__, self.of(value.__self__))
            case partial():
                return partial(self.of(value.func), *self.of(value.args), **self.of(value.keywords))
        return copy.deepcopy(value, self._copies)

    def _dict(self, value: dict[Any, Any]) -> dict[Any, Any]:
        made = value.copy() if isinstance(value, Counter) else copy.copy(value)
        if value and any(map(_is_ours, set(map(type, value)))):
            made.clear()
            for key, item in value.items():
                made[self.of(key)] = self.of(item)
        elif value and not _all_frozen(value.values()):
            for key, item in value.items():
                made[key] = self.of(item)
        return made

    def _each(self, values: Iterable[Any]) -> Iterable[Any]:
        return values if _all_frozen(values) else map(self.of, values)

    def _make_shell_class(self, cls: type) -> type:
        def filled(shell: Any) -> Any:
            original = self._originals[id(shell)]
            object.__setattr__(shell, "__class__", cls)
            for name in (*_slots(cls), *getattr(original, "__dict__", ())):
                object.__setattr__(shell, name, self.of(getattr(original, name)))
            return shell

        methods = {
            "__slots__": (),
            "__getattribute__": lambda shell, name: getattr(filled(shell), name),
            "__setattr__": lambda shell, name, value: setattr(filled(shell), name, value),
        }
        return type(cls.__name__, (cls,), methods)


@cache
def _is_frozen(cls: type) -> bool:
    if issubclass(cls, msgspec.Struct):
        return cls.__struct_config__.frozen
    return issubclass(cls, _FROZEN + _FROZEN_COLLECTIONS)


def _all_frozen(values: Iterable[Any]) -> bool:
    return all(map(_is_frozen, set(map(type, values))))


@cache
def _is_ours(cls: type) -> bool:
    """A class of the projections that is nothing but its attributes."""
    builtin = tuple, dict, list, set, Enum, msgspec.Struct
    return cls.__module__.startswith("reckon.") and not issubclass(cls, builtin)


@cache
def _slots(cls: type) -> list[str]:
    return [name for each in cls.__mro__ for name in vars(each).get("__slots__", ())]
