"""Finding victims after which a goal is met, none of which could be spared.

Victims are taken in their rule's order until the goal is met, which is tested on the real ledger,
nodes and devices. Then each is put back, dearest first, and stays if the goal is still met.
Last, a workload that would go whole is shrunk instead, if other pods of it than the first will do.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from reckon.engine.eviction.anchors import sparing_anchors
from reckon.engine.eviction.clearing import Clearing, Taken
from reckon.engine.eviction.victims import Victim, leaving
from reckon.engine.trial import Trial
from reckon.events.decisions import Placement
from reckon.events.devices import ClaimSeen
from reckon.projections.devices.pools import PoolKey
from reckon.projections.neighbours.queries import Company
from reckon.projections.quota.accounts import Key
from reckon.projections.volumes.usage import mounts_of

# A rule stops early when a queue has given back what it borrowed, or a budget is spent. If what
# it took by then was scattered, it is tried again on so many sets of nodes.
NODE_SETS = 8


class Fitting(NamedTuple):
    placements: tuple[Placement, ...]
    amounts: Mapping[Key, int]  # What its queue is charged.


class Goal(NamedTuple):
    least: Mapping[Key, int]  # What it is charged wherever it goes.
    affords: Callable[[Mapping[Key, int]], bool]
    # Leaves what it has placed in the trial. Without it, quota is all that is needed.
    fit: Callable[[], Fitting | None] | None = None
    companies: frozenset[Company] = frozenset()  # Of the pods that it places.


class Rule(Protocol):
    victims: Sequence[Victim]  # Cheapest first.

    def take(self, clearing: Clearing, victims: Sequence[Victim]) -> Iterator[None]:
        """Takes those that it may, pausing after each."""

    def accepts(self, clearing: Clearing, amounts: Mapping[Key, int]) -> bool:
        """Whether the preemptor may then be charged this."""

    def objections(self, taken: Sequence[Taken], amounts: Mapping[Key, int]) -> list[Victim]:
        """With all of them put back: those of a final set that it would not have taken."""


class Plan(NamedTuple):
    taken: tuple[Taken, ...]
    claims: tuple[str, ...]  # The UIDs of those whose devices it counts on.
    fitting: Fitting


def plan(trial: Trial, rules: Sequence[Rule], goal: Goal) -> Plan | None:
    """By the first rule that can meet a goal which is not met now. Leaves the trial as it was."""
    for rule in rules:
        if rule.victims and (found := _Planner(trial, rule, goal).best()):
            return found
    return None


class _Planner:
    def __init__(self, trial: Trial, rule: Rule, goal: Goal) -> None:
        self._trial = trial
        self._rule = rule
        self._goal = goal
        self._leaving = [*leaving(trial.cluster), *_doomed(trial)]
        self._concerns = {query for each in goal.companies for query in each.concerns}
        self._lacked_nodes = False
        self._stopped_early = False

    def best(self) -> Plan | None:
        census, companies = self._trial.cluster.census, self._goal.companies
        choices = sparing_anchors(census, companies, self._rule.victims)
        return next(filter(None, map(self._best_among, choices)), None)

    def _best_among(self, victims: Sequence[Victim]) -> Plan | None:
        found = self._run(victims)
        if found is None and self._lacked_nodes and self._stopped_early:
            plans = (
                self._run(_near_first(victims, nodes)) for nodes in self._promising_nodes(victims)
            )
            found = next(filter(None, plans), None)
        if found is None or not found.fitting.placements:
            return found
        elastic = {victim.workload.key for victim in victims if not victim.whole}
        doomed = [key for key in _killed(found) if key in elastic]
        for key in doomed[:NODE_SETS]:
            found = self._shrinking(key, found) or found
        return found

    def _shrinking(self, key: str, found: Plan) -> Plan | None:
        """A plan that takes only surplus from this workload, and no more from the others."""
        if key not in _killed(found):
            return None
        chosen = {each.victim.id for each in found.taken if each.victim.workload.key != key}
        victims = [
            victim
            for victim in self._rule.victims
            if victim.id in chosen or (victim.workload.key == key and not victim.whole)
        ]
        its_nodes = {pod.seen.node for v in victims if v.workload.key == key for pod in v.pods}
        seated = {placement.node for placement in found.fitting.placements}
        places = (seated, *({node} for node in sorted(its_nodes)[:NODE_SETS] if {node} != seated))
        plans = (self._run(_near_first(victims, nodes)) for nodes in places)
        return next(filter(None, plans), None)

    def _run(self, victims: Sequence[Victim]) -> Plan | None:
        """Sparing can take away the ground on which another victim was taken, so the rule is
        asked again about the final set."""
        for _ in range(NODE_SETS):
            found = self._least(victims)
            if found is None:
                return None
            unfair = {each.id for each in self._rule.objections(found.taken, found.fitting.amounts)}
            if not unfair:
                return found
            victims = [victim for victim in victims if victim.id not in unfair]
        return None

    def _promising_nodes(self, victims: Sequence[Victim]) -> Iterator[set[str]]:
        """Where it would go if the rule had no limits, and then where else."""
        nodes, tried = self._trial.cluster.nodes, np.zeros_like(self._trial.cluster.nodes.present)
        for _ in range(NODE_SETS):
            with Clearing(self._trial) as clearing, self._trial.fit.confined(~tried):
                for victim in self._leaving:
                    clearing.take(victim, None)
                for victim in victims:
                    if victim.whole:
                        clearing.take(victim, None)
                for victim in victims:
                    clearing.take(victim, None)
                fitting = self._fit()
            if fitting is None or not fitting.placements:
                return
            chosen = {placement.node for placement in fitting.placements}
            yield chosen
            tried[[node.row for node in map(nodes.get, chosen) if node]] = True

    def _least(self, victims: Sequence[Victim]) -> Plan | None:
        with Clearing(self._trial) as clearing:
            for victim in self._leaving:
                clearing.take(victim, None)
            fitting = self._take_enough(clearing, victims)
            if fitting is None:
                self._stopped_early = len(clearing.taken) < len(self._leaving) + len(victims)
                return None
            fitting = self._spare(clearing, fitting)
            claims = _awaited_claims(clearing, fitting)
            return (
                Plan(tuple(clearing.taken), claims, fitting) if clearing.taken or claims else None
            )

    def _take_enough(self, clearing: Clearing, victims: Sequence[Victim]) -> Fitting | None:
        """Placing is dear, so it is tried after 1, 2, 4... victims, and then by bisection."""
        too_few, stride, due = len(clearing.taken), 1, 0
        fitting = self._met(clearing) if clearing.taken or clearing.claims else None
        for _ in () if fitting else self._rule.take(clearing, victims):
            count = len(clearing.taken)
            if not self._affords(clearing, self._goal.least):
                too_few = count
            elif count >= due:
                if fitting := self._met(clearing):
                    break
                too_few, due, stride = count, count + stride, 2 * stride
        if fitting is None and len(clearing.taken) > too_few:
            fitting = self._met(clearing)
        order = list(clearing.taken)
        enough = len(order)
        while fitting and enough - too_few > 1:
            middle = (enough + too_few) // 2
            _set_to(clearing, order[:middle])
            if found := self._met(clearing):
                fitting, enough = found, middle
            else:
                too_few = middle
        _set_to(clearing, order[:enough])
        return fitting

    def _spare(self, clearing: Clearing, fitting: Fitting) -> Fitting:
        for index in reversed(range(len(clearing.taken))):
            if clearing.is_bound_to_go(clearing.taken[index]):
                continue
            taken = clearing.put_back(index)
            if self._affords(clearing, fitting.amounts) and not self._in_the_way(taken, fitting):
                continue
            if found := self._met(clearing):
                fitting = found
            else:
                clearing.lift(taken, index)
        return fitting

    def _met(self, clearing: Clearing) -> Fitting | None:
        if not self._affords(clearing, self._goal.least):
            return None
        fitting = self._fit()
        self._lacked_nodes |= fitting is None
        return fitting if fitting and self._affords(clearing, fitting.amounts) else None

    def _fit(self) -> Fitting | None:
        if self._goal.fit is None:
            return Fitting((), self._goal.least)
        start = len(self._trial.placements)
        fitting = self._goal.fit()
        self._trial.roll_back(start)
        return fitting

    def _affords(self, clearing: Clearing, amounts: Mapping[Key, int]) -> bool:
        return self._goal.affords(amounts) and self._rule.accepts(clearing, amounts)

    def _in_the_way(self, taken: Taken, fitting: Fitting) -> bool:
        """Whether it has anything on the same nodes, or from the same pools of devices, or may
        matter to the preemptor's neighbours or volumes from elsewhere."""
        if not fitting.placements:
            return self._goal.fit is not None
        if self._concerns and self._is_of_concern(taken):
            return True
        mounts = (*(mounts_of(pod.seen) for pod in taken.pods), *(s.mounts for s in taken.seats))
        if any(map(self._trial.cluster.storage.reaches_far, mounts)):
            return True
        nodes = {placement.node for placement in fitting.placements}
        if _on(taken.victim, nodes) or any(
            seat.claims or seat.node in nodes for seat in taken.seats
        ):
            return True
        pools = _pools_of(fitting)
        claims = (
            each for pod in taken.pods for each in self._trial.cluster.books.devices.claims_of(pod)
        )
        return bool(pools) and any(_draws_on(claim, pools) for claim in claims)

    def _is_of_concern(self, taken: Taken) -> bool:
        census = self._trial.cluster.census
        residents = (*(pod.seen for pod in taken.pods), *(seat.likeness for seat in taken.seats))
        return any(self._concerns & census.concerns(each) for each in residents if each)


def _doomed(trial: Trial) -> Iterator[Victim]:
    for eviction in trial.doomed:
        workload = trial.cluster.workloads[eviction.workload]
        pods = tuple(workload.members[ref.uid] for ref in eviction.pods)
        yield Victim(workload, 0, pods, eviction.whole, leaving=True)


def _awaited_claims(clearing: Clearing, fitting: Fitting) -> tuple[str, ...]:
    pools = _pools_of(fitting)
    return tuple(sorted(uid for uid, claim in clearing.claims.items() if _draws_on(claim, pools)))


def _pools_of(fitting: Fitting) -> set[PoolKey]:
    grants = (grant for placement in fitting.placements for grant in placement.claims)
    return {(each.driver, each.pool) for grant in grants for each in grant.allocation.devices}


def _draws_on(claim: ClaimSeen, pools: set[PoolKey]) -> bool:
    devices = claim.allocation.devices if claim.allocation else ()
    return any((each.driver, each.pool) in pools for each in devices)


def _killed(found: Plan) -> list[str]:
    return [each.victim.workload.key for each in found.taken if each.victim.whole and each.ground]


def _near_first(victims: Sequence[Victim], nodes: set[str]) -> list[Victim]:
    return sorted(victims, key=lambda victim: not _on(victim, nodes))


def _set_to(clearing: Clearing, order: Sequence[Taken]) -> None:
    clearing.keep(len(order))
    for taken in order[len(clearing.taken) :]:
        clearing.lift(taken)


def _on(victim: Victim, nodes: set[str]) -> bool:
    return any(pod.seen.node in nodes for pod in victim.pods)
