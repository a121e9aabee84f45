"""The whole projected state, and the two halves of folding a round into it."""

from collections.abc import Iterable, Sequence

from reckon.events.decisions import (
    Decision,
    Dispatched,
    Evicted,
    GuestDecision,
    Held,
    QueueDecision,
    Round,
)
from reckon.events.incidents import BrakeTripped, Quarantined
from reckon.events.observations import DecisionId, Observation
from reckon.events.settings import Settings
from reckon.events.steps import Step
from reckon.projections.advised import fold_advice
from reckon.projections.cluster import Cluster, Now
from reckon.projections.decided import fold_decision, line_up
from reckon.projections.federation.whole import Federation
from reckon.projections.observed import fold_observation
from reckon.projections.quota.queues import ROOT
from reckon.projections.settling import set_repair_alarm
from reckon.projections.survey import touched_ranks
from reckon.projections.vacancies import give_up_vacancies


class State:
    def __init__(self) -> None:
        self.round = 0  # The last one concluded.
        self.advisory = False  # All rounds of a log are, or none. Its first decides nothing.
        self.now = Now()
        self.clusters: dict[str, Cluster] = {}
        self.federation = Federation()

    @property
    def silent(self) -> tuple[str, ...]:
        return tuple(self.federation.silent)

    @property
    def held_back(self) -> bool:
        """Whether something may have fallen due under a brake. That round is worth recording,
        though it decides nothing: questions are answered as of the last."""
        braked = (each for each in self.at_work() if each.brakes.strongest)
        return not self.advisory and any(e.agenda.touched or e.docket.touched for e in braked)

    def at_work(self) -> list[Cluster]:
        """The clusters that a round looks at, in its order."""
        return [each for each in self.clusters.values() if not each.resting and each.awake]

    def cluster(self, name: str) -> Cluster:
        if name not in self.clusters:
            self.clusters[name] = Cluster(name, self.now, self.federation)
            self.clusters = dict(sorted(self.clusters.items()))
        return self.clusters[name]

    def begin(
        self,
        time_ms: int,
        settings: Settings | None,
        observations: Iterable[tuple[str, Observation]],
        silent: Sequence[str] | None = None,
    ) -> None:
        """Fold a round's inputs. The state is then the one that its decisions are made on.

        With no settings, no observations and no change in who is `silent`, this only rings alarms,
        which the next round would ring anyway. So one that decides nothing need not be recorded.
        """
        self.now.time_ms = time_ms
        if settings is not None:
            self.now.settings = settings
            for cluster in self.clusters.values():
                cluster.reconsider()
                cluster.books.ledger.outdated = True
                cluster.start_failures.reconsider()
                for tracker in cluster.docket.trackers:
                    tracker.reconsider()
                for workload in cluster.workloads.values():
                    set_repair_alarm(cluster, workload)
        for cluster in self.clusters.values():
            cluster.agenda.ring_alarms(time_ms)
            cluster.docket.ring_alarms(time_ms)
            cluster.start_failures.follow_time()
            cluster.brakes.lapse(time_ms)
        self.federation.lapse(time_ms)
        for name, observation in observations:
            cluster = self.clusters.get(name) or self.cluster(name)
            cluster.rested = False
            fold_observation(cluster, observation)
        for cluster in self.clusters.values() if self.advisory else ():
            for workload in list(cluster.recovering.values()):
                give_up_vacancies(cluster, workload)  # The scheduler that decides keeps none.
        federation = self.federation
        if silent is not None and (silent or federation.silent):
            federation.hear(silent, time_ms)
        federation.refresh(self.clusters.values())
        federation.signal()
        for cluster in self.clusters.values() if self.advisory else ():
            cluster.advice.follow(cluster, self.round + 1)

    def conclude(
        self, round: Round, decisions: Sequence[Decision], only: str | None = None
    ) -> None:
        """Fold a round's decisions, or those for one cluster."""
        self.round, self.advisory = round.number, round.advisory
        if decisions and isinstance(step := decisions[0], Quarantined):
            if only in (None, step.cluster):
                self._quarantine(round, step)
            return  # Nobody has had a turn, so the agenda stands.
        if round.advisory:
            for cluster in (each for each in self.clusters.values() if each.listed):
                fold_advice(cluster, round, [d for d in decisions if d.cluster == cluster.name])
            return
        handled: dict[Cluster, set[str]] = {}
        last = None if round.complete else _ended_in(decisions[-1])
        for cluster in self.at_work() if round.complete or last else ():
            own = (
                d for d in decisions if d.cluster == cluster.name and type(d) is not BrakeTripped
            )
            cluster.docket.clear([each for each in own if isinstance(each, Step)])
            if cluster.name == last:
                handled[cluster] = _clear_in_part(cluster, decisions)
                cluster.agenda.quota_freed.add(ROOT)  # Some may have been waiting for its end.
                break
            handled[cluster] = cluster.agenda.clear()
            pending = cluster.holding or cluster.recovering or cluster.open.notices
            cluster.rested = cluster.hub is not None and not pending
        for index, decision in enumerate(decisions):
            if only is None or only == decision.cluster:
                cluster = self.clusters[decision.cluster]
                cluster.rested = False
                fold_decision(cluster, DecisionId(round.number, index), decision)
        self.federation.refresh(self.clusters.values())
        for cluster, keys in handled.items():
            line_up(cluster, keys - cluster.agenda.touched)

    def _quarantine(self, round: Round, step: Quarantined) -> None:
        cluster = self.clusters[step.cluster]
        if not round.advisory:
            cluster.open.add(DecisionId(round.number, 0), step, round.time_ms)
        cluster.quarantine.begin(step)
        cluster.rested = False
        self.federation.refresh(self.clusters.values())


def _ended_in(last: Decision) -> str | None:
    """The cluster in whose part a round ended early. None if it only saw guests off."""
    if isinstance(last, GuestDecision):
        return last.hub if isinstance(last, Dispatched) else None
    return last.cluster


def _clear_in_part(cluster: Cluster, decisions: Sequence[Decision]) -> set[str]:
    def has_pending(key: str) -> bool:
        return bool(cluster.workloads[key].pending)

    decided = _had_turns(cluster, decisions)
    return cluster.agenda.clear_before(decided, touched_ranks(cluster), has_pending)


def _had_turns(cluster: Cluster, decisions: Sequence[Decision]) -> list[str]:
    """An eviction is decided during somebody else's turn, and a vacancy's seat before all turns."""
    own = (each for each in decisions if each.cluster == cluster.name)
    own = (each for each in own if not (isinstance(each, Held) and each.vacancies))
    sent = (each for each in decisions if isinstance(each, Dispatched) and each.hub == cluster.name)
    return [
        *(
            e.workload
            for e in own
            if not isinstance(e, QueueDecision | Step | Evicted | GuestDecision)
        ),
        *(each.turn for each in sent),
    ]
