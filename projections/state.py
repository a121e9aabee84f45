"""The whole projected state, and the two halves of folding a round into it."""

from collections.abc import Iterable, Sequence

from reckon.events.decisions import Decision, Round
from reckon.events.observations import DecisionId, Observation
from reckon.events.settings import Settings
from reckon.projections.cluster import Cluster, Now
from reckon.projections.decided import fold_decision, line_up
from reckon.projections.observed import fold_observation
from reckon.projections.survey import touched_ranks


class State:
    def __init__(self) -> None:
        self.round = 0  # The last one concluded.
        self.now = Now()
        self.clusters: dict[str, Cluster] = {}

    def cluster(self, name: str) -> Cluster:
        if name not in self.clusters:
            self.clusters[name] = Cluster(name, self.now)
            self.clusters = dict(sorted(self.clusters.items()))
        return self.clusters[name]

    def begin(
        self,
        time_ms: int,
        settings: Settings | None,
        observations: Iterable[tuple[str, Observation]],
    ) -> None:
        """Fold a round's inputs. The state is then the one that its decisions are made on.

        With no settings and no observations this only rings alarms, which the next round would
        ring anyway. So a round that then decides nothing need not be recorded.
        """
        self.now.time_ms = time_ms
        if settings is not None:
            self.now.settings = settings
            for cluster in self.clusters.values():
                for workload in cluster.workloads.values():
                    cluster.agenda.touch(workload.key)
                    cluster.set_repair_alarm(workload)
        for cluster in self.clusters.values():
            cluster.agenda.ring_alarms(time_ms)
        for name, observation in observations:
            fold_observation(self.cluster(name), observation)

    def conclude(self, round: Round, decisions: Sequence[Decision]) -> None:
        """Fold a round's decisions."""
        self.round = round.number
        handled: dict[Cluster, set[str]] = {}
        for cluster in (each for each in self.clusters.values() if each.listed):
            if not round.complete and cluster.name == decisions[-1].cluster:
                last = getattr(decisions[-1], "workload", "")
                handled[cluster] = cluster.agenda.clear_before(last, touched_ranks(cluster))
                break
            handled[cluster] = cluster.agenda.clear()
        for index, decision in enumerate(decisions):
            cluster = self.clusters[decision.cluster]
            fold_decision(cluster, DecisionId(round.number, index), decision)
        for cluster, keys in handled.items():
            line_up(cluster, keys - cluster.agenda.touched)
