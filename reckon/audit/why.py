"""`reckon why`: the facts about a pod, job, workload or queue at a moment, and in sentences."""

from collections import Counter
from collections.abc import Iterator

import msgspec

from reckon.audit.jobs import JOB_KINDS
from reckon.audit.moment import Moment, format_time, replay_at
from reckon.audit.past import Past
from reckon.audit.pending import Place, behind, places, shown_name, waits, wording
from reckon.audit.phrases import counted, some
from reckon.audit.queues import QueueFacts, forest, in_words, title
from reckon.audit.subjects import Subject, find_subjects, parse_reference
from reckon.audit.why_jobs import held_pods, job_story
from reckon.audit.why_pods import GONE, PodFacts, pod_facts, pod_lines, settled
from reckon.audit.why_waiting import awaited, binding_limit
from reckon.audit.why_workloads import evictions, story
from reckon.connectors.dialects import dra
from reckon.connectors.input_error import InputError
from reckon.engine.diagnosis import Diagnosis, diagnose
from reckon.engine.memo import ClusterMemo
from reckon.events.decisions import QueueKind
from reckon.events.devices import ClaimSeen
from reckon.events.log import Store
from reckon.events.reasons import Reason
from reckon.projections.agenda import ASIDE
from reckon.projections.cluster import Cluster
from reckon.projections.quota.accounts import AccountId
from reckon.projections.survey import natural, rank
from reckon.projections.workloads import Workload

MOST_STORIES = 5
_UNLOGGED = ". A job that names no queue is known only while it has pods"


class Answer(msgspec.Struct, rename="camel"):
    round: int
    time: str
    cluster: str
    kind: str
    namespace: str
    name: str
    summary: list[str]
    pods: list[PodFacts]
    reason: Reason | None = None  # Why it, or the first in a queue, waits.
    queue: QueueFacts | None = None  # If that is what was asked about.


def why(store: Store, reference: str, namespace: str | None, moment: Moment) -> Answer:
    """Without a namespace: `default`, or else the only one that has such an object."""
    kind, name = parse_reference(reference)
    replay = replay_at(store, moment)
    state, past = replay.state, replay.past
    found = find_subjects(state, past, kind, name)
    here = [each for each in found if each.namespace in ("", namespace or "default")]
    found = here if here or namespace else found
    if len(found) > 1:
        where = ", ".join(f"{each.namespace} in {each.cluster.name}" for each in found)
        raise InputError(f"there is more than one {kind}/{name} ({where}); choose with -n")
    if not found:
        where = f" in namespace {namespace}" if namespace else ""
        hint = _UNLOGGED if kind in JOB_KINDS and kind != "vcjob" else ""
        raise InputError(f"there is no {kind}/{name}{where} at round {state.round}; try --at{hint}")
    subject, time = found[0], format_time(state.now.time_ms)
    cluster = subject.cluster
    answer = Answer(state.round, time, cluster.name, kind, subject.namespace, name, [], [])
    if not cluster.listed:
        answer.summary.append("The cluster was being listed then, so nothing could be decided.")
    if kind == "resourceclaim" and (claim := cluster.devices.claims.get((subject.namespace, name))):
        answer.summary.append(_claim(claim))
    if subject.queues:
        _tell_of_queue(answer, cluster, subject.queues[0])
    else:
        for job in subject.jobs[: 1 + MOST_STORIES]:
            answer.summary += job_story(cluster, job, past)
        answer.summary += held_pods(cluster, subject.pods)
        _tell_of_workloads(answer, subject, past)
    return answer


def sentences(answer: Answer) -> Iterator[str]:
    where = f" in {answer.namespace}" if answer.namespace else ""
    yield f"{answer.kind}/{answer.name}{where}, at round {answer.round} ({answer.time})"
    yield from answer.summary
    yield from pod_lines(answer.pods)


def _tell_of_workloads(answer: Answer, subject: Subject, past: Past) -> None:
    cluster, memo, diagnoses = subject.cluster, ClusterMemo(), dict[str, Diagnosis]()
    standing, stories = _places(cluster, subject.workloads), list[list[str]]()
    for workload in subject.workloads:
        place = standing.get(workload.key)
        found = diagnose(cluster, memo, workload, behind(cluster, place.behind if place else None))
        diagnoses[workload.key] = found
        answer.reason = answer.reason or (place.reason if place else None)
        stories += filter(None, [list(story(cluster, workload, found, place, past))])
    for key in subject.gone_workloads:
        stories.append(["It is gone.", *evictions((cluster.name, key), past, own=True)])
    answer.summary += (line for lines in stories[:MOST_STORIES] for line in lines)
    if len(stories) > MOST_STORIES:
        answer.summary.append(f"And {counted(len(stories) - MOST_STORIES, 'more workload')}.")
    answer.pods += pod_facts(cluster, subject.pods, diagnoses, past)
    for ref in sorted(subject.gone_pods, key=lambda ref: natural(ref.name)):
        node = past.removed[ref][0].node if ref in past.removed else ""
        answer.pods.append(settled(ref, GONE, node, past, ours=ref in past.placed))


def _places(cluster: Cluster, workloads: list[Workload]) -> dict[str, Place]:
    """Each line is followed only as far as these stand in it."""
    found: dict[str, Place] = {}
    wanted = {each.key: rank(cluster, each).lane.account for each in workloads if waits(each)}
    for line, left in Counter(wanted.values()).items():
        for place in places(cluster, None if line == ASIDE.account else line):
            if wanted.get(place.workload.key) == line:
                found[place.workload.key], left = place, left - 1
            if not left:
                break
    return found


def _tell_of_queue(answer: Answer, cluster: Cluster, id: AccountId) -> None:
    queue = answer.queue = next(facts for each, facts in forest(cluster) if each == id)
    under = f", under {queue.parent}" if queue.parent else ""
    order = ", and strictly in order" if queue.strict else ""
    answer.summary += [
        queue.message or f"{title(id)} is open{under}{order}.",
        f"It has {counted(queue.workloads, 'workload')}: {queue.running} running,"
        f" {queue.pending} waiting.",
        *(f"It {in_words(id.kind, each)}." for each in queue.resources),
    ]
    line = id if id.kind is QueueKind.QUOTA else None
    if first := next((p for p in places(cluster, line) if _is_in(cluster, p.workload, id)), None):
        workload, answer.reason = first.workload, first.reason
        answer.summary += [
            f"The first that waits is {workload.namespace}/{shown_name(workload)}."
            f" {wording(cluster, first)}",
            *list(binding_limit(cluster, workload, first.reason))[-1:],
            *awaited(cluster, workload),
        ]


def _is_in(cluster: Cluster, workload: Workload, id: AccountId) -> bool:
    if workload.ticket and workload.ticket.local == id:
        return True
    above = cluster.books.ledger[workload.account].path() if workload.account else ()
    return any(each.id == id for each in above)


def _claim(claim: ClaimSeen) -> str:
    if claim.allocation is None:
        return "It is not allocated; it gets its devices when a pod that uses it is placed."
    devices = ", ".join(f"{d.driver}/{d.pool}/{d.device}" for d in claim.allocation.devices)
    users = some([consumer.name for consumer in claim.reserved_for]) or "no pod"
    text = f"It has {devices or 'no devices'}, and is reserved for {users}."
    progress = dra.binding_progress(claim)
    if progress.state is not dra.Binding.READY:
        verb = "reports" if progress.state is dra.Binding.FAILED else "has yet to report"
        text += f" The driver of {progress.devices[0].device} {verb} {progress.condition}."
    return text
