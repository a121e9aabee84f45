"""Signs that nodes come on demand. Only their presence is read."""

from reckon.connectors.client import Json
from reckon.connectors.dialects.wire import Meta, read
from reckon.events.observations import Seen
from reckon.events.policies import AutoscalerSeen

STATUS_MAP = ("kube-system", "cluster-autoscaler-status")
_CLUSTER_AUTOSCALER = "the Cluster Autoscaler"


def normalize_status_map(obj: Json) -> AutoscalerSeen | None:
    meta = read(obj["metadata"], Meta)
    is_status = (meta.namespace, meta.name) == STATUS_MAP
    return AutoscalerSeen(meta.uid, _CLUSTER_AUTOSCALER) if is_status else None


def normalize_node_pool(obj: Json) -> AutoscalerSeen:
    meta = read(obj["metadata"], Meta)
    return AutoscalerSeen(meta.uid, f"Karpenter's NodePool {meta.name}")


def is_status_map(seen: Seen) -> bool:
    return seen.name == _CLUSTER_AUTOSCALER


def is_node_pool(seen: Seen) -> bool:
    return not is_status_map(seen)
