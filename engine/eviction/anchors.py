"""Keeping the pods that a preemptor's affinity needs.

Evicting one can close a domain to it, so for such a preemptor more victims are not always better.
"""

from collections.abc import Iterable, Iterator, Sequence

from reckon.engine.eviction.victims import Victim
from reckon.projections.neighbours.census import Census
from reckon.projections.neighbours.queries import Company, anchor_query

MOST_ANCHORS_TRIED = 8


def sparing_anchors(
    census: Census, companies: Iterable[Company], victims: Sequence[Victim]
) -> Iterator[Sequence[Victim]]:
    """The victims to plan with: first all such pods stay, then one, dearest first, then none."""
    wanted = {anchor_query(each.rules) for each in companies} - {None}
    anchors = [
        victim.id
        for victim in (reversed(victims) if wanted else ())
        if any(wanted & census.selecting(pod.seen) for pod in victim.pods)
    ]
    choices = [set(anchors)] if anchors else []
    choices += [{each} for each in anchors[:MOST_ANCHORS_TRIED] if len(anchors) > 1]
    for spared in choices:
        yield [victim for victim in victims if victim.id not in spared]
    yield victims
