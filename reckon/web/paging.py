"""Lists: making each once, and cutting from it the page that is asked for."""

import re
from collections import OrderedDict
from collections.abc import Callable, Hashable, Mapping, Sequence

from reckon.audit.views import Item
from reckon.connectors.input_error import InputError

PARAMETERS = ("namespace", "cluster", "q", "where", "offset", "limit")
DEFAULT_LIMIT = 100
LARGEST_LIMIT = 5_000
MOST_LISTS, MOST_ITEMS = 64, 100_000
_SEARCHED = ("name", "namespace", "queue")


class Lists:
    """A round never changes, so its lists serve all their pages, and the way back to it too."""

    def __init__(self) -> None:
        self._kept: OrderedDict[Hashable, list[Item]] = OrderedDict()

    def __contains__(self, key: Hashable) -> bool:
        return key in self._kept

    def get(self, key: Hashable, make: Callable[[], list[Item]]) -> list[Item]:
        kept = self._kept
        items = kept[key] = kept.pop(key) if key in kept else make()
        while len(kept) > MOST_LISTS or sum(map(len, kept.values())) > max(MOST_ITEMS, len(items)):
            kept.popitem(last=False)
        return items


def page_of(items: Sequence[Item], given: Mapping[str, str]) -> Item:
    """Give it only what the asker may see, or the count of matches would tell the rest."""
    offset = _number(given, "offset", 0, range(10**9))
    limit = _number(given, "limit", DEFAULT_LIMIT, range(1, LARGEST_LIMIT + 1))
    if namespace := given.get("namespace"):
        items = [item for item in items if item.get("namespace", namespace) == namespace]
    if cluster := given.get("cluster"):
        items = [item for item in items if item.get("cluster", cluster) == cluster]
    if text := given.get("q", "").lower():
        items = [i for i in items if any(text in i.get(field, "").lower() for field in _SEARCHED)]
    if where := given.get("where"):
        field, equals, value = where.partition("=")
        if not equals or (items and not any(field in item for item in items)):
            raise InputError(f"where={where!r}: expected FIELD=VALUE, with a field of the items")
        items = [item for item in items if _spelt(item.get(field)) == value]
    following = offset + limit if offset + limit < len(items) else None
    return {"total": len(items), "next": following, "items": items[offset : offset + limit]}


def _number(given: Mapping[str, str], name: str, default: int, allowed: range) -> int:
    text = given.get(name, str(default))
    if not re.fullmatch(r"[0-9]{1,9}", text) or int(text) not in allowed:
        raise InputError(f"{name}={text!r}: expected a number from {allowed[0]} to {allowed[-1]}")
    return int(text)


def _spelt(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
