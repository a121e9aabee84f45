"""Checking a finished run from the API server's objects, with none of Reckon's code.

It knows only what the scenarios use: container requests, claims for whole devices, and hard
spread and anti-affinity rules that select by equal labels in one namespace.
"""

from collections import Counter, defaultdict
from functools import cache

from kubernetes.utils import parse_quantity

from tests.lab import Api, Json


def check_outcome(api: Api) -> None:
    pods = api.list("Pod")
    unbound = [_name(pod) for pod in pods if not pod["spec"].get("nodeName")]
    assert not unbound, f"{len(unbound)} pods are not bound, such as {unbound[0]}"
    nodes = api.list("Node")
    _check_room(pods, nodes)
    _check_neighbours(pods, nodes)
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


def _check_neighbours(pods: list[Json], nodes: list[Json]) -> None:
    """No pod leaves, so a spread that held at each bind also holds at the end."""
    labels = {_name(node): node["metadata"]["labels"] for node in nodes}
    bearers: dict[tuple[str, str], set[str]] = defaultdict(set)
    for pod in pods:
        for label in pod["metadata"].get("labels", {}).items():
            bearers[label].add(_name(pod))
    hosts = {_name(pod): labels[pod["spec"]["nodeName"]] for pod in pods}
    domains = cache(lambda key: {each[key] for each in labels.values() if key in each})

    def selected(rule: Json) -> set[str]:
        wanted = rule["labelSelector"]["matchLabels"].items()
        return set.intersection(*(bearers[label] for label in wanted))

    for pod in pods:
        name, spec = _name(pod), pod["spec"]
        apart = spec.get("affinity", {}).get("podAntiAffinity", {})
        for rule in apart.get("requiredDuringSchedulingIgnoredDuringExecution", ()):
            key = rule["topologyKey"]
            for other in selected(rule) - {name}:
                assert hosts[other][key] != hosts[name][key], f"{name} shares a {key} with {other}"
        for rule in spec.get("topologySpreadConstraints", ()):
            key = rule["topologyKey"]
            counts = Counter(hosts[other][key] for other in selected(rule))
            skew = counts[hosts[name][key]] - min(counts[domain] for domain in domains(key))
            assert skew <= rule["maxSkew"], f"{name} is spread over {key} with a skew of {skew}"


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
