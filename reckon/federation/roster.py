"""Editing the hub's member objects. That takes only its API server, so Reckon may be down."""

from reckon.connectors.client import CONFLICT, NOT_FOUND, ApiError, Client, Json, NotServed
from reckon.connectors.dialects.members import member_body
from reckon.connectors.input_error import InputError
from reckon.connectors.kinds import MEMBER_CLUSTER, MULTIKUEUE_CLUSTER, Kind


async def join(client: Client, name: str, labels: dict[str, str | None], spec: Json) -> bool:
    """Whether it is new. Otherwise what is given is changed, and the rest left as it is."""
    implied = (await _named(client, MULTIKUEUE_CLUSTER)).get(name, {})
    # Ours overrides Kueue's object, and must not take away the labels that jobs select by.
    first = implied.get("metadata", {}).get("labels", {}) | labels
    body = member_body(name, **_stated(spec))
    body["metadata"]["labels"] = _stated(first)
    try:
        await client.create(MEMBER_CLUSTER, "", body)
    except NotServed as error:
        raise InputError("this cluster has no MemberCluster CRD: run `reckon install`") from error
    except ApiError as error:
        if error.status != CONFLICT:
            raise
        await client.patch(MEMBER_CLUSTER, "", name, {"metadata": {"labels": labels}, "spec": spec})
        return False
    return True


async def amend(client: Client, name: str, spec: Json) -> None:
    """A slip of the finger must not make a new member, and leave the real one unfenced."""
    members = await _named(client, MULTIKUEUE_CLUSTER) | await _named(client, MEMBER_CLUSTER)
    if name not in members:
        raise _no_such(name, members)
    await join(client, name, {}, spec)


async def leave(client: Client, name: str) -> None:
    own, implied = await _named(client, MEMBER_CLUSTER), await _named(client, MULTIKUEUE_CLUSTER)
    if name in implied:  # To delete only ours would undo a drain or a fence, and no more.
        raise InputError(f"the MultiKueueCluster {name} makes it a member: delete that first")
    if name not in own:
        raise _no_such(name, own | implied)
    await client.delete(MEMBER_CLUSTER, "", name, own[name]["metadata"]["uid"])


async def _named(client: Client, kind: Kind) -> dict[str, Json]:
    served = await client.discover(kind)
    try:
        items = (await client.list(served)).items if served else []
    except ApiError as error:
        if error.status != NOT_FOUND:
            raise
        items = []
    return {each["metadata"]["name"]: each for each in items}


def _stated(fields: Json) -> Json:
    return {key: value for key, value in fields.items() if value is not None}


def _no_such(name: str, members: dict[str, Json]) -> InputError:
    known = f"its members are {', '.join(sorted(members))}" if members else "it has none"
    return InputError(f"{name} is no member of this hub; {known}")
