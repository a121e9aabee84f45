"""Reading the parts that all objects, or all pods, have in common."""

from datetime import datetime
from typing import Any

import msgspec

from reckon.connectors.client import Json
from reckon.connectors.dialects.wire import epoch_ms, timestamp


def dig(obj: Json | None, *path: str) -> Any:
    """The value at a path of fields, or None."""
    value: Any = obj
    for name in path:
        if not isinstance(value, dict):
            return None
        value = value.get(name)
    return value


def uid_of(obj: Json) -> str:
    uid: str = obj["metadata"]["uid"]
    return uid


def name_of(obj: Json) -> str:
    name: str = obj["metadata"]["name"]
    return name


def namespace_of(obj: Json) -> str:
    namespace: str = obj["metadata"].get("namespace", "")
    return namespace


def owners_of(obj: Json) -> list[Json]:
    owners: list[Json] = obj["metadata"].get("ownerReferences", [])
    return owners


def controller_of(obj: Json) -> Json | None:
    return next((owner for owner in owners_of(obj) if owner.get("controller")), None)


def owned_by(owner: Json) -> list[Json]:
    """The `ownerReferences` of what this object controls."""
    kind = {"apiVersion": owner["apiVersion"], "kind": owner["kind"]}
    control = {"controller": True, "blockOwnerDeletion": True}
    return [kind | {"name": name_of(owner), "uid": uid_of(owner)} | control]


def is_dying(obj: Json) -> bool:
    return "deletionTimestamp" in obj["metadata"]


def has_ended(pod: Json) -> bool:
    return pod["status"]["phase"] in ("Succeeded", "Failed")


def node_of(pod: Json) -> str:
    name: str = pod["spec"].get("nodeName", "")
    return name


def time_ms(text: str) -> int:
    """Raises `msgspec.ValidationError` on anything but an RFC 3339 time."""
    return epoch_ms(msgspec.convert(text, datetime))


def condition(kind: str, holds: bool, now_ms: int, **details: str) -> Json:
    return {"type": kind, "status": str(holds), "lastTransitionTime": timestamp(now_ms), **details}


def holds(obj: Json, kind: str) -> bool:
    conditions = dig(obj, "status", "conditions") or ()
    return any(c["type"] == kind and c.get("status") == "True" for c in conditions)


def with_conditions(obj: Json, *new: Json) -> list[Json]:
    """An object's conditions, with these in place of any of the same types."""
    by_type = {c["type"]: c for c in (*(dig(obj, "status", "conditions") or ()), *new)}
    return list(by_type.values())
