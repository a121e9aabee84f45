"""The sets of pods that rules ask about."""

from functools import lru_cache
from typing import NamedTuple

from reckon.events.neighbours import NeighbourRules, PodTerm, Selection, Spread
from reckon.events.values import Constraints, Value


class Query(Value, frozen=True):
    """The pods that are in all of these selections."""

    selections: tuple[Selection, ...]
    certain: bool = False  # Otherwise a namespace that has not been seen yet is taken to match.


def query_of(rule: PodTerm | Spread) -> Query:
    return Query((rule.pods,))


def anchor_query(rules: NeighbourRules | None) -> Query | None:
    """As in kube-scheduler, only a pod that matches every required affinity term meets any."""
    if rules is None or not rules.affinity:
        return None
    return Query(tuple(dict.fromkeys(term.pods for term in rules.affinity)), certain=True)


@lru_cache(maxsize=16_384)
def queries_of(rules: NeighbourRules | None) -> frozenset[Query]:
    if rules is None:
        return frozenset()
    terms = (*rules.affinity, *rules.anti_affinity, *rules.preferred)
    found = {*map(query_of, terms), *map(query_of, (*rules.spreads, *rules.preferred_spreads))}
    return frozenset(filter(None, (*found, anchor_query(rules))))


class Company(NamedTuple):
    """All that other pods have to do with where a pod can go. Labels count only through it."""

    rules: NeighbourRules | None
    selected_by: frozenset[Query]  # Of those that any pod uses, whether it runs or waits.
    escorted: bool  # Another waiting pod of its workload could meet its affinity.
    constraints: Constraints | None  # Its own, if they decide which nodes it spreads over.

    @property
    def concerns(self) -> frozenset[Query]:
        return self.selected_by | queries_of(self.rules)

    @property
    def binding(self) -> bool:
        """Whether it has any rule that is required."""
        rules = self.rules
        return bool(
            rules and (rules.affinity or rules.anti_affinity or rules.spreads or rules.ports)
        )
