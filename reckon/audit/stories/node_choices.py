"""Why a pod went to its node: the nodes are scored again, on the state that the round had."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import msgspec
import numpy as np

from reckon.audit.hindsight import Hindsight
from reckon.audit.past import Placing
from reckon.engine.devices import explain
from reckon.engine.memo import ClusterMemo
from reckon.engine.packing.worth import DEVICE
from reckon.engine.scoring import criteria, scores
from reckon.engine.trial import Trial
from reckon.events.decisions import Placed, Placement, QuotaGranted
from reckon.projections.cluster import Cluster
from reckon.projections.demand import Candidate
from reckon.projections.survey import survey

MOST_SCORED = 64  # Pods of one answer.
MOST_RIVALS = 16  # Nodes that are asked for their devices, in search of a runner-up.
_BETTER = {
    "configured": "the configured node scores",
    "preference": "the pod's preferences",
    "plainness": "having no devices, which the pod does not need",
    "equipment": "having devices of its own",
    "thrift": "leaving more that pods like the recent ones could use",
    "tightness": "having less CPU and fewer devices left",
    "fullness": "being fuller",
    "room": "being emptier",
}


class Scored(msgspec.Struct):
    """Higher is better. Each criterion only breaks the ties of the one before."""

    node: str
    score: dict[str, int]


class Choice(msgspec.Struct, rename="camel"):
    candidates: int  # The nodes that passed its filters and had room, devices apart.
    chosen: Scored
    runner_up: Scored
    decided_by: str  # A criterion, `name`, or `devices or topology`.

    def __str__(self) -> str:
        other, by = self.runner_up, self.decided_by
        if by == "name":
            return f"The runner-up, {other.node}, scored the same, and comes later by name."
        if by not in _BETTER:
            return f"{other.node} scored higher, but its devices or its gang's layout came first."
        marks = f"{by} {self.chosen.score[by]} against {other.score[by]}"
        if by == "thrift":
            own, its = (-each.score[by] / DEVICE for each in (self.chosen, other))
            marks = f"it costs {own:.3f} of a device there, against {its:.3f}"
        return f"It beat the runner-up, {other.node}, by {_BETTER[by]} ({marks})."


def choices(placings: Sequence[Placing], hindsight: Hindsight) -> Iterator[tuple[str, Choice]]:
    """By UID, for the pods that had one. Only a few rounds are revisited, the latest first."""
    free = [e for e in placings if e.placement.candidates > 1 and not e.placement.seat]
    wanted = {each.placement.pod.uid for each in free[:MOST_SCORED]}
    rounds = {(each.round.number, each.decision.cluster) for each in free[:MOST_SCORED]}
    for number, name in sorted(rounds, reverse=True):
        if then := hindsight.then(number):
            cluster = then.state.clusters[name]
            own = [each for each in then.decisions if each.cluster == name]
            with Trial(cluster, memo := ClusterMemo()) as trial:
                yield from _repeat(trial, memo, own, wanted)


def _repeat(
    trial: Trial, memo: ClusterMemo, decisions: Sequence[object], wanted: set[str]
) -> Iterator[tuple[str, Choice]]:
    """Each pod is scored with the round's earlier placements made."""
    cluster = trial.cluster
    for decision in decisions:
        if isinstance(decision, QuotaGranted):
            trial.book(seats=decision.seats)
        if not isinstance(decision, Placed):
            continue
        workload = cluster.workloads[decision.workload]
        trial.book_hold(workload, -1)
        candidates = {each.pod.seen.uid: each for each in survey(cluster, workload).candidates}
        for placement in decision.placements:
            if placement.pod.uid not in candidates:  # Another version of the engine placed it.
                return
            if not workload.hold and (seat := workload.seats.get(placement.seat)):
                trial.book(seats=[seat], sign=-1)
            candidate = candidates[placement.pod.uid]
            if placement.pod.uid in wanted and (
                found := _choice(trial, memo, candidate, placement)
            ):
                yield placement.pod.uid, found
            trial.place(placement, candidate)


def _choice(
    trial: Trial, memo: ClusterMemo, candidate: Candidate, placement: Placement
) -> Choice | None:
    cluster, roomy = trial.cluster, trial.fit.roomy(candidate)
    node = cluster.nodes.get(placement.node)
    assert node is not None
    roomy[node.row] = True  # It may have been let into room that was reserved for another.
    rows = np.flatnonzero(roomy)
    parts = criteria(cluster, memo, candidate, rows)
    ranking = [int(each) for each in scores(cluster, memo, candidate, rows).argsort()[::-1]]

    def scored(index: int) -> Scored:
        name = cluster.nodes.at(int(rows[index])).name
        return Scored(name, {part: int(column[index]) for part, column in parts.items()})

    own = int(np.searchsorted(rows, node.row))
    rivals = (each for each in ranking[: MOST_RIVALS + 1] if each != own)
    able = (e for e in rivals if _has_devices(cluster, memo, candidate, int(rows[e])))
    if (rival := next(able, None)) is None:
        return None
    chosen, other = scored(own), scored(rival)
    if ranking.index(rival) < ranking.index(own):
        by = "devices or topology"
    else:
        by = next((part for part in parts if chosen.score[part] != other.score[part]), "name")
    return Choice(len(rows), chosen, other, by)


def _has_devices(cluster: Cluster, memo: ClusterMemo, candidate: Candidate, row: int) -> bool:
    """Enough for some alternative of each request, as the round began."""
    if not candidate.need:
        return True
    node, met = cluster.nodes.at(row), defaultdict[tuple[str, str], bool](bool)
    facts = node.name, node.labels, node.allocatable
    for each in explain(cluster.devices, memo.devices, candidate.need, [facts]):
        met[each.claim, each.request.partition("/")[0]] |= each.available >= (each.count or 1)
    return all(met.values())
