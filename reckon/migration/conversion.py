"""Pointing a CRD's conversion at Reckon, and back at Kueue.

It is never switched off on the way. An API server would then read an object that is stored in one
version as if it were in the other, drop the fields that are spelt otherwise, and store that.
"""

from reckon.connectors.client import Json
from reckon.connectors.dialects.status import difference
from reckon.connectors.webhooks.address import Address, Service
from reckon.connectors.webhooks.registrar import DEFINITIONS
from reckon.connectors.webhooks.registration import conversion
from reckon.migration.peers import has_foreign_conversion
from reckon.migration.record import INJECTIONS

# There is no such Service. The path marks the conversion as one that `run --webhooks` may claim,
# and until it has, conversions fail as they do while Kueue is stopped.
_UNCLAIMED = Address("", 0, Service("kube-system", "reckon-not-started", 443))


def is_spelt_alike(definition: Json) -> bool:
    """In all its versions, so that it needs no webhook."""
    return definition["metadata"]["name"] not in DEFINITIONS


def to_reckon(definition: Json) -> Json:
    if not has_foreign_conversion(definition):
        return {}
    wanted = {"strategy": "None"} if is_spelt_alike(definition) else conversion(_UNCLAIMED, "")
    present = [key for key in INJECTIONS if key in definition["metadata"].get("annotations", {})]
    return _setting(definition, wanted) | {"metadata": {"annotations": dict.fromkeys(present)}}


def to_kueue(saved: Json, definition: Json) -> Json:
    """Not if Kueue has been installed again, and so has a newer certificate."""
    if has_foreign_conversion(definition):
        return {}
    notes = {"annotations": saved["metadata"].get("annotations", {})}
    return _setting(definition, saved["spec"]["conversion"]) | {"metadata": notes}


def _setting(definition: Json, wanted: Json) -> Json:
    return {"spec": {"conversion": difference(definition["spec"].get("conversion", {}), wanted)}}
