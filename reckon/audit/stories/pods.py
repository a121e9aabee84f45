"""Why each pod waits, runs where it does, or was taken away."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

import msgspec

from reckon.audit.past import Past, Placing, when
from reckon.audit.pending import reason_wording, turn_wording
from reckon.audit.phrases import circumstances, counted, quantities, some
from reckon.audit.stories.node_choices import Choice
from reckon.engine.devices import Explanation
from reckon.engine.diagnosis import Diagnosis, devices_ruled_out
from reckon.engine.memo import ClusterMemo
from reckon.events.decisions import Evicted, Preemptor, Purpose
from reckon.events.observations import PodSeen
from reckon.events.reasons import Reason
from reckon.events.values import Ref
from reckon.events.volumes import VolumeChoice
from reckon.projections.cluster import Cluster
from reckon.projections.workloads import LIVE, Pod, Stage, workload_key

GONE = "Gone"
MOST_ROWS = 10
_NOT_OURS = "Reckon did not put it there"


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
    evicted_in_round: int | None = None
    evicted_by: Preemptor | None = None
    ground: str = ""
    choice: Choice | None = None
    uid: str = ""


def requests_of(pod: PodSeen) -> dict[str, str]:
    return quantities({name: n for name, n in pod.requests.items() if name != "pods"})


def pod_facts(
    cluster: Cluster, pods: Sequence[Pod], diagnoses: Mapping[str, Diagnosis], past: Past
) -> Iterator[PodFacts]:
    memo, explained = ClusterMemo(), set[tuple[Reason, object]]()
    for pod in pods:
        seen = pod.seen
        if pod.stage is not Stage.PENDING:
            facts = settled(pod.ref, pod.stage, seen.node, past, ours=pod.decision is not None)
            facts.requests = requests_of(seen)
            if (gap := cluster.brakes.last_gap) and seen.created_ms <= gap.time_ms:
                facts.summary = facts.summary.replace(
                    _NOT_OURS, "the log does not say who chose that"
                )
            yield facts
            continue
        workload = cluster.workloads[workload_key(seen)]
        reason = diagnoses[workload.key].pods.get(pod)
        summary = reason_wording(reason, workload) if reason else turn_wording(cluster)
        facts = PodFacts(seen.name, pod.stage, summary, "", requests_of(seen), reason)
        facts.uid = seen.uid
        claims = tuple(claim.template or claim.claim for claim in seen.claims)
        asks = seen.requests, seen.membership.role, claims
        if reason and (reason, asks) not in explained:
            explained.add((reason, asks))
            facts.device_requests = devices_ruled_out(cluster, memo, workload, pod, reason)
        yield facts


def settled(ref: Ref, status: str, node: str, past: Past, *, ours: bool) -> PodFacts:
    """For a pod that does not wait, or is gone."""
    if ours:
        facts = _placed(ref.name, status, past.placed[ref])
    elif node:
        summary = f"It {'was' if status == GONE else 'is'} on {node}"
        facts = PodFacts(ref.name, status, f"{summary}, and {_NOT_OURS}.", node)
    else:
        facts = PodFacts(ref.name, status, "It was never placed.")
    facts.uid = ref.uid
    if ref in past.removed and status not in LIVE:  # A release may be under way.
        _, removal = past.removed[ref]
        decision, facts.evicted_in_round = removal.decision, removal.round.number
        if isinstance(decision, Evicted):
            facts.evicted_by, facts.ground = decision.by, decision.ground
        facts.summary += f" {'Evicted' if facts.ground else 'Deleted'} {circumstances(removal)}"
    return facts


def pod_lines(pods: Sequence[PodFacts]) -> Iterator[str]:
    """A row for each run of alike pods. If they are too many, the first of each status stays.

    One runner-up stands for all.
    """
    alike = groupby(pods, key=lambda p: (p.status, p.summary, p.requests, p.devices))
    runs, seen = [list(run) for _, run in alike], Counter[object]()
    turns = []
    for index, (first, *_) in enumerate(runs):
        kind = first.status, first.reason and first.reason.cause
        turns.append((seen[kind], index))
        seen[kind] += 1
    shown = sorted(index for _, index in sorted(turns)[:MOST_ROWS])
    scored = next((index for index in shown if runs[index][0].choice), None)
    for index in shown:
        yield from _row(runs[index])
        yield from [f"  {runs[index][0].choice}"] if index == scored else ()
    rest = Counter(p.status for index, run in enumerate(runs) if index not in shown for p in run)
    if rest:
        statuses = ", ".join(f"{count} {status}" for status, count in rest.items())
        yield f"And {counted(rest.total(), 'more pod')} ({statuses}); -o json has them all."


def _row(pods: Sequence[PodFacts]) -> Iterator[str]:
    first = pods[0]
    yield f"{some([pod.name for pod in pods])}: {first.status}. {first.summary}"
    if first.status == Stage.PENDING and first.requests:
        asked = ", ".join(f"{amount} {name}" for name, amount in first.requests.items())
        yield f"  {'Each' if len(pods) > 1 else 'It'} asks for {asked}."
    if first.devices:
        yield f"  Devices: {', '.join(first.devices)}."
    explanations = [each for pod in pods for each in pod.device_requests]
    if explanations and first.reason and first.reason.needed > 1:
        yield "  The devices, before any pod of the gang takes its own:"
    yield from (f"  {explanation.text}" for explanation in explanations)


def _placed(name: str, status: str, placing: Placing) -> PodFacts:
    round, decision, placement, settings = placing
    count, nodes = len(decision.placements), placement.candidates
    company = f", as one of {count} pods at once" if count > 1 else ""
    company += ", to repair its gang" if decision.purpose is Purpose.REPAIR else ""
    rule = "the configured node scores" if settings.scoring else f"the {settings.placement} policy"
    if nodes <= 1:
        choice = "room was kept for it" if placement.seat else "the only node with room"
    elif placement.claims:  # Not all of those nodes need have had the devices.
        choice = f"of {nodes} nodes with room, the best by its devices, then by {rule}"
    else:
        choice = f"the best of {nodes} nodes with room by {rule}"
    summary = f"Placed on {placement.node} {when(round)}{company}: {choice}."
    summary += "".join(_volume(each, status) for each in placement.volumes)
    given = (device for grant in placement.claims for device in grant.allocation.devices)
    devices = [f"{each.driver}/{each.pool}/{each.device}" for each in given]
    return PodFacts(name, status, summary, placement.node, {}, None, round.number, devices)


def _volume(choice: VolumeChoice, status: str) -> str:
    claim = f"PersistentVolumeClaim {choice.claim.name}"
    how = f"bound to {choice.volume}" if choice.volume else f"provisioned for {choice.node}"
    if status == Stage.BINDING:
        return f" It starts only once {claim} is {how}."
    return f" {claim} was to be {how}."
