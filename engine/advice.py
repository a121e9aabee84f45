"""A shadow round: the turns that a real one would give, of which only the news is recorded.

Nobody applies advice, so the same workloads come up round after round. Nor do victims go, so a
round cannot end at a preemption and wait for that: it goes on, with the victims counted as leaving.
"""

from collections.abc import Iterable, Sequence

from reckon.engine.trial import Trial
from reckon.events.decisions import (
    Admitted,
    Decision,
    Evicted,
    Held,
    Placed,
    QuotaGranted,
    Waiting,
    WorkloadDecision,
)
from reckon.projections.advice import advisee, by_advisee
from reckon.projections.cluster import Cluster
from reckon.projections.quota.accounts import Charge, Use
from reckon.projections.quota.amounts import by_key

_PREEMPTION = "preemption"


def advise(trial: Trial, turns: Iterable[list[Decision]]) -> list[WorkloadDecision]:
    """All that Reckon would do now, whether it has said so before or not."""
    advice: list[WorkloadDecision] = []
    for turn in turns:
        for decision in turn:
            if isinstance(decision, WorkloadDecision) and _is_advice(decision):
                advice.append(decision)
                _suppose(trial, decision)
    return advice


def news(cluster: Cluster, advice: Sequence[WorkloadDecision]) -> dict[str, list[WorkloadDecision]]:
    """By workload, for those of which it has not all been said."""
    said = cluster.advice.has_said
    return {key: own for key, own in by_advisee(advice).items() if not said(key, own)}


def concerning(advice: Sequence[WorkloadDecision], keys: Iterable[str]) -> list[WorkloadDecision]:
    """That for these workloads, with any on which it leans: a round must make sense by itself."""
    ties = {key: set().union(*map(_ties, own)) for key, own in by_advisee(advice).items()}
    chosen, count = set(keys), 0
    while len(chosen) > count:
        count, shared = len(chosen), set().union(*(ties[key] for key in chosen))
        chosen.update(key for key, own in ties.items() if own & shared)
    return [decision for decision in advice if advisee(decision) in chosen]


def _is_advice(decision: WorkloadDecision) -> bool:
    """Status, and the life of an admitted ticket, are the other scheduler's business."""
    match decision:
        case Admitted():
            return decision.ticket is None
        case Evicted():
            return decision.by is not None
        case Held():
            return not decision.reservation
    return isinstance(decision, Placed | QuotaGranted | Waiting)


def _suppose(trial: Trial, decision: WorkloadDecision) -> None:
    """What folding it would do, for the rest of this trial only."""
    workload = trial.cluster.workloads[decision.workload]
    if isinstance(decision, Evicted):
        trial.budgets.spend(trial.cluster.pods[ref.uid] for ref in decision.pods)
        trial.doomed.append(decision)
    elif isinstance(decision, Held):
        account, quota = workload.account, by_key(decision.quota)
        trial.book([Charge(account, quota, Use.HELD)] if account else [], decision.seats)
    if not isinstance(decision, Waiting):
        trial.moved.add(workload.key)


def _ties(decision: WorkloadDecision) -> set[str]:
    """A plan may count on another's victims, and a pod may join a claim that another is given."""
    if isinstance(decision, Placed):
        return {grant.uid for each in decision.placements for grant in each.claims if grant.uid}
    return {_PREEMPTION} if isinstance(decision, Held) and decision.awaited else set()
