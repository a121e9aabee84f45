"""A scope that selects nothing, with which Reckon would run and never do anything."""

from collections.abc import AsyncIterator

from reckon.connectors.kinds import NAMESPACE, NODE
from reckon.connectors.translator import Translator
from reckon.doctor.findings import Finding, Verdict, Visit
from reckon.migration.changes import every
from reckon.projections.matching import meets_all


async def examine(visit: Visit) -> AsyncIterator[Finding]:
    scope, client = visit.plan.settings.scope, Translator(visit.client)
    for word, kind, selector in (
        ("namespace", NAMESPACE, scope.namespaces),
        ("node", NODE, scope.nodes),
    ):
        if not selector:
            continue
        _, objects = await every(client, kind)
        count = sum(meets_all(each["metadata"].get("labels") or {}, selector) for each in objects)
        message = f"{word}Selector selects {count} of {len(objects)} {word}s"
        if count:
            yield Finding(Verdict.OK, message)
        else:
            yield Finding(Verdict.WARN, message, f"label the {word}s that are to be Reckon's")
