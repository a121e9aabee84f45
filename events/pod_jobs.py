"""Pods that wait for a ticket behind a gate, alone or in groups, and the steps of their lives."""

from reckon.events.jobs import Ending, Halt, JobRef, PodSetStart, Urgency
from reckon.events.steps import Step
from reckon.events.values import Ref, Resources, Value


class TicketTerms(Value, frozen=True):
    """What an object's labels say of the ticket that it is to run on."""

    queue: str = ""
    priority_class: str = ""
    pod_priority_class: str = ""
    max_run_ms: int | None = None
    gated_by: str = ""


class GroupTerms(Value, frozen=True):
    total: int  # 0 if it cannot be read.
    fast: bool = False  # Its first pod stands for them all.
    serving: bool = False  # It never finishes.


class QueuedPart(Value, frozen=True):
    """What a pod is to the ticket that it waits for, or runs on."""

    ticket: str  # Empty if all that concerns us is the finalizer.
    role: str = ""
    terms: TicketTerms = TicketTerms()
    group: GroupTerms | None = None
    prebuilt: bool = False
    retriable: bool = True
    gated: bool = False
    ready: bool = False
    guarded: bool = False  # It has a predecessor's finalizer.


class ReplicatedSeen(Value, frozen=True):
    """A managed object whose pods are serving groups. Their tickets do not wait for the pods."""

    uid: str
    namespace: str
    name: str
    kind: str  # With its group.
    generation: int
    terms: TicketTerms
    tickets: tuple[str, ...]  # One for each group that it wants now.
    roles: Resources  # The pods of each group.
    in_turn: bool = False  # Some of them are created only once others run.


class Sample(Value, frozen=True):
    """A pod that stands for so many of its role."""

    role: str
    pod: Ref
    count: int


class PodTicketRequested(Step, frozen=True):
    name: str
    urgency: Urgency
    samples: tuple[Sample, ...]
    pods: tuple[Ref, ...]  # Its owners, oldest first.


class ReplicaTicketRequested(Step, frozen=True):
    name: str
    urgency: Urgency
    job: JobRef
    index: int


class PodTicketUpdated(Step, frozen=True):
    ticket: Ref
    terms: TicketTerms
    urgency: Urgency | None
    whole: bool  # With its queue and its time limit, which only one without quota may change.


class OwnersAdded(Step, frozen=True):
    """So that the ticket lasts for as long as any of its pods."""

    ticket: Ref
    pods: tuple[Ref, ...]


class PodsStarted(Step, frozen=True):
    """Give them what their flavors add, and lift their gates."""

    ticket: Ref
    queue: str
    pod_sets: tuple[PodSetStart, ...]
    pods: tuple[Ref, ...]


class PodsStopped(Step, frozen=True):
    """Delete them: a pod cannot be gated again."""

    halt: Halt
    ticket: Ref | None
    pods: tuple[Ref, ...]


class SurplusDeleted(Step, frozen=True):
    pods: tuple[Ref, ...]


class PodsHeld(Step, frozen=True):
    """Tell the user why they cannot go on."""

    about: JobRef
    reason: str
    message: str


class ReplacementsAwaited(Step, frozen=True):
    ticket: Ref
    awaited: bool


class PodsFinished(Step, frozen=True):
    ticket: Ref
    ending: Ending
    message: str
    pod: Ref  # It is told by an Event.


class PodLetGo(Step, frozen=True):
    """Take a predecessor's finalizer off a pod that has ended or is being deleted."""

    pod: Ref


POD_JOB_STEPS: tuple[type[Step], ...] = (
    PodTicketRequested,
    ReplicaTicketRequested,
    PodTicketUpdated,
    OwnersAdded,
    PodsStarted,
    PodsStopped,
    SurplusDeleted,
    PodsHeld,
    ReplacementsAwaited,
    PodsFinished,
    PodLetGo,
)
