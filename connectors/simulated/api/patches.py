"""Merge patches, plain and strategic. Results share what did not change with the original."""

from typing import Any

from reckon.connectors.client import Json
from reckon.connectors.simulated.api.refusals import InvalidError

# The lists that a strategic patch merges, and the field that identifies their entries.
_MERGE_KEYS = {
    "conditions": "type",
    "containers": "name",
    "initContainers": "name",
    "ownerReferences": "uid",
    "reservedFor": "uid",
    "resourceClaimStatuses": "name",
    "schedulingGates": "name",
}
# Others write to these too, so a document that omits one takes back only its own entries.
_SHARED_MAPS = ("labels", "annotations", "spec")
_DIRECTIVE = "$patch"
_REMOVAL = "$deleteFromPrimitiveList/"


def copied(value: Any) -> Any:
    """A deep copy without nulls."""
    if isinstance(value, dict):
        return {name: copied(member) for name, member in value.items() if member is not None}
    if isinstance(value, list | tuple):
        return [copied(item) for item in value if item is not None]
    return value


def merged(target: Json, patch: Json, strategic: bool = False) -> Json:
    result = {} if strategic and patch.get(_DIRECTIVE) == "replace" else dict(target)
    for name, value in patch.items():
        old = result.get(name)
        if strategic and name.startswith(_REMOVAL):
            listed = name.removeprefix(_REMOVAL)
            result[listed] = [item for item in result.get(listed, ()) if item not in value]
        elif strategic and name.startswith("$"):
            continue
        elif value is None or (strategic and value == {_DIRECTIVE: "delete"}):
            result.pop(name, None)
        elif isinstance(value, dict):
            result[name] = merged(old if isinstance(old, dict) else {}, value, strategic)
        elif strategic and isinstance(value, list) and name == "finalizers":
            result[name] = [item for item in value if item not in (old or ())] + (old or [])
        elif strategic and isinstance(value, list) and name in _MERGE_KEYS:
            result[name] = _merged_by_key(old or [], value, _MERGE_KEYS[name])
        else:
            result[name] = value
    return result


def _merged_by_key(old: list[Json], patch: list[Json], key: str) -> list[Json]:
    known = {entry[key]: entry for entry in old}
    added = {}
    for entry in patch:
        if key not in entry:
            raise InvalidError(f"an entry of a merged list lacks its key, {key}")
        if entry.get(_DIRECTIVE) == "delete":
            known.pop(entry[key], None)
        elif entry[key] in known:
            known[entry[key]] = merged(known[entry[key]], entry, strategic=True)
        else:
            added[entry[key]] = merged({}, entry, strategic=True)
    return [*added.values(), *known.values()]


def apply_patch(applied: Json, wanted: Json) -> Json:
    """The merge patch for `kubectl apply` of `wanted`, when `applied` was applied last.

    What the earlier document set and the later one omits goes. What neither sets stays, and so
    does a list that both give alike, with whatever others have put in it.
    """
    patch: Json = {
        name: apply_patch(value, {}) if name in _SHARED_MAPS and isinstance(value, dict) else None
        for name, value in applied.items()
        if name not in wanted
    }
    for name, value in wanted.items():
        before = applied.get(name)
        if isinstance(value, dict) and isinstance(before, dict):
            patch[name] = apply_patch(before, value)
        elif not isinstance(value, list) or value != before:
            patch[name] = value
    return patch
