"""`reckon doctor`: whether Reckon can work here, and what to fix. It changes nothing.

A family of checks on the cluster is one file with an `examine`, listed in `OF_CLUSTER`.
"""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable

from msgspec.structs import replace

from reckon.connectors.client import FORBIDDEN, ApiError
from reckon.connectors.kubernetes import KubernetesClient
from reckon.doctor import (
    apis,
    crds,
    gates,
    objects,
    release,
    rights,
    rivals,
    scope,
    settings,
    webhooks,
)
from reckon.doctor.findings import Finding, Plan, Verdict, Visit

OF_CLUSTER: dict[str, Callable[[Visit], AsyncIterator[Finding]]] = {
    "apis": apis.examine,
    "gates": gates.examine,
    "crds": crds.examine,
    "rights": rights.examine,
    "webhooks": webhooks.examine,
    "rivals": rivals.examine,
    "scope": scope.examine,
    "objects": objects.examine,
    "settings": settings.examine,
}


async def examine_cluster(client: KubernetesClient, plan: Plan) -> list[Finding]:
    try:
        await client.greet()
        version = await client.version()
    except ApiError as error:
        fix = "check the kubeconfig's address and credentials"
        return [Finding(Verdict.FAIL, str(error), fix, "version")]
    visit = Visit(client, release.minor_of(version), plan)
    families = await asyncio.gather(*(_run(name, visit) for name in OF_CLUSTER))
    first = named("version", [release.judge(version, client.host)])
    return first + [finding for family in families for finding in family]


def named(check: str, findings: Iterable[Finding]) -> list[Finding]:
    return [replace(finding, check=check) for finding in findings]


async def _run(name: str, visit: Visit) -> list[Finding]:
    findings = []
    try:
        async for finding in OF_CLUSTER[name](visit):
            findings.append(finding)
    except ApiError as error:
        if error.status == FORBIDDEN:
            fix = "run the doctor as an administrator too"
            findings.append(Finding(Verdict.UNKNOWN, f"may not look: {error}", fix))
        else:
            fix = "see whether the API server is healthy, and try again"
            findings.append(Finding(Verdict.FAIL, f"cannot look: {error}", fix))
    return named(name, findings)
