"""Writing to the simulated API server at set times, in the place of users and controllers."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Callable
from itertools import count

from reckon.connectors.client import ApiError, Json
from reckon.connectors.kinds import Kind
from reckon.connectors.simulated.agenda import Agenda
from reckon.connectors.simulated.api.patches import merged
from reckon.connectors.simulated.api.served import SERVED, served_kind
from reckon.connectors.simulated.api.server import ApiServer
from reckon.connectors.simulated.api.store import Write
from reckon.connectors.simulated.objects import name_of, namespace_of, uid_of

Act = Callable[[], None]


class Stage:
    def __init__(self, server: ApiServer, agenda: Agenda) -> None:
        self.server = server
        self.store = server.store
        self.refusals: Counter[str] = Counter()
        self._agenda = agenda
        self._acts: list[tuple[int, int, Act]] = []
        self._order = count()
        self._awaiting_name: defaultdict[tuple[Kind, str, str], list[Json]] = defaultdict(list)
        self.store.listen(SERVED, self._on_write)

    @property
    def now_ms(self) -> int:
        return self._agenda.now_ms

    def at(self, time_ms: int, act: Act) -> None:
        """Never at once, so that a listener may call this in the middle of a write."""
        heapq.heappush(self._acts, (max(time_ms, self.now_ms), next(self._order), act))
        self._agenda.wake(self._play, "")

    def create(self, body: Json) -> None:
        """It waits for an object of its name to go, which may be later than in the record."""
        kind = served_kind(body["apiVersion"], body["kind"])
        if kind is None:
            return
        key = kind, namespace_of(body), name_of(body)
        if current := self.store.get(*key):
            if uid_of(current) != body["metadata"].get("uid"):
                self._awaiting_name[key].append(body)
            return
        try:
            if kind.namespaced:
                self.server.ensure_namespace(key[1])
            self.server.insert(kind, self.server.admitted(kind, key[1], body, as_it_stands=True))
        except ApiError as error:
            self.refusals[f"{kind.name} {key[2]}: {error}"] += 1

    def update(self, before: Json, after: Json) -> None:
        """Only what changed between the two, since the rest may be otherwise in this run."""
        if current := self.store.find(uid_of(after)):
            kind, wanted = self.store.kind_of(current), merged(current, _changes(before, after))
            try:
                self.server.update(kind, current, wanted, as_it_stands=True)
            except ApiError as error:
                self.refusals[f"{kind.name} {name_of(current)}: {error}"] += 1

    def delete(self, uid: str) -> None:
        if current := self.store.find(uid):
            self.server.delete(current)

    def _play(self, _: str) -> int | None:
        while self._acts and self._acts[0][0] <= self.now_ms:
            heapq.heappop(self._acts)[2]()
        return self._acts[0][0] if self._acts else None

    def _on_write(self, write: Write) -> None:
        if write.new is None:
            key = write.kind, namespace_of(write.latest), name_of(write.latest)
            if waiting := self._awaiting_name.pop(key, None):
                self.at(self.now_ms, lambda: self._create_all(waiting))

    def _create_all(self, bodies: list[Json]) -> None:
        for body in bodies:
            self.create(body)


def _changes(before: Json, after: Json) -> Json:
    """A merge patch."""
    patch: Json = dict.fromkeys(before.keys() - after.keys())
    for name, value in after.items():
        old = before.get(name)
        if value != old:
            both_maps = isinstance(value, dict) and isinstance(old, dict)
            patch[name] = _changes(before[name], value) if both_maps else value
    return patch
