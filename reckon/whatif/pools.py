"""A node pool that grows, as `simulate` scripts one."""

import re

from reckon.connectors import kinds
from reckon.connectors.input_error import InputError
from reckon.connectors.manifests import Document
from reckon.connectors.manifests.duration import parse_duration
from reckon.connectors.simulated.annotations import CLUSTER, GROW, START
from reckon.connectors.simulated.limits import MOST_GROWN
from reckon.events.observations import NodeSeen
from reckon.whatif.script import Script

USUAL_START = "5m"
_FORM = re.compile(r"(?P<node>[^=]+)=(?P<most>[0-9]{1,9})(?::(?P<start>.+))?")


def growing_pool(script: Script, text: str) -> tuple[Document, str]:
    """A manifest that annotates the node, and a sentence."""
    form = _FORM.fullmatch(text)
    if form is None or not 0 < int(form["most"]) <= MOST_GROWN:
        raise InputError(
            f"--grow-nodes {text}: write NODE=MOST or NODE=MOST:DURATION, with 1 to {MOST_GROWN:,}"
        )
    name, most, start = form["node"], int(form["most"]), form["start"] or USUAL_START
    if not any(isinstance(e, NodeSeen) and e.name == name for e in script.standing.values()):
        raise InputError(f"--grow-nodes {text}: there is no node {name} at the fork to copy")
    try:
        parse_duration(start)
    except ValueError as error:
        raise InputError(f"--grow-nodes {text}: {error}") from None
    where = {CLUSTER: script.fork.cluster} if script.fork.member else {}
    metadata = {"name": name, "annotations": {GROW: str(most), START: start} | where}
    body = {"apiVersion": kinds.NODE.api_version, "kind": kinds.NODE.name, "metadata": metadata}
    said = f"up to {most} more node{'s' * (most > 1)} like {name} on demand, each after {start}"
    return Document.of(body), said
