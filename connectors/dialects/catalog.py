"""Every kind that is watched, with the function that takes it into the log."""

from collections.abc import Callable
from typing import NamedTuple

from reckon.connectors import kinds
from reckon.connectors.client import Json
from reckon.connectors.dialects import cluster, dra, pods, volcano
from reckon.events import devices, observations


class Dialect(NamedTuple):
    kind: kinds.Kind
    normalize: Callable[[Json], observations.Seen]
    event: type[observations.Seen]
    # For an object that `normalize` refuses. Without it, such an object counts as absent.
    salvage: Callable[[Json, str], observations.Seen] | None = None


DIALECTS = (
    Dialect(kinds.NAMESPACE, cluster.normalize_namespace, observations.NamespaceSeen),
    Dialect(kinds.PRIORITY_CLASS, cluster.normalize_priority_class, observations.PriorityClassSeen),
    Dialect(kinds.NODE, cluster.normalize_node, observations.NodeSeen),
    Dialect(
        kinds.POD_GROUP, volcano.normalize_group, observations.GroupSeen, volcano.salvage_group
    ),
    Dialect(kinds.POD, pods.normalize_pod, observations.PodSeen, pods.salvage_pod),
    Dialect(kinds.DEVICE_CLASS, dra.normalize_class, devices.DeviceClassSeen),
    Dialect(kinds.RESOURCE_SLICE, dra.normalize_slice, devices.SliceSeen),
    Dialect(kinds.DEVICE_TAINT_RULE, dra.normalize_taint_rule, devices.TaintRuleSeen),
    Dialect(kinds.RESOURCE_CLAIM, dra.normalize_claim, devices.ClaimSeen),
)
