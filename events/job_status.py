"""What a job's own controller says of it, in one shape for every kind that can be dispatched.

It is the part of a copy's status that goes back to the hub. The empty one says that nothing runs.
"""

from reckon.events.values import Value


class Tally(Value, frozen=True):
    """Of a job's pods, or those of one of its roles. For a JobSet, of Jobs."""

    role: str = ""
    active: int = 0
    ready: int = 0
    succeeded: int = 0
    failed: int = 0
    terminating: int = 0
    suspended: int = 0


class JobCondition(Value, frozen=True):
    type: str
    holds: bool
    reason: str = ""
    message: str = ""
    since_ms: int = 0


class JobStatus(Value, frozen=True):
    tallies: tuple[Tally, ...] = ()
    conditions: tuple[JobCondition, ...] = ()
    started_ms: int = 0
    completed_ms: int = 0
    completed_indexes: str = ""  # As in `0-3,7`.
    failed_indexes: str = ""
    restarts: int = 0
