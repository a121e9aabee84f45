"""The end of an eviction that gave notice. That eviction stays open until this step closes it."""

from enum import StrEnum

from reckon.events.observations import DecisionId
from reckon.events.steps import Step
from reckon.events.values import Ref


class NoticeEnd(StrEnum):
    HEEDED = "heeded"  # The pods that were asked have stopped, so the rest go too.
    EXPIRED = "expired"
    WITHDRAWN = "withdrawn"  # Nobody waits for their room any more, and they run on.


class NoticeEnded(Step, frozen=True):
    workload: str
    eviction: DecisionId
    ending: NoticeEnd
    pods: tuple[Ref, ...]
