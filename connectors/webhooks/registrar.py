"""Keeping the Secret and the registrations as they should be, and taking the registrations away."""

import logging
from collections.abc import AsyncIterator, Collection, Sequence
from datetime import UTC, datetime
from typing import Any

from reckon.connectors import kinds
from reckon.connectors.client import NOT_FOUND, ApiError, Client, Json
from reckon.connectors.clock import Clock
from reckon.connectors.dialects.kueue.versions import CONVERTED
from reckon.connectors.kinds import CRD, Kind
from reckon.connectors.webhooks import registration, visibility
from reckon.connectors.webhooks.address import Address
from reckon.connectors.webhooks.certificates import Certificates, from_secret, renewed
from reckon.connectors.webhooks.registration import MUTATING, NAME, VALIDATING, Endpoint
from reckon.events.scope import Scope
from reckon.events.settings import Settings

logger = logging.getLogger(__name__)

SECRET_NAME = "reckon-webhooks"
ADDRESS = "reckon.dev/address"
API_SERVICE = Kind("apiregistration.k8s.io/v1", "APIService", "apiservices", False)
_OURS = {"app.kubernetes.io/managed-by": "reckon"}
DEFINITIONS = [f"{kind.plural}.{kind.group}" for kind in CONVERTED]
_STAND_IN = Address("", 0).aggregated
_Place = tuple[Kind, str, str]
_VISIBILITY = [(API_SERVICE, "", f"{each}.{visibility.GROUP}") for each in visibility.VERSIONS]
_PLACES = (
    (MUTATING, "", NAME),
    (VALIDATING, "", NAME),
    *_VISIBILITY,
    (kinds.SERVICE, _STAND_IN.namespace, _STAND_IN.name),
)
UNCONVERTED: Json = {"spec": {"conversion": {"strategy": "None", "webhook": None}}}
STILL_CONVERTED = (
    "has objects that were stored as v1beta1, so it keeps a conversion that nobody answers:"
    " run `reckon handback`, or install Kueue"
)


class Registrar:
    """Each method is one attempt, reads before it writes, and writes only what differs."""

    def __init__(self, client: Client, clock: Clock, address: Address) -> None:
        self._client = client
        self._clock = clock
        self._address = address

    async def certificates(self) -> Certificates:
        secret = await find(self._client, kinds.SECRET, self._address.home, SECRET_NAME)
        kept = from_secret(secret.get("data", {})) if secret else None
        now = datetime.fromtimestamp(self._clock.now_ms() // 1000, UTC)
        fresh = renewed(kept, self._address.names, now)
        if fresh is not kept:
            data = {"data": fresh.secret_data()}
            await self._write(kinds.SECRET, self._address.home, SECRET_NAME, secret, data)
            logger.info(
                "the webhooks' certificate lasts until %s", fresh.serving.not_valid_after_utc
            )
        return fresh

    async def taken(self) -> bool:
        """Whether the registration names another address."""
        found = await find(self._client, MUTATING, "", NAME)
        named = found["metadata"].get("annotations", {}).get(ADDRESS) if found else None
        return named not in (None, self._address.public)

    async def convert(self, bundle: str, scope: Scope) -> None:
        wanted = {"spec": {"conversion": registration.conversion(self._address, bundle)}}
        for name in DEFINITIONS:
            found = await find(self._client, CRD, "", name)
            if found and registration.may_convert(found, scope) and not _says(found, wanted):
                webhook = wanted["spec"]["conversion"]["webhook"]
                webhook["clientConfig"] = {"url": None, "service": None} | webhook["clientConfig"]
                await self._client.patch(CRD, "", name, wanted | _unchanged(found))

    async def admit(
        self, served: Sequence[Endpoint], settings: Settings, bundle: str, captured: Collection[str]
    ) -> None:
        for kind in (MUTATING, VALIDATING):
            webhooks = [
                webhook
                for each in served
                if each.configuration == kind
                for webhook in registration.webhooks(
                    each, settings, self._address, bundle, captured
                )
            ]
            await self._keep(kind, "", NAME, {"webhooks": webhooks})

    async def aggregate(self, bundle: str) -> None:
        service = self._address.aggregated
        if self._address.service is None:
            spec: Json = {"type": "ExternalName", "externalName": self._address.host}
            await self._keep(kinds.SERVICE, service.namespace, service.name, {"spec": spec})
        for rank, version in enumerate(visibility.VERSIONS):
            spec = {"group": visibility.GROUP, "version": version, "service": service._asdict()}
            spec |= {"groupPriorityMinimum": 100, "versionPriority": 100 - rank, "caBundle": bundle}
            await self._keep(API_SERVICE, "", f"{version}.{visibility.GROUP}", {"spec": spec})

    async def _keep(self, kind: Kind, namespace: str, name: str, wanted: Json) -> None:
        found = await find(self._client, kind, namespace, name)
        if found and not is_ours(found):
            logger.warning("%s %s is somebody else's, and is left as it is", kind.name, name)
        elif not (found and _says(found, wanted)):
            await self._write(kind, namespace, name, found, wanted)

    async def _write(
        self, kind: Kind, namespace: str, name: str, found: Json | None, wanted: Json
    ) -> None:
        metadata = {"name": name, "labels": _OURS, "annotations": {ADDRESS: self._address.public}}
        if found:
            metadata |= _unchanged(found)["metadata"]
            await self._client.patch(kind, namespace, name, wanted | {"metadata": metadata})
        else:
            header = {"apiVersion": kind.api_version, "kind": kind.name, "metadata": metadata}
            await self._client.create(kind, namespace, header | wanted)


async def withdraw(client: Client) -> AsyncIterator[str]:
    """Remove all registrations, and name each. The Secret does no harm, and stays."""
    async for kind, obj in registered(client):
        await _delete(client, kind, obj)
        yield f"{kind.name.lower()}/{obj['metadata']['name']} removed"
    async for definition in converted_here(client):
        name = definition["metadata"]["name"]
        if needs_conversion(definition):
            yield f"{name} {STILL_CONVERTED}"
        else:
            await client.patch(CRD, "", name, UNCONVERTED)
            yield f"{name} is no longer converted"


async def withdraw_visibility(client: Client) -> None:
    async for kind, obj in registered(client, _VISIBILITY):
        await _delete(client, kind, obj)


async def registered(
    client: Client, places: Sequence[_Place] = _PLACES
) -> AsyncIterator[tuple[Kind, Json]]:
    for kind, namespace, name in places:
        found = await find(client, kind, namespace, name)
        if found and is_ours(found):
            yield kind, found


async def converted_here(client: Client) -> AsyncIterator[Json]:
    for name in DEFINITIONS:
        found = await find(client, CRD, "", name)
        if found and registration.converts_here(found):
            yield found


def needs_conversion(definition: Json) -> bool:
    """Without it, what is stored in the older version would lose fields at its next write."""
    return bool(definition["status"]["storedVersions"] != ["v1beta2"])


async def find(client: Client, kind: Kind, namespace: str, name: str) -> Json | None:
    try:
        return await client.get(kind, namespace, name)
    except ApiError as error:
        if error.status != NOT_FOUND:
            raise
    return None


async def _delete(client: Client, kind: Kind, obj: Json) -> None:
    metadata = obj["metadata"]
    await client.delete(kind, metadata.get("namespace", ""), metadata["name"], metadata["uid"])


def is_ours(obj: Json) -> bool:
    return _says(obj["metadata"].get("labels", {}), _OURS)


def _unchanged(obj: Json) -> Json:
    return {"metadata": {"resourceVersion": obj["metadata"]["resourceVersion"]}}


def _says(found: Any, wanted: Any) -> bool:
    """Whether `found` has all that is wanted. The API server adds defaults."""
    if isinstance(wanted, dict):
        return isinstance(found, dict) and all(_says(found.get(k), v) for k, v in wanted.items())
    if isinstance(wanted, list):
        return len(found or ()) == len(wanted) and all(map(_says, found or (), wanted))
    return bool(found == wanted)
