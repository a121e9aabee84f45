"""Finding victims after which a goal is met, none of which could be spared.

Victims are taken in their rule's order until the goal is met, which is tested on the real ledger,
nodes and devices. Then each is put back, dearest first, and stays if the goal is still met.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from reckon.engine.eviction.clearing import Clearing, Taken
from reckon.engine.eviction.victims import Victim, leaving
from reckon.engine.trial import Trial
from reckon.events.decisions import Placement
from reckon.projections.quota.accounts import Key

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
        if not rule.victims:
            continue
        planner = _Planner(trial, rule, goal)
        if found := planner.run(rule.victims):
            return found
        if planner.lacked_nodes and planner.stopped_early:
            for nodes in planner.promising_nodes():
                near_first = sorted(rule.victims, key=lambda victim: not _on(victim, nodes))
                if found := planner.run(near_first):
                    return found
    return None


class _Planner:
    def __init__(self, trial: Trial, rule: Rule, goal: Goal) -> None:
        self._trial = trial
        self._rule = rule
        self._goal = goal
        self._leaving = list(leaving(trial.cluster))
        self.lacked_nodes = False
        self.stopped_early = False

    def run(self, victims: Sequence[Victim]) -> Plan | None:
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

    def promising_nodes(self) -> Iterator[set[str]]:
        """Where it would go if the rule had no limits, and then where else."""
        nodes, tried = self._trial.cluster.nodes, np.zeros_like(self._trial.cluster.nodes.present)
        for _ in range(NODE_SETS):
            with Clearing(self._trial) as clearing, self._trial.fit.confined(~tried):
                for victim in self._leaving:
                    clearing.take(victim, None)
                for victim in self._rule.victims:
                    if victim.whole:
                        clearing.take(victim, None)
                for victim in self._rule.victims:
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
                self.stopped_early = len(clearing.taken) < len(self._leaving) + len(victims)
                return None
            fitting = self._spare(clearing, fitting)
            if not clearing.taken:
                return None
            return Plan(tuple(clearing.taken), tuple(sorted(clearing.claims)), fitting)

    def _take_enough(self, clearing: Clearing, victims: Sequence[Victim]) -> Fitting | None:
        """Placing is dear, so it is tried after 1, 2, 4... victims, and then by bisection."""
        too_few, stride, due = len(clearing.taken), 1, 0
        fitting = self._met(clearing) if clearing.taken else None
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
        self.lacked_nodes |= fitting is None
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
        """Whether it has anything on the same nodes, or from the same pools of devices."""
        if not fitting.placements:
            return self._goal.fit is not None
        nodes = {placement.node for placement in fitting.placements}
        if _on(taken.victim, nodes) or any(
            seat.claims or seat.node in nodes for seat in taken.seats
        ):
            return True
        grants = (grant for placement in fitting.placements for grant in placement.claims)
        pools = {(each.driver, each.pool) for grant in grants for each in grant.allocation.devices}
        claims = (each for pod in taken.pods for each in self._trial.cluster.books.claims_of(pod))
        devices = (
            each for claim in claims if claim.allocation for each in claim.allocation.devices
        )
        return bool(pools) and any((each.driver, each.pool) in pools for each in devices)


def _set_to(clearing: Clearing, order: Sequence[Taken]) -> None:
    clearing.keep(len(order))
    for taken in order[len(clearing.taken) :]:
        clearing.lift(taken)


def _on(victim: Victim, nodes: set[str]) -> bool:
    return any(pod.seen.node in nodes for pod in victim.pods)
