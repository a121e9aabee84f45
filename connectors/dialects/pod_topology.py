"""What a pod's annotations ask of topology, in Kueue's words or in Volcano's."""

from collections.abc import Mapping

from msgspec.structs import replace

from reckon.connectors.dialects import volcano_topology
from reckon.connectors.dialects.kueue import topology as kueue_topology
from reckon.events.topology import TopologyRequest


def pod_topology(annotations: Mapping[str, str]) -> tuple[TopologyRequest | None, tuple[str, ...]]:
    """The request; or the fault, worded for `unsupported`, for which the pod must be held."""
    try:
        by_label = kueue_topology.annotated(annotations)
        by_tier = volcano_topology.annotated(annotations)
    except ValueError as error:
        return None, (f"topology annotations that cannot be read ({error})",)
    if by_label and by_tier:
        return None, ("both Kueue's and Volcano's topology annotations",)
    if by_tier:
        # It holds for every role, and from the start: an automatic group comes later, or never.
        return replace(by_tier.request(), company=volcano_topology.MODE), ()
    return by_label, ()
