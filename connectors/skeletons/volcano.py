"""Volcano's PodGroups, Queues, Commands and HyperNodes."""

from reckon.connectors import kinds
from reckon.connectors.client import Json
from reckon.connectors.dialects.annotations import RESERVE_AFTER, WAIT_FOR_NODES
from reckon.connectors.dialects.selectors import selector_text
from reckon.connectors.dialects.spelling import present
from reckon.connectors.dialects.volcano import PHASE_NAMES, WAITING_TIME
from reckon.connectors.dialects.volcano_queues import CLOSED_BY_PARENT, NAMESPACE_SELECTOR
from reckon.connectors.skeletons.fields import (
    PREFERRED,
    REQUIRED,
    UNREADABLE,
    disruption_notes,
    duration,
    given,
    manifest,
    owners,
    quantities,
    selector,
)
from reckon.connectors.skeletons.kin import Kin
from reckon.events.observations import GroupSeen
from reckon.events.queues import ROOT_QUEUE, CommandSeen, NodeGroups, ShareQueueSeen
from reckon.events.topology import HyperNodeSeen, Members, Subgroup, TopologyRequest
from reckon.events.values import Owner


def group(seen: GroupSeen, kin: Kin) -> Json:
    patience = UNREADABLE if seen.unsupported else duration(seen.patience_ms)
    notes = disruption_notes(seen.disruption) | present(**{WAITING_TIME[0]: patience})
    spec = {"minMember": seen.minimum.count} | present(
        minTaskMember={each.role: each.count for each in seen.minimum.roles},
        minResources=quantities(seen.min_resources),
        queue=seen.queue,
        priorityClassName=seen.priority_class,
        networkTopology=network(seen.topology),
        subGroupPolicy=list(map(_subgroup, seen.subgroups)),
    )
    status = None
    if progress := seen.progress:
        counts = present(
            running=progress.running, succeeded=progress.succeeded, failed=progress.failed
        )
        status = {"phase": PHASE_NAMES[progress.phase]} | counts
    metadata = {"annotations": notes, "ownerReferences": owners(_job_of(seen, kin))}
    return manifest(kinds.POD_GROUP, seen, metadata, spec=spec, status=status)


def _job_of(seen: GroupSeen, kin: Kin) -> Owner | None:
    job, kind = kin.job_of_group.get((seen.namespace, seen.name)), kinds.VOLCANO_JOB
    return Owner(kind.api_version, kind.name, job.name, job.uid) if job else None


def network(request: TopologyRequest | None) -> Json | None:
    if request is None:
        return None
    tier = given(highestTierAllowed=request.tier, highestTierName=request.level or None)
    return {"mode": "hard" if request.required else "soft"} | tier


def _subgroup(subgroup: Subgroup) -> Json:
    return present(
        name=subgroup.name,
        subGroupSize=subgroup.size,
        minSubGroups=subgroup.minimum,
        labelSelector=selector(subgroup.selector),
        matchLabelKeys=list(subgroup.label_keys),
        networkTopology=network(subgroup.topology),
    )


def queue(seen: ShareQueueSeen, _: Kin) -> Json:
    notes = {
        RESERVE_AFTER: UNREADABLE if seen.problem else duration(seen.patience_ms),
        WAIT_FOR_NODES: duration(seen.node_wait_ms),
        CLOSED_BY_PARENT: seen.closed_by_parent and "true",
        NAMESPACE_SELECTOR: selector_text(seen.namespaces),
    }
    spec = {"weight": seen.weight, "reclaimable": seen.reclaimable} | present(
        parent=seen.name != ROOT_QUEUE and (seen.parent or ROOT_QUEUE),
        priority=seen.priority,
        capability=quantities(seen.capability),
        deserved=quantities(seen.deserved),
        guarantee=present(resource=quantities(seen.guarantee)),
        dequeueStrategy=seen.strict and "fifo",
        affinity=seen.node_groups and _affinity(seen.node_groups),
    )
    status = {"state": "Closed" if seen.closed else "Open"}
    return manifest(kinds.QUEUE, seen, {"annotations": present(**notes)}, spec=spec, status=status)


def _affinity(groups: NodeGroups) -> Json:
    return {
        "nodeGroupAffinity": {REQUIRED: list(groups.required), PREFERRED: list(groups.preferred)},
        "nodeGroupAntiAffinity": {
            REQUIRED: list(groups.forbidden),
            PREFERRED: list(groups.avoided),
        },
    }


def command(seen: CommandSeen, _: Kin) -> Json:
    kind = kinds.VOLCANO_JOB if seen.job else kinds.QUEUE
    target = {"apiVersion": kind.api_version, "kind": kind.name, "name": seen.job or seen.queue}
    of_queue = "CloseQueue" if seen.close else "OpenQueue"
    action = str(seen.action or UNREADABLE) if seen.job else of_queue
    return manifest(kinds.COMMAND, seen, action=action, target=target)


def hyper_node(seen: HyperNodeSeen, _: Kin) -> Json:
    spec = present(tierName=seen.tier_name, members=list(map(_members, seen.members)))
    return manifest(kinds.HYPER_NODE, seen, spec={"tier": seen.tier} | spec)


def _members(members: Members) -> Json:
    way = given(labelMatch=selector(members.labels)) or present(
        exactMatch=present(name=members.name), regexMatch=present(pattern=members.pattern)
    )
    return {"type": "HyperNode" if members.nested else "Node", "selector": way}
