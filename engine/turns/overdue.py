"""Evicting for the pods of an admitted ticket, when the nodes that it waited for have not come.

Where nodes come on demand a ticket is admitted on quota alone, since an autoscaler adds nodes only
for pods that exist. So this is the only time at which it can preempt for the lack of them.
"""

from collections.abc import Callable

from reckon.engine.eviction.planner import Fitting, Goal, Plan, plan
from reckon.engine.quota.flavors import Chooser
from reckon.engine.turns.turn import Turn
from reckon.events.reasons import Reason
from reckon.projections.node_waits import awaits_nodes, more_nodes_would_help, node_wait_ms


def lack_waited_out(turn: Turn) -> Reason | None:
    """Its pods' lack of nodes, once its queue has given up on new ones."""
    cluster, workload = turn.cluster, turn.workload
    assert workload.ticket is not None
    if workload.ticket.origin or not cluster.now.settings.scope.admits:
        return None  # Who must make way for it is for the hub to say, or for Kueue.
    if not node_wait_ms(cluster, workload) or awaits_nodes(cluster, workload):
        return None
    return next(filter(more_nodes_would_help, turn.reasons.values()), None)


def plan_for_pods(turn: Turn, place: Callable[[], Fitting | Reason]) -> Plan | None:
    """By its queue's own policy, as if it asked for its quota now."""
    trial, workload = turn.trial, turn.workload
    assert workload.ticket is not None
    assert workload.account is not None
    if (queue := turn.cluster.queues.quotas.get(workload.account.name)) is None:
        return None
    amounts = workload.ticket.usage()

    def fit() -> Fitting | None:
        found = place()
        return Fitting(found.placements, amounts) if isinstance(found, Fitting) else None

    companies = frozenset(filter(None, (each.shape.company for each in turn.survey.candidates)))
    trial.book(workload.charges, sign=-1)
    rules = Chooser(trial, workload, queue).rules(amounts, set(amounts))
    found = plan(trial, rules, Goal(amounts, lambda _: True, fit, companies))
    trial.book(workload.charges)
    # It has the quota, so its hold is of seats alone.
    return found and found._replace(fitting=found.fitting._replace(amounts={}))
