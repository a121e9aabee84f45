"""Surveying a workload through its crowd, at a cost that follows what changed and not its size."""

from msgspec.structs import replace

from reckon.events.reasons import Reason
from reckon.projections.cluster import Cluster
from reckon.projections.crowds import Crowd, Rest
from reckon.projections.demand import Candidate, Survey
from reckon.projections.survey import like, longest_wait_first, order_in_gang, outcome_of, survey
from reckon.projections.workloads import Workload

SMALLEST_CROWD = 16


def abridged(cluster: Cluster, workload: Workload) -> Survey:
    """Its `survey`, but with only the first of a crowd that a running group places one by one."""
    crowds, key = cluster.agenda.crowds, workload.key
    if len(workload.pending) >= SMALLEST_CROWD and _goes_one_by_one(workload):
        if key not in crowds:
            crowds[key] = Crowd(workload.pending)
        if found := _of_crowd(cluster, workload, crowds[key]):
            return found
    crowds.pop(key, None)
    return survey(cluster, workload)


def _goes_one_by_one(workload: Workload) -> bool:
    group = workload.group
    if group is None or group.topology or group.subgroups or group.claims:
        return False
    return not (workload.short or workload.needs_admission or workload.hold or workload.vacancies)


def _of_crowd(cluster: Cluster, workload: Workload, crowd: Crowd) -> Survey | None:
    """None if those that can be placed turn out not to be alike."""

    def candidate(uid: str) -> Candidate:
        found = outcome_of(cluster, workload, workload.pending[uid])
        assert isinstance(found, Candidate)  # As the first is.
        return found

    for uid in crowd.doubted:
        crowd.discard(uid)
    model, held_up = None, []
    if crowd.order:
        model = outcome_of(cluster, workload, workload.pending[crowd.order[0][-1]])
    if isinstance(model, Reason):
        return None
    for pod in sorted(filter(None, map(workload.pending.get, crowd.doubted)), key=order_in_gang):
        outcome = (model and like(cluster, model, pod)) or outcome_of(cluster, workload, pod)
        if pod.seen.topology:
            return None
        if isinstance(outcome, Reason):
            held_up.append((pod, outcome))
        elif _could_speak_for(model := model or outcome, outcome):
            crowd.add(order_in_gang(pod), pod.reason)
        else:
            return None
    crowd.doubted = {pod.seen.uid for pod, _ in held_up}
    held_up.sort(key=longest_wait_first)
    if not crowd.order:
        return Survey([], held_up)
    return Survey([candidate(crowd.order[0][-1])], held_up, Rest(crowd, candidate))


def _could_speak_for(model: Candidate, other: Candidate) -> bool:
    """Labels and claims, which differ within a Job, count only through the shape."""
    pod, need, ours = other.pod, other.need, model.pod.seen
    if pod.setback or pod.shunned or other.volumes or (need and not need.generic):
        return False
    named = replace(pod.seen, uid=ours.uid, name=ours.name, created_ms=ours.created_ms)
    rest = replace(named, labels=ours.labels, claims=ours.claims, batch=ours.batch)
    return other.shape == model.shape and rest == ours
