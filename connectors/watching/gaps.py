"""Noticing, when a kind is listed, that the log and the cluster have different pasts.

Each sign is something that cannot happen otherwise, since a false alarm pauses evictions.
"""

from collections.abc import Mapping
from enum import Enum, auto

from reckon.connectors.client import FIELD_MANAGER, Json
from reckon.connectors.kinds import POD, WORKLOAD, Kind
from reckon.events.batch import BatchJobSeen
from reckon.events.incidents import Gap, GapCause
from reckon.events.observations import ENDED_PHASES, PodSeen, Seen
from reckon.events.workloads import WorkloadSeen
from reckon.projections.cluster import Cluster

# A bind sets it to the pod's UID, so that a copy of the pod's manifest does not count.
PLACED = "reckon.dev/placed"


class Sign(Enum):
    UNKNOWN = auto()  # Reckon started it, and the log does not have it.
    UNDONE = auto()
    RUNS_AGAIN = auto()  # A kubelet can do that too, so it counts only after a gap.


class Parted(Exception):
    """It ends the watches, whose resourceVersions may mean nothing any more."""

    def __init__(self, cause: GapCause, evidence: str) -> None:
        self.gap = Gap(cause, evidence)


class Sentry:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster

    def object_to(self, cause: GapCause, evidence: str) -> None:
        """Not while the cluster is being listed after a gap: that one covers it."""
        if not self._cluster.brakes.fresh_gap:
            raise Parted(cause, evidence)

    def sign(self, kind: Kind, obj: Json, logged: Seen | None) -> Sign | None:
        if logged is None:
            return Sign.UNKNOWN if self._is_our_work(kind, obj) else None
        if _is_undone(logged, obj):
            return Sign.UNDONE
        return Sign.RUNS_AGAIN if _runs_again(logged, obj) else None

    def examine(self, kind: Kind, signs: Mapping[str, Sign]) -> list[str]:
        """Returns the UIDs of the pods that have gone back, which are to enter the log as new."""
        undone, unknown = map(list(signs.values()).count, (Sign.UNDONE, Sign.UNKNOWN))
        if undone:
            text = f"{undone} of the {kind.plural} had gone back to an earlier state"
            self.object_to(GapCause.REWOUND, text)
        if unknown:
            text = f"it knew nothing of {unknown} of the {kind.plural} that Reckon had started"
            self.object_to(GapCause.LOST_LOG, text)
        if kind.key != POD.key or not self._cluster.brakes.fresh_gap:
            return []
        return [uid for uid, sign in signs.items() if sign is not Sign.UNKNOWN]

    def _is_our_work(self, kind: Kind, obj: Json) -> bool:
        """And still under way, so that it could be evicted. What a Reckon did in a duty that this
        one does not have is in another's log."""
        settings = self._cluster.now.settings
        metadata, status = obj["metadata"], obj.get("status") or {}
        if "deletionTimestamp" in metadata:
            return False
        if kind.key == POD.key:
            placed = (metadata.get("annotations") or {}).get(PLACED) == metadata["uid"]
            names = settings.placed_names
            return placed and obj["spec"].get("schedulerName") in names and not _has_ended(obj)
        if kind.key == WORKLOAD.key and settings.scope.admits and status.get("admission"):
            managers = (each.get("manager") for each in metadata.get("managedFields") or ())
            finished = (each.get("type") == "Finished" for each in status.get("conditions") or ())
            return FIELD_MANAGER in managers and not any(finished)
        return False


def _is_undone(seen: Seen, obj: Json) -> bool:
    """A bind, a deletion or a change of spec. The API server lets nobody take those back."""
    metadata = obj["metadata"]
    if isinstance(seen, PodSeen):
        unbound = seen.node and not obj["spec"].get("nodeName")
        return bool(unbound or (seen.terminating and "deletionTimestamp" not in metadata))
    if isinstance(seen, WorkloadSeen | BatchJobSeen):
        return bool(metadata.get("generation", 0) < seen.generation)
    return False


def _runs_again(seen: Seen, obj: Json) -> bool:
    return isinstance(seen, PodSeen) and seen.phase in ENDED_PHASES and not _has_ended(obj)


def _has_ended(pod: Json) -> bool:
    return (pod.get("status") or {}).get("phase") in ENDED_PHASES
