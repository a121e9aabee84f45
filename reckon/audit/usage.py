"""`get usage`: what each queue has used since the log began, whatever has been pruned since."""

from collections.abc import Iterator
from typing import Any

from reckon.audit.queues import KIND_NAMES
from reckon.projections.cluster import Cluster

HOUR_MS = 3_600_000


def usage_items(cluster: Cluster) -> Iterator[dict[str, Any]]:
    """A federation has one ledger, which goes by its hub."""
    for id, total in sorted(cluster.books.totals.items()) if cluster.hub is None else ():
        for (flavor, resource), amount_ms in sorted(total.by(cluster.now.time_ms).items()):
            unit, size = _unit(resource)
            yield {
                "name": id.name,
                "kind": KIND_NAMES[id.kind],
                "flavor": flavor,
                "resource": resource,
                "hours": round(amount_ms / (size * HOUR_MS), 3),
                "unit": unit,
            }


def _unit(resource: str) -> tuple[str, int]:
    if resource == "cpu":
        return "core", 1_000
    in_bytes = resource.startswith(("memory", "ephemeral-storage", "hugepages-"))
    return ("GiB", 2**30) if in_bytes else ("unit", 1)
