"""Parting the input among the hub and its members, which need no declaring."""

from collections.abc import Collection, Iterator
from copy import deepcopy

from reckon.connectors.dialects.members import member_body
from reckon.connectors.dispatch.routing import federate, portable_of
from reckon.connectors.kinds import MEMBER_CLUSTER, MULTIKUEUE_CLUSTER, NAMESPACE
from reckon.connectors.simulated.objects import name_of, namespace_of
from reckon.connectors.simulated.scenario.entries import Entry

HUB = ""


def by_cluster(entries: list[Entry], standing: Collection[str] = ()) -> dict[str, list[Entry]]:
    """The hub's entries, and then each member's, by name. Those `standing` are set up already."""
    members: dict[str, list[Entry]] = {name: [] for name in standing}
    for entry in entries:
        members.setdefault(entry.member, []).append(entry)
    hub = members.pop(HUB, [])
    if not members:
        return {HUB: hub}
    _federate(hub)
    shared = list(_shared_namespaces(entries))
    new = {name: own for name, own in members.items() if name not in standing}
    return {HUB: [*_undeclared(new, hub), *hub]} | {
        name: [*(shared if name in new else ()), *members[name]] for name in sorted(members)
    }


def _federate(hub: list[Entry]) -> None:
    """A job that is imported stays what it is, since its pods may be running in the hub."""
    imported = {entry.key for entry in hub if entry.imported}
    for entry in hub:
        if portable_of(entry.body) and entry.key not in imported:
            entry.body = deepcopy(entry.body)
            federate(entry.body)


def _undeclared(members: dict[str, list[Entry]], hub: list[Entry]) -> Iterator[Entry]:
    declaring = (each for each in hub if each.kind in (MEMBER_CLUSTER, MULTIKUEUE_CLUSTER))
    for name in sorted(members.keys() - {name_of(each.body) for each in declaring}):
        yield Entry(MEMBER_CLUSTER, member_body(name), members[name][0].document)


def _shared_namespaces(entries: list[Entry]) -> Iterator[Entry]:
    """Every member has the hub's namespaces, but for those that some member declares."""
    given = {name_of(each.body) for each in entries if each.member and each.kind == NAMESPACE}
    for entry in entries:
        name = namespace_of(entry.body)
        if name and not entry.member and name not in given:
            given.add(name)
            header = {"apiVersion": NAMESPACE.api_version, "kind": NAMESPACE.name}
            yield Entry(NAMESPACE, header | {"metadata": {"name": name}}, entry.document)
