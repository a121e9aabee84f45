"""Whether a job is for a member, or is a copy in one, and what the log is told of either."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from msgspec.structs import replace

from reckon.connectors.client import Json
from reckon.connectors.dialects.selectors import parse_selector
from reckon.connectors.dialects.volcano import QUEUE_NAME
from reckon.connectors.dialects.wire import Meta, epoch_ms, read
from reckon.connectors.dispatch import marks
from reckon.connectors.dispatch.catalog import PORTABLES
from reckon.connectors.dispatch.portable import Portable
from reckon.connectors.jobs import names
from reckon.connectors.jobs.adapter import UNREADABLE
from reckon.connectors.kinds import kind_key
from reckon.connectors.manifests.duration import parse_duration
from reckon.connectors.webhooks.hook import Refusal
from reckon.events.routes import Copy, Route

T = TypeVar("T")

MOST_PREFERRED = 100
_LONGEST_NAME = 253


def portable_of(job: Json) -> Portable | None:
    return PORTABLES.get(kind_key(job.get("apiVersion", ""), job.get("kind", "")))


def is_routed(job: Json) -> bool:
    with suppress(*UNREADABLE):
        portable = portable_of(job)
        return bool(portable and portable.routed.is_on(job) and not is_copy(job))
    return False


def is_dispatched(job: Json) -> bool:
    """It is marked with its member before its copy is started."""
    return marks.CLUSTER in names.annotations_of(job) and is_routed(job)


def is_copy(job: Json) -> bool:
    """What a copy's controller makes may inherit its annotations, but has an owner."""
    notes = names.annotations_of(job)
    if marks.ORIGIN not in notes or job["metadata"].get("ownerReferences"):
        return False
    attempt = notes.get(marks.ATTEMPT, "")
    return attempt.isascii() and attempt.isdecimal() and len(attempt) < 10 and marks.HUB in notes


def federate(job: Json) -> None:
    """Make a new job one for a member, unless it declines or is of a kind that cannot go."""
    with suppress(*UNREADABLE):
        portable, declines = portable_of(job), names.labels_of(job).get(marks.FEDERATED) == "false"
        if portable and not declines and not is_copy(job):
            portable.routed.turn(job, True)


def route_of(job: Json) -> tuple[Route | None, str]:
    """With what is wrong with it, as a sentence. A faulty job must not run in the hub instead."""
    if not is_routed(job):
        return None, ""
    meta = read(job["metadata"], Meta)
    route = Route(
        created_ms=epoch_ms(meta.creation_timestamp),
        share_queue=meta.annotations.get(QUEUE_NAME, meta.labels.get(QUEUE_NAME, ""))[
            :_LONGEST_NAME
        ],
        cluster=meta.annotations.get(marks.CLUSTER, "")[:_LONGEST_NAME],
    )
    try:
        return with_wishes(route, job), ""
    except Refusal as refusal:
        return route, f"Its annotation {refusal.path[-1]} cannot be used: {refusal}."


def with_wishes(route: Route, job: Json) -> Route:
    """Raises `Refusal`."""
    if names.is_elastic(job):
        path = "metadata", "annotations", names.ELASTIC
        raise Refusal("a federated job cannot be elastic", path)
    return replace(
        route,
        selector=_wish(job, marks.SELECTOR, parse_selector) or (),
        preferred=_wish(job, marks.PREFERENCE, _names) or (),
        move_after_ms=_wish(job, marks.MOVE_AFTER, parse_duration),
    )


def copy_of(job: Json) -> Copy | None:
    """One whose state cannot be read is still a copy, and may be running."""
    if not is_copy(job) or not (portable := portable_of(job)):
        return None
    notes = names.annotations_of(job)
    origin = notes[marks.HUB][:_LONGEST_NAME], notes[marks.ORIGIN][:_LONGEST_NAME]
    copy = Copy(*origin, int(notes[marks.ATTEMPT]), started=True)
    with suppress(*UNREADABLE):
        copy = replace(copy, started=not portable.held.is_on(job))
        copy = replace(copy, status=portable.read_status(job))
    return copy


def _wish(job: Json, key: str, parse: Callable[[str], T]) -> T | None:
    text = names.annotations_of(job).get(key)
    try:
        return None if text is None else parse(text)
    except ValueError as error:
        raise Refusal(str(error), ("metadata", "annotations", key)) from None


def _names(text: str) -> tuple[str, ...]:
    found = tuple(dict.fromkeys(filter(None, (each.strip() for each in text.split(",")))))
    named = all(len(n) <= _LONGEST_NAME and re.fullmatch(r"[\w.-]+", n) for n in found)
    if len(found) > MOST_PREFERRED or not named:
        raise ValueError(f"it should name at most {MOST_PREFERRED} members, with commas")
    return found
