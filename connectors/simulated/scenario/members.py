"""Parting the input among the hub and its members, which need no declaring."""

from collections.abc import Iterator

from reckon.connectors.client import Json
from reckon.connectors.kinds import NAMESPACE, Kind
from reckon.connectors.simulated.objects import name_of, namespace_of
from reckon.connectors.simulated.scenario.entries import Entry

HUB = ""


def by_cluster(entries: list[Entry]) -> dict[str, list[Entry]]:
    """The hub's entries, and then each member's, by name."""
    clusters: dict[str, list[Entry]] = {
        name: [] for name in sorted({HUB, *(entry.member for entry in entries)})
    }
    for entry in entries:
        clusters[entry.member].append(entry)
    shared = list(_shared_namespaces(entries)) if len(clusters) > 1 else []
    return {name: own if name == HUB else [*shared, *own] for name, own in clusters.items()}


def _shared_namespaces(entries: list[Entry]) -> Iterator[Entry]:
    """Every member has the hub's namespaces, but for those that some member declares."""
    given = {name_of(each.body) for each in entries if each.member and each.kind == NAMESPACE}
    for entry in entries:
        name = namespace_of(entry.body)
        if name and not entry.member and name not in given:
            given.add(name)
            yield Entry(NAMESPACE, _bare(NAMESPACE, name), entry.document)


def _bare(kind: Kind, name: str) -> Json:
    return {"apiVersion": kind.api_version, "kind": kind.name, "metadata": {"name": name}}
