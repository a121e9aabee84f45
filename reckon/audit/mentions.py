"""Which objects an event is about. Events say UIDs and keys, and people ask by kind and name."""

from collections import OrderedDict
from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from reckon.audit.jobs import job_word
from reckon.audit.names import QUEUE_KINDS, Name, device_name, name_of, owner_name
from reckon.connectors.pod_jobs.parents import SET_NAME
from reckon.events.decisions import (
    Decision,
    Dispatched,
    Evicted,
    GuestDecision,
    Held,
    Placed,
    Preemptor,
    QueueReported,
    QuotaGranted,
    Released,
    Vacated,
    WorkloadDecision,
)
from reckon.events.devices import ClaimGrant, ClaimSeen, SliceSeen, extended_claim_name
from reckon.events.federation import StandingReported
from reckon.events.incidents import BrakeTripped, Quarantined
from reckon.events.jobs import JobRef
from reckon.events.notices import NoticeEnded
from reckon.events.observations import DecisionId, Grouping, GroupSeen, PodSeen, Seen
from reckon.events.queues import DEFAULT_QUEUE, LocalQueueSeen
from reckon.events.values import Ref
from reckon.events.workloads import WorkloadSeen
from reckon.projections.cluster import Cluster
from reckon.projections.federation.jobs import AnyJob
from reckon.projections.federation.tickets import ticket_name
from reckon.projections.tickets import ticket_key

MOST_REMEMBERED = 50_000  # Of decisions, and of objects that are gone.

# These kinds control their pods through other objects. A TrainJob's JobSet has its name.
OWNER_LABELS = {
    **dict.fromkeys(("jobset", "trainjob"), "jobset.sigs.k8s.io/jobset-name"),
    "leaderworkerset": SET_NAME,
}
_KIND_OF_FIELD = {"group": "podgroup", "ticket": "workload", "job": "vcjob", "queue": "queue"}


class Decided(NamedTuple):
    type: str
    objects: list[Name]


class Directory:
    """What one cluster has, kept up from its events alone, which is far cheaper than folding."""

    def __init__(self, cluster: Cluster | None = None, jobs: dict[str, Name] | None = None) -> None:
        """`jobs` has the hub's, by the keys of their tickets that are no objects. A preemptor may
        be another cluster's, so the directories of one log share it."""
        self._jobs = {} if jobs is None else jobs
        self.guests: dict[str, Name] = {}  # The hub's jobs that are here, by the same keys.
        self.objects: dict[str, Seen] = {}
        self.decided: OrderedDict[DecisionId, Decided] = OrderedDict()
        self._named: dict[Name, Seen] = {}
        self._gone: OrderedDict[str, Seen] = OrderedDict()  # Late steps still speak of them.
        for seen in cluster.objects.values() if cluster else ():
            self.observe(seen)
        for guest in cluster.guests.by_origin.values() if cluster else ():
            self._admit(guest.dispatch)
        for entry in cluster.open if cluster else ():
            self.decide(entry.id, entry.decision)

    def observe(self, seen: Seen) -> Seen | None:
        """Returns the observation that it replaces."""
        earlier = self.objects.get(seen.uid)
        self.objects[seen.uid] = self._named[name_of(seen)] = seen
        if key := errand_key(seen):
            self._jobs[key] = name_of(seen)
        return earlier

    def forget(self, uid: str) -> Seen | None:
        if last := self.objects.pop(uid, None):
            if self._named.get(name := name_of(last)) is last:
                del self._named[name]
            self._jobs.pop(errand_key(last), None)
            self._gone[uid] = last
            if len(self._gone) > MOST_REMEMBERED:
                self._gone.popitem(last=False)
        return last

    def decide(self, id: DecisionId, decision: Decision) -> list[Name]:
        if isinstance(decision, Dispatched):
            self._admit(decision)
        objects = list(dict.fromkeys(self._of_decision(decision)))
        if isinstance(decision, Vacated):
            self.guests.pop(decision.workload, None)
            self._jobs.pop(decision.workload, None)
        self.decided[id] = Decided(type(decision).__name__, objects)
        if len(self.decided) > MOST_REMEMBERED:
            self.decided.popitem(last=False)
        return objects

    def find(self, uid: str) -> Seen | None:
        return self.objects.get(uid) or self._gone.get(uid)

    def workload(self, key: str) -> Name:
        """An automatic group that was never made has no object, but is still a name."""
        if "/" not in key:
            pod = self.find(key)
            return name_of(pod) if pod else Name("pod", "", key)
        prefix, _, rest = key.rpartition(":")
        return Name("workload" if prefix else "podgroup", *rest.split("/", 1))

    def preemptor(self, by: Preemptor) -> Name:
        if by.workload in self._jobs:
            return self._jobs[by.workload]
        seen = self.find(by.uid)
        return name_of(seen) if seen else Name("workload", by.namespace, by.name)

    def around(self, seen: Seen) -> Iterator[Name]:
        """Itself, and then what it belongs to and what it occupies."""
        yield name_of(seen)
        match seen:
            case PodSeen():
                yield from self._of_pod(seen)
            case WorkloadSeen() if seen.owner:
                yield owner_name(seen.owner, seen.namespace)
            case ClaimSeen():
                for each in seen.reserved_for:
                    group = None if each.resource == "pods" else self.find(each.uid)
                    yield name_of(group) if group else Name("pod", seen.namespace, each.name)
                yield from map(device_name, seen.allocation.devices if seen.allocation else ())
            case SliceSeen():
                pool = f"{seen.driver}/{seen.pool}"
                yield from (Name("device", "", f"{pool}/{each.name}") for each in seen.devices)
                if seen.reach and seen.reach.node:
                    yield Name("node", "", seen.reach.node)

    def _admit(self, dispatch: Dispatched) -> None:
        self.guests[dispatch.workload] = self._jobs[dispatch.workload] = _job_name(dispatch.origin)

    def _of_pod(self, pod: PodSeen) -> Iterator[Name]:
        namespace, membership = pod.namespace, pod.membership
        if membership.group:
            kind = "workload" if membership.grouping is Grouping.TICKET else "podgroup"
            yield Name(kind, namespace, membership.group)
        if pod.controller:
            yield (owner := owner_name(pod.controller, namespace))
            if owner.kind == "replicaset" and "-" in owner.name:  # It is named after its owner.
                yield Name("deployment", namespace, owner.name.rpartition("-")[0])
        for kind, label in OWNER_LABELS.items():
            if label in pod.labels:
                yield Name(kind, namespace, pod.labels[label])
        if pod.node:
            yield Name("node", "", pod.node)

    def _of_decision(self, decision: Decision) -> Iterator[Name]:
        """Its subject comes first."""
        if isinstance(decision, QueueReported):
            yield Name(QUEUE_KINDS[decision.kind], decision.queue.namespace, decision.queue.name)
            return
        if isinstance(decision, GuestDecision):
            yield from (_job_name(decision.origin), Name("cluster", "", decision.cluster))
            yield self.workload(decision.workload)
            yield from self._room(decision)
            return
        if isinstance(decision, StandingReported) and (judged := self.find(decision.subject)):
            yield name_of(judged)
        if job := self._jobs.get(getattr(decision, "workload", "")):
            yield job
        if isinstance(decision, BrakeTripped):
            yield Name("brake", "", decision.subject)
        if isinstance(decision, WorkloadDecision | NoticeEnded | Quarantined) and decision.workload:
            yield (subject := self.workload(decision.workload))
            if seen := self._named.get(subject):
                yield from self.around(seen)
                yield from self._queues(seen)
        for field in decision.__struct_fields__:
            yield from self._within(field, getattr(decision, field))
        yield from self._room(decision)

    def _room(self, decision: Decision) -> Iterator[Name]:
        """The nodes, devices and claims that it gives or takes away, and for whom."""
        match decision:
            case Placed():
                yield from (Name("node", "", each.node) for each in decision.placements)
            case QuotaGranted() | Held() | Dispatched():
                yield from (Name("node", "", seat.node) for seat in decision.seats)
            case Evicted() | Released():
                for pod in decision.pods if isinstance(decision, Evicted) else decision.deleted:
                    yield from self._claims(self.find(pod.uid))
        if isinstance(decision, Evicted) and decision.by:
            yield (by := self.preemptor(decision.by))
            yield from self.around(self._named[by]) if by in self._named else ()

    def _claims(self, pod: Seen | None) -> Iterator[Name]:
        if not isinstance(pod, PodSeen):
            return
        for name in (extended_claim_name(pod.uid), *(each.claim for each in pod.claims)):
            if seen := self._named.get(Name("resourceclaim", pod.namespace, name)):
                yield from (each for each in self.around(seen) if each.kind != "pod")

    def _queues(self, seen: Seen) -> Iterator[Name]:
        match seen:
            case GroupSeen():
                yield Name("queue", "", seen.queue or DEFAULT_QUEUE)
            case PodSeen() if seen.membership.queue:
                yield Name("queue", "", seen.membership.queue)
            case WorkloadSeen() if seen.queue:
                yield (name := Name("localqueue", seen.namespace, seen.queue))
                if isinstance(local := self._named.get(name), LocalQueueSeen):
                    yield Name("clusterqueue", "", local.queue)

    def _within(self, field: str, value: object) -> Iterator[Name]:
        """Every object that a value refers to, so that a new kind of step needs nothing here."""
        match value:
            case JobRef():
                yield _job_name(value)
            case Ref() if seen := self.find(value.uid):
                yield from self.around(seen)
            case Ref():
                yield Name(_KIND_OF_FIELD.get(field, "pod"), value.namespace, value.name)
            case ClaimGrant():
                yield Name("resourceclaim", value.namespace, value.name)
                yield from map(device_name, value.allocation.devices)
            case msgspec.Struct():
                for name in value.__struct_fields__:
                    yield from self._within(name, getattr(value, name))
            case tuple():
                for each in value:
                    yield from self._within(field, each)


def errand_key(seen: Seen) -> str:
    """That of the ticket on which a hub's job waits if it is in no local queue. Else empty."""
    if isinstance(seen, AnyJob) and seen.route:
        return ticket_key(seen.namespace, ticket_name(seen.name, seen.uid))
    return ""


def _job_name(job: JobRef) -> Name:
    return Name(job_word(job.kind) or "pod", job.ref.namespace, job.ref.name)
