"""What must hold of every round, whatever the configuration. The tests and `verify` both ask here.

Decisions are judged against the state at their round's cut, from the observed objects and plain
sums. Nothing here uses the engine's columns, caches or search, nor the ledger or the planner. A
check costs nothing in a round that has no decision of its kind.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from reckon.engine.invariants import (
    brakes,
    evictions,
    federation,
    holds,
    neighbours,
    placements,
    quotas,
    room,
    scope,
    volumes,
)
from reckon.engine.invariants.changes import Changes
from reckon.events.decisions import Decision, Recalled, Vacated, WorkloadDecision
from reckon.projections.cluster import Cluster
from reckon.projections.state import State


def violations(state: State, decisions: Sequence[Decision]) -> Iterator[str]:
    """`state` has the round's inputs folded, and not yet its decisions."""
    by_cluster: dict[str, list[Decision]] = defaultdict(list)
    for decision in decisions:
        by_cluster[decision.cluster].append(decision)
    if problems := list(federation.violations(state.federation, decisions)):
        yield from problems
        return
    spent = quotas.Spent()
    for name, own in by_cluster.items():
        cluster = state.clusters.get(name)
        if cluster and all(isinstance(each, Recalled | Vacated) for each in own):
            yield from brakes.violations(cluster, own)
        elif cluster is None or not cluster.listed:
            yield f"it decides for cluster {name}, which is not fully listed"
        elif cluster.silent:
            yield f"it decides for cluster {name}, which is silent"
        else:
            changes = Changes.of(own)._replace(abroad=federation.holds_on(cluster, decisions))
            with federation.arrived(cluster, own):  # Not to be left open by a reader that stops.
                problems = list(_of_cluster(cluster, own, changes, spent))
            yield from problems


def _of_cluster(
    cluster: Cluster, own: list[Decision], changes: Changes, spent: quotas.Spent
) -> Iterator[str]:
    keys = (each.workload for each in own if isinstance(each, WorkloadDecision))
    if unknown := [key for key in keys if key not in cluster.workloads]:
        yield f"it decides for {unknown[0]}, which does not exist"
        return
    yield from _in_cluster(cluster, changes, spent)
    yield from scope.violations(cluster, own)
    yield from brakes.violations(cluster, own)
    yield from federation.over_caps(cluster, own)


def _in_cluster(cluster: Cluster, changes: Changes, spent: quotas.Spent) -> Iterator[str]:
    """The sums are of no use if a decision names what is not there."""
    if unfit := [*placements.unfit(cluster, changes), *evictions.unfit(cluster, changes)]:
        yield from unfit
        return
    fresh = [each for each in changes.evicted if not evictions.is_resumed(cluster, each)]
    changes = changes._replace(evicted=fresh)
    yield from room.violations(cluster, changes)
    yield from placements.violations(cluster, changes)
    yield from neighbours.violations(cluster, changes)
    yield from volumes.violations(cluster, changes)
    yield from quotas.violations(cluster, changes, spent)
    yield from evictions.violations(cluster, changes)
    yield from holds.violations(cluster, changes)
