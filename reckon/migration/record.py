"""The ConfigMap in which a take-over saves what it is about to change.

It is one object, so that all is saved or nothing. Each entry is a manifest, which kubectl could
put back without Reckon: a whole object or, for a CRD, a merge patch.
"""

import json
from collections.abc import Iterable
from typing import NamedTuple

from reckon.connectors.client import Client, Json
from reckon.connectors.input_error import InputError
from reckon.connectors.kinds import CONFIG_MAP, CRD, Kind
from reckon.connectors.webhooks.registrar import API_SERVICE, find
from reckon.connectors.webhooks.registration import MUTATING, VALIDATING
from reckon.migration.peers import Peer, Registration

NAMESPACE, NAME = "kube-system", "reckon-take-over"
SUBJECT = f"configmap/{NAME} -n {NAMESPACE}"
# While a CRD has one of these, cert-manager would keep replacing the authority of its conversion.
INJECTIONS = (
    "cert-manager.io/inject-ca-from",
    "cert-manager.io/inject-ca-from-secret",
    "cert-manager.io/inject-apiserver-ca",
)
_KINDS = {kind.plural: kind for kind in (MUTATING, VALIDATING, API_SERVICE, CRD)}
_LASTING = ("name", "labels", "annotations", "ownerReferences", "managedFields")


class Saved(NamedTuple):
    peer: Peer
    kind: Kind
    manifest: Json


class Record(NamedTuple):
    config_map: Json
    saved: list[Saved]


async def read(client: Client) -> Record | None:
    found = await find(client, CONFIG_MAP, NAMESPACE, NAME)
    if found is None:
        return None
    return Record(found, [entry(*each) for each in sorted((found.get("data") or {}).items())])


async def save(client: Client, registrations: Iterable[Registration]) -> None:
    """What was saved earlier stays, unless the peer has registered it anew."""
    data = {
        f"{peer}.{kind.plural}.{obj['metadata']['name']}": json.dumps(_manifest(kind, obj))
        for peer, kind, obj, _ in registrations
    }
    if await find(client, CONFIG_MAP, NAMESPACE, NAME):
        await client.patch(CONFIG_MAP, NAMESPACE, NAME, {"data": data})
    else:
        header = {"apiVersion": CONFIG_MAP.api_version, "kind": CONFIG_MAP.name}
        body = header | {"metadata": {"name": NAME}, "data": data}
        await client.create(CONFIG_MAP, NAMESPACE, body)


def _manifest(kind: Kind, obj: Json) -> Json:
    metadata = obj["metadata"]
    if kind == CRD:
        notes = {k: v for k, v in metadata.get("annotations", {}).items() if k in INJECTIONS}
        spec = {"conversion": obj["spec"]["conversion"]}
        return {"metadata": {"name": metadata["name"], "annotations": notes}, "spec": spec}
    lasting = {key: metadata[key] for key in _LASTING if key in metadata}
    header = {"apiVersion": kind.api_version, "kind": kind.name, "metadata": lasting}
    return header | {part: obj[part] for part in ("spec", "webhooks") if part in obj}


def entry(key: str, text: str) -> Saved:
    try:
        peer, plural, name = key.split(".", 2)
        saved = Saved(Peer(peer), _KINDS[plural], json.loads(text))
        whole = (
            saved.kind != CRD or "clientConfig" in saved.manifest["spec"]["conversion"]["webhook"]
        )
        if whole and saved.manifest["metadata"]["name"] == name:
            return saved
    except (ValueError, LookupError, TypeError, RecursionError):
        pass
    cause = f"the entry {key} is not one that a take-over saved; mend it, or take it out"
    raise InputError(f"{SUBJECT}: {cause}")
