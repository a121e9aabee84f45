"""Choosing among nodes by their devices: the least compromise wins, then the best score.

Nodes are tried in order of score until one is ideal. What each answered is remembered until its
devices change, so a full node costs nothing the next time.
"""

from typing import NamedTuple

import numpy as np

from reckon.engine.devices import Granted, Refusal, allocate, tie
from reckon.engine.memo import ClusterMemo
from reckon.engine.scoring import Rows
from reckon.events.devices import ClaimGrant
from reckon.projections.cluster import Cluster
from reckon.projections.demand import Candidate
from reckon.projections.devices.faults import SELECTOR_ERROR
from reckon.projections.nodes import Column

# A search that gives up has spent its whole budget, so few are tried for one pod.
MOST_GIVEN_UP = 2
# A node's answer: none yet, a refusal (its code, negated), or one more than the compromise.
_UNKNOWN, _IDEAL = 0, 1


class Equipped(NamedTuple):
    row: int
    claims: tuple[ClaimGrant, ...]


class DeviceFit:
    def __init__(self, cluster: Cluster, memo: ClusterMemo, candidate: Candidate) -> None:
        assert candidate.need is not None
        self._cluster = cluster
        self._memo = memo
        self._need = candidate.need
        self._pod_uid = candidate.pod.seen.uid

    def best(self, rows: Rows, score: Column) -> Equipped | Column:
        """The best of these nodes; failing that, the code of each one's refusal."""
        known = self._known()
        hopeful = np.flatnonzero((known[rows] == _UNKNOWN) | (known[rows] == _IDEAL))
        given_up: list[int] = []
        for row in map(int, rows[hopeful[np.argsort(-score[hopeful])]]):
            answer = self._allocate(row)
            if isinstance(answer, Granted):
                known[row] = _IDEAL + answer.compromise
                if not answer.compromise:
                    return Equipped(row, answer.claims)
            elif answer.fatal:
                return np.full(len(rows), self._code(answer))
            elif not answer.gave_up:
                known[row] = -self._code(answer)
            else:  # Proves nothing, so it is not remembered.
                given_up.append(self._code(answer))
                if len(given_up) == MOST_GIVEN_UP:
                    return np.full(len(rows), given_up[0])
        answers = known[rows]
        if not (answers > 0).any():
            return np.where(answers == _UNKNOWN, given_up[0] if given_up else 0, -answers)
        least = np.flatnonzero(answers == answers[answers > 0].min())
        row = int(rows[least[score[least].argmax()]])
        answer = self._allocate(row)
        assert isinstance(answer, Granted)
        return Equipped(row, answer.claims)

    def _known(self) -> Column:
        nodes, need = self._cluster.nodes, self._need
        if not need.generic:
            return self._known_from_tie()
        journals = [nodes.journal, self._cluster.devices.journal]
        return self._memo.column(("devices", need.shape), nodes, journals, lambda _: _UNKNOWN)

    def _known_from_tie(self) -> Column:
        """Spares a gang that shares a claim from asking every node at each step of its search."""
        nodes = self._cluster.nodes
        known = np.full(len(nodes.rows), _UNKNOWN, np.int64)
        if tied := tie(self._cluster.devices, self._need, self._pod_uid):
            name, refusal = tied
            known[:] = -self._code(refusal)
            if node := nodes.get(name):
                known[node.row] = _UNKNOWN
        return known

    def _allocate(self, row: int) -> Granted | Refusal:
        node = self._cluster.nodes.at(row)
        return allocate(
            self._cluster.devices,
            self._memo.devices,
            self._need,
            self._pod_uid,
            node.name,
            node.labels,
            node.allocatable,
        )

    def _code(self, refusal: Refusal) -> int:
        if refusal.faulty:
            return self._memo.code(f"{SELECTOR_ERROR} ({refusal.text})")
        return self._memo.code(f"unable to provide its devices ({refusal.text})")
