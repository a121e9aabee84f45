"""Pods, and the workloads that they make up: a group or a ticket with its members, or one pod."""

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
from reckon.projections.holds import Hold, Vacancies
from reckon.projections.quota.accounts import AccountId, Charge
from reckon.projections.sums import Sums
from reckon.projections.tickets import Ticket, ticket_key

FIRST_BACKOFF_MS = 1_000
LONGEST_BACKOFF_MS = 300_000
# The cluster may move on a few times in a row. Beyond that, something keeps undoing the decision.
SUPERSEDED_FOR_FREE = 5
ONE_POD = Minimum(1)
NO_SEATS: Mapping[str, Seat] = MappingProxyType({})
_NO_RETIREES: Mapping[tuple[str, str], int] = MappingProxyType({})


class Stage(StrEnum):
    PENDING = "Pending"
    BINDING = "Binding"  # Decided, and not yet seen bound.
    BOUND = "Bound"
    RUNNING = "Running"
    SUCCEEDED = "Succeeded"
    FAILED = "Failed"
    LEAVING = "Terminating"


# Python 3.11 takes as long to look a member up in its enum as to call a function.
PENDING, BINDING, BOUND, RUNNING, SUCCEEDED, FAILED, LEAVING = Stage
_TICKET = Grouping.TICKET

# The stages that count towards a gang's minimum.
PLACED = frozenset({BINDING, BOUND, RUNNING, SUCCEEDED})
ACTIVE = (BINDING, BOUND, RUNNING)  # They hold room, and mean to keep it.
LIVE = frozenset({PENDING, BINDING, BOUND, RUNNING})
_NOBODY = dict.fromkeys(Stage, 0)
_BY_PHASE = {PodPhase.RUNNING: RUNNING, PodPhase.SUCCEEDED: SUCCEEDED, PodPhase.FAILED: FAILED}
_NOTHING = Resources()
_KEEPS_COUNT = "batch/v1", "Job"  # It never runs again what has succeeded, even if the pod is lost.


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
    """Change one only within `Cluster.editing`."""

    __slots__ = (
        "charges",
        "decision",
        "evicted",
        "placement",
        "reason",
        "room",
        "seen",
        "setback",
        "shunned",
        "stage",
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
        self.stage = PENDING
        self.room: Room | None = None  # The node that it takes room on, and how much.
        self.restage()

    @property
    def ref(self) -> Ref:
        return Ref(self.seen.uid, self.seen.namespace, self.seen.name)

    def restage(self) -> None:
        """Work out `stage` and `room` from the rest."""
        seen, placement = self.seen, self.placement
        told = _BY_PHASE.get(seen.phase, BOUND)
        ended = told is SUCCEEDED or told is FAILED
        if told is not SUCCEEDED and (seen.terminating or self.evicted):
            self.stage = LEAVING
        elif ended or seen.node:
            self.stage = told
        else:
            self.stage = BINDING if placement else PENDING
        node = "" if ended else seen.node or (placement.node if placement else "")
        if self.room != (node, seen.requests):
            self.room = Room(node, seen.requests) if node else None


def group_key(namespace: str, name: str) -> str:
    """Pods name their group before it has a UID, so a group's workload goes by its name."""
    return f"{namespace}/{name}"


def workload_key(pod: PodSeen) -> str:
    group = pod.membership.group
    if pod.membership.grouping is _TICKET:
        return ticket_key(pod.namespace, group)
    return group_key(pod.namespace, group) if group else pod.uid


class Shortfall(NamedTuple):
    """How many more pods the minimum calls for: in all, and of each role."""

    pods: int
    roles: tuple[tuple[str, int], ...]


class Workload:
    __slots__ = (
        "account",
        "active",
        "admitted",
        "asked",
        "charges",
        "finished",
        "group",
        "held",
        "hold",
        "key",
        "lacks_nodes_since_ms",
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
        "retired",
        "retirees",
        "seats",
        "setback",
        "spared_until_ms",
        "stages",
        "ticket",
        "vacancies",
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
        self.stages = _NOBODY.copy()  # A Counter is slow to say that it has none.
        self.active = 0  # Members that hold room and are not on their way out.
        self.placed_roles: Sums[str] = Sums()
        self.held: Sums[str] = Sums()  # The requests of its placed pods,
        self.asked: Sums[str] = Sums()  # and of all that run, or would if they could.

        self.account: AccountId | None = None
        self.charges: tuple[Charge, ...] = ()  # Apart from those of its pods.
        self.hold: Hold | None = None
        self.seats = NO_SEATS  # Those of its hold or, once it has quota, of its ticket.
        self.spared_until_ms = 0  # Evicting it has failed.
        self.vacancies: Vacancies | None = None
        self.lacks_nodes_since_ms: int | None = None  # Only if its queue waits for new ones.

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
        # Members that succeeded, are gone, and will not come again: by controller and role, in all.
        self.retirees: Mapping[tuple[str, str], int] = _NO_RETIREES
        self.retired = 0

    def count(self, pod: Pod, sign: int) -> None:
        """Enter a pod as it now is (1), or withdraw it (-1)."""
        self._list(pod, pod.seen, pod.stage, sign)
        held, asked = _shares(pod.seen, pod.stage)
        if held:
            self.held.add(held, sign)
        if asked:
            self.asked.add(asked, sign)

    def recount(self, pod: Pod, before: PodSeen, was: Stage) -> None:
        """The same as withdrawing it as it was and entering it again."""
        self._list(pod, before, was, -1)
        self._list(pod, pod.seen, pod.stage, 1)
        (held, asked), (holds, asks) = _shares(before, was), _shares(pod.seen, pod.stage)
        if held != holds:
            self.held.add(held, -1)
            self.held.add(holds, 1)
        if asked != asks:
            self.asked.add(asked, -1)
            self.asked.add(asks, 1)

    def advance(self, pod: Pod, was: Stage) -> None:
        """`recount`, for one that has only gone from one `ACTIVE` stage to another."""
        self.stages[was] -= 1
        self.stages[pod.stage] += 1
        self.members[pod.seen.uid] = self.members.pop(pod.seen.uid)

    def _list(self, pod: Pod, seen: PodSeen, stage: Stage, sign: int) -> None:
        self.stages[stage] += sign
        if sign > 0:
            self.members[seen.uid] = pod
        else:
            del self.members[seen.uid]
        if stage is PENDING and sign > 0:
            self.pending[seen.uid] = pod
        elif stage is PENDING:
            del self.pending[seen.uid]
        elif stage in PLACED:
            if stage is not SUCCEEDED:
                self.active += sign
            if seen.membership.group:
                role = seen.membership.role
                self.placed_roles[role] = self.placed_roles.get(role, 0) + sign

    def retire(self, pod: Pod) -> None:
        """It is gone. If it had succeeded, the rest must not wait for another in its place."""
        if self.group is None or self.group.minimum.count <= 1:
            return
        owner = pod.seen.controller
        if self.finished and not self.members:
            self.set_retirees(_NO_RETIREES)
        elif pod.stage is SUCCEEDED and owner and (owner.api_version, owner.kind) == _KEEPS_COUNT:
            key = owner.uid, pod.seen.membership.role
            self.set_retirees({**self.retirees, key: self.retirees.get(key, 0) + 1})

    def welcome(self, pod: PodSeen) -> None:
        """Another controller's pod in an idle group begins another run, which owes its minimum."""
        if self.retired and not (self.active or self.pending):
            owner = pod.controller.uid if pod.controller else ""
            if all(uid != owner for uid, _ in self.retirees):
                self.set_retirees(_NO_RETIREES)

    def set_retirees(self, retirees: Mapping[tuple[str, str], int]) -> None:
        for counts, sign in (self.retirees, -1), (retirees, 1):
            for (_, role), count in counts.items():
                self.placed_roles[role] = self.placed_roles.get(role, 0) + sign * count
                self.retired += sign * count
        self.retirees = retirees or _NO_RETIREES

    def in_stage(self, *stages: Stage) -> Iterator[Pod]:
        return (pod for pod in self.members.values() if pod.stage in stages)

    @property
    def identity(self) -> str:
        """Its key, but for a guest, which has a new one each time that its job is dispatched."""
        return (self.ticket.origin if self.ticket else "") or self.key

    @property
    def minimum(self) -> Minimum:
        return self.group.minimum if self.group else ONE_POD

    @property
    def placed(self) -> int:
        return self.active + self.stages[SUCCEEDED] + self.retired

    @property
    def short(self) -> bool:
        """Whether it has a `shortfall`."""
        minimum = self.group.minimum if self.group else ONE_POD
        if minimum.roles:
            return self.shortfall.pods > 0
        return self.active + self.stages[SUCCEEDED] + self.retired < minimum.count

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
        if self.active or self.pending:
            return False
        finished = self.stages[SUCCEEDED] + self.retired + self.stages[FAILED]
        return self.finished or finished >= max(1, self.minimum.count)

    @property
    def exists(self) -> bool:
        return bool(self.group or self.ticket or self.members or self.vacancies)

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
    def wants_room(self) -> bool:
        return bool(self.pending) or self.needs_admission

    @property
    def dormant(self) -> bool:
        return self.group is not None and self.group.passive and not self.members

    @property
    def partial(self) -> bool:
        """Whether its pods hold room in vain, for want of the rest of the gang.

        A gang is not broken by finishing, nor by being asked to grow beyond what it still has.
        """
        if not self.active or self.winding_down or not self.short:
            return False
        return self.whole_with is None or not self.whole_with <= self.placed < self.minimum.count

    def remember_progress(self) -> None:
        """Note what its present members will not be able to tell later."""
        self.finished = self.completed
        if self.placed:
            self.admitted = True
            self.winding_down |= self.stages[SUCCEEDED] > 0
            if not self.short:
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
        if self.group is None or self.group.passive or not self.group.min_resources:
            return {}
        if self.completed or self.winding_down:
            return {}
        if reason and reason.cause not in (Cause.TOO_FEW_PODS, Cause.CLAIM_NOT_READY, Cause.GATED):
            return {}
        wanted = self.group.min_resources.items()
        return {name: left for name, n in wanted if (left := n - held.get(name, 0)) > 0}


def _shares(pod: PodSeen, stage: Stage) -> tuple[Resources, Resources]:
    """Its parts of what its workload has `held` and `asked`."""
    group = pod.membership.group
    able = stage in LIVE and (pod.node or not (pod.gates or pod.unsupported))
    return (
        pod.requests if group and stage in PLACED else _NOTHING,
        pod.requests if able and (group or pod.membership.queue) else _NOTHING,
    )
