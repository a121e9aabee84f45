"""Putting tied pods on nodes: all of them, or none.

Three steps call each other, from the outermost tie inwards. `settle` finds one tie's domain: counts
rank them all, and a few are tried for real. `inside` fills a domain with the pods and ties that it
is to hold. `descend` deals those out, in rank order, to as few of its subdomains as it can.
"""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain

import numpy as np
from msgspec.structs import replace

from reckon.engine.gang import place_gang
from reckon.engine.topology.atlas import Ladder
from reckon.engine.topology.ranking import TRIES, best_first, next_subdomain, no_domain
from reckon.engine.topology.room import Link, Member, Room
from reckon.engine.topology.roster import Roster
from reckon.engine.topology.trees import Tree
from reckon.engine.trial import Trial
from reckon.events.reasons import Cause, Reason
from reckon.projections.nodes import Column, Mask
from reckon.projections.workloads import Shortfall

# Placements that may be undone before only first choices are tried: these, and more for each pod.
SPARE_STEPS, STEPS_PER_POD = 1_000, 4

Item = list[Member]
"""The pods of one tie, or one pod that has no tie left."""


class Arrangement:
    def __init__(self, trial: Trial, roster: Roster, members: Sequence[Member]) -> None:
        self._trial = trial
        self._roster = roster
        self._members = members
        self._start = len(trial.placements)
        self._steps_left = SPARE_STEPS + STEPS_PER_POD * len(members)

    def run(self, within: Mask) -> Reason | None:
        reason = self._one_by_one(_items(self._members), within)
        if reason and reason.cause in (Cause.NO_ROOM, Cause.GAVE_UP):
            return replace(reason, needed=len(self._members), found=reason.placed, placed=0)
        return reason

    def _settle(self, item: Item, within: Mask) -> Reason | None:
        link = item[0].links[0]
        ladder = link.ladder
        members = [member._replace(links=member.links[1:]) for member in item]
        within = within & ladder.eligible
        if not ladder.rungs and not ladder.required:
            return self._one_by_one(_items(members), within)
        home = self._home(link)
        if home is not None:
            return self._join(link, members, within, home)
        if ladder.required or not self._fellows(link).any():
            refused = self._climb(link, members, within)
            if refused is None or ladder.required:
                return refused
        if Room(self._trial.fit, members, within, ladder.tree).hopeless:
            return self._one_by_one(_items(members), within)  # Only to learn the reason.
        return self._inside(link, members, within, -1)

    def _home(self, link: Link) -> int | None:
        """The domain to which a required tie is bound already: the one with most of its pods."""
        if not (link.ladder.required and link.ladder.rungs):
            return None
        counts = link.ladder.tree.levels[link.ladder.target].totals(self._fellows(link))
        return int(counts.argmax()) if counts.any() else None

    def _join(self, link: Link, members: Item, within: Mask, home: int) -> Reason | None:
        ladder = link.ladder
        level = ladder.tree.levels[ladder.target]
        reason = self._inside(link, members, within & level.nodes(home), ladder.target)
        if reason is None or reason.cause is Cause.DOMAIN_FULL:
            return reason
        found = reason.placed - self._placed
        return Reason(
            Cause.DOMAIN_FULL, ladder.words, len(members), found, domain=level.names[home]
        )

    def _climb(self, link: Link, members: Item, within: Mask) -> Reason | None:
        ladder, needed = link.ladder, len(members)
        room = Room(self._trial.fit, members, within, ladder.tree)
        rooms = {depth: room.at(depth) for depth in ladder.rungs}
        tried: dict[tuple[int, int], int] = {}  # With the number of pods that did fit.
        for depth, domain in best_first(ladder, rooms, needed, self._waiting(link)):
            if tried and self._steps_left <= 0:
                break
            if (depth, domain) not in tried:
                nodes = within & ladder.tree.levels[depth].nodes(domain)
                reason = self._inside(link, members, nodes, depth)
                if reason is None:
                    return None
                tried[depth, domain] = reason.placed - self._placed
        return replace(no_domain(ladder, rooms, tried, needed), placed=self._placed)

    def _inside(self, link: Link, members: Item, within: Mask, depth: int) -> Reason | None:
        """`within` is a domain at `depth`, or at -1 all that the tie may spread over."""
        mark, items = len(self._trial.placements), _items(members)
        bound = [item for item in items if self._is_bound(item)]
        free = [item for item in items if not self._is_bound(item)]
        depths = range(depth + 1, _deepest(link.ladder.tree, free) + 1)
        if not self._in_order(bound, within) and not self._descend(link, free, within, depths):
            return None
        # Rank order and few subdomains are only wishes.
        self._undo(mark)
        return self._one_by_one(items, within)

    def _descend(self, link: Link, items: list[Item], within: Mask, depths: range) -> list[Item]:
        """Returns the items that it found no room for."""
        if not items or not depths:
            return self._in_order(items, within)
        tree, depth = link.ladder.tree, depths[0]
        level = tree.levels[depth]
        room = Room(self._trial.fit, [*chain(*items)], within, tree, wishes=True).at(depth)
        fellows = level.totals(np.where(within, self._fellows(link), 0))
        size = len(items[0]) if len({*map(_likeness, items)}) == 1 else None
        misses = 0
        while items and misses < TRIES and room.any():
            domain = next_subdomain(room, fellows, sum(map(len, items)), self._waiting(link))
            count = int(room[domain]) // size if size else len(items)
            given, room[domain] = items[:count], 0
            left = self._descend(link, given, within & level.nodes(domain), depths[1:])
            misses += len(left) == len(given)
            items = left + items[count:]
        return self._in_order(items, within)

    def _in_order(self, items: list[Item], within: Mask) -> list[Item]:
        """Places each that fits, and returns the others."""
        left: list[Item] = []
        unfit: set[Hashable] = set()
        for item in items:
            if _likeness(item) in unfit or not self._place(item, within):
                left.append(item)
                unfit.add(_likeness(item))
        return left

    def _place(self, item: Item, within: Mask) -> bool:
        if item[0].links:
            return self._settle(item, within) is None
        if spot := self._trial.fit.best(item[0].candidate, within):
            self._trial.place(spot.placement, item[0].candidate)
        return spot is not None

    def _one_by_one(self, items: list[Item], within: Mask) -> Reason | None:
        """Hardest first, and loose pods last, by the gang search. A reason has its `placed`."""
        mark, reason = len(self._trial.placements), None
        for item in sorted((item for item in items if item[0].links), key=self._ease):
            if reason := self._settle(item, within):
                break
        loose = [item[0].candidate for item in items if not item[0].links]
        if loose and not reason:
            with confined(self._trial, within):
                reason = place_gang(self._trial, loose, Shortfall(len(loose), ()))
            reason = reason and replace(reason, placed=self._placed + reason.found)
        if reason:
            reason = replace(reason, placed=max(reason.placed, self._placed))
            self._undo(mark)
        return reason

    def _ease(self, item: Item) -> tuple[bool, bool, int]:
        required = any(link.ladder.required for link in item[0].links)
        return not self._is_bound(item), not required, -len(item)

    def _is_bound(self, item: Item) -> bool:
        """Whether pods that are placed have a say in where it goes."""
        links = item[0].links
        return bool(links and self._followed().footing.nodes.get(links[0].key))

    def _fellows(self, link: Link) -> Column:
        """How many of the tie's pods each node has."""
        nodes = self._trial.cluster.nodes
        counts = np.zeros(len(nodes.rows), np.int64)
        for name, count in self._followed().footing.nodes[link.key].items():
            if node := nodes.get(name):
                counts[node.row] = count
        return counts

    def _waiting(self, link: Link) -> int:
        """The tie's pods that have no node, whether or not they are being placed now."""
        return self._followed().waiting[link.key]

    def _followed(self) -> Roster:
        self._roster.follow(self._trial)
        return self._roster

    @property
    def _placed(self) -> int:
        return len(self._trial.placements) - self._start

    def _undo(self, mark: int) -> None:
        self._steps_left -= 1 + len(self._trial.placements) - mark
        self._trial.roll_back(mark)


@contextmanager
def confined(trial: Trial, nodes: Mask) -> Iterator[None]:
    """Rolling back to the present makes the trial forget its last node, which it reuses unasked."""
    trial.roll_back(len(trial.placements))
    with trial.fit.confined(nodes):
        yield
    trial.roll_back(len(trial.placements))


def _items(members: Sequence[Member]) -> list[Item]:
    items: dict[Hashable, Item] = {}
    for index, member in enumerate(members):
        items.setdefault(member.links[0].key if member.links else index, []).append(member)
    return list(items.values())


def _likeness(item: Item) -> Hashable:
    return tuple(member.kind for member in item)


def _deepest(tree: Tree, items: list[Item]) -> int:
    """The narrowest level among whose domains these items can be dealt out whole."""
    ladders: list[Ladder] = [item[0].links[0].ladder for item in items if item[0].links]
    targets = (each.target if each.tree is tree else -1 for each in ladders)
    return min(targets, default=len(tree.levels) - 1)
