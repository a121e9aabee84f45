"""Telling by counting that a gang has more members who shun each other than there are places.

A launcher and its workers often differ in all but a host port. No search need try their orders.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from reckon.engine.fit import Fit
from reckon.engine.neighbours.domains import Domains
from reckon.events.neighbours import HostPort, PodTerm
from reckon.projections.demand import Candidate
from reckon.projections.nodes import Mask


def crowded_out(fit: Fit, gang: Sequence[Candidate]) -> int:
    """At least how many of these pods cannot be placed."""
    counts = Counter(each.shape for each in gang)
    rivals: Counter[HostPort | PodTerm] = Counter()
    usable: dict[HostPort | PodTerm, Mask] = defaultdict(lambda: np.zeros_like(fit.nodes.present))
    for shape, example in {each.shape: each for each in gang}.items():
        rules = fit.rules(example)
        for exclusive in dict.fromkeys(rules.exclusive) if rules else ():
            rivals[exclusive] += counts[shape]
            usable[exclusive] |= fit.possible(example)
    left_out = 0
    for exclusive, nodes in usable.items():
        places = int(np.count_nonzero(nodes))
        if isinstance(exclusive, PodTerm):
            room = Domains.of(fit.nodes, fit.memo, exclusive.topology_key).sums(nodes * 1)
            places = len(gang) if room[0] else int(np.count_nonzero(room))
        left_out = max(left_out, rivals[exclusive] - places)
    return left_out
