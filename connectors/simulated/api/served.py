"""The kinds that the simulated API server keeps."""

from reckon.connectors import kinds
from reckon.connectors.kinds import Kind

RUNTIME_CLASS = Kind("node.k8s.io/v1", "RuntimeClass", "runtimeclasses", False)
LIMIT_RANGE = Kind("v1", "LimitRange", "limitranges", True)

# What the server consults to admit a pod.
POLICIES = (kinds.NAMESPACE, kinds.PRIORITY_CLASS, RUNTIME_CLASS, LIMIT_RANGE)
WORKLOADS = (kinds.JOB, kinds.DEPLOYMENT, kinds.REPLICA_SET, kinds.STATEFUL_SET)
FROM_MANIFESTS = (
    *POLICIES,
    kinds.NODE,
    kinds.DEVICE_CLASS,
    kinds.RESOURCE_SLICE,
    kinds.DEVICE_TAINT_RULE,
    kinds.RESOURCE_CLAIM_TEMPLATE,
    kinds.RESOURCE_CLAIM,
    *WORKLOADS,
    kinds.POD_GROUP,
    kinds.POD,
)
SERVED = (*FROM_MANIFESTS, kinds.EVENT)

WITH_STATUS_SUBRESOURCE = frozenset(
    (kinds.NAMESPACE, kinds.NODE, kinds.POD, kinds.RESOURCE_CLAIM, *WORKLOADS)
)
CUSTOM = frozenset((kinds.POD_GROUP,))
# Other versions with the same fields.
ALSO_SERVED_AS = {kinds.DEVICE_TAINT_RULE: ("resource.k8s.io/v1beta2", "resource.k8s.io/v1alpha3")}

_BY_NAME = {(kind.group, kind.name): kind for kind in SERVED}


def served_kind(api_version: str, name: str) -> Kind | None:
    """The kind of this group and name, in whichever version it is kept."""
    return _BY_NAME.get((api_version.rpartition("/")[0], name))


def versions_of(kind: Kind) -> tuple[str, ...]:
    return (kind.api_version, *ALSO_SERVED_AS.get(kind, ()))
