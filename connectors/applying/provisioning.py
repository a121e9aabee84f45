"""Asking an autoscaler for nodes, and passing its answers on to the ticket.

Templates come before their request, so they belong to the ticket until the request exists.
"""

from contextlib import suppress
from functools import partial

from reckon.connectors.applying.gateway import Gateway, Stale
from reckon.connectors.applying.poster import EventPoster
from reckon.connectors.applying.step_writer import Writers
from reckon.connectors.applying.tickets import edit_ticket, holds_quota
from reckon.connectors.client import NOT_FOUND, ApiError, Json
from reckon.connectors.dialects.kueue import check_status
from reckon.connectors.dialects.kueue import provisioning_objects as objects
from reckon.connectors.dialects.kueue.provisioning import Config, ConfigSpec
from reckon.connectors.dialects.status import Status
from reckon.connectors.dialects.wire import Meta, read
from reckon.connectors.kinds import (
    ADMISSION_CHECK,
    POD_TEMPLATE,
    PROVISIONING_CONFIG,
    PROVISIONING_REQUEST,
    RESOURCE_FLAVOR,
    WORKLOAD,
)
from reckon.events.provisioning import (
    CheckAnswered,
    CheckJudged,
    ProvisionRequested,
    ProvisionSeen,
    ProvisionWithdrawn,
)
from reckon.events.settings import Settings
from reckon.events.workloads import Answer, WorkloadSeen


async def judge(gateway: Gateway, _: EventPoster, __: Settings, step: CheckJudged) -> None:
    def edit(status: Status) -> None:
        reason = "BadParametersRef" if step.problem else "Active"
        message = step.problem or "The admission check is active"
        status.set_condition("Active", not step.problem, reason, message)

    await gateway.urgently(partial(gateway.edit_status, ADMISSION_CHECK, step.check, edit))


async def request(
    gateway: Gateway, poster: EventPoster, __: Settings, step: ProvisionRequested
) -> None:
    name, post = objects.request_name(step), partial(poster.post, step.ticket, kind=WORKLOAD)
    try:
        await gateway.urgently(lambda _: _request(gateway, step))
    except (ApiError, ValueError) as error:
        cause = str(error)
        if isinstance(error, ApiError) and error.status == NOT_FOUND:
            cause += f" (is {PROVISIONING_REQUEST.api_version} served?)"
        message = f"Error creating ProvisioningRequest {name}: {cause}"
        post("FailedCreate", message, warning=True)

        def edit(seen: WorkloadSeen, status: Status) -> None:
            _confirm(seen, step, step.attempt - 1)
            check_status.answer(status, step.check, Answer.PENDING, message)

        with suppress(ApiError):
            await edit_ticket(gateway, step.ticket, edit)
        raise
    post("ProvisioningRequestCreated", f"Created ProvisioningRequest {name}", warning=False)


async def answer(gateway: Gateway, _: EventPoster, __: Settings, step: CheckAnswered) -> None:
    updates = await gateway.urgently(lambda _: _updates(gateway, step))

    def edit(seen: WorkloadSeen, status: Status) -> None:
        _confirm(seen, step, step.retries)
        check_status.answer(status, step.check, step.answer, step.message, step.delay_ms, updates)

    await edit_ticket(gateway, step.ticket, edit)


async def withdraw(
    gateway: Gateway, _: EventPoster, __: Settings, step: ProvisionWithdrawn
) -> None:
    """The templates are not left to the garbage collector: the next request may want the names."""

    async def attempt(_: bool) -> None:
        if found := await gateway.read(PROVISIONING_REQUEST, step.request):
            for template in await _templates_of(gateway, found):
                await _delete_template(gateway, template)
            await gateway.delete(PROVISIONING_REQUEST, step.request)

    await gateway.urgently(attempt)


def _confirm(
    seen: WorkloadSeen | None, step: ProvisionRequested | CheckAnswered, retries: int
) -> None:
    if seen is None or not holds_quota(seen) or seen.reserved_ms != step.reserved_ms:
        raise Stale(f"Workload {step.ticket.name} has lost its quota")
    state = next((each for each in seen.checks if each.name == step.check), None)
    if not state or state.retries != retries or state.answer in (Answer.RETRY, Answer.REJECTED):
        raise Stale(f"check {step.check} of Workload {step.ticket.name} has moved on")


async def _request(gateway: Gateway, step: ProvisionRequested) -> None:
    name, namespace = objects.request_name(step), step.ticket.namespace
    found = await gateway.find(PROVISIONING_REQUEST, namespace, name)
    if found is None:
        found = await _create(gateway, step)
    elif _controller(found) != step.ticket.uid:
        raise ValueError(f"ProvisioningRequest {name} exists, and belongs to something else")
    gateway.mirror.answered(PROVISIONING_REQUEST, found)
    seen = gateway.mirror.get(found["metadata"]["uid"], ProvisionSeen)
    if seen is None or (seen.check, seen.attempt) != (step.check, step.attempt):
        raise ValueError(f"ProvisioningRequest {name} exists, and cannot be read as this check's")
    for template in await _templates_of(gateway, found):
        if _controller(template) != found["metadata"]["uid"]:
            metadata = {key: template["metadata"][key] for key in ("uid", "resourceVersion")}
            patch = {"metadata": metadata | {"ownerReferences": objects.controlled_by(found)}}
            await gateway.client.patch(POD_TEMPLATE, namespace, template["metadata"]["name"], patch)


async def _create(gateway: Gateway, step: ProvisionRequested) -> Json:
    namespace = step.ticket.namespace
    config = await _config(gateway, step.config)
    if config.digest != step.digest:
        raise Stale(f"ProvisioningRequestConfig {step.config} has changed")
    workload = await gateway.read(gateway.mirror.served(WORKLOAD), step.ticket)
    seen = gateway.mirror.get(step.ticket.uid, WorkloadSeen)
    _confirm(seen, step, step.attempt - 1)
    if not (workload and workload.get("status", {}).get("admission")):
        raise Stale(f"Workload {step.ticket.name} has changed")
    flavors = await _flavors(gateway, workload)
    body, templates = objects.request_and_templates(step, workload, config, flavors)
    for template in templates:
        # One that an unfinished attempt has left may be for other flavors.
        if left := await gateway.find(
            POD_TEMPLATE, namespace, name := template["metadata"]["name"]
        ):
            meta = read(left["metadata"], Meta)
            owners = (step.ticket.name, body["metadata"]["name"])
            if not meta.controller or meta.controller.name not in owners:
                raise ValueError(f"PodTemplate {name} exists, and belongs to something else")
            await _delete_template(gateway, left)
        await gateway.client.create(POD_TEMPLATE, namespace, template)
    return await gateway.create(PROVISIONING_REQUEST, namespace, body)


async def _flavors(gateway: Gateway, workload: Json) -> dict[str, Json]:
    assignments = workload["status"]["admission"].get("podSetAssignments", ())
    specs = {}
    for name in sorted({f for each in assignments for f in (each.get("flavors") or {}).values()}):
        flavor = await gateway.find(gateway.mirror.served(RESOURCE_FLAVOR), "", name)
        if flavor is None:
            raise ValueError(f"ResourceFlavor {name} does not exist")
        specs[name] = flavor.get("spec") or {}
    return specs


async def _updates(gateway: Gateway, step: CheckAnswered) -> list[Json]:
    if step.request is None:
        return []
    found = await gateway.read(PROVISIONING_REQUEST, step.request)
    if found is None:
        raise Stale(f"ProvisioningRequest {step.request.name} is gone")
    return objects.pod_set_updates(found, await _config(gateway, step.config), step.pod_sets)


async def _config(gateway: Gateway, name: str) -> ConfigSpec:
    kind = gateway.mirror.served(PROVISIONING_CONFIG)
    found = await gateway.find(kind, "", name)
    if found is None:
        raise Stale(f"ProvisioningRequestConfig {name} is gone")
    gateway.mirror.answered(kind, found)
    return read(found, Config).spec


async def _templates_of(gateway: Gateway, request: Json) -> list[Json]:
    """Only those that it or its ticket owns: anybody can write a request that names others."""
    metadata = request["metadata"]
    owners = {metadata["uid"], _controller(request)} - {None}
    names = objects.template_names(request)
    found = [await gateway.find(POD_TEMPLATE, metadata["namespace"], name) for name in names]
    return [each for each in found if each and _controller(each) in owners]


async def _delete_template(gateway: Gateway, template: Json) -> None:
    meta = read(template["metadata"], Meta)
    try:
        await gateway.client.delete(POD_TEMPLATE, meta.namespace, meta.name, meta.uid)
    except ApiError as error:
        if error.status != NOT_FOUND:
            raise


def _controller(obj: Json) -> str | None:
    owner = read(obj["metadata"], Meta).controller
    return owner.uid if owner else None


WRITERS: Writers = {
    CheckJudged: judge,
    ProvisionRequested: request,
    CheckAnswered: answer,
    ProvisionWithdrawn: withdraw,
}
