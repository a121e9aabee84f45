"""HyperNodes as a tree. One that is wrong is left out, and the others stand."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from reckon.engine.topology.patterns import Patterns
from reckon.engine.topology.trees import Level, Tree
from reckon.events.topology import HyperNodeSeen, Members
from reckon.events.values import Operator, Requirement
from reckon.projections.matching import meets_all
from reckon.projections.nodes import Nodes

MOST_TIERS = 16


class Tiers:
    """The level of a tier has the HyperNodes up to that tier that no other such one contains."""

    def __init__(
        self, nodes: Nodes, hyper_nodes: Mapping[str, HyperNodeSeen], patterns: Patterns
    ) -> None:
        self._seen = {node.name: node.seen for node in nodes if node.seen}
        self._hyper_nodes = hyper_nodes
        self._patterns = patterns
        self._labelled: dict[str, dict[str | None, list[str]]] = {}
        asked = {each.pattern for own in hyper_nodes.values() for each in own.members}
        patterns.update(asked - {""}, {*self._seen, *hyper_nodes})

        self.top = max((each.tier for each in hyper_nodes.values()), default=None)
        self.numbers = sorted({each.tier for each in hyper_nodes.values()})[:MOST_TIERS][::-1]
        self.members: dict[str, set[str]] = {}  # The nodes of each sound HyperNode.
        self.problems: dict[str, str] = {}
        self._lowest_parent: dict[str, int] = {}
        for each in sorted(hyper_nodes.values(), key=lambda each: (each.tier, each.name)):
            if problem := self._problem(each):
                self.problems[each.name] = problem
            else:
                self.members[each.name] = self._gather(each)
        rows = {node.name: node.row for node in nodes}
        levels = [Level(self._domains(tier, rows), len(nodes.rows)) for tier in self.numbers]
        self.tree = Tree(levels, nodes.present.copy())

    def named(self, tier_name: str) -> int | None:
        tiers = (each.tier for each in self._hyper_nodes.values() if each.tier_name == tier_name)
        return min(tiers, default=None)

    def _problem(self, own: HyperNodeSeen) -> str:
        if own.problem:
            return own.problem
        if own.tier > self.numbers[0]:
            return f"there can be only {MOST_TIERS} tiers"
        for each in own.members:
            if each.pattern and self._patterns.matches[each.pattern] is None:
                return f"its pattern `{each.pattern[:60]}` is not a valid regular expression"
            # Every cycle has such a step, so this is all that it takes to break one.
            child = self._hyper_nodes.get(each.name) if each.nested else None
            if child and child.tier >= own.tier:
                return f"its member {child.name} is not of a lower tier"
        return ""

    def _gather(self, own: HyperNodeSeen) -> set[str]:
        found: set[str] = set()
        for each in own.members:
            for name in self._selected(each):
                if not each.nested:
                    found.add(name)
                elif name in self.members and self._hyper_nodes[name].tier < own.tier:
                    found |= self.members[name]
                    self._lowest_parent.setdefault(name, own.tier)
        return {name for name in found if name in self._seen}

    def _selected(self, members: Members) -> Iterable[str]:
        if members.labels is not None:
            names = self._narrowed(members.labels)
            return (name for name in names if meets_all(self._seen[name].labels, members.labels))
        if members.pattern:
            return self._patterns.matches[members.pattern] or ()
        return (members.name,)

    def _narrowed(self, selector: tuple[Requirement, ...]) -> Iterable[str]:
        """Spares each of hundreds of HyperNodes a look at each of thousands of nodes."""
        first = next((each for each in selector if each.operator is Operator.IN), None)
        if first is None:
            return self._seen
        if first.key not in self._labelled:
            self._labelled[first.key] = defaultdict(list)
            for name, node in self._seen.items():
                self._labelled[first.key][node.labels.get(first.key)].append(name)
        return [name for value in first.values for name in self._labelled[first.key][value]]

    def _domains(self, tier: int, rows: Mapping[str, int]) -> dict[tuple[str, ...], list[int]]:
        return {
            (name,): [rows[node] for node in members]
            for name, members in self.members.items()
            if self._hyper_nodes[name].tier <= tier < self._lowest_parent.get(name, tier + 1)
        }
