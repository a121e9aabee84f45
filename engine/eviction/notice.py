"""Giving victims time to stop by themselves, and deciding when that time is over.

A notice is an open `Evicted` with a deadline, and has no other state. From the decision on its pods
count as leaving, and keep their room and quota for as long as they are there.
"""

from collections.abc import Iterator

from msgspec.structs import replace

from reckon.events.decisions import Evicted
from reckon.events.notices import NoticeEnd, NoticeEnded
from reckon.events.observations import DecisionId
from reckon.events.steps import Step
from reckon.events.values import Ref
from reckon.projections.cluster import Cluster
from reckon.projections.holds import awaiting
from reckon.projections.open_decisions import notice_subject


def with_notice(cluster: Cluster, eviction: Evicted) -> Evicted:
    """Only pods that can make use of it are asked. The rest of a gang run until those are done."""
    notice_ms = cluster.now.settings.eviction_notice_ms
    asked = tuple(ref for ref in eviction.pods if cluster.pods[ref.uid].seen.heeds_notice)
    if not (notice_ms and asked):
        return eviction
    return replace(eviction, asked=asked, deadline_ms=cluster.now.time_ms + notice_ms)


def endings(cluster: Cluster) -> Iterator[NoticeEnded]:
    for id, eviction in _running(cluster):
        if ending := _ending(cluster, eviction):
            subject = notice_subject(id)
            yield NoticeEnded(cluster.name, subject, eviction.workload, id, ending, eviction.pods)


def next_deadline_ms(cluster: Cluster) -> int | None:
    return min((eviction.deadline_ms for _, eviction in _running(cluster)), default=None)


def _running(cluster: Cluster) -> Iterator[tuple[DecisionId, Evicted]]:
    """Not those whose end is being written, or is to be tried again later."""
    for id, eviction in cluster.open.notices.items():
        setback = cluster.docket.setbacks.get(subject := notice_subject(id))
        resting = setback is not None and setback.retry_ms > cluster.now.time_ms
        if not resting and not cluster.open.concerning(Step, subject):
            yield id, eviction


def _ending(cluster: Cluster, eviction: Evicted) -> NoticeEnd | None:
    stopped = [_has_stopped(cluster, ref) for ref in eviction.asked]
    if all(stopped):
        return NoticeEnd.HEEDED
    # What is left of a gang that has begun to go is of no use to anybody.
    wanted = _is_awaited(cluster, eviction) and _is_in_scope(cluster, eviction)
    if not (eviction.whole and any(stopped)) and (cluster.brakes.strongest or not wanted):
        return NoticeEnd.WITHDRAWN
    return NoticeEnd.EXPIRED if cluster.now.time_ms >= eviction.deadline_ms else None


def _has_stopped(cluster: Cluster, ref: Ref) -> bool:
    pod = cluster.pods.get(ref.uid)
    return pod is None or pod.room is None or pod.seen.terminating


def _is_in_scope(cluster: Cluster, eviction: Evicted) -> bool:
    scope, pods = cluster.scope, filter(None, (cluster.pods.get(ref.uid) for ref in eviction.pods))
    return all(scope.has_namespace(p.seen.namespace) and scope.has_node(p.seen.node) for p in pods)


def _is_awaited(cluster: Cluster, eviction: Evicted) -> bool:
    """By its preemptor, or by any that has since planned on the same room."""
    uids = {ref.uid for ref in eviction.pods}
    holds = (hold.decision for _, hold in awaiting(cluster))
    return any(not (held.reservation or uids.isdisjoint(held.awaited)) for held in holds)
