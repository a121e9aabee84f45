"""Which of the watched kinds are served, and whether in versions that Reckon reads."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator

from reckon.connectors.dialects.catalog import DIALECTS
from reckon.connectors.kinds import EVICTION_REQUEST, RESOURCE_CLAIM, Kind
from reckon.connectors.versions import best_served, readable
from reckon.doctor.findings import Finding, Verdict, Visit, some

FIRST_WITH_DRA = 31
_DRA_VERSIONS = {31: "v1alpha3", 32: "v1beta1", 33: "v1beta2"}
_FOR_NOTICE = (
    "on Kubernetes 1.37, set --feature-gates=EvictionRequestAPI=true and"
    f" --runtime-config={EVICTION_REQUEST.api_version}=true"
)


async def examine(visit: Visit) -> AsyncIterator[Finding]:
    kinds = [dialect.kind for dialect in DIALECTS]
    found = await asyncio.gather(*(best_served(visit.client, kind) for kind in kinds))
    served = dict(zip(kinds, found, strict=True))
    yield _dra(served[RESOURCE_CLAIM], visit.minor)
    if visit.plan.settings.eviction_notice_ms and not await _gives_notice(visit):
        text = "evictionNotice is set, but EvictionRequests are not served, so victims go at once"
        yield Finding(Verdict.WARN, text, _FOR_NOTICE)
    unreadable = defaultdict(list)
    for kind, best in served.items():
        explained = kind.group == RESOURCE_CLAIM.group and visit.minor < FIRST_WITH_DRA
        if best and best.api_version not in readable(kind) and not explained:
            unreadable[best.api_version].append(kind)
    for api_version, these in unreadable.items():
        names = some(kind.plural for kind in these)
        text = f"{names} are served only in versions that Reckon cannot read, such as {api_version}"
        yield Finding(Verdict.FAIL, text, f"serve {these[0].api_version}, or upgrade Reckon")


async def _gives_notice(visit: Visit) -> bool:
    served = await best_served(visit.client, EVICTION_REQUEST)
    return served is not None and served.api_version in readable(EVICTION_REQUEST)


def _dra(claims: Kind | None, minor: int) -> Finding:
    if claims and claims.api_version in readable(RESOURCE_CLAIM):
        return Finding(Verdict.OK, f"DRA is served as {claims.api_version}")
    if minor < FIRST_WITH_DRA:
        fix = f"for DRA, upgrade to Kubernetes 1.{FIRST_WITH_DRA} or later"
    else:
        version = _DRA_VERSIONS.get(minor, "v1")
        fix = (
            "for DRA, set --feature-gates=DynamicResourceAllocation=true on all components, and"
            f" --runtime-config={RESOURCE_CLAIM.group}/{version}=true on the API server"
        )
    if claims:
        text = f"DRA is served only as {claims.api_version}, so pods with claims will wait"
        return Finding(Verdict.WARN, text, fix)
    return Finding(Verdict.OK, "DRA is not served; all else works, device plugins included", fix)
