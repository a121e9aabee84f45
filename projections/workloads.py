"""Pods, and the workloads that they make up: a group or a ticket with its members, or one pod."""

from collections import Counter
from collections.abc import Iterator, Mapping
from enum import StrEnum
from types import MappingProxyType
from typing import NamedTuple

from reckon.events.decisions import Placement, Reported, Seat
from reckon.events.observations import (
    DecisionId,
    Failed,
    Grouping,
    GroupSeen,
    Minimum,
    PodPhase,
    PodSeen,
    Superseded,
)
from reckon.events.reasons import Cause, Reason
from reckon.events.values import Ref, Resources
from reckon.events.workloads import Disruption
from reckon.projections.holds import Hold
from reckon.projections.quota.accounts import AccountId, Charge
from reckon.projections.tickets import Ticket, ticket_key

FIRST_BACKOFF_MS = 1_000
LONGEST_BACKOFF_MS = 300_000
# The cluster may move on a few times in a row. Beyond that, something keeps undoing the decision.
SUPERSEDED_FOR_FREE = 5
ONE_POD = Minimum(1)
NO_SEATS: Mapping[str, Seat] = MappingProxyType({})


class Stage(StrEnum):
    PENDING = "Pending"
    BINDING = "Binding"  # Decided, and not yet seen bound.
    BOUND = "Bound"
    RUNNING = "Running"
    SUCCEEDED = "Succeeded"
    FAILED = "Failed"
    LEAVING = "Terminating"


# The stages that count towards a gang's minimum.
PLACED = frozenset({Stage.BINDING, Stage.BOUND, Stage.RUNNING, Stage.SUCCEEDED})
ACTIVE = (Stage.BINDING, Stage.BOUND, Stage.RUNNING)  # They hold room, and mean to keep it.
LIVE = frozenset({Stage.PENDING, Stage.BINDING, Stage.BOUND, Stage.RUNNING})
_NOBODY = dict.fromkeys(Stage, 0)


class Setback(NamedTuple):
    """The latest of a series of decisions that came to nothing."""

    cause: str
    failures: int
    retry_ms: int


def set_back(earlier: Setback | None, outcome: Failed | Superseded, now_ms: int) -> Setback:
    failures = earlier.failures + 1 if earlier else 1
    counted = failures - (SUPERSEDED_FOR_FREE if isinstance(outcome, Superseded) else 0)
    delay_ms = (
        min(FIRST_BACKOFF_MS << min(counted - 1, 20), LONGEST_BACKOFF_MS) if counted > 0 else 0
    )
    return Setback(outcome.cause, failures, now_ms + delay_ms)


class Room(NamedTuple):
    node: str
    requests: Resources


class Pod:
    __slots__ = (
        "charges",
        "decision",
        "evicted",
        "placement",
        "reason",
        "seen",
        "setback",
        "shunned",
    )

    def __init__(self, seen: PodSeen) -> None:
        self.seen = seen
        self.placement: Placement | None = None  # Only until it is confirmed or has failed.
        self.decision: DecisionId | None = None  # The one that placed it, if we did.
        self.reason: Reason | None = None  # The last one given for its waiting.
        self.setback: Setback | None = None
        self.evicted = False  # From the decision on, so that a gang never leaves pod by pod.
        self.charges: tuple[Charge, ...] = ()
        self.shunned: tuple[str, ...] = ()  # The last nodes for which its volumes did not come.

    @property
    def ref(self) -> Ref:
        return Ref(self.seen.uid, self.seen.namespace, self.seen.name)

    @property
    def stage(self) -> Stage:
        seen = self.seen
        if seen.phase is PodPhase.SUCCEEDED:
            return Stage.SUCCEEDED
        if seen.terminating or self.evicted:
            return Stage.LEAVING
        if seen.phase is PodPhase.FAILED:
            return Stage.FAILED
        if seen.node:
            return Stage.RUNNING if seen.phase is PodPhase.RUNNING else Stage.BOUND
        return Stage.BINDING if self.placement else Stage.PENDING

    @property
    def room(self) -> Room | None:
        """The node that it takes room on, and how much."""
        if self.seen.phase in (PodPhase.SUCCEEDED, PodPhase.FAILED):
            return None
        node = self.seen.node or (self.placement.node if self.placement else "")
        return Room(node, self.seen.requests) if node else None


def group_key(namespace: str, name: str) -> str:
    """Pods name their group before it has a UID, so a group's workload goes by its name."""
    return f"{namespace}/{name}"


def workload_key(pod: PodSeen) -> str:
    group = pod.membership.group
    if pod.membership.grouping is Grouping.TICKET:
        return ticket_key(pod.namespace, group)
    return group_key(pod.namespace, group) if group else pod.uid


class Shortfall(NamedTuple):
    """How many more pods the minimum calls for: in all, and of each role."""

    pods: int
    roles: tuple[tuple[str, int], ...]


class Workload:
    __slots__ = (
        "account",
        "admitted",
        "asked",
        "charges",
        "finished",
        "group",
        "held",
        "hold",
        "key",
        "members",
        "name",
        "namespace",
        "owner_known",
        "partial_since_ms",
        "pending",
        "placed_roles",
        "reason",
        "released",
        "report",
        "report_refused",
        "requested",
        "reserved",
        "seats",
        "setback",
        "spared_until_ms",
        "stages",
        "ticket",
        "whole_with",
        "winding_down",
    )

    def __init__(self, key: str, namespace: str, name: str) -> None:
        self.key = key
        self.namespace = namespace
        self.name = name
        self.group: GroupSeen | None = None
        self.ticket: Ticket | None = None
        self.members: dict[str, Pod] = {}
        self.pending: dict[str, Pod] = {}
        self.stages = dict(_NOBODY)  # A Counter is slow to say that it has none.
        self.placed_roles: Counter[str] = Counter()
        self.held: Counter[str] = Counter()  # The requests of its placed pods,
        self.asked: Counter[str] = Counter()  # and of all that run, or would if they could.

        self.account: AccountId | None = None
        self.charges: tuple[Charge, ...] = ()  # Apart from those of its pods.
        self.hold: Hold | None = None
        self.seats = NO_SEATS  # Those of its hold or, once it has quota, of its ticket.
        self.spared_until_ms = 0  # Evicting it has failed.

        self.admitted = False
        self.reserved: Mapping[str, int] = {}
        self.reason: Reason | None = None
        self.report: Reported | None = None
        self.report_refused = False

        self.requested = False  # Its automatic group has been asked for,
        self.owner_known = False  # and the answer has come,
        self.setback: Setback | None = None  # or could not be had.

        self.whole_with: int | None = None  # The minimum that it last met.
        self.winding_down = False  # A member has succeeded, and may since have been deleted.
        self.finished = False  # It was complete, and its pods may since have been deleted.
        self.partial_since_ms: int | None = None
        self.released = False

    def count(self, pod: Pod, sign: int) -> None:
        """Enter a pod as it now is (1), or withdraw it before it changes (-1)."""
        uid, stage = pod.seen.uid, pod.stage
        self.stages[stage] += sign
        for pods in (self.members, self.pending) if stage is Stage.PENDING else (self.members,):
            if sign > 0:
                pods[uid] = pod
            else:
                del pods[uid]
        if stage in PLACED and pod.seen.membership.group:
            self.placed_roles[pod.seen.membership.role] += sign
            for resource, amount in pod.seen.requests.items():
                self.held[resource] += sign * amount
        seen = pod.seen
        queued = seen.membership.group or seen.membership.queue
        if queued and stage in LIVE and (seen.node or not (seen.gates or seen.unsupported)):
            for resource, amount in seen.requests.items():
                self.asked[resource] += sign * amount

    def in_stage(self, *stages: Stage) -> Iterator[Pod]:
        return (pod for pod in self.members.values() if pod.stage in stages)

    @property
    def minimum(self) -> Minimum:
        return self.group.minimum if self.group else ONE_POD

    @property
    def active(self) -> int:
        """Members that hold room and are not on their way out."""
        return self.stages[Stage.BINDING] + self.stages[Stage.BOUND] + self.stages[Stage.RUNNING]

    @property
    def placed(self) -> int:
        return self.active + self.stages[Stage.SUCCEEDED]

    @property
    def shortfall(self) -> Shortfall:
        minimum = self.minimum
        if not minimum.roles:
            return Shortfall(max(minimum.count - self.placed, 0), ())
        missing = ((role.role, role.count - self.placed_roles[role.role]) for role in minimum.roles)
        roles = tuple((role, count) for role, count in missing if count > 0)
        return Shortfall(max(minimum.count - self.placed, sum(n for _, n in roles), 0), roles)

    @property
    def completed(self) -> bool:
        finished = self.stages[Stage.SUCCEEDED] + self.stages[Stage.FAILED]
        done = self.finished or finished >= max(1, self.minimum.count)
        return done and not (self.active or self.pending)

    @property
    def exists(self) -> bool:
        return bool(self.group or self.ticket or self.members)

    @property
    def disruption(self) -> Disruption | None:
        """What its group or ticket says. Its pods may say more."""
        seen = self.ticket.seen if self.ticket else self.group
        return seen.disruption if seen else None

    @property
    def needs_admission(self) -> bool:
        if self.ticket is not None:
            return self.ticket.waiting
        return self.group is not None and not (self.admitted or self.completed or self.dormant)

    @property
    def dormant(self) -> bool:
        return self.group is not None and self.group.passive and not self.members

    @property
    def partial(self) -> bool:
        """Whether its pods hold room in vain, for want of the rest of the gang.

        A gang is not broken by finishing, nor by being asked to grow beyond what it still has.
        """
        growing = (
            self.whole_with is not None and self.whole_with <= self.placed < self.minimum.count
        )
        return bool(self.shortfall.pods and self.active) and not (self.winding_down or growing)

    def remember_progress(self) -> None:
        """Note what its present members will not be able to tell later."""
        self.finished = self.completed
        if self.placed:
            self.admitted = True
            self.winding_down |= self.stages[Stage.SUCCEEDED] > 0
            if not self.shortfall.pods:
                self.whole_with, self.reason = self.minimum.count, None
        elif self.whole_with is not None:  # It has lost every pod, and starts afresh.
            self.admitted = self.winding_down = False
            self.whole_with = None

    def awaits_group(self, pod: Pod) -> bool:
        """Whether this member cannot know its gang's minimum yet."""
        grouping = pod.seen.membership.grouping
        return self.group is None and (
            grouping is Grouping.NAMED or (grouping is Grouping.BY_OWNER and not self.owner_known)
        )

    def reservation(self, held: Mapping[str, int], reason: Reason | None) -> dict[str, int]:
        """What an admitted group keeps from others: the part of its minimum not yet in use.

        A gang that has its pods and finds no nodes for them keeps nothing. Its pods hold its
        place in line, and a gang that can never fit must not lock everybody else out.
        """
        if self.group is None or self.group.passive or self.completed or self.winding_down:
            return {}
        if reason and reason.cause not in (Cause.TOO_FEW_PODS, Cause.CLAIM_NOT_READY, Cause.GATED):
            return {}
        wanted = self.group.min_resources.items()
        return {name: left for name, n in wanted if (left := n - held.get(name, 0)) > 0}
