"""`reckon why`: the facts about a pod or a workload at a moment, and the same in sentences."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import msgspec

from reckon.audit.moment import Moment, format_time, state_at
from reckon.audit.subjects import Subject, find_subjects, parse_reference
from reckon.audit.views import phase_of, requests_of
from reckon.connectors.dialects import dra
from reckon.connectors.input_error import InputError
from reckon.engine.devices import Explanation
from reckon.engine.diagnosis import Diagnosis, devices_ruled_out, diagnose
from reckon.engine.memo import ClusterMemo
from reckon.events.decisions import Placed, Placement, Purpose, Released, Round
from reckon.events.devices import ClaimSeen
from reckon.events.log import Store
from reckon.events.reasons import Reason, describe
from reckon.events.settings import Policy
from reckon.events.values import Ref
from reckon.projections.workloads import Pod, Stage, Workload, workload_key
from reckon.replay import Recorded

MOST_NAMED = 4


class PodFacts(msgspec.Struct, rename="camel", omit_defaults=True):
    """`summary` is a sentence without the pod's name, so that pods can share one."""

    name: str
    status: str
    summary: str
    node: str = ""
    requests: dict[str, str] = {}
    reason: Reason | None = None
    placed_in_round: int | None = None
    devices: list[str] = []
    device_requests: list[Explanation] = []


class Answer(msgspec.Struct, rename="camel"):
    round: int
    time: str
    cluster: str
    kind: str
    namespace: str
    name: str
    summary: list[str]
    pods: list[PodFacts]


class _Placed(NamedTuple):
    round: Round
    decision: Placed
    placement: Placement
    policy: Policy


class _Past:
    """The last placement and release of each pod, gathered while the log is folded."""

    def __init__(self) -> None:
        self.placed: dict[Ref, _Placed] = {}
        self.released: dict[Ref, tuple[Round, Released]] = {}
        self._policy = Policy.PACK

    def witness(self, recorded: Recorded) -> None:
        round = recorded.round
        self._policy = round.settings.placement if round.settings else self._policy
        for decision in recorded.decisions:
            if isinstance(decision, Placed):
                for each in decision.placements:
                    self.placed[each.pod] = _Placed(round, decision, each, self._policy)
            elif isinstance(decision, Released):
                self.released |= dict.fromkeys(decision.deleted, (round, decision))


def why(store: Store, reference: str, namespace: str | None, moment: Moment) -> Answer:
    """Without a namespace: `default`, or else the only one that has such an object."""
    kind, name = parse_reference(reference)
    past = _Past()
    state = state_at(store, moment, past.witness)
    found = find_subjects(state, kind, name)
    here = [each for each in found if each.namespace == (namespace or "default")]
    found = here if here or namespace else found
    when = state.round, format_time(state.now.time_ms)
    if len(found) > 1:
        places = ", ".join(f"{each.namespace} in {each.cluster.name}" for each in found)
        raise InputError(f"there is more than one {kind}/{name} ({places}); choose with -n")
    if found:
        subject = found[0]
        summary = list(_summary(subject, kind, name))
        pods = list(_pods(subject, past))
        return Answer(*when, subject.cluster.name, kind, subject.namespace, name, summary, pods)
    for ref, placed in reversed(past.placed.items()) if kind == "pod" else ():
        if ref.name == name and namespace in (None, ref.namespace):
            gone = _placed_facts(name, "Gone", placed, past)
            return Answer(*when, placed.decision.cluster, kind, ref.namespace, name, [], [gone])
    where = f" in namespace {namespace}" if namespace else ""
    raise InputError(f"there is no {kind}/{name}{where} at round {state.round}; try --at")


def sentences(answer: Answer) -> Iterator[str]:
    moment = f"round {answer.round} ({answer.time})"
    yield f"{answer.kind}/{answer.name} in {answer.namespace}, at {moment}"
    yield from answer.summary
    alike = groupby(answer.pods, key=lambda p: (p.status, p.summary, p.requests, p.devices))
    for _, run in alike:
        pods = list(run)
        first, names = pods[0], ", ".join(pod.name for pod in pods[:MOST_NAMED])
        more = f" and {len(pods) - MOST_NAMED} more" if len(pods) > MOST_NAMED else ""
        yield f"{names}{more}: {first.status}. {first.summary}"
        if first.status == Stage.PENDING and first.requests:
            asked = ", ".join(f"{amount} {name}" for name, amount in first.requests.items())
            yield f"  {'Each' if len(pods) > 1 else 'It'} asks for {asked}."
        if first.devices:
            yield f"  Devices: {', '.join(first.devices)}."
        explanations = [each for pod in pods for each in pod.device_requests]
        if explanations and first.reason and first.reason.needed > 1:
            yield "  The devices, before any pod of the gang takes its own:"
        yield from (f"  {explanation.text}" for explanation in explanations)


def _summary(subject: Subject, kind: str, name: str) -> Iterator[str]:
    cluster = subject.cluster
    if not cluster.listed:
        yield "The cluster was being listed then, so nothing could be decided."
    if kind == "resourceclaim" and (claim := cluster.devices.claims.get((subject.namespace, name))):
        yield _claim(claim)
    for workload in subject.workloads:
        if workload.group:
            yield _gang(workload, subject)


def _claim(claim: ClaimSeen) -> str:
    if claim.allocation is None:
        return "It is not allocated; it gets its devices when a pod that uses it is placed."
    devices = ", ".join(f"{d.driver}/{d.pool}/{d.device}" for d in claim.allocation.devices)
    names = [consumer.name for consumer in claim.reserved_for]
    more = f" and {len(names) - MOST_NAMED} more" if len(names) > MOST_NAMED else ""
    users = ", ".join(names[:MOST_NAMED]) + more or "no pod"
    text = f"It has {devices or 'no devices'}, and is reserved for {users}."
    progress = dra.binding_progress(claim)
    if progress.state is not dra.Binding.READY:
        verb = "reports" if progress.state is dra.Binding.FAILED else "has yet to report"
        text += f" The driver of {progress.devices[0].device} {verb} {progress.condition}."
    return text


def _gang(workload: Workload, subject: Subject) -> str:
    text = (
        f"PodGroup {workload.name} is {phase_of(workload).lower()}, with {workload.placed} pods"
        f" placed and a minimum of {workload.minimum.count}."
    )
    if workload.partial_since_ms is not None:
        text += f" It has been partial since {format_time(workload.partial_since_ms)}."
    if not workload.pending and (
        reason := diagnose(subject.cluster, ClusterMemo(), workload).reason
    ):
        text += f" {describe(reason)}"
    return text


def _pods(subject: Subject, past: _Past) -> Iterator[PodFacts]:
    cluster, memo = subject.cluster, ClusterMemo()
    diagnoses: dict[str, Diagnosis] = {}
    explained: set[tuple[Reason, object]] = set()
    for pod in subject.pods:
        if pod.stage is not Stage.PENDING:
            yield _settled(pod, past)
            continue
        workload = cluster.workloads[workload_key(pod.seen)]
        if workload.key not in diagnoses:
            diagnoses[workload.key] = diagnose(cluster, memo, workload)
        reason = diagnoses[workload.key].pods.get(pod)
        summary = describe(reason) if reason else "It fits, and waits for its turn."
        facts = PodFacts(pod.seen.name, pod.stage, summary, "", requests_of(pod), reason)
        claims = tuple(claim.template or claim.claim for claim in pod.seen.claims)
        asks = pod.seen.requests, pod.seen.membership.role, claims
        if reason and (reason, asks) not in explained:
            explained.add((reason, asks))
            facts.device_requests = devices_ruled_out(cluster, memo, workload, pod, reason)
        yield facts


def _settled(pod: Pod, past: _Past) -> PodFacts:
    seen = pod.seen
    if pod.decision is not None:
        facts = _placed_facts(seen.name, pod.stage, past.placed[pod.ref], past)
    elif seen.node:
        summary = f"It is on {seen.node}, and Reckon did not put it there."
        facts = PodFacts(seen.name, pod.stage, summary, seen.node)
    else:
        facts = PodFacts(seen.name, pod.stage, "It was never placed.")
    facts.requests = requests_of(pod)
    return facts


def _placed_facts(name: str, status: str, placed: _Placed, past: _Past) -> PodFacts:
    round, decision, placement, policy = placed
    count, nodes = len(decision.placements), placement.candidates
    company = f", as one of {count} pods at once" if count > 1 else ""
    company += ", to repair its gang" if decision.purpose is Purpose.REPAIR else ""
    choice = f"the best of {nodes} nodes with room by the {policy} policy"
    if placement.claims:  # Not all of those nodes need have had the devices.
        choice = f"of {nodes} nodes with room, the best by its devices, then by the {policy} policy"
    summary = (
        f"Placed on {placement.node} in round {round.number} ({format_time(round.time_ms)})"
        f"{company}: {choice if nodes > 1 else 'the only node with room'}."
    )
    if placement.pod in past.released:
        then, released = past.released[placement.pod]
        summary += (
            f" Deleted in round {then.number}, because its gang had been below its minimum for"
            f" {released.partial_ms // 1000}s."
        )
    given = (device for grant in placement.claims for device in grant.allocation.devices)
    devices = [f"{each.driver}/{each.pool}/{each.device}" for each in given]
    return PodFacts(name, status, summary, placement.node, {}, None, round.number, devices)
