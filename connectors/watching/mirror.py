"""What the log has been told about each object, so that it is told only the differences.

Objects arrive two ways: from watches, and as the answers to our own requests. An answer can be
ahead of the watch, whose older events must then be dropped. resourceVersions stay here, outside
the log, where they serve as preconditions for writes.
"""

import asyncio
import logging
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import TypeVar

import msgspec

from reckon.connectors.client import Json, Listing
from reckon.connectors.dialects.catalog import BY_KIND_KEY, Dialect
from reckon.connectors.dialects.status import EDITED_KINDS
from reckon.connectors.dialects.wire import without_nulls
from reckon.connectors.jobs.census import Census, Verdicts
from reckon.connectors.kinds import OF_STORAGE, POD, Kind
from reckon.connectors.watching.gaps import Sentry
from reckon.connectors.watching.sightings import Name, Sighting, StatusSeen, sharing
from reckon.events.incidents import GapCause
from reckon.events.observations import Gone, Observation, PodSeen, Seen
from reckon.events.settings import Settings
from reckon.events.volumes import StorageDenialSeen

S = TypeVar("S", bound=Seen)

logger = logging.getLogger(__name__)

REMEMBERED_DELETIONS = 65_536


class Mirror:
    def __init__(self, logged: Mapping[str, Seen], settings: Settings | None = None) -> None:
        self.jobs = Census(settings or Settings())
        self.sentry: Sentry | None = None  # Only where decisions are applied.
        self.news = asyncio.Event()
        self.hurry = asyncio.Event()  # Set while the news is of a pod that has no node.
        self.statuses: dict[str, StatusSeen] = {}  # As of `version`.
        # The versions at which an earlier process read logged pods, until they are listed.
        self.recalled: dict[str, str | None] = {}
        self._outbox: list[Observation] = []
        self._seen = dict(logged)
        self._types = set(map(type, logged.values()))  # All that it has ever held.
        self._versions: dict[str, str] = {}
        self._ahead: dict[str, set[str]] = defaultdict(set)  # Of the watch, by kind.
        # Those by name too, with their versions: the watch may yet tell of earlier namesakes.
        self._ahead_by_name: dict[str, dict[Name, tuple[str, str]]] = defaultdict(dict)
        self._listing_versions: dict[str, str] = {}  # Of the last, by kind.
        self._watched_versions: dict[str, str] = {}  # Likewise, of the last change.
        self._deletions = 0
        self._deleted: OrderedDict[str, int] = OrderedDict()  # With how many came before,
        self._deleted_before: dict[str, int] = {}  # and how many before each kind's listing began.
        self._waiters: dict[str, list[asyncio.Event]] = defaultdict(list)
        self._served: dict[str, Kind] = {}
        # By API group: what wakes the watchers of the kinds that the cluster does not serve.
        self.absent: dict[str, list[Callable[[], None]]] = defaultdict(list)

    def get(self, uid: str, event: type[S]) -> S | None:
        seen = self._seen.get(uid)
        return seen if isinstance(seen, event) else None

    def uids(self, kind: Kind) -> list[str]:
        """Looks at every object of every kind, unless the cluster has no use for this one."""
        dialect = BY_KIND_KEY[kind.key]
        event, made = dialect.event, dialect.made
        held = self._seen.items() if event in self._types else ()
        return [uid for uid, seen in held if type(seen) is event and made(seen)]

    def version(self, uid: str) -> str | None:
        return self._versions.get(uid)

    def logged_version(self, uid: str) -> str | None:
        """None while the log has yet to be told of something."""
        return None if self._outbox else self._versions.get(uid) or self.recalled.get(uid)

    def served(self, kind: Kind) -> Kind:
        """The kind in the version in which it is watched, which is also the one to write."""
        return self._served.get(kind.key, kind)

    def serves(self, served: Kind) -> None:
        """To be followed at once by a listing, which is read afresh if the version is new."""
        if self._served.get(served.key, served) != served:
            for uid in (*self.uids(served), *self.jobs.uids(served)):
                self._versions[uid] = ""
        self._served[served.key] = served

    def tell(self, event: Observation) -> None:
        """Queue an event for the log."""
        self._outbox.append(event)
        self.news.set()
        if isinstance(event, PodSeen) and not event.node:
            self.hurry.set()

    def drain(self) -> list[Observation]:
        self.hurry.clear()
        events, self._outbox = self._outbox, []
        return events

    def adopt(self, events: Iterable[Observation], folded: Mapping[str, Seen]) -> None:
        """Let go of these, where the state has an equal copy to share."""
        for uid in filter(None, (getattr(event, "uid", None) for event in events)):
            if (theirs := folded.get(uid)) is not None and theirs == self._seen.get(uid):
                self._seen[uid] = theirs

    @contextmanager
    def following(self, uids: Iterable[str]) -> Iterator[asyncio.Event]:
        """An event that is set whenever one of these objects changes."""
        event, followed = asyncio.Event(), set(uids)
        for uid in followed:
            self._waiters[uid].append(event)
        try:
            yield event
        finally:
            for uid in followed:
                self._waiters[uid].remove(event)
                if not self._waiters[uid]:
                    del self._waiters[uid]

    def watched(self, kind: Kind, obj: Json) -> None:
        uid, version = obj["metadata"]["uid"], obj["metadata"]["resourceVersion"]
        if self._is_current(kind, uid, version, _name(obj)):
            self._take(kind, obj)

    def answered(self, kind: Kind, obj: Json) -> None:
        uid, version = obj["metadata"]["uid"], obj["metadata"]["resourceVersion"]
        # What is no newer than a listing, and was not in it, had gone by then.
        known = self._versions.get(uid, self._listing_versions.get(kind.key, ""))
        if uid in self._deleted or not is_older(known, version):
            return
        if not self._outlived(kind, uid, version, name := _name(obj)):
            self._ahead[kind.key].add(uid)
            self._ahead_by_name[kind.key][name] = uid, version
            self._take(kind, obj)

    def deleted(self, kind: Kind, uid: str) -> None:
        self._ahead[kind.key].discard(uid)
        self._versions.pop(uid, None)
        self._deleted.setdefault(uid, self._deletions)
        self._deletions += 1
        if len(self._deleted) > REMEMBERED_DELETIONS:
            self._deleted.popitem(last=False)
        self._change(uid, None)
        self._change_jobs(self.jobs.forget(kind, uid))

    def denied(self, kind: Kind, denied: bool) -> None:
        """Storage that goes unseen must not pass for storage that sets no limits."""
        if kind in OF_STORAGE:
            uid = f"denied/{kind.key}"
            self._change(uid, StorageDenialSeen(uid, kind.plural) if denied else None)

    def expect_listing(self, kind: Kind) -> None:
        """A list that starts now is newer than all that is known, whatever its versions say."""
        self._ahead[kind.key].clear()
        self._ahead_by_name[kind.key].clear()
        self._deleted_before[kind.key] = self._deletions

    def sighter(self, kind: Kind) -> Callable[[Json], Sighting]:
        """What reads the objects of one list as they arrive. It changes nothing."""
        dialect, reads_whole = BY_KIND_KEY[kind.key], self.jobs.reads(kind)
        versions = self._versions if self.served(kind) == kind else {}
        last: Seen | None = None

        def sight(obj: Json) -> Sighting:
            nonlocal last
            uid, version = obj["metadata"]["uid"], obj["metadata"]["resourceVersion"]
            seen = logged = self._seen.get(uid)
            if not reads_whole and version != (versions.get(uid) or self.recalled.get(uid)):
                seen = _normalize(dialect, obj)
                seen = last = logged if seen == logged else seen and sharing(seen, last)
            return Sighting(
                uid=seen.uid if seen else uid,
                version=version,
                name=_name(obj),
                sign=self.sentry.sign(kind, obj, logged) if self.sentry else None,
                seen=seen,
                status=_status(kind, obj),
                whole=msgspec.json.encode(obj) if reads_whole else b"",
            )

        return sight

    def listed(self, kind: Kind, listing: Listing) -> None:
        """Of sightings. Raises `Parted`, and takes nothing, if the sentry finds a gap."""
        if self.sentry:
            self._look_for_gap(self.sentry, kind, listing)
        self._listing_versions[kind.key] = listing.version
        present = {each.uid for each in listing.items}
        newer = {u for u in self._ahead[kind.key] if is_older(listing.version, self._versions[u])}
        for uid in dict.fromkeys((*self.uids(kind), *self.jobs.uids(kind))):
            if uid not in present and uid not in newer:
                self._versions.pop(uid, None)
                self._ahead[kind.key].discard(uid)
                self._change(uid, None)
                self._change_jobs(self.jobs.forget(kind, uid))
        for each in listing.items:
            if self._is_current(kind, each.uid, each.version, each.name):
                self._take_sighting(kind, each)
        if kind.key == POD.key:
            self.recalled.clear()

    def _look_for_gap(self, sentry: Sentry, kind: Kind, listing: Listing) -> None:
        for known in self._listing_versions.get(kind.key), self._watched_versions.get(kind.key):
            if known and listing.version and is_older(listing.version, known):
                text = (
                    f"the resourceVersion of {kind.plural} fell from {known} to {listing.version}"
                )
                sentry.object_to(GapCause.REWOUND, text)
        ahead, began, signs = self._ahead[kind.key], self._deleted_before.get(kind.key, 0), {}
        for each in listing.items:
            # What was heard of an object since the listing began may well be newer than that.
            if each.uid not in self._deleted:
                if each.sign and each.uid not in ahead:
                    signs[each.uid] = each.sign
            elif self._deleted[each.uid] < began:
                sentry.object_to(GapCause.REWOUND, f"{kind.plural} that had gone were back")
        for uid in sentry.examine(kind, signs):
            self._change(uid, None)

    def _is_current(self, kind: Kind, uid: str, version: str, name: Name) -> bool:
        """The watch has come to this. Whether no answer has told of anything later."""
        self._watched_versions[kind.key] = version
        if name in (named := self._ahead_by_name[kind.key]):
            if self._outlived(kind, uid, version, name):
                return False
            if not is_older(version, named[name][1]):
                del named[name]
        if uid in self._ahead[kind.key]:
            if is_older(version, self._versions[uid]):
                return False
            self._ahead[kind.key].remove(uid)
        return True

    def _outlived(self, kind: Kind, uid: str, version: str, name: Name) -> bool:
        """Whether a later object is known to have its name. Then it is gone, whatever it says."""
        namesake, latest = self._ahead_by_name[kind.key].get(name, (uid, ""))
        if namesake != uid and is_older(version, latest):
            self.deleted(kind, uid)
            return True
        return False

    def _take(self, kind: Kind, obj: Json) -> None:
        uid, version = obj["metadata"]["uid"], obj["metadata"]["resourceVersion"]
        if self._advance(uid, version, _status(kind, obj)):
            if not self.jobs.counts(kind):
                self._change(uid, _normalize(BY_KIND_KEY[kind.key], obj))
            self._change_jobs(self.jobs.take(kind, obj))

    def _take_sighting(self, kind: Kind, each: Sighting) -> None:
        if each.whole:
            self._take(kind, msgspec.json.decode(each.whole))
        elif self._advance(each.uid, each.version, each.status):
            self._change(each.uid, each.seen)

    def _advance(self, uid: str, version: str, status: StatusSeen | None) -> bool:
        """Whether this version is news."""
        if uid in self._deleted or version == self._versions.get(uid):
            return False
        self._versions[uid] = version
        if status:
            self.statuses[uid] = status
        return True

    def _change_jobs(self, verdicts: Verdicts) -> None:
        for uid, seen in verdicts:
            self._change(uid, seen)

    def _change(self, uid: str, seen: Seen | None) -> None:
        if seen is None:
            self.statuses.pop(uid, None)
        if self._seen.get(uid) == seen:
            return
        if seen is None:
            del self._seen[uid]
        else:
            self._seen[uid] = seen
            self._types.add(type(seen))
        self.tell(seen or Gone(uid))
        for event in self._waiters.get(uid, ()):
            event.set()


def _normalize(dialect: Dialect, obj: Json) -> Seen | None:
    try:
        return dialect.normalize(obj)
    except msgspec.ValidationError as error:
        # Where a CRD keeps unknown fields it also keeps nulls, which mean that a field is unset.
        if (pruned := without_nulls(obj)) != obj:
            return _normalize(dialect, pruned)
        logger.warning("cannot read %s %s: %s", dialect.kind.name, obj["metadata"]["name"], error)
        if dialect.salvage:
            with suppress(msgspec.ValidationError):
                return dialect.salvage(obj, f"a field that cannot be read ({error})")
    return None


def _status(kind: Kind, obj: Json) -> StatusSeen | None:
    if kind.key not in EDITED_KINDS:
        return None
    return obj.get("status") or {}, obj["metadata"].get("generation", 0)


def _name(obj: Json) -> Name:
    return obj["metadata"].get("namespace", ""), obj["metadata"]["name"]


def is_older(version: str, other: str) -> bool:
    """Within one kind, resourceVersions compare as decimal numbers of any length."""
    return (len(version), version) < (len(other), other)
