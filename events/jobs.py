"""Jobs that wait for a ticket and run on its quota, and the steps of their lives.

A job here is any object that can be suspended and has pod templates. Only managed ones are logged.
"""

from enum import StrEnum

from reckon.events.routes import Copy, Route
from reckon.events.steps import Step
from reckon.events.values import Labels, Ref, Resources, Toleration, Value
from reckon.events.workloads import PodSet, Readiness

# The gates that keep a started job's pods back until there is quota for them. We lift them.
QUOTA_GATES = frozenset({"kueue.x-k8s.io/elastic-job", "kueue.x-k8s.io/topology"})


class Ending(StrEnum):
    SUCCEEDED = "Succeeded"
    FAILED = "Failed"
    OUT_OF_SYNC = "OutOfSync"  # A prebuilt ticket is not for the pods that its job has.
    REPLACED = "WorkloadSliceReplaced"


class JobSeen(Value, frozen=True):
    uid: str
    namespace: str
    name: str
    kind: str  # With its group.
    generation: int
    queue: str = ""
    pod_sets: tuple[PodSet, ...] = ()  # As they stand, with whatever a start has added.
    late: tuple[str, ...] = ()  # The pod sets whose pods are created only once others run.
    priority_class: str = ""
    pod_priority_class: str = ""
    max_run_ms: int | None = None
    prebuilt: str = ""  # The name of a ticket that somebody else makes for it.
    gated_by: str = ""
    elastic: bool = False
    problem: str = ""  # Why its pod sets cannot be told, as a sentence.
    suspended: bool = False
    altered: bool = False  # A start has changed it, and that is not yet undone.
    locked: bool = False  # Its templates cannot be changed until its pods are gone.
    deleting: bool = False
    route: Route | None = None
    copy: Copy | None = None
    # The rest is what its own controller says.
    active: bool = False
    ready: bool = False
    reclaimable: Resources = Resources()
    ending: Ending | None = None


class JobRef(Value, frozen=True):
    """A job, as of the spec that a step was decided on."""

    kind: str
    ref: Ref
    generation: int = 0


class Urgency(Value, frozen=True):
    """A ticket's priority, and the one class, if any, that it comes from."""

    value: int = 0
    ticket_class: str = ""
    pod_class: str = ""


class PodSetStart(Value, frozen=True):
    """What a pod set was admitted with: how many may run, and what its flavors add."""

    name: str
    count: int
    selector: Labels = Labels()
    tolerations: tuple[Toleration, ...] = ()


class Halt(StrEnum):
    """Why a job may not run."""

    NO_TICKET = "no-ticket"
    TICKET_DELETED = "ticket-deleted"
    MISMATCH = "mismatch"
    EVICTED = "evicted"
    NOT_ADMITTED = "not-admitted"


class JobStep(Step, frozen=True):
    job: JobRef


class TicketRequested(JobStep, frozen=True):
    """Create its ticket or, if it is elastic, the slice that `replaces` the one it runs on."""

    urgency: Urgency
    replaces: str = ""


class TicketAdopted(JobStep, frozen=True):
    """Make it the owner of its prebuilt ticket."""

    ticket: Ref


class TicketUpdated(JobStep, frozen=True):
    """Copy the job's gates and this priority. With `whole`, for one without quota, all the rest."""

    ticket: Ref
    urgency: Urgency | None = None
    whole: bool = False


class TicketScaledDown(JobStep, frozen=True):
    ticket: Ref
    counts: tuple[int, ...]
    reclaimable: Resources


class JobStarted(JobStep, frozen=True):
    ticket: Ref
    queue: str
    pod_sets: tuple[PodSetStart, ...]


class JobResized(JobStep, frozen=True):
    """Its admission has shrunk: have it run no more than so many of each pod set."""

    counts: tuple[int, ...]


class JobStopped(JobStep, frozen=True):
    """Suspend it. Its own controller removes its pods."""

    halt: Halt
    ticket: Ref | None = None


class JobRestored(JobStep, frozen=True):
    """Take back what its start added, and give it its full size again."""

    ticket: Ref | None = None


class JobHeld(JobStep, frozen=True):
    """Tell its user why it has no ticket."""

    reason: str
    message: str


class PodsJoined(JobStep, frozen=True):
    """Move these pods to the ticket that their job now runs on, and lift their gates."""

    ticket: Ref
    pods: tuple[Ref, ...]


class PodsCleared(JobStep, frozen=True):
    """Delete these pods, which the job's controller should have removed by now."""

    pods: tuple[Ref, ...]


class TicketStep(Step, frozen=True):
    """These serve any lifecycle that has tickets. A `job` is told of them by an Event."""

    ticket: Ref
    job: JobRef | None


class TicketFinished(TicketStep, frozen=True):
    ending: Ending


class TicketDropped(TicketStep, frozen=True):
    """Delete it. If it is an `orphan`, only once its job has proved to have no use for it."""

    orphan: bool = False


class ReclaimableReported(TicketStep, frozen=True):
    pods: Resources


class ReadinessReported(TicketStep, frozen=True):
    readiness: Readiness


JOB_STEPS: tuple[type[Step], ...] = (
    TicketRequested,
    TicketAdopted,
    TicketUpdated,
    TicketScaledDown,
    JobStarted,
    JobResized,
    JobStopped,
    JobRestored,
    JobHeld,
    PodsJoined,
    PodsCleared,
    TicketFinished,
    TicketDropped,
    ReclaimableReported,
    ReadinessReported,
)
