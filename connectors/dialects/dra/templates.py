"""ResourceClaimTemplates: what quota is asked for, before there are pods or claims."""

from msgspec import field

from reckon.connectors.client import Json
from reckon.connectors.dialects.dra.claims import Spec, read_spec
from reckon.connectors.dialects.wire import Meta, Wire, read
from reckon.events.devices import ClaimSpec, ClaimTemplateSeen


class _Stencil(Wire):
    spec: Spec = field(default_factory=Spec)


class _Template(Wire):
    metadata: Meta
    spec: _Stencil = field(default_factory=_Stencil)


def normalize_template(obj: Json) -> ClaimTemplateSeen:
    template = read(obj, _Template)
    meta = template.metadata
    spec = read_spec(template.spec.spec, obj.get("spec", {}).get("spec"))
    return ClaimTemplateSeen(meta.uid, meta.namespace, meta.name, spec)


def salvage_template(obj: Json, cause: str) -> ClaimTemplateSeen:
    meta = read(obj["metadata"], Meta)
    return ClaimTemplateSeen(meta.uid, meta.namespace, meta.name, ClaimSpec((), (), (), (cause,)))
