"""Telling in whose turn an exception was raised, so that it stops only that one.

The state needs no repair: whatever a turn changes, it changes within a `Trial` or a `Clearing`,
which put it back on the way out. Only the memo may be half written, and is to be thrown away.
"""

from types import TracebackType

from reckon.events.incidents import Quarantined
from reckon.events.values import Ref
from reckon.projections.cluster import Cluster

QUARANTINE_MS = 600_000
MOST_TOLD = 10  # Of a workload's pods.


class Fault(Exception):
    """Its cause is what was raised."""

    def __init__(self, quarantine: Quarantined) -> None:
        super().__init__(f"in the turn of {quarantine.workload or quarantine.lifecycle}")
        self.quarantine = quarantine


class TurnOf:
    """Raises a `Fault` for any exception within it, but a lack of memory: that is nobody's."""

    __slots__ = ("_cluster", "_lifecycle", "_workload")

    def __init__(self, cluster: Cluster, workload: str = "", lifecycle: str = "") -> None:
        self._cluster, self._workload, self._lifecycle = cluster, workload, lifecycle

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: BaseException | None, trace: TracebackType | None) -> None:
        if trace and isinstance(error, Exception) and not isinstance(error, Fault | MemoryError):
            cluster, key, subject = self._cluster, self._workload, self._lifecycle
            # Its message may quote other tenants' objects, so that stays out of the log.
            fault = type(error).__name__, _place(trace)
            until_ms = cluster.now.time_ms + QUARANTINE_MS
            head = cluster.name, f"quarantine-{key or subject}", key, subject
            raise Fault(Quarantined(*head, self._about(), *fault, until_ms)) from error

    def _about(self) -> tuple[Ref, ...]:
        cluster = self._cluster
        if workload := cluster.workloads.get(self._workload):
            pending = sorted(workload.pending.values(), key=lambda pod: pod.seen.name)
            return tuple(pod.ref for pod in pending[:MOST_TOLD])
        seen = cluster.objects.get(self._lifecycle)
        return (Ref(seen.uid, getattr(seen, "namespace", ""), seen.name),) if seen else ()


def _place(trace: TracebackType) -> str:
    """Our innermost function. Unlike a path or a line, that is the same wherever it runs."""
    place, at = "", trace
    while True:
        if (module := at.tb_frame.f_globals.get("__name__", "")).startswith("reckon."):
            place = f"{module}.{at.tb_frame.f_code.co_qualname}"
        if at.tb_next is None:
            return place
        at = at.tb_next
