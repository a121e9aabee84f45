"""What a user sees of the scheduler's work, read from the API server alone."""

import time
from collections import Counter
from collections.abc import Callable

from tests.lab import Api, Json
from tests.lab.objects import GPU, GROUP_NAME

QUIET_S = 1.5  # Longer than the scheduler's patience and its first backoff.


def bound(api: Api, prefix: str = "") -> dict[str, str]:
    """The node of each bound pod whose name starts so."""
    pods = api.list("Pod", fieldSelector="spec.nodeName!=")
    nodes = {pod["metadata"]["name"]: pod["spec"]["nodeName"] for pod in pods}
    return {name: node for name, node in nodes.items() if name.startswith(prefix)}


def condition(body: Json, kind: str) -> Json:
    return {each["type"]: each for each in body["status"]["conditions"]}[kind]


def why_pending(api: Api, pod: str) -> str:
    scheduled = condition(api.get("Pod", pod), "PodScheduled")
    assert scheduled["status"] == "False"
    return scheduled["message"]


def answered(api: Api) -> bool:
    """Whether every pod is bound or has been told why not."""
    pending = api.list("Pod", fieldSelector="spec.nodeName=")
    return all(condition(pod, "PodScheduled")["message"] for pod in pending)


def notices(api: Api, reason: str) -> dict[str, str]:
    """The message of an Event with this reason, for each pod that has one."""
    events = api.list("Event", fieldSelector=f"reason={reason}")
    return {event["involvedObject"]["name"]: event["message"] for event in events}


def phase(api: Api, group: str) -> str:
    return api.get("PodGroup", group)["status"]["phase"]


def partial_gangs(api: Api) -> set[str]:
    pods = api.list("Pod", fieldSelector="spec.nodeName!=")
    counts = Counter(pod["metadata"].get("annotations", {}).get(GROUP_NAME) for pod in pods)
    minimums = {
        each["metadata"]["name"]: each["spec"]["minMember"] for each in api.list("PodGroup")
    }
    return {name for name, minimum in minimums.items() if 0 < counts[name] < minimum}


def gpus_taken(api: Api) -> Counter[str]:
    """By node."""
    taken: Counter[str] = Counter()
    for pod in api.list("Pod", fieldSelector="spec.nodeName!="):
        requests = pod["spec"]["containers"][0]["resources"]["requests"]
        taken[pod["spec"]["nodeName"]] += int(requests.get(GPU, 0))
    return taken


def devices_of(claim: Json) -> list[str]:
    results = claim["status"].get("allocation", {}).get("devices", {}).get("results", ())
    return [f"{result['pool']}/{result['device']}" for result in results]


def devices_taken(api: Api) -> list[str]:
    """Once for each claim that has it."""
    return sorted(device for claim in api.list("ResourceClaim") for device in devices_of(claim))


def untouched(claim: Json) -> bool:
    """Whether it has no allocation, reservation or finalizer."""
    return not (claim["status"] or claim["metadata"].get("finalizers"))


def steady(look: Callable[[], object]) -> bool:
    """Whether something is the same after a quiet moment."""
    before = look()
    time.sleep(QUIET_S)
    return look() == before
