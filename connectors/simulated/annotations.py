"""The `reckon.dev/sim-*` annotations, which script what a real cluster's users and nodes do."""

import re
from collections.abc import Callable
from functools import partial

from reckon.connectors.client import Json
from reckon.connectors.cluster_names import DEFAULT_CLUSTER, check_cluster_name
from reckon.connectors.manifests import FieldPath
from reckon.connectors.manifests.duration import parse_duration
from reckon.connectors.simulated.api.refusals import InvalidError
from reckon.connectors.simulated.limits import MOST_COPIES, MOST_GROWN

PREFIX = "reckon.dev/sim-"
AT = f"{PREFIX}at"
DELETE_AT = f"{PREFIX}delete-at"
COPIES = f"{PREFIX}copies"
START = f"{PREFIX}start"
RUN = f"{PREFIX}run"
EXIT = f"{PREFIX}exit"
GRACE = f"{PREFIX}grace"
CHECKPOINT = f"{PREFIX}checkpoint"
BIND_AFTER = f"{PREFIX}bind-after"
BIND_OUTCOME = f"{PREFIX}bind-outcome"
CLUSTER = f"{PREFIX}cluster"
BROKEN = f"{PREFIX}broken"
GROW = f"{PREFIX}grow"
IDLE = f"{PREFIX}idle"
# On the owner of pods that are played back from a log: no controller acts on it.
INERT = "reckon.dev/played-back"

OF_DOCUMENTS = (AT, DELETE_AT, COPIES, CLUSTER)
OF_PODS = (START, RUN, EXIT, GRACE, CHECKPOINT)
READY, FAILED, SILENT = range(3)


def _whole_number(text: str, most: int) -> int:
    if not re.fullmatch(r"[0-9]+", text.strip()):
        raise ValueError(f"expected a whole number, got {text[:60]!r}")
    if len(text) > 20 or int(text) > most:
        raise ValueError(f"{text[:60]} is more than the limit of {most:,}")
    return int(text)


def _truth(text: str) -> int:
    if text not in ("true", "false"):
        raise ValueError(f"expected true or false, got {text[:60]!r}")
    return text == "true"


def _outcome(text: str) -> int:
    outcomes = {"ready": READY, "failed": FAILED, "silent": SILENT}
    if text not in outcomes:
        raise ValueError(f"expected ready, failed or silent, got {text[:60]!r}")
    return outcomes[text]


def _check_member(name: str) -> None:
    check_cluster_name(name)
    if name == DEFAULT_CLUSTER:
        raise ValueError(f"{name} is the hub's name; its objects need no annotation")


_READERS: dict[str, Callable[[str], int]] = {
    **dict.fromkeys((AT, DELETE_AT, START, RUN, GRACE, CHECKPOINT, BIND_AFTER), parse_duration),
    COPIES: partial(_whole_number, most=MOST_COPIES),
    EXIT: partial(_whole_number, most=255),
    BIND_OUTCOME: _outcome,
    BROKEN: _truth,
    GROW: partial(_whole_number, most=MOST_GROWN),
    IDLE: parse_duration,
}


_CHECKS: dict[str, Callable[[str], object]] = {**_READERS, CLUSTER: _check_member}


def scripted(obj: Json, annotation: str) -> int | None:
    """The value of an annotation of a checked object. Durations are in milliseconds."""
    text = obj["metadata"].get("annotations", {}).get(annotation)
    return None if text is None else _READERS[annotation](text)


def check_annotations(annotations: dict[str, str], within: FieldPath = ()) -> None:
    for name, text in annotations.items():
        if not name.startswith(PREFIX):
            continue
        path = (*within, "metadata", "annotations", name)
        if name not in _CHECKS:
            known = ", ".join(sorted(known.removeprefix("reckon.dev/") for known in _CHECKS))
            raise InvalidError(f"unknown annotation; there are {known}", path)
        try:
            _CHECKS[name](text)
        except ValueError as error:
            raise InvalidError(str(error), path) from None
