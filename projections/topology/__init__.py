"""What the cluster says about nearness, and what a workload asks of it."""

from reckon.projections.topology.asks import bond, in_units, topology_key
from reckon.projections.topology.state import Topology

__all__ = ["Topology", "bond", "in_units", "topology_key"]
