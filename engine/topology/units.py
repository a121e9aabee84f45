"""Which pods start together. A subgroup or a slice is one unit, and any other pod is its own."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from reckon.engine.gang_search import Missing
from reckon.engine.topology.roster import Roster
from reckon.events.reasons import Cause, Reason
from reckon.events.topology import Subgroup
from reckon.projections.demand import Candidate
from reckon.projections.topology.asks import SubgroupId, rank_order, subgroup_of
from reckon.projections.workloads import PLACED, Pod, Shortfall, Workload


class Unit(NamedTuple):
    pods: list[Candidate]  # What it takes to make it whole.
    more: list[Candidate]  # A subgroup's pods beyond its size.
    policy: int | None  # Set if it is a subgroup that is not whole yet.
    started: bool
    refusal: Reason | None  # Why it cannot start, whatever room there is.


def units_of(roster: Roster, candidates: Sequence[Candidate]) -> list[Unit]:
    grouped: dict[Hashable, list[Candidate]] = {}
    for each in candidates:
        grouped.setdefault(roster.ties[each.pod.seen.uid].unit or each.pod, []).append(each)
    return [unit for key, pods in grouped.items() for unit in _units(roster, key, pods)]


def _units(roster: Roster, key: Hashable, pods: list[Candidate]) -> Iterator[Unit]:
    placed = roster.footing.units[key]
    if not isinstance(key, SubgroupId):
        yield Unit(pods, [], None, placed > 0, None)
        return
    policy = _policies(roster.workload)[key.policy]
    lacking = policy.size - placed
    if lacking <= 0:
        yield from (Unit([each], [], None, True, None) for each in pods)
        return
    name = "/".join((policy.name, *key.values))
    short = Reason(Cause.SHORT_SUBGROUP, name, policy.size, placed + len(pods))
    refusal = short if len(pods) < lacking else None
    yield Unit(pods[:lacking], pods[lacking:], key.policy, placed > 0, refusal)


def choose(roster: Roster, units: Sequence[Unit], short: Shortfall) -> list[Unit] | Reason:
    """The first units that make up the minimum: of subgroups, of each role, and in all."""
    missing, owed = Missing(short), subgroups_owed(roster.workload, roster.footing.units)
    chosen: list[Unit] = []
    rest: list[Unit] = []

    def take(unit: Unit) -> None:
        chosen.append(unit)
        rest.extend(Unit([each], [], None, True, None) for each in unit.more)
        for each in unit.pods:
            missing.count(each, 1)

    for unit in (unit for unit in units if not unit.refusal):
        if unit.policy is not None and owed[unit.policy] > 0:
            owed[unit.policy] -= 1
            take(unit)
        else:
            rest.append(unit)
    for unit in rest:  # Which grows meanwhile.
        if any(map(missing.helped_by, unit.pods)):
            take(unit)
    if not +owed and missing.pods <= 0 and not +missing.roles:
        return chosen
    return _too_few(roster.workload, units, +owed, short.pods - missing.pods)


def _too_few(workload: Workload, units: Sequence[Unit], owed: Counter[int], found: int) -> Reason:
    for unit in units:
        if unit.refusal and (unit.policy in owed or not owed):
            return unit.refusal
    if not owed:
        return Reason(Cause.TOO_FEW_PODS, "", workload.minimum.count, workload.placed + found)
    index, lacking = min(owed.items())
    policy = _policies(workload)[index]
    return Reason(Cause.TOO_FEW_SUBGROUPS, policy.name, policy.minimum, policy.minimum - lacking)


def subgroups_owed(workload: Workload, placed: Counter[Hashable]) -> Counter[int]:
    """How many more whole subgroups each policy calls for, given how many pods each unit has."""
    policies = _policies(workload)
    owed = Counter({index: policy.minimum for index, policy in enumerate(policies)})
    for key, count in placed.items():
        if isinstance(key, SubgroupId) and count >= policies[key.policy].size:
            owed[key.policy] -= 1
    return owed


def eviction_units(workload: Workload) -> list[list[Pod]] | None:
    """What a gang with subgroups can lose and keep its minimum, each part whole, last first.

    Any leading run of them can go. A pod in no subgroup is a part by itself.
    """
    policies = _policies(workload)
    if not policies:
        return None
    parts: dict[Hashable, list[Pod]] = {}
    for pod in sorted(workload.in_stage(*PLACED), key=rank_order):
        parts.setdefault(subgroup_of(workload.group, pod.seen) or pod, []).append(pod)
    owed = subgroups_owed(workload, Counter({key: len(pods) for key, pods in parts.items()}))
    roles = Counter(pod.seen.membership.role for pod in chain(*parts.values()))
    spare = []
    for key, pods in reversed(parts.items()):
        going = [pod for pod in pods if pod.room]
        left = roles - Counter(pod.seen.membership.role for pod in going)
        minimum = workload.minimum
        if left.total() < minimum.count or any(left[r.role] < r.count for r in minimum.roles):
            continue
        if isinstance(key, SubgroupId) and len(pods) >= policies[key.policy].size:
            if owed[key.policy] >= 0:
                continue
            owed[key.policy] += 1
        roles = left
        spare += [going] if going else []
    return spare


def _policies(workload: Workload) -> tuple[Subgroup, ...]:
    return workload.group.subgroups if workload.group else ()
