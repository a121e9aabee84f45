"""A member's steps: creating, starting and deleting the copy of a hub's job.

A request may land long after it was sent. A late creation starts nothing, since a copy is made
suspended. A late start names the copy's UID and version, and so fails once that is deleted.

A failure is a sentence, which the job's owner reads as the reason why this member was passed over.
"""

from collections.abc import Iterable

from reckon.connectors.applying import job_tickets
from reckon.connectors.applying.gateway import Gateway, Stale
from reckon.connectors.applying.poster import EventPoster
from reckon.connectors.applying.step_writer import StepWriter, Writers
from reckon.connectors.client import CONFLICT, FORBIDDEN, NOT_FOUND, ApiError, Json, NotServed
from reckon.connectors.dialects.dra.templates import normalize_template
from reckon.connectors.dispatch import copies, marks, needs, routing
from reckon.connectors.dispatch.catalog import PORTABLES
from reckon.connectors.dispatch.needs import Need
from reckon.connectors.dispatch.portable import Portable
from reckon.connectors.jobs.names import annotations_of
from reckon.connectors.jobs.reading import blaming_the_job
from reckon.connectors.kinds import NAMESPACE, RESOURCE_CLAIM_TEMPLATE, Kind
from reckon.connectors.retry import persist
from reckon.events.federation import CopyCreated, CopyDeleted, CopyStarted
from reckon.events.settings import Settings
from reckon.events.steps import Step
from reckon.events.values import Ref

# Some twenty seconds. Then another member, which may be able to reach the hub, is given the job.
HUB_ATTEMPTS = 12
MOST_NAMED = 5


async def create(gateway: Gateway, _: EventPoster, settings: Settings, step: CopyCreated) -> None:
    portable, ref = PORTABLES[step.origin.kind], step.origin.ref
    job = await _from_hub(gateway, gateway.mirror.served(portable.kind), ref.namespace, ref.name)
    if job is None or job["metadata"]["uid"] != ref.uid or "deletionTimestamp" in job["metadata"]:
        raise Stale(f"{portable.kind.name} {ref.name} is gone from the hub")
    if job["metadata"].get("generation", 0) != step.origin.generation or not routing.is_routed(job):
        raise Stale(f"{portable.kind.name} {ref.name} has changed in the hub")
    await _require_place(gateway, portable, ref.namespace)
    wanted = copies.needs_of(portable, job)
    templates = await _templates_in_hub(gateway, ref.namespace, wanted, step.templates)
    classes = (need for each in templates for need in needs.of_claim_template(each))
    others = (need for need in wanted if need.kind != RESOURCE_CLAIM_TEMPLATE)
    await _require(gateway, ref.namespace, needs.distinct((*others, *classes)))
    body = copies.job_copy(portable, job, step, settings)

    async def attempt(_: bool) -> None:
        copy = await _create(gateway, portable, body)
        for template in templates:
            await _share(gateway, copies.template_copy(template, step.hub, copy), copy)
        if portable.head_start and (status := portable.head_start(job)):
            made = Ref(copy["metadata"]["uid"], ref.namespace, ref.name)
            await gateway.update(portable.kind, made, {"status": status}, subresource="status")

    await gateway.urgently(attempt)


async def start(gateway: Gateway, poster: EventPoster, _: Settings, step: CopyStarted) -> None:
    portable, ref = PORTABLES[step.copy.kind], step.copy.ref
    made = await gateway.urgently(lambda _: job_tickets.read_existing(gateway, portable.kind, ref))
    # A shared one may have gone with another copy, just as this one came to name it.
    templates = [n for n in copies.needs_of(portable, made) if n.kind == RESOURCE_CLAIM_TEMPLATE]
    await _require(gateway, ref.namespace, templates)

    def change(found: Json) -> Json:
        copy = routing.copy_of(found)
        if not copy or copy.attempt != step.attempt or "deletionTimestamp" in found["metadata"]:
            raise Stale(f"{portable.kind.name} {ref.name} is not the copy to start")
        return (
            found if copy.started else copies.started(portable, found, step.pod_sets, step.resize)
        )

    await job_tickets.edit(gateway, portable.kind, ref, change)
    message = f"Admitted by the hub's queue {step.queue}"
    poster.post(ref, "Started", message, warning=False, kind=portable.kind)


async def delete(gateway: Gateway, _: EventPoster, __: Settings, step: CopyDeleted) -> None:
    """The garbage collector takes its pods, and the claim templates that no other copy names."""
    kind = gateway.mirror.served(PORTABLES[step.copy.kind].kind)
    await gateway.urgently(lambda _: gateway.delete(kind, step.copy.ref))


async def _from_hub(gateway: Gateway, kind: Kind, namespace: str, name: str) -> Json | None:
    hub = gateway.hub
    if hub is None:
        raise ValueError("Its connector has no credentials for the hub.")
    try:
        return await persist(gateway.clock, lambda _: hub.get(kind, namespace, name), HUB_ATTEMPTS)
    except ApiError as error:
        if error.status == NOT_FOUND and not isinstance(error, NotServed):
            return None
        raise ValueError(f"It cannot read {kind.name} {name} in the hub: {error}") from None


async def _templates_in_hub(
    gateway: Gateway, namespace: str, wanted: Iterable[Need], decided_on: Iterable[Ref]
) -> list[Json]:
    """A template's spec cannot change, so its UID vouches for it."""
    uids, found = {each.name: each.uid for each in decided_on}, []
    for name in (need.name for need in wanted if need.kind == RESOURCE_CLAIM_TEMPLATE):
        template = await _from_hub(gateway, RESOURCE_CLAIM_TEMPLATE, namespace, name)
        uid = template and template["metadata"]["uid"]
        if name in uids and uids[name] != uid:
            raise Stale(f"ResourceClaimTemplate {name} has changed in the hub")
        if template:
            found.append(template)
        elif await _lacks(gateway, namespace, Need(RESOURCE_CLAIM_TEMPLATE, name)):
            raise ValueError(f"It has no ResourceClaimTemplate {name}, and nor has the hub.")
    return found


async def _require_place(gateway: Gateway, portable: Portable, namespace: str) -> None:
    kind = gateway.mirror.served(portable.kind)
    if not await gateway.urgently(lambda _: gateway.client.discover(kind)):
        raise ValueError(f"It does not serve {kind.key}.")
    await _require(gateway, "", [Need(NAMESPACE, namespace)])


async def _require(gateway: Gateway, namespace: str, wanted: Iterable[Need]) -> None:
    missing = [f"{n.kind.name} {n.name}" for n in wanted if await _lacks(gateway, namespace, n)]
    if missing:
        more = f", and lacks {len(missing) - MOST_NAMED} more" if missing[MOST_NAMED:] else ""
        raise ValueError(f"It has no {', no '.join(missing[:MOST_NAMED])}{more}.")


async def _lacks(gateway: Gateway, namespace: str, need: Need) -> bool:
    """What the connector may not read is given the benefit of the doubt."""

    async def attempt(_: bool) -> bool:
        try:
            await gateway.client.get(need.kind, namespace * need.kind.namespaced, need.name)
        except ApiError as error:
            if error.status not in (NOT_FOUND, FORBIDDEN):
                raise
            return error.status == NOT_FOUND
        return False

    return await gateway.urgently(attempt)


async def _create(gateway: Gateway, portable: Portable, body: Json) -> Json:
    """Returns the copy, which an earlier attempt may have made."""
    kind, metadata = gateway.mirror.served(portable.kind), body["metadata"]
    namespace, name = metadata["namespace"], metadata["name"]
    try:
        found = await gateway.create(kind, namespace, body)
    except ApiError as error:
        if error.status != CONFLICT or not (taken := await gateway.find(kind, namespace, name)):
            raise
        gateway.mirror.answered(kind, found := taken)
    if not routing.is_copy(found):
        raise ValueError(f"It has a {kind.name} {name} of its own.")
    notes = annotations_of(found)
    ours = all(notes[key] == metadata["annotations"][key] for key in (marks.ORIGIN, marks.ATTEMPT))
    if not ours or "deletionTimestamp" in found["metadata"]:
        # It is about to be swept, so this is worth a few more attempts.
        raise ApiError(CONFLICT, f"an earlier copy of {kind.name} {name} is still there")
    return found


async def _share(gateway: Gateway, body: Json, copy: Json) -> None:
    """A template of the member's own will do if it asks for the same devices, and is left alone."""
    kind, metadata = RESOURCE_CLAIM_TEMPLATE, body["metadata"]
    namespace, name = metadata["namespace"], metadata["name"]
    found = await gateway.find(kind, namespace, name) or await gateway.create(kind, namespace, body)
    gateway.mirror.answered(kind, found)
    origin = annotations_of(found).get(marks.ORIGIN)
    outdated = origin not in (None, annotations_of(body)[marks.ORIGIN])
    if normalize_template(found).spec != normalize_template(body).spec or (
        outdated and found["spec"] != body["spec"]
    ):
        raise ValueError(f"Its ResourceClaimTemplate {name} differs from the hub's.")
    owners, owner = found["metadata"].get("ownerReferences") or [], copies.reference_to(copy)
    if origin and owner not in owners:
        shared = found | {"metadata": found["metadata"] | {"ownerReferences": [*owners, owner]}}
        try:
            await job_tickets.write_changes(gateway, kind, found, shared)
        except ApiError as error:
            if error.status != NOT_FOUND:
                raise
            raise ApiError(CONFLICT, f"{kind.name} {name} went with its last copy") from None


def _in_sentences(write: StepWriter) -> StepWriter:
    async def blamed(gateway: Gateway, poster: EventPoster, settings: Settings, step: Step) -> None:
        try:
            with blaming_the_job():
                await write(gateway, poster, settings, step)
        except ApiError as error:
            raise ValueError(f"Its API server refused: {error}") from None

    return blamed


WRITERS: Writers = {
    CopyCreated: _in_sentences(create),
    CopyStarted: _in_sentences(start),
    CopyDeleted: _in_sentences(delete),
}
