"""The objects with which a hub names its members."""

from functools import lru_cache

from reckon.events.federation import FederationObservation, MemberListSeen, MemberSeen
from reckon.events.routes import CLUSTER_LABEL
from reckon.events.values import Labels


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
