"""Finding the pods of a selector, and the selectors of a pod, without looking at all of either.

A pod is filed under all its *tags*. A query is filed under a few, one of which any pod that it
selects must have.
"""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import Generic, TypeVar

from reckon.events.values import Operator
from reckon.projections.neighbours.queries import Query

T = TypeVar("T", bound=Hashable)
Tag = tuple[str, str | None]  # A label; or with None, any value of it.

_NAMESPACE = " namespace"  # No label can be called this,
_EVERY_POD: Tag = "", None  # or this.


def namespace_tag(name: str) -> Tag:
    return _NAMESPACE, name


def tags_of(namespace: str, labels: Mapping[str, str]) -> list[Tag]:
    return [_EVERY_POD, (_NAMESPACE, namespace), *labels.items(), *((key, None) for key in labels)]


def ways_to_file(query: Query) -> Iterator[tuple[Tag, ...]]:
    for selection in query.selections:
        for each in selection.selector:
            if each.operator is Operator.IN:
                yield tuple((each.key, value) for value in dict.fromkeys(each.values))
            elif each.operator is Operator.EXISTS:
                yield ((each.key, None),)
        if selection.namespace_selector is None:
            yield tuple(map(namespace_tag, dict.fromkeys(selection.namespaces)))
    yield (_EVERY_POD,)


class Index(Generic[T]):
    def __init__(self) -> None:
        self._filed: dict[Tag, dict[T, None]] = {}

    def add(self, tags: Iterable[Tag], item: T) -> None:
        for tag in tags:
            self._filed.setdefault(tag, {})[item] = None

    def remove(self, tags: Iterable[Tag], item: T) -> None:
        for tag in tags:
            del self._filed[tag][item]
            if not self._filed[tag]:
                del self._filed[tag]

    def find(self, tags: Iterable[Tag]) -> list[T]:
        return [item for tag in tags for item in self._filed.get(tag, ())]

    def size(self, tags: Iterable[Tag]) -> int:
        return sum(len(self._filed.get(tag, ())) for tag in tags)
