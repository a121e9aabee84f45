"""Which jobs are managed. Only those enter the log, and those that are federated.

That depends on other objects: a job's namespace, and its owners, since only the top-most managed
job gets a Workload. Its pod sets may too. Watches have no order across kinds, so whatever is
needed to judge a job again is kept here, and one whose owner is not known yet is not managed yet.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from reckon.connectors.client import Json
from reckon.connectors.dispatch.routing import is_copy, is_dispatched, is_routed
from reckon.connectors.jobs import names
from reckon.connectors.jobs.adapter import UNREADABLE, Adapter, Find, Missing
from reckon.connectors.jobs.catalog import BY_KEY, READ_CHILDREN, READ_KINDS
from reckon.connectors.jobs.reading import read_job
from reckon.connectors.kinds import NAMESPACE, Kind, kind_key
from reckon.events.jobs import JobSeen
from reckon.events.settings import Settings
from reckon.projections.matching import meets_all

DEEPEST = 10  # Owners.

Verdicts = Iterator[tuple[str, JobSeen | None]]


def is_enabled(framework: str, settings: Settings) -> bool:
    """Jobs that another admits are read too: they tell which pods of a gang come only later."""
    frameworks, held = settings.jobs.frameworks, settings.webhooks or not settings.scope.admits
    return held and (frameworks is None or framework in frameworks)


def is_covered(namespace_labels: Mapping[str, str], settings: Settings) -> bool:
    return meets_all(namespace_labels, settings.jobs.namespaces)


def asks_for_quota(job: Json, settings: Settings) -> bool:
    adapter = BY_KEY.get(kind_key(job.get("apiVersion", ""), job.get("kind", "")))
    with suppress(*UNREADABLE):
        if adapter and adapter.exempt and adapter.exempt(job):
            return False
    if _is_ticketless(job):
        return False
    return settings.jobs.manage_all or bool(names.labels_of(job).get(names.QUEUE))


def _is_ticketless(job: Json) -> bool:
    """Federation alone charges it, so no setting about Kueue's queues bears on it."""
    return is_copy(job) or (not names.labels_of(job).get(names.QUEUE) and is_routed(job))


def owning_job(obj: Json, settings: Settings) -> str:
    """The UID of its controller, if that is of a kind that we manage."""
    for owner in obj["metadata"].get("ownerReferences") or ():
        adapter = BY_KEY.get(kind_key(owner.get("apiVersion", ""), owner.get("kind", "")))
        if owner.get("controller") and adapter and is_enabled(adapter.framework, settings):
            return str(owner.get("uid", ""))
    return ""


class _Entry(NamedTuple):
    adapter: Adapter
    owner: str
    job: Json | None  # Only if it asks for quota,
    always: bool  # or enters the log whatever the settings.


class Census:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._entries: dict[str, _Entry] = {}
        self._children: defaultdict[str, set[str]] = defaultdict(set)
        self._covered: dict[str, bool] = {}  # By namespace.
        self._others: dict[tuple[str, str, str], Json] = {}  # Those that adapters read.
        self._read = {kind.key for kind in READ_KINDS}

    def counts(self, kind: Kind) -> bool:
        """Whether it alone says what the log is told about objects of this kind."""
        return kind.key in BY_KEY or kind.key in self._read

    def reads(self, kind: Kind) -> bool:
        """Whether `take` has any use for objects of this kind."""
        return self.counts(kind) or kind.key == NAMESPACE.key

    def uids(self, kind: Kind) -> list[str]:
        others = (obj for key, obj in self._others.items() if key[0] == kind.key)
        jobs = (uid for uid, entry in self._entries.items() if entry.adapter.kind.key == kind.key)
        return [*jobs, *(obj["metadata"]["uid"] for obj in others)]

    def managed(self, uid: str) -> Json | None:
        entry = self._entries.get(uid)
        return entry.job if entry else None

    def finder(self, namespace: str) -> Find:
        return partial(self._find, namespace)

    def take(self, kind: Kind, obj: Json) -> Verdicts:
        metadata = obj["metadata"]
        if adapter := BY_KEY.get(kind.key):
            yield from self._take_job(adapter, obj)
            if kind.key in READ_CHILDREN and owning_job(obj, self._settings):
                self._others[kind.key, metadata["namespace"], metadata["name"]] = obj
                yield from self._judge_owner(obj)
        elif kind.key in self._read:
            self._others[kind.key, metadata.get("namespace", ""), metadata["name"]] = obj
            yield from self._judge_readers(kind)
        elif kind.key == NAMESPACE.key:
            name, covered = metadata["name"], is_covered(names.labels_of(obj), self._settings)
            if covered != self._covered.get(name, False):
                self._covered[name] = covered
                for uid, entry in self._entries.items():
                    if entry.job and entry.job["metadata"]["namespace"] == name:
                        yield uid, self._judge(entry)

    def forget(self, kind: Kind, uid: str) -> Verdicts:
        if self._unlist(uid):
            yield from self._judge_children(uid, DEEPEST)
        if kind.key in self._read or kind.key in READ_CHILDREN:
            kept = self._others.items()
            self._others = {key: obj for key, obj in kept if obj["metadata"]["uid"] != uid}
            yield from self._judge_readers(kind)

    def _take_job(self, adapter: Adapter, job: Json) -> Verdicts:
        uid, settings = job["metadata"]["uid"], self._settings
        if "kind" not in job:  # The items of a list of a built-in kind do not say what they are.
            job = job | {"apiVersion": adapter.kind.api_version, "kind": adapter.kind.name}
        # One that a member runs would be taken for deleted if it left the log, and be stopped.
        before, always = self._unlist(uid), _is_ticketless(job) or is_dispatched(job)
        if not (always or is_enabled(adapter.framework, settings)):
            yield uid, None
            return
        asks = always or asks_for_quota(job, settings)
        entry = self._entries[uid] = _Entry(
            adapter, owning_job(job, settings), job if asks else None, always
        )
        if entry.owner:
            self._children[entry.owner].add(uid)
        yield uid, self._judge(entry)
        if before is None or (before.owner, bool(before.job)) != (entry.owner, asks):
            yield from self._judge_children(uid, DEEPEST)

    def _unlist(self, uid: str) -> _Entry | None:
        entry = self._entries.pop(uid, None)
        if entry and entry.owner:
            self._children[entry.owner].remove(uid)
            if not self._children[entry.owner]:
                del self._children[entry.owner]
        return entry

    def _judge(self, entry: _Entry) -> JobSeen | None:
        namespace = entry.job["metadata"]["namespace"] if entry.job else ""
        if entry.job and (entry.always or self._covered.get(namespace)) and self._is_top(entry):
            return read_job(entry.adapter, entry.job, self.finder(namespace))
        return None

    def _is_top(self, entry: _Entry) -> bool:
        for _ in range(DEEPEST):
            if not entry.owner:
                return True
            above = self._entries.get(entry.owner)
            if above is None or above.job:
                return False
            entry = above
        return False

    def _judge_children(self, uid: str, depth: int) -> Verdicts:
        for child in sorted(self._children.get(uid, ())) if depth else ():
            yield child, self._judge(self._entries[child])
            yield from self._judge_children(child, depth - 1)

    def _judge_owner(self, child: Json) -> Verdicts:
        uid = owning_job(child, self._settings)
        if entry := self._entries.get(uid):
            yield uid, self._judge(entry)

    def _judge_readers(self, kind: Kind) -> Verdicts:
        for uid, entry in self._entries.items():
            if entry.job and any(each.key == kind.key for each in entry.adapter.reads):
                yield uid, self._judge(entry)

    def _find(self, namespace: str, kind: Kind, name: str) -> Json:
        found = self._others.get((kind.key, namespace if kind.namespaced else "", name))
        if found is None:
            raise Missing(f"{kind.name} {name} does not exist.")
        return found
