"""What pods and groups say of each other and of queues, in either API."""

from collections.abc import Iterator

from reckon.connectors.dialects import volcano
from reckon.connectors.dialects.annotations import Options
from reckon.connectors.dialects.groups.names import logged_name
from reckon.connectors.dialects.pod_wire import Pod
from reckon.connectors.dialects.wire import Meta, epoch_ms
from reckon.connectors.jobs.names import QUEUE as KUEUE_QUEUE
from reckon.connectors.kinds import NATIVE_POD_GROUP, PLUGINS_POD_GROUP, Kind
from reckon.connectors.pod_jobs.marks import MANAGED
from reckon.events.observations import Grouping, GroupSeen, Membership, Minimum
from reckon.events.queues import DEFAULT_QUEUE

PLUGINS_LABEL = "scheduling.x-k8s.io/pod-group"
_INSTEAD = (
    f"move {KUEUE_QUEUE} to the job, which then needs no PodGroup,"
    f" or name one of Volcano's Queues in {volcano.QUEUE_NAME}"
)


def bare_group(kind: Kind, meta: Meta) -> GroupSeen:
    """All that its metadata says."""
    options = Options(meta)
    disruption, patience_ms = options.disruption(), options.duration_ms(*volcano.WAITING_TIME)
    faults = options.faults
    if KUEUE_QUEUE in meta.labels:
        # Kueue's quota is for pod sets that are stated beforehand, and a PodGroup states none.
        faults.append(f"a LocalQueue for a PodGroup ({_INSTEAD})")
    return GroupSeen(
        uid=meta.uid,
        namespace=meta.namespace,
        name=logged_name(kind, meta.name),
        created_ms=epoch_ms(meta.creation_timestamp),
        minimum=Minimum(1),
        queue=_queue(meta) or DEFAULT_QUEUE,
        unsupported=tuple(faults),
        disruption=disruption,
        patience_ms=patience_ms,
        passive=True,
    )


def membership(pod: Pod) -> Membership | None:
    if not (named := _named(pod)):
        return None
    return Membership(Grouping.NAMED, named[0], "", pod.spec.priority, _queue(pod.metadata))


def conflicts(pod: Pod, member: Membership) -> Iterator[str]:
    """A pod is in one workload. To choose one of two would be to ignore what the other asks."""
    named, of_volcano = _named(pod), pod.metadata.annotations.get(volcano.GROUP_NAME)
    if named and member.grouping is Grouping.TICKET:
        if not _is_covered_by_its_job(pod):
            yield f"both PodGroup {named[0]} and Kueue's Workload {member.group}"
    elif named and (other := named[1] if len(named) > 1 else of_volcano):
        yield f"two PodGroups at once ({named[0]} and {other})"
    if pod.spec.scheduling_group and pod.spec.scheduling_group.keys() != {"podGroupName"}:
        yield "a schedulingGroup that is not just a podGroupName"
    if pod.spec.workload_ref:
        yield "the workloadRef of Kubernetes 1.35"


def _is_covered_by_its_job(pod: Pod) -> bool:
    """An operator that emits scheduler-plugins' groups makes one for each job, queued or not.

    Such a group asks only that the job's pods start together, and so does its Workload. One that
    a template or a plain pod names may span several Workloads.
    """
    return not pod.spec.scheduling_group and MANAGED not in pod.metadata.labels


def _named(pod: Pod) -> list[str]:
    native = pod.spec.scheduling_group and pod.spec.scheduling_group.get("podGroupName")
    named = [logged_name(NATIVE_POD_GROUP, str(native))] if native else []
    if name := pod.metadata.labels.get(PLUGINS_LABEL):
        named.append(logged_name(PLUGINS_POD_GROUP, name))
    return named


def _queue(meta: Meta) -> str:
    return meta.annotations.get(volcano.QUEUE_NAME) or meta.labels.get(volcano.QUEUE_NAME, "")


def in_template(pod: Pod) -> tuple[str, ...]:
    """A ticket gets no quota for pods that would then wait for being in two workloads."""
    named = _named(pod) or pod.spec.scheduling_group or pod.spec.workload_ref
    fault = "a PodGroup besides its Workload (drop it from the template: a Workload is a gang too)"
    return (fault,) if named else ()
