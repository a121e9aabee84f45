"""The status of Volcano's Queue."""

from reckon.connectors.client import Json
from reckon.connectors.dialects.status import Status, quantities
from reckon.connectors.dialects.volcano_queues import CLOSED_BY_PARENT
from reckon.events.decisions import QueueStatus


def queue(status: Status, figures: QueueStatus) -> None:
    closed = "Closing" if figures.pending + figures.reserving else "Closed"
    held = {r: n for each in figures.used for r, n in each.resources.items() if n}
    status.fields |= {
        "state": closed if figures.closed else "Open",
        "allocated": quantities({"cpu": 0, "memory": 0} | held),
        "pending": figures.pending or None,
        "inqueue": max(0, figures.reserving - figures.admitted) or None,
        "running": figures.admitted or None,
    }


def switch(status: Status, close: bool) -> None:
    """Whether a closing queue is empty, and so closed, is for its next report to say."""
    if not close:
        status.fields["state"] = "Open"
    elif status.fields.get("state") != "Closed":
        status.fields["state"] = "Closing"


def closed_by_parent(holds: bool) -> Json:
    return {"metadata": {"annotations": {CLOSED_BY_PARENT: str(holds).lower()}}}
