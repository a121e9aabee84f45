"""Passing over the stretches of a log in which nothing can be about one object.

An event may be about an object without naming it: an eviction names pods and not their node, and a
wait names a workload and not its job. But what ties the two together does name it. So a stretch is
read if it mentions the name, or anything that belonged to the object when the stretch began.
"""

from bisect import bisect_right
from collections.abc import Iterable, Iterator

from reckon.audit.group_names import spellings
from reckon.audit.mentions import Directory, errand_key
from reckon.audit.moment import Moment, may_mention
from reckon.audit.names import QUEUE_KINDS
from reckon.audit.references import is_named
from reckon.events.devices import ClaimSeen
from reckon.events.incidents import GapCause
from reckon.events.log import Store
from reckon.events.observations import GroupSeen, PodSeen, Seen
from reckon.events.snapshots import snapshots
from reckon.events.workloads import WorkloadSeen
from reckon.projections.federation.jobs import AnyJob
from reckon.projections.tickets import ticket_key
from reckon.projections.workloads import group_key, workload_key

# What joins these need not name them, so all of the range is read.
UNNAMED_KINDS = frozenset({"deployment", "cluster", *QUEUE_KINDS.values()})


class Skimmer:
    def __init__(self, store: Store, kinds: tuple[str, ...], name: str, end: Moment) -> None:
        self._store, self._kinds, self._name = store, kinds, name
        self._snapshots = [e for e in snapshots(store) if end.has_seen(e.round, e.time_ms)]
        self._rounds = [each.round for each in self._snapshots]

    def quiet_until(self, round: int, directories: Iterable[Directory]) -> int:
        """The last round that need not be read, given the objects after this one."""
        index = bisect_right(self._rounds, round)
        if round != (self._rounds[index - 1] if index else 0):
            return round
        name = self._name.rpartition("/")[2]
        texts = {each for kind in self._kinds for each in spellings(kind, name)}
        texts.update(text for each in directories for text in self._belongings(each))
        texts.update(cause.value for cause in GapCause)  # A gap is a part of every story.
        for snapshot in self._snapshots[index:]:
            if may_mention(self._store, snapshot, round, texts):
                break
            round = snapshot.round
        return round

    def _belongings(self, directory: Directory) -> Iterator[str]:
        for seen in directory.objects.values():
            if any(is_named(self._kinds, self._name, None, e) for e in directory.around(seen)):
                yield from _handles(seen)


def _handles(seen: Seen) -> Iterator[str]:
    """What decisions call it by."""
    yield seen.uid
    if isinstance(seen, AnyJob) and seen.route:  # Its member's silence is a part of its story.
        yield from filter(None, (errand_key(seen), seen.route.cluster))
    match seen:
        case PodSeen():
            yield workload_key(seen)
        case GroupSeen():
            yield group_key(seen.namespace, seen.name)
        case WorkloadSeen():
            yield ticket_key(seen.namespace, seen.name)
        case ClaimSeen():
            yield from (each.uid for each in seen.reserved_for)
