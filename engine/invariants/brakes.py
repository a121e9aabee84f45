"""Under a brake no running pod is ended, and under one that pauses all, nothing is begun."""

from collections.abc import Iterator, Sequence

from reckon.events.decisions import Decision
from reckon.events.incidents import INCIDENT_STEPS, Pause, Quarantined
from reckon.events.notices import NoticeEnded
from reckon.projections.cluster import Cluster
from reckon.projections.tolls import toll


def violations(cluster: Cluster, decisions: Sequence[Decision]) -> Iterator[str]:
    if len(decisions) > 1 and any(isinstance(each, Quarantined) for each in decisions):
        yield "it decides other things beside a quarantine"
    if (brake := cluster.brakes.strongest) is None:
        return
    for each in decisions:
        begins = brake.pause is Pause.ALL and not isinstance(each, (*INCIDENT_STEPS, NoticeEnded))
        if begins or toll(cluster, each):
            yield f"it decides {type(each).__name__} while Brake {brake.name} stands"
