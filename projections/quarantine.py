"""The workloads and lifecycles on which `decide` has raised, and which have no turn meanwhile."""

from __future__ import annotations

from typing import TYPE_CHECKING

from reckon.events.incidents import Quarantined

if TYPE_CHECKING:
    from reckon.projections.cluster import Cluster


class Quarantine:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self.workloads: dict[str, Quarantined] = {}  # By key,
        self.lifecycles: dict[str, Quarantined] = {}  # and by subject.

    def all(self) -> list[Quarantined]:
        return [*self.workloads.values(), *self.lifecycles.values()]

    def add(self, step: Quarantined) -> None:
        (self.workloads if step.workload else self.lifecycles)[step.workload or step.lifecycle] = (
            step
        )

    def begin(self, step: Quarantined) -> None:
        """It leaves its line, and gives up any hold: it must be in nobody's way."""
        cluster = self._cluster
        self.add(step)
        if workload := cluster.workloads.get(step.workload):
            cluster.end_hold(workload)
            cluster.settle(workload)
            cluster.agenda.set_alarm(step.until_ms, step.workload)
        else:
            cluster.docket.set_alarm(step.until_ms, step.lifecycle)

    def refresh(self) -> None:
        """One ends when its time is up, and its alarm then brings its turn. Or it has gone."""
        if self.workloads or self.lifecycles:
            cluster, lasting = self._cluster, self.all()
            self.workloads, self.lifecycles = {}, {}
            for each in (each for each in lasting if each.until_ms > cluster.now.time_ms):
                if self._exists(each):
                    self.add(each)

    def _exists(self, step: Quarantined) -> bool:
        cluster, subject = self._cluster, step.lifecycle
        if step.workload:
            return step.workload in cluster.workloads
        known = cluster.objects, cluster.pod_jobs.parties, cluster.federation.guests
        return any(subject in each for each in known)


def wording(step: Quarantined) -> str:
    return (
        f"It is quarantined: a fault in Reckon ({step.error} in {step.place}) was met in its turn."
        " Nothing is decided for it until it is tried again."
    )
