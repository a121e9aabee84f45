"""The nodes that other pods close to a pod, by kube-scheduler's rules and in its words.

Some rules only ever close more nodes as a gang is placed. Others may open one again: a member can
meet another's affinity, or even out a spread. Whoever counts room ahead may use only the first.

A seat closes nodes as its pod will, and opens none.
"""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from reckon.engine.memo import ClusterMemo
from reckon.engine.neighbours.domains import Domains, spread_over
from reckon.events.neighbours import ANY_ADDRESS, HostPort, NeighbourRules, PodTerm, Spread, Waiver
from reckon.projections.cluster import Cluster
from reckon.projections.neighbours.queries import Company, anchor_query, query_of
from reckon.projections.nodes import Column, Mask

PORTS = "node(s) didn't have free ports for the requested pod ports"
AFFINITY = "node(s) didn't match pod affinity rules"
ANTI_AFFINITY = "node(s) didn't match pod anti-affinity rules"
REPELLED = "node(s) didn't satisfy existing pods anti-affinity rules"
SPREAD = "node(s) didn't match pod topology spread constraints"
UNLABELLED = f"{SPREAD} (missing required label)"

Closure = tuple[str, Mask]
_NO_RULES = NeighbourRules()


class Rules:
    """Of one pod, against the cluster as it stands with whatever a trial has placed."""

    def __init__(
        self, cluster: Cluster, memo: ClusterMemo, company: Company, heeds_seats: bool = True
    ) -> None:
        self.company = company
        self._nodes, self._census, self._memo = cluster.nodes, cluster.census, memo
        self._heeds_seats = heeds_seats
        rules, waived = company.rules or _NO_RULES, cluster.now.settings.waived
        heeds_affinity = Waiver.AFFINITY not in waived
        self.affinity = rules.affinity if heeds_affinity else ()
        self._anti_affinity = rules.anti_affinity if heeds_affinity else ()
        self._selected_by = company.selected_by if heeds_affinity else frozenset()
        self._spreads = () if Waiver.SPREAD in waived else rules.spreads
        self._ports = () if Waiver.PORTS in waived else rules.ports
        self.anchor = anchor_query(rules) if heeds_affinity else None

    def closures(self) -> Iterator[Closure]:
        return chain(self.closed_for_good(), self.closed_for_now())

    def closed_for_good(self) -> Iterator[Closure]:
        """Whatever else of its gang is placed. A node may be closed several times."""
        yield from self._taken_ports()
        for spread in self._spreads:
            yield UNLABELLED, self.domains(spread.topology_key).codes == 0
        if not self.company.escorted:
            yield from self._far_from_anchors()
        for term in self._anti_affinity:
            tally = self._census.tallies[query_of(term)]
            counted = tally.staying, tally.terminating, *[tally.seated] * self._heeds_seats
            if any(counted):
                yield ANTI_AFFINITY, self.domains(term.topology_key).beside_any(*counted)
        for query in self._selected_by:
            for (key, seated), counts in self._census.repelling.under(query).items():
                if self._heeds_seats or not seated:
                    yield REPELLED, self.domains(key).beside_any(counts)

    def closed_for_now(self) -> Iterator[Closure]:
        if self.company.escorted:
            yield from self._far_from_anchors()
        for spread in self._spreads:
            tally, domains = self._census.tallies[query_of(spread)], self._counted(spread)
            yield SPREAD, self._skewed(spread, domains, domains.pods(tally.staying))
            if tally.seated and self._heeds_seats:
                pods = domains.pods(tally.staying, tally.seated)
                yield SPREAD, self._skewed(spread, domains, pods)

    @property
    def chooses_domain(self) -> bool:
        """Whether its affinity may be met by its own gang, wherever that goes."""
        if self.anchor is None:
            return False
        return self.company.escorted or (self._is_own_anchor and not self._has_anchors())

    @property
    def is_simple(self) -> bool:
        """Whether as many of its like fit, whichever nodes the first ones take."""
        keys = {*self._keys_against_itself(), *(each.topology_key for each in self._own_spreads())}
        return len(keys) <= 1 and not self.chooses_domain

    @property
    def exclusive(self) -> list[HostPort | PodTerm]:
        """Two pods that have one of these in common share no node, or no domain."""
        return [*self._ports, *self._against_itself()]

    def one_to_a_node(self, slots: Column) -> Column:
        """Lowers the slots of the nodes on which it would not stand its like."""
        if self._ports:
            return np.minimum(slots, 1)
        for key in self._keys_against_itself():
            slots = np.where(self.domains(key).codes != 0, np.minimum(slots, 1), slots)
        return slots

    def most(self, slots: Column, alone: bool) -> int:
        """At most how many of its like fit in these slots. `alone`: its gang has no others."""
        bounds = [int(slots.sum())]
        for key in self._keys_against_itself():
            room = self.domains(key).sums(slots)
            bounds.append(int(room[0] + np.count_nonzero(room[1:])))
        if alone and self.chooses_domain and not self.company.escorted:
            bounds += (int(self.domains(t.topology_key).sums(slots).max()) for t in self.affinity)
        for spread in self._own_spreads() if alone else ():
            domains = self._counted(spread)
            pods = domains.pods(self._census.tallies[query_of(spread)].staying)
            room = self.domains(spread.topology_key).sums(slots)
            ceiling = _least(spread, domains, pods + room) + spread.max_skew
            bounds.append(int(np.clip(ceiling - pods, 0, room).sum()))
        return min(bounds)

    def domains(self, key: str) -> Domains:
        return Domains.of(self._nodes, self._memo, key)

    @property
    def _is_own_anchor(self) -> bool:
        return self.anchor in self.company.selected_by

    def _keys_against_itself(self) -> list[str]:
        return [term.topology_key for term in self._against_itself()]

    def _against_itself(self) -> list[PodTerm]:
        return [term for term in self._anti_affinity if query_of(term) in self._selected_by]

    def _own_spreads(self) -> list[Spread]:
        return [each for each in self._spreads if query_of(each) in self.company.selected_by]

    def _taken_ports(self) -> Iterator[Closure]:
        for wanted in self._ports:
            takers = self._census.ports.under((wanted.port, wanted.protocol))
            for (address, seated), counts in takers.items():
                overlap = address == wanted.address or ANY_ADDRESS in (address, wanted.address)
                if overlap and (self._heeds_seats or not seated):
                    taken = np.zeros_like(self._nodes.present)
                    taken[counts.rows] = True
                    yield PORTS, taken

    def _has_anchors(self) -> bool:
        """One on a node that has none of the labels is nowhere."""
        assert self.anchor is not None
        tally = self._census.tallies[self.anchor]
        levels = (self.domains(term.topology_key) for term in self.affinity)
        return any(each.pods(tally.staying, tally.terminating).any() for each in levels)

    def _far_from_anchors(self) -> Iterator[Closure]:
        """The first pod of a group that is drawn to itself joins its seats, or goes anywhere."""
        if self.anchor is None:
            return
        tally, first = self._census.tallies[self.anchor], self._is_own_anchor
        first = first and not self._has_anchors()
        for term in self.affinity:
            domains = self.domains(term.topology_key)
            if not first:
                yield AFFINITY, domains.beside(tally.staying, tally.terminating) == 0
            elif self._heeds_seats and (seats := domains.beside(tally.seated)).any():
                yield AFFINITY, seats == 0
            else:
                yield AFFINITY, domains.codes == 0

    def _counted(self, spread: Spread) -> Domains:
        assert self.company.constraints is not None
        return spread_over(self._nodes, self._memo, self.company.constraints, spread, self._spreads)

    def _skewed(self, spread: Spread, counted: Domains, pods: Column) -> Mask:
        itself = query_of(spread) in self.company.selected_by
        too_many: Mask = pods > _least(spread, counted, pods) + spread.max_skew - itself
        return too_many.take(counted.codes)


def _least(spread: Spread, domains: Domains, pods: Column) -> int:
    """With too few domains, it is as if there were one more, and empty."""
    existing = pods[domains.existing]
    return int(existing.min()) if len(existing) >= max(1, spread.min_domains) else 0
