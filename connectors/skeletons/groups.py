"""PodGroups, each in the API that it came from."""

from reckon.connectors import kinds
from reckon.connectors.client import Json
from reckon.connectors.dialects.groups.names import split
from reckon.connectors.dialects.spelling import present
from reckon.connectors.dialects.volcano import QUEUE_NAME, WAITING_TIME
from reckon.connectors.skeletons import fields, templates, volcano
from reckon.connectors.skeletons.kin import Kin
from reckon.events.observations import GroupSeen
from reckon.events.workloads import Disruption


def group(seen: GroupSeen, kin: Kin) -> Json:
    kind, name = split(seen.name)
    if kind == kinds.POD_GROUP:
        return volcano.group(seen, kin)
    patience = fields.UNREADABLE if seen.unsupported else fields.duration(seen.patience_ms)
    notes = present(**{WAITING_TIME[0]: patience, QUEUE_NAME: seen.queue})
    metadata = {"name": name, "annotations": notes | fields.disruption_notes(seen.disruption)}
    if kind == kinds.NATIVE_POD_GROUP:
        status = present(resourceClaimStatuses=templates.claim_statuses(seen.claims))
        return fields.manifest(kind, seen, metadata, spec=_native_spec(seen), status=status or None)
    wanted = present(minResources=fields.quantities(seen.min_resources))
    return fields.manifest(kind, seen, metadata, spec={"minMember": seen.minimum.count} | wanted)


def _native_spec(seen: GroupSeen) -> Json:
    disruption = seen.disruption or Disruption()
    return fields.given(priority=seen.priority) | present(
        schedulingPolicy={"gang": {"minCount": seen.minimum.count}},
        schedulingConstraints=seen.topology and {"topology": [{"key": seen.topology.level}]},
        disruptionMode=disruption.indivisible and {"all": {}},
        preemptionPolicy=not disruption.may_preempt and "Never",
        priorityClassName=seen.priority_class,
        resourceClaims=list(map(templates.claim_source, seen.claims)),
    )
