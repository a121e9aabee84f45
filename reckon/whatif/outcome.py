"""Measuring a stretch of a log: who waited, ran and was evicted, and on how much of the cluster.

It goes by what was observed, so it measures another scheduler's work in a shadow log as well.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import NamedTuple

from reckon.audit.past import is_echo
from reckon.events.batch import BatchJobSeen
from reckon.events.decisions import Decision, Dispatched, Evicted, Recalled, Vacated
from reckon.events.devices import AllocatedDevice, ClaimSeen, SliceSeen, to_nanos
from reckon.events.federation import Proof, Recall
from reckon.events.jobs import JobSeen
from reckon.events.notices import NoticeEnd, NoticeEnded
from reckon.events.observations import (
    ENDED_PHASES,
    Gone,
    Grouping,
    GroupPhase,
    GroupSeen,
    NodeSeen,
    PodSeen,
    Seen,
)
from reckon.events.queues import DEFAULT_QUEUE, LocalQueueSeen
from reckon.events.workloads import WorkloadSeen
from reckon.projections.federation.jobs import AnyJob, has_ended, is_deleting, is_suspended
from reckon.projections.federation.tickets import ticket_name, without_attempt
from reckon.projections.tickets import ticket_key
from reckon.projections.workloads import group_key
from reckon.whatif.fork import Fork, Frame

Amounts = Mapping[str, float]
_TICKETS = ticket_key("", "").partition("/")[0]
_INTERRUPTIONS = Recall.DRAINED, Recall.FENCED, Recall.SILENT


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
    """Of all the clusters that were forked. A hub's job is one work, wherever its pods are."""

    def __init__(self, fork: Fork, *, remembers: bool, lost: Collection[str] = ()) -> None:
        """Unless it `remembers` the objects of the fork, the log that it reads begins there."""
        self.works: dict[str, Work] = {}
        self.capacity = Meter()
        self.facts: list[Fact] = []
        self.now_ms = fork.time_ms
        self._fork = fork
        forks = [fork, *(fork.of_member(name) for name in fork.members if name not in lost)]
        self._parts = {each.cluster: _Part(self, each) for each in forks}
        for each in forks if remembers else ():
            self._parts[each.cluster].observe(list(each.objects.values()))

    def read(self, rounds: Iterable[dict[str, Frame]]) -> "Outcome":
        for frames in rounds:
            for name, (round, observations, decisions) in frames.items():
                if name not in self._parts:
                    new = replace(self._fork, cluster=name, objects={}, member=True)
                    self._parts[name] = _Part(self, new)
                self.now_ms, part = max(self.now_ms, round.time_ms), self._parts[name]
                part.observe([each for each in observations if isinstance(each, Seen | Gone)])
                for decision in () if round.advisory else decisions:
                    part.decide(decision)
        self.facts.sort()
        return self


class _Part:
    def __init__(self, whole: Outcome, fork: Fork) -> None:
        self._whole = whole
        self._member = fork.cluster if fork.member else ""
        self._known = dict(fork.objects)  # What was so at the fork is no fact of this run.
        self._present: dict[str, Seen] = {}
        self._local_queues: dict[tuple[str, str], str] = {}
        self._sizes: dict[tuple[str, str, str], dict[str, int]] = {}
        self._charged: dict[str, tuple[Work, Amounts]] = {}  # By claim.

    @property
    def now_ms(self) -> int:
        return self._whole.now_ms

    def decide(self, decision: Decision) -> None:
        match decision:
            case Evicted() if not is_echo(decision):
                self._note_eviction(decision)
            case NoticeEnded(ending=NoticeEnd.WITHDRAWN):
                work = self._work(self._own(decision.workload))
                work.evictions = max(0, work.evictions - 1)
            case Dispatched() if decision.guest.admission:
                job = decision.origin.ref
                self._fact(f"job {job.namespace}/{job.name} is dispatched")
            case Recalled() if decision.cause in _INTERRUPTIONS:
                self._work(self._own(decision.workload)).evictions += 1
            case Vacated(proof=Proof.FENCED | Proof.TIMED_OUT):
                self._write_off(self._own(decision.workload))

    def _write_off(self, key: str) -> None:
        """Nobody will see these pods end, and whatever they still do is in vain."""
        pods = {
            u for u, e in self._present.items() if isinstance(e, PodSeen) and self._key(e) == key
        }
        work = self._work(key)
        claims = {uid for uid, (user, _) in self._charged.items() if user is work}
        self.observe([Gone(uid) for uid in sorted(pods | claims)])

    def _own(self, key: str) -> str:
        """Namesakes in two clusters are two works, unless they are of one job of the hub's."""
        if not self._member:
            return key
        place, _, name = key.partition("/")
        stem = without_attempt(name) if key.startswith(_TICKETS) else ""
        return f"{place}/{stem}" if stem else f"{self._member} {key}"

    def _key(self, pod: PodSeen) -> str:
        return self._own(_key(pod))

    def observe(self, events: list[Seen | Gone]) -> None:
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
        return is_claim, not isinstance(seen, LocalQueueSeen | AnyJob)

    def _work(self, key: str) -> Work:
        work = self._whole.works.setdefault(key, Work(self.now_ms))
        work.advance(self.now_ms)
        return work

    def _count(self, seen: Seen, sign: int) -> None:
        match seen:
            case PodSeen() if seen.phase not in ENDED_PHASES:
                work = self._work(self._key(seen))
                work.queue = work.queue or seen.membership.queue
                if seen.node:
                    self._run(work, seen.requests, sign)
                elif not seen.terminating:
                    work.wanting += sign
            case WorkloadSeen():
                self._count_ticket(seen, sign)
            case JobSeen(queue="") | BatchJobSeen() if seen.route:
                work = self._work(_errand_key(seen))
                work.queue = seen.route.share_queue or DEFAULT_QUEUE
                work.wanting += sign * (
                    not (has_ended(seen) or is_deleting(seen) or is_suspended(seen))
                )
            case GroupSeen():
                work = self._work(self._own(group_key(seen.namespace, seen.name)))
                work.queue = seen.queue
                phase = seen.progress.phase if seen.progress else GroupPhase.PENDING
                work.declared += sign * (phase in (GroupPhase.PENDING, GroupPhase.ADMITTED))
            case ClaimSeen():
                self._count_claim(seen, sign)
            case NodeSeen():
                self._whole.capacity.add(seen.allocatable, sign, self.now_ms)
            case SliceSeen():
                self._whole.capacity.add({seen.driver: len(seen.devices)}, sign, self.now_ms)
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
        key = self._own(ticket_key(ticket.namespace, ticket.name))
        job = self._known.get(ticket.owner.uid) if ticket.owner else None
        if isinstance(job, JobSeen) and job.route:
            key = _errand_key(job)
        work, admission = self._work(key), ticket.admission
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
            work = self._work(self._own(key))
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
        self._work(self._own(_key(pods[0]) if pods else eviction.workload)).evictions += 1
        for ref in eviction.pods or filter(None, [eviction.ticket]):
            self._fact(f"{ref.namespace}/{ref.name} is evicted ({eviction.ground})")

    def _fact(self, what: str, where: str = "") -> None:
        place = f"{where} in cluster {self._member}".lstrip() if self._member else where
        self._whole.facts.append(Fact(self.now_ms, what, place))


def _key(pod: PodSeen) -> str:
    member = pod.membership
    if member.grouping is Grouping.ALONE:
        return pod.uid
    key = ticket_key if member.grouping is Grouping.TICKET else group_key
    return key(pod.namespace, member.group)


def _errand_key(job: AnyJob) -> str:
    return ticket_key(job.namespace, ticket_name(job.name, job.uid))
