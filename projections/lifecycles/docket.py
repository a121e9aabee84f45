"""Which lifecycles may have a step to take. A `Tracker` keeps the state of one kind of them."""

import heapq
from collections.abc import Sequence
from enum import IntEnum

from reckon.events.observations import Applied, Grouping, Outcome, PodSeen, Seen
from reckon.events.steps import Step
from reckon.projections.workloads import Setback, set_back

# A round has at most so many steps, apart from its other decisions.
MOST_STEPS = 500
_TICKET = Grouping.TICKET


class Pods(IntEnum):
    NONE = 0
    OF_JOBS = 1  # Those that are part of a job or a ticket.
    ALL = 2


class Tracker:
    """It is told of everything, picks out what is its own, and touches the subjects concerned."""

    hears_of = Pods.NONE  # And of no other pods, since most events are of those.

    def follow(self, old: Seen | None, new: Seen | None) -> None:
        """An object has come, changed or gone, and the rest of the state has taken that in."""

    def decided(self, step: Step) -> None:
        """A step has been decided, and is still to be carried out."""

    def answered(self, step: Step, outcome: Outcome) -> None:
        """A step has taken effect, failed or been superseded."""

    def reconsider(self) -> None:
        """The settings have changed."""


class Docket:
    def __init__(self) -> None:
        self.trackers: list[Tracker] = []
        self._of_job_pods: list[Tracker] = []
        self._of_all_pods: list[Tracker] = []
        self.touched: set[str] = set()
        self.setbacks: dict[str, Setback] = {}
        self.alarms: list[tuple[int, str]] = []
        self._alarms_set: set[tuple[int, str]] = set()

    @property
    def next_alarm_ms(self) -> int | None:
        return self.alarms[0][0] if self.alarms else None

    def add(self, *trackers: Tracker) -> None:
        self.trackers += trackers
        self._of_job_pods += (each for each in trackers if each.hears_of >= Pods.OF_JOBS)
        self._of_all_pods += (each for each in trackers if each.hears_of is Pods.ALL)

    def touch(self, subject: str) -> None:
        self.touched.add(subject)

    def set_alarm(self, time_ms: int, subject: str) -> None:
        if (time_ms, subject) not in self._alarms_set:
            self._alarms_set.add((time_ms, subject))
            heapq.heappush(self.alarms, (time_ms, subject))

    def drop_alarms(self) -> None:
        self.alarms, self._alarms_set = [], set()

    def ring_alarms(self, now_ms: int) -> None:
        while self.alarms and self.alarms[0][0] <= now_ms:
            self._alarms_set.remove(alarm := heapq.heappop(self.alarms))
            self.touch(alarm[1])

    def follow(self, old: Seen | None, new: Seen | None) -> None:
        if old and new is None:
            self.setbacks.pop(old.uid, None)
        if not isinstance(new or old, PodSeen):
            trackers = self.trackers
        else:
            trackers = self._of_job_pods if _of_job(old) or _of_job(new) else self._of_all_pods
        for tracker in trackers:
            tracker.follow(old, new)

    def clear(self, steps: Sequence[Step]) -> None:
        """A round has dealt with them all or, if it took all the steps it may, up to the last."""
        last = steps[-1].subject if len(steps) >= MOST_STEPS else None
        self.touched = {each for each in self.touched if last is not None and each > last}

    def decided(self, step: Step) -> None:
        for tracker in self.trackers:
            tracker.decided(step)

    def answered(self, step: Step, outcome: Outcome, now_ms: int) -> None:
        earlier = self.setbacks.pop(step.subject, None)
        if not isinstance(outcome, Applied):
            self.setbacks[step.subject] = setback = set_back(earlier, outcome, now_ms)
            self.set_alarm(setback.retry_ms, step.subject)
        self.touch(step.subject)
        for tracker in self.trackers:
            tracker.answered(step, outcome)


def _of_job(seen: Seen | None) -> bool:
    return isinstance(seen, PodSeen) and bool(
        seen.batch or seen.queued or seen.membership.grouping is _TICKET
    )
