"""The part of a cluster, and of the work in it, that is Reckon's. The rest is somebody else's."""

from enum import StrEnum

from reckon.events.values import Requirement, Value


class Duty(StrEnum):
    PLACE = "place"  # Pods and their groups.
    ADMIT = "admit"  # Tickets, the jobs that wait for them, and quota queues.
    OPERATE = "operate"  # Batch jobs and what makes them, commands, and share queues.


# Every pod's turn asks, and Python 3.11 is slow to look a member up in its enum.
_PLACE, _ADMIT, _OPERATE = Duty


class Scope(Value, frozen=True):
    """A selector without requirements selects everything."""

    namespaces: tuple[Requirement, ...] = ()
    nodes: tuple[Requirement, ...] = ()
    duties: tuple[Duty, ...] = tuple(Duty)

    @property
    def whole(self) -> bool:
        return not (self.namespaces or self.nodes) and len(self.duties) == len(Duty)

    @property
    def places(self) -> bool:
        return _PLACE in self.duties

    @property
    def admits(self) -> bool:
        return _ADMIT in self.duties

    @property
    def operates(self) -> bool:
        return _OPERATE in self.duties
