"""resource.k8s.io/v1: into Reckon's vocabulary, and from a grant back into what is written."""

from reckon.connectors.dialects.dra.allocations import allocation_json, changed_class
from reckon.connectors.dialects.dra.claims import (
    FINALIZER,
    normalize_claim,
    pod_claims,
    salvage_claim,
)
from reckon.connectors.dialects.dra.extended import ExtendedClaim, extended_claim
from reckon.connectors.dialects.dra.inventory import (
    normalize_class,
    normalize_slice,
    normalize_taint_rule,
    salvage_class,
)
from reckon.projections.devices.binding import Binding, BindingProgress, binding_progress

__all__ = [
    "FINALIZER",
    "Binding",
    "BindingProgress",
    "ExtendedClaim",
    "allocation_json",
    "binding_progress",
    "changed_class",
    "extended_claim",
    "normalize_claim",
    "normalize_class",
    "normalize_slice",
    "normalize_taint_rule",
    "pod_claims",
    "salvage_claim",
    "salvage_class",
]
