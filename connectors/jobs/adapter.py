"""All that the job framework must know of a kind of job.

To add a kind, write an `Adapter` in a file of its own and list it in `catalog.py`. Its watch, its
admission rules and its place in the simulated cluster follow from that.

The functions may index freely: `KeyError`, `TypeError`, `ValueError` and the like mean that this
job cannot be read, and affect no other. They are given copies wherever they may change something.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, NoReturn

from reckon.connectors.client import Json
from reckon.connectors.jobs.templates import Additions
from reckon.connectors.kinds import Kind
from reckon.events.jobs import Ending

UNREADABLE = (AttributeError, LookupError, TypeError, ValueError)


class Missing(ValueError):
    """An object that the job names does not exist, or not yet. The message is a sentence."""


# An object of a kind in `Adapter.reads`, by name, in the job's namespace. Raises `Missing`.
# It must not be changed.
Find = Callable[[Kind, str], Json]


def find_nothing(kind: Kind, name: str) -> NoReturn:
    """A `Find` for those who have only the job itself."""
    raise Missing(f"{kind.name} {name} is not read here.")


class PodSet(NamedTuple):
    name: str
    # The job's own, not a copy, so that changing it changes the job. Otherwise see `write_back`.
    template: Json
    count: int  # type: ignore[assignment]
    min_count: int | None = None  # Needs `Adapter.set_count`.
    # The labels that give a pod its rank, for the Workload's `topologyRequest`.
    index_label: str = ""
    subgroup_label: str = ""
    subgroups: int = 0
    late: bool = False  # Its pods are created only once those of another pod set run.


class Progress(NamedTuple):
    """What the job's controller says."""

    active: bool = False  # It has pods.
    ready: bool = False  # They are all ready, or have succeeded.
    ending: Ending | None = None  # SUCCEEDED or FAILED.
    message: str = ""  # About its ending.
    reclaimable: Mapping[str, int] = {}  # Pods that it will not run again, by pod set.


class Adapter(NamedTuple):
    framework: str  # Its name in Kueue's `integrations.frameworks`.
    kind: Kind
    suspend: tuple[str, ...]  # The path of the flag.
    pod_sets: Callable[[Json, Find], Sequence[PodSet]]  # In a fixed order.
    progress: Callable[[Json], Progress]

    # The rest is optional.
    versions: tuple[str, ...] = ()  # Other apiVersions that the functions can read.
    reads: tuple[Kind, ...] = ()  # What `pod_sets` may find. Of kinds of job, only its children.
    exempt: Callable[[Json], bool] | None = None  # Whether it needs no quota, whatever its labels.
    # The job's own field for a PriorityClass. Where it gives "", the templates' counts.
    priority_class: Callable[[Json], str] | None = None
    # For templates that are not the job's own. It gets the job, its pod sets with the changed
    # templates, and what was added to each, by name. To restore the job, that is empty.
    write_back: Callable[[Json, Sequence[PodSet], Mapping[str, Additions]], None] | None = None
    set_count: Callable[[Json, str, int], None] | None = None  # Of the pod set with that name.
    elastic: bool = False  # Whether its counts may change while it runs.
    prebuilt: bool = True  # Whether it may name a Workload that somebody else has made.
    generated_labels: tuple[str, ...] = ()  # Of templates. They are no part of a Workload.
    # Its own defaults and refusals, for managed jobs. `check` gets the job and, on an update, the
    # one before it, and raises `Refusal`.
    default: Callable[[Json], None] | None = None
    check: Callable[[Json, Json | None], None] | None = None

    # A stop is always two writes or more: the flag, and then the templates.
    starts_in_two_writes: bool = False  # Likewise a start: the templates, and then the flag.
    locked_while_active: bool = False  # Its templates cannot be restored until its pods are gone,
    locking_status: tuple[str, ...] = ()  # or while its status has these fields, which we clear.

    def is_suspended(self, job: Json) -> bool:
        part = job
        for name in self.suspend[:-1]:
            part = part.get(name) or {}
        return part.get(self.suspend[-1]) is True

    def set_suspended(self, job: Json, suspended: bool) -> None:
        part = job
        for name in self.suspend[:-1]:
            part[name] = part.get(name) or {}
            part = part[name]
        part[self.suspend[-1]] = suspended


def true_condition(job: Json, kind: str) -> Json | None:
    conditions = (job.get("status") or {}).get("conditions") or ()
    return next((c for c in conditions if (c["type"], c["status"]) == (kind, "True")), None)


def with_ending(progress: Progress, job: Json, success: str) -> Progress:
    """For a job that ends with a condition: the one named, or `Failed`."""
    for kind, ending in ((success, Ending.SUCCEEDED), ("Failed", Ending.FAILED)):
        if condition := true_condition(job, kind):
            return progress._replace(ending=ending, message=condition.get("message", ""))
    return progress
