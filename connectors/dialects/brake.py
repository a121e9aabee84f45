"""Brakes, into the log and back."""

from reckon.connectors.client import Json
from reckon.connectors.dialects.wire import Meta, Wire, epoch_ms, read
from reckon.connectors.kinds import BRAKE
from reckon.events.incidents import BrakeSeen, Pause

LONGEST_REASON = 1024


class BrakeSpec(Wire):
    pause: Pause
    reason: str = ""


class Brake(Wire):
    metadata: Meta
    spec: BrakeSpec


def normalize_brake(obj: Json) -> BrakeSeen:
    brake = read(obj, Brake)
    return _seen(brake.metadata, brake.spec.pause, brake.spec.reason)


def salvage_brake(obj: Json, problem: str) -> BrakeSeen:
    """Whoever made it wanted something stopped, and the least that can mean is evictions."""
    return _seen(read(obj["metadata"], Meta), Pause.EVICTIONS, f"It has {problem}.")


def _seen(meta: Meta, pause: Pause, reason: str) -> BrakeSeen:
    # It is shown in terminals, and within sentences.
    line = " ".join("".join(c if c.isprintable() else " " for c in reason[:LONGEST_REASON]).split())
    return BrakeSeen(meta.uid, meta.name, pause, line, epoch_ms(meta.creation_timestamp))


def brake_body(name: str, pause: Pause, reason: str) -> Json:
    spec = {"pause": pause.value, "reason": reason[:LONGEST_REASON]}
    header = {"apiVersion": BRAKE.api_version, "kind": BRAKE.name}
    return header | {"metadata": {"name": name}, "spec": spec}
