"""The finalizer that Kueue puts on its objects. We add it to none, and take it off any."""

from reckon.connectors.client import Json

IN_USE = "kueue.x-k8s.io/resource-in-use"


def is_wedged(obj: Json) -> bool:
    metadata = obj["metadata"]
    return bool(metadata.get("deletionTimestamp")) and IN_USE in (metadata.get("finalizers") or ())
