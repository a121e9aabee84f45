"""What users, nodes and controllers did after a fork, told apart from what scheduling did."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec.structs import replace

from reckon.connectors import kinds
from reckon.events.batch import BatchJobSeen, BatchPodsDeleted
from reckon.events.decisions import Decision, Evicted, Released
from reckon.events.devices import ClaimSeen, ClaimTemplateSeen
from reckon.events.federation import CopyCreated
from reckon.events.incidents import CAP_BRAKE, BrakeSeen
from reckon.events.job_status import JobStatus
from reckon.events.jobs import JobSeen, PodsCleared
from reckon.events.notices import NoticeEnd, NoticeEnded
from reckon.events.observations import (
    ENDED_PHASES,
    Gone,
    Grouping,
    GroupSeen,
    NodeSeen,
    PodSeen,
    Seen,
)
from reckon.events.pod_jobs import PodsStopped, ReplicatedSeen, SurplusDeleted
from reckon.events.provisioning import ProvisionSeen
from reckon.events.queues import CommandSeen
from reckon.events.routes import Copy
from reckon.events.settings import Settings
from reckon.events.ticket_steps import TicketDeactivated
from reckon.events.volumes import VolumeClaimSeen, VolumeSeen
from reckon.events.workloads import WorkloadSeen
from reckon.projections.federation.jobs import AnyJob
from reckon.whatif.fork import Fork, Frame
from reckon.whatif.lives import Fate, Life, Lives, guest_of
from reckon.whatif.submitted import submitted
from reckon.whatif.tenures import Tenure

AUTOMATIC_GROUP = "podgroup-"
_UID_LENGTH = 36


class Cue(NamedTuple):
    """A creation has no `before`, and a deletion no `after`."""

    time_ms: int
    before: Seen | None
    after: Seen | None
    once_done: bool = False  # It was deleted only when its work was done.


class Sent(NamedTuple):
    """The last copy of a hub's job that had pods, as it was last seen."""

    copy: Copy
    lives: list[Life]


@dataclass
class Script:
    fork: Fork
    end_ms: int
    standing: dict[str, Seen]
    first: dict[str, Seen]  # Every object, as it was at the fork or when it came.
    last: dict[str, Seen]
    cues: list[Cue] = field(default_factory=list)
    lives: Lives = field(default_factory=Lives)
    tenures: dict[str, Tenure] = field(default_factory=dict)
    # By driver and pool: how long devices took to bind, and whether they then failed.
    bindings: dict[tuple[str, str], tuple[int, bool]] = field(default_factory=dict)
    asked_pools: set[tuple[str, str]] = field(default_factory=set)
    settings: list[tuple[int, Settings]] = field(default_factory=list)
    sent: dict[str, Sent] = field(default_factory=dict)  # By the hub's job. All clusters share it.
    progress: dict[str, JobStatus] = field(default_factory=dict)  # Of its copies, at the fork.
    borrowed: set[tuple[str, str]] = field(default_factory=set)  # The hub's claim templates.

    def edit(self, edit: Callable[[Seen], Seen | None]) -> None:
        """Change every version of every object. What is there at the fork is changed then."""
        now_ms, cues = self.fork.time_ms, []
        standing = dict(self.standing)
        for uid, seen in self.standing.items():
            if (new := edit(seen)) is None:
                cues.append(Cue(now_ms, seen, None))
            else:
                standing[uid] = new
        for cue in self.cues:
            before, after = cue.before and edit(cue.before), cue.after and edit(cue.after)
            if after or not cue.after:
                cues.append(cue._replace(before=before, after=after) if after else cue)
        self.standing, self.cues = standing, cues

    def is_federated(self, uid: str) -> bool:
        """Whether this is a hub's job that is to run in a member, or a copy of one."""
        job = self.first.get(uid)
        return isinstance(job, AnyJob) and bool(job.route or job.copy)

    def is_simulated(self, uid: str) -> bool:
        """Whether this is a job whose pods Reckon or the simulated Job controller creates."""
        job = self.first.get(uid)
        if isinstance(job, JobSeen):
            return job.kind == kinds.JOB.key and not job.problem
        return isinstance(job, BatchJobSeen)

    def is_operated(self, ticket: Seen | None) -> bool:
        """Whether this is the ticket of a job whose own operator is not simulated."""
        return isinstance(ticket, WorkloadSeen) and bool(ticket.owner) and not self.is_made(ticket)

    def is_made(self, seen: Seen) -> bool:
        """Whether it follows from other objects, and so comes about by itself in a replay."""
        match seen:
            case JobSeen() | BatchJobSeen():
                return seen.copy is not None
            case ClaimTemplateSeen():
                return (seen.namespace, seen.name) in self.borrowed
            case PodSeen() if self.fork.member and guest_of(seen):
                return True
            case WorkloadSeen(owner=owner) if owner and self.is_federated(owner.uid):
                return True
            case PodSeen(controller=owner) if owner:
                return self.is_simulated(owner.uid)
            case WorkloadSeen(owner=owner) if owner:
                parent = self.first.get(owner.uid)
                return self.is_simulated(owner.uid) or isinstance(parent, PodSeen | ReplicatedSeen)
            case ClaimSeen():
                return seen.extended or isinstance(self.first.get(seen.owner_uid), PodSeen)
            case VolumeClaimSeen():
                pod = self.first.get(seen.owner_uid)
                own = pod.volumes.ephemeral if isinstance(pod, PodSeen) and pod.volumes else ()
                return any(seen.name.endswith(f"-{each.name}") for each in own)
            case BrakeSeen():  # With another past, the cap may never have been reached.
                return seen.name == CAP_BRAKE and seen.uid not in self.standing
            case VolumeSeen():
                return self._is_provisioned(self.first.get(seen.uid, seen))
            case GroupSeen():
                return self.is_automatic(seen) or self.is_simulated(seen.name[-_UID_LENGTH:])
        return isinstance(seen, ProvisionSeen)

    def _is_provisioned(self, first: Seen) -> bool:
        """It came with the UID of a claim that was still waiting, which nobody writes by hand."""
        ref = first.claim if isinstance(first, VolumeSeen) else None
        claim = self.first.get(ref.uid) if ref and first.uid not in self.standing else None
        return isinstance(claim, VolumeClaimSeen) and not claim.volume

    def is_automatic(self, group: GroupSeen) -> bool:
        suffix = group.name.removeprefix(AUTOMATIC_GROUP)
        return group.name != suffix and len(suffix) == _UID_LENGTH


class ScriptWriter:
    def __init__(self, fork: Fork, hub: Script | None = None) -> None:
        objects = fork.objects
        script = self.script = Script(
            fork, fork.time_ms, dict(objects), dict(objects), dict(objects)
        )
        if hub:
            script.sent, script.lives.longest_ms = hub.sent, hub.lives.longest_ms
            script.borrowed = _templates(hub) & _templates(script)
        self._now_ms = script.fork.time_ms
        self._present = dict(script.standing)
        self._nodes = {each.name for each in script.standing.values() if isinstance(each, NodeSeen)}
        self._tickets: dict[tuple[str, str], WorkloadSeen] = {}
        self._members: Counter[tuple[str, str]] = Counter()  # Live pods, by group.
        self._stopped: set[str] = set()  # What Reckon has told to stop.
        self._deleted: set[str] = set()
        self._own_templates = _templates(script) - script.borrowed
        self._allocated_ms: dict[str, int] = {}  # Of claims that await binding conditions.
        for seen in script.standing.values():
            if isinstance(seen, PodSeen):
                script.lives.stands(seen, self._now_ms)
                self._count(seen, 1)
            elif isinstance(seen, WorkloadSeen):
                script.tenures.setdefault(seen.uid, Tenure()).stands(seen)
                self._tickets[seen.namespace, seen.name] = seen

    def read(self, frame: Frame) -> None:
        """Pods come last, since what happens to one is judged by what happened around it."""
        script, round = self.script, frame.round
        self._now_ms = script.end_ms = max(round.time_ms, self._now_ms)
        if round.settings:
            script.settings.append((self._now_ms, round.settings))
        self._observe([each for each in frame.observations if isinstance(each, Seen | Gone)])
        for decision in () if round.advisory else frame.decisions:
            self._stopped.update(_stopped_by(decision))
            if isinstance(decision, CopyCreated):
                named = {(each.namespace, each.name) for each in decision.templates}
                script.borrowed |= named - self._own_templates
            if isinstance(decision, NoticeEnded) and decision.ending is NoticeEnd.WITHDRAWN:
                self._stopped.difference_update(pod.uid for pod in decision.pods)

    def _observe(self, events: list[Seen | Gone]) -> None:
        script, fresh = self.script, []
        for event in events:
            if not isinstance(event, Gone):
                if event.uid not in script.first:
                    script.first[event.uid] = event
                    fresh.append(event)
                script.last[event.uid] = event
        of_pods = [each for each in events if isinstance(script.first.get(each.uid), PodSeen)]
        others = [each for each in events if not isinstance(script.first.get(each.uid), PodSeen)]
        for event in others:
            self._follow(event)
        for event in of_pods:
            if event.uid in script.lives.by_uid:
                self._pod(event)
        born = {each.uid for each in fresh}
        for event in (each for each in of_pods if each.uid in born):
            if event.uid not in script.lives.by_uid and isinstance(event, PodSeen):
                self._begin(event)
            self._pod(event)
        for event in others:
            self._cue(event)

    def _begin(self, pod: PodSeen) -> None:
        script = self.script
        script.lives.begins(pod, self._now_ms)
        life, ticket = script.lives.by_uid[pod.uid], self._ticket_of(pod)
        if ticket and ticket.admitted and (since_ms := script.tenures[ticket.uid].admitted_ms):
            lag_ms = self._now_ms - since_ms
            # One that replaces a pod of the same admission comes when that one stops.
            life.lag_ms = 0 if life.follows and life.delay_ms < lag_ms else lag_ms

    def _ticket_of(self, pod: PodSeen) -> WorkloadSeen | None:
        member = pod.membership
        key = pod.namespace, member.group
        return self._tickets.get(key) if member.grouping is Grouping.TICKET else None

    def _follow(self, event: Seen | Gone) -> None:
        last = self.script.last.get(event.uid)
        if isinstance(last, NodeSeen):
            (self._nodes.discard if isinstance(event, Gone) else self._nodes.add)(last.name)
        elif isinstance(event, ClaimSeen):
            self._time_binding(event)
        elif isinstance(event, WorkloadSeen):
            before = self._tickets.get((event.namespace, event.name))
            self._tickets[event.namespace, event.name] = event
            tenure = self.script.tenures.setdefault(event.uid, Tenure())
            tenure.moves(
                before if before and before.uid == event.uid else None, event, self._now_ms
            )
        elif isinstance(last, WorkloadSeen) and not last.finished:
            self._tickets.pop((last.namespace, last.name), None)

    def _time_binding(self, claim: ClaimSeen) -> None:
        given = claim.allocation.devices if claim.allocation else ()
        if not any(each.binding_conditions for each in given):
            self._allocated_ms.pop(claim.uid, None)
            return
        self.script.asked_pools.update((each.driver, each.pool) for each in given)
        took_ms = self._now_ms - self._allocated_ms.setdefault(claim.uid, self._now_ms)
        failures = {name for each in given for name in each.binding_failure_conditions}
        for each in claim.conditions:
            failed = not failures.isdisjoint(each.true)
            self.script.bindings.setdefault((each.driver, each.pool), (took_ms, failed))

    def _pod(self, event: Seen | Gone) -> None:
        lives = self.script.lives
        if isinstance(before := self._present.pop(event.uid, None), PodSeen):
            self._count(before, -1)
        if isinstance(event, PodSeen):
            self._present[event.uid] = event
            self._count(event, 1)
            lives.moves(event, self._now_ms, self._fate_if_stopped(event))
        else:
            lives.goes(event.uid, self._now_ms, self._fate_if_stopped(lives.by_uid[event.uid].last))

    def _count(self, pod: PodSeen, step: int) -> None:
        if pod.phase not in ENDED_PHASES and not pod.terminating:
            self._members[pod.namespace, pod.membership.group] += step

    def _fate_if_stopped(self, pod: PodSeen) -> Fate:
        if pod.uid in self._stopped or (pod.node and pod.node not in self._nodes):
            return Fate.EVICTED
        if self.script.fork.member and guest_of(pod):  # It goes when its job is recalled.
            return Fate.EVICTED
        ticket = self._ticket_of(pod)
        if ticket is None or ticket.deleting:
            return Fate.DELETED
        if ticket.evicted_ms is not None or not (ticket.admitted or ticket.finished or pod.queued):
            return Fate.EVICTED
        return Fate.ENDED if self.script.is_operated(ticket) and pod.node else Fate.DELETED

    def _cue(self, event: Seen | Gone) -> None:
        script, before = self.script, self._present.pop(event.uid, None)
        seen = before if isinstance(event, Gone) else event
        if seen is None:
            return
        if not isinstance(event, Gone):
            self._present[event.uid] = event
            if isinstance(before, WorkloadSeen) and isinstance(event, WorkloadSeen):
                before = self._cue_switch(before, event)
            if not script.is_made(event):
                if isinstance(event, ClaimTemplateSeen):
                    self._own_templates.add((event.namespace, event.name))
                self._cue_change(before, event)
        going = isinstance(event, Gone) or _is_going(event)
        if going and seen.uid not in self._deleted and self._is_deleted_from_outside(seen):
            self._deleted.add(seen.uid)
            script.cues.append(Cue(self._now_ms, seen, None, self._is_done(seen)))

    def _cue_switch(self, before: WorkloadSeen, ticket: WorkloadSeen) -> WorkloadSeen:
        """Users switch any ticket off and on, whoever made it. Returns `before`, so switched."""
        switched = replace(before, active=ticket.active)
        if before.active != ticket.active:
            if ticket.active or ticket.uid not in self._stopped:
                self._cue_change(before, switched)
            self._stopped.discard(ticket.uid)
        return switched

    def _cue_change(self, before: Seen | None, seen: Seen) -> None:
        first = self.script.first[seen.uid]
        then, now = before and submitted(before, first), submitted(seen, first)
        if then != now:
            self.script.cues.append(Cue(self._now_ms, then, now))

    def _is_deleted_from_outside(self, seen: Seen) -> bool:
        if isinstance(seen, GroupSeen) and self.script.is_automatic(seen):
            return True  # With its owner, which the log does not hold.
        return not self.script.is_made(seen) and not isinstance(seen, CommandSeen)

    def _is_done(self, seen: Seen) -> bool:
        match seen:
            case GroupSeen():
                return not self._members[seen.namespace, seen.name]
            case JobSeen():
                return seen.ending is not None
            case BatchJobSeen():
                return seen.finished_ms is not None
        return isinstance(seen, WorkloadSeen) and seen.finished


def _templates(script: Script) -> set[tuple[str, str]]:
    objects = script.standing.values()
    return {(each.namespace, each.name) for each in objects if isinstance(each, ClaimTemplateSeen)}


def _is_going(seen: Seen) -> bool:
    return any(getattr(seen, name, False) for name in ("deleting", "terminating", "wedged"))


def _stopped_by(decision: Decision) -> list[str]:
    match decision:
        case Evicted() | PodsStopped() | SurplusDeleted() | PodsCleared() | BatchPodsDeleted():
            return [pod.uid for pod in decision.pods]
        case Released():
            return [pod.uid for pod in decision.deleted]
        case TicketDeactivated():
            return [decision.ticket.uid]
    return []
