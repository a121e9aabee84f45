"""The steps of a ticket's own life, apart from getting quota and being evicted."""

from enum import StrEnum

from reckon.events.steps import Step
from reckon.events.values import Ref


class Deactivation(StrEnum):
    REJECTED = "rejected"  # By an admission check.
    OUT_OF_TIME = "out-of-time"
    OUT_OF_RETRIES = "out-of-retries"  # Its pods were not ready in time, too often.
    ASKED = "asked"  # Its status says that it is to be deactivated, and why.


class TicketDeactivated(Step, frozen=True):
    """Say why, then switch it off, unless its spec has changed since `generation`."""

    ticket: Ref
    generation: int
    cause: Deactivation


class TicketShelved(Step, frozen=True):
    """It is inactive and has nothing more to stop: record that, and forget its retries."""

    ticket: Ref


class TicketRequeued(Step, frozen=True):
    """What kept it out of its queue is over, including any delay up to `due_ms`."""

    ticket: Ref
    due_ms: int | None


class ChecksListed(Step, frozen=True):
    """Give it an entry for each of these checks, for their controllers to answer, and no other."""

    ticket: Ref
    checks: tuple[str, ...]
    reserved: bool  # Whether this is for when it has quota.


class TicketReprioritized(Step, frozen=True):
    """The value of its priority class has been edited: copy that to its spec."""

    ticket: Ref
    priority_class: str
    priority: int


class TicketExpired(Step, frozen=True):
    """It has been finished for as long as such are kept: delete it."""

    ticket: Ref


class Guarded(StrEnum):
    TICKET = "ticket"
    QUEUE = "queue"
    FLAVOR = "flavor"
    CHECK = "check"
    TOPOLOGY = "topology"


class FinalizerRemoved(Step, frozen=True):
    """It is being deleted, nothing uses it, and only a predecessor's finalizer keeps it."""

    kind: Guarded
    target: Ref


TICKET_STEPS = (
    ChecksListed,
    FinalizerRemoved,
    TicketDeactivated,
    TicketExpired,
    TicketReprioritized,
    TicketRequeued,
    TicketShelved,
)
