"""Whether the kubeconfig's user has the rights that `reckon run` uses, as the API server says."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator

from reckon.connectors.client import ApiError, Json
from reckon.connectors.kinds import Kind
from reckon.connectors.rights import HOME, PURPOSES, Needed, Purpose, Right
from reckon.doctor.findings import Finding, Verdict, Visit, some

CONCURRENT_REVIEWS = 16
_VITAL = (Needed.ALWAYS, Needed.FOR_KAFKA)
READING = ("list", "watch")
_ACCESS = Kind(
    "authorization.k8s.io/v1", "SelfSubjectAccessReview", "selfsubjectaccessreviews", False
)
_IDENTITY = Kind("authentication.k8s.io/v1", "SelfSubjectReview", "selfsubjectreviews", False)


async def examine(visit: Visit) -> AsyncIterator[Finding]:
    purposes = [each for each in PURPOSES if _applies(each, visit)]
    wanted = {right: None for each in purposes for right in each.rights}
    asked = [right for right in wanted if right.verb in READING or not visit.plan.shadow]
    turns = asyncio.Semaphore(CONCURRENT_REVIEWS)

    async def lacks(right: Right) -> bool:
        async with turns:
            return not await _allowed(visit, right) and await _exists(visit, right)

    answers = await asyncio.gather(*map(lacks, asked))
    lacking = {right for right, lacked in zip(asked, answers, strict=True) if lacked}
    user = await _user(visit)
    if not lacking:
        mode = "shadow mode" if visit.plan.shadow else "`reckon run`"
        yield Finding(Verdict.OK, f"{user} has every right that {mode} uses here")
    for purpose in purposes:
        if denied := [right for right in purpose.rights if right in lacking]:
            verdict = Verdict.FAIL if purpose.needed in _VITAL else Verdict.WARN
            text = f"to {purpose.text}, {user} must be able to {_listed(denied)}"
            yield Finding(verdict, text, "grant these; examples/rbac.yaml has them all")


def _applies(purpose: Purpose, visit: Visit) -> bool:
    in_use = visit.plan.on_kafka or purpose.needed is not Needed.FOR_KAFKA
    return in_use and purpose.since <= visit.minor


async def _allowed(visit: Visit, right: Right) -> bool:
    resource, _, subresource = right.resource.partition("/")
    attributes = right._asdict() | {"resource": resource, "subresource": subresource}
    if right.namespace == HOME:
        attributes["namespace"] = visit.plan.home
    status = await _review(visit, _ACCESS, {"spec": {"resourceAttributes": attributes}})
    return bool(status.get("allowed"))


async def _exists(visit: Visit, right: Right) -> bool:
    """Nobody needs rights to a kind that the cluster does not have."""
    plural = right.resource.partition("/")[0]
    kind = Kind(f"{right.group}/v1".lstrip("/"), "", plural, False)
    return await visit.client.discover(kind) is not None


async def _user(visit: Visit) -> str:
    try:
        return str((await _review(visit, _IDENTITY, {}))["userInfo"]["username"])
    except (ApiError, KeyError):
        return "this user"


async def _review(visit: Visit, kind: Kind, body: Json) -> Json:
    """Though it is posted, a review is never stored."""
    header = {"apiVersion": kind.api_version, "kind": kind.name}
    status: Json = (await visit.client.create(kind, "", header | body)).get("status", {})
    return status


def _listed(rights: list[Right]) -> str:
    verbs = defaultdict(list)
    for right in rights:
        plural, slash, subresource = right.resource.partition("/")
        resource = f"{plural}.{right.group}".rstrip(".") + slash + subresource
        verbs[f"{resource} {right.name}".rstrip()].append(right.verb)
    return some(f"{'/'.join(verbs[what])} {what}" for what in verbs)
