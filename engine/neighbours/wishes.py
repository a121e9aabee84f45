"""Marks out of 100 for preferred inter-pod affinity and spread, by kube-scheduler's formulas."""

from typing import NamedTuple

import numpy as np

from reckon.engine.memo import ClusterMemo
from reckon.engine.neighbours.domains import Domains, spread_over
from reckon.projections.cluster import Cluster
from reckon.projections.neighbours.queries import Company, query_of
from reckon.projections.nodes import Column, Rows

TOP_MARK = 100


class Wishes(NamedTuple):
    affinity: Column
    spread: Column


def wishes(cluster: Cluster, memo: ClusterMemo, company: Company, rows: Rows) -> Wishes:
    return Wishes(_affinity(cluster, memo, company, rows), _spread(cluster, memo, company, rows))


def _affinity(cluster: Cluster, memo: ClusterMemo, company: Company, rows: Rows) -> Column:
    """Its own preferences, and those that running pods have about it."""
    census, pull = cluster.census, np.zeros(len(rows), np.int64)
    terms = [
        (key, weight, counts)
        for query in company.selected_by
        for (key, weight), counts in census.drawing.under(query).items()
    ]
    for term in company.rules.preferred if company.rules else ():
        tally = census.tallies[query_of(term)]
        counted = filter(None, (tally.staying, tally.terminating, tally.seated))
        terms += [(term.topology_key, term.weight, counts) for counts in counted]
    if not terms:
        return pull
    for key, weight, counts in terms:
        pull += weight * Domains.of(cluster.nodes, memo, key).beside(counts)[rows]
    pull -= pull.min()
    marks: Column = TOP_MARK * pull // pull.max(initial=1)
    return marks


def _spread(cluster: Cluster, memo: ClusterMemo, company: Company, rows: Rows) -> Column:
    """A node that lacks one of the labels gets nothing."""
    crowding = np.zeros(len(rows), np.int64)
    spreads = company.rules.preferred_spreads if company.rules else ()
    if not spreads:
        return crowding
    assert company.constraints is not None
    levels = [Domains.of(cluster.nodes, memo, each.topology_key) for each in spreads]
    labelled = np.logical_and.reduce([each.codes[rows] != 0 for each in levels])
    if not labelled.any():
        return crowding
    for spread, domains in zip(spreads, levels, strict=True):
        tally, codes = cluster.census.tallies[query_of(spread)], domains.codes[rows]
        counted = spread_over(cluster.nodes, memo, company.constraints, spread, spreads)
        pods = counted.pods(tally.staying, tally.seated)
        choices = int(np.count_nonzero(np.bincount(codes[labelled])))
        crowding += pods[codes] * _log_milli(choices + 2) + 1_000 * (spread.max_skew - 1)
    least, most = int(crowding[labelled].min()), int(crowding[labelled].max())
    # Rounded down, so that the least crowded stand out however many pods there are.
    marks: Column = TOP_MARK - -(-TOP_MARK * (crowding - least) // max(most, 1))
    return np.where(labelled, np.maximum(marks, 1), 0)


def _log_milli(number: int) -> int:
    """The natural logarithm in thousandths, nearly, and the same on every machine."""
    return (number**64).bit_length() * 693 // 64
