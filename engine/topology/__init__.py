"""Placing pods near each other. A workload that does not ask for it passes straight through.

`atlas` finds a request's levels in `trees` of node labels or `tiers` of HyperNodes. `placing`
chooses `units` of pods, and `arrangement` finds their domains, guided by `room` and `ranking`.
"""

from reckon.engine.topology.assigning import assignment
from reckon.engine.topology.auditing import violations
from reckon.engine.topology.placing import place_beside, place_minimum, place_more, refusal
from reckon.engine.topology.units import eviction_units

__all__ = [
    "assignment",
    "eviction_units",
    "place_beside",
    "place_minimum",
    "place_more",
    "refusal",
    "violations",
]
