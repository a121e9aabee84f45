"""A ticket: what it asks for, and what it has, counting decisions that are not yet confirmed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from reckon.events.decisions import Evicted, QueueKind, QuotaGranted
from reckon.events.devices import ClaimSource, ClaimSpec
from reckon.events.observations import NamespaceSeen
from reckon.events.queues import Stop, TicketPrioritySeen
from reckon.events.reasons import Cause, Reason
from reckon.events.values import Ref, Resources
from reckon.events.workloads import Admission, Assignment, PodSet, WorkloadSeen
from reckon.projections.devices.needs import too_old
from reckon.projections.matching import meets_all
from reckon.projections.quota.accounts import AccountId, Key
from reckon.projections.quota.ledger import local_id
from reckon.projections.quota.queues import Queues
from reckon.projections.quota.sizes import pod_requests
from reckon.projections.sums import Sums

if TYPE_CHECKING:
    from reckon.projections.federation.errands import Errand


def ticket_key(namespace: str, name: str) -> str:
    """A group may have the same name, but no name has a colon."""
    return f"ticket:{namespace}/{name}"


class Ask(NamedTuple):
    """A pod set, with all that it refers to looked up."""

    pod_set: PodSet
    count: int  # type: ignore[assignment]
    least: int
    requests: Resources
    templates: tuple[tuple[str, ClaimSpec], ...]  # By the pod's name for the claim.

    @property
    def name(self) -> str:
        return self.pod_set.name


class Ticket:
    __slots__ = (
        "asks",
        "carried",
        "displaced",
        "errand",
        "evicting",
        "granted",
        "new_priority",
        "origin",
        "priority_class",
        "reclaimed",
        "refusal",
        "seen",
        "share",
        "target",
        "unchecked",
        "unfinished",
    )

    def __init__(self, seen: WorkloadSeen) -> None:
        self.seen = seen
        self.granted: QuotaGranted | None = None  # These two only until they are confirmed.
        self.evicting: Evicted | None = None
        self.unfinished: Evicted | None = None  # The last of which a pod could not be deleted.
        self.displaced: frozenset[str] = frozenset()  # The workloads that it has evicted to borrow.
        self.unchecked = ""  # Why its last admission did not have to fit on nodes.
        self.target: AccountId | None = None  # Where its local queue leads.
        self.asks: tuple[Ask, ...] = ()
        self.carried: tuple[Assignment, ...] = ()  # What the slice that it replaces has.
        self.reclaimed: Counter[str] = Counter()  # The pods whose quota it has given back.
        self.refusal: Reason | None = None  # Why it cannot even stand in line there.
        self.new_priority: int | None = None  # Its class was edited, and its spec does not say so.
        self.priority_class: TicketPrioritySeen | None = None
        self.errand: Errand | None = None  # If it is a hub's, and its job is to run in a member.
        self.origin = ""  # If it is a guest's: the UID of the hub's job.
        self.share: AccountId | None = None  # If it is either, and in a share queue.

    @property
    def ref(self) -> Ref:
        return Ref(self.seen.uid, self.seen.namespace, self.seen.name)

    @property
    def admission(self) -> Admission | None:
        if self.seen.finished:
            return None
        return self.seen.admission or (self.granted.admission if self.granted else None)

    @property
    def waiting(self) -> bool:
        if self.errand and self.errand.away:
            return False
        return self.admission is None and not (self.seen.finished or self.seen.deleting)

    @property
    def leaving(self) -> bool:
        """Whether the quota that it has is on its way back."""
        evicted = self.seen.evicted_ms is not None or bool(self.evicting and self.evicting.whole)
        return self.admission is not None and (evicted or self.seen.deleting)

    @property
    def admitted(self) -> bool:
        """Whether it has its quota and has passed its checks, or is about to."""
        passed = self.seen.admitted or bool(self.granted and not self.granted.checks)
        return self.admission is not None and passed

    @property
    def account(self) -> AccountId | None:
        if self.share:
            return self.share
        admission = self.admission
        return AccountId(QueueKind.QUOTA, admission.queue) if admission else self.target

    @property
    def local(self) -> AccountId:
        return local_id(self.seen.namespace, self.seen.queue)

    def assignment(self, role: str) -> Assignment | None:
        """A pod need not say which pod set it is of, where there is only one."""
        assignments = self.admission.assignments if self.admission else ()
        if not role and len(assignments) == 1:
            return assignments[0]
        return next((each for each in assignments if each.pod_set == role), None)

    def needed(self, assignment: Assignment) -> int:
        """How many of the pods that were admitted it still has use for."""
        for each in self.seen.pod_sets:
            if each.name == assignment.pod_set:
                left = each.count - self.reclaimed[each.name]
                return max(0, min(assignment.count, left))
        return assignment.count

    def usage(self) -> Counter[Key]:
        total: Sums[Key] = Sums()
        admission = self.admission
        for assignment in admission.assignments if admission else ():
            total.add(usage_of(assignment, self.needed(assignment)), 1)
        for assignment in self.carried:
            total -= Counter(usage_of(assignment, assignment.count))
        return total

    def in_use(self) -> tuple[Assignment, ...]:
        """Its assignments, without the pods that it no longer needs."""
        assignments = self.seen.admission.assignments if self.seen.admission else ()
        return () if self.seen.finished else tuple(cut(a, self.needed(a)) for a in assignments)

    def follow(self, seen: WorkloadSeen) -> None:
        """Pods that it has given back may be among those that it is scaled down by."""
        counts = Counter({each.name: each.count for each in self.seen.pod_sets})
        self.reclaimed -= counts - Counter({each.name: each.count for each in seen.pod_sets})
        self.seen = seen

    def _follow_class(self, named: TicketPrioritySeen | None) -> None:
        """Only an edit of the class overrides its own priority, which anybody may set."""
        if self.priority_class and self.priority_class.name != self.seen.priority_class:
            self.priority_class = self.new_priority = None
        if named and self.priority_class and named.value != self.priority_class.value:
            self.new_priority = named.value
        if self.new_priority == self.seen.priority:
            self.new_priority = None
        self.priority_class = named or self.priority_class

    def review(self, queues: Queues, namespaces: Mapping[str, NamespaceSeen]) -> None:
        """Follows any change to its spec, or to an object that the spec names."""
        seen = self.seen
        # Others may have that quota by now, so it is not to be had again without a new admission.
        self.reclaimed = Counter(seen.reclaimable) | Counter(
            self.reclaimed if self.admission else ()
        )
        self._follow_class(queues.priorities.get(seen.priority_class))
        local = queues.locals.get(seen.queue, seen.namespace)
        self.target = AccountId(QueueKind.QUOTA, local.queue) if local else None
        if self.origin:  # The hub has judged it, and has looked up what its pods ask for.
            self.asks = tuple(_counted(seen, each, 0, Resources(), ()) for each in seen.pod_sets)
            return
        had = {each.pod_set: each.count for each in self.carried}
        found = [_ask(queues, seen, pod_set, had.get(pod_set.name, 0)) for pod_set in seen.pod_sets]
        self.asks = tuple(each for each in found if isinstance(each, Ask))
        unclear = next((each for each in found if isinstance(each, Reason)), None)
        if self.share:
            self.refusal = Reason(Cause.MISCONFIGURED, seen.problem) if seen.problem else unclear
        else:
            self.refusal = _refusal(queues, seen, namespaces.get(seen.namespace)) or unclear


def cut(assignment: Assignment, pods: int) -> Assignment:
    """For no more than so many pods."""
    if pods >= assignment.count:
        return assignment
    usage = Resources((name, n) for (_, name), n in usage_of(assignment, pods).items())
    return replace(assignment, count=pods, usage=usage)


def usage_of(assignment: Assignment, pods: int) -> dict[Key, int]:
    """What so many of its pods are charged."""
    return {
        (assignment.flavors[resource], resource): -(-amount * pods // max(1, assignment.count))
        for resource, amount in assignment.usage.items()
        if resource in assignment.flavors
    }


def _refusal(queues: Queues, seen: WorkloadSeen, namespace: NamespaceSeen | None) -> Reason | None:
    if seen.problem:
        return Reason(Cause.MISCONFIGURED, seen.problem)
    if not seen.active:
        return Reason(Cause.STOPPED, "It is deactivated (spec.active is false).")
    if seen.requeue_ms is not None:
        return Reason(Cause.BACKING_OFF, "it was evicted, and waits until requeueState.requeueAt.")
    local = queues.locals.get(seen.queue, seen.namespace)
    if local is None:
        missing = f"LocalQueue {seen.queue} does not exist." if seen.queue else "It names no queue."
        return Reason(Cause.MISCONFIGURED, missing)
    if local.stop is not Stop.NONE:
        return Reason(Cause.STOPPED, f"LocalQueue {local.name} is stopped.")
    queue, labels = queues.quotas.get(local.queue), namespace.labels if namespace else {}
    if queue and not queue.problem:
        selected = queue.namespaces is not None and meets_all(labels, queue.namespaces)
        if not selected:
            text = f"The namespaceSelector of ClusterQueue {queue.name} leaves out its namespace."
            return Reason(Cause.MISCONFIGURED, text)
    return None


def _ask(queues: Queues, seen: WorkloadSeen, pod_set: PodSet, had: int) -> Ask | Reason:
    requests = pod_requests(queues, seen.namespace, pod_set.size)
    if isinstance(requests, str):
        return Reason(Cause.MISCONFIGURED, f"Its pod set {pod_set.name} {requests}.")
    templates = []
    for claim in pod_set.claims:
        if claim.source is ClaimSource.OBSOLETE:
            return Reason(Cause.CLAIM_NOT_READY, too_old(claim))
        if claim.source is not ClaimSource.NAMED:
            template = queues.claim_templates.get(claim.template, seen.namespace)
            if template is None:
                text = f"ResourceClaimTemplate {claim.template} does not exist in its namespace."
                return Reason(Cause.CLAIM_NOT_READY, text)
            templates.append((claim.name, template.spec))
    return _counted(seen, pod_set, had, requests, tuple(templates))


def _counted(
    seen: WorkloadSeen,
    pod_set: PodSet,
    had: int,
    requests: Resources,
    templates: tuple[tuple[str, ClaimSpec], ...],
) -> Ask:
    count = max(0, pod_set.count - seen.reclaimable.get(pod_set.name, 0) - had)
    least = count if pod_set.min_count is None else min(count, pod_set.min_count)
    return Ask(pod_set, count, least, requests, templates)
