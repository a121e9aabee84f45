"""The steps of pods that wait behind a gate. Each reads afresh, and leaves what is done."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from copy import deepcopy
from typing import Any

from reckon.connectors.applying import job_tickets as tickets
from reckon.connectors.applying.gateway import Gateway, Stale
from reckon.connectors.applying.jobs import HALTS
from reckon.connectors.applying.poster import EventPoster
from reckon.connectors.applying.step_writer import StepWriter, Writers
from reckon.connectors.client import Json
from reckon.connectors.dialects.status import Status
from reckon.connectors.dialects.wire import timestamp
from reckon.connectors.jobs import names, templates, workloads
from reckon.connectors.jobs.reading import blaming_the_job
from reckon.connectors.jobs.templates import Conflict
from reckon.connectors.kinds import POD, WORKLOAD, Kind
from reckon.connectors.pod_jobs import bodies, marks, parents
from reckon.connectors.retry import persist
from reckon.events import pod_jobs as steps
from reckon.events.jobs import Halt
from reckon.events.observations import PodSeen
from reckon.events.settings import Settings
from reckon.events.steps import Step
from reckon.events.values import Ref

_AT_ONCE = 32
_STOPS = {
    Halt.TICKET_DELETED: ("WorkloadDeleted", HALTS[Halt.TICKET_DELETED]),
    Halt.NOT_ADMITTED: ("NotAdmitted", HALTS[Halt.NOT_ADMITTED]),
}


class _Party:
    def __init__(self, gateway: Gateway, poster: EventPoster, settings: Settings) -> None:
        self._gateway = gateway
        self._mirror = gateway.mirror
        self._poster = poster
        self._settings = settings
        self._version = gateway.mirror.served(WORKLOAD).api_version

    async def request(self, step: steps.PodTicketRequested) -> None:
        wanted = dict.fromkeys((step.pods[0], *(each.pod for each in step.samples)))
        pods = {ref: await self._read(POD, ref) for ref in wanted}
        if not all(self._waits(ref, step.name) for ref in step.pods):
            raise Stale(f"a pod of {step.name} no longer waits for it")
        body = bodies.for_pods(step, pods, self._settings, self._version)
        await self._create(body, POD, step.pods[0])

    async def request_replica(self, step: steps.ReplicaTicketRequested) -> None:
        parent, ref = parents.BY_KEY[step.job.kind], step.job.ref
        obj = await self._read(parent.kind, ref)
        seen = self._mirror.get(ref.uid, steps.ReplicatedSeen)
        if not seen or seen.generation != step.job.generation or not seen.tickets[step.index :]:
            raise Stale(f"{parent.kind.name} {ref.name} has changed")
        body = bodies.for_replica(step, obj, self._settings, self._version)
        await self._create(body, parent.kind, ref)

    async def update(self, step: steps.PodTicketUpdated) -> None:
        terms = step.terms
        spec = workloads.priority_fields(step.urgency, self._version) if step.urgency else {}
        if step.whole:
            spec["queueName"] = terms.queue or None
            spec["maximumExecutionTimeSeconds"] = terms.max_run_ms and terms.max_run_ms // 1000

        def change(found: Json) -> Json:
            if step.whole and tickets.known(self._gateway, step.ticket).admission:
                raise Stale(f"Workload {step.ticket.name} has been given quota")
            notes = names.annotations_of(found) | {names.GATED_BY: terms.gated_by or None}
            metadata = found["metadata"] | {"annotations": notes}
            return found | {"metadata": metadata, "spec": found["spec"] | spec}

        await tickets.edit(self._gateway, WORKLOAD, step.ticket, change)

    async def add_owners(self, step: steps.OwnersAdded) -> None:
        def change(found: Json) -> Json:
            owners = found["metadata"].get("ownerReferences") or []
            known = {each["uid"] for each in owners}
            more = [bodies.pod_reference(pod) for pod in step.pods if pod.uid not in known]
            return found | {"metadata": found["metadata"] | {"ownerReferences": owners + more}}

        await tickets.edit(self._gateway, WORKLOAD, step.ticket, change)

    async def start(self, step: steps.PodsStarted) -> None:
        workload = await self._read(WORKLOAD, step.ticket)
        admission = tickets.still_admitted(self._gateway, step.ticket).admission

        def change(pod: Json) -> Json:
            ticket = tickets.still_admitted(self._gateway, step.ticket)
            if ticket.admission != admission or not marks.is_gated(pod):
                raise Stale("it is not as it was")
            role = marks.role_of(pod) if marks.group_name(pod) else step.pod_sets[0].name
            start = next((each for each in step.pod_sets if each.name == role), None)
            if start is None:
                raise Stale("it has another role")
            templates.add(pod := deepcopy(pod), templates.additions_for(workload, start))
            templates.remove(pod, templates.Additions(scheduling_gates=marks.GATES))
            return pod

        async def start(ref: Ref) -> None:
            await tickets.edit(self._gateway, POD, ref, change)
            self._tell(ref, "Started", f"Admitted by clusterQueue {step.queue}")

        try:
            await _for_each(step.pods, start)
        except Conflict as conflict:
            await tickets.finish_ticket(self._gateway, step.ticket, "FailedToStart", str(conflict))
            self._tell(step.pods[0], "FailedToStart", str(conflict), warning=True)
            raise

    async def stop(self, step: steps.PodsStopped) -> None:
        gateway = self._gateway
        status = self._mirror.statuses.get(step.ticket.uid, ({}, 0))[0] if step.ticket else {}
        reason, message = _STOPS.get(step.halt) or marks.eviction(status)
        condition = {"type": marks.STOPPED, "status": "True", "reason": reason, "message": message}
        condition["lastTransitionTime"] = timestamp(gateway.clock.now_ms())
        body = {"status": {"conditions": [condition]}}

        async def stop(ref: Ref) -> None:
            async def attempt(repeat: bool) -> None:
                if repeat:
                    await gateway.read(POD, ref)
                await gateway.update(POD, ref, body, subresource="status", strategic=True)
                await gateway.delete(POD, ref)

            await persist(gateway.clock, attempt)
            self._tell(ref, "Stopped", message)

        await _for_each(step.pods, stop)

    async def delete_surplus(self, step: steps.SurplusDeleted) -> None:
        async def delete(ref: Ref) -> None:
            await persist(self._gateway.clock, lambda _: self._gateway.delete(POD, ref))
            self._tell(ref, "ExcessPodDeleted", "Excess pod deleted")

        await _for_each(step.pods, delete)

    async def hold(self, step: steps.PodsHeld) -> None:
        parent = parents.BY_KEY.get(step.about.kind)
        kind = parent.kind if parent else POD
        self._poster.post(step.about.ref, step.reason, step.message, warning=True, kind=kind)

    async def await_replacements(self, step: steps.ReplacementsAwaited) -> None:
        def change(status: Status) -> None:
            said = "PodsReady", "No pods need replacement"
            if step.awaited:
                evicted = status.condition("Evicted")
                said = "PodsFailed", "Some Failed pods need replacement"
                said = (evicted["reason"], evicted["message"]) if evicted else said
            status.set_condition("WaitingForReplacementPods", step.awaited, *said)

        await tickets.edit_status(self._gateway, step.ticket, change)

    async def finish(self, step: steps.PodsFinished) -> None:
        ticket = step.ticket
        await tickets.finish_ticket(self._gateway, ticket, step.ending.value, step.message)
        text = f"Workload '{ticket.namespace}/{ticket.name}' is declared finished"
        self._tell(step.pod, "FinishedWorkload", text)

    async def let_go(self, step: steps.PodLetGo) -> None:
        gateway, pod = self._gateway, step.pod

        async def attempt(_: bool) -> None:
            metadata = (await gateway.read(POD, pod) or {}).get("metadata", {})
            if marks.MANAGED in (finalizers := metadata.get("finalizers") or ()):
                held = {key: metadata[key] for key in ("uid", "resourceVersion")}
                others = [each for each in finalizers if each != marks.MANAGED]
                patch = {"metadata": held | {"finalizers": others}}
                await gateway.client.patch(POD, pod.namespace, pod.name, patch)
                await gateway.read(POD, pod)  # The answer does not say whether the pod went.

        await persist(gateway.clock, attempt)

    async def _read(self, kind: Kind, ref: Ref) -> Json:
        gateway = self._gateway
        return await persist(gateway.clock, lambda _: tickets.read_existing(gateway, kind, ref))

    async def _create(self, body: Json, kind: Kind, about: Ref) -> None:
        await tickets.create_ticket(self._gateway, body)
        text = f"Created Workload: {about.namespace}/{body['metadata']['name']}"
        self._poster.post(about, "CreatedWorkload", text, warning=False, kind=kind)

    def _waits(self, ref: Ref, ticket: str) -> bool:
        pod = self._mirror.get(ref.uid, PodSeen)
        part = pod.queued if pod and not pod.terminating else None
        return part is not None and part.gated and part.ticket == ticket

    def _tell(self, pod: Ref, reason: str, message: str, *, warning: bool = False) -> None:
        self._poster.post(pod, reason, message, warning=warning)


async def _for_each(pods: Iterable[Ref], write: Callable[[Ref], Awaitable[None]]) -> None:
    """A pod that has moved on is passed over, and one that is refused holds up no other."""
    slots = asyncio.Semaphore(_AT_ONCE)

    async def in_slot(pod: Ref) -> None:
        async with slots:
            with suppress(Stale):
                await write(pod)

    for error in await asyncio.gather(*map(in_slot, pods), return_exceptions=True):
        if error:
            raise error


def _writer(method: Callable[[_Party, Any], Awaitable[None]]) -> StepWriter:
    async def write(gateway: Gateway, poster: EventPoster, settings: Settings, step: Step) -> None:
        with blaming_the_job():
            await method(_Party(gateway, poster, settings), step)

    return write


WRITERS: Writers = {
    steps.PodTicketRequested: _writer(_Party.request),
    steps.ReplicaTicketRequested: _writer(_Party.request_replica),
    steps.PodTicketUpdated: _writer(_Party.update),
    steps.OwnersAdded: _writer(_Party.add_owners),
    steps.PodsStarted: _writer(_Party.start),
    steps.PodsStopped: _writer(_Party.stop),
    steps.SurplusDeleted: _writer(_Party.delete_surplus),
    steps.PodsHeld: _writer(_Party.hold),
    steps.ReplacementsAwaited: _writer(_Party.await_replacements),
    steps.PodsFinished: _writer(_Party.finish),
    steps.PodLetGo: _writer(_Party.let_go),
}
