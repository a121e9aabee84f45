"""What the scheduler decided: the events of the `decided` stream.

One record is one round: a `Round`, then its decisions. A decision names all that it acts on,
so that a connector can be killed anywhere and carry on from the open ones.
"""

from enum import StrEnum

from reckon.events.devices import ClaimGrant
from reckon.events.observations import GroupProgress, Minimum, Owner
from reckon.events.reasons import Reason
from reckon.events.settings import Settings
from reckon.events.values import Resources, Value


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


class Ref(Value, frozen=True):
    """A namespaced object."""

    uid: str
    namespace: str
    name: str


class Admitted(Value, frozen=True):
    """The group's minimum resources are there and set aside, so its pods may be created."""

    cluster: str
    workload: str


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


class Placed(Value, frozen=True):
    """Bind all of these pods, or none."""

    cluster: str
    workload: str
    purpose: Purpose
    placements: tuple[Placement, ...]
    group: Ref | None = None
    minimum: Minimum | None = None  # What the group asked for, to confirm before the first bind.


class Waiting(Value, frozen=True):
    """These pods have a new reason to wait. With `whole`, it is their workload's reason too."""

    cluster: str
    workload: str
    reason: Reason
    pods: tuple[Ref, ...]
    whole: bool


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


Decision = Admitted | Placed | Waiting | Reported | GroupRequested | Released
