"""Which pods of a workload must, or would like to, share a domain.

A pod's ties run inwards: its gang, its subgroup, its role or company, its slices.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from typing import NamedTuple

from reckon.events.observations import GroupSeen
from reckon.events.topology import TopologyRequest
from reckon.projections.topology.asks import SubgroupId, rank_order, subgroup_of
from reckon.projections.workloads import Pod


class Tie(NamedTuple):
    key: Hashable  # Equal for the pods that it holds together.
    request: TopologyRequest
    layer: int | None = None  # It is a slice of this layer, and not the request's own level.

    @property
    def required(self) -> bool:
        return self.layer is not None or self.request.required

    @property
    def level(self) -> str:
        return self.request.level if self.layer is None else self.request.slices[self.layer].level


class Ties(NamedTuple):
    """All that holds one pod."""

    chain: tuple[Tie, ...]
    subgroup: SubgroupId | None

    @property
    def unit(self) -> Hashable | None:
        """The subgroup or the widest slice that it starts together with."""
        return self.subgroup or next((tie.key for tie in self.chain if tie.layer == 0), None)


def ties_of(group: GroupSeen | None, pods: Iterable[Pod]) -> dict[str, Ties]:
    """By UID. Slices are cut from these pods, so they must include those that are placed."""
    found: dict[str, Ties] = {}
    ranks: Counter[Hashable] = Counter()
    for pod in sorted(pods, key=rank_order):
        seen, chain = pod.seen, []
        subgroup = subgroup_of(group, seen)
        if group and group.topology:
            chain.append(Tie("gang", group.topology))
        if group and subgroup and (request := group.subgroups[subgroup.policy].topology):
            chain.append(Tie(subgroup, request))
        if seen.topology:
            alike = seen.membership.role, seen.topology
            chain += _own_ties(*alike, ranks[alike])
            ranks[alike] += 1
        found[seen.uid] = Ties(tuple(chain), subgroup)
    return found


def _own_ties(role: str, request: TopologyRequest, rank: int) -> Iterator[Tie]:
    if request.level or request.tree or request.tiered:
        fellows = ("company", request.company) if request.company else ("role", role)
        yield Tie((fellows, request.level, request.tier, request.required, request.tree), request)
    for layer, slicing in enumerate(request.slices):
        yield Tie((role, request, layer, rank // slicing.size), request, layer)
