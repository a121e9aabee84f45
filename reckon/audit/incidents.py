"""Brakes, quarantines and gaps, in sentences."""

from collections.abc import Iterable, Iterator

from reckon.audit.mentions import Directory
from reckon.audit.narration import of_decision
from reckon.audit.phrases import GROUNDS, counted
from reckon.audit.subjects import Subject
from reckon.audit.times import format_time
from reckon.engine.withheld import withheld
from reckon.events.decisions import Decision, Evicted, Released
from reckon.events.observations import DecisionId
from reckon.projections import brakes, quarantine
from reckon.projections.cluster import Cluster
from reckon.projections.lifecycles.pod_jobs import party_key
from reckon.projections.standing import created_ms
from reckon.projections.state import State
from reckon.projections.tolls import toll

MOST_TOLD = 5


def incidents(subject: Subject) -> Iterator[str]:
    """Those that bear on what `why` was asked about."""
    cluster = subject.cluster
    yield from _brakes(cluster)
    yield from _gap(subject)
    subjects = [job.uid for job in subject.jobs[:MOST_TOLD]]
    for ticket in (each.ticket.seen for each in subject.workloads[:MOST_TOLD] if each.ticket):
        owners = [ticket.owner.uid] if ticket.owner else []
        subjects += ticket.uid, party_key(ticket.namespace, ticket.name), *owners
    found = [cluster.quarantine.workloads.get(each.key) for each in subject.workloads]
    found += map(cluster.quarantine.lifecycles.get, subjects)
    for step in list(filter(None, found))[:1]:
        yield f"{quarantine.wording(step)} That is at {format_time(step.until_ms)}."
    if cluster.brakes.strongest and cluster.listed:
        own = withheld(cluster, subject.workloads[:MOST_TOLD], subjects)
        yield from dict.fromkeys(filter(None, (_spared(cluster, each) for each in own)))


def preview(state: State) -> Iterator[str]:
    """What would be decided once the brakes were released, as far as it ends running pods."""
    braked = [each for each in state.clusters.values() if each.brakes.strongest]
    if not braked:
        yield f"Nothing is paused, at round {state.round}."
    for cluster in braked:
        yield from (f"{cluster.name}: {line}" for line in _brakes(cluster))
        subjects = sorted({*cluster.objects, *cluster.pod_jobs.parties})
        found = _once_each(withheld(cluster, list(cluster.workloads.values()), subjects))
        directory, tolls = Directory(cluster), [t for each in found if (t := toll(cluster, each))]
        pods = sum(each.pods for each in tolls)
        for decision in found:
            objects = directory.decide(DecisionId(0, 0), decision)
            told = of_decision(decision, objects, directory)
            yield f"  Held back: {told.replace(' was ', ' would be ', 1)}"
        yield (
            f"{cluster.name}: {counted(pods, 'running pod')} would be ended first. Preemptors"
            " that name the same victims would go on to others."
            if found
            else f"{cluster.name}: no running pod would be ended."
        )
        yield from _against_cap(cluster, [each.pods for each in tolls if each.capped])


def _against_cap(cluster: Cluster, sizes: list[int]) -> Iterator[str]:
    if not sizes or (cap := cluster.brakes.cap()) is None:
        return
    if max(sizes) > cap:
        yield (
            f"{cluster.name}: {max(sizes)} of them would go together, and the cap is {cap}, so it"
            " would trip every time. If that is meant, raise evictionCap before you resume."
        )
    elif sum(sizes) > (left := cap - cluster.brakes.used()):
        yield f"{cluster.name}: the cap allows {max(0, left)} of them, and would then trip."


def _once_each(decisions: Iterable[Decision]) -> list[Decision]:
    found: dict[object, Decision] = {}
    for each in decisions:
        found.setdefault((each.workload, each.pods) if isinstance(each, Evicted) else each, each)
    return list(found.values())


def _brakes(cluster: Cluster) -> Iterator[str]:
    for brake in cluster.brakes.standing():
        text = brakes.wording(brake)
        if brake is cluster.brakes.of_hub:
            yield f"In the hub, {text}."
        elif trip := None if brake.uid else cluster.brakes.trips[brake.name]:
            until = format_time(trip.lapses_ms)
            yield f"Until {until}, {text}. The cluster does not have that Brake as an object."
        else:
            yield f"Since {format_time(brake.created_ms)}, {text}."


def _gap(subject: Subject) -> Iterator[str]:
    """Only of what is older than the gap, or has no age."""
    if last := subject.cluster.brakes.last_gap:
        ages = [*(pod.seen.created_ms for pod in subject.pods)]
        ages += (created_ms(each) for each in subject.workloads if each.group or each.ticket)
        if min(ages, default=0) <= last.time_ms:
            yield (
                f"The log has a gap at {format_time(last.time_ms)}, when {last.gap.evidence}."
                " What it says of the time before may be incomplete."
            )


def _spared(cluster: Cluster, decision: Decision) -> str:
    """A preemptor's own reason says that it would evict."""
    if isinstance(decision, Evicted):
        return (
            "" if decision.by else f"But for that, it would be evicted: {GROUNDS[decision.ground]}."
        )
    if isinstance(decision, Released):
        return "But for that, it would be broken up, having been below its minimum for too long."
    found = toll(cluster, decision)
    return f"But for that, {counted(found.pods, 'pod')} of it would be stopped." if found else ""
