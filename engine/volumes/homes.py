"""Members that share an unbound claim. The first one's volume ties them all to where it reaches."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from reckon.engine.fit import Fit
from reckon.events.volumes import Vicinity
from reckon.projections.demand import Candidate
from reckon.projections.nodes import Mask

MOST_HOMES = 16


def homes(fit: Fit, gang: Sequence[Candidate], needed: int) -> Iterator[dict[str, Mask]]:
    """Ways to confine the sharers, by UID, to nodes that may have room for enough of them."""
    for claim, sharers in _sharers(fit, gang).items():
        for home in islice(_homes(fit, claim, sharers, needed - len(gang)), MOST_HOMES):
            yield {each.pod.seen.uid: home for each in sharers}


def homeless(fit: Fit, gang: Sequence[Candidate], needed: int) -> bool:
    return any(
        len(sharers) > len(gang) - needed
        and next(_homes(fit, claim, sharers, needed - len(gang)), None) is None
        for claim, sharers in _sharers(fit, gang).items()
    )


def _sharers(fit: Fit, gang: Sequence[Candidate]) -> dict[str, list[Candidate]]:
    found = defaultdict(list)
    for member in gang:
        if member.volumes and not member.volumes.independent and (mounting := fit.mounting(member)):
            for claim in mounting.open:
                found[claim.name].append(member)
    return {claim: sharers for claim, sharers in found.items() if len(sharers) > 1}


def _homes(fit: Fit, claim: str, sharers: Sequence[Candidate], excess: int) -> Iterator[Mask]:
    """`excess` is zero, less the number of members that the gang can do without."""
    counts = Counter(each.shape for each in sharers)
    examples = {each.shape: each for each in sharers}
    slots = {shape: fit.slots_by_node(examples[shape], n) for shape, n in counts.items()}
    tried: set[Vicinity] = set()
    for shape, example in examples.items():
        mounting, rows = fit.mounting(example), np.flatnonzero(slots[shape])
        assert mounting is not None
        for row in rows[fit.nodes.name_order[rows].argsort()].tolist():
            choices = mounting.choices(fit.nodes.at(row))
            reach = mounting.reach_of(next(each for each in choices if each.claim.name == claim))
            if reach not in tried:
                tried.add(reach)
                home = mounting.within(reach)
                room = sum(min(n, int(slots[each][home].sum())) for each, n in counts.items())
                if room >= len(sharers) + excess:
                    yield home
