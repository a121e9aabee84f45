"""What makes a job federated: its route in the hub, and its copy's marks in a member."""

from reckon.events.job_status import JobStatus
from reckon.events.values import Requirement, Value

CLUSTER_LABEL = "reckon.dev/cluster"  # Every member has it, with its name, for selectors.


class Route(Value, frozen=True):
    """A hub's job has one if it is to run in a member."""

    created_ms: int = 0
    selector: tuple[Requirement, ...] = ()  # Of members, by their labels.
    preferred: tuple[str, ...] = ()  # These are tried first, in this order.
    move_after_ms: int | None = None  # Of its member's silence, at the risk of running twice.
    share_queue: str = ""  # Unless the job names a local queue.
    cluster: str = ""  # Where the job itself says that it is. That outlives a lost log.


class Copy(Value, frozen=True):
    """A member's job has one if it was made from a hub's."""

    hub: str
    origin: str  # The UID of the hub's job.
    attempt: int
    started: bool = False
    status: JobStatus = JobStatus()  # Not for a batch job, whose state and counts are logged.
