"""One simulated cluster: its oracle, the losses that befall it, and what it must come to."""

import asyncio
from functools import partial

from reckon.connectors import kinds
from reckon.events.decisions import Placed
from tests.faults import story
from tests.faults.chain import Minutes
from tests.faults.dice import Fault, Moment
from tests.faults.network import sender
from tests.faults.oracle import (
    Oracle,
    consumers,
    devices,
    ended,
    group_name,
    holds,
    name,
    node,
    quota,
    status,
    uid,
)

LONGEST_ABSENCE_MS = 60_000


class Site:
    def __init__(self, cluster, simulated, bodies):
        self.cluster, self.client = cluster, simulated.client
        self.hub_client = None
        self.lease_client = None  # Unless its Leases share the fate of its other objects.
        self.machines = {}  # The latest life of each of its processes.
        self.habitable = asyncio.Event()  # While it is clear, none is started.
        self.habitable.set()
        self.reaches_log = True
        self._server = simulated.server
        self._store = self._server.store
        self._bodies = bodies

    def join(self, run):
        self._run, self.minutes = run, Minutes(run.log, self.cluster)
        Oracle(self._store, self.minutes, run)
        self._store.listen([kinds.POD, kinds.RESOURCE_CLAIM], self._on_write)

    def unfinished(self):
        """Why it is not at rest."""
        for job in self._store.all(kinds.JOB):
            if not holds(job, "Complete"):
                yield f"the Job {name(job)} has not completed"
        for job in self._store.all(kinds.VOLCANO_JOB):
            if (phase := job.get("status", {}).get("state", {}).get("phase")) != "Completed":
                yield f"the Volcano Job {name(job)} is {phase}"
        for pod in self._store.all(kinds.POD):
            endless = name(pod).startswith(("service", "probe"))
            if (
                not (ended(pod) or (endless and node(pod)))
                or "deletionTimestamp" in pod["metadata"]
            ):
                yield f"the pod {name(pod)} is {pod['status']['phase']}"
        for ticket in filter(quota, self._store.all(kinds.WORKLOAD)):
            yield f"the Workload {name(ticket)} still has quota"
        for claim in filter(devices, self._store.all(kinds.RESOURCE_CLAIM)):
            if not name(claim).startswith("probe"):
                yield f"the claim {name(claim)} still has devices"

    def give_up_the_hopeless(self):
        """As its user would: a gang can never form again once a pod that had succeeded is lost."""
        pods = self._store.all(kinds.POD)
        for job in self._store.all(kinds.JOB):
            left = sum(
                group_name(p) == name(job) and status(p)["phase"] == "Succeeded" for p in pods
            )
            is_gang = self._store.get(kinds.POD_GROUP, "default", name(job))
            if is_gang and not holds(job, "Complete") and status(job).get("succeeded", 0) > left:
                self._run.note(self.cluster, f"gives up the Job {name(job)}")
                self._server.delete(job)

    def probe(self):
        if service := self._store.get(kinds.DEPLOYMENT, "default", "service"):
            self._server.delete(service)
        for body in story.probes():
            self._server.create(kinds.POD, "default", body)

    def _on_write(self, write):
        """Losses strike while a placement is being carried out, at any of its pods."""
        if not (sender.get() and write.old and write.new):
            return
        if write.kind == kinds.RESOURCE_CLAIM:
            served = sorted(consumers(write.new) - consumers(write.old))
        else:
            served = [uid(write.new)] if node(write.new) != node(write.old) else []
        dice = self._run.dice
        for decision in self.minutes.standing(served[0], Placed)[-1:] if served else ():
            if fault := dice.which(Fault.NODE_LOST, Fault.DEVICES_LOST, Fault.POD_LOST):
                self._run.later(0, partial(self._lose, fault, decision))

    def _lose(self, fault, decision):
        dice = self._run.dice
        placement = dice.choice(decision.placements)
        pods = [self._store.find(each.pod.uid) for each in decision.placements]
        if fault is Fault.POD_LOST:
            lost = self._store.find(placement.pod.uid)
        elif fault is Fault.NODE_LOST:
            lost = self._store.get(kinds.NODE, "", placement.node)
        else:
            slices = self._store.all(kinds.RESOURCE_SLICE)
            lost = next((s for s in slices if s["spec"]["nodeName"] == placement.node), None)
        if lost is None:
            dice.fired[fault] -= 1
            return
        dice.fired[Moment.LOSS_IN_MID_GANG] += len(pods) > 1 and any(
            p and not node(p) for p in pods
        )
        self._run.note(self.cluster, f"loses {lost['kind']} {name(lost)}")
        if fault is not Fault.POD_LOST:
            back = partial(self._restore, self._store.kind_of(lost), name(lost))
            self._run.later(dice.span_ms(LONGEST_ABSENCE_MS), back)
        self._server.delete(lost)

    def _restore(self, kind, lost):
        [body] = (each for each in self._bodies if (each["kind"], name(each)) == (kind.name, lost))
        self._run.note(self.cluster, f"has {kind.name} {lost} again")
        self._server.create(kind, "", body)
