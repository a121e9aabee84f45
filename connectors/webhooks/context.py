"""The rules' view of a real cluster. It has watches of its own, and so needs no log.

A kind is watched from the first time that a rule asks about it.
"""

import asyncio
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from typing import TypeVar

from reckon.connectors.client import ApiError, Client
from reckon.connectors.clock import Clock
from reckon.connectors.dialects.catalog import DIALECTS
from reckon.connectors.kinds import Kind
from reckon.connectors.watching.mirror import Mirror
from reckon.connectors.watching.watcher import Watcher
from reckon.connectors.webhooks.review import Unwatched
from reckon.events.observations import Gone, Listed, Listing, Observation, Seen
from reckon.events.settings import Settings

S = TypeVar("S", bound=Seen)
Name = tuple[str, str]  # With its namespace first.
Miss = tuple[type, Name]


class Watched(Mirror):
    """A mirror whose news goes into an index by name, and not to a log."""

    def __init__(self, client: Client, clock: Clock, tasks: asyncio.TaskGroup) -> None:
        super().__init__({})
        self._client = client
        self._clock = clock
        self._tasks = tasks
        self._arrivals: dict[str, asyncio.Event] = {}
        self._named: dict[type, dict[Name, dict[str, Seen]]] = defaultdict(dict)
        self._places: dict[str, tuple[type, Name]] = {}

    def tell(self, event: Observation) -> None:
        if isinstance(event, Listed):
            self._arrivals[event.kind].set()
        elif isinstance(event, Gone):
            shape, name = self._places.pop(event.uid)
            del self._named[shape][name][event.uid]
            if not self._named[shape][name]:
                del self._named[shape][name]
        elif not isinstance(event, Listing) and isinstance(event, Seen):
            name = getattr(event, "namespace", ""), getattr(event, "name", "")
            self._named[type(event)].setdefault(name, {})[event.uid] = event
            self._places[event.uid] = type(event), name
        self.news.set()

    def named(self, event: type) -> dict[Name, dict[str, Seen]]:
        if not all(listed.is_set() for listed in self._watch(event)):
            raise Unwatched(event)
        return self._named[event]

    async def until_listed(self, event: type) -> None:
        for listed in self._watch(event):
            await listed.wait()

    async def look_up(self, misses: Iterable[Miss]) -> bool:
        """Whether any of these exists after all, being newer than the watch."""
        found = False
        for event, (namespace, name) in misses:
            for kind in filter(None, (self._served.get(kind.key) for kind in _kinds(event))):
                with suppress(ApiError):
                    self.answered(kind, await self._client.get(kind, namespace, name))
            found |= (namespace, name) in self._named[event]
        return found

    def _watch(self, event: type) -> list[asyncio.Event]:
        for kind in _kinds(event):
            if kind.key not in self._arrivals:
                self._arrivals[kind.key] = asyncio.Event()
                self._tasks.create_task(Watcher(self._client, self._clock, self, kind).run())
        return [self._arrivals[kind.key] for kind in _kinds(event)]


class Inquiry:
    """The `Context` of one run of one rule. It notes what the rule did not find."""

    def __init__(self, watched: Watched, settings: Settings) -> None:
        self.settings = settings
        self.misses: set[Miss] = set()
        self._watched = watched

    def find(self, event: type[S], name: str, namespace: str = "") -> S | None:
        found = self._watched.named(event).get((namespace, name), {})
        if name and not found:
            self.misses.add((event, (namespace, name)))
        return next((each for each in found.values() if isinstance(each, event)), None)

    def every(self, event: type[S]) -> list[S]:
        named = self._watched.named(event)
        found = (each for name in sorted(named) for each in named[name].values())
        return [each for each in found if isinstance(each, event)]


def _kinds(event: type) -> list[Kind]:
    return [dialect.kind for dialect in DIALECTS if dialect.event is event]
