"""Pods."""

from collections.abc import Iterator

from reckon.connectors import kinds
from reckon.connectors.client import Json
from reckon.connectors.dialects import volcano
from reckon.connectors.dialects.groups.names import split
from reckon.connectors.dialects.spelling import present
from reckon.connectors.dialects.vgpu import PREFIX
from reckon.connectors.dialects.volcano_jobs.parts import JOB_VERSION
from reckon.connectors.jobs import names
from reckon.connectors.pod_jobs import marks
from reckon.connectors.skeletons import fields, neighbours, templates, vgpu, volumes
from reckon.connectors.skeletons.kin import Kin
from reckon.events.batch import BatchPart
from reckon.events.neighbours import NeighbourRules
from reckon.events.observations import Grouping, PodSeen
from reckon.events.pod_jobs import QueuedPart
from reckon.events.workloads import Disruption

_RESPONDER = {"name": "reckon.dev/stand-in", "priority": 1000}


def pod(seen: PodSeen, kin: Kin) -> Json:
    notes = _membership_notes(seen) | options(seen)
    if seen.queued and seen.queued.ticket:
        notes |= _queued_notes(seen.queued)
    if seen.batch:
        notes[JOB_VERSION] = str(seen.batch.version)
    metadata = {
        "labels": dict(seen.labels),
        "annotations": notes,
        "ownerReferences": fields.owners(seen.controller),
        "deletionTimestamp": seen.terminating and (fields.time(seen.gone_by_ms) or fields.LONG_AGO),
        "finalizers": seen.queued and seen.queued.guarded and [marks.MANAGED],
    }
    gates = [] if seen.node else templates.gates(seen.gates, seen.unsupported)
    own = {"priority": seen.priority} | present(nodeName=seen.node, schedulingGates=gates)
    return fields.manifest(
        kinds.POD, seen, metadata, spec=spec(seen, kin) | own, status=_status(seen)
    )


def options(seen: PodSeen) -> Json:
    """The annotations that it would have from a template."""
    notes = fields.disruption_notes(seen.disruption) | templates.topology_notes(seen.topology)
    return notes | (vgpu.share_notes(seen.vgpu) if seen.vgpu else {})


def spec(seen: PodSeen, kin: Kin) -> Json:
    """The part that it would have from a template."""
    disruption = seen.disruption or Disruption()
    rules = seen.neighbours or NeighbourRules()
    first, *others = _containers(seen)
    kind, group = split(seen.membership.group)
    return (
        present(
            schedulerName=seen.scheduler,
            priorityClassName=_priority_class(seen, disruption, kin),
            preemptionPolicy=not disruption.may_preempt and "Never",
            restartPolicy="Never",
            schedulingGroup=kind == kinds.NATIVE_POD_GROUP and {"podGroupName": group},
            evictionResponders=seen.heeds_notice and [_RESPONDER],
            containers=[first | present(ports=neighbours.ports(rules)), *others],
            volumes=volumes.of_pod(seen.volumes),
        )
        | fields.given(activeDeadlineSeconds=fields.max_run_s(disruption))
        | templates.placement(seen.constraints, seen.claims, rules)
    )


def _priority_class(seen: PodSeen, disruption: Disruption, kin: Kin) -> str:
    """The log keeps the value. The name matters too, since an automatic group takes it over."""
    if seen.queued and seen.queued.ticket:
        return seen.queued.terms.pod_priority_class
    if disruption.critical and seen.namespace != "kube-system":
        return "system-cluster-critical"
    return kin.classes.get(seen.priority, "")


def _containers(seen: PodSeen) -> Iterator[Json]:
    """One has all that the pod asks for, but that each share of a card needs a container."""
    asks = seen.vgpu.asks if seen.vgpu else ()
    rest = {
        name: amount
        for name, amount in seen.requests.items()
        if name != "pods" and not (asks and name.startswith(PREFIX))
    }
    parts = [(ask.container, vgpu.asked(ask)) for ask in asks] or [("main", {})]
    for index, (name, own) in enumerate(parts):
        requests = fields.quantities(own if index else rest | own)
        yield {"name": name, "image": templates.IMAGE, "resources": present(requests=requests)}


def _membership_notes(seen: PodSeen) -> Json:
    member, queued = seen.membership, seen.queued
    if member.grouping is Grouping.TICKET:
        implied = queued and (queued.ticket, queued.role) == (member.group, member.role)
        return {} if implied else {names.WORKLOAD: member.group}
    if split(member.group)[0] != kinds.POD_GROUP:  # Its spec or a label names the group.
        return present(**{volcano.QUEUE_NAME: member.queue})
    grouped = member.grouping is not Grouping.ALONE
    notes = {
        volcano.GROUP_NAME: member.grouping is not Grouping.BY_OWNER and member.group,
        volcano.QUEUE_NAME: member.queue,
        volcano.ROLE: member.role,
        volcano.ROLE_PRIORITY: grouped
        and member.priority != seen.priority
        and str(member.priority),
    }
    return present(**notes)


def _queued_notes(part: QueuedPart) -> Json:
    notes = {
        marks.ROLE: part.role,
        marks.RETRIABLE: not part.retriable and "false",
        names.GATED_BY: part.terms.gated_by,
        names.PREBUILT: part.prebuilt and part.ticket,
    }
    if group := part.group:
        notes |= {marks.GROUP: part.ticket, marks.TOTAL: str(group.total)}
        notes |= {marks.FAST: group.fast and "true", marks.SERVING: group.serving and "true"}
    return present(**notes)


def _status(seen: PodSeen) -> Json:
    conditions = [fields.condition("PodScheduled", True, seen.bound_ms)] if seen.node else []
    if seen.queued and seen.queued.ready:
        conditions.append(fields.condition("Ready", True))
    return present(
        phase=seen.phase.value,
        conditions=conditions,
        resourceClaimStatuses=templates.claim_statuses(seen.claims),
        containerStatuses=seen.batch and seen.node and [_container_status(seen.batch)],
    )


def _container_status(part: BatchPart) -> Json:
    state = {"terminated": {"exitCode": part.exit_code}} if part.exit_code else {}
    return {"name": "main", "ready": part.ready} | present(restartCount=part.restarts, state=state)
