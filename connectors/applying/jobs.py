"""The steps that read or write a managed job. Each reads it afresh, and leaves what is done."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from copy import deepcopy
from itertools import count
from typing import Any

from reckon.connectors.applying import job_tickets as tickets
from reckon.connectors.applying.gateway import Gateway, Stale
from reckon.connectors.applying.poster import EventPoster
from reckon.connectors.applying.step_writer import StepWriter, Writers
from reckon.connectors.client import Json
from reckon.connectors.dialects.kueue.workloads import FIRST_SLICE, REPLACES
from reckon.connectors.jobs import editing, names, workloads
from reckon.connectors.jobs.catalog import BY_KEY
from reckon.connectors.jobs.reading import blaming_the_job
from reckon.connectors.jobs.templates import Conflict
from reckon.connectors.kinds import POD, WORKLOAD
from reckon.events import jobs as steps
from reckon.events.jobs import QUOTA_GATES, Halt, JobStep, Urgency
from reckon.events.settings import Settings
from reckon.events.values import Ref
from reckon.events.workloads import WorkloadSeen

HALTS = {
    Halt.NO_TICKET: "Missing Workload",
    Halt.TICKET_DELETED: "Workload is deleted",
    Halt.MISMATCH: "No matching Workload",
    Halt.EVICTED: "Workload is evicted",
    Halt.NOT_ADMITTED: "Not admitted by cluster queue",
}


class _Job:
    def __init__(
        self, gateway: Gateway, poster: EventPoster, settings: Settings, step: JobStep
    ) -> None:
        self._gateway = gateway
        self._mirror = gateway.mirror
        self._poster = poster
        self._settings = settings
        self._target = step.job
        self._ref = step.job.ref
        self._adapter = BY_KEY[step.job.kind]
        self._find = gateway.mirror.jobs.finder(self._ref.namespace)

    async def request(self, step: steps.TicketRequested) -> None:
        job, ref = await self._read(as_decided=True), self._ref
        old = await self._find_slice(step.replaces) if step.replaces else None
        as_written = editing.restored(self._adapter, job, self._find, old)
        spec, elastic = self._spec(as_written, step.urgency), names.is_elastic(job)
        # A slice is named for the job's generation, which one that has finished may have had too.
        for attempt in count():
            extra = f"{step.job.generation}{f'-{attempt}' if attempt else ''}" if elastic else ""
            name = names.workload_name(self._adapter.kind, ref.name, ref.uid, extra)
            body = workloads.workload_body(name, job, spec, self._settings)
            if elastic:
                body["metadata"]["annotations"] |= _slice_annotations(name, old)
            made = await tickets.create_ticket(self._gateway, body)
            seen = self._mirror.get(made["metadata"]["uid"], WorkloadSeen)
            if not (elastic and seen and (seen.finished or name == step.replaces)):
                break
        self._tell("CreatedWorkload", f"Created Workload: {ref.namespace}/{name}")

    async def adopt(self, step: steps.TicketAdopted) -> None:
        owner = workloads.controller_reference(await self._read())

        def change(found: Json) -> Json:
            metadata = found["metadata"]
            if any(each["uid"] != owner["uid"] for each in metadata.get("ownerReferences") or ()):
                raise Stale(f"Workload {step.ticket.name} has another owner")
            labels = names.labels_of(found) | {names.JOB_UID: owner["uid"]}
            return found | {"metadata": metadata | {"labels": labels, "ownerReferences": [owner]}}

        await tickets.edit(self._gateway, WORKLOAD, step.ticket, change)

    async def update(self, step: steps.TicketUpdated) -> None:
        job, ticket, spec = await self._read(as_decided=step.whole), step.ticket, {}
        if step.urgency and step.whole:
            spec = self._spec(job, step.urgency)
        elif step.urgency:
            spec = workloads.priority_fields(step.urgency, self._ticket_version)
        gated_by = names.annotations_of(job).get(names.GATED_BY)
        gates = {} if names.prebuilt_name(job) else {names.GATED_BY: gated_by}

        def change(found: Json) -> Json:
            if step.whole and tickets.known(self._gateway, ticket).admission:
                raise Stale(f"Workload {ticket.name} has been given quota")
            metadata = found["metadata"] | {"annotations": names.annotations_of(found) | gates}
            return found | {"metadata": metadata, "spec": found["spec"] | spec}

        await tickets.edit(self._gateway, WORKLOAD, ticket, change)
        self._tell("UpdatedWorkload", f"Updated Workload: {ticket.namespace}/{ticket.name}")

    async def scale_down(self, step: steps.TicketScaledDown) -> None:
        """In this order it is charged too much for a moment, and never too little."""

        def change(found: Json) -> Json:
            pod_sets = zip(found["spec"]["podSets"], step.counts, strict=True)
            scaled = [pod_set | {"count": count} for pod_set, count in pod_sets]
            return found | {"spec": found["spec"] | {"podSets": scaled}}

        await tickets.set_reclaimable(self._gateway, step.ticket, step.reclaimable)
        await tickets.edit(self._gateway, WORKLOAD, step.ticket, change)

    async def start(self, step: steps.JobStarted) -> None:
        adapter = self._adapter

        async def attempt(_: bool) -> None:
            workload = await tickets.read_existing(self._gateway, WORKLOAD, step.ticket)
            tickets.still_admitted(self._gateway, step.ticket)
            job = await tickets.read_existing(self._gateway, adapter.kind, self._ref)
            if not adapter.is_suspended(job):
                return
            self._confirm(job)
            job = await self._unlock(job)
            started = editing.started(adapter, job, self._find, workload, step.pod_sets)
            if adapter.starts_in_two_writes:
                adapter.set_suspended(started, True)
                job = await self._write(job, started)
                adapter.set_suspended(started := deepcopy(job), False)
            await self._write(job, started)

        try:
            await self._gateway.urgently(attempt)
        except Conflict as conflict:
            await tickets.finish_ticket(self._gateway, step.ticket, "FailedToStart", str(conflict))
            self._tell("FailedToStart", str(conflict), warning=True)
            raise
        self._tell("Started", f"Admitted by clusterQueue {step.queue}")

    async def resize(self, step: steps.JobResized) -> None:
        def change(job: Json) -> Json:
            if self._adapter.is_suspended(job):
                raise Stale(f"{self._ref.name} has been suspended")
            return editing.resized(self._adapter, job, self._find, step.counts)

        await tickets.edit(self._gateway, self._adapter.kind, self._ref, change)
        self._tell("Resized", f"Part of its quota was preempted: {sum(step.counts)} pods may run")

    async def stop(self, step: steps.JobStopped) -> None:
        ticket = self._mirror.get(step.ticket.uid, WorkloadSeen) if step.ticket else None

        def change(job: Json) -> Json:
            self._adapter.set_suspended(job := deepcopy(job), True)
            if ticket and ticket.admission:  # Whoever started it may have left no mark.
                job["metadata"]["annotations"] = names.annotations_of(job) | {
                    names.STOPPING: "true"
                }
            return job

        await tickets.edit(self._gateway, self._adapter.kind, self._ref, change)
        status = self._mirror.statuses.get(ticket.uid, ({}, 0))[0] if ticket else {}
        said = {each["type"]: each.get("message") for each in status.get("conditions") or ()}
        self._tell(
            "Stopped", (step.halt is Halt.EVICTED and said.get("Evicted")) or HALTS[step.halt]
        )

    async def restore(self, step: steps.JobRestored) -> None:
        gateway, adapter = self._gateway, self._adapter

        async def attempt(_: bool) -> None:
            kind = self._mirror.served(WORKLOAD)
            workload = await gateway.read(kind, step.ticket) if step.ticket else None
            job = await tickets.read_existing(gateway, adapter.kind, self._ref)
            if not adapter.is_suspended(job):
                raise Stale(f"{self._ref.name} has been resumed")
            job = await self._unlock(job)
            job = await self._write(job, editing.restored(adapter, job, self._find, workload))
            if editing.is_altered(job, adapter.pod_sets(job, self._find)):
                raise ValueError("its templates keep Kueue's own labels or annotations")

        await gateway.urgently(attempt)

    async def hold(self, step: steps.JobHeld) -> None:
        self._tell(step.reason, step.message, warning=True)

    async def join(self, step: steps.PodsJoined) -> None:
        def change(pod: Json) -> Json:
            gates = pod["spec"].get("schedulingGates") or ()
            others = [gate for gate in gates if gate["name"] not in QUOTA_GATES]
            annotations = names.annotations_of(pod) | {names.WORKLOAD: step.ticket.name}
            return pod | {
                "metadata": pod["metadata"] | {"annotations": annotations},
                "spec": pod["spec"] | {"schedulingGates": others or None},
            }

        for pod in step.pods:  # In order, so that those that run are counted before new ones.
            with suppress(Stale):
                await tickets.edit(self._gateway, POD, pod, change)

    async def clear(self, step: steps.PodsCleared) -> None:
        async def delete(pod: Ref) -> None:
            await self._gateway.urgently(lambda _: self._gateway.delete(POD, pod))

        await asyncio.gather(*map(delete, step.pods))
        text = f"Deleted {len(step.pods)} pods that have no quota, and that its controller had left"
        self._tell("DeletedPods", text, warning=True)

    @property
    def _ticket_version(self) -> str:
        return self._mirror.served(WORKLOAD).api_version

    async def _read(self, *, as_decided: bool = False) -> Json:
        gateway, kind = self._gateway, self._adapter.kind
        job = await gateway.urgently(lambda _: tickets.read_existing(gateway, kind, self._ref))
        if as_decided:
            self._confirm(job)
        return job

    def _confirm(self, job: Json) -> None:
        changed = job["metadata"].get("generation", 0) != self._target.generation
        if changed or not self._mirror.get(self._ref.uid, steps.JobSeen):
            raise Stale(f"{self._adapter.kind.name} {self._ref.name} has changed")

    async def _write(self, job: Json, wanted: Json) -> Json:
        return await tickets.write_changes(self._gateway, self._adapter.kind, job, wanted)

    async def _unlock(self, job: Json) -> Json:
        status = job.get("status") or {}
        if locks := [name for name in self._adapter.locking_status if status.get(name)]:
            kind, body = self._mirror.served(self._adapter.kind), {"status": dict.fromkeys(locks)}
            unlocked = await self._gateway.update(kind, self._ref, body, subresource="status")
            if unlocked["spec"] != job["spec"]:
                raise Stale(f"{kind.name} {self._ref.name} has changed")
            return unlocked
        return job

    def _spec(self, job: Json, urgency: Urgency) -> Json:
        pod_sets = self._adapter.pod_sets(job, self._find)
        bodies = workloads.pod_sets_body(pod_sets, self._adapter.generated_labels)
        return workloads.workload_spec(job, bodies, urgency, self._ticket_version)

    async def _find_slice(self, name: str) -> Json:
        gateway, kind = self._gateway, self._mirror.served(WORKLOAD)
        found = await gateway.urgently(lambda _: gateway.find(kind, self._ref.namespace, name))
        if found is None:
            raise Stale(f"Workload {name} is gone")
        return found

    def _tell(self, reason: str, message: str, *, warning: bool = False) -> None:
        self._poster.post(self._ref, reason, message, warning=warning, kind=self._adapter.kind)


def _slice_annotations(name: str, old: Json | None) -> dict[str, str]:
    if old is None:
        return {names.ELASTIC: "true", FIRST_SLICE: name}
    namespace, replaced = old["metadata"]["namespace"], old["metadata"]["name"]
    first = names.annotations_of(old).get(FIRST_SLICE) or replaced
    return {names.ELASTIC: "true", FIRST_SLICE: first, REPLACES: f"{namespace}/{replaced}"}


def _writer(method: Callable[[_Job, Any], Awaitable[None]]) -> StepWriter:
    async def write(
        gateway: Gateway, poster: EventPoster, settings: Settings, step: JobStep
    ) -> None:
        with blaming_the_job():
            await method(_Job(gateway, poster, settings, step), step)

    return write


WRITERS: Writers = {
    steps.TicketRequested: _writer(_Job.request),
    steps.TicketAdopted: _writer(_Job.adopt),
    steps.TicketUpdated: _writer(_Job.update),
    steps.TicketScaledDown: _writer(_Job.scale_down),
    steps.JobStarted: _writer(_Job.start),
    steps.JobResized: _writer(_Job.resize),
    steps.JobStopped: _writer(_Job.stop),
    steps.JobRestored: _writer(_Job.restore),
    steps.JobHeld: _writer(_Job.hold),
    steps.PodsJoined: _writer(_Job.join),
    steps.PodsCleared: _writer(_Job.clear),
    steps.TicketFinished: tickets.finish,
    steps.TicketDropped: tickets.drop,
    steps.ReclaimableReported: tickets.report_reclaimable,
    steps.ReadinessReported: tickets.report_readiness,
}
