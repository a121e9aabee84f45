"""Checking a finished run from the API server's objects, with none of Reckon's code.

It knows only what the scenarios use: container requests, and claims for whole devices.
"""

from collections import Counter

from kubernetes.utils import parse_quantity

from tests.lab import Api, Json


def check_outcome(api: Api) -> None:
    pods = api.list("Pod")
    unbound = [_name(pod) for pod in pods if not pod["spec"].get("nodeName")]
    assert not unbound, f"{len(unbound)} pods are not bound, such as {unbound[0]}"
    _check_room(pods, api.list("Node"))
    _check_devices(pods, api.list("ResourceClaim"), api.list("ResourceSlice"))


def _check_room(pods: list[Json], nodes: list[Json]) -> None:
    used: Counter[tuple[str, str]] = Counter()
    for pod in pods:
        node = pod["spec"]["nodeName"]
        used[node, "pods"] += 1
        for container in pod["spec"]["containers"]:
            for resource, amount in container["resources"]["requests"].items():
                used[node, resource] += parse_quantity(amount)
    room = {_name(node): node["status"]["allocatable"] for node in nodes}
    for (node, resource), amount in used.items():
        limit = parse_quantity(room.get(node, {}).get(resource, 0))
        assert amount <= limit, f"{node} has {limit} {resource}, and its pods ask for {amount}"


def _check_devices(pods: list[Json], claims: list[Json], slices: list[Json]) -> None:
    free = {
        (spec["nodeName"], spec["driver"], spec["pool"]["name"], device["name"])
        for spec in (published["spec"] for published in slices)
        for device in spec["devices"]
    }
    by_name = {_name(claim): claim for claim in claims}
    for pod in pods:
        for reference in pod["spec"].get("resourceClaims", ()):
            for given in _devices_of(by_name[reference["resourceClaimName"]], pod):
                device = (pod["spec"]["nodeName"], given["driver"], given["pool"], given["device"])
                assert device in free, f"{_name(pod)}: {device} is taken, or not on that node"
                free.remove(device)


def _devices_of(claim: Json, pod: Json) -> list[Json]:
    status = claim["status"]
    users = [user["uid"] for user in status.get("reservedFor", ())]
    assert users == [pod["metadata"]["uid"]], f"{_name(claim)} is not reserved for {_name(pod)}"
    given = status["allocation"]["devices"].get("results", [])
    wanted = sum(request["exactly"]["count"] for request in claim["spec"]["devices"]["requests"])
    assert len(given) == wanted, f"{_name(claim)} has {len(given)} devices, not {wanted}"
    return given


def _name(body: Json) -> str:
    return body["metadata"]["name"]
