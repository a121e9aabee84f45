"""No pod or seat breaks a required rule about other pods, its own or theirs.

Each is judged in its turn, against the real pods and those that the round put down before it.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterator

from reckon.engine import filters
from reckon.engine.invariants.changes import Changes
from reckon.events.decisions import Held
from reckon.events.neighbours import (
    ANY_ADDRESS,
    HostPort,
    NeighbourRules,
    Selection,
    Spread,
    Waiver,
)
from reckon.events.observations import NodeSeen, PodSeen
from reckon.events.values import Constraints
from reckon.projections.cluster import Cluster
from reckon.projections.matching import selects
from reckon.projections.neighbours.census import Resident
from reckon.projections.workloads import Pod

Located = tuple[Resident, NodeSeen]


def violations(cluster: Cluster, changes: Changes) -> Iterator[str]:
    if not (cluster.census.ruled and (changes.placed or changes.granted)):
        return
    scene = _Scene(cluster, ())
    for each in changes.placements:
        if broken := scene.add(cluster.pods[each.pod.uid].seen, each.node):
            yield f"pod {each.pod.namespace}/{each.pod.name} on {each.node} breaks {broken}"
    # Nothing says whether these came before the placements or after, so each stands alone.
    if changes.granted:
        scene = _Scene(cluster, (), in_order=False)
    for seat in (seat for grant in changes.granted for seat in grant.seats):
        if seat.likeness and (broken := scene.add(seat.likeness, seat.node)):
            yield f"seat {seat.id} on {seat.node} breaks {broken}"


def once_cleared(cluster: Cluster, changes: Changes, held: Held) -> Iterator[str]:
    if not cluster.census.ruled:
        return
    scene, workload = _Scene(cluster, set(held.awaited)), cluster.workloads[held.workload]
    for each in changes.placements:
        scene.add(cluster.pods[each.pod.uid].seen, each.node)
    pods = {pod.seen.name: pod.seen for pod in workload.pending.values() if not workload.ticket}
    for seat in held.seats:
        who = pods.get(seat.id) or seat.likeness
        if who and (broken := scene.add(who, seat.node)):
            yield f"seat {seat.id} on {seat.node} breaks {broken}"


class _Scene:
    def __init__(self, cluster: Cluster, gone: Collection[str], in_order: bool = True) -> None:
        self._cluster = cluster
        self._gone = gone
        self._in_order = in_order
        self._added: list[Located] = []
        self._selected: dict[Selection, list[Located]] = {}
        self._spread_over: dict[Hashable, dict[str, str]] = {}
        self._shunned: dict[tuple[str, str], set[Selection]] = defaultdict(set)  # By node label.
        self._ports: dict[str, list[HostPort]] = defaultdict(list)
        uids = (who.uid for who in cluster.census.ruled.values() if isinstance(who, PodSeen))
        for located in filter(None, (self._locate(cluster.pods[uid]) for uid in uids)):
            self._note_rules(*located)

    def add(self, who: Resident, node_name: str) -> str:
        """Returns the first rule that this breaks."""
        node = self._cluster.nodes.get(node_name)
        if node is None or node.seen is None:
            return ""
        broken = next(self._broken(who, node.seen), "")
        self._added.append((who, node.seen))
        self._note_rules(who, node.seen)
        return broken

    def _note_rules(self, who: Resident, node: NodeSeen) -> None:
        if rules := who.neighbours:
            self._ports[node.name] += rules.ports
            for term in (each for each in rules.anti_affinity if each.topology_key in node.labels):
                self._shunned[term.topology_key, node.labels[term.topology_key]].add(term.pods)

    def _broken(self, who: Resident, node: NodeSeen) -> Iterator[str]:
        rules, waived = who.neighbours or NeighbourRules(), self._cluster.now.settings.waived
        if Waiver.AFFINITY not in waived:
            if self._is_repelled(who, node):
                yield "another pod's anti-affinity"
            for term in rules.anti_affinity:
                if any(_share(term.topology_key, node, at) for _, at in self._pods(term.pods)):
                    yield "its anti-affinity"
            if rules.affinity and self._in_order and not self._is_anchored(who, rules, node):
                yield "its affinity"
        if Waiver.PORTS not in waived and rules.ports and self._clashes(rules, node):
            yield "a host port"
        for spread in rules.spreads if Waiver.SPREAD not in waived else ():
            if spread.topology_key not in node.labels or (
                isinstance(who, PodSeen) and self._skew(who, rules, spread, node) > spread.max_skew
            ):
                yield f"its spread over {spread.topology_key}"

    def _is_repelled(self, who: Resident, node: NodeSeen) -> bool:
        shunned = (each for label in node.labels.items() for each in self._shunned.get(label, ()))
        return any(self._selects(each, who) for each in shunned)

    def _clashes(self, rules: NeighbourRules, node: NodeSeen) -> bool:
        return any(
            (own.port, own.protocol) == (taken.port, taken.protocol)
            and len({own.address, taken.address} - {ANY_ADDRESS}) < 2
            for taken in self._ports[node.name]
            for own in rules.ports
        )

    def _is_anchored(self, who: Resident, rules: NeighbourRules, node: NodeSeen) -> bool:
        def matches(pod: Resident) -> bool:
            return all(self._selects(term.pods, pod, certain=True) for term in rules.affinity)

        keys = {term.topology_key for term in rules.affinity}
        hosts = [at for other, at in self._pods(rules.affinity[0].pods) if matches(other)]
        if not any(keys & at.labels.keys() for at in hosts):
            return matches(who) and keys <= node.labels.keys()
        return all(any(_share(key, node, at) for at in hosts) for key in keys)

    def _skew(self, pod: PodSeen, rules: NeighbourRules, spread: Spread, node: NodeSeen) -> int:
        domain_of = self._domains(pod.constraints, rules, spread)
        counts = Counter(dict.fromkeys(domain_of.values(), 0))
        for other, at in self._pods(spread.pods):
            if at.name in domain_of and not (isinstance(other, PodSeen) and other.terminating):
                counts[domain_of[at.name]] += 1
        least = min(counts.values(), default=0) if len(counts) >= spread.min_domains else 0
        return counts[node.labels[spread.topology_key]] + self._selects(spread.pods, pod) - least

    def _domains(self, pod: Constraints, rules: NeighbourRules, spread: Spread) -> dict[str, str]:
        """Of the nodes that count, by their names."""
        keys = frozenset(each.topology_key for each in rules.spreads)
        asked = pod, keys, spread.topology_key, spread.honours_affinity, spread.honours_taints
        if asked not in self._spread_over:
            self._spread_over[asked] = {
                each.name: each.labels[spread.topology_key]
                for each in filter(None, (node.seen for node in self._cluster.nodes))
                if keys <= each.labels.keys()
                and not (spread.honours_affinity and filters.selector(pod, each))
                and not (spread.honours_affinity and filters.affinity(pod, each))
                and not (spread.honours_taints and filters.taints(pod, each))
            }
        return self._spread_over[asked]

    def _pods(self, selection: Selection) -> list[Located]:
        if selection not in self._selected:
            pods = (p for p in self._cluster.pods.values() if self._selects(selection, p.seen))
            self._selected[selection] = list(filter(None, map(self._locate, pods)))
        added = [each for each in self._added if self._selects(selection, each[0])]
        return self._selected[selection] + added

    def _selects(self, selection: Selection, who: Resident, certain: bool = False) -> bool:
        return selects(selection, who, self._cluster.census.namespaces.get(who.namespace), certain)

    def _locate(self, pod: Pod) -> Located | None:
        room = None if pod.seen.uid in self._gone else pod.room
        node = self._cluster.nodes.get(room.node) if room else None
        return (pod.seen, node.seen) if node and node.seen else None


def _share(key: str, one: NodeSeen, other: NodeSeen) -> bool:
    return key in one.labels and one.labels[key] == other.labels.get(key)
