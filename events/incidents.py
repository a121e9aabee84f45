"""What keeps a bad night from getting worse: brakes, quarantines, and gaps in the log."""

from collections.abc import Sequence
from enum import StrEnum

from reckon.events.steps import Step
from reckon.events.values import Ref, Value

# The brakes that Reckon applies by itself.
CAP_BRAKE = "eviction-cap"
GAP_BRAKE = "log-gap"


class Pause(StrEnum):
    EVICTIONS = "Evictions"  # No running pod is ended.
    ALL = "All"  # Nothing is decided.


class BrakeSeen(Value, frozen=True):
    """It holds for as long as it exists. Of several, the strongest counts."""

    uid: str
    name: str
    pause: Pause
    reason: str = ""
    created_ms: int = 0


class BrakeTripped(Step, frozen=True):
    """Create the brake that has its subject for a name. Evictions are paused from now on.

    If the cluster will not have it, they are paused until `lapses_ms`.
    """

    reason: str
    lapses_ms: int


class GapCause(StrEnum):
    LOST_LOG = "lost-log"  # The cluster has seen decisions that the log does not have.
    REWOUND = "rewound"  # The log has seen what the cluster no longer remembers.


class Gap(Value, frozen=True):
    """The log and the cluster have different pasts, so Reckon goes on from the cluster alone.

    It supersedes every open decision.
    """

    cause: GapCause
    evidence: str


class Quarantined(Step, frozen=True):
    """`decide` raised in the turn of a workload, or of a lifecycle, which has none for a while.

    It is all that its round holds, and is an input like the round's time: no engine repeats it.
    """

    workload: str  # One of these two is empty.
    lifecycle: str
    about: tuple[Ref, ...]  # The lifecycle's object, or some of the workload's pending pods.
    error: str
    place: str  # In the source.
    until_ms: int


def is_quarantine(decisions: Sequence[object]) -> bool:
    """Whether these are those of a round in which `decide` raised."""
    return bool(decisions) and isinstance(decisions[0], Quarantined)


INCIDENT_STEPS = BrakeTripped, Quarantined
