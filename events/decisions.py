"""What the scheduler decided: the events of the `decided` stream.

One record is one round: a `Round`, then its decisions. A decision names all that it acts on,
so that a connector can be killed anywhere and carry on from the open ones.
"""

from enum import StrEnum

from reckon.events.devices import ClaimGrant
from reckon.events.federation import Proof, Recall
from reckon.events.jobs import JobRef
from reckon.events.neighbours import Likeness
from reckon.events.observations import GroupProgress, Minimum
from reckon.events.queues import Amounts
from reckon.events.reasons import Reason
from reckon.events.settings import Settings
from reckon.events.steps import Step
from reckon.events.values import Owner, Ref, Resources, Value
from reckon.events.volumes import Mounts, VolumeChoice
from reckon.events.workloads import Admission, Ground, WorkloadSeen


class Cut(Value, frozen=True):
    """How far a round had read one cluster's observations."""

    cluster: str
    sequence: int
    digest: str


class Round(Value, frozen=True):
    """A round's inputs. With the rounds before it, they fix what it decides."""

    number: int
    time_ms: int
    cuts: tuple[Cut, ...]
    engine: int
    settings: Settings | None = None  # Only when they changed.
    complete: bool = True  # False when it stopped at its size limit, with work left.
    advisory: bool = False  # In shadow mode: its decisions reserve nothing, and are never applied.
    silent: tuple[str, ...] = ()  # All the clusters that have not been heard from for too long.


class Admitted(Value, frozen=True):
    """The group's minimum resources are there and set aside, so its pods may be created.

    With a `ticket`, which has its quota already: its admission checks have passed.
    """

    cluster: str
    workload: str
    ticket: Ref | None = None


class Purpose(StrEnum):
    START = "start"
    REPAIR = "repair"
    SURPLUS = "surplus"


class Placement(Value, frozen=True):
    pod: Ref
    node: str
    node_uid: str
    requests: Resources
    claims: tuple[ClaimGrant, ...] = ()
    candidates: int = 0  # How many nodes passed the filters and had room.
    seat: str = ""  # The one that was held for it.
    volumes: tuple[VolumeChoice, ...] = ()  # For its claims that are not bound yet.


class Placed(Value, frozen=True):
    """Bind all of these pods, or none."""

    cluster: str
    workload: str
    purpose: Purpose
    placements: tuple[Placement, ...]
    group: Ref | None = None
    minimum: Minimum | None = None  # What the group asked for, to confirm before the first bind.
    of_copy: bool = False  # They are a guest's, and are bound only for as long as that stays.


class Waiting(Value, frozen=True):
    """These pods have a new reason to wait. With `whole`, it is their workload's reason too."""

    cluster: str
    workload: str
    reason: Reason
    pods: tuple[Ref, ...]
    whole: bool
    ticket: Ref | None = None  # It has no quota, and this is why.


class Reported(Value, frozen=True):
    """Publish a group's status."""

    cluster: str
    workload: str
    group: Ref
    progress: GroupProgress
    since_ms: int  # When it last went from waiting to not waiting, or back.
    reason: Reason | None = None


class GroupRequested(Value, frozen=True):
    """Create the automatic group that this pod belongs in, if it calls for one."""

    cluster: str
    workload: str
    name: str
    pod: Ref
    controller: Owner | None = None


class Released(Value, frozen=True):
    """A gang stayed partial for too long: delete the pods that a controller will recreate."""

    cluster: str
    workload: str
    partial_ms: int
    deleted: tuple[Ref, ...]
    bare: tuple[Ref, ...]


class Seat(Value, frozen=True):
    """Room on a node, kept for a pod that does not exist yet or cannot be bound yet."""

    id: str
    role: str
    node: str
    requests: Resources
    claims: tuple[ClaimGrant, ...] = ()
    likeness: Likeness | None = None  # If the pod has labels, or rules about other pods.
    mounts: Mounts | None = None


class QuotaGranted(Value, frozen=True):
    """Write the admission, unless the ticket's spec has changed since `generation`."""

    cluster: str
    workload: str
    ticket: Ref
    generation: int
    admission: Admission
    seats: tuple[Seat, ...] = ()
    unchecked: str = ""  # Why it did not have to fit on nodes, if it did not.
    checks: tuple[str, ...] = ()  # It is admitted only when these have passed.


class QuotaReturned(Value, frozen=True):
    """An evicted workload has stopped: clear its admission, so that it queues again."""

    cluster: str
    workload: str
    ticket: Ref


class Preemptor(Value, frozen=True):
    workload: str
    namespace: str
    name: str
    uid: str
    queue: str
    priority: int


class Evicted(Value, frozen=True):
    """Mark the ticket, if there is one, and delete these pods.

    Unless it goes `whole`, the workload keeps its minimum, and a ticket is not marked but has
    its admission replaced by `shrunk`.

    If any pods are `asked` to stop, nothing else is done until a `NoticeEnded` says so.
    """

    cluster: str
    workload: str
    ground: Ground
    pods: tuple[Ref, ...]
    whole: bool
    by: Preemptor | None = None
    ticket: Ref | None = None
    shrunk: Admission | None = None
    asked: tuple[Ref, ...] = ()
    deadline_ms: int = 0  # Of those that are asked.
    of_copy: bool = False  # The ticket is a guest's. Its pods go when its copy is deleted.


class Held(Value, frozen=True):
    """Keep this room and quota for a waiting workload, while others still have it.

    It replaces the workload's earlier hold, and with nothing `awaited` only ends that one.

    With `vacancies` it is for the members that a gang has lost: it moves the seats of some of them
    or, with no seats, gives up the room of them all.
    """

    cluster: str
    workload: str
    awaited: tuple[str, ...] = ()  # The UIDs of the pods, claims and tickets that are in the way.
    seats: tuple[Seat, ...] = ()
    quota: tuple[Amounts, ...] = ()
    reservation: bool = False  # They are left to finish, not evicted.
    start_by_ms: int | None = None  # When they will have finished, if they all say so.
    notice_until_ms: int = 0  # The last deadline of any that were given notice.
    # The cluster of those awaited, if it is another: it needs only their quota.
    elsewhere: str = ""
    vacancies: bool = False


class Dispatched(Value, frozen=True):
    """A hub's job is given this member, with these nodes and devices, as its `guest`.

    A guest is a ticket that only the log has. One without an admission gets a hold next.
    """

    cluster: str
    workload: str
    hub: str
    origin: JobRef
    turn: str  # The workload of the hub in whose turn this was decided.
    attempt: int
    guest: WorkloadSeen
    share_queue: str = ""  # Unless its queue is a local one,
    ticket: Ref | None = None  # and it has a ticket in the hub.
    seats: tuple[Seat, ...] = ()
    unchecked: str = ""


class Recalled(Value, frozen=True):
    """A guest is to leave. It keeps its quota until it has."""

    cluster: str
    workload: str
    origin: JobRef
    cause: Recall
    message: str = ""


class Vacated(Value, frozen=True):
    """A guest has left, and its job may be dispatched again."""

    cluster: str
    workload: str
    origin: JobRef
    proof: Proof


class QueueKind(StrEnum):
    SHARE = "share"
    QUOTA = "quota"
    LOCAL = "local"
    COHORT = "cohort"


class QueueStatus(Value, frozen=True):
    """A share queue's figures are all in the flavor "", and cover the queues below it."""

    problem: str = ""  # Why it admits nothing: one word, as for a condition's reason,
    message: str = ""  # and a sentence.
    closed: bool = False
    pending: int = 0  # Workloads without quota,
    reserving: int = 0  # with quota,
    admitted: int = 0  # and, of those, past their checks.
    reserved: tuple[Amounts, ...] = ()
    used: tuple[Amounts, ...] = ()
    borrowed: tuple[Amounts, ...] = ()  # Of what is reserved,
    used_borrowed: tuple[Amounts, ...] = ()  # and of what is used.
    share: int | None = None  # Its weighted share, under fair sharing.
    consumed: Resources | None = None  # Its decayed usage, under usage-based admission.


class QueueReported(Value, frozen=True):
    """Publish a queue's status."""

    cluster: str
    kind: QueueKind
    queue: Ref
    status: QueueStatus
    since_ms: int  # When `problem` last changed.


class QueueCommanded(Value, frozen=True):
    """Open or close a share queue and those `below` it, then delete the command."""

    cluster: str
    command: Ref
    close: bool
    queue: Ref | None  # None if there is no such queue.
    below: tuple[Ref, ...] = ()


class DevicesCounted(Value, frozen=True):
    """How many devices share queues can divide. It takes selectors to tell, which no fold runs."""

    cluster: str
    by_class: Resources


GuestDecision = Dispatched | Recalled | Vacated
WorkloadDecision = (
    Admitted
    | Placed
    | Waiting
    | Reported
    | GroupRequested
    | Released
    | QuotaGranted
    | QuotaReturned
    | Evicted
    | Held
    | GuestDecision
)
QueueDecision = QueueReported | QueueCommanded | DevicesCounted
Decision = WorkloadDecision | QueueDecision | Step
