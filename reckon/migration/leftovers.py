"""What a Reckon that has stopped may have had under way: allocations, notices and held nodes."""

from collections.abc import AsyncIterator, Collection, Iterator
from functools import partial

from reckon.connectors.applying.claims import Claims
from reckon.connectors.applying.eviction_requests import REQUESTER
from reckon.connectors.applying.gateway import FENCE, Gateway
from reckon.connectors.client import Client, Json
from reckon.connectors.clock import Clock
from reckon.connectors.dialects import dra
from reckon.connectors.dialects.pins import unpinning
from reckon.connectors.jobs.names import annotations_of
from reckon.connectors.kinds import EVICTION_REQUEST, NODE, POD, RESOURCE_CLAIM
from reckon.connectors.watching.mirror import Mirror
from reckon.events.devices import Allocation, ClaimGrant, ClaimSeen
from reckon.events.values import Ref
from reckon.migration.changes import Change, edit, every, remove, subject_of

_FENCED = "handback"


async def notices_and_nodes(client: Client) -> AsyncIterator[Change]:
    kind, requests = await every(client, EVICTION_REQUEST)
    for request in requests:
        if request["spec"].get("requester") == REQUESTER:
            withdraw = partial(remove, client, kind, request)
            yield Change(subject_of(kind, request), "withdrawn", withdraw)
    for node in filter(_unpinned, (await client.list(NODE)).items):
        unpin = partial(edit, client, NODE, node, _unpinned)
        yield Change(subject_of(NODE, node), "no longer kept from scale-down", unpin)


def _unpinned(node: Json) -> Json:
    annotations = unpinning(annotations_of(node))
    return {"metadata": {"annotations": annotations}} if annotations else {}


async def allocations(
    client: Client, clock: Clock, unbound: Collection[Json]
) -> AsyncIterator[Change]:
    """Those for pods that were never bound, which would tie the next scheduler to our choice."""
    claims = Claims(Gateway(client, clock, Mirror({})))
    by_uid = {pod["metadata"]["uid"]: pod for pod in unbound}
    by_claim = {(pod["metadata"]["namespace"], name): pod for pod in unbound for name in _uses(pod)}

    async def undo(claim: ClaimSeen, pod: Json) -> None:
        fenced = await edit(client, POD, pod, fence)
        if fenced and fenced["spec"].get("nodeName"):
            return
        ref = Ref(pod["metadata"]["uid"], claim.namespace, pod["metadata"]["name"])
        if claim.extended:
            await claims.remove_leftover(ref, claim)
        else:
            await claims.withdraw(
                ref, ClaimGrant(claim.uid, claim.namespace, claim.name, Allocation())
            )

    for found in (await every(client, RESOURCE_CLAIM))[1]:
        claim = dra.normalize_claim(found | {"spec": {}})  # A spec may be one that we cannot read.
        holders = [claim.owner_uid] if claim.extended else [c.uid for c in claim.reserved_for]
        pods = [by_uid[uid] for uid in holders if uid in by_uid]
        only_begun = claim.protected and claim.allocation is None and not claim.extended
        if only_begun and (user := by_claim.get((claim.namespace, claim.name))):
            pods = [user]
        for pod in pods:
            deed = f"taken back from pod {pod['metadata']['name']}, which was never bound"
            yield Change(subject_of(RESOURCE_CLAIM, found), deed, partial(undo, claim, pod))


def fence(pod: Json) -> Json:
    """A bind that is still on its way names the pod's resourceVersion, and so is refused."""
    done = pod["spec"].get("nodeName") or annotations_of(pod).get(FENCE) == _FENCED
    return {} if done else {"metadata": {"annotations": {FENCE: _FENCED}}}


def _uses(pod: Json) -> Iterator[str]:
    made = pod.get("status", {}).get("resourceClaimStatuses", ())
    named = (*pod["spec"].get("resourceClaims", ()), *made)
    return filter(None, (each.get("resourceClaimName") for each in named))
