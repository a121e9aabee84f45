"""At most how many pods of one shape each node has room for, devices included.

It only counts, so it can be too hopeful: about partitions, constraints between devices, and
devices that several nodes reach. It is never too low, so a domain that it rules out cannot do.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from reckon.engine.devices.allocator import options_on
from reckon.engine.devices.claims import extended_claim, standing
from reckon.engine.devices.demands import Option
from reckon.engine.devices.grants import OpenClaim
from reckon.engine.fit import Fit, Mask
from reckon.events.devices import ClaimGrant, ClaimSource
from reckon.events.observations import NodeSeen
from reckon.events.values import NodeTerm
from reckon.projections.demand import Candidate
from reckon.projections.devices import Need
from reckon.projections.matching import node_matches
from reckon.projections.nodes import Column

PLENTY = 2**20


def slots(fit: Fit, candidate: Candidate, within: Mask) -> Column:
    found = np.where(within, fit.slots_by_node(candidate, PLENTY), 0)
    need, seen = candidate.need, candidate.pod.seen
    if need is None:
        return found
    generated = {each.claim for each in seen.claims if each.source is ClaimSource.GENERATED}
    own: list[OpenClaim] = []
    for known in need.claims:
        claim = standing(fit.cluster.devices, known, seen.uid)
        if isinstance(claim, ClaimGrant):
            found *= _reached(fit, claim.allocation.node_terms)
        elif not isinstance(claim, OpenClaim):
            found[:] = 0
        elif need.independent or claim.name in generated:
            own.append(claim)
    return np.minimum(found, _device_slots(fit, need, own, found > 0))


def _reached(fit: Fit, terms: tuple[NodeTerm, ...]) -> Column:
    def reaches(node: NodeSeen) -> int:
        return not terms or any(node_matches(node.name, node.labels, term) for term in terms)

    return fit.memo.column(("reached", terms), fit.nodes, [fit.nodes.journal], reaches)


def _device_slots(fit: Fit, need: Need, claims: list[OpenClaim], wanted: Mask) -> Column:
    """The memo has one more than the count, or 0 for a node that has not been asked."""
    devices = fit.cluster.devices
    key = "device slots", tuple(claim.spec for claim in claims), need.extended_requests
    known = fit.memo.column(key, fit.nodes, [fit.nodes.journal, devices.journal], lambda _: 0)
    for row in np.flatnonzero(wanted & (known == 0)).tolist():
        node = fit.nodes.at(row)
        extra = extended_claim(devices, "", "", need.extended_requests, node.allocatable)
        every = [*claims, extra] if isinstance(extra, OpenClaim) else claims
        site = fit.memo.devices.site(devices, node.name, node.labels)
        known[row] = 1 + _times(options_on(devices, fit.memo.devices, site, every))
    return np.maximum(known - 1, 0)


def _times(requests: Sequence[Sequence[Option]]) -> int:
    """How often all these requests could be met."""
    times = PLENTY
    drawn: Counter[tuple[int, ...]] = Counter()  # By the devices that are free for a request.
    for options in requests:
        times = min(times, sum(_uses(option) // max(1, option.count) for option in options))
        if len(options) == 1 and 0 < _uses(only := options[0]) == len(only.candidates):
            if not any(each.offer.device.shareable for each in only.candidates):
                drawn[tuple(each.place for each in only.candidates)] += only.count
    return min([times, *(len(places) // count for places, count in drawn.items())])


def _uses(option: Option) -> int:
    """How often the option's devices can be given out, together."""
    if option.alternative.admin_access and option.candidates:
        return PLENTY * option.count
    uses = 0
    for each in option.candidates:
        left = ((gauge.limit - gauge.used) // amount for gauge, amount in each.shares if amount)
        uses += min(left, default=PLENTY) if each.offer.device.shareable else 1
    return uses
