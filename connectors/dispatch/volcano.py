"""Volcano's Job. It has neither `managedBy` nor `suspend`, but its controller is Reckon.

A label can change, where `managedBy` cannot. So the label counts only until the job has begun to
run somewhere. From then on its status tells whether that was in a member.
"""

from collections.abc import Iterator

from reckon.connectors.client import Json
from reckon.connectors.dialects.status import Status
from reckon.connectors.dialects.volcano_jobs import status as job_status
from reckon.connectors.dialects.volcano_jobs.groups import first_pods
from reckon.connectors.dialects.volcano_jobs.plugins import plugins_of
from reckon.connectors.dialects.volcano_jobs.spec import Job, defaulted
from reckon.connectors.dialects.volcano_topology import MODE, TIER
from reckon.connectors.dialects.wire import Meta, epoch_ms, read
from reckon.connectors.dispatch.marks import CLUSTER, FEDERATED, HELD
from reckon.connectors.dispatch.needs import Need
from reckon.connectors.dispatch.portable import Portable, Switch
from reckon.connectors.jobs import templates
from reckon.connectors.jobs.adapter import PodSet
from reckon.connectors.jobs.names import annotations_of, labels_of
from reckon.connectors.kinds import PRIORITY_CLASS, STORAGE_CLASS, VOLCANO_JOB, VOLUME_CLAIM
from reckon.events.batch import FINISHED, BatchPhase, BatchState
from reckon.events.federation import CopyStatus
from reckon.events.job_status import JobStatus

SHOWN = {FEDERATED: "true"}  # In a status that is a copy's.
_RESOURCES = "controlledResources"
_INDEX_LABEL = "volcano.sh/task-index"


def _is_routed(job: Json) -> bool:
    status = job.get("status") or {}
    if CLUSTER in annotations_of(job) or FEDERATED in (status.get(_RESOURCES) or ()):
        return True
    return labels_of(job).get(FEDERATED) == "true" and not (status.get("state") or {}).get("phase")


def _route(job: Json, routed: bool) -> None:
    others = {key: value for key, value in labels_of(job).items() if key != FEDERATED}
    job["metadata"]["labels"] = others | ({FEDERATED: "true"} if routed else {})


def _hold(job: Json, held: bool) -> None:
    others = {key: value for key, value in annotations_of(job).items() if key != HELD}
    job["metadata"]["annotations"] = others | ({HELD: "true"} if held else {})


def _pod_sets(job: Json) -> list[PodSet]:
    """A job keeps the size that it is admitted with, so a task given no pod would never run."""
    spec = read(defaulted(job), Job).spec
    minimums = first_pods(list(spec.tasks), spec.min_available)
    return [
        PodSet(
            task.name,
            written["template"],
            task.replicas,
            max(least, 1) if max(least, 1) < task.replicas else None,
            _INDEX_LABEL,
            late=bool(task.depends_on.name),
        )
        for (task, least), written in zip(minimums, job["spec"]["tasks"], strict=True)
    ]


def pass_network_down(job: Json) -> None:
    """A copy has no PodGroup to keep its pods in one HyperNode, so they must ask themselves.

    Raises `Conflict` if a template asks otherwise.
    """
    network = read(defaulted(job), Job).spec.network_topology
    if network is None or network.highest_tier_name:
        return
    tier = network.highest_tier_allowed
    asked = {MODE: network.mode} | ({} if tier is None else {TIER: str(tier)})
    for task in job["spec"]["tasks"]:
        templates.add(task["template"], templates.Additions(annotations=asked))


def left_unsaid(job: Job) -> Iterator[str]:
    """The hard constraints that only a PodGroup could express."""
    network = job.spec.network_topology
    if network and network.highest_tier_name and network.request().required:
        yield "a highestTierName in a federated job (use highestTierAllowed)"
    policies = filter(None, (task.partition_policy for task in job.spec.tasks))
    if any(each.network_topology and each.network_topology.request().required for each in policies):
        yield "a partition's hard networkTopology in a federated job"


def _needs(job: Json) -> Iterator[Need]:
    spec = read(defaulted(job), Job).spec
    yield Need(PRIORITY_CLASS, spec.priority_class_name)
    for volume in spec.volumes:
        if volume.volume_claim is None:
            yield Need(VOLUME_CLAIM, volume.volume_claim_name)
        else:
            yield Need(STORAGE_CLASS, volume.volume_claim.get("storageClassName", ""))


def _provided(job: Json) -> list[Need]:
    fixtures = (each for p in plugins_of(read(defaulted(job), Job)) for each in p.fixtures())
    return [Need(kind, body["metadata"]["name"]) for kind, body, _ in fixtures]


def _write(status: Status, job: Json, returned: CopyStatus) -> None:
    was, _ = job_status.read_status({"status": status.fields})
    if was.phase in FINISHED:
        return
    state = returned.state
    if state.phase is None:
        pending = BatchPhase.PENDING
        state = was if was.phase is pending else BatchState(pending, since_ms=status.now_ms)
    if state != was:
        created_ms = epoch_ms(read(job["metadata"], Meta).creation_timestamp)
        job_status.write_state(status, state, created_ms)
    job_status.write_counts(status, returned.counts)
    status.fields[_RESOURCES] = SHOWN


PORTABLE = Portable(
    VOLCANO_JOB,
    _pod_sets,
    Switch(_is_routed, _route),
    Switch(lambda job: HELD in annotations_of(job), _hold),
    lambda _: JobStatus(),  # The log has its whole state already.
    _write,
    adapt=pass_network_down,
    needs=_needs,
    provided=_provided,
)
