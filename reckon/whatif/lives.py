"""What became of each recorded pod, and which pod took its place.

A pod that a controller made to replace another is no arrival: it comes only if, and when, the
other stops. And a run that was cut short says little of how long the work takes; its last try does.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto

from msgspec.structs import replace

from reckon.events.observations import ENDED_PHASES, Grouping, PodPhase, PodSeen
from reckon.projections.federation.tickets import without_attempt

# A vacancy is looked for among so many of a controller's oldest.
MOST_CANDIDATES = 256


class Fate(Enum):
    UNSEEN = auto()  # It had not stopped when the record ends.
    ENDED = auto()  # By itself.
    EVICTED = auto()  # As a result of scheduling, or with its node.
    DELETED = auto()  # By somebody else.


@dataclass(eq=False)
class Life:
    first: PodSeen
    born_ms: int
    last: PodSeen
    fate: Fate = Fate.UNSEEN
    bound_ms: int | None = None
    running_ms: int | None = None
    ungated_ms: int | None = None
    stopped_ms: int | None = None  # When it ended, or was told to.
    over_ms: int | None = None  # When it ended, or went.
    gone_ms: int | None = None
    run_ms: int | None = None  # If it was seen to end by itself.
    lag_ms: int = 0  # How long after its ticket's admission its operator made it.
    edits: list[tuple[int, PodSeen, PodSeen]] = field(default_factory=list)  # When, from, to.
    successor: "Life | None" = None
    # The rest is for one that is a successor.
    follows: bool = False
    delay_ms: int = 0
    awaits_end: bool = False  # Its delay counts from `over_ms`, and not from `stopped_ms`.

    @property
    def final(self) -> "Life":
        """The last try at the same work."""
        life = self
        while life.fate is Fate.EVICTED and life.successor:
            life = life.successor
        return life

    @property
    def exit_code(self) -> int:
        if self.run_ms is None or self.last.phase is not PodPhase.FAILED:
            return 0
        return (self.last.batch and self.last.batch.exit_code) or 1

    def start_ms(self, end_ms: int) -> int:
        """How long it took from its binding to run: at least as long as it was seen not to."""
        if self.bound_ms is None or (self.running_ms is None and self.run_ms is not None):
            return 0
        if self.running_ms is None:
            waited_ms = (self.stopped_ms or end_ms) - self.bound_ms
            return waited_ms + 1 if waited_ms > 0 else 0
        return self.running_ms - self.bound_ms

    def lasted_ms(self, end_ms: int) -> int:
        over_ms = end_ms if self.over_ms is None else self.over_ms
        return 0 if self.bound_ms is None else over_ms - self.bound_ms


def family(pod: PodSeen) -> Hashable | None:
    """The pods among which one may replace another."""
    if pod.membership.grouping is Grouping.TICKET and not pod.queued:
        return pod.namespace, pod.membership.group
    return pod.controller.uid if pod.controller else None


def guest_of(pod: PodSeen) -> str:
    """For a pod of a hub's job: a name that is the same in every member and attempt."""
    member = pod.membership
    return without_attempt(member.group) if member.grouping is Grouping.TICKET else ""


def peers(pod: PodSeen) -> Hashable:
    """The pods that may be taken to run for as long as each other."""
    member = pod.membership
    return pod.namespace, guest_of(pod) or member.group or family(pod) or pod.uid, member.role


def _edited(before: PodSeen, after: PodSeen) -> PodSeen:
    """With a user's changes alone. What comes with a lifted gate or a binding is Reckon's."""
    if (before.gates, before.node) != (after.gates, after.node):
        return before
    queued = before.queued and after.queued and replace(before.queued, terms=after.queued.terms)
    return replace(
        before,
        labels=after.labels,
        constraints=after.constraints,
        requests=after.requests,
        queued=queued or before.queued,
    )


class Lives:
    def __init__(self) -> None:
        self.by_uid: dict[str, Life] = {}
        self._vacancies: defaultdict[Hashable, list[Life]] = defaultdict(list)
        self.longest_ms: dict[Hashable, int] = {}  # The clusters of a federation share it.

    def __iter__(self) -> Iterator[Life]:
        return iter(self.by_uid.values())

    def stands(self, pod: PodSeen, now_ms: int) -> None:
        """One that is there at the fork. If it has stopped, its successor comes when it came."""
        life = self.by_uid[pod.uid] = Life(pod, now_ms, pod)
        life.bound_ms = min(pod.bound_ms, now_ms) if pod.node else None
        if pod.phase is PodPhase.RUNNING:
            life.running_ms = life.bound_ms
        if pod.phase in ENDED_PHASES:
            life.fate, life.stopped_ms, life.over_ms = Fate.ENDED, now_ms, now_ms
        elif pod.terminating:
            life.fate, life.stopped_ms = Fate.EVICTED, now_ms

    def begins(self, pod: PodSeen, now_ms: int) -> None:
        life = self.by_uid[pod.uid] = Life(pod, now_ms, pod)
        if before := self._vacancy(pod):
            assert before.stopped_ms is not None
            before.successor, life.follows = life, True
            life.awaits_end = before.over_ms is not None
            life.delay_ms = now_ms - (before.over_ms or before.stopped_ms)

    def moves(self, pod: PodSeen, now_ms: int, told: Fate) -> None:
        """`told` is its fate, should it turn out to have been told to stop."""
        life = self.by_uid[pod.uid]
        if life.last.gates and not pod.gates:
            life.ungated_ms = now_ms
        if (edited := _edited(life.last, pod)) != life.last:
            life.edits.append((now_ms, life.last, edited))
        life.last = pod
        if pod.node and life.bound_ms is None:
            life.bound_ms = now_ms
        if pod.phase is PodPhase.RUNNING and life.running_ms is None:
            life.running_ms = now_ms
        if pod.terminating:
            self._stop(life, now_ms, told)
        if pod.phase in ENDED_PHASES and life.over_ms is None:
            life.over_ms = now_ms
            if life.fate is Fate.UNSEEN or pod.phase is PodPhase.SUCCEEDED:
                self._ran(life)
            self._stop(life, now_ms, Fate.ENDED)

    def goes(self, uid: str, now_ms: int, told: Fate) -> None:
        life = self.by_uid[uid]
        life.gone_ms = now_ms
        self._stop(life, now_ms, told)
        if life.over_ms is None:
            life.over_ms = now_ms

    def run_ms(self, life: Life, end_ms: int) -> int | None:
        """How long its work takes if nothing stops it. None is for ever."""
        if life.run_ms is not None:
            return life.run_ms
        known_ms, lasted_ms = life.final.run_ms, life.lasted_ms(end_ms)
        if known_ms is not None:
            return max(known_ms, lasted_ms + 1)
        usual_ms = self.usual_ms(life.first)
        return (
            usual_ms
            if usual_ms and usual_ms > max(lasted_ms, life.final.lasted_ms(end_ms))
            else None
        )

    def usual_ms(self, pod: PodSeen) -> int | None:
        return self.longest_ms.get(peers(pod))

    def _stop(self, life: Life, now_ms: int, fate: Fate) -> None:
        if life.fate is Fate.UNSEEN:
            life.fate, life.stopped_ms = fate, now_ms
            if fate is Fate.ENDED and life.over_ms is None:  # Its operator saw that it was done.
                life.over_ms = now_ms
                self._ran(life)
            if (key := family(life.first)) is not None:
                self._vacancies[key].append(life)

    def _ran(self, life: Life) -> None:
        life.run_ms = life.lasted_ms(0)
        if not life.exit_code:
            key = peers(life.first)
            self.longest_ms[key] = max(life.run_ms, self.longest_ms.get(key, 0))

    def _vacancy(self, pod: PodSeen) -> Life | None:
        """That of its own name, else that of work which is still to be done, else the oldest."""
        vacant = self._vacancies.get(family(pod), [])
        alike = (
            e for e in vacant[:MOST_CANDIDATES] if e.first.membership.role == pod.membership.role
        )
        found = min(
            alike,
            key=lambda e: (e.first.name != pod.name, e.fate is not Fate.EVICTED),
            default=None,
        )
        if found:
            vacant.remove(found)
        return found
