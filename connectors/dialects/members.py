"""The hub's members, into the log: Reckon's own MemberCluster, and MultiKueue's two kinds."""

from contextlib import suppress
from typing import Annotated

import msgspec
from msgspec import field

from reckon.connectors.client import Json
from reckon.connectors.dialects.annotations import problem
from reckon.connectors.dialects.wire import (
    Amount,
    Condition,
    Count,
    Meta,
    Wire,
    labels,
    read,
    refuse_repeats,
    stated,
)
from reckon.connectors.kinds import MEMBER_CLUSTER
from reckon.events.federation import Cap, MemberListSeen, MemberSeen
from reckon.events.observations import Seen
from reckon.events.queues import Standing
from reckon.events.workloads import LONGEST_NOTE


class _Status(Wire):
    conditions: tuple[Condition, ...] = ()


def standing_of(obj: Json) -> Standing | None:
    """A status that cannot be read is about to be written afresh."""
    with suppress(msgspec.ValidationError):
        for each in read(obj.get("status") or {}, _Status).conditions:
            if each.type == "Active":
                said = each.reason[:LONGEST_NOTE], each.message[:LONGEST_NOTE]
                return Standing(each.status == "True", *said)
    return None


class _Cap(Wire):
    resources: dict[str, Amount]
    queue: str = ""


class _Spec(Wire):
    cost: Count = 0
    caps: tuple[_Cap, ...] = ()
    drain: bool = False
    evict: bool = False
    fenced: bool = False

    def __post_init__(self) -> None:
        refuse_repeats("the cap of", [cap.queue or "all queues" for cap in self.caps])


class _Member(Wire):
    metadata: Meta
    spec: _Spec = field(default_factory=_Spec)


def normalize_member(obj: Json) -> MemberSeen:
    member = read(obj, _Member)
    meta, spec = member.metadata, member.spec
    return MemberSeen(
        uid=meta.uid,
        name=meta.name,
        labels=labels(meta.labels),
        cost=spec.cost,
        caps=tuple(Cap(cap.queue, stated(cap.resources)) for cap in spec.caps),
        drain=spec.drain,
        evict=spec.evict,
        fenced=spec.fenced,
        standing=standing_of(obj),
    )


def salvage_member(obj: Json, cause: str) -> MemberSeen:
    """A slip in its caps must not undo a fence, or keep one from being set."""
    meta, spec = read(obj["metadata"], Meta), obj.get("spec")
    orders = spec if isinstance(spec, dict) else {}
    return MemberSeen(
        meta.uid,
        meta.name,
        labels(meta.labels),
        drain=orders.get("drain") is True,
        evict=orders.get("evict") is True,
        fenced=orders.get("fenced") is True,
        problem=problem(cause),
        standing=standing_of(obj),
    )


def member_body(name: str, **spec: object) -> Json:
    head = {"apiVersion": MEMBER_CLUSTER.api_version, "kind": MEMBER_CLUSTER.name}
    return head | {"metadata": {"name": name}, "spec": spec}


def normalize_worker(obj: Json) -> MemberSeen:
    """A MultiKueueCluster. Its kubeconfig is never read: a member brings its own credentials."""
    meta = read(obj["metadata"], Meta)
    standing = standing_of(obj)
    return MemberSeen(meta.uid, meta.name, labels(meta.labels), implied=True, standing=standing)


def is_implied(seen: Seen) -> bool:
    return isinstance(seen, MemberSeen) and seen.implied


class _ListSpec(Wire):
    clusters: Annotated[tuple[str, ...], msgspec.Meta(min_length=1)]


class _List(Wire):
    metadata: Meta
    spec: _ListSpec


def normalize_list(obj: Json) -> MemberListSeen:
    found = read(obj, _List)
    meta = found.metadata
    return MemberListSeen(meta.uid, meta.name, tuple(dict.fromkeys(found.spec.clusters)))
