"""Choosing among nodes by their devices: the least compromise wins, then the best score.

Nodes are tried in order of score until one is ideal. What each answered is remembered until its
devices change, so a full node costs nothing the next time. Nodes with a device on which a selector
fails are asked before all others, so that their score has no say in whether that stops the pod.
"""

from typing import NamedTuple

import numpy as np

from reckon.engine.device_answers import Answers
from reckon.engine.devices import Granted, Refusal, allocate, any_fails, selections, tie
from reckon.engine.devices.refusals import GAVE_UP
from reckon.engine.memo import ClusterMemo
from reckon.engine.packing.outlook import fillable_by_driver
from reckon.events.devices import ClaimGrant
from reckon.events.settings import Strategy
from reckon.projections.cluster import Cluster
from reckon.projections.demand import Candidate
from reckon.projections.devices.faults import SELECTOR_ERROR
from reckon.projections.nodes import Column, Rows

# A search that gives up has spent its whole budget, so few are tried for one pod.
MOST_GIVEN_UP = 2
_UNCHECKED, _SOUND, _FAILING = range(3)  # Selectors, on a node's devices.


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
        self._answers = self._known()
        thrifty = cluster.now.settings.placement is Strategy.LEAST_WASTE
        self._fillable = fillable_by_driver(cluster.mix.learned) if thrifty else None
        self._given_up: dict[int, Refusal] = {}  # These prove nothing, so they are not remembered.

    def best(self, rows: Rows, score: Column) -> Equipped | Column:
        """The best of these nodes; failing that, the code of each one's refusal."""
        if fatal := self._selector_error(rows):
            return np.full(len(rows), self._code(fatal))
        answers = self._answers
        hopeful = np.flatnonzero((answers.unknown | (answers.compromises == 0))[rows])
        reached = np.ones(len(rows), np.bool_)
        for at in hopeful[np.argsort(-score[hopeful])]:
            answer = self._ask(int(rows[at]))
            if isinstance(answer, Granted):
                if not answer.compromise:
                    return Equipped(int(rows[at]), answer.claims)
            elif answer.fatal:
                return np.full(len(rows), self._code(answer))
            elif answer.gave_up and len(self._given_up) >= MOST_GIVEN_UP:
                reached = score >= score[at]  # What is remembered of the rest must not count.
                break
        granted = np.flatnonzero(reached & (answers.compromises[rows] >= 0))
        if len(granted):
            return self._least_compromised(rows[granted], score[granted])
        codes = np.where(reached, answers.refusals[rows], 0)
        return np.where(codes == 0, self._code(GAVE_UP), codes)

    def _least_compromised(self, rows: Rows, score: Column) -> Equipped:
        row = int(rows[np.lexsort((-score, self._answers.compromises[rows]))[0]])
        answer = self._allocate(row)
        assert isinstance(answer, Granted)
        return Equipped(row, answer.claims)

    def _selector_error(self, rows: Rows) -> Refusal | None:
        nodes, devices, memo = self._cluster.nodes, self._cluster.devices, self._memo
        chosen = selections(devices, self._need)
        if not chosen:
            return None
        journals = [nodes.journal, devices.journal]
        checked = memo.column(("selectors", chosen), nodes, journals, lambda _: _UNCHECKED)
        for row in rows[checked[rows] == _UNCHECKED]:
            fails = any_fails(devices, memo.devices, chosen, nodes.at(int(row)))
            checked[row] = _FAILING if fails else _SOUND
        suspects = rows[(self._answers.unknown & (checked == _FAILING))[rows]]
        for row in suspects[np.argsort(nodes.name_order[suspects])]:
            answer = self._ask(int(row))
            if isinstance(answer, Refusal) and answer.fatal:
                return answer
            if len(self._given_up) >= MOST_GIVEN_UP:
                break
        return None

    def _known(self) -> Answers:
        nodes, need = self._cluster.nodes, self._need
        if need.generic:
            return Answers.remembered(self._cluster, self._memo, need.shape)
        answers = Answers.blank(len(nodes.rows))
        # Spares a gang that shares a claim from asking every node at each step of its search.
        if tied := tie(self._cluster.devices, need, self._pod_uid):
            name, refusal = tied
            node = nodes.get(name)
            elsewhere = np.arange(len(nodes.rows)) != (node.row if node else -1)
            answers.refuse(elsewhere, self._code(refusal), roams=False)
        return answers

    def _ask(self, row: int) -> Granted | Refusal:
        answer = self._given_up.get(row) or self._allocate(row)
        if isinstance(answer, Granted):
            self._answers.grant(row, answer.compromise, answer.roams)
        elif answer.gave_up:
            self._given_up[row] = answer
        elif not answer.fatal:
            self._answers.refuse(row, self._code(answer), answer.roams)
        return answer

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
            self._fillable,
        )

    def _code(self, refusal: Refusal) -> int:
        if refusal.faulty:
            return self._memo.code(f"{SELECTOR_ERROR} ({refusal.text})")
        return self._memo.code(f"unable to provide its devices ({refusal.text})")
