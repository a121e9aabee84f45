"""The brakes that hold a cluster back, and how much of its eviction cap has been used."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from reckon.events.incidents import GAP_BRAKE, BrakeSeen, BrakeTripped, Gap, Pause
from reckon.events.observations import Applied, Outcome, Seen
from reckon.events.steps import Step
from reckon.events.values import Value
from reckon.projections.lifecycles.docket import Tracker

if TYPE_CHECKING:
    from reckon.projections.cluster import Cluster


class Spending(Value, frozen=True):
    time_ms: int
    pods: int


class LastGap(Value, frozen=True):
    gap: Gap
    time_ms: int
    answered: bool = False  # The cluster has been listed since, and its brake has been tripped.


class Brakes(Tracker):
    """A tracker of the docket."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self.objects: dict[str, BrakeSeen] = {}
        self.trips: dict[str, BrakeTripped] = {}  # By name, until their objects stand for them.
        self.of_hub: BrakeSeen | None = None
        self.spent: deque[Spending] = deque()
        self.last_gap: LastGap | None = None

    def standing(self) -> list[BrakeSeen]:
        """The strongest first. One that is only tripped has no UID."""
        tripped = (BrakeSeen("", n, Pause.EVICTIONS, t.reason) for n, t in self.trips.items())
        found = [*self.objects.values(), *tripped, *filter(None, [self.of_hub])]
        return sorted(found, key=lambda each: (each.pause is not Pause.ALL, each.name, each.uid))

    @property
    def strongest(self) -> BrakeSeen | None:
        return self.standing()[0] if self.objects or self.trips or self.of_hub else None

    @property
    def all_paused(self) -> bool:
        return (brake := self.strongest) is not None and brake.pause is Pause.ALL

    @property
    def fresh_gap(self) -> Gap | None:
        return self.last_gap.gap if self.last_gap and not self.last_gap.answered else None

    @property
    def next_lapse_ms(self) -> int | None:
        return min((each.lapses_ms for each in self.trips.values()), default=None)

    def used(self) -> int:
        """The running pods that were ended within the cap's interval."""
        now = self._cluster.now
        since_ms = now.time_ms - now.settings.eviction_cap.interval_ms
        return sum(each.pods for each in self.spent if each.time_ms > since_ms)

    def cap(self) -> int | None:
        """Those that were ended still count as running, or the cap would shrink as it is used."""
        cluster, cap = self._cluster, self._cluster.now.settings.eviction_cap
        if not cap.percent:
            return cap.pods or None
        names, admits = cluster.now.settings.placed_names, cluster.now.settings.scope.admits
        ours = (
            each.active
            for each in cluster.workloads.values()
            if cluster.scope.has_namespace(each.namespace)
            if (admits and each.ticket)
            or any(pod.seen.scheduler in names for pod in each.members.values())
        )
        return max(cap.pods, (sum(ours) + self.used()) * cap.percent // 100)

    def spend(self, pods: int) -> None:
        now, spent = self._cluster.now, self.spent
        while spent and spent[0].time_ms <= now.time_ms - now.settings.eviction_cap.interval_ms:
            spent.popleft()
        if spent and spent[-1].time_ms == now.time_ms:
            pods += spent.pop().pods
        spent.append(Spending(now.time_ms, pods))

    def inherit(self, of_hub: BrakeSeen | None) -> None:
        if of_hub != self.of_hub:
            with self._changing():
                self.of_hub = of_hub

    def lapse(self, now_ms: int) -> None:
        """Like an alarm, it does the same in whichever round it is first called."""
        if self.trips:
            with self._changing():
                self.trips = {name: t for name, t in self.trips.items() if t.lapses_ms > now_ms}

    def follow(self, old: Seen | None, new: Seen | None) -> None:
        if isinstance(new, BrakeSeen):
            with self._changing():
                self.objects[new.uid] = new
        elif isinstance(old, BrakeSeen):
            with self._changing():
                del self.objects[old.uid]

    def decided(self, step: Step) -> None:
        if isinstance(step, BrakeTripped):
            self.trips[step.subject] = step
            self.spent.clear()  # Whoever resumes has looked, and grants a whole cap again.
            if step.subject == GAP_BRAKE and self.last_gap:
                self.last_gap = LastGap(self.last_gap.gap, self.last_gap.time_ms, answered=True)

    def answered(self, step: Step, outcome: Outcome) -> None:
        if isinstance(step, BrakeTripped) and isinstance(outcome, Applied):
            with self._changing():
                self.trips.pop(step.subject, None)

    def reconsider(self) -> None:
        """A cap that has tripped stays so, whatever the settings become."""

    @contextmanager
    def _changing(self) -> Iterator[None]:
        """Nothing records whom a brake has held back, so everybody has a turn when it gives way."""
        before = _gist(self.strongest)
        yield
        if before and before != _gist(self.strongest):
            cluster = self._cluster
            for key in cluster.workloads:
                cluster.agenda.touch(key)
            cluster.docket.touched.update(cluster.objects, cluster.pod_jobs.parties)
            cluster.federation.touch_guests([cluster])
            if cluster.hub:
                cluster.hub.agenda.reshaped = True


def _gist(brake: BrakeSeen | None) -> tuple[Pause, str, str] | None:
    return (brake.pause, brake.name, brake.reason) if brake else None


def wording(brake: BrakeSeen) -> str:
    """To follow "but", or to begin a sentence with."""
    what = "scheduling is" if brake.pause is Pause.ALL else "evictions are"
    reason = f": {brake.reason.rstrip('.')}" if brake.reason else ""
    return f"{what} paused by Brake {brake.name}{reason}"
