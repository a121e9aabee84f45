"""What Volcano and Kueue register with the API server, and which outlives their processes.

A Helm release may have any name, so these are known by what they hold.
"""

import re
from collections.abc import AsyncIterator, Collection
from enum import StrEnum
from typing import NamedTuple

from reckon.connectors import kinds
from reckon.connectors.client import Client, Json
from reckon.connectors.kinds import CRD, WORKLOAD, Kind
from reckon.connectors.webhooks import visibility
from reckon.connectors.webhooks.registrar import API_SERVICE, find, is_ours
from reckon.connectors.webhooks.registration import MUTATING, VALIDATING, converts_here

# The kinds that Kueue's own webhook converts.
DEFINITIONS = tuple(
    f"{plural}.{WORKLOAD.group}"
    for plural in (
        kinds.CLUSTER_QUEUE.plural,
        kinds.COHORT.plural,
        kinds.LOCAL_QUEUE.plural,
        kinds.MULTIKUEUE_CLUSTER.plural,
        WORKLOAD.plural,
    )
)
_OF_VOLCANO = re.compile(
    r"(mutate|validate)(cronjob|hypernodes|job|jobflow|pod|podgroup|queue)\.volcano\.sh"
)
# Kubebuilder gives `kb.io` to every project's webhooks, and `mpod.kb.io` to many.
_OF_KUEUE = re.compile(r"[mv](clusterqueue|resourceflavor|workload)\.kb\.io")


class Peer(StrEnum):
    KUEUE = "kueue"
    VOLCANO = "volcano"


class Registration(NamedTuple):
    peer: Peer
    kind: Kind
    obj: Json
    strangers: tuple[str, ...] = ()  # Webhooks of others, in the same configuration.


async def registrations(client: Client, peers: Collection[Peer]) -> list[Registration]:
    return [each async for each in _all(client) if each.peer in peers]


async def _all(client: Client) -> AsyncIterator[Registration]:
    for kind in (MUTATING, VALIDATING):
        for configuration in (await client.list(kind)).items:
            if found := of_webhooks(kind, configuration):
                yield found
    for version in visibility.VERSIONS:
        service = await find(client, API_SERVICE, "", f"{version}.{visibility.GROUP}")
        if service and not is_ours(service):
            yield Registration(Peer.KUEUE, API_SERVICE, service)
    for name in DEFINITIONS:
        definition = await find(client, CRD, "", name)
        if definition and has_foreign_conversion(definition):
            yield Registration(Peer.KUEUE, CRD, definition)


def has_foreign_conversion(definition: Json) -> bool:
    strategy = definition["spec"].get("conversion", {}).get("strategy")
    return strategy == "Webhook" and not converts_here(definition)


def of_webhooks(kind: Kind, configuration: Json) -> Registration | None:
    """A peer's webhooks are those that call the same server as one that is surely its own."""
    hooks = configuration.get("webhooks") or ()
    for hook in hooks:
        if peer := _owner(hook):
            strangers = (each["name"] for each in hooks if _server(each) != _server(hook))
            return Registration(peer, kind, configuration, tuple(strangers))
    return None


def _owner(hook: Json) -> Peer | None:
    if _OF_VOLCANO.fullmatch(hook["name"]):
        return Peer.VOLCANO
    groups = {group for rule in hook.get("rules") or () for group in rule.get("apiGroups", ())}
    return Peer.KUEUE if _OF_KUEUE.fullmatch(hook["name"]) and WORKLOAD.group in groups else None


def _server(hook: Json) -> tuple[str, ...]:
    config = hook["clientConfig"]
    if service := config.get("service"):
        return service["namespace"], service["name"]
    return tuple(config["url"].split("/")[:3])
