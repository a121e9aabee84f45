"""What a plan is made of, and the reads and writes that its changes share."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple

from reckon.connectors.client import NOT_FOUND, ApiError, Client, Json
from reckon.connectors.kinds import Kind
from reckon.connectors.versions import best_served, is_converted, readable
from reckon.connectors.webhooks.registrar import find

Attempt = Callable[[], Awaitable[object]]  # It reads first, and can be repeated.


class Change(NamedTuple):
    subject: str
    deed: str  # Follows the subject, as in `pod/a deleted`.
    make: Attempt


class Left(NamedTuple):
    """Something that is the operator's to deal with."""

    subject: str
    why: str


class Plan(NamedTuple):
    steps: list[Change | Left]
    obstacles: list[str]  # With any, nothing may be changed.


def subject_of(kind: Kind, obj: Json) -> str:
    """As kubectl takes it."""
    metadata = obj["metadata"]
    where = f" -n {metadata['namespace']}" if metadata.get("namespace") else ""
    group = f".{kind.group}" if kind.group.endswith("volcano.sh") and "Job" in kind.name else ""
    return f"{kind.name.lower()}{group}/{metadata['name']}{where}"


async def every(client: Client, kind: Kind) -> tuple[Kind, list[Json]]:
    """The kind in the version to write, and its objects. `client` is a `Translator`."""
    served = await (client.discover(kind) if is_converted(kind) else best_served(client, kind))
    if served is None or served.api_version not in readable(kind):
        return kind, []
    return served, (await client.list(served)).items


async def again(client: Client, kind: Kind, obj: Json) -> Json | None:
    """The object as it is now, or None if it is gone, whoever has its name."""
    metadata = obj["metadata"]
    found = await find(client, kind, metadata.get("namespace", ""), metadata["name"])
    return found if found and found["metadata"]["uid"] == metadata["uid"] else None


async def edit(
    client: Client, kind: Kind, obj: Json, patch_for: Callable[[Json], Json]
) -> Json | None:
    """`patch_for` gets the object as it is now, and answers with a merge patch, or an empty one."""
    found = await again(client, kind, obj)
    if found is None or not (patch := patch_for(found)):
        return found
    metadata = found["metadata"]
    held = patch.get("metadata", {}) | {key: metadata[key] for key in ("uid", "resourceVersion")}
    namespace = metadata.get("namespace", "")
    return await client.patch(kind, namespace, metadata["name"], patch | {"metadata": held})


async def remove(client: Client, kind: Kind, obj: Json) -> None:
    metadata = obj["metadata"]
    try:
        await client.delete(kind, metadata.get("namespace", ""), metadata["name"], metadata["uid"])
    except ApiError as error:
        if error.status != NOT_FOUND and await again(client, kind, obj):
            raise
