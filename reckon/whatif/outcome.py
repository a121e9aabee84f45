"""Measuring a stretch of a log: who waited, ran and was evicted, and on how much of the cluster.

It goes by what was observed, so it measures another scheduler's work in a shadow log as well.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple

from reckon.events.decisions import Evicted
from reckon.events.devices import AllocatedDevice, ClaimSeen, SliceSeen, to_nanos
from reckon.events.notices import NoticeEnd, NoticeEnded
from reckon.events.observations import (
    Gone,
    Grouping,
    GroupPhase,
    GroupSeen,
    NodeSeen,
    PodSeen,
    Seen,
)
from reckon.events.queues import LocalQueueSeen
from reckon.events.workloads import WorkloadSeen
from reckon.projections.tickets import ticket_key
from reckon.projections.workloads import group_key
from reckon.whatif.fork import Fork, Frame
from reckon.whatif.lives import OVER

Amounts = Mapping[str, float]


class Fact(NamedTuple):
    """Two runs with the same facts were scheduled alike."""

    time_ms: int
    what: str
    where: str = ""

    @property
    def text(self) -> str:
        return f"{self.what} {self.where}".rstrip()


class Meter:
    """Amounts that are held, added up over time."""

    def __init__(self) -> None:
        self._held: defaultdict[str, float] = defaultdict(float)
        self._total_ms: defaultdict[str, float] = defaultdict(float)
        self._since_ms = 0

    def add(self, amounts: Amounts, sign: int, now_ms: int) -> None:
        self.read(now_ms)
        for name, amount in amounts.items():
            self._held[name] += sign * amount

    def read(self, now_ms: int) -> Amounts:
        for name, amount in self._held.items():
            self._total_ms[name] += amount * (now_ms - self._since_ms)
        self._since_ms = now_ms
        return self._total_ms


@dataclass
class Work:
    """A ticket, a group or a lone pod. It waits while it wants to run and no part of it does."""

    since_ms: int
    queue: str = ""
    wanting: int = 0
    running: int = 0
    declared: int = 0  # A group wants to run before it has pods.
    waited_ms: int = 0
    ran_ms: int = 0
    started: bool = False
    evictions: int = 0
    use: Meter = field(default_factory=Meter)

    @property
    def waits(self) -> bool:
        return not self.running and bool(self.wanting or (self.declared and not self.started))

    def advance(self, now_ms: int) -> None:
        self.waited_ms += (now_ms - self.since_ms) * self.waits
        self.ran_ms += (now_ms - self.since_ms) * bool(self.running)
        self.since_ms = now_ms


class Outcome:
    def __init__(self, fork: Fork, objects: Iterable[Seen]) -> None:
        """`objects` are those that the log held at the fork: none, if it begins there."""
        self.works: dict[str, Work] = {}
        self.capacity = Meter()
        self.facts: list[Fact] = []
        self.now_ms = fork.time_ms
        self._known = dict(fork.objects)  # What was so at the fork is no fact of this run.
        self._present: dict[str, Seen] = {}
        self._local_queues: dict[tuple[str, str], str] = {}
        self._sizes: dict[tuple[str, str, str], dict[str, int]] = {}
        self._charged: dict[str, tuple[Work, Amounts]] = {}  # By claim.
        self._observe(list(objects))

    def read(self, frames: Iterable[Frame]) -> "Outcome":
        for round, observations, decisions in frames:
            self.now_ms = max(self.now_ms, round.time_ms)
            self._observe([each for each in observations if isinstance(each, Seen | Gone)])
            for each in decisions:
                if isinstance(each, Evicted) and not round.advisory:
                    self._note_eviction(each)
                elif isinstance(each, NoticeEnded) and each.ending is NoticeEnd.WITHDRAWN:
                    work = self._work(each.workload)
                    work.evictions = max(0, work.evictions - 1)
        self.facts.sort()
        return self

    def _observe(self, events: list[Seen | Gone]) -> None:
        """Claims come last: they are charged to their pods, for a part of their devices."""
        for event in sorted(events, key=self._rank):
            if before := self._present.pop(event.uid, None):
                self._count(before, -1)
            if not isinstance(event, Gone):
                self._note(self._known.get(event.uid), event)
                self._present[event.uid] = self._known[event.uid] = event
                self._count(event, 1)

    def _rank(self, event: Seen | Gone) -> tuple[bool, bool]:
        seen = self._known.get(event.uid) if isinstance(event, Gone) else event
        is_claim = isinstance(seen, ClaimSeen) or seen is None
        return is_claim, not isinstance(seen, LocalQueueSeen)

    def _work(self, key: str) -> Work:
        work = self.works.setdefault(key, Work(self.now_ms))
        work.advance(self.now_ms)
        return work

    def _count(self, seen: Seen, sign: int) -> None:
        match seen:
            case PodSeen() if seen.phase not in OVER:
                work = self._work(_key(seen))
                work.queue = work.queue or seen.membership.queue
                if seen.node:
                    self._run(work, seen.requests, sign)
                elif not seen.terminating:
                    work.wanting += sign
            case WorkloadSeen():
                self._count_ticket(seen, sign)
            case GroupSeen():
                work = self._work(group_key(seen.namespace, seen.name))
                work.queue = seen.queue
                phase = seen.progress.phase if seen.progress else GroupPhase.PENDING
                work.declared += sign * (phase in (GroupPhase.PENDING, GroupPhase.ADMITTED))
            case ClaimSeen():
                self._count_claim(seen, sign)
            case NodeSeen():
                self.capacity.add(seen.allocatable, sign, self.now_ms)
            case SliceSeen():
                self.capacity.add({seen.driver: len(seen.devices)}, sign, self.now_ms)
                for device in (each for each in seen.devices if each.shareable):
                    sizes = {each.name: to_nanos(each.value) for each in device.capacities}
                    self._sizes[seen.driver, seen.pool, device.name] = sizes
            case LocalQueueSeen():
                self._local_queues[seen.namespace, seen.name] = seen.queue

    def _run(self, work: Work, amounts: Amounts, sign: int) -> None:
        work.running += sign
        work.started = True
        work.use.add(amounts, sign, self.now_ms)

    def _count_ticket(self, ticket: WorkloadSeen, sign: int) -> None:
        work, admission = self._work(ticket_key(ticket.namespace, ticket.name)), ticket.admission
        named = self._local_queues.get((ticket.namespace, ticket.queue), ticket.queue)
        work.queue = admission.queue if admission else named
        if ticket.finished:
            return
        work.wanting += sign * (ticket.active and not ticket.deleting)
        if admission and ticket.admitted and not ticket.owner:
            usage = sum((Counter(each.usage) for each in admission.assignments), Counter[str]())
            self._run(work, usage, sign)

    def _count_claim(self, claim: ClaimSeen, sign: int) -> None:
        if sign < 0:
            if charged := self._charged.pop(claim.uid, None):
                charged[0].use.add(charged[1], -1, self.now_ms)
            return
        user = self._known.get(claim.reserved_for[0].uid) if claim.reserved_for else None
        if claim.allocation and isinstance(user, PodSeen | GroupSeen):
            amounts: defaultdict[str, float] = defaultdict(float)
            for device in claim.allocation.devices:
                amounts[device.driver] += self._share(device)
            key = _key(user) if isinstance(user, PodSeen) else group_key(user.namespace, user.name)
            work = self._work(key)
            work.use.add(amounts, 1, self.now_ms)
            self._charged[claim.uid] = work, amounts

    def _share(self, device: AllocatedDevice) -> float:
        if device.admin_access or not device.share_id:
            return float(not device.admin_access)
        sizes = self._sizes.get((device.driver, device.pool, device.device), {})
        parts = (
            Fraction(to_nanos(c.value), sizes[c.name]) for c in device.consumed if sizes.get(c.name)
        )
        return float(max(parts, default=0))

    def _note(self, before: Seen | None, seen: Seen) -> None:
        match seen, before:
            case PodSeen(), _ if seen.node and not getattr(before, "node", ""):
                self._fact(f"pod {seen.namespace}/{seen.name} is bound", f"to {seen.node}")
            case WorkloadSeen(admitted=True, admission=granted), _ if granted and not getattr(
                before, "admitted", False
            ):
                flavors = sorted({name for a in granted.assignments for name in a.flavors.values()})
                what = f"Workload {seen.namespace}/{seen.name} is admitted"
                self._fact(what, f"in {', '.join(flavors)}")
            case ClaimSeen(allocation=given), _ if given and given != getattr(
                before, "allocation", None
            ):
                devices = ", ".join(f"{each.pool}/{each.device}" for each in given.devices)
                self._fact(f"claim {seen.namespace}/{seen.name} gets", devices)

    def _note_eviction(self, eviction: Evicted) -> None:
        pods = [
            pod for ref in eviction.pods if isinstance(pod := self._known.get(ref.uid), PodSeen)
        ]
        self._work(_key(pods[0]) if pods else eviction.workload).evictions += 1
        for ref in eviction.pods or filter(None, [eviction.ticket]):
            self._fact(f"{ref.namespace}/{ref.name} is evicted ({eviction.ground})")

    def _fact(self, what: str, where: str = "") -> None:
        self.facts.append(Fact(self.now_ms, what, where))


def _key(pod: PodSeen) -> str:
    member = pod.membership
    if member.grouping is Grouping.ALONE:
        return pod.uid
    key = ticket_key if member.grouping is Grouping.TICKET else group_key
    return key(pod.namespace, member.group)
