"""The objects that have their pods gated: Deployment, StatefulSet and LeaderWorkerSet.

A Deployment's pods each stand alone, so it is not watched. The other two have a Workload for each
of their groups, which is made from their templates.
"""

from collections.abc import Callable
from typing import NamedTuple

from msgspec import ValidationError

from reckon.connectors.client import Json
from reckon.connectors.dialects.wire import Meta, read
from reckon.connectors.jobs import names
from reckon.connectors.jobs.adapter import UNREADABLE, PodSet
from reckon.connectors.kinds import DEPLOYMENT, LEADER_WORKER_SET, STATEFUL_SET, Kind
from reckon.connectors.pod_jobs import marks
from reckon.events.pod_jobs import ReplicatedSeen
from reckon.events.values import Resources

POD_INDEX = "apps.kubernetes.io/pod-index"
SET_NAME = "leaderworkerset.sigs.k8s.io/name"
GROUP_INDEX = "leaderworkerset.sigs.k8s.io/group-index"
WORKER_INDEX = "leaderworkerset.sigs.k8s.io/worker-index"
LEADER_NAME = "leaderworkerset.sigs.k8s.io/leader-name"  # Only workers have it.
LEADER, WORKER = "leader", "worker"
MOST_GROUPS = 10_000


class Parent(NamedTuple):
    framework: str
    kind: Kind
    pod_sets: Callable[[Json], list[PodSet]]  # Of one group. The templates are the object's own.


def replicas(obj: Json) -> int:
    return _count(obj["spec"], "replicas")


def _count(part: Json, name: str) -> int:
    count = 1 if part.get(name) is None else part[name]
    if type(count) is not int or not 0 <= count < 2**31:
        raise ValueError(f"{name} should be a whole number, 0 or more")
    return count


def _one_template(obj: Json) -> list[PodSet]:
    return [PodSet(marks.MAIN, obj["spec"]["template"], replicas(obj), index_label=POD_INDEX)]


def _leader_and_workers(obj: Json) -> list[PodSet]:
    group = obj["spec"]["leaderWorkerTemplate"]
    size, workers = max(1, _count(group, "size")), group["workerTemplate"]
    if not group.get("leaderTemplate"):
        return [PodSet(marks.MAIN, workers, size, index_label=WORKER_INDEX)]
    return [
        PodSet(LEADER, group["leaderTemplate"], 1),
        PodSet(WORKER, workers, size - 1, index_label=WORKER_INDEX),
    ]


DEPLOYMENTS = Parent("deployment", DEPLOYMENT, _one_template)
STATEFUL_SETS = Parent("statefulset", STATEFUL_SET, _one_template)
LEADER_WORKER_SETS = Parent(
    "leaderworkerset.x-k8s.io/leaderworkerset", LEADER_WORKER_SET, _leader_and_workers
)
PARENTS = (DEPLOYMENTS, STATEFUL_SETS, LEADER_WORKER_SETS)
BY_KEY = {each.kind.key: each for each in PARENTS}


def ticket_name(parent: Parent, name: str, uid: str, index: int | str) -> str:
    own = f"{name}-{index}" if parent is LEADER_WORKER_SETS else name
    return names.workload_name(parent.kind, own, uid)


def marked_by(pod_sets: list[PodSet]) -> str:
    """The framework that gates these pods. A LeaderWorkerSet's StatefulSets bear its name."""
    return names.annotations_of(pod_sets[0].template).get(marks.PARENT, "")


def normalize(parent: Parent, obj: Json) -> ReplicatedSeen | None:
    try:
        pod_sets = parent.pod_sets(obj)
        if marked_by(pod_sets) != parent.framework:
            return None
        meta = read(obj["metadata"], Meta)
        groups = 0 if meta.deletion_timestamp else min(_groups(parent, obj), MOST_GROUPS)
        classes = (each.template["spec"].get("priorityClassName") for each in pod_sets)
        terms = marks.ticket_terms(obj, str(next(filter(None, classes), "")))
    except UNREADABLE as error:
        raise ValidationError(f"its pod sets cannot be read: {error}") from None
    return ReplicatedSeen(
        uid=meta.uid,
        namespace=meta.namespace,
        name=meta.name,
        kind=parent.kind.key,
        generation=meta.generation,
        terms=terms,
        tickets=tuple(ticket_name(parent, meta.name, meta.uid, each) for each in range(groups)),
        roles=Resources(sorted((each.name, each.count) for each in pod_sets)),
        in_turn=_in_turn(parent, obj["spec"]),
    )


def _in_turn(parent: Parent, spec: Json) -> bool:
    if parent is STATEFUL_SETS:
        return spec.get("podManagementPolicy") != "Parallel"
    return spec.get("startupPolicy") == "LeaderReady"


def _groups(parent: Parent, obj: Json) -> int:
    """A rolling update may surge beyond the replicas that are asked for."""
    wanted, status = replicas(obj), obj.get("status") or {}
    if parent is STATEFUL_SETS:
        return min(1, wanted)
    rolling = (obj["spec"].get("rolloutStrategy") or {}).get("rollingUpdateConfiguration") or {}
    surges = rolling.get("maxSurge") not in (None, 0, "0%")
    updating = surges and status.get("updatedReplicas", 0) < wanted
    return max(wanted, int(status.get("replicas", 0))) if updating else wanted
