"""From the `KIND/NAME` that a person types to the pods and workloads that it means."""

import re
from collections.abc import Callable
from typing import NamedTuple

from reckon.connectors.input_error import InputError
from reckon.events.devices import extended_claim_name
from reckon.events.observations import PodSeen
from reckon.projections.cluster import Cluster
from reckon.projections.state import State
from reckon.projections.survey import natural
from reckon.projections.workloads import Pod, Workload, workload_key

_ALIASES = {
    "po": "pod",
    "pg": "podgroup",
    "deploy": "deployment",
    "rs": "replicaset",
    "sts": "statefulset",
    "claim": "resourceclaim",
    "gang": "podgroup",
}
KINDS = (
    "pod",
    "podgroup",
    "workload",
    "job",
    "deployment",
    "replicaset",
    "statefulset",
    "resourceclaim",
)


class Subject(NamedTuple):
    cluster: Cluster
    namespace: str
    workloads: list[Workload]
    pods: list[Pod]


def parse_reference(text: str) -> tuple[str, str]:
    kind, _, name = text.partition("/")
    if not name:
        raise InputError(f"expected KIND/NAME, such as pod/{text or 'trainer-0'}")
    kind = kind.lower().partition(".")[0]
    for spelling in (kind, kind.removesuffix("s")):
        if (found := _ALIASES.get(spelling, spelling)) in KINDS:
            return found, name
    raise InputError(f"cannot explain a {kind}; use one of {', '.join(KINDS)}")


def find_subjects(state: State, kind: str, name: str) -> list[Subject]:
    """One for each cluster and namespace that has such an object."""
    found: dict[tuple[str, str], Subject] = {}
    for cluster in state.clusters.values():

        def subject(namespace: str, cluster: Cluster = cluster) -> Subject:
            return found.setdefault((cluster.name, namespace), Subject(cluster, namespace, [], []))

        belongs = _membership(kind, name)
        pods = [pod for pod in cluster.pods.values() if belongs(pod.seen)]
        for pod in sorted(pods, key=lambda pod: natural(pod.seen.name)):
            subject(pod.seen.namespace).pods.append(pod)
        keys = {workload_key(pod.seen) for pod in pods}
        for workload in cluster.workloads.values():
            named = kind in ("podgroup", "workload") and workload.name == name
            if named or workload.key in keys:
                subject(workload.namespace).workloads.append(workload)
        for namespace, claim in cluster.devices.claims if kind == "resourceclaim" else ():
            if claim == name:
                subject(namespace)
    return list(found.values())


def _membership(kind: str, name: str) -> Callable[[PodSeen], bool]:
    def owned(pod: PodSeen, owner_kind: str, pattern: str) -> bool:
        owner = pod.controller
        if owner is None or owner_kind not in ("", owner.kind.lower()):
            return False
        return re.fullmatch(pattern, owner.name) is not None

    exact = re.escape(name)
    match kind:
        case "pod":
            return lambda pod: pod.name == name
        case "podgroup":
            return lambda pod: pod.membership.group == name
        case "workload":
            return lambda pod: (pod.membership.group or pod.name) == name or owned(pod, "", exact)
        case "deployment":  # The log knows only its ReplicaSets, which are named after it.
            return lambda pod: owned(pod, "replicaset", rf"{exact}-[0-9a-z]+")
        case "resourceclaim":
            return lambda pod: (
                name in (extended_claim_name(pod.uid), *(claim.claim for claim in pod.claims))
            )
    return lambda pod: owned(pod, kind, exact)
