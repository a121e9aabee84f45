"""`reckon why`: the facts about a pod, job, workload or queue at a moment, and in sentences."""

from collections import Counter
from collections.abc import Iterator

import msgspec

from reckon.audit.advice import sentence as advice_sentence
from reckon.audit.clusters import ClusterFacts
from reckon.audit.hindsight import Hindsight
from reckon.audit.incidents import incidents
from reckon.audit.locating import locate
from reckon.audit.moment import Moment
from reckon.audit.names import Link, Name
from reckon.audit.past import Past
from reckon.audit.pending import Place, behind, places, waits
from reckon.audit.phrases import counted, some
from reckon.audit.privacy import MaySee, Veil
from reckon.audit.queues import QueueFacts
from reckon.audit.stories.clusters import cluster_story
from reckon.audit.stories.evictions import Eviction, eviction
from reckon.audit.stories.federation import Whereabouts, errand_of, whereabouts
from reckon.audit.stories.jobs import held_pods, job_story
from reckon.audit.stories.node_choices import choices
from reckon.audit.stories.pods import GONE, PodFacts, pod_facts, pod_lines, settled
from reckon.audit.stories.queues import queue_story
from reckon.audit.stories.waits import Wait, add_remedy, wait_lines, wait_of
from reckon.audit.stories.workloads import evictions, loss, story, was_refused
from reckon.audit.subjects import Subject, parse_reference
from reckon.audit.times import format_time
from reckon.connectors.dialects import dra
from reckon.engine.diagnosis import Diagnosis, diagnose
from reckon.engine.memo import ClusterMemo
from reckon.events.devices import ClaimSeen
from reckon.events.log import Store
from reckon.events.reasons import Cause, Reason
from reckon.projections.agenda import ASIDE
from reckon.projections.cluster import Cluster
from reckon.projections.scope import duty_for, left_to_others
from reckon.projections.state import State
from reckon.projections.survey import natural, rank
from reckon.projections.workloads import Workload

MOST_STORIES = 5
MOST_REMEDIES = 2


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
    gone: Link | None = None  # The round in which it went. All else is as it was the round before.
    earlier: Link | None = None  # The last round of another that had the name.
    waits: list[Wait] = []
    evictions: list[Eviction] = []  # The last that it suffered.
    related: list[Name] = []
    federated: Whereabouts | None = None  # For a hub's job, or a part of one.
    standing: ClusterFacts | None = None  # If a cluster is what was asked about.

    def __str__(self) -> str:
        return "\n".join(sentences(self))


def why(
    store: Store,
    reference: str,
    namespace: str | None,
    moment: Moment,
    *,
    may_see: MaySee = None,
    within: str | None = None,
) -> Answer:
    """Without a namespace: `default`, or else the only one that has such an object.

    `within` is a cluster. Without one, a federated job is the hub's.
    """
    kind, name = parse_reference(reference)
    veil = Veil(may_see)
    found = locate(store, kind, name, namespace, moment, veil, within)
    subject, state, past = found.subject, found.replay.state, found.replay.past
    cluster, time = subject.cluster, format_time(found.time_ms)
    answer = Answer(found.round, time, cluster.name, kind, subject.namespace, name, [], [])
    if gone := found.gone:
        answer.gone = Link(gone.round)
        what = "It is gone" if gone.objects[0].name == name else "The last of it is gone"
        answer.summary.append(f"{what}, since round {gone.round} ({gone.time}). Just before:")
    if not cluster.listed:
        answer.summary.append("The cluster was being listed then, so nothing could be decided.")
    if state.advisory:
        answer.summary.append("This is a shadow log: another scheduler decides.")
    answer.summary += incidents(subject)
    if kind == "resourceclaim" and (claim := cluster.devices.claims.get((subject.namespace, name))):
        answer.summary.append(_claim(claim))
    if kind == "cluster":
        answer.cluster = name
        answer.standing, lines, answer.related = cluster_story(state.federation, name, veil)
        answer.summary += lines
    elif subject.queues:
        answer.queue, answer.reason, lines = queue_story(cluster, subject.queues[0], veil)
        answer.summary += lines
    else:
        for job in subject.jobs[: 1 + MOST_STORIES]:
            left = job.seen and left_to_others(cluster, job.namespace, duty_for(job.seen))
            answer.summary += [f"{job.title}: {left}"] if left else job_story(cluster, job, past)
        answer.summary += held_pods(cluster, subject.pods)
        hindsight = Hindsight(store)
        abroad = _tell_of_members(answer, subject, store, state, hindsight)
        for part in filter(None, (subject, abroad)):
            diagnoses = _tell_of_workloads(answer, part, state, past)
            _tell_of_pods(answer, part, diagnoses, past, hindsight)
    if earlier := found.namesake:
        answer.earlier = Link(earlier.round - 1)
        answer.summary.append(
            f"An earlier one of this name went in round {earlier.round} ({earlier.time});"
            f" ask with --at {earlier.round - 1}."
        )
    answer.related = [each for each in _related(answer) if not veil.hides(each.namespace)]
    return veil.over(answer)


def sentences(answer: Answer) -> Iterator[str]:
    where = f" in {answer.namespace}" if answer.namespace else ""
    yield f"{answer.kind}/{answer.name}{where}, at round {answer.round} ({answer.time})"
    yield from answer.summary
    yield from pod_lines(answer.pods)


def _tell_of_members(
    answer: Answer, subject: Subject, store: Store, state: State, hindsight: Hindsight
) -> Subject | None:
    """Returns the part of a hub's job that is in a member, unless that is the subject already."""
    if (errand := errand_of(subject)) is None:
        if subject.cluster.silent:
            answer.summary.append(f"Cluster {answer.cluster} is silent: this is the last heard.")
        return None
    answer.federated, lines = whereabouts(errand, store, state.round, hindsight)
    answer.summary += lines
    if (guest := errand.guest) is None or subject.cluster is not errand.cluster:
        return None
    pods = sorted(guest.workload.members.values(), key=lambda pod: natural(pod.seen.name))
    return Subject(guest.cluster, subject.namespace, workloads=[guest.workload], pods=pods)


def _tell_of_workloads(
    answer: Answer, subject: Subject, state: State, past: Past
) -> dict[str, Diagnosis]:
    cluster, memo, diagnoses = subject.cluster, ClusterMemo(), dict[str, Diagnosis]()
    standing, stories = _places(cluster, subject.workloads), list[list[str]]()
    for workload in subject.workloads:
        place = standing.get(workload.key)
        found = diagnose(cluster, memo, workload, behind(cluster, place.behind if place else None))
        diagnoses[workload.key] = found
        answer.reason = answer.reason or (place.reason if place else None)
        lines = list(story(cluster, workload, found, place, past))
        if found.reason and found.reason.cause is Cause.OUT_OF_SCOPE:
            answer.reason = answer.reason or found.reason
            lines += [found.reason.subject] if workload.ticket and not place else []
        elif place and len(answer.waits) < MOST_STORIES:
            wait = wait_of(cluster, workload, found)
            # The rest are mostly more of the same, and each search copies the cluster.
            if len(answer.waits) < MOST_REMEDIES:
                add_remedy(wait, state, cluster, workload, min(len(standing), MOST_REMEDIES))
            answer.waits.append(wait)
            told = list(wait_lines(wait))
            if told and not lines and not workload.ticket and not workload.group:
                lines.append(f"Pod {workload.name} is pending.")  # Or "it" would name nothing.
            lines += told
        if advice := cluster.advice.open.get(workload.key):
            lines.append(advice_sentence(advice))
        lines += evictions((cluster.name, workload.key), past, own=_has_object(workload))
        stories += filter(None, [lines])
    answer.summary += (line for lines in stories[:MOST_STORIES] for line in lines)
    if len(stories) > MOST_STORIES:
        answer.summary.append(f"And {counted(len(stories) - MOST_STORIES, 'more workload')}.")
    return diagnoses


def _has_object(workload: Workload) -> bool:
    return bool(workload.ticket or workload.group)


def _tell_of_pods(
    answer: Answer,
    subject: Subject,
    diagnoses: dict[str, Diagnosis],
    past: Past,
    hindsight: Hindsight,
) -> None:
    """With what needs an earlier round again: its last eviction, and the choice of its nodes."""
    cluster = subject.cluster
    answer.pods += pod_facts(cluster, subject.pods, diagnoses, past)
    for ref in sorted(subject.gone_pods, key=lambda ref: natural(ref.name)):
        node = past.removed[ref][0].node if ref in past.removed else ""
        answer.pods.append(settled(ref, GONE, node, past, ours=ref in past.placed))
    refs = [*(pod.ref for pod in subject.pods), *subject.gone_pods]
    removals = [past.removed[ref][1] for ref in refs if ref in past.removed]
    removals += (r for w in subject.workloads for r in past.removals.get((cluster.name, w.key), ()))
    done = (each for each in removals if not was_refused(each, past))
    last = max(done, key=lambda each: each.round.number, default=None)
    if last and (told := eviction(last, hindsight)):
        answer.evictions.append(told[0])
        if not any(line.startswith(loss(last)) for line in answer.summary):
            answer.summary.append(loss(last))  # The rule is no use without what it allowed.
        answer.summary += told[1]
    placings = [past.placed[ref] for ref in refs if ref in past.placed]
    chosen = dict(choices(placings, hindsight))
    for pod in answer.pods:
        pod.choice = chosen.get(pod.uid) if pod.placed_in_round else None
        pod.status = GONE if answer.gone else pod.status


def _related(answer: Answer) -> list[Name]:
    sides = (side for each in answer.evictions for side in (each.preemptor, each.victim) if side)
    others = (other for wait in answer.waits for other in (*wait.holders, *wait.ahead))
    names = [name for each in sides for name in (each.workload, each.queue)]
    names += (name for each in others for name in (each.workload, each.queue))
    names += (wait.limit.queue for wait in answer.waits if wait.limit)
    names += (Name("node", "", pod.node) for pod in answer.pods if pod.node)
    names += answer.related
    if abroad := answer.federated:
        visited = [e.cluster for e in abroad.moves] + [e.cluster for e in abroad.members]
        names += abroad.job, *(Name("cluster", "", each) for each in visited)
    own = Name(answer.kind, answer.namespace, answer.name)
    return [name for name in dict.fromkeys(names) if name and name != own]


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
