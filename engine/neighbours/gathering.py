"""The domains to try for a gang whose members are drawn to each other.

Its first pod may go anywhere, and the rest must follow. That pod's best node is often in a domain
too small for them.
"""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from reckon.engine.fit import Fit
from reckon.projections.demand import Candidate
from reckon.projections.nodes import Mask

MOST_DOMAINS = 32


def gatherings(fit: Fit, order: Sequence[Candidate], needed: int) -> Iterator[dict[str, Mask]]:
    """For each domain that may do, roomiest first: the nodes for those pods, by their UID.

    The first `needed` pods are those that should make up the minimum.
    """
    examples = {each.shape: each for each in order}
    ruled = {shape: rules for shape, each in examples.items() if (rules := fit.rules(each))}
    first = next((rules for rules in ruled.values() if rules.chooses_domain), None)
    if first is None:
        return
    circle = {
        shape
        for shape, rules in ruled.items()
        if rules.anchor == first.anchor or first.anchor in rules.company.selected_by
    }
    levels = (first.domains(term.topology_key) for term in first.affinity)
    domains = max(levels, key=lambda each: int(np.count_nonzero(each.existing)))
    wanted = Counter(each.shape for each in order[:needed] if each.shape in circle)
    if not wanted:
        return
    rooms = (domains.sums(fit.slots_by_node(examples[s], needed)) - n for s, n in wanted.items())
    spare = np.minimum.reduce(list(rooms))
    first_name = np.full(domains.size, len(domains.codes))
    np.minimum.at(first_name, domains.codes, fit.nodes.name_order)
    codes = np.flatnonzero(domains.existing & (spare >= 0))
    for code in codes[np.lexsort((first_name[codes], -spare[codes]))][:MOST_DOMAINS]:
        nodes = domains.codes == code
        yield {each.pod.seen.uid: nodes for each in order if each.shape in circle}
