"""At most how many pods of one shape each node has room for, devices included.

It only counts, so it can be too hopeful: about partitions, constraints between devices, and
devices that several nodes reach. It is never too low, so a domain that it rules out cannot do.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from reckon.engine.device_answers import Answers
from reckon.engine.devices.allocator import options_on
from reckon.engine.devices.claims import claim_to_create, standing
from reckon.engine.devices.demands import Option
from reckon.engine.devices.grants import OpenClaim
from reckon.engine.fit import Fit
from reckon.events.devices import ClaimGrant
from reckon.events.observations import NodeSeen
from reckon.events.values import NodeTerm
from reckon.projections.demand import Candidate
from reckon.projections.devices import Need
from reckon.projections.devices.catalog import Offer
from reckon.projections.matching import node_matches
from reckon.projections.nodes import Column, Mask

PLENTY = 2**20


def slots(fit: Fit, candidate: Candidate, within: Mask) -> Column:
    found = np.where(within, fit.slots_by_node(candidate, PLENTY), 0)
    need, seen = candidate.need, candidate.pod.seen
    if need is None:
        return found
    own: list[OpenClaim] = []
    for known in need.claims:
        claim = standing(fit.cluster.devices, known, seen.uid)
        if isinstance(claim, ClaimGrant):
            found *= _reached(fit, claim.allocation.node_terms)
        elif not isinstance(claim, OpenClaim):
            found[:] = 0
        elif claim.uid not in need.shared:
            own.append(claim)
    return np.minimum(found, _device_slots(fit, need, own, found > 0))


def _reached(fit: Fit, terms: tuple[NodeTerm, ...]) -> Column:
    def reaches(node: NodeSeen) -> int:
        return not terms or any(node_matches(node.name, node.labels, term) for term in terms)

    return fit.memo.column(("reached", terms), fit.nodes, [fit.nodes.journal], reaches)


def _device_slots(fit: Fit, need: Need, claims: list[OpenClaim], wanted: Mask) -> Column:
    devices, memo = fit.cluster.devices, fit.memo.devices
    key = "slots", tuple(claim.spec for claim in claims), need.extended_requests
    answers = Answers.remembered(fit.cluster, fit.memo, key)  # A count in place of a compromise.
    for row in np.flatnonzero(wanted & answers.unknown).tolist():
        node = fit.nodes.at(row)
        extra = claim_to_create(devices, "", "", need.extended_requests, node.allocatable)
        every = [*claims, extra] if isinstance(extra, OpenClaim) else claims
        sites = [memo.site(devices, node.name, node.labels)] * len(every)
        requests = options_on(devices, memo, sites, every)
        roams = any(option.screening.roams for options in requests for option in options)
        answers.grant(row, _times(requests), roams)
    return np.maximum(answers.compromises, 0)


def _times(requests: Sequence[Sequence[Option]]) -> int:
    """How often all these requests could be met."""
    times = PLENTY
    drawn: Counter[frozenset[Offer]] = Counter()  # By the devices that are free for a request.
    for options in requests:
        times = min(times, sum(_uses(option) // max(1, option.count) for option in options))
        if len(options) == 1 and _takes_whole_devices(only := options[0]):
            drawn[frozenset(each.offer for each in only.candidates)] += only.count
    return min([times, *(len(offers) // count for offers, count in drawn.items())])


def _takes_whole_devices(option: Option) -> bool:
    shared = any(each.offer.device.shareable for each in option.candidates)
    return bool(option.candidates) and not (shared or option.alternative.admin_access)


def _uses(option: Option) -> int:
    """How often the option's devices can be given out, together."""
    if option.alternative.admin_access and option.candidates:
        return PLENTY * option.count
    uses = 0
    for each in option.candidates:
        left = ((gauge.limit - gauge.used) // amount for gauge, amount in each.shares if amount)
        uses += min(left, default=PLENTY) if each.offer.device.shareable else 1
    return uses
