"""Sorting the input: what is simulated, in how many copies, and what is only counted."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

import msgspec

from reckon.connectors import kinds
from reckon.connectors.client import ApiError, Json
from reckon.connectors.dialects.kueue.versions import respelt
from reckon.connectors.kinds import Kind
from reckon.connectors.manifests import Document, FieldPath
from reckon.connectors.manifests.limits import MIB
from reckon.connectors.simulated import annotations, limits
from reckon.connectors.simulated.annotations import CLUSTER, COPIES, check_annotations, scripted
from reckon.connectors.simulated.api.admission import HOSTNAME, check_envelope
from reckon.connectors.simulated.api.names import derived_suffix, derived_uid
from reckon.connectors.simulated.api.patches import merged
from reckon.connectors.simulated.api.refusals import InvalidError
from reckon.connectors.simulated.api.served import (
    BY_NAME_IN_MEMBERS,
    OF_KUEUE,
    VOLCANO_JOBS,
    WORKLOADS,
    served_kind,
)
from reckon.connectors.simulated.objects import dig, name_of, namespace_of
from reckon.connectors.simulated.scenario.kinds import classify, label, would_matter
from reckon.connectors.versions import to_model
from reckon.connectors.watching.gaps import PLACED

Key = tuple[Kind, str, str]
_ONLY_ON = {
    annotations.BROKEN: (kinds.NODE, kinds.RESOURCE_SLICE),
    annotations.GROW: (kinds.NODE,),
    annotations.IDLE: (kinds.NODE,),
}


@dataclass(slots=True)
class Entry:
    """One object as a document gives it, with its name and namespace settled."""

    kind: Kind
    body: Json
    document: Document
    # For an object that has no UID, but that others refer to by one.
    implied_uid: str = ""

    @property
    def key(self) -> Key:
        return self.kind, namespace_of(self.body), name_of(self.body)

    @property
    def member(self) -> str:
        """The cluster that it lives in, unless that is the hub."""
        return str(self.body["metadata"].get("annotations", {}).get(CLUSTER, ""))

    @property
    def imported(self) -> bool:
        return bool(self.body["metadata"].get("uid") or self.body.get("status"))


@dataclass
class Sorted:
    entries: list[Entry] = field(default_factory=list)
    passed_over: Counter[str] = field(default_factory=Counter)
    not_handled: Counter[str] = field(default_factory=Counter)


@contextmanager
def blamed_on(document: Document) -> Iterator[None]:
    """Turn the API server's refusal into an error that names the file, the line and the object."""
    try:
        yield
    except ApiError as error:
        kind, name = document.body.get("kind"), dig(document.body, "metadata", "name")
        named = all(isinstance(text, str) and text and text.isprintable() for text in (kind, name))
        cause = f"{kind:.60} {name:.80}: {error}" if named else str(error)
        raise document.error(cause, error.path if isinstance(error, InvalidError) else ()) from None


def sort_documents(documents: Sequence[Document]) -> Sorted:
    found, size = Sorted(), _Size()
    originals = []
    generated: Counter[Key] = Counter()
    for document in documents:
        with blamed_on(document):
            kind, body = classify(document.body), document.body
            if kind is None:
                kind, body = _name_only(body)
            if kind:
                entry = Entry(kind, _identified(kind, body, generated), document)
                _check_script(entry)
                size.add(entry)
                originals.append(entry)
            else:
                counts = found.not_handled if would_matter(document.body) else found.passed_over
                counts[label(document.body)] += 1
    found.entries = [copy for entry in originals for copy in _copies(entry)]
    return found


def _name_only(body: Json) -> tuple[Kind | None, Json]:
    """Even annotations may hold a Secret's content."""
    kind, notes = (
        served_kind(body["apiVersion"], body["kind"]),
        dig(body, "metadata", "annotations"),
    )
    if kind not in BY_NAME_IN_MEMBERS or not isinstance(notes, dict) or CLUSTER not in notes:
        return None, body
    script = {name: notes[name] for name in annotations.OF_DOCUMENTS if name in notes}
    metadata = {name: body["metadata"].get(name) for name in ("name", "namespace")}
    head = {name: body[name] for name in ("apiVersion", "kind")}
    return kind, merged(head, {"metadata": metadata | {"annotations": script}})


def _identified(kind: Kind, body: Json, generated: Counter[Key]) -> Json:
    check_envelope(body)
    if kind in OF_KUEUE:
        body = respelt(kind.name, body) | {"apiVersion": kind.api_version}
    body = to_model(kind._replace(api_version=body["apiVersion"]), body)
    metadata = body["metadata"]
    namespace = (metadata.get("namespace") or "default") if kind.namespaced else ""
    name, prefix = metadata.get("name"), metadata.get("generateName")
    if not name and not prefix:
        raise InvalidError("required, but missing", ("metadata", "name"))
    if not name:
        generated[kind, namespace, prefix] += 1
        name = prefix + derived_suffix(prefix, generated[kind, namespace, prefix])
    settled = {"name": name, "namespace": namespace or None, "uid": metadata.get("uid") or None}
    if isinstance(notes := metadata.get("annotations"), dict) and PLACED in notes:
        settled["annotations"] = {PLACED: None}  # Or the new log would seem to have a gap.
    return merged(body, {"metadata": settled | {"resourceVersion": None, "managedFields": None}})


def _check_script(entry: Entry) -> None:
    own = entry.body["metadata"].get("annotations", {})
    check_annotations(own)
    for name, holders in _ONLY_ON.items():
        if name in own and entry.kind not in holders:
            where = " or a ".join(kind.name for kind in holders)
            raise InvalidError(f"belongs on a {where}", ("metadata", "annotations", name))
    for within, holder in _pod_sets(entry):
        template = dig(holder, "template", "metadata", "annotations")
        if not isinstance(template, dict):
            continue
        texts = {name: str(text) for name, text in template.items()}
        check_annotations(texts, (*within, "template"))
        for name in annotations.OF_DOCUMENTS:
            if name in template and template[name] != own.get(name):
                path = (*within, "template", "metadata", "annotations", name)
                raise InvalidError(f"belongs on the {entry.kind.name}, not on its template", path)


def _pod_sets(entry: Entry) -> list[tuple[FieldPath, Json | None]]:
    """Each part of it that has a template and a count of pods."""
    within = ("spec", "jobTemplate") if entry.kind == kinds.VOLCANO_CRON_JOB else ()
    tasks = dig(entry.body, *within, "spec", "tasks")
    if entry.kind in VOLCANO_JOBS and isinstance(tasks, list):
        return [((*within, "spec", "tasks", index), task) for index, task in enumerate(tasks)]
    return [(("spec",), entry.body.get("spec"))] if entry.kind in WORKLOADS else []


class _Size:
    def __init__(self) -> None:
        self._pods: Counter[tuple[str, Key]] = Counter()
        self._all_objects = 0
        self._all_bytes = 0

    def add(self, entry: Entry) -> None:
        size_bytes = len(msgspec.json.encode(entry.body))
        if size_bytes > limits.LARGEST_OBJECT_BYTES:
            raise InvalidError(f"larger than the limit of {limits.LARGEST_OBJECT_BYTES // MIB} MiB")
        copies = scripted(entry.body, COPIES)
        copies = 1 if copies is None else copies
        # A later document for the same workload scales its pods, and does not add as many again.
        pods = max(0, copies * _pods_at_once(entry) - self._pods[entry.member, entry.key])
        self._pods[entry.member, entry.key] += pods
        self._all_objects += copies + pods
        self._all_bytes += (copies + pods) * size_bytes
        path = ("metadata", "annotations", COPIES) if copies > 1 else ()
        over = "with its copies and pods, the input is over the limit of"
        if self._all_objects > limits.MOST_OBJECTS:
            raise InvalidError(f"{over} {limits.MOST_OBJECTS:,} objects", path)
        if self._all_bytes > limits.LARGEST_SCENARIO_BYTES:
            raise InvalidError(f"{over} {limits.LARGEST_SCENARIO_BYTES // MIB} MiB", path)


def _pods_at_once(entry: Entry) -> int:
    """Numbers that are not valid count as 1 here, and are refused by admission."""
    field = "parallelism" if entry.kind == kinds.JOB else "replicas"
    counts = (dig(holder, field) for _, holder in _pod_sets(entry))
    return sum(n if isinstance(n, int) and 0 <= n <= limits.MOST_COPIES else 1 for n in counts)


def _copies(entry: Entry) -> Iterator[Entry]:
    count = scripted(entry.body, COPIES)
    if count is None:
        yield entry
        return
    uid = entry.body["metadata"].get("uid")
    for index in range(count):
        name = f"{name_of(entry.body)}-{index}"
        metadata = {"name": name, "uid": uid and derived_uid(uid, index)}
        patch: Json = {"metadata": metadata | {"annotations": {COPIES: None}}}
        if entry.kind == kinds.NODE:
            patch["metadata"]["labels"] = {HOSTNAME: name}
            if index:  # They are one pool.
                patch["metadata"]["annotations"][annotations.GROW] = None
        elif entry.kind == kinds.RESOURCE_SLICE:
            patch["spec"] = _slice_copy(entry.body, index)
        yield Entry(entry.kind, merged(entry.body, patch), entry.document)


def _slice_copy(body: Json, index: int) -> Json:
    """Each copy is a pool of its own on the node's copy; in one pool their devices would clash."""
    node, pool = dig(body, "spec", "nodeName"), dig(body, "spec", "pool", "name")
    patch: Json = {"nodeName": f"{node}-{index}"} if node and isinstance(node, str) else {}
    return patch | ({"pool": {"name": f"{pool}-{index}"}} if isinstance(pool, str) else {})
