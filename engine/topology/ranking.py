"""Which domain to try next, from the room that counting promises; and what to say if none did.

`needed` pods must fit now. `wanted` includes those of their fellows that are to follow.
"""

from collections.abc import Iterator, Mapping

import numpy as np

from reckon.engine.topology.atlas import Ladder
from reckon.events.reasons import Cause, Obstacle, Reason
from reckon.projections.nodes import Column

TRIES = 8  # Of the tightest domains of a level, and as many of the roomiest.


def best_first(
    ladder: Ladder, rooms: Mapping[int, Column], needed: int, wanted: int
) -> Iterator[tuple[int, int]]:
    """Levels and their domains, some more than once. Counts can promise too much, and tight
    domains are where they do, so the roomiest get a turn too."""
    for depth in ladder.rungs:
        room = rooms[depth]
        enough = np.flatnonzero(room >= wanted)
        for order in (room[enough], -room[enough]):
            yield from ((depth, int(each)) for each in _first(enough, order))
    if wanted > needed:
        for depth in ladder.rungs[::-1] if ladder.required else ladder.rungs:
            enough = np.flatnonzero((rooms[depth] >= needed) & (rooms[depth] < wanted))
            yield from ((depth, int(each)) for each in _first(enough, -rooms[depth][enough]))


def _first(domains: Column, order: Column) -> Column:
    return domains[np.argsort(order, kind="stable")[:TRIES]]


def next_subdomain(room: Column, fellows: Column, needed: int, wanted: int) -> int:
    """One that has their fellows; or the tightest for them all; or the roomiest."""
    near = np.where(room > 0, fellows, 0)
    if near.any():
        return int(near.argmax())
    enough = np.flatnonzero(room >= max(needed, wanted))
    return int(enough[room[enough].argmin()] if len(enough) else room.argmax())


def no_domain(
    ladder: Ladder, rooms: Mapping[int, Column], tried: Mapping[tuple[int, int], int], needed: int
) -> Reason:
    """`tried` has how many pods really fitted, where that is known."""
    notes = tuple(Obstacle(text, 0) for text in ladder.left_out)
    if not ladder.rungs or not len(rooms[ladder.rungs[-1]]):
        return Reason(Cause.NO_DOMAIN, ladder.words, needed, obstacles=notes)
    widest = ladder.rungs[-1]
    room = rooms[widest].copy()
    for (depth, domain), found in tried.items():
        if depth == widest:
            room[domain] = found
    cause = Cause.DOMAINS_UNTRIED if (room >= needed).any() else Cause.NO_DOMAIN
    best = int(np.where(room < needed, room, -1).argmax())
    name = ladder.tree.levels[widest].names[best]
    found = min(int(room[best]), needed - 1)
    return Reason(cause, ladder.words, needed, found, obstacles=notes, domain=name)
