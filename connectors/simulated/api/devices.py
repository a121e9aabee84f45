"""Defaults and refusals for resource.k8s.io.

As on a real server, nothing checks that an allocated device exists, matches or is free.
"""

import re
from collections.abc import Iterator

import msgspec

from reckon.connectors.client import Json
from reckon.connectors.dialects.dra import normalize_claim
from reckon.connectors.kinds import DEVICE_TAINT_RULE
from reckon.connectors.manifests import FieldPath
from reckon.connectors.simulated.api.refusals import InvalidError, checked, refuse_changes
from reckon.connectors.simulated.objects import dig, is_dying, time_ms

MOST_RESULTS = 32
MOST_CONSUMERS = 256
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_RESULTS = ("status", "allocation", "devices", "results")


def results_of(claim: Json) -> list[Json]:
    return dig(claim, *_RESULTS) or []


def consumers_of(claim: Json) -> list[Json]:
    return dig(claim, "status", "reservedFor") or []


def share_of(entry: Json) -> Json:
    """What ties an entry of `status.devices` to an allocation result."""
    return {name: entry[name] for name in ("driver", "pool", "device", "shareID") if name in entry}


def requests_of(claim_spec: Json) -> Iterator[tuple[str, Json]]:
    """Every request and subrequest, under the name by which a result refers to it."""
    for request in dig(claim_spec, "devices", "requests") or ():
        if "exactly" in request:
            yield request["name"], request["exactly"]
        for alternative in request.get("firstAvailable", ()):
            yield f"{request['name']}/{alternative['name']}", alternative


def _default_requests(claim_spec: Json) -> None:
    for name, request in requests_of(claim_spec):
        mode = request["allocationMode"] = request.get("allocationMode") or "ExactCount"
        if mode == "ExactCount":
            request["count"] = request.get("count") or 1
        elif mode != "All" or request.get("count"):
            cause = f"{name}: allocationMode is ExactCount, or All with no count"
            raise InvalidError(cause, ("spec", "devices", "requests"))
        for toleration in request.get("tolerations", ()):
            toleration["operator"] = toleration.get("operator") or "Equal"


def default_claim_template(template: Json) -> None:
    claim = {"metadata": template["metadata"], "spec": template["spec"]["spec"]}
    try:
        checked(normalize_claim, claim)
        _default_requests(claim["spec"])
    except InvalidError as error:
        raise error.within("spec") from None


def default_claim(claim: Json) -> None:
    _default_requests(claim.setdefault("spec", {}))
    status = claim.setdefault("status", {})
    requests = dict(requests_of(claim["spec"]))
    results, consumers = results_of(claim), consumers_of(claim)
    if len(results) > MOST_RESULTS:
        raise InvalidError(f"at most {MOST_RESULTS} devices", _RESULTS)
    for index, result in enumerate(results):
        if result["request"] not in requests:
            raise InvalidError("names no request of this claim", (*_RESULTS, index, "request"))
        if "shareID" in result and not _UUID.fullmatch(result["shareID"]):
            raise InvalidError("must be a UUID", (*_RESULTS, index, "shareID"))
    if consumers and "allocation" not in status:
        raise InvalidError("needs an allocation", ("status", "reservedFor"))
    uids = {consumer.get("uid") for consumer in consumers} - {None}
    if len(uids) < len(consumers) or len(uids) > MOST_CONSUMERS:
        cause = f"at most {MOST_CONSUMERS} consumers, each with a UID of its own"
        raise InvalidError(cause, ("status", "reservedFor"))
    for index, device in enumerate(status.get("devices", ())):
        if share_of(device) not in map(share_of, results):
            raise InvalidError("is not an allocated device", ("status", "devices", index))
    for field in ("reservedFor", "devices"):
        if status.get(field) == []:
            del status[field]


def drop_released_devices(old: Json, claim: Json) -> None:
    """What drivers reported goes with the allocation, unasked."""
    status = claim.get("status", {})
    if "allocation" not in status and status.get("devices") == dig(old, "status", "devices"):
        status.pop("devices", None)


def check_claim_update(old: Json, new: Json) -> None:
    check_spec_unchanged(old, new)
    before, after = old["status"].get("allocation"), new["status"].get("allocation")
    if before is not None and after is not None and before != after:
        raise InvalidError("can be set or cleared, but not changed", ("status", "allocation"))
    if is_dying(old) and any(c not in consumers_of(old) for c in consumers_of(new)):
        raise InvalidError("cannot grow while the claim is deleted", ("status", "reservedFor"))


def check_spec_unchanged(old: Json, new: Json) -> None:
    refuse_changes(old["spec"], new["spec"], ("spec",))


def check_slice_update(old: Json, new: Json) -> None:
    for path in (("driver",), ("nodeName",), ("pool", "name")):
        if dig(old, "spec", *path) != dig(new, "spec", *path):
            raise InvalidError("cannot be changed once the object exists", ("spec", *path))


def date_taints(obj: Json, old: Json | None, now: str) -> None:
    """Give a slice's or a rule's taints a `timeAdded`. One that was there before keeps its own."""
    since = {key: taint["timeAdded"] for key, _, taint in _taints(old)} if old else {}
    for key, path, taint in _taints(obj):
        taint.setdefault("timeAdded", since.get(key, now))
        try:
            time_ms(taint["timeAdded"])
        except msgspec.ValidationError:
            raise InvalidError("expected an RFC 3339 time", (*path, "timeAdded")) from None


def _taints(obj: Json) -> Iterator[tuple[tuple[str, ...], FieldPath, Json]]:
    if obj["kind"] == DEVICE_TAINT_RULE.name:
        taint = obj["spec"]["taint"]
        yield (taint["key"], taint.get("effect", "")), ("spec", "taint"), taint
        return
    for place, device in enumerate(obj["spec"].get("devices", ())):
        for index, taint in enumerate(device.get("taints", ())):
            key = device["name"], taint["key"], taint.get("effect", "")
            yield key, ("spec", "devices", place, "taints", index), taint


def check_taint_rule(rule: Json) -> None:
    for field in ("deviceClassName", "selectors"):
        path = ("spec", "deviceSelector", field)
        if dig(rule, *path) and rule["spec"]["taint"].get("effect") == "NoExecute":
            raise InvalidError("eviction is simulated only by driver, pool and device", path)
