"""Placing the rest of a gang's minimum: all of it, or none.

One greedy pass, hardest pods first, is nearly always enough, and is exact when the pods are all
alike. When unlike pods do not fit that way, and counting does not prove that they never will,
a backtracking search looks for another way, within a budget of steps.
"""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
from msgspec.structs import replace

from reckon.engine.device_swap import DeviceSwap
from reckon.engine.fit import Mask
from reckon.engine.gang_search import Missing, Search
from reckon.engine.sharing import nodes_for_company
from reckon.engine.trial import Trial
from reckon.events.reasons import Cause, Reason
from reckon.projections.demand import Candidate, Shape
from reckon.projections.workloads import Shortfall


def place_gang(trial: Trial, candidates: Sequence[Candidate], short: Shortfall) -> Reason | None:
    """Leaves the gang in the trial, or leaves the trial as it was and says why."""
    # Each pod prefers other nodes by itself, but the first ones may leave the last no choice.
    if len(candidates) > 1 and (failing := _failing_nodes(trial, candidates)):
        with trial.fit.avoiding(failing):
            if _place(trial, candidates, short) is None:
                return None
    return _place(trial, candidates, short)


def _failing_nodes(trial: Trial, candidates: Sequence[Candidate]) -> set[str]:
    devices = trial.cluster.devices
    examples = {each.shape: each for each in candidates if each.need}.values()
    found = (devices.failing_nodes(each.pod.seen.uid, each.need) for each in examples if each.need)
    return {node for nodes in found for node in nodes}


def _place(trial: Trial, candidates: Sequence[Candidate], short: Shortfall) -> Reason | None:
    start = len(trial.placements)
    order = _hardest_first(trial, candidates, short)
    reason = _greedy(trial, order, short, {})
    if reason is None:
        return None
    trial.roll_back(start)
    if _alike(order) or _hopeless(trial, order, short):
        return reason
    if company := nodes_for_company(trial.fit, order[: short.pods]):
        if _greedy(trial, order, short, company) is None:
            return None
        trial.roll_back(start)
    outcome = Search(trial, order, short).run()
    if outcome:
        return None
    trial.roll_back(start)
    if outcome is None:
        return replace(reason, cause=Cause.GAVE_UP)
    return reason


def _hardest_first(
    trial: Trial, candidates: Sequence[Candidate], short: Shortfall
) -> list[Candidate]:
    """The pods that should make up the minimum, then those that could stand in for them."""
    missing = Missing(short)
    chosen: list[Candidate] = []
    spare: list[Candidate] = []
    for candidate in candidates:
        if missing.helped_by(candidate):
            missing.count(candidate, 1)
            chosen.append(candidate)
        else:
            spare.append(candidate)
    examples = {candidate.shape: candidate for candidate in candidates}
    if len(examples) == 1:
        return chosen + spare
    ease = {
        shape: (each.need is None, trial.fit.slots(each, len(candidates)), index)
        for index, (shape, each) in enumerate(examples.items())
    }
    for part in (chosen, spare):
        part.sort(key=lambda candidate: (ease[candidate.shape], candidate.role))
    return chosen + spare


def _greedy(
    trial: Trial, order: Sequence[Candidate], short: Shortfall, confined: Mapping[str, Mask]
) -> Reason | None:
    """`confined` has the nodes that some pods may use, by their UID."""
    missing = Missing(short)
    unfit: set[Shape] = set()
    obstacles = None
    swap = DeviceSwap(trial, order)
    for candidate in order:
        if candidate.shape in unfit or not missing.helped_by(candidate):
            continue
        allowed = confined.get(candidate.pod.seen.uid)
        if _place_one(trial, candidate, allowed, swap):
            missing.count(candidate, 1)
            if not missing.pods:
                return None
        else:
            unfit.add(candidate.shape)
            obstacles = obstacles or trial.fit.obstacles(candidate)
    nodes = int(np.count_nonzero(trial.cluster.nodes.present))
    return Reason(Cause.NO_ROOM, "", short.pods, short.pods - missing.pods, nodes, obstacles or ())


def _place_one(trial: Trial, candidate: Candidate, allowed: Mask | None, swap: DeviceSwap) -> bool:
    if allowed is None and trial.place_best(candidate):
        return True
    spot = None if allowed is None else trial.fit.best(candidate, allowed)
    if spot := spot or swap.make_room(candidate):
        trial.place(spot.placement)
    return spot is not None


def _alike(order: Sequence[Candidate]) -> bool:
    return all(each.shape == order[0].shape and each.independent for each in order)


def _hopeless(trial: Trial, order: Sequence[Candidate], short: Shortfall) -> bool:
    """Whether too few pods fit even with each shape alone, or their sum is more than is free."""
    examples = {(each.shape, each.role): each for each in order}
    possible: Counter[str] = Counter()
    for kind, count in Counter((each.shape, each.role) for each in order).items():
        example = examples[kind]
        if example.need is None or trial.fit.best(example):
            possible[example.role] += min(count, trial.fit.slots(example, count))
    if not Missing(short).within(possible):
        return True
    usable = np.logical_or.reduce([trial.fit.roomy(each) for each in examples.values()])
    for resource, free in trial.cluster.nodes.free.items():
        least = sorted(each.shape.requests.get(resource, 0) for each in order)[: short.pods]
        if not trial.cluster.devices.serves(resource) and sum(least) > sum(free[usable].tolist()):
            return True
    return False
