"""The older versions of resource.k8s.io as v1, and back again.

v1beta2 is spelt as v1. Before it, a request had no `exactly`, and a device's fields stood under
`basic`. In v1alpha3 a capacity was also a bare quantity. Unknown fields move with their
neighbours, and a part of the wrong type stays as it is, for the reader to refuse.
"""

from collections.abc import Callable
from typing import Any

from reckon.connectors import kinds
from reckon.connectors.client import Json
from reckon.connectors.spelling import Conversion, Spelling, at

V1BETA2 = "resource.k8s.io/v1beta2"
V1BETA1 = "resource.k8s.io/v1beta1"
V1ALPHA3 = "resource.k8s.io/v1alpha3"

_REQUESTS = ("spec", "devices", "requests", ...)
_DEVICES = ("spec", "devices", ...)
_RESULTS = ("status", "allocation", "devices", "results", ...)


def _nested_request(request: Json) -> Json:
    if request.get("firstAvailable"):  # The server then fills the flat fields with blanks.
        return {field: value for field, value in request.items() if value}
    outer = {field: request[field] for field in ("name",) if field in request}
    return outer | {"exactly": _without(request, "name", "firstAvailable")}


def _flat_request(request: Json) -> Json:
    return _lifted(request, "exactly")


def _flat_device(device: Json) -> Json:
    return _lifted(device, "basic")


def _nested_device(device: Json) -> Json:
    return {"name": device["name"], "basic": _without(device, "name")}


def _flat_alpha_device(device: Json) -> Json:
    return _each_capacity(_flat_device(device), lambda quantity: {"value": quantity})


def _nested_alpha_device(device: Json) -> Json:
    return _nested_device(_each_capacity(device, lambda capacity: capacity["value"]))


def _each_capacity(device: Json, change: Callable[[Any], Any]) -> Json:
    return at(("capacity",), lambda all: {name: change(all[name]) for name in all})(device)


def _read_alpha_claim(claim: Json) -> Json:
    """Kubernetes 1.31 says only in the request that a device is lent for admin access."""
    lent = []

    def request(flat: Json) -> Json:
        if flat.get("adminAccess"):
            lent.append(flat.get("name"))
        return _nested_request(flat)

    def result(found: Json) -> Json:
        return {"adminAccess": True} | found if found.get("request") in lent else found

    return at(_RESULTS, result)(at(_REQUESTS, request)(claim))


def _lifted(part: Json, field: str) -> Json:
    return _without(part, field) | part[field] if isinstance(part.get(field), dict) else part


def _without(part: Json, *fields: str) -> Json:
    return {field: value for field, value in part.items() if field not in fields}


def _of_template(convert: Conversion) -> Conversion:
    return at(("spec",), convert)


_read_claim, _write_claim = at(_REQUESTS, _nested_request), at(_REQUESTS, _flat_request)
_ALIKE = (Spelling(V1BETA2), Spelling(V1BETA1), Spelling(V1ALPHA3))

SPELLINGS = {
    kinds.DEVICE_CLASS: _ALIKE,
    kinds.DEVICE_TAINT_RULE: (Spelling(V1BETA2), Spelling(V1ALPHA3)),
    kinds.RESOURCE_SLICE: (
        Spelling(V1BETA2),
        Spelling(V1BETA1, at(_DEVICES, _flat_device), at(_DEVICES, _nested_device)),
        Spelling(V1ALPHA3, at(_DEVICES, _flat_alpha_device), at(_DEVICES, _nested_alpha_device)),
    ),
    kinds.RESOURCE_CLAIM: (
        Spelling(V1BETA2),
        Spelling(V1BETA1, _read_claim, _write_claim),
        Spelling(V1ALPHA3, _read_alpha_claim, _write_claim),
    ),
    kinds.RESOURCE_CLAIM_TEMPLATE: (
        Spelling(V1BETA2),
        Spelling(V1BETA1, _of_template(_read_claim), _of_template(_write_claim)),
        Spelling(V1ALPHA3, _of_template(_read_claim), _of_template(_write_claim)),
    ),
}
