"""What a check is given, and what it answers."""

from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple

import msgspec

from reckon.connectors.kubernetes import KubernetesClient
from reckon.events.settings import Settings

MOST_NAMED = 6


class Plan(NamedTuple):
    """How Reckon is to be run."""

    settings: Settings
    shadow: bool
    on_kafka: bool
    home: str  # The namespace of its Secret and its Leases.


class Visit(NamedTuple):
    client: KubernetesClient
    minor: int  # The 34 of Kubernetes 1.34.
    plan: Plan


class Verdict(StrEnum):
    OK = "ok"
    UNKNOWN = "unknown"  # The doctor was not allowed to look.
    WARN = "warn"
    FAIL = "fail"


class Finding(msgspec.Struct, frozen=True):
    verdict: Verdict
    message: str
    fix: str = ""
    check: str = ""
    objects: tuple[str, ...] = ()  # All of which the message is true.


def some(names: Iterable[str]) -> str:
    every = list(names)
    more = f" and {len(every) - MOST_NAMED} more" if len(every) > MOST_NAMED else ""
    return ", ".join(every[:MOST_NAMED]) + more
