"""A `Past` as plain values, and back. Their names are part of the log's format."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from msgspec.structs import replace

from reckon.audit.past import Past, Placing, Removal
from reckon.events.batch import BatchJobMoved
from reckon.events.decisions import Evicted, Placed, QuotaGranted, Released, Round
from reckon.events.observations import PodSeen
from reckon.events.settings import Settings
from reckon.events.ticket_steps import TicketDeactivated
from reckon.events.values import Ref, Value
from reckon.events.workloads import CheckState


class PastPlacement(Value, frozen=True):
    """Under the `Settings` that came last before it."""

    round: Round
    decision: Placed
    pods: tuple[str, ...]


class PastRemoval(Value, frozen=True):
    round: Round
    evicted: Evicted | None
    released: Released | None
    pods: tuple[PodSeen, ...]
    unconfirmed: tuple[Ref, ...]
    for_victim: bool
    for_preemptor: bool


class PastLosses(Value, frozen=True):
    cluster: str
    workload: str
    times: int


class PastWaiver(Value, frozen=True):
    cluster: str
    workload: str
    why: str


class PastGrant(Value, frozen=True):
    round: Round
    decision: QuotaGranted


class PastDeactivation(Value, frozen=True):
    round: Round
    step: TicketDeactivated


class PastObjections(Value, frozen=True):
    ticket: Ref
    checks: tuple[CheckState, ...]


class PastAction(Value, frozen=True):
    round: Round
    step: BatchJobMoved


PAST_KEPT: tuple[type[Value], ...] = (
    *(Settings, PastPlacement, PastRemoval, PastLosses, PastWaiver),
    *(PastGrant, PastDeactivation, PastObjections, PastAction),
)


def keep_past(past: Past) -> list[Value]:
    return [
        *_placements(past),
        *_removals(past),
        *(PastLosses(*whose, times) for whose, times in past.losses.items()),
        *(PastWaiver(*whose, why) for whose, why in past.waived.items()),
        *(PastGrant(_bare(round), each) for round, each in past.granted.values()),
        *(PastDeactivation(_bare(round), each) for round, each in past.deactivated.values()),
        *(PastObjections(ticket, tuple(checks)) for ticket, checks in past.objections.items()),
        *(PastAction(_bare(round), each) for round, each in past.acted.values()),
    ]


def restore_past(values: Iterable[Value]) -> Past:
    past, settings = Past(), Settings()
    for value in values:
        match value:
            case Settings():
                settings = value
            case PastPlacement(round=round, decision=decision):
                placements = {each.pod.uid: each for each in decision.placements}
                for each in (placements[uid] for uid in value.pods):
                    past.placed[each.pod] = Placing(round, decision, each, settings)
            case PastRemoval():
                _restore_removal(past, value)
            case PastLosses():
                past.losses[value.cluster, value.workload] = value.times
            case PastWaiver():
                past.waived[value.cluster, value.workload] = value.why
            case PastGrant():
                past.granted[value.decision.ticket] = value.round, value.decision
            case PastDeactivation():
                past.deactivated[value.step.ticket] = value.round, value.step
            case PastObjections():
                past.objections[value.ticket] = list(value.checks)
            case PastAction():
                past.acted[value.step.job] = value.round, value.step
    return past


def _bare(round: Round) -> Round:
    """Its number and its time are all that is asked for."""
    return replace(round, cuts=(), settings=None)


def _placements(past: Past) -> Iterator[Value]:
    settings = None
    for _, together in groupby(past.placed.values(), key=lambda each: id(each.decision)):
        first, *_ = placings = list(together)
        if first.settings is not settings:
            yield (settings := first.settings)
        pods = tuple(each.placement.pod.uid for each in placings)
        yield PastPlacement(_bare(first.round), first.decision, pods)


def _removals(past: Past) -> Iterator[Value]:
    suffered = {id(each): each for found in past.removals.values() for each in found}
    caused = {id(each): each for found in past.victims.values() for each in found}
    removals, pods = caused | suffered, dict[int, dict[Ref, PodSeen]]()
    for ref, (seen, removal) in past.removed.items():
        removals[id(removal)] = removal
        pods.setdefault(id(removal), {})[ref] = seen
    for key, (round, decision) in sorted(removals.items(), key=lambda each: each[1].round.number):
        own = pods.get(key, {})
        yield PastRemoval(
            round=_bare(round),
            evicted=decision if isinstance(decision, Evicted) else None,
            released=decision if isinstance(decision, Released) else None,
            pods=tuple(own.values()),
            unconfirmed=tuple(ref for ref in own if ref in past.unconfirmed),
            for_victim=key in suffered,
            for_preemptor=key in caused,
        )


def _restore_removal(past: Past, kept: PastRemoval) -> None:
    decision = kept.evicted or kept.released
    assert decision is not None
    removal, cluster = Removal(kept.round, decision), decision.cluster
    if kept.for_victim:
        past.removals[cluster, decision.workload].append(removal)
    if kept.for_preemptor and kept.evicted and kept.evicted.by:
        past.victims[cluster, kept.evicted.by.workload].append(removal)
    for seen in kept.pods:
        past.removed[Ref(seen.uid, seen.namespace, seen.name)] = seen, removal
    past.unconfirmed |= dict.fromkeys(kept.unconfirmed, cluster)
