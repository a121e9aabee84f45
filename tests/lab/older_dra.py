"""The DRA manifests of `objects`, as each release wants them."""

from copy import deepcopy

from tests.lab.api import Json

BEST = {"1.31": "v1alpha3", "1.32": "v1beta1", "1.33": "v1beta2", "1.34": "v1"}


def spelt(body: Json, version: str) -> Json:
    """Other kinds pass as they are."""
    if body["apiVersion"] != "resource.k8s.io/v1":
        return body
    body = deepcopy(body) | {"apiVersion": f"resource.k8s.io/{version}"}
    if version in ("v1", "v1beta2"):
        return body
    spec = body["spec"].get("spec", body["spec"])
    if body["kind"] == "ResourceSlice":
        spec["devices"] = [{"name": each.pop("name"), "basic": each} for each in spec["devices"]]
        for basic in (each["basic"] for each in spec["devices"] if version == "v1alpha3"):
            basic["capacity"] = {k: v["value"] for k, v in basic.get("capacity", {}).items()}
    elif "devices" in spec:
        for request in spec["devices"]["requests"]:
            request.update(request.pop("exactly", {}))
    return body
