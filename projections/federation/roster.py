"""The objects with which a hub names its members."""

from functools import lru_cache

from reckon.events.federation import FederationObservation, MemberListSeen, MemberSeen
from reckon.events.routes import CLUSTER_LABEL
from reckon.events.values import Labels
from reckon.projections.quota.queues import Queues


class Roster:
    def __init__(self) -> None:
        self._objects: dict[str, FederationObservation] = {}
        self.members: dict[str, MemberSeen] = {}  # Cheapest first, and then by name.
        self.lists: dict[str, MemberListSeen] = {}

    @property
    def uids(self) -> list[str]:
        return list(self._objects)

    def observe(self, seen: FederationObservation) -> None:
        self._objects[seen.uid] = seen
        self._index()

    def forget(self, last: FederationObservation) -> None:
        del self._objects[last.uid]
        self._index()

    def _index(self) -> None:
        objects = [seen for _, seen in sorted(self._objects.items())]
        members = [each for each in objects if isinstance(each, MemberSeen)]
        # Of namesakes the last counts, and one that is fenced must never be overlooked.
        named = {e.name: e for e in sorted(members, key=lambda e: (not e.implied, e.fenced))}
        self.members = {e.name: e for e in sorted(named.values(), key=lambda e: (e.cost, e.name))}
        self.lists = {each.name: each for each in objects if isinstance(each, MemberListSeen)}


@lru_cache(maxsize=256)
def labels_of(member: MemberSeen) -> Labels:
    return Labels(sorted((member.labels | {CLUSTER_LABEL: member.name}).items()))


def idle_caps(member: MemberSeen, queues: Queues) -> str:
    """Says which of its caps name no queue or cohort, without the last full stop."""
    names = [cap.queue for cap in member.caps if cap.queue and not _exists(cap.queue, queues)]
    return ". ".join(f"Its cap for {name} bounds nothing: there is no such queue" for name in names)


def _exists(name: str, queues: Queues) -> bool:
    """A cohort needs no object: it is enough that a queue or another cohort is in it."""
    if queues.share(name) or queues.quotas.get(name) or queues.cohorts.get(name):
        return True
    parents = [each.cohort for each in queues.quotas.all()]
    return name in parents or any(each.parent == name for each in queues.cohorts.all())
