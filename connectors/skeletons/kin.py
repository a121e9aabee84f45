"""The other objects of a cluster, from which a skeleton takes what its own event lacks."""

from collections import defaultdict
from collections.abc import Iterable

from reckon.events.batch import BatchJobSeen
from reckon.events.observations import GroupSeen, PodSeen, PriorityClassSeen, Seen
from reckon.events.workloads import WorkloadSeen


class Kin:
    def __init__(self, objects: Iterable[Seen] = ()) -> None:
        self.by_uid: dict[str, Seen] = {}
        self.groups: dict[tuple[str, str], GroupSeen] = {}
        self.job_of_group: dict[tuple[str, str], BatchJobSeen] = {}
        self.classes: dict[int, str] = {}  # A PriorityClass for each value.
        self.pods_in: defaultdict[str, list[PodSeen]] = defaultdict(list)  # By namespace.
        self.pods_of: defaultdict[str, list[PodSeen]] = defaultdict(list)  # By controller's UID.
        self.tickets_of: defaultdict[str, list[WorkloadSeen]] = defaultdict(list)
        for seen in objects:
            self._add(seen)

    def name(self, uid: str) -> str:
        """A reference needs a name, even to an object that is not there."""
        return self.by_uid[uid].name if uid in self.by_uid else uid

    def _add(self, seen: Seen) -> None:
        self.by_uid[seen.uid] = seen
        match seen:
            case PodSeen():
                self.pods_in[seen.namespace].append(seen)
                if seen.controller:
                    self.pods_of[seen.controller.uid].append(seen)
            case BatchJobSeen():
                self.job_of_group[seen.namespace, seen.group] = seen
            case GroupSeen():
                self.groups[seen.namespace, seen.name] = seen
            case PriorityClassSeen() if not seen.name.startswith("system-"):
                self.classes.setdefault(seen.value, seen.name)
            case WorkloadSeen(owner=owner) if owner:
                self.tickets_of[owner.uid].append(seen)
