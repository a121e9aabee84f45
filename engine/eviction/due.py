"""Taking up a hold whose victims have gone.

A hold that still waits is charged on top of those that it waits for, so for a while that room
counts twice. That must not keep an earlier preemptor from what was cleared for it.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import numpy as np

from reckon.engine.eviction.planner import Fitting
from reckon.engine.trial import Trial
from reckon.events.decisions import Placement, Seat
from reckon.projections.quota.accounts import Key
from reckon.projections.quota.amounts import by_key
from reckon.projections.standing import priority
from reckon.projections.workloads import Workload


def is_due(workload: Workload) -> bool:
    hold = workload.hold
    return hold is not None and bool(hold.decision.awaited) and not hold.left


@contextmanager
def on_its_seats(trial: Trial, workload: Workload) -> Iterator[None]:
    """What is found meanwhile may be taken only if it is `within_hold`."""
    nodes = trial.cluster.nodes
    seated = filter(None, (nodes.get(seat.node) for seat in workload.seats.values()))
    allowed = np.zeros_like(nodes.present)
    allowed[[node.row for node in seated]] = True
    waiting = [each for each in trial.cluster.holding.values() if _yields(trial, each, workload)]
    with trial.without_holds([workload, *waiting]), trial.fit.confined(allowed):
        yield


def within_hold(workload: Workload, *fittings: Fitting) -> bool:
    """Whether they take no more than is kept for it, of its queue and of each node."""
    assert workload.hold is not None
    amounts = sum((Counter(each.amounts) for each in fittings), Counter[Key]())
    room = _by_node(placement for each in fittings for placement in each.placements)
    beyond_quota = amounts - Counter(by_key(workload.hold.decision.quota))
    return not (beyond_quota or room - _by_node(workload.seats.values()))


def _yields(trial: Trial, other: Workload, due: Workload) -> bool:
    """Even a reservation that is due counts twice, with those that have backfilled. And a
    preemptor of higher priority may have planned on its room."""
    assert other.hold is not None
    assert due.hold is not None
    waits, reserves = bool(other.hold.left), other.hold.decision.reservation
    if not due.hold.decision.reservation:
        return waits or reserves
    return waits and (reserves or priority(trial.cluster, other) <= priority(trial.cluster, due))


def _by_node(takers: Iterable[Placement | Seat]) -> Counter[tuple[str, str]]:
    total: Counter[tuple[str, str]] = Counter()
    for each in takers:
        total.update({(each.node, name): amount for name, amount in each.requests.items()})
    return total
