"""Batch jobs: those whose pods Reckon creates itself, from tasks, under lifecycle policies.

Templates and plugin arguments stay on the API server. `generation` tells when they have changed.
"""

from enum import StrEnum

from reckon.events.routes import Copy, Route
from reckon.events.steps import Step
from reckon.events.values import Owner, Ref, Value
from reckon.events.workloads import PodSet

BATCH_KIND = "Job.batch.volcano.sh"


class BatchPhase(StrEnum):
    PENDING = "Pending"
    RUNNING = "Running"
    RESTARTING = "Restarting"
    ABORTING = "Aborting"
    ABORTED = "Aborted"
    COMPLETING = "Completing"
    COMPLETED = "Completed"
    TERMINATING = "Terminating"
    TERMINATED = "Terminated"
    FAILED = "Failed"


FINISHED = (BatchPhase.COMPLETED, BatchPhase.TERMINATED, BatchPhase.FAILED)


class BatchEvent(StrEnum):
    ANY = "*"
    POD_PENDING = "PodPending"
    POD_FAILED = "PodFailed"
    POD_EVICTED = "PodEvicted"
    TASK_COMPLETED = "TaskCompleted"
    TASK_FAILED = "TaskFailed"
    GANG_BROKEN = "Unknown"
    JOB_UPDATED = "JobUpdated"  # A policy may name it, but it never happens.


class BatchAction(StrEnum):
    RESTART_JOB = "RestartJob"
    RESTART_TASK = "RestartTask"
    RESTART_PARTITION = "RestartPartition"
    RESTART_POD = "RestartPod"
    ABORT = "AbortJob"
    RESUME = "ResumeJob"
    TERMINATE = "TerminateJob"
    COMPLETE = "CompleteJob"


PARTIAL = (BatchAction.RESTART_TASK, BatchAction.RESTART_PARTITION, BatchAction.RESTART_POD)


class BatchPolicy(Value, frozen=True):
    action: BatchAction
    events: tuple[BatchEvent, ...] = ()
    exit_code: int | None = None
    timeout_ms: int | None = None


class BatchTask(Value, frozen=True):
    name: str
    replicas: int
    minimum: int
    max_restarts: int | None = None  # Of its containers, in all.
    policies: tuple[BatchPolicy, ...] = ()
    after: tuple[str, ...] = ()  # The tasks that it waits for,
    after_any: bool = False  # or for one of which it waits.
    partition_size: int = 0
    priority_class: str = ""


class BatchState(Value, frozen=True):
    phase: BatchPhase | None = None  # None until a status has been written.
    version: int = 0  # Rises whenever a run ends. Each pod has that of its run.
    retries: int = 0
    action: BatchAction | None = None  # The one that led to this phase.
    message: str = ""
    since_ms: int = 0


class TaskCount(Value, frozen=True):
    """Pods that are being deleted are not among these."""

    task: str
    pending: int = 0
    running: int = 0
    succeeded: int = 0
    failed: int = 0
    unknown: int = 0


class BatchCounts(Value, frozen=True):
    minimum: int = 0
    tasks: tuple[TaskCount, ...] = ()  # By name, and only those that have pods.
    terminating: int = 0
    equipped: bool = False  # The objects that its plugins make are there.


class BatchJobSeen(Value, frozen=True):
    uid: str
    namespace: str
    name: str
    created_ms: int
    generation: int = 0
    controller: Owner | None = None
    terminating: bool = False
    schedulers: tuple[str, ...] = ()  # It is run by whoever serves one of these names.
    group: str = ""
    minimum: int = 0
    min_success: int | None = None
    max_runs: int = 0
    ttl_ms: int | None = None
    tasks: tuple[BatchTask, ...] = ()
    policies: tuple[BatchPolicy, ...] = ()
    has_plugins: bool = False
    problem: str = ""  # With one, the job and its pods are left as they are.
    state: BatchState = BatchState()
    counts: BatchCounts = BatchCounts()
    route: Route | None = None
    pod_sets: tuple[PodSet, ...] = ()  # Only with a route: one for each task,
    priority_class: str = ""  # and the job's own class.
    copy: Copy | None = None

    @property
    def ref(self) -> Ref:
        return Ref(self.uid, self.namespace, self.name)

    @property
    def finished_ms(self) -> int | None:
        return self.state.since_ms if self.state.phase in FINISHED else None


class Replica(Value, frozen=True, order=True):
    """A place for one pod in a job."""

    task: str
    index: int


class BatchPart(Value, frozen=True):
    """What a pod is to the batch job that controls it."""

    replica: Replica
    version: int = 0
    ready: bool = False
    restarts: int = 0
    exit_code: int = 0  # Of its first container, once the pod has failed.


class BatchStep(Step, frozen=True):
    """It holds for the job as it was at this generation and in this state."""

    job: Ref
    generation: int
    was: BatchState


class BatchJobMoved(BatchStep, frozen=True):
    state: BatchState
    counts: BatchCounts
    restarted: tuple[Replica, ...] = ()  # Where only some pods restart.
    command: str = ""  # The UID of the one that this obeys.


class BatchJobCounted(BatchStep, frozen=True):
    counts: BatchCounts


class BatchJobEquipped(BatchStep, frozen=True):
    """Its volumes, its plugins' objects and its group are made, or brought up to date."""

    ranking: tuple[str, ...]  # Its tasks, highest priority first.


class BatchJobStripped(BatchStep, frozen=True):
    """Its plugins' objects and its group are deleted."""

    group: Ref | None


class BatchPodsCreated(BatchStep, frozen=True):
    replicas: tuple[Replica, ...]


class BatchPodsDeleted(BatchStep, frozen=True):
    pods: tuple[Ref, ...]


class BatchJobExpired(BatchStep, frozen=True):
    """It has been finished for as long as it asked to be kept."""


class BatchCommandClosed(Step, frozen=True):
    """A command is deleted: it has been obeyed, does not apply, or names no job."""

    command: Ref
    missing_job: str = ""


BATCH_STEPS = (
    BatchJobMoved,
    BatchJobCounted,
    BatchJobEquipped,
    BatchJobStripped,
    BatchPodsCreated,
    BatchPodsDeleted,
    BatchJobExpired,
    BatchCommandClosed,
)
