"""Members of a federation, and the life of a hub's job in one of them.

    Dispatched -> CopyCreated -> DispatchReported -> CopyStarted -> StatusReturned...
               -> Recalled -> CopyDeleted -> Vacated

A job is dispatched again only after `Vacated`, which says how it is known not to run there.
"""

from enum import StrEnum

from reckon.events.batch import BatchCounts, BatchState
from reckon.events.job_status import JobStatus
from reckon.events.jobs import JobRef, JobStep, PodSetStart
from reckon.events.queues import Standing
from reckon.events.steps import Step
from reckon.events.values import Labels, Ref, Resources, Value


class Cap(Value, frozen=True):
    """The most that a queue, with those below it, may have in one member. "" is all queues."""

    queue: str
    resources: Resources


class MemberSeen(Value, frozen=True):
    """In the hub. Its name is that of the member's stream."""

    uid: str
    name: str
    labels: Labels = Labels()
    cost: int = 0
    caps: tuple[Cap, ...] = ()
    drain: bool = False  # It takes no new work,
    evict: bool = False  # and what it has is stopped and moved.
    fenced: bool = False  # An operator vouches that nothing runs there.
    implied: bool = False  # By another project's object, so one of our own overrides it.
    problem: str = ""  # Why it cannot be read, as a sentence. It then takes no new work.
    standing: Standing | None = None


class MemberListSeen(Value, frozen=True):
    """The members that a federating admission check allows, in order of preference."""

    uid: str
    name: str
    members: tuple[str, ...] = ()


class Recall(StrEnum):
    """Why a job leaves a member."""

    FINISHED = "finished"
    DELETED = "deleted"
    SUSPENDED = "suspended"  # Or its ticket in the hub was evicted.
    CHANGED = "changed"
    PREEMPTED = "preempted"
    REFUSED = "refused"
    LOST = "lost"  # Somebody else has deleted the copy.
    DRAINED = "drained"
    FENCED = "fenced"
    SILENT = "silent"


class Proof(StrEnum):
    """How a copy is known not to run. The last two are taken on trust."""

    NEVER_STARTED = "never-started"
    STOPPED = "stopped"
    FENCED = "fenced"
    TIMED_OUT = "timed-out"


class CopyCreated(Step, frozen=True):
    """Make a suspended copy of the hub's job. A failure is a refusal: another member is tried."""

    hub: str
    origin: JobRef
    attempt: int
    ticket: str  # The name that its pods are to give as their ticket's. No object has it.
    templates: tuple[Ref, ...] = ()  # The hub's claim templates, as they were decided on.


class CopyStarted(Step, frozen=True):
    copy: JobRef
    attempt: int
    ticket: str
    queue: str
    pod_sets: tuple[PodSetStart, ...]
    resize: bool = False  # To the counts. Otherwise pods beyond them wait for others to end.


class CopyDeleted(Step, frozen=True):
    """With its pods. One that is `stale` belongs to no dispatch that still stands."""

    copy: JobRef
    stale: bool = False


class DispatchReported(JobStep, frozen=True):
    """Say on the hub's job which member has it, if any, and pass its ticket's `check`."""

    member: str
    message: str
    ticket: Ref | None = None
    check: str = ""


class CopyStatus(Value, frozen=True):
    """The first, or for a batch job the other two. The empty one says that nothing runs."""

    job: JobStatus = JobStatus()
    state: BatchState = BatchState()
    counts: BatchCounts = BatchCounts()


class StatusReturned(JobStep, frozen=True):
    member: str
    status: CopyStatus


class Judged(StrEnum):
    MEMBER = "member"
    IMPLIED_MEMBER = "implied-member"
    CHECK = "check"


class StandingReported(Step, frozen=True):
    kind: Judged
    target: Ref
    standing: Standing


FederationObservation = MemberSeen | MemberListSeen
FEDERATION_STEPS = (
    CopyCreated,
    CopyStarted,
    CopyDeleted,
    DispatchReported,
    StatusReturned,
    StandingReported,
)
