"""From the `KIND/NAME` that a person types to the pods, workloads or queue that it means."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from reckon.audit.clusters import spoken_for
from reckon.audit.group_names import qualified, spellings
from reckon.audit.jobs import (
    JOB_KINDS,
    MAKER_KINDS,
    SHORT_NAMES,
    Job,
    jobs_in,
    owner_word,
    without_group,
)
from reckon.audit.mentions import OWNER_LABELS
from reckon.audit.past import Past
from reckon.audit.queues import forest
from reckon.connectors.input_error import InputError
from reckon.events.decisions import QueueKind
from reckon.events.devices import extended_claim_name
from reckon.events.observations import Grouping, PodSeen
from reckon.events.values import Ref
from reckon.projections.cluster import Cluster
from reckon.projections.quota.accounts import AccountId
from reckon.projections.state import State
from reckon.projections.survey import natural
from reckon.projections.tickets import ticket_key
from reckon.projections.workloads import Pod, Workload, group_key, workload_key

ALIASES = {
    "po": "pod",
    "pg": "podgroup",
    "deploy": "deployment",
    "rs": "replicaset",
    "claim": "resourceclaim",
    "gang": "podgroup",
    "wl": "workload",
    "kwl": "workload",
    "kueueworkload": "workload",
    "member": "cluster",
    "membercluster": "cluster",
    "q": "queue",
    "cq": "clusterqueue",
    "lq": "localqueue",
    **SHORT_NAMES,
}
# `get queues` lists them all, so `queue` finds any: the first of these that has the name.
_QUEUES = {
    "queue": (QueueKind.SHARE, QueueKind.QUOTA, QueueKind.COHORT, QueueKind.LOCAL),
    "clusterqueue": (QueueKind.QUOTA,),
    "localqueue": (QueueKind.LOCAL,),
    "cohort": (QueueKind.COHORT,),
}
KINDS = (
    "pod",
    "podgroup",
    "workload",
    *JOB_KINDS,
    *MAKER_KINDS,
    "deployment",
    "replicaset",
    "resourceclaim",
    *_QUEUES,
    "cluster",
)


@dataclass
class Subject:
    cluster: Cluster
    namespace: str
    jobs: list[Job] = field(default_factory=list)  # After a maker, its jobs that have not finished.
    workloads: list[Workload] = field(default_factory=list)
    pods: list[Pod] = field(default_factory=list)
    queues: list[AccountId] = field(default_factory=list)
    gone_pods: list[Ref] = field(default_factory=list)  # Only those that were evicted.


def parse_reference(text: str) -> tuple[str, str]:
    kind, slash, name = text.partition("/")
    if not (kind and name):
        kind, name = (kind, name) if slash or kind in KINDS else ("", text)
        raise InputError(f"expected KIND/NAME, such as {kind or 'pod'}/{name or 'trainer-0'}")
    kind, name = without_group(kind), qualified(kind, name)
    for spelling in (kind, kind.removesuffix("s")):
        if (found := ALIASES.get(spelling, spelling)) in KINDS:
            return found, name
    raise InputError(f"cannot explain a {kind}; use one of {', '.join(KINDS)}")


def find_subjects(state: State, past: Past, kind: str, name: str) -> list[Subject]:
    """One for each cluster and namespace that has such an object."""
    found: dict[tuple[str, str], Subject] = {}
    for spelling in spellings(kind, name):
        found = _find(state, past, kind, spelling) | found
    if kind == "job":  # As for kubectl, the batch Job comes first.
        found = _find(state, past, "vcjob", name) | found
    return list(found.values())


def _find(state: State, past: Past, kind: str, name: str) -> dict[tuple[str, str], Subject]:
    found: dict[tuple[str, str], Subject] = {}
    for cluster in state.clusters.values():

        def subject(namespace: str, cluster: Cluster = cluster) -> Subject:
            return found.setdefault((cluster.name, namespace), Subject(cluster, namespace))

        if kind == "cluster":
            if name in spoken_for(cluster):
                subject("")
            continue
        if kind in _QUEUES:
            for namespace, id in _queues(cluster, kind, name) if cluster.hub is None else ():
                subject(namespace).queues.append(id)
            continue
        belongs, jobs = _membership(kind, name), _jobs(cluster, kind, name)
        for job in jobs:
            subject(job.namespace).jobs.append(job)
        theirs = {uid for job in jobs for uid in job.pods}
        pods = [pod for uid, pod in cluster.pods.items() if uid in theirs or belongs(pod.seen)]
        for pod in sorted(pods, key=lambda pod: natural(pod.seen.name)):
            subject(pod.seen.namespace).pods.append(pod)
        keys = {workload_key(pod.seen) for pod in pods}.union(*(job.workloads for job in jobs))
        for workload in cluster.workloads.values():
            if workload.key in keys or _is_named(workload, kind, name):
                subject(workload.namespace).workloads.append(workload)
        for namespace, claim in cluster.devices.claims if kind == "resourceclaim" else ():
            if claim == name:
                subject(namespace)
        for ref, (seen, removal) in past.removed.items():
            gone = removal.decision.cluster == cluster.name and ref.uid not in cluster.pods
            if gone and (cluster.name, ref.namespace) in found and belongs(seen):
                subject(ref.namespace).gone_pods.append(ref)
    return found


def _jobs(cluster: Cluster, kind: str, name: str) -> list[Job]:
    jobs = jobs_in(cluster) if kind in JOB_KINDS | MAKER_KINDS else []
    named = [job for job in jobs if (job.kind, job.name) == (kind, name)]
    made = (each for job in named if kind in MAKER_KINDS for each in cluster.makers.jobs(job.uid))
    unfinished = {each.uid for each in made if each.finished_ms is None}
    return named + [job for job in jobs if job.uid in unfinished]


def _queues(cluster: Cluster, kind: str, name: str) -> Iterator[tuple[str, AccountId]]:
    ids = [id for id, _ in forest(cluster) if name in (id.name, id.name.rpartition("/")[2])]
    for wanted in _QUEUES[kind]:
        yield from ((id.name.rpartition("/")[0], id) for id in ids if id.kind is wanted)


def _keys(kind: str, namespace: str, name: str) -> list[str]:
    groups = [group_key(namespace, name)] if kind in ("podgroup", "workload") else []
    return [*groups, ticket_key(namespace, name)] if kind == "workload" else groups


def _is_named(workload: Workload, kind: str, name: str) -> bool:
    """A ticket is there before its owner's pods are."""
    owner = workload.ticket.seen.owner if workload.ticket else None
    if owner and (owner_word(owner), owner.name) == (kind, name):
        return True
    return workload.name == name and workload.key in _keys(kind, workload.namespace, name)


def _membership(kind: str, name: str) -> Callable[[PodSeen], bool]:
    def owned(pod: PodSeen, owner_kind: str, pattern: str) -> bool:
        owner = pod.controller
        if owner is None or owner_kind not in ("", owner_word(owner)):
            return False
        return re.fullmatch(pattern, owner.name) is not None

    exact = re.escape(name)
    match kind:
        case "pod":
            return lambda pod: pod.name == name
        case "podgroup":
            return lambda pod: (
                pod.membership.group == name and pod.membership.grouping is not Grouping.TICKET
            )
        case "workload":
            return lambda pod: (pod.membership.group or pod.name) == name or owned(pod, "", exact)
        case "deployment":  # The log knows only its ReplicaSets, which are named after it.
            return lambda pod: owned(pod, "replicaset", rf"{exact}-[0-9a-z]+")
        case "resourceclaim":
            return lambda pod: (
                name in (extended_claim_name(pod.uid), *(claim.claim for claim in pod.claims))
            )
    label = OWNER_LABELS.get(kind, "")
    return lambda pod: owned(pod, kind, exact) or pod.labels.get(label) == name
