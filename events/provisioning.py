"""The admission check that asks an autoscaler for nodes: what is seen of it, and its steps."""

from enum import StrEnum

from reckon.events.settings import Backoff
from reckon.events.steps import Step
from reckon.events.values import Ref, Value
from reckon.events.workloads import Answer


class ProvisionConfigSeen(Value, frozen=True):
    """A ProvisioningRequestConfig."""

    uid: str
    name: str
    digest: str  # Of the class and the parameters that its requests have.
    resources: tuple[str, ...]  # Only pod sets that use one are asked for. With none, all are.
    backoff: Backoff


class Progress(StrEnum):
    WAITING = "waiting"
    PROVISIONED = "provisioned"
    EXPIRED = "expired"  # The nodes came, and are no longer kept for it.
    REVOKED = "revoked"
    FAILED = "failed"


class ProvisionSeen(Value, frozen=True):
    """A ProvisioningRequest that a ticket owns."""

    uid: str
    namespace: str
    name: str
    ticket: str  # A UID.
    check: str
    attempt: int
    digest: str  # That of its configuration, or "" if a predecessor made it.
    progress: Progress = Progress.WAITING
    message: str = ""
    deleting: bool = False


ProvisionObservation = ProvisionConfigSeen | ProvisionSeen


class CheckJudged(Step, frozen=True):
    """Say whether a check is active, which it is unless there is a `problem`."""

    check: Ref
    problem: str


class ProvisionRequested(Step, frozen=True):
    """Ask for nodes for these pod sets, as they were given quota at `reserved_ms`."""

    ticket: Ref
    reserved_ms: int
    check: str
    attempt: int
    config: str
    digest: str
    pod_sets: tuple[str, ...]


class CheckAnswered(Step, frozen=True):
    """With a `request`, these pod sets are told to use its nodes."""

    ticket: Ref
    reserved_ms: int
    check: str
    retries: int
    answer: Answer
    message: str
    delay_ms: int | None = None
    request: Ref | None = None
    config: str = ""
    pod_sets: tuple[str, ...] = ()


class ProvisionWithdrawn(Step, frozen=True):
    """Delete a request that is of no more use, and its templates."""

    request: Ref


PROVISION_STEPS = (CheckJudged, ProvisionRequested, CheckAnswered, ProvisionWithdrawn)
