"""What pending pods ask for, in a form that is equal wherever the answer must be equal."""

from collections.abc import Hashable, Iterator
from typing import NamedTuple

from reckon.events.reasons import Cause, Reason
from reckon.events.values import Constraints, Resources
from reckon.events.workloads import Assignment
from reckon.projections.crowds import Rest
from reckon.projections.devices import Need
from reckon.projections.neighbours.queries import Company
from reckon.projections.quota.accounts import AccountId
from reckon.projections.tickets import Ask
from reckon.projections.volumes.needs import VolumeNeed
from reckon.projections.workloads import Pod, Shortfall


class Shape(NamedTuple):
    """Pods of one shape are interchangeable on any node."""

    requests: Resources
    constraints: Constraints
    devices: Hashable | None
    company: Company | None
    bond: Hashable | None = None  # What topology ties it to.
    volumes: Hashable | None = None
    avoided: frozenset[str] = frozenset()  # The nodes on which its like keep failing to start.


class Candidate(NamedTuple):
    """A pending pod that nothing but room keeps from running."""

    pod: Pod
    shape: Shape
    need: Need | None
    volumes: VolumeNeed | None = None
    doubted: frozenset[str] = frozenset()  # The nodes that it takes only if no others will do.

    @property
    def role(self) -> str:
        return self.pod.seen.membership.role

    @property
    def plain(self) -> bool:
        """Whether it asks for nothing but room, and no other pod minds where it goes."""
        return not (self.need or self.shape.company or self.volumes)

    @property
    def independent(self) -> bool:
        """Whether placing it does nothing to other pods but take room."""
        if self.volumes and not self.volumes.independent:
            return False
        return self.need is None or self.need.independent


class Terms(NamedTuple):
    """What decides whether a workload may have room that is not simply free."""

    account: AccountId | None
    priority: int
    may_preempt: bool
    evictable: bool  # Nothing that it says would keep it from being evicted at once.
    max_run_ms: int | None
    holder: str  # Its own key, if it has a hold or seats that are nobody else's.
    avoided: Hashable | None = None  # Nodes and devices.
    awaits_nodes: bool = False  # It does not evict yet for what more nodes would cure.


class TicketDemand(NamedTuple):
    asks: tuple[Ask, ...]
    needs_nodes: bool
    namespace: str  # Only where it may matter.
    carried: tuple[Assignment, ...] = ()  # Its flavors are settled by these.
    displaced: frozenset[str] = frozenset()
    companies: tuple[Company | None, ...] = ()  # Of its asks, in the place of their labels.
    way: Hashable | None = None  # Which members it may go to, if it is to run in one.


class Lack(NamedTuple):
    """What it was refused for at its last turn, and cannot start without, wherever it goes."""

    cause: Cause
    resource: str
    needed: int


class Demand(NamedTuple):
    """All that a workload waits for."""

    admission: Resources | None
    shortfall: Shortfall
    pods: frozenset[tuple[tuple[Shape, str], int]]  # How many of each shape and role.
    terms: Terms
    topology: Hashable | None = None
    ticket: TicketDemand | None = None  # What it asks for, while it has no quota.
    lacks_quota: bool = False  # At its last turn. If so, freed quota calls for another.
    lack: Lack | None = None

    @property
    def divisible(self) -> bool:
        """Whether its pod sets might have one resource in different flavors."""
        return self.ticket is not None and len(self.ticket.asks) > 1

    @property
    def companies(self) -> Iterator[Company]:
        of_pods = (shape.company for (shape, _), _ in self.pods)
        return filter(None, (*of_pods, *(self.ticket.companies if self.ticket else ())))


class Survey(NamedTuple):
    """A workload's pending pods, in the order in which they are placed."""

    candidates: list[Candidate]
    held_up: list[tuple[Pod, Reason]]
    rest: Rest | None = None  # If it is abridged, and has only one candidate.
