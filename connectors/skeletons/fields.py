"""The parts that skeletons of many kinds share."""

from collections.abc import Iterable, Mapping

from reckon.connectors.client import Json
from reckon.connectors.dialects.annotations import COOLDOWN, PREEMPTABLE
from reckon.connectors.dialects.kueue.finalizer import IN_USE
from reckon.connectors.dialects.spelling import present, quantity_json, requirement_json
from reckon.connectors.dialects.wire import timestamp
from reckon.connectors.kinds import Kind
from reckon.events.observations import Seen
from reckon.events.queues import Standing
from reckon.events.values import Owner, Requirement, Taint
from reckon.events.workloads import Disruption

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
# Stands for whatever made an object unreadable, so that its skeleton is held back as it was.
UNREADABLE = "unreadable"
# For a deletion whose time the log does not keep.
LONG_AGO = timestamp(1000)


def manifest(kind: Kind, seen: Seen, metadata: Json | None = None, **fields: object) -> Json:
    """With those of the usual fields that this kind of event has."""
    wedged = getattr(seen, "wedged", False)
    identity = present(
        name=seen.name,
        namespace=getattr(seen, "namespace", ""),
        uid=seen.uid,
        creationTimestamp=time(getattr(seen, "created_ms", 0)),
        deletionTimestamp=(wedged or getattr(seen, "deleting", False)) and LONG_AGO,
        finalizers=wedged and [IN_USE],
    )
    head = {"apiVersion": kind.api_version, "kind": kind.name}
    return head | {"metadata": identity | present(**metadata or {})} | given(**fields)


def given(**fields: object) -> Json:
    """For where zero, false or empty says something."""
    return {name: value for name, value in fields.items() if value is not None}


def time(time_ms: int | None) -> str | None:
    return timestamp(time_ms) if time_ms else None


def duration(duration_ms: int | None) -> str | None:
    if duration_ms is None:
        return None
    return f"{duration_ms}ms" if duration_ms % 1000 else f"{duration_ms // 1000}s"


def quantity(resource: str, amount: int) -> str:
    if resource == "cpu":
        return f"{amount}m" if amount % 1000 else str(amount // 1000)
    return quantity_json(str(amount))


def quantities(amounts: Mapping[str, int]) -> Json:
    return {name: quantity(name, amount) for name, amount in amounts.items()}


def selector(requirements: Iterable[Requirement] | None) -> Json | None:
    if requirements is None:
        return None
    return present(matchExpressions=list(map(requirement_json, requirements)))


def taints(found: Iterable[Taint]) -> list[Json]:
    return [present(key=each.key, value=each.value, effect=each.effect) for each in found]


def owners(owner: Owner | None) -> list[Json]:
    if owner is None:
        return []
    kind = {"apiVersion": owner.api_version, "kind": owner.kind}
    return [kind | {"name": owner.name, "uid": owner.uid, "controller": True}]


def condition(kind: str, holds: bool, since_ms: int | None = None, reason: str = "") -> Json:
    said = {"type": kind, "status": str(holds), "reason": reason or kind, "message": ""}
    return said | present(lastTransitionTime=time(since_ms))


def standing(said: Standing | None) -> Json | None:
    """As a status."""
    if said is None:
        return None
    active = condition("Active", said.active, reason=said.reason) | {"message": said.message}
    return {"conditions": [active]}


def disruption_notes(disruption: Disruption | None) -> Json:
    found = disruption or Disruption()
    notes = {PREEMPTABLE: found.protected and "false", COOLDOWN: duration(found.min_run_ms or None)}
    return present(**notes)


def max_run_s(disruption: Disruption | None) -> int | None:
    limit_ms = disruption.max_run_ms if disruption else None
    return None if limit_ms is None else limit_ms // 1000
