"""A gang's minimum, and each unit beyond it, from the choice of pods to a refusal's reason."""

from collections.abc import Hashable, Sequence
from itertools import takewhile

import numpy as np

from reckon.engine.gang import place_gang
from reckon.engine.topology.arrangement import Arrangement
from reckon.engine.topology.atlas import atlas_of
from reckon.engine.topology.room import Link, Member
from reckon.engine.topology.roster import Roster, roster_of
from reckon.engine.topology.units import Unit, choose, units_of
from reckon.engine.trial import Trial
from reckon.events.reasons import Cause, Reason
from reckon.projections.demand import Candidate
from reckon.projections.nodes import Mask
from reckon.projections.topology.asks import asks_topology, rank_order
from reckon.projections.workloads import Pod, Shortfall, Workload

MOST_CHOICES = 4  # Of which units make up the minimum, when they are not all alike.


def place_minimum(
    trial: Trial, workload: Workload, candidates: Sequence[Candidate], short: Shortfall
) -> Reason | None:
    """Leaves the gang in the trial, or leaves the trial as it was and says why.

    Subgroups and slices are placed whole, so it may place more than `short` calls for.
    """
    if not candidates or not asks_topology(workload.group, (each.pod for each in candidates)):
        return place_gang(trial, candidates, short)
    roster = roster_of(trial, workload, candidates)
    units = units_of(roster, sorted(candidates, key=lambda each: rank_order(each.pod)))
    units.sort(key=lambda unit: not unit.started)
    reasons: list[Reason] = []
    tried: list[list[Candidate]] = []
    for last in (None, *list(dict.fromkeys(map(_likeness, units)))[:MOST_CHOICES]):
        roster.follow(trial)
        chosen = choose(roster, sorted(units, key=lambda unit: _likeness(unit) == last), short)
        if isinstance(chosen, Reason):
            return reasons[0] if reasons else chosen
        pods = [each for unit in chosen for each in unit.pods]
        pods.sort(key=lambda each: rank_order(each.pod))
        if pods not in tried:
            tried.append(pods)
            reason = _arrange(trial, roster, pods)
            if reason is None:
                return None
            reasons.append(reason)
    return _plainest(trial, tried[0], reasons[0])


def place_more(trial: Trial, workload: Workload, candidates: Sequence[Candidate]) -> int:
    """Place the first pod, with its subgroup or slice. Returns how many leading pods that was.

    After a 0, the others of the first one's shape should wait too. `candidates` may be a deque.
    """
    if not asks_topology(workload.group, [candidates[0].pod]):
        return int(_place_undoubted(trial, candidates[0]) or trial.place_best(candidates[0]))
    roster, unit = _next_unit(trial, workload, candidates)
    return 0 if unit.refusal or _arrange(trial, roster, unit.pods) else len(unit.pods)


def place_beside(
    trial: Trial, workload: Workload, fellows: Sequence[Pod], stand_ins: Sequence[Candidate]
) -> Reason | None:
    """All of them or none, as if they and these placed pods were the whole of the workload."""
    pods = [each.pod for each in stand_ins]
    if not asks_topology(workload.group, pods):
        return place_gang(trial, stand_ins, Shortfall(len(pods), ()))
    roster = Roster(workload, [*fellows, *pods], len(trial.placements))
    return _arrange(trial, roster, sorted(stand_ins, key=lambda each: rank_order(each.pod)))


def refusal(trial: Trial, workload: Workload, candidates: Sequence[Candidate]) -> Reason | None:
    """Why `place_more` placed nothing, if topology is the cause."""
    if not asks_topology(workload.group, [candidates[0].pod]):
        return None
    mark = len(trial.placements)
    roster, unit = _next_unit(trial, workload, candidates)
    reason = unit.refusal or _arrange(trial, roster, unit.pods)
    trial.roll_back(mark)
    return reason and _plainest(trial, unit.pods, reason)


def _place_undoubted(trial: Trial, candidate: Candidate) -> bool:
    if not candidate.doubted:
        return False
    with trial.fit.avoiding(candidate.doubted):
        return trial.place_best(candidate)


def _next_unit(
    trial: Trial, workload: Workload, candidates: Sequence[Candidate]
) -> tuple[Roster, Unit]:
    roster = roster_of(trial, workload, candidates)
    key = roster.ties[candidates[0].pod.seen.uid].unit
    fellows = takewhile(lambda each: key and roster.ties[each.pod.seen.uid].unit == key, candidates)
    return roster, units_of(roster, [*fellows] or [candidates[0]])[0]


def _likeness(unit: Unit) -> Hashable:
    return unit.started, tuple(each.shape._replace(bond=None) for each in unit.pods)


def _arrange(trial: Trial, roster: Roster, pods: list[Candidate]) -> Reason | None:
    atlas = atlas_of(trial.cluster)
    kinds: dict[Hashable, int] = {}
    members = []
    for each in pods:
        links = tuple(Link(t.key, atlas.ladder(t)) for t in roster.ties[each.pod.seen.uid].chain)
        if problem := next((link.ladder.problem for link in links if link.ladder.problem), ""):
            return Reason(Cause.MISCONFIGURED, problem)
        kind = each.shape._replace(bond=None), tuple(link.ladder for link in links)
        members.append(Member(each, kinds.setdefault(kind, len(kinds)), links))
    present, sound = trial.cluster.nodes.present, _without_failures(trial, pods)
    if (sound != present).any() and Arrangement(trial, roster, members).run(sound) is None:
        return None
    return Arrangement(trial, roster, members).run(present)


def _without_failures(trial: Trial, pods: list[Candidate]) -> Mask:
    """Best fit would choose the domain where devices or pods have failed again and again."""
    cluster = trial.cluster
    sound = cluster.nodes.present.copy()
    failing = set(pods[0].doubted if pods else ())
    for each in pods:
        if each.need:
            failing.update(cluster.devices.failing_nodes(each.pod.seen.uid, each.need))
    sound[[node.row for node in map(cluster.nodes.get, failing) if node]] = False
    return sound


def _plainest(trial: Trial, pods: list[Candidate], reason: Reason) -> Reason:
    """A pod that fits on no node at all is better told what is wrong with the nodes."""
    if reason.cause not in (Cause.NO_DOMAIN, Cause.DOMAINS_UNTRIED, Cause.DOMAIN_FULL):
        return reason
    for each in {each.shape._replace(bond=None): each for each in pods}.values():
        if trial.fit.best(each) is None:
            nodes = int(np.count_nonzero(trial.cluster.nodes.present))
            return Reason(Cause.NO_ROOM, "", len(pods), 0, nodes, trial.fit.obstacles(each))
    return reason
