"""Counting pods by the value of a node label."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reckon.engine import filters
from reckon.engine.memo import ClusterMemo
from reckon.events.neighbours import Spread
from reckon.events.observations import NodeSeen
from reckon.events.values import Constraints
from reckon.projections.neighbours.counts import Counts
from reckon.projections.nodes import Column, Mask, Nodes


@dataclass(frozen=True)
class Domains:
    codes: Column  # For each node. It is 0 where the label is missing, or the node.
    size: int  # Above every code.

    @classmethod
    def of(cls, nodes: Nodes, memo: ClusterMemo, key: str) -> "Domains":
        def code(node: NodeSeen) -> int:
            return memo.code(f"={node.labels[key]}") if key in node.labels else 0

        def domains() -> Domains:
            codes = memo.column(("domains", key), nodes, [nodes.journal], code) * nodes.present
            return cls(codes, int(codes.max(initial=0)) + 1)

        return memo.of_all_nodes(("domains", key), nodes, domains)

    def pods(self, *counted: Counts) -> Column:
        """For each domain."""
        totals = np.zeros(self.size, np.int64)
        for each in filter(None, counted):
            np.add.at(totals, self.codes[each.rows], each.counts)
        totals[0] = 0
        return totals

    def beside(self, *counted: Counts) -> Column:
        """For each node, the pods in its domain."""
        return self.pods(*counted)[self.codes]

    def beside_any(self, *counted: Counts) -> Mask:
        return (self.pods(*counted) > 0).take(self.codes)

    def sums(self, by_node: Column) -> Column:
        """For each domain, and first for the nodes that are in none."""
        totals = np.zeros(self.size, np.int64)
        np.add.at(totals, self.codes, by_node)
        return totals

    @cached_property
    def existing(self) -> Mask:
        found = np.zeros(self.size, np.bool_)
        found[self.codes] = True
        found[0] = False
        return found


def spread_over(
    nodes: Nodes, memo: ClusterMemo, pod: Constraints, spread: Spread, together: Sequence[Spread]
) -> Domains:
    """Its domains, of only the nodes that count. They have the labels of all its constraints."""
    keys = tuple(each.topology_key for each in together)
    heeded = (filters.selector, filters.affinity) if spread.honours_affinity else ()
    checks = (*heeded, filters.taints) if spread.honours_taints else heeded

    def counts(node: NodeSeen) -> int:
        return all(key in node.labels for key in keys) and not any(c(pod, node) for c in checks)

    def domains() -> Domains:
        counted = memo.column(key, nodes, [nodes.journal], counts)
        everywhere = Domains.of(nodes, memo, spread.topology_key)
        return Domains(everywhere.codes * counted, everywhere.size)

    key = "spread over", keys, pod, spread.honours_affinity, spread.honours_taints
    return memo.of_all_nodes((key, spread.topology_key), nodes, domains)
