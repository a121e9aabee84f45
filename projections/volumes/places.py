"""Which nodes reach which storage, looked up in both directions.

With a local disk on every node there are as many reaches as nodes, so neither lookup may try
them all. Nearly every reach names the values of one label, and is found by those: its *anchors*.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Generic, TypeVar

from reckon.events.observations import NodeSeen
from reckon.events.values import NodeTerm, Operator, Requirement
from reckon.events.volumes import (
    MANY_NODES,
    StorageClassSeen,
    StorageNodeSeen,
    Vicinity,
    VolumeRequest,
)
from reckon.projections.matching import node_matches
from reckon.projections.nodes import Nodes

T = TypeVar("T")

_ZONE, _REGION = "topology.kubernetes.io/zone", "topology.kubernetes.io/region"
# Each with the label that stands in for it on a node.
ZONE_LABELS = {
    "failure-domain.beta.kubernetes.io/zone": _ZONE,
    "failure-domain.beta.kubernetes.io/region": _REGION,
    _ZONE: _ZONE,
    _REGION: _REGION,
}
_NAME = ""  # As the key of an anchor. No label has it.
_Anchor = tuple[str, str]


def reaches(node: NodeSeen, reach: Vicinity) -> bool:
    labels = node.labels
    if reach.terms and not any(node_matches(node.name, labels, term) for term in reach.terms):
        return False
    if not reach.zones or labels.keys().isdisjoint(ZONE_LABELS):
        return True
    return all(labels.get(z.key, labels.get(ZONE_LABELS[z.key])) in z.values for z in reach.zones)


def only(node: str) -> Vicinity:
    return Vicinity((NodeTerm(fields=(Requirement("metadata.name", Operator.IN, (node,)),)),))


def topology_keys(
    of_class: StorageClassSeen, drivers: StorageNodeSeen | None
) -> tuple[str, ...] | None:
    """The labels by which its provisioner tells where a node is, if it has said."""
    name = of_class.provisioner.driver if of_class.provisioner else None
    own = (each for each in (drivers.drivers if drivers else ()) if each.name == name)
    return next((each.topology_keys for each in own), None)


def sharing(keys: tuple[str, ...], labels: Mapping[str, str]) -> Vicinity:
    """The nodes that have the same values of these labels."""
    same = tuple(Requirement(key, Operator.IN, (labels[key],)) for key in keys if key in labels)
    return Vicinity((NodeTerm(same),) if same else ())


def expected_reach(
    request: VolumeRequest,
    of_class: StorageClassSeen,
    node: str,
    labels: Mapping[str, str],
    drivers: StorageNodeSeen | None,
) -> Vicinity:
    """Where pods can share a volume that is yet to be provisioned for this node."""
    keys = topology_keys(of_class, drivers)
    if keys != () and not any(mode in MANY_NODES for mode in request.modes):
        return only(node)
    return sharing(keys, labels) if keys else of_class.reach


def _anchors(reach: Vicinity) -> set[_Anchor]:
    """Every node that reaches it has one of these, unless there are none."""
    found = set()
    for term in reach.terms:
        named = ((_NAME, each) for each in term.fields)
        labelled = ((each.key, each) for each in term.labels)
        listing = [pair for pair in (*named, *labelled) if pair[1].operator is Operator.IN]
        if not listing:
            return set()
        key, requirement = listing[0]
        found |= {(key, value) for value in requirement.values}
    return found


def _value(node: NodeSeen, key: str) -> str | None:
    return node.name if key == _NAME else node.labels.get(key)


class ByPlace(Generic[T]):
    """Things with a UID, in one pool for each reach."""

    def __init__(self) -> None:
        self.pools: dict[Vicinity, dict[str, T]] = {}
        self._anchored: dict[str, dict[str, set[Vicinity]]] = {}
        self._loose: set[Vicinity] = set()

    def add(self, reach: Vicinity, uid: str, thing: T) -> None:
        self.pools.setdefault(reach, {})[uid] = thing
        for key, value in (anchors := _anchors(reach)):
            self._anchored.setdefault(key, {}).setdefault(value, set()).add(reach)
        if not anchors:
            self._loose.add(reach)

    def remove(self, reach: Vicinity, uid: str) -> None:
        del self.pools[reach][uid]
        if self.pools[reach]:
            return
        del self.pools[reach]
        self._loose.discard(reach)
        for key, value in _anchors(reach):
            by_value = self._anchored[key]
            by_value[value].remove(reach)
            if not by_value[value]:
                del by_value[value]
            if not by_value:
                del self._anchored[key]

    def at(self, node: NodeSeen) -> frozenset[Vicinity]:
        """The pools that this node reaches."""
        near = set(self._loose)
        for key, by_value in self._anchored.items():
            near.update(by_value.get(_value(node, key) or "", ()))
        return frozenset(reach for reach in near if reaches(node, reach))


class Locator:
    """Finds the nodes of a reach. It is a cache, and follows the nodes' journal."""

    def __init__(self, nodes: Nodes) -> None:
        self._nodes = nodes
        self._position = 0
        self._names: dict[str, dict[str | None, set[str]]] = {}  # May have some that have left.

    def within(self, reach: Vicinity) -> Iterator[NodeSeen]:
        """In no order."""
        suspects = self.suspects(reach)
        nodes = self._nodes.rows if suspects is None else map(self._nodes.get, suspects)
        return (node.seen for node in nodes if node and node.seen and reaches(node.seen, reach))

    def suspects(self, reach: Vicinity) -> set[str] | None:
        """No other nodes reach it. None if any may."""
        anchors = _anchors(reach)
        if not anchors:
            return None
        self._catch_up()
        return set().union(*(self._by_value(key).get(value, ()) for key, value in anchors))

    def is_narrow(self, reach: Vicinity, most: int) -> bool:
        self._catch_up()
        counts = [len(self._by_value(key).get(value, ())) for key, value in _anchors(reach)]
        return bool(counts) and sum(counts) <= most

    def _by_value(self, key: str) -> dict[str | None, set[str]]:
        if key not in self._names:
            self._names[key] = defaultdict(set)
            for node in self._nodes.rows:
                if node and node.seen:
                    self._names[key][_value(node.seen, key)].add(node.name)
        return self._names[key]

    def _catch_up(self) -> None:
        journal = self._nodes.journal
        changed, self._position = journal.since(self._position), journal.position
        if changed is None:
            self._names.clear()
        for node in map(self._nodes.get, changed or ()):
            if node is None or node.seen is None:
                self._names.clear()
                return
            for key, by_value in self._names.items():
                by_value[_value(node.seen, key)].add(node.name)
