"""Making an export of a running cluster whole: its time, and its references between objects."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import msgspec

from reckon.connectors.client import Json
from reckon.connectors.crds import STANDING_QUEUES, standing_queue
from reckon.connectors.dialects.wire import read, timestamp
from reckon.connectors.kinds import (
    COMMAND,
    DEPLOYMENT,
    POD,
    QUEUE,
    REPLICA_SET,
    RESOURCE_CLAIM,
)
from reckon.connectors.manifests import Document, FieldPath
from reckon.connectors.simulated.annotations import AT, scripted
from reckon.connectors.simulated.api import shapes
from reckon.connectors.simulated.api.names import derived_uid
from reckon.connectors.simulated.api.patches import merged
from reckon.connectors.simulated.api.refusals import checked
from reckon.connectors.simulated.api.served import VOLCANO_JOBS, served_kind
from reckon.connectors.simulated.controllers.deployment import TEMPLATE_HASH, replica_set_for
from reckon.connectors.simulated.objects import controller_of, dig, name_of, owners_of, time_ms
from reckon.connectors.simulated.scenario.entries import Entry, Key, blamed_on

DEFAULT_START_MS = time_ms("2026-01-01T00:00:00Z")
LATEST_START_MS = time_ms("9000-01-01T00:00:00Z")
_CONDITION_TIMES = ("lastTransitionTime", "lastUpdateTime", "lastHeartbeatTime", "lastProbeTime")


def start_ms(documents: Sequence[Document]) -> int:
    """The latest creation or condition time, to the second. Go's zero time means none."""
    latest_ms = 0
    for document in documents:
        for path, text in _times(document.body):
            with suppress(msgspec.ValidationError):  # Admission refuses it, where it matters.
                latest_ms = max(latest_ms, time_ms(text))
            if latest_ms > LATEST_START_MS:
                raise document.error(f"{text} is later than {timestamp(LATEST_START_MS)}", path)
    return latest_ms // 1000 * 1000 or DEFAULT_START_MS


def _times(body: Json) -> Iterator[tuple[FieldPath, str]]:
    if created := dig(body, "metadata", "creationTimestamp"):
        yield ("metadata", "creationTimestamp"), created
    conditions = dig(body, "status", "conditions")
    for index, found in enumerate(conditions if isinstance(conditions, list) else ()):
        for name in _CONDITION_TIMES:
            if text := dig(found, name):
                yield ("status", "conditions", index, name), text


def connect(entries: list[Entry]) -> list[Entry]:
    """Let owners find their dependents, and claims their pods, even with UIDs left out."""
    first: dict[Key, Entry] = {}
    for entry in entries:
        first.setdefault(entry.key, entry)
    entries = [*_missing_replica_sets(entries, first), *_missing_queues(entries), *entries]
    for entry in entries:
        if owners := owners_of(entry.body):
            linked = [_linked(o, _referent(first, entry, o)) for o in owners]
            entry.body = merged(entry.body, {"metadata": {"ownerReferences": linked}})
        consumers = dig(entry.body, "status", "reservedFor")
        if entry.kind == RESOURCE_CLAIM and isinstance(consumers, list):
            pods = (first.get((POD, entry.key[1], str(dig(c, "name")))) for c in consumers)
            linked = list(map(_linked, consumers, pods))
            entry.body = merged(entry.body, {"status": {"reservedFor": linked}})
    return entries


def _referent(first: dict[Key, Entry], dependent: Entry, owner: Json) -> Entry | None:
    kind = served_kind(owner.get("apiVersion", ""), owner["kind"])
    return kind and first.get((kind, dependent.key[1] if kind.namespaced else "", owner["name"]))


def _linked(reference: Any, target: Entry | None) -> Any:
    if not isinstance(reference, dict) or not isinstance(reference.get("uid", ""), str):
        return reference
    uid = reference.get("uid")
    if target is None:
        return reference | {"uid": uid or derived_uid(reference.get("kind"), reference.get("name"))}
    if "uid" not in target.body["metadata"] and not target.implied_uid:
        where = (target.member,) if target.member else ()
        target.implied_uid = uid or derived_uid(*where, target.kind.key, *target.key[1:])
    return reference | {"uid": uid or target.body["metadata"].get("uid", target.implied_uid)}


def _missing_queues(entries: list[Entry]) -> Iterator[Entry]:
    """The two that `reckon install` makes, for an input that is about queues."""
    about = [entry for entry in entries if entry.kind in (QUEUE, COMMAND, *VOLCANO_JOBS)]
    given = {e.key for e in about if "uid" in e.body["metadata"] or not scripted(e.body, AT)}
    for name in STANDING_QUEUES if about else ():
        if (QUEUE, "", name) not in given:
            yield Entry(QUEUE, standing_queue(name), about[0].document)


def _missing_replica_sets(entries: list[Entry], first: dict[Key, Entry]) -> Iterator[Entry]:
    """`kubectl get deployments,pods` leaves out the ReplicaSet that ties the two together."""
    for pod in entries:
        owner = controller_of(pod.body) if pod.kind == POD else None
        if not owner or owner["kind"] != REPLICA_SET.name or _referent(first, pod, owner):
            continue
        namespace = pod.key[1]
        name, _, template_hash = owner["name"].rpartition("-")
        deployment = first.get((DEPLOYMENT, namespace, name))
        labelled = dig(pod.body, "metadata", "labels", TEMPLATE_HASH) in (template_hash, None)
        if deployment and labelled and (REPLICA_SET, namespace, owner["name"]) not in first:
            entry = first[REPLICA_SET, namespace, owner["name"]] = _rebuilt(
                deployment, template_hash
            )
            yield entry


def _rebuilt(deployment: Entry, template_hash: str) -> Entry:
    with blamed_on(deployment.document):
        checked(lambda body: read(body, shapes.Replicated), deployment.body)
    body = replica_set_for(deployment.body, template_hash)
    owner = {"apiVersion": DEPLOYMENT.api_version, "kind": DEPLOYMENT.name, "controller": True}
    body["metadata"]["namespace"] = deployment.key[1]
    body["metadata"]["ownerReferences"] = [owner | {"name": name_of(deployment.body)}]
    timing = deployment.body["metadata"].get("annotations", {})
    body["metadata"]["annotations"] |= {AT: timing[AT]} if AT in timing else {}
    return Entry(REPLICA_SET, body, deployment.document)
