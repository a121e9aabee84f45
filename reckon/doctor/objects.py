"""Every live object that would not be honoured, and all running work that would be disturbed.

The cluster is read once, by the code that `run` reads it with.
"""

import asyncio
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping

from msgspec.structs import replace

from reckon.connectors import kinds
from reckon.connectors.client import FORBIDDEN, ApiError, Client, Json, Listing
from reckon.connectors.dialects.catalog import BY_KIND_KEY, DIALECTS
from reckon.connectors.kinds import Kind
from reckon.connectors.translator import Translator
from reckon.connectors.watching import mirror
from reckon.doctor import rehearsal, unhonoured
from reckon.doctor.findings import Finding, Verdict, Visit
from reckon.doctor.hearing import warnings_of
from reckon.events.observations import ENDED_PHASES, PodSeen, Seen
from reckon.events.settings import Settings
from reckon.migration.changes import every, subject_of

_CHANGE = "change them, or let them finish, before Reckon takes over; see docs/compatibility.md"
_PAUSE = "after a take-over this waits for `reckon resume`; give --config if you have not"


async def examine(visit: Visit) -> AsyncIterator[Finding]:
    listed = await read(Translator(visit.client))
    for finding in judge(listed, visit.plan.settings, int(1000 * time.time())):
        yield finding


async def read(client: Client) -> dict[Kind, list[Json]]:
    """Brakes are left out, so that the rehearsal shows what they hold back."""
    watched = (each.kind for each in DIALECTS if each.kind != kinds.BRAKE)
    wanted = (*watched, *unhonoured.UNREAD_KINDS)
    return dict(await asyncio.gather(*(_list(client, kind) for kind in wanted)))


async def _list(client: Client, kind: Kind) -> tuple[Kind, list[Json]]:
    try:
        return await every(client, kind)
    except ApiError as error:
        dialect = BY_KIND_KEY.get(kind.key)
        if error.status != FORBIDDEN or (dialect and not dialect.dispensable):
            raise
    return kind, []


def judge(listed: Mapping[Kind, list[Json]], settings: Settings, now_ms: int) -> list[Finding]:
    settings = replace(settings, webhooks=True)
    seeing = mirror.Mirror({}, settings)
    with warnings_of(mirror.__name__) as unreadable:
        for kind in (each for each in listed if each.key in BY_KIND_KEY):
            seeing.listed(kind, Listing(list(map(seeing.sighter(kind), listed[kind])), ""))
    told = seeing.drain()
    seen = {each.uid: each for each in told if isinstance(each, Seen)}
    flaws = (
        (subject_of(kind, obj), flaw)
        for kind, objects in listed.items()
        for obj in objects
        for flaw in _flaws(kind, obj, seen.get(obj["metadata"]["uid"]), settings)
    )
    findings = [Finding(Verdict.WARN, line, _CHANGE) for line in unreadable]
    findings += _by_cause(flaws, _CHANGE)
    findings += _by_cause(rehearsal.disturbances(told, settings, now_ms), _PAUSE)
    count = sum(map(len, listed.values()))
    return findings or [Finding(Verdict.OK, f"all {count} are honoured, and none would be stopped")]


def _flaws(kind: Kind, obj: Json, seen: Seen | None, settings: Settings) -> Iterator[str]:
    ended = isinstance(seen, PodSeen) and seen.phase in ENDED_PHASES
    if ended or getattr(seen, "finished_ms", None) or obj["metadata"].get("deletionTimestamp"):
        return
    of_another = isinstance(seen, PodSeen) and seen.scheduler not in settings.scheduler_names
    if seen and not of_another:
        yield from unhonoured.held_for(seen)
    yield from unhonoured.passed_over(kind, obj)


def _by_cause(found: Iterable[tuple[str, str]], fix: str) -> Iterator[Finding]:
    names = defaultdict(set)
    for name, cause in found:
        names[cause].add(name)
    for cause in sorted(names):
        yield Finding(Verdict.WARN, cause, fix, objects=tuple(sorted(names[cause])))
