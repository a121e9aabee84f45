"""Pods, into the log."""

from collections.abc import Iterable, Iterator

from msgspec import ValidationError
from msgspec.structs import replace

from reckon.connectors.client import Json
from reckon.connectors.dialects import vgpu, volcano
from reckon.connectors.dialects.annotations import Options
from reckon.connectors.dialects.dra import pod_claims
from reckon.connectors.dialects.groups import marks
from reckon.connectors.dialects.neighbours import neighbour_rules
from reckon.connectors.dialects.pod_topology import pod_topology
from reckon.connectors.dialects.pod_wire import Pod, PodSpec
from reckon.connectors.dialects.requests import pod_requests
from reckon.connectors.dialects.volcano_jobs.parts import batch_part
from reckon.connectors.dialects.volumes.claims import pod_volumes
from reckon.connectors.dialects.wire import epoch_ms, labels, read
from reckon.connectors.pod_jobs.marks import queued_part
from reckon.events.observations import Grouping, Membership, PodSeen
from reckon.events.pod_jobs import QueuedPart
from reckon.events.values import Constraints, Preference

DEFAULT_SCHEDULER = "default-scheduler"
_SHARED_GPUS = (vgpu.PREFIX, "volcano.sh/gpu-")
_CRITICAL_CLASSES = ("system-cluster-critical", "system-node-critical")
_TICKET = "kueue.x-k8s.io/workload"
_POD_SET = "kueue.x-k8s.io/podset"
_CONSTRAINTS = ("affinity", "tolerations", "topologySpreadConstraints", "resourceClaims")


def normalize_pod(obj: Json) -> PodSeen:
    pod = read(obj, Pod)
    meta, spec, owner = pod.metadata, pod.spec, pod.metadata.controller
    requests, options = pod_requests(pod), Options(meta)
    critical = meta.namespace == "kube-system" or spec.priority_class_name in _CRITICAL_CLASSES
    may_preempt = spec.preemption_policy != "Never"
    disruption = options.disruption(spec.active_deadline_seconds, critical, may_preempt)
    topology, unreadable = pod_topology(meta.annotations)
    queued = queued_part(pod, obj)
    member = _membership(pod, queued)
    unbuilt = unsupported(requests)
    if cards := vgpu.vgpu_part(pod, requests):
        requests = vgpu.of_all_cards(requests, cards)
        others = (name for name in requests if not name.startswith(vgpu.PREFIX))
        unbuilt = (*unsupported(others), *dict.fromkeys(vgpu.unsupported(pod)))
    return PodSeen(
        uid=meta.uid,
        namespace=meta.namespace,
        name=meta.name,
        created_ms=epoch_ms(meta.creation_timestamp),
        scheduler=spec.scheduler_name,
        requests=requests,
        labels=labels(meta.labels),
        constraints=constraints(spec),
        claims=pod_claims(obj),
        neighbours=neighbour_rules(spec, meta.namespace, meta.labels),
        unsupported=(*unbuilt, *options.faults, *unreadable, *marks.conflicts(pod, member)),
        gates=tuple(gate.name for gate in spec.scheduling_gates),
        priority=spec.priority,
        membership=member,
        controller=owner.value() if owner else None,
        node=spec.node_name,
        phase=pod.status.phase,
        terminating=meta.deletion_timestamp is not None,
        bound_ms=_bound_ms(pod) if spec.node_name else 0,
        gone_by_ms=epoch_ms(meta.deletion_timestamp),
        disruption=disruption,
        topology=topology,
        batch=batch_part(pod, obj),
        queued=queued,
        vgpu=cards,
        heeds_notice=bool(spec.eviction_responders),
        volumes=pod_volumes(spec) if spec.volumes else None,
    )


def salvage_pod(obj: Json, cause: str) -> PodSeen:
    """A pod with constraints that cannot be read is never placed, but still takes its room."""
    spec = {key: value for key, value in obj["spec"].items() if key not in _CONSTRAINTS}
    try:
        seen = normalize_pod(obj | {"spec": spec})
    except ValidationError:
        seen = normalize_pod(obj | {"spec": spec | {"volumes": []}})
    return replace(seen, unsupported=(cause,))


def _membership(pod: Pod, queued: QueuedPart | None) -> Membership:
    meta = pod.metadata
    if ticket := meta.annotations.get(_TICKET):
        return Membership(Grouping.TICKET, ticket, meta.labels.get(_POD_SET, ""), pod.spec.priority)
    if queued and queued.ticket:
        return Membership(Grouping.TICKET, queued.ticket, queued.role, pod.spec.priority)
    return marks.membership(pod) or volcano.membership(pod)


def _bound_ms(pod: Pod) -> int:
    """Binding writes the condition with the node, so this does not change as the pod starts."""
    for condition in pod.status.conditions:
        if condition.type == "PodScheduled" and condition.status == "True":
            if condition.last_transition_time:
                return epoch_ms(condition.last_transition_time)
            break
    return epoch_ms(pod.status.start_time or pod.metadata.creation_timestamp)


def constraints(spec: PodSpec) -> Constraints:
    affinity = spec.affinity.node_affinity
    return Constraints(
        selector=labels(spec.node_selector),
        affinity=affinity.required.terms() if affinity.required else (),
        preferences=tuple(Preference(p.weight, p.preference.term()) for p in affinity.preferred),
        tolerations=tuple(toleration.toleration() for toleration in spec.tolerations),
    )


def unsupported(requested: Iterable[str]) -> tuple[str, ...]:
    shared = [f"a share of a GPU ({name})" for name in requested if name.startswith(_SHARED_GPUS)]
    return tuple(dict.fromkeys(shared))


def unbuilt_constraints(spec: PodSpec) -> Iterator[str]:
    """Those that the default scheduler implements, and Reckon does not on a ticket's quota."""
    if spec.scheduling_group or spec.workload_ref:
        yield "a Kubernetes scheduling group (schedulingGroup)"
