"""Pods that share a claim. Its devices usually tie them all to the node of the first."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from reckon.engine.fit import Fit
from reckon.projections.demand import Candidate
from reckon.projections.nodes import Mask


def nodes_for_company(fit: Fit, gang: Sequence[Candidate]) -> dict[str, Mask]:
    """For the first pod to name each shared claim, by UID: the nodes that all who name it could
    use, and that have room for them together."""
    sharers: dict[str, list[Candidate]] = defaultdict(list)
    for candidate in gang:
        if candidate.need and not candidate.need.independent:
            for claim in candidate.need.claims:
                sharers[claim.uid].append(candidate)
    found: dict[str, Mask] = {}
    for first, *others in (company for company in sharers.values() if len(company) > 1):
        total = Counter(first.shape.requests)
        mask = found.get(first.pod.seen.uid, fit.nodes.present).copy()
        for other in others:
            total.update(other.shape.requests)
        for other in {each.shape: each for each in others}.values():
            mask &= fit.eligible(other)
        for resource, amount in total.items():
            if resource in fit.nodes.free and not fit.cluster.devices.serves(resource):
                mask &= fit.nodes.free[resource] >= amount
        found[first.pod.seen.uid] = mask
    return found
