"""Whom a reservation waits for: those that say they will end soonest, then the oldest."""

from collections.abc import Iterator, Mapping, Sequence

from reckon.engine.eviction.clearing import Clearing, Taken
from reckon.engine.eviction.victims import Victim, is_settled
from reckon.engine.trial import Trial
from reckon.projections.cluster import Cluster
from reckon.projections.quota.accounts import Key
from reckon.projections.standing import max_run_ms, started_ms
from reckon.projections.workloads import Stage, Workload


class WaitingRule:
    def __init__(self, trial: Trial, workload: Workload) -> None:
        found = (
            Victim(each, 0, tuple(each.in_stage(Stage.BOUND, Stage.RUNNING)), whole=True)
            for each in trial.cluster.workloads.values()
            if each is not workload and _will_end(trial.cluster, each) and is_settled(trial, each)
        )
        self.victims: Sequence[Victim] = sorted(found, key=_cost)

    def take(self, clearing: Clearing, victims: Sequence[Victim]) -> Iterator[None]:
        for victim in victims:
            if clearing.take(victim, None):
                yield

    def accepts(self, clearing: Clearing, amounts: Mapping[Key, int]) -> bool:
        return True

    def objections(self, taken: Sequence[Taken], amounts: Mapping[Key, int]) -> list[Victim]:
        return []


def end_ms(victim: Victim) -> int | None:
    """When it will have ended, if it says."""
    run_ms = max_run_ms(victim.workload, victim.pods)
    if run_ms is None:
        return None
    return max((started_ms(victim.workload), *(pod.seen.bound_ms for pod in victim.pods))) + run_ms


def _cost(victim: Victim) -> tuple[object, ...]:
    due_ms = end_ms(victim)
    return due_ms is None, due_ms or started_ms(victim.workload), victim.workload.key


def _will_end(cluster: Cluster, workload: Workload) -> bool:
    """What other schedulers have placed is taken to stay, as daemons and services do."""
    if workload.ticket:
        return workload.ticket.admission is not None
    names = cluster.now.settings.scheduler_names
    return workload.active > 0 and all(
        pod.seen.scheduler in names for pod in workload.members.values()
    )
