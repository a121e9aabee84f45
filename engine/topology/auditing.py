"""What topology demands of a round's placements, judged by labels and members, without search."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence

from reckon.engine.topology.atlas import atlas_of
from reckon.engine.topology.roster import Roster, living
from reckon.engine.topology.units import subgroups_owed
from reckon.events.decisions import Placement
from reckon.events.observations import Grouping
from reckon.projections.cluster import Cluster
from reckon.projections.topology.asks import SubgroupId, asks_topology
from reckon.projections.topology.ties import Tie
from reckon.projections.workloads import Workload


def violations(
    cluster: Cluster, workload: Workload, placements: Sequence[Placement]
) -> Iterator[str]:
    """`placements` are all of the workload's in one round."""
    own = [each for each in placements if each.pod.uid in workload.pending]
    if not asks_topology(workload.group, (workload.pending[each.pod.uid] for each in own)):
        return
    roster = Roster(workload, living(workload))
    new: dict[Hashable, tuple[Tie, set[str]]] = {}
    for each in own:
        # A ticket's slices were cut when it was admitted, from pods that may not all exist yet.
        ticket = workload.pending[each.pod.uid].seen.membership.grouping is Grouping.TICKET
        for tie in roster.ties[each.pod.uid].chain:
            if tie.required and not (ticket and tie.layer is not None):
                new.setdefault(tie.key, (tie, set()))[1].add(each.node)
    for key, (tie, nodes) in new.items():
        if not _together(cluster, tie, nodes, set(roster.footing.nodes[key])):
            level = tie.level or f"tier {tie.request.tier}"
            yield f"{workload.key} is placed outside its one domain of {level}"
    yield from _broken_subgroups(roster, Counter(roster.ties[each.pod.uid].unit for each in own))


def _together(cluster: Cluster, tie: Tie, new: set[str], old: set[str]) -> bool:
    """Whether a domain has all the new nodes and, if any domain has an old one, one of those."""
    domains: dict[str, set[str]] = defaultdict(set)
    if tie.request.tiered:
        tiers = atlas_of(cluster).tiers
        highest = tiers.named(tie.level) if tie.level else tie.request.tier
        if highest is None or tiers.top is None:
            return False
        if highest > tiers.top:
            return True
        known = cluster.topology.hyper_nodes
        domains = {name: its for name, its in tiers.members.items() if known[name].tier <= highest}
    else:
        for node in map(cluster.nodes.get, new | old):
            if node and node.seen and tie.level in node.seen.labels:
                domains[node.seen.labels[tie.level]].add(node.name)
    homes = [each for each in domains.values() if each & old]
    return any(new <= each for each in homes or domains.values())


def _broken_subgroups(roster: Roster, added: Counter[Hashable]) -> Iterator[str]:
    workload, placed = roster.workload, roster.footing.units + added
    policies = workload.group.subgroups if workload.group else ()
    for key in added:
        if isinstance(key, SubgroupId) and placed[key] < (size := policies[key.policy].size):
            yield f"a subgroup of {workload.key} gets {placed[key]} of its {size} pods"
    for index in +subgroups_owed(workload, placed) if workload.shortfall.pods else ():
        yield f"gang {workload.key} gets too few subgroups of {policies[index].name}"
