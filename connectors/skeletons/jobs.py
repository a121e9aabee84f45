"""What waits for a ticket: Kubernetes' Job, and the parents of serving groups."""

from reckon.connectors import kinds
from reckon.connectors.client import Json
from reckon.connectors.dialects.spelling import present
from reckon.connectors.jobs import batch, names
from reckon.connectors.pod_jobs import marks, parents
from reckon.connectors.skeletons import federation, fields, pods
from reckon.connectors.skeletons.kin import Kin
from reckon.connectors.skeletons.templates import IMAGE, template
from reckon.events.jobs import Ending, JobSeen
from reckon.events.observations import PodPhase
from reckon.events.pod_jobs import ReplicatedSeen, TicketTerms
from reckon.events.workloads import PodSet

_ENDINGS = {Ending.SUCCEEDED: "Complete", Ending.FAILED: "Failed"}


def job(seen: JobSeen, kin: Kin) -> Json | None:
    """None for another operator's job, which nothing in the simulated cluster would run."""
    if seen.kind != kinds.JOB.key or seen.problem:
        return None
    (pod_set,) = seen.pod_sets
    terms = TicketTerms(seen.queue, seen.priority_class, "", seen.max_run_ms, seen.gated_by)
    metadata = _terms(terms, seen.generation)
    notes = {
        names.PREBUILT: seen.prebuilt,
        names.ELASTIC: seen.elastic and "true",
        batch.MIN_PARALLELISM: pod_set.min_count and str(pod_set.min_count),
    }
    body = template(pod_set, seen.pod_priority_class)
    if seen.elastic:
        gates = body["spec"].get("schedulingGates", ())
        body["spec"]["schedulingGates"] = [*gates, {"name": names.ELASTIC}]
    if seen.altered:
        notes[names.STARTED] = _started(seen, pod_set, body, kin)
    metadata["annotations"] |= present(**notes)

    own = kin.pods_of.get(seen.uid, ())
    spare, count = seen.reclaimable.get(pod_set.name, 0), pod_set.count
    done = max(spare, sum(pod.phase is PodPhase.SUCCEEDED for pod in own))
    if spare or count == 1 or seen.ending:
        completions = count + done - spare if count > 1 else 1
    else:  # All that is known is that it has work for as many as it runs at once.
        completions = count + done
    spec: Json = {"suspend": seen.suspended, "parallelism": count, "completions": completions}
    if any(batch.INDEX_LABEL in pod.labels for pod in own):
        spec["completionMode"] = "Indexed"
    status = _progress(seen, count, done)
    if "completionMode" in spec and done:
        status["completedIndexes"] = _indexes(seen, done, kin)
    spec["template"] = body
    whole = fields.manifest(kinds.JOB, seen, metadata, spec=spec, status=status or None)
    return federation.marked(whole, seen)


def _started(seen: JobSeen, pod_set: PodSet, body: Json, kin: Kin) -> str:
    """Its pods must name its ticket. With no note of what was added, that comes off by itself."""
    tickets = [each for each in kin.tickets_of.get(seen.uid, ()) if not each.finished]
    if ticket := next((each for each in tickets if each.admission), next(iter(tickets), None)):
        metadata = body["metadata"]
        metadata["annotations"] = metadata.get("annotations", {}) | {names.WORKLOAD: ticket.name}
        metadata["labels"] = metadata.get("labels", {}) | {names.POD_SET: pod_set.name}
    return "{}"


def _progress(seen: JobSeen, count: int, done: int) -> Json:
    ending = seen.ending and _ENDINGS.get(seen.ending)
    return present(
        active=seen.active and max(1, count - seen.reclaimable.get("main", 0)),
        ready=seen.ready and max(0, count - done),
        succeeded=done,
        conditions=ending and [fields.condition(ending, True)],
    )


def _indexes(seen: JobSeen, done: int, kin: Kin) -> str:
    """Those of the pods that have succeeded and, for any that are gone, the lowest free ones."""
    taken: dict[int, bool] = {}
    for pod in kin.pods_of.get(seen.uid, ()):
        index = pod.labels.get(batch.INDEX_LABEL, "")
        if index.isdecimal() and pod.phase is not PodPhase.FAILED:
            taken[int(index)] = pod.phase is PodPhase.SUCCEEDED
    known = [index for index, succeeded in taken.items() if succeeded]
    free = [index for index in range(done + len(taken)) if index not in taken]
    return ",".join(map(str, sorted([*known, *free][:done])))


def replicated(seen: ReplicatedSeen, kin: Kin) -> Json:
    parent = parents.BY_KEY[seen.kind]
    bodies = {role: _parent_template(seen, parent, role, kin) for role in seen.roles}
    size = sum(seen.roles.values())
    if parent is parents.STATEFUL_SETS:
        policy = "OrderedReady" if seen.in_turn else "Parallel"
        spec = {"replicas": size, "podManagementPolicy": policy, "template": bodies[marks.MAIN]}
    else:
        group = present(
            size=size,
            leaderTemplate=bodies.get(parents.LEADER),
            workerTemplate=bodies.get(parents.WORKER) or bodies[marks.MAIN],
        )
        policy = "LeaderReady" if seen.in_turn else "LeaderCreated"
        spec = {
            "replicas": len(seen.tickets),
            "startupPolicy": policy,
            "leaderWorkerTemplate": group,
        }
    return fields.manifest(parent.kind, seen, _terms(seen.terms, seen.generation), spec=spec)


def _parent_template(seen: ReplicatedSeen, parent: parents.Parent, role: str, kin: Kin) -> Json:
    """From one of its tickets, or else from one of its pods."""
    tickets = kin.tickets_of.get(seen.uid, ())
    pod_sets = (each for ticket in tickets for each in ticket.pod_sets if each.name == role)
    body: Json = {"metadata": {}, "spec": {"containers": [{"name": "main", "image": IMAGE}]}}
    if pod_set := next(pod_sets, None):
        body = template(pod_set)
    elif own := kin.pods_of.get(seen.uid):
        body["spec"] = pods.spec(own[0], kin)
    body["spec"] |= {"restartPolicy": "Always"}
    body["spec"] |= present(priorityClassName=seen.terms.pod_priority_class)
    notes = body["metadata"].get("annotations", {}) | {marks.PARENT: parent.framework}
    return body | {"metadata": body["metadata"] | {"annotations": notes}}


def _terms(terms: TicketTerms, generation: int) -> Json:
    labels = {
        names.QUEUE: terms.queue,
        names.PRIORITY_CLASS: terms.priority_class,
        names.MAX_RUN: terms.max_run_ms and str(terms.max_run_ms // 1000),
    }
    notes = present(**{names.GATED_BY: terms.gated_by})
    return {"generation": generation, "labels": present(**labels), "annotations": notes}
