"""What must hold of an API server's own objects after every write. It uses none of the engine."""

from collections import Counter

from reckon.connectors import kinds
from reckon.events.decisions import Evicted, Placed, QuotaGranted, Released
from reckon.events.steps import Step
from tests.faults import story
from tests.faults.dice import Moment
from tests.faults.network import sender


class Oracle:
    def __init__(self, store, minutes, run):
        self._store, self._minutes, self._run = store, minutes, run
        store.listen([kinds.POD], self._heed(self._pod))
        store.listen([kinds.RESOURCE_CLAIM], self._heed(self._claim))
        store.listen([kinds.WORKLOAD], self._heed(self._ticket))
        store.listen([kinds.JOB], self._heed(self._job))

    def _heed(self, judge):
        def listener(write):
            for problem in judge(write.old or {}, write.latest):
                self._run.fail(f"{write.kind.name} {name(write.latest)} {problem}")

        return listener

    def _pod(self, old, pod):
        if node(pod) and not node(old):
            yield from self._bound(pod)
        if dying(pod) and not dying(old) and sender.get():
            owners = [each["uid"] for each in pod["metadata"].get("ownerReferences", ())]
            steps = [step for each in owners for step in self._minutes.decided(each, Step)]
            if not (steps or self._minutes.decided(uid(pod), Evicted, Released, Step)):
                yield "was deleted without a durable decision"

    def _bound(self, pod):
        if node(pod) not in [each.node for each in self._placements(uid(pod))]:
            yield f"was bound to {node(pod)} without a standing decision"
        running = [each for each in self._store.all(kinds.POD) if occupies(each)]
        if sum(cpus(each) for each in running if node(each) == node(pod)) > story.CPUS:
            yield f"took {node(pod)} past its capacity"
        if queue := self._share_queue(pod):
            mates = [each for each in running if self._share_queue(each) == queue]
            if sum(cpus(each) for each in mates if not dying(each)) > story.CAPABILITY:
                yield f"took the queue {queue} past its capability"
        for wanted in claim_names(pod):
            claim = self._store.get(kinds.RESOURCE_CLAIM, "default", wanted) or {}
            if uid(pod) not in consumers(claim) or {n for n, _ in devices(claim)} != {node(pod)}:
                yield f"was bound to {node(pod)}, where its claim {wanted} has nothing for it"

    def _claim(self, old, claim):
        if devices(claim) and devices(claim) != devices(old):
            given = Counter(
                d for each in self._store.all(kinds.RESOURCE_CLAIM) for d in devices(each)
            )
            yield from (f"was given {d}, which another has" for d in devices(claim) if given[d] > 1)
        for user in sorted(consumers(claim) - consumers(old)):
            grants = (grant for each in self._placements(user) for grant in each.claims)
            decided = [{(d.pool, d.device) for d in each.allocation.devices} for each in grants]
            if set(devices(claim)) not in decided:
                yield "was reserved without a standing decision"
        for user in sorted(consumers(old) - consumers(claim)):
            if (pod := self._store.find(user)) and occupies(pod):
                yield f"was taken from {name(pod)}, which is bound"

    def _ticket(self, old, ticket):
        if quota(ticket) > quota(old):
            if not self._minutes.standing(uid(ticket), QuotaGranted):
                yield "was given quota without a standing decision"
            # In a hub, quota is free once a copy has stopped, and its Workload is told later.
            is_hub = self._store.all(kinds.MEMBER_CLUSTER)
            if not is_hub and sum(map(quota, self._store.all(kinds.WORKLOAD))) > 2 * story.QUOTA:
                yield "took its cohort past its quota"
        if holds(ticket, "Evicted") and not holds(old, "Evicted"):
            self._run.dice.fired[Moment.EVICTION] += 1
            if not self._minutes.decided(uid(ticket), Evicted, Step):
                yield "was evicted without a durable decision"

    def _job(self, old, job):
        changed = old and old["spec"].get("suspend") != job["spec"].get("suspend")
        if changed and not self._minutes.decided(uid(job), Step):
            yield "was started or stopped without a durable decision"

    def _placements(self, pod_uid):
        decisions = self._minutes.standing(pod_uid, Placed)
        return [p for each in decisions for p in each.placements if p.pod.uid == pod_uid]

    def _share_queue(self, pod):
        group = self._store.get(kinds.POD_GROUP, "default", group_name(pod))
        return group and group["spec"].get("queue")


def name(obj):
    return obj["metadata"]["name"]


def uid(obj):
    return obj["metadata"]["uid"]


def status(obj):
    return obj.get("status") or {}


def dying(obj):
    return "deletionTimestamp" in obj.get("metadata", ())


def holds(obj, condition):
    said = status(obj).get("conditions", ())
    return any((each["type"], each["status"]) == (condition, "True") for each in said)


def node(pod):
    return pod.get("spec", {}).get("nodeName")


def ended(pod):
    return status(pod).get("phase") in ("Succeeded", "Failed")


def occupies(pod):
    return node(pod) and not ended(pod)


def cpus(pod):
    return sum(int(each["resources"]["requests"]["cpu"]) for each in pod["spec"]["containers"])


def group_name(pod):
    return pod["metadata"].get("annotations", {}).get("scheduling.k8s.io/group-name", "")


def claim_names(pod):
    made = status(pod).get("resourceClaimStatuses", ())
    named = [
        each.get("resourceClaimName") for each in (*pod["spec"].get("resourceClaims", ()), *made)
    ]
    if story.GPU in pod["spec"]["containers"][0]["resources"]["requests"]:
        extended = status(pod).get("extendedResourceClaimStatus") or {}
        named.append(extended.get("resourceClaimName", "for its extended resource"))
    return list(filter(None, named))


def consumers(claim):
    return {each["uid"] for each in status(claim).get("reservedFor") or ()}


def devices(claim):
    results = (status(claim).get("allocation") or {}).get("devices", {}).get("results", ())
    return [(each["pool"], each["device"]) for each in results]


def quota(ticket):
    """In CPUs. Pods that have finished give theirs back."""
    if holds(ticket, "Finished") or not (admission := status(ticket).get("admission")):
        return 0
    [given] = admission["podSetAssignments"]
    spared = sum(each["count"] for each in status(ticket).get("reclaimablePods") or ())
    [asked] = ticket["spec"]["podSets"]
    count = min(given["count"], asked["count"] - spared)
    return int(given["resourceUsage"]["cpu"]) * count // given["count"]
