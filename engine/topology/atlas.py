"""From the words of a request to the levels of a tree. Trees are kept until the cluster changes."""

from collections.abc import Sequence
from dataclasses import dataclass
from weakref import WeakKeyDictionary, proxy

from reckon.engine.topology.patterns import Patterns
from reckon.engine.topology.tiers import Tiers
from reckon.engine.topology.trees import Tree, label_tree
from reckon.events.topology import TopologyRequest
from reckon.projections.cluster import Cluster
from reckon.projections.nodes import Mask
from reckon.projections.topology.ties import Tie

KEPT_TREES = 64
KEPT_LADDERS = 1_024


@dataclass(eq=False)
class Ladder:
    """Where a tie's pods may go."""

    tree: Tree
    eligible: Mask
    rungs: Sequence[int] = ()  # The levels at which to look for one domain, narrowest first.
    target: int = -1  # The level that was asked for, if the tree has it.
    required: bool = False  # Otherwise its pods spread when the rungs run out.
    words: str = ""  # What to call one of its domains.
    left_out: tuple[str, ...] = ()  # Sentences about what is missing from the tree.
    problem: str = ""  # A sentence, if the request makes no sense in this cluster.


class Atlas:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster: Cluster = proxy(cluster)
        self._patterns = Patterns()
        self._edition: tuple[int, ...] = ()
        self._tiers: Tiers | None = None
        self._trees: dict[tuple[str, ...], Tree] = {}
        self._ladders: dict[tuple[TopologyRequest, int | None], Ladder] = {}

    def catch_up(self) -> None:
        nodes = self._cluster.nodes
        edition = nodes.journal.position, len(nodes.rows), self._cluster.topology.version
        crowded = len(self._trees) > KEPT_TREES or len(self._ladders) > KEPT_LADDERS
        if edition != self._edition or crowded:
            self._edition, self._tiers, self._trees, self._ladders = edition, None, {}, {}

    @property
    def tiers(self) -> Tiers:
        if self._tiers is None:
            cluster = self._cluster
            self._tiers = Tiers(cluster.nodes, cluster.topology.hyper_nodes, self._patterns)
        return self._tiers

    def ladder(self, tie: Tie) -> Ladder:
        key = tie.request, tie.layer
        if key not in self._ladders:
            tiered = tie.request.tiered
            self._ladders[key] = self._by_tier(tie.request) if tiered else self._by_label(tie)
        return self._ladders[key]

    def _by_tier(self, request: TopologyRequest) -> Ladder:
        """The lowest tier that will do is best, whatever is allowed."""
        tiers = self.tiers
        tier = tiers.named(request.level) if request.level else request.tier
        allowed = [at for at, each in enumerate(tiers.numbers) if tier is not None and each <= tier]
        # The cluster as a whole is the tier above the highest, once it has any.
        boundless = tier is not None and tiers.top is not None and tier > tiers.top
        required = request.required and not boundless
        rungs = allowed if required else range(len(tiers.numbers))
        left_out = [f"HyperNode {name} is left out: {why}." for name, why in tiers.problems.items()]
        if request.level and tier is None:
            left_out.insert(0, f"No HyperNode has the tier name {request.level}.")
        words, target = request.level or f"tier {tier}", min(allowed, default=-1)
        tree = tiers.tree
        return Ladder(tree, tree.complete, rungs[::-1], target, required, words, (*left_out[:3],))

    def _by_label(self, tie: Tie) -> Ladder:
        request, level = tie.request, tie.level
        labels, problem = self._labels(request)
        if labels not in self._trees:
            self._trees[labels] = label_tree(self._cluster.nodes, labels)
        tree = self._trees[labels]
        eligible = tree.complete if request.tree else self._cluster.nodes.present
        if problem or not level:
            return Ladder(tree, eligible, problem=problem)
        target = labels.index(level)
        rungs = [target] if tie.required else range(target, -1, -1)
        return Ladder(tree, eligible, rungs, target, tie.required, level)

    def _labels(self, request: TopologyRequest) -> tuple[tuple[str, ...], str]:
        """The levels of the request's tree, or why it has none."""
        trees = self._cluster.topology.trees
        asked = [each for each in (request.level, *(s.level for s in request.slices)) if each]
        if not request.tree:
            having = [tree.levels for _, tree in sorted(trees.items()) if asked[0] in tree.levels]
            best = max(having, key=lambda levels: len({*levels} & {*asked}), default=())
            return tuple(dict.fromkeys((*best, *asked))), ""
        if request.tree not in trees:
            return (), f"Topology {request.tree} does not exist."
        levels = trees[request.tree].levels
        lacking = [each for each in asked if each not in levels]
        return levels, f"Topology {request.tree} has no level {lacking[0]}." if lacking else ""


_ATLASES: WeakKeyDictionary[Cluster, Atlas] = WeakKeyDictionary()


def atlas_of(cluster: Cluster) -> Atlas:
    if cluster not in _ATLASES:
        _ATLASES[cluster] = Atlas(cluster)
    atlas = _ATLASES[cluster]
    atlas.catch_up()
    return atlas
