"""Whether a round may end these running pods: not under a brake, and not beyond the cap.

The cap does not slow a storm down but stops it: it trips a brake, which stays until a person
releases it. Otherwise a mistake would still evict everybody, one interval at a time.
"""

from collections.abc import Sequence
from functools import cached_property

from reckon.events.decisions import Decision
from reckon.events.incidents import CAP_BRAKE, GAP_BRAKE, BrakeSeen, BrakeTripped, Pause
from reckon.events.reasons import Cause, Reason
from reckon.projections.brakes import wording
from reckon.projections.cluster import Cluster
from reckon.projections.tolls import toll

# How long a gap pauses evictions in a cluster that has no CRD for the Brake.
GAP_PAUSE_MS = 3_600_000


class Restraint:
    """Of one cluster, for one round."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._brake = cluster.brakes.strongest
        self._allowed = 0  # Pods, in this round.
        self._trips: list[Decision] = []
        self.withheld: list[Decision] = []
        if gap := cluster.brakes.fresh_gap:
            self._trip(GAP_BRAKE, f"The log has a gap, since {gap.evidence}", GAP_PAUSE_MS)

    def allows(self, decisions: Sequence[Decision]) -> bool:
        """All of them or none. Those that it allows count as decided."""
        tolls = [(each, found) for each in decisions if (found := toll(self._cluster, each))]
        if not tolls:
            return True
        pods = sum(found.pods for _, found in tolls if found.capped)
        if pods and not self._brake:
            self._check_cap(pods)
        if self._brake:
            self.withheld += (each for each, _ in tolls)
            return False
        self._allowed += pods
        return True

    @property
    def reason(self) -> Reason:
        """Why a preemptor waits, once it has been refused."""
        assert self._brake is not None
        return Reason(Cause.BRAKED, f"It would evict others to start, but {wording(self._brake)}.")

    def trips(self) -> list[Decision]:
        """Those not yet handed out."""
        trips, self._trips = self._trips, []
        return trips

    @cached_property
    def _used(self) -> int:
        return self._cluster.brakes.used()

    @cached_property
    def _cap(self) -> int | None:
        return self._cluster.brakes.cap()

    def _check_cap(self, pods: int) -> None:
        stated, used = self._cluster.now.settings.eviction_cap, self._used + self._allowed
        # Working out a share takes a look at every workload, which the plain number mostly spares.
        if used + pods > stated.pods and self._cap is not None and used + pods > self._cap:
            reason = f"The cap is {self._cap} running pods in {stated.interval_ms // 1000}s; " + (
                f"{used} had been ended, and {pods} more were to be"
                if pods <= self._cap
                else f"{pods} were to be ended together, so evictionCap must be raised first"
            )
            self._trip(CAP_BRAKE, reason, stated.interval_ms)

    def _trip(self, name: str, reason: str, lapse_ms: int) -> None:
        cluster = self._cluster
        self._trips.append(BrakeTripped(cluster.name, name, reason, cluster.now.time_ms + lapse_ms))
        self._brake = self._brake or BrakeSeen("", name, Pause.EVICTIONS, reason)
