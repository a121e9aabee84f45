"""Placing the rest of a gang's minimum: all of it, or none.

One greedy pass, hardest pods first, is nearly always enough. It is exact when the pods are all
alike, share no claim, do not compete for devices that several nodes can reach, and heed each other
by one node label at most. When a gang does not fit that way, and counting does not prove that it
never will, a backtracking search looks for another way, within a budget of steps.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain, groupby

import numpy as np
from msgspec.structs import replace

from reckon.engine.device_swap import DeviceSwap, device_slots
from reckon.engine.gang_search import Missing, Search
from reckon.engine.neighbours.crowding import crowded_out
from reckon.engine.neighbours.gathering import gatherings
from reckon.engine.sharing import nodes_for_company
from reckon.engine.trial import Trial
from reckon.engine.volumes.homes import homeless, homes
from reckon.events.reasons import Cause, Reason
from reckon.projections.demand import Candidate, Shape
from reckon.projections.nodes import Mask
from reckon.projections.workloads import Shortfall


def place_gang(trial: Trial, candidates: Sequence[Candidate], short: Shortfall) -> Reason | None:
    """Leaves the gang in the trial, or leaves the trial as it was and says why."""
    # Each pod prefers other nodes by itself, but the first ones may leave the last no choice.
    failing = _failing_nodes(trial, candidates) if len(candidates) > 1 else set()
    doubted = candidates[0].doubted if candidates else ()  # They are all of one workload.
    if failing := failing.union(doubted, *(each.pod.shunned for each in candidates)):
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
    start, give_ups = len(trial.placements), trial.fit.memo.devices.give_ups
    if _is_uniform(candidates, short):
        if _node_by_node(trial, candidates[: short.pods]):
            return None
        trial.roll_back(start)
    order = _hardest_first(trial, candidates, short)
    swap = DeviceSwap(trial, order)
    reason = _greedy(trial, order, short, {}, swap)
    if reason is None:
        return None
    trial.roll_back(start)

    def proven() -> bool:  # A lone pod's obstacles already say where its search gave up.
        return swap.complete and (short.pods == 1 or trial.fit.memo.devices.give_ups == give_ups)

    rules = trial.fit.rules(order[0]) if order else None
    exact = (
        _alike(order) and not swap.entangled and (not rules or rules.is_simple or short.pods == 1)
    )
    if (exact and proven()) or _hopeless(trial, order, short):
        return reason
    found = False if exact else _search(trial, order, short, swap)
    if found:
        return None
    trial.roll_back(start)
    return reason if found is False and proven() else replace(reason, cause=Cause.GAVE_UP)


def _is_uniform(candidates: Sequence[Candidate], short: Shortfall) -> bool:
    """Whether there are enough, with nothing to choose between them and no devices to swap."""
    if not 0 < short.pods <= len(candidates) or candidates[0].need:
        return False
    shape, role = candidates[0].shape, candidates[0].role
    alike = all(each.shape == shape and each.role == role for each in candidates)
    return alike and all(owed == role for owed, _ in short.roles)


def _node_by_node(trial: Trial, alike: Sequence[Candidate]) -> bool:
    """What `_greedy` does with such a gang when it fits, in one step for each node."""
    done = 0
    while done < len(alike):
        if not trial.place_best(alike[done]):
            return False
        done += 1 + trial.place_beside_their_like(alike, done + 1)
    return True


def _search(
    trial: Trial, order: Sequence[Candidate], short: Shortfall, swap: DeviceSwap
) -> bool | None:
    start = len(trial.placements)
    sharing = nodes_for_company(trial.fit, order[: short.pods])
    gathered = chain(homes(trial.fit, order, short.pods), gatherings(trial.fit, order, short.pods))
    for confined in filter(None, chain([sharing], gathered)):
        if _greedy(trial, order, short, confined, swap) is None:
            return True
        trial.roll_back(start)
    found = Search(trial, order, short, swap).run()
    if found is False and (backwards := _backwards(order)):
        trial.roll_back(start)
        return Search(trial, backwards, short, swap).run()
    return found


def _backwards(order: Sequence[Candidate]) -> list[Candidate]:
    """The shapes in the other order, if affinity or spread makes it matter who comes first."""
    runs = [list(run) for _, run in groupby(order, key=lambda each: each.shape)]
    rules = (company.rules for run in runs if (company := run[0].shape.company))
    if len(runs) == 1 or not any(each and (each.affinity or each.spreads) for each in rules):
        return []
    return list(chain(*reversed(runs)))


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
    rivals = len({shape.devices for shape in examples} - {None}) > 1
    ease = {
        shape: (
            _follows(each),
            each.need is None,
            _slots(trial, each, len(candidates), rivals),
            index,
        )
        for index, (shape, each) in enumerate(examples.items())
    }
    for part in (chosen, spare):
        part.sort(key=lambda candidate: (ease[candidate.shape], candidate.role))
    return chosen + spare


def _follows(candidate: Candidate) -> bool:
    """Whether it is drawn to another member, which had better be there first."""
    company = candidate.shape.company
    return company is not None and company.escorted


def _slots(
    trial: Trial, candidate: Candidate, enough: int, count_devices: bool, alone: bool = False
) -> int:
    """At most how many such pods fit. Counting devices takes a look at every node."""
    slots = trial.fit.slots(candidate, enough, alone)
    if count_devices and candidate.need:
        return min(slots, device_slots(trial.fit, candidate, trial.fit.possible(candidate)))
    return slots


def _greedy(
    trial: Trial,
    order: Sequence[Candidate],
    short: Shortfall,
    confined: Mapping[str, Mask],
    swap: DeviceSwap,
) -> Reason | None:
    """`confined` has the nodes that some pods may use, by their UID."""
    missing, left = Missing(short), order
    while True:
        unfit: dict[Shape, list[Candidate]] = {}
        obstacles, before = None, missing.pods
        for candidate in filter(missing.helped_by, left):
            allowed = confined.get(candidate.pod.seen.uid)
            if candidate.shape not in unfit and _place_one(trial, candidate, allowed, swap):
                missing.count(candidate, 1)
                if not missing.pods:
                    return None
            else:
                obstacles = obstacles if unfit else trial.fit.obstacles(candidate)
                unfit.setdefault(candidate.shape, []).append(candidate)
        # Those that came later may have met their affinity, or evened out their spread.
        left = [each for alike in unfit.values() for each in alike]
        if missing.pods == before or not any(map(_is_ruled, unfit)):
            break
    nodes = int(np.count_nonzero(trial.cluster.nodes.present))
    return Reason(Cause.NO_ROOM, "", short.pods, short.pods - missing.pods, nodes, obstacles or ())


def _is_ruled(shape: Shape) -> bool:
    return shape.company is not None and shape.company.binding


def _place_one(trial: Trial, candidate: Candidate, allowed: Mask | None, swap: DeviceSwap) -> bool:
    if allowed is None and trial.place_best(candidate):
        return True
    spot = None if allowed is None else trial.fit.best(candidate, allowed)
    if spot := spot or swap.make_room(candidate):
        trial.place(spot.placement, candidate)
    return spot is not None


def _alike(order: Sequence[Candidate]) -> bool:
    return all(each.shape == order[0].shape and each.independent for each in order)


def _hopeless(trial: Trial, order: Sequence[Candidate], short: Shortfall) -> bool:
    """Whether too few pods fit even with each shape alone, or their sum is more than is free."""
    examples = {(each.shape, each.role): each for each in order}
    alone = len({shape for shape, _ in examples}) == 1
    possible: Counter[str] = Counter()
    for kind, count in Counter((each.shape, each.role) for each in order).items():
        example = examples[kind]
        give_ups = trial.fit.memo.devices.give_ups
        fits = example.need is None or _is_ruled(example.shape) or trial.fit.best(example)
        if fits or trial.fit.memo.devices.give_ups > give_ups:
            possible[example.role] += min(count, _slots(trial, example, count, count > 1, alone))
    if (
        not Missing(short).within(possible)
        or crowded_out(trial.fit, order) > len(order) - short.pods
        or homeless(trial.fit, order, short.pods)
    ):
        return True
    usable = np.logical_or.reduce([trial.fit.possible(each) for each in examples.values()])
    for resource, free in trial.cluster.nodes.free.items():
        least = sorted(each.shape.requests.get(resource, 0) for each in order)[: short.pods]
        if not trial.cluster.devices.serves(resource) and sum(least) > sum(free[usable].tolist()):
            return True
    return False
