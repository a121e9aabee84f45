"""The writes that any scheduler must make, worked out beforehand from a list of answers.

For each pod a Binding and an Event. Before the Binding, for a pod with a claim, one patch for the
claim's finalizer and one for its allocation and reservation: the API has no way to join the two.
"""

from collections.abc import Mapping
from typing import NamedTuple

from tests.lab import Api, Json, objects

FINALIZER = "resource.kubernetes.io/delete-protection"


class Answer(NamedTuple):
    node: str
    device: str = ""


def writes(api: Api, answers: Mapping[str, Answer]) -> list[list[list[tuple[str, str, Json]]]]:
    """Two phases, binds and then Events. Each has a chain of requests for each pod."""
    claims = {claim["metadata"]["name"]: claim["metadata"] for claim in api.list("ResourceClaim")}
    binds, events = [], []
    for pod in api.list("Pod"):
        own, answer = pod["metadata"], answers[pod["metadata"]["name"]]
        chain = []
        for reference in pod["spec"].get("resourceClaims", ()):
            claim = claims[reference["resourceClaimName"]]
            path = api.path("ResourceClaim", claim["namespace"], claim["name"])
            protection = {"metadata": _preconditions(claim) | {"finalizers": [FINALIZER]}}
            status = {"metadata": _preconditions(claim), "status": _allocated(own, answer)}
            chain += [("PATCH", path, protection), ("PATCH", f"{path}/status", status)]
        path = api.path("Pod", own["namespace"], own["name"], "binding")
        binds.append([*chain, ("POST", path, _binding(own, answer))])
        events.append([("POST", api.path("Event", own["namespace"]), _event(own, answer))])
    return [binds, events]


def _preconditions(metadata: Json) -> Json:
    return {key: metadata[key] for key in ("uid", "resourceVersion")}


def _allocated(pod: Json, answer: Answer) -> Json:
    given = {"driver": objects.DRIVER, "pool": answer.node, "device": answer.device}
    there = {"key": "metadata.name", "operator": "In", "values": [answer.node]}
    return {
        "allocation": {
            "devices": {"results": [{"request": "gpu", **given}]},
            "nodeSelector": {"nodeSelectorTerms": [{"matchFields": [there]}]},
        },
        "reservedFor": [{"resource": "pods", "name": pod["name"], "uid": pod["uid"]}],
    }


def _binding(pod: Json, answer: Answer) -> Json:
    metadata = {"name": pod["name"], "uid": pod["uid"]}
    return {"metadata": metadata, "target": {"kind": "Node", "name": answer.node}}


def _event(pod: Json, answer: Answer) -> Json:
    return {
        "metadata": {"name": f"{pod['name']}.scheduled"},
        "involvedObject": {"kind": "Pod"} | {key: pod[key] for key in ("namespace", "name", "uid")},
        "type": "Normal",
        "reason": "Scheduled",
        "message": f"Successfully assigned {pod['namespace']}/{pod['name']} to {answer.node}",
    }
