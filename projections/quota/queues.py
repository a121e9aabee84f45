"""The objects that describe queues, by name, and what keeps a queue from admitting work."""

from typing import Generic, NamedTuple, TypeVar

from reckon.events.decisions import QueueKind
from reckon.events.devices import ClaimTemplateSeen
from reckon.events.policies import (
    AutoscalerSeen,
    BudgetSeen,
    LimitRangeSeen,
    NamespaceQuotaSeen,
    PolicyObservation,
    RuntimeClassSeen,
)
from reckon.events.queues import (
    DEFAULT_QUEUE,
    ROOT_QUEUE,
    CheckSeen,
    CohortSeen,
    CommandSeen,
    FlavorSeen,
    LocalQueueSeen,
    QueueObservation,
    QuotaQueueSeen,
    ShareQueueSeen,
    Stop,
    TicketPrioritySeen,
)
from reckon.projections.quota.accounts import AccountId
from reckon.projections.quota.prices import CLASS_PREFIX

S = TypeVar("S", bound=QueueObservation | PolicyObservation)

DEEPEST = 64
ROOT = AccountId(QueueKind.SHARE, ROOT_QUEUE)
DEFAULT = AccountId(QueueKind.SHARE, DEFAULT_QUEUE)
_IMPLICIT = {name: ShareQueueSeen("", name) for name in (ROOT_QUEUE, DEFAULT_QUEUE)}

QUEUE_EVENTS: dict[QueueKind, type[QueueObservation]] = {
    QueueKind.SHARE: ShareQueueSeen,
    QueueKind.QUOTA: QuotaQueueSeen,
    QueueKind.LOCAL: LocalQueueSeen,
    QueueKind.COHORT: CohortSeen,
}


class Problem(NamedTuple):
    word: str
    sentence: str


class Shelf(Generic[S]):
    """Objects are found by name, as references to them are, and told apart by UID."""

    def __init__(self) -> None:
        self._namespaces: dict[str, dict[str, S]] = {}

    @property
    def any(self) -> bool:
        return bool(self._namespaces)

    def get(self, name: str, namespace: str = "") -> S | None:
        return self._namespaces.get(namespace, {}).get(name)

    def within(self, namespace: str) -> list[S]:
        return [seen for _, seen in sorted(self._namespaces.get(namespace, {}).items())]

    def all(self) -> list[S]:
        return [seen for namespace in sorted(self._namespaces) for seen in self.within(namespace)]

    def observe(self, seen: S) -> None:
        self._namespaces.setdefault(getattr(seen, "namespace", ""), {})[seen.name] = seen

    def forget(self, last: S) -> None:
        namespace = getattr(last, "namespace", "")
        if (known := self.get(last.name, namespace)) and known.uid == last.uid:
            del self._namespaces[namespace][last.name]
            if not self._namespaces[namespace]:
                del self._namespaces[namespace]


class Queues:
    """In a federation, the shelves of queues, flavors and checks also show those of the others."""

    def __init__(self) -> None:
        self._shelves: dict[type, Shelf[QueueObservation | PolicyObservation]] = {}
        self.shares = self._shelf(ShareQueueSeen)
        self.commands = self._shelf(CommandSeen)
        self.quotas = self._shelf(QuotaQueueSeen)
        self.cohorts = self._shelf(CohortSeen)
        self.locals = self._shelf(LocalQueueSeen)
        self.flavors = self._shelf(FlavorSeen)
        self.checks = self._shelf(CheckSeen)
        self.priorities = self._shelf(TicketPrioritySeen)
        self.budgets = self._shelf(BudgetSeen)
        self.namespace_quotas = self._shelf(NamespaceQuotaSeen)
        self.limit_ranges = self._shelf(LimitRangeSeen)
        self.runtime_classes = self._shelf(RuntimeClassSeen)
        self.autoscalers = self._shelf(AutoscalerSeen)
        self.claim_templates = self._shelf(ClaimTemplateSeen)
        self._of_queues = self.shares, self.quotas, self.locals, self.cohorts

    @property
    def has_own(self) -> bool:
        """Whether the cluster itself has any queue."""
        shares, quotas, locals, cohorts = self._of_queues
        return shares.any or quotas.any or locals.any or cohorts.any

    def own(self, event: type[S]) -> Shelf[S]:
        return self._shelves[event]  # type: ignore[return-value]

    def shelf_of(
        self, seen: QueueObservation | PolicyObservation
    ) -> Shelf[QueueObservation | PolicyObservation]:
        return self._shelves[type(seen)]

    def share(self, name: str) -> ShareQueueSeen | None:
        """The root and the default queue exist even where nobody has created them."""
        return self.shares.get(name) or _IMPLICIT.get(name)

    def lineage(self, id: AccountId) -> list[ShareQueueSeen]:
        """A share queue and those above it, nearest first, as far as they have been created."""
        names = (each.name for each in (id, *(self.ancestry(id) or ())))
        return list(filter(None, map(self.shares.get, names)))

    def limit_tenants(self) -> bool:
        """Whether any share queue is for some namespaces only."""
        return any(queue.namespaces for queue in self.shares.all())

    def measure_devices(self) -> bool:
        """Whether a share queue limits an amount that only a device's slice can tell."""
        limits = (each.capability | each.deserved | each.guarantee for each in self.shares.all())
        return any(f".{CLASS_PREFIX}" in resource for each in limits for resource in each)

    def local(self, id: AccountId) -> LocalQueueSeen | None:
        namespace, _, name = id.name.partition("/")
        return self.locals.get(name, namespace)

    def ancestry(self, id: AccountId) -> list[AccountId] | None:
        """Those above it, nearest first. None if they go round in a circle, or on and on."""
        found: list[AccountId] = []
        while parent := self._parent(found[-1] if found else id):
            if len(found) == DEEPEST:
                return None
            found.append(parent)
        return found

    def problem(self, id: AccountId) -> Problem | None:
        ancestry = self.ancestry(id)
        if ancestry is None:
            kind = "Cohort" if id.kind is QueueKind.QUOTA else "Queue"
            return Problem(f"{kind}Cycle", f"The parents of queue {id.name} form a cycle.")
        if id.kind is QueueKind.SHARE:
            return next(filter(None, map(self._share_problem, (id, *ancestry))), None)
        for cohort in filter(None, (self.cohorts.get(each.name) for each in ancestry)):
            if cohort.problem:
                return Problem("InvalidCohort", f"Cohort {cohort.name}: {cohort.problem}")
        return self._quota_problem(id.name)

    def _shelf(self, event: type[S]) -> Shelf[S]:
        return self._shelves.setdefault(event, Shelf())  # type: ignore[return-value]

    def _parent(self, id: AccountId) -> AccountId | None:
        if id.kind is QueueKind.SHARE:
            share = self.shares.get(id.name)
            above = AccountId(id.kind, share.parent) if share and share.parent else ROOT
            return None if id == ROOT else above
        name = ""
        if id.kind is QueueKind.QUOTA and (queue := self.quotas.get(id.name)):
            name = queue.cohort
        elif id.kind is QueueKind.COHORT and (cohort := self.cohorts.get(id.name)):
            name = cohort.parent
        return AccountId(QueueKind.COHORT, name) if name else None

    def _share_problem(self, id: AccountId) -> Problem | None:
        queue = self.share(id.name)
        if queue is None:
            return Problem("NotFound", f"Queue {id.name} does not exist.")
        if queue.problem:
            return Problem("Invalid", f"Queue {id.name}: {queue.problem}")
        return Problem("Stopped", f"Queue {id.name} is closed.") if queue.closed else None

    def _quota_problem(self, name: str) -> Problem | None:
        queue, subject = self.quotas.get(name), f"ClusterQueue {name}"
        if queue is None:
            return Problem("NotFound", f"{subject} does not exist.")
        if queue.problem:
            return Problem("Invalid", f"{subject}: {queue.problem}")
        if queue.wedged:
            return Problem("Terminating", f"{subject} is being deleted.")
        if queue.stop is not Stop.NONE:
            return Problem("Stopped", f"{subject} is stopped.")
        for flavor in (each.flavor for group in queue.groups for each in group.flavors):
            if not self.flavors.get(flavor):
                text = f"{subject} names ResourceFlavor {flavor}, which does not exist."
                return Problem("FlavorNotFound", text)
        for rule in queue.checks:
            check, named = self.checks.get(rule.check), f"{subject} names AdmissionCheck"
            if check is None:
                text = f"{named} {rule.check}, which does not exist."
                return Problem("AdmissionCheckNotFound", text)
            if not check.active:
                text = f"{named} {rule.check}, which is not active."
                return Problem("AdmissionCheckInactive", text)
        return None
