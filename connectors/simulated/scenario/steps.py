"""What the user does and when: `kubectl apply` and `kubectl delete`, in order of time."""

from collections import deque
from typing import NamedTuple

from reckon.connectors.client import Json
from reckon.connectors.kinds import NAMESPACE, NODE
from reckon.connectors.simulated.agenda import Agenda
from reckon.connectors.simulated.annotations import AT, DELETE_AT, scripted
from reckon.connectors.simulated.api.patches import apply_patch, merged
from reckon.connectors.simulated.api.refusals import InvalidError
from reckon.connectors.simulated.api.served import CONSULTED, FROM_MANIFESTS, POLICIES
from reckon.connectors.simulated.api.server import ApiServer
from reckon.connectors.simulated.api.store import Write
from reckon.connectors.simulated.objects import name_of, namespace_of, uid_of
from reckon.connectors.simulated.scenario.answers import give_answer, is_answer
from reckon.connectors.simulated.scenario.entries import Entry, Key, blamed_on


class Step(NamedTuple):
    after_ms: int
    entry: Entry
    deletes: bool = False


def plan(entries: list[Entry]) -> list[Step]:
    """At one time, steps keep their documents' order, except that what admission reads is first."""
    applied = sorted(
        (Step(scripted(entry.body, AT) or 0, entry) for entry in entries),
        key=lambda step: step.after_ms,
    )
    steps: list[Step | None] = []
    deletions: dict[Key, tuple[int, int]] = {}
    for step in applied:
        steps.append(step)
        after_ms = scripted(step.entry.body, DELETE_AT)
        if after_ms is None:
            continue
        if after_ms < step.after_ms:
            with blamed_on(step.entry.document):
                raise InvalidError(f"is before {AT}", ("metadata", "annotations", DELETE_AT))
        pending_ms, place = deletions.get(step.entry.key, (0, 0))
        if pending_ms > step.after_ms:
            steps[place] = None
        deletions[step.entry.key] = after_ms, len(steps)
        steps.append(Step(after_ms, step.entry, deletes=True))
    return sorted(filter(None, steps), key=lambda step: (step.after_ms, _rank(step)))


def _rank(step: Step) -> int:
    kind = step.entry.kind
    return 0 if kind == NAMESPACE else 1 if kind in POLICIES else 2 if kind in CONSULTED else 3


class Kubectl:
    """Applies entries to a server, and remembers what it last applied to each object."""

    def __init__(self, server: ApiServer) -> None:
        self._server = server
        self._applied: dict[str, Json] = {}

    def apply(self, entry: Entry) -> Json:
        kind, namespace, _ = entry.key
        current = self._server.store.get(*entry.key)
        if current is None:
            if kind not in POLICIES:
                self._server.bootstrap()
            admitted = self._server.admitted(kind, namespace, entry.body, entry.imported)
            if namespace:
                self._server.ensure_namespace(namespace)
            stored = self._server.insert(kind, admitted, entry.implied_uid)
        else:
            stored = self._update(entry, current)
        self._applied[uid_of(stored)] = entry.body
        return stored

    def _update(self, entry: Entry, current: Json) -> Json:
        if entry.body["metadata"].get("uid", uid_of(current)) != uid_of(current):
            raise InvalidError("cannot be changed once the object exists", ("metadata", "uid"))
        patch = apply_patch(self._applied.get(uid_of(current), {}), entry.body)
        # Status is the cluster's, not the document's: only the fields given replace theirs.
        given = entry.body.get("status", {})
        status = current.get("status", {}) | given
        if entry.kind == NODE and ("capacity" in given) != ("allocatable" in given):
            del status["allocatable" if "capacity" in given else "capacity"]
        wanted = merged(current, patch) | {"status": status or None}
        return self._server.update(entry.kind, current, wanted, entry.imported)


class Playback:
    """Takes each step at its time. Like kubectl, it waits for a deletion to go through."""

    def __init__(self, server: ApiServer, agenda: Agenda, steps: list[Step]) -> None:
        self._server = server
        self._agenda = agenda
        self._start_ms = agenda.now_ms
        self._kubectl = Kubectl(server)
        self._steps = deque(steps)
        self._waiting: dict[Key, list[Step]] = {}
        server.store.listen(FROM_MANIFESTS, self._on_write)
        agenda.wake(self._play, "")

    def _on_write(self, write: Write) -> None:
        key = write.kind, namespace_of(write.latest), name_of(write.latest)
        if write.new is None and (held := self._waiting.pop(key, None)):
            self._steps.extendleft(reversed(held))
            self._agenda.wake(self._play, "")

    def _play(self, _: str) -> int | None:
        while self._steps and self._start_ms + self._steps[0].after_ms <= self._agenda.now_ms:
            self._take(self._steps.popleft())
        self._server.bootstrap()
        return self._start_ms + self._steps[0].after_ms if self._steps else None

    def _take(self, step: Step) -> None:
        key = step.entry.key
        if key in self._waiting:
            self._waiting[key].append(step)
        elif not step.deletes:
            with blamed_on(step.entry.document):
                if is_answer(step.entry):
                    give_answer(self._server, step.entry)
                else:
                    self._kubectl.apply(step.entry)
        elif current := self._server.store.get(*key):
            self._waiting[key] = []
            self._server.delete(current)
