"""Whether what `reckon install` creates is there."""

import asyncio
from collections.abc import AsyncIterator

from reckon.connectors import crds
from reckon.connectors.kinds import QUEUE
from reckon.connectors.webhooks.registrar import find
from reckon.doctor.findings import Finding, Verdict, Visit, some

_FIX = "run `reckon install` as an administrator"


async def examine(visit: Visit) -> AsyncIterator[Finding]:
    wanted = [crds.kind_of(definition) for definition in crds.definitions()]
    served = await asyncio.gather(*map(visit.client.discover, wanted))
    missing = [kind for kind, found in zip(wanted, served, strict=True) if not found]
    if visit.plan.shadow:
        there = len(wanted) - len(missing)
        yield Finding(Verdict.OK, f"{there} of {len(wanted)} are served; shadow mode needs none")
    elif missing:
        names = some(f"{kind.plural}.{kind.group}" for kind in missing)
        yield Finding(Verdict.FAIL, f"{len(missing)} of {len(wanted)} are missing: {names}", _FIX)
    else:
        yield Finding(Verdict.OK, f"all {len(wanted)} are served")
        for name in crds.STANDING_QUEUES:
            if not await find(visit.client, QUEUE, "", name):
                yield Finding(Verdict.WARN, f"there is no Queue {name}", _FIX)
