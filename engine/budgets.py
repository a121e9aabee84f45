"""Disruption budgets, worked out from the pods themselves.

A budget's own status lags behind, and knows nothing of evictions that are only decided.
"""

from collections import Counter
from collections.abc import Iterable

from reckon.events.policies import BudgetSeen
from reckon.projections.cluster import Cluster
from reckon.projections.matching import meets_all
from reckon.projections.workloads import LIVE, Pod, Stage


class Budgets:
    """Good for one round."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._allowed: dict[str, int] = {}

    def spent_on(self, pods: Iterable[Pod]) -> Counter[BudgetSeen]:
        """A pod that does not run yet is no loss."""
        return Counter(
            budget
            for pod in pods
            if pod.stage is Stage.RUNNING
            for budget in self._cluster.queues.budgets.within(pod.seen.namespace)
            if _covers(budget, pod)
        )

    def spend(self, pods: Iterable[Pod]) -> None:
        for budget, count in self.spent_on(pods).items():
            self._allowed[budget.uid] = self.allowed(budget) - count

    def allowed(self, budget: BudgetSeen) -> int:
        """How many more of its pods may be evicted."""
        if budget.uid not in self._allowed:
            pods = self._cluster.pods.values()
            stages = Counter(pod.stage for pod in pods if _covers(budget, pod))
            running, live = stages[Stage.RUNNING], sum(stages[stage] for stage in LIVE)
            expected = max(budget.expected, live, running + stages[Stage.LEAVING])
            count = -(-budget.count * expected // 100) if budget.percent else budget.count
            self._allowed[budget.uid] = running - (count if budget.must_stay else expected - count)
        return self._allowed[budget.uid]


def _covers(budget: BudgetSeen, pod: Pod) -> bool:
    return (
        pod.seen.namespace == budget.namespace
        and budget.selector is not None
        and meets_all(pod.seen.labels, budget.selector)
    )
