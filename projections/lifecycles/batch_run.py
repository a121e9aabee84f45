"""One batch job's pods, tallied as they change, so that no step has to look at them all.

An incident is something that a policy answers. Most are conditions, which last for as long as they
are true. A lost pod is remembered until its successor runs, or it has been answered.
"""

import heapq
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from reckon.events.batch import (
    PARTIAL,
    BatchAction,
    BatchCounts,
    BatchEvent,
    BatchJobSeen,
    BatchPart,
    BatchPhase,
    BatchPolicy,
    BatchTask,
    Replica,
    TaskCount,
)
from reckon.events.observations import ENDED_PHASES, PodPhase, PodSeen
from reckon.events.values import Ref

# A gang is broken for a moment whenever a pod is replaced, which is not what a policy means.
BROKEN_FOR_MS = 2_000
LIVE = (None, BatchPhase.PENDING, BatchPhase.RUNNING, BatchPhase.RESTARTING)
_OF_PHASES = {PodPhase.PENDING: BatchEvent.POD_PENDING, PodPhase.FAILED: BatchEvent.POD_FAILED}
_NOWHERE = Replica("", -1)

Key = tuple[BatchEvent, Replica]


class Incident(NamedTuple):
    due_ms: int
    event: BatchEvent
    about: Replica  # Its index is -1 for a whole task.
    culprit: Replica
    action: BatchAction


@dataclass
class Tally:
    task: BatchTask
    missing: set[int]
    phases: Counter[PodPhase] = field(default_factory=Counter)
    ready: int = 0  # Or succeeded.
    restarts: int = 0
    succeeded_now: int = 0  # In this run.


class BatchRun:
    def __init__(self, set_alarm: Callable[[int], None]) -> None:
        self.job: BatchJobSeen | None = None
        self.pods: dict[str, PodSeen] = {}
        self.tallies: dict[str, Tally] = {}
        self.terminating = 0
        self.unwanted: dict[str, Ref] = {}  # Pods that are still to be deleted.
        self.incidents: dict[Key, Incident] = {}
        self.excused: set[str] = set()  # Pods whose going is no loss.

        self.equipped = False
        self.equipped_for: tuple[int, int] | None = None  # The version and the generation.
        self.littered = False  # Some of its equipment may exist.
        self.stripped_group = ""  # The UID of a group that is deleted, but may linger.
        self.refused_since_ms: int | None = None

        self._set_alarm = set_alarm
        self._occupants: Counter[Replica] = Counter()
        self.condemned: set[str] = set()
        self._by_time: list[Incident] = []

    @property
    def first_incident(self) -> Incident | None:
        return self._by_time[0] if self._by_time else None

    def counts(self, job: BatchJobSeen) -> BatchCounts:
        tasks = tuple(
            TaskCount(name, *(tally.phases[phase] for phase in PodPhase))
            for name, tally in sorted(self.tallies.items())
            if tally.phases.total()
        )
        return BatchCounts(job.minimum, tasks, self.terminating, self.equipped and job.has_plugins)

    def awaited(self, task: BatchTask) -> list[str]:
        """The tasks that keep this one from getting its pods."""
        others = (self.tallies[name] for name in task.after)
        unready = [each.task.name for each in others if each.ready < each.task.minimum]
        return [] if task.after_any and len(unready) < len(task.after) else unready

    def see_job(self, job: BatchJobSeen, now_ms: int) -> None:
        old, self.job = self.job, job
        if old is None:
            self.equipped = self.littered = job.counts.equipped
        elif old.state.version != job.state.version:
            self.incidents, self._by_time = {}, []
        if old is None or _terms(old) != _terms(job):
            self.recount(job, now_ms)

    def see_pod(self, old: PodSeen | None, new: PodSeen | None, now_ms: int) -> None:
        """Each of the two has a `batch`, unless it is None."""
        if old:
            self._count(self.pods.pop(old.uid), -1)
        if new:
            self.pods[new.uid] = new
            if old is None and new.terminating:  # Nobody can tell any more who deleted it.
                self.excused.add(new.uid)
            self._count(new, 1)
            self._review(new, now_ms)
        elif old:
            self._lose(old, now_ms)

    def see_gang(self, broken: bool, now_ms: int) -> None:
        self._note(BatchEvent.GANG_BROKEN, _NOWHERE, broken, now_ms)

    def restart(self, replicas: Iterable[Replica], now_ms: int) -> None:
        chosen = set(replicas)
        for replica in chosen:
            self._note(BatchEvent.POD_EVICTED, replica, False, now_ms)
        for pod in self.pods.values():
            if _part(pod).replica in chosen:
                self._count(pod, -1)
                self.condemned.add(pod.uid)
                self._count(pod, 1)
                self._review(pod, now_ms)

    def replace_incidents(self, incidents: Iterable[Incident]) -> None:
        self._by_time = sorted(incidents)
        self.incidents = {(each.event, each.about): each for each in self._by_time}

    def recount(self, job: BatchJobSeen, now_ms: int) -> None:
        self.tallies = {task.name: Tally(task, set(range(task.replicas))) for task in job.tasks}
        self.terminating, self.unwanted, self._occupants = 0, {}, Counter()
        for pod in self.pods.values():
            self._count(pod, 1)
        for pod in self.pods.values():
            self._review(pod, now_ms)
        for event, about in list(self.incidents):
            if event is BatchEvent.POD_EVICTED and not self._has_place(about):
                self._note(event, about, False, now_ms)

    def _count(self, pod: PodSeen, sign: int) -> None:
        if self.job is None:
            return
        part = _part(pod)
        self._occupy(part.replica, sign)
        if pod.terminating:
            self.terminating += sign
        elif not self._wants(self.job, pod):
            self.terminating += sign
            if sign > 0:
                self.unwanted[pod.uid] = Ref(pod.uid, pod.namespace, pod.name)
            else:
                del self.unwanted[pod.uid]
        elif tally := self.tallies.get(part.replica.task):
            succeeded = pod.phase is PodPhase.SUCCEEDED
            tally.phases[pod.phase] += sign
            tally.ready += sign * (succeeded or part.ready)
            tally.restarts += sign * part.restarts * (pod.phase not in ENDED_PHASES)
            tally.succeeded_now += sign * (succeeded and part.version >= self.job.state.version)

    def _occupy(self, replica: Replica, sign: int) -> None:
        if self._has_place(replica):
            self._occupants[replica] += sign
            missing = self.tallies[replica.task].missing
            (missing.discard if self._occupants[replica] else missing.add)(replica.index)

    def _has_place(self, replica: Replica) -> bool:
        tally = self.tallies.get(replica.task)
        return tally is not None and replica.index < tally.task.replicas

    def _wants(self, job: BatchJobSeen, pod: PodSeen) -> bool:
        """What has ended is kept for its logs, unless its place is needed for another try."""
        part = _part(pod)
        if _is_over(job):
            return pod.phase in ENDED_PHASES
        if pod.uid in self.condemned or not self._has_place(part.replica):
            return False
        if part.version < job.state.version:
            return pod.phase is PodPhase.SUCCEEDED and not _starts_over(job)
        return True

    def _matters(self, pod: PodSeen) -> bool:
        job = self.job
        current = job is not None and _part(pod).version >= job.state.version
        return job is not None and current and self._wants(job, pod)

    def _review(self, pod: PodSeen, now_ms: int) -> None:
        part, counts = _part(pod), self._matters(pod) and not pod.terminating
        for phase, event in _OF_PHASES.items():
            self._note(event, part.replica, counts and pod.phase is phase, now_ms, part)
        if counts and pod.phase in (PodPhase.RUNNING, PodPhase.SUCCEEDED):
            self._note(BatchEvent.POD_EVICTED, part.replica, False, now_ms)
        self._review_task(part, now_ms)

    def _lose(self, pod: PodSeen, now_ms: int) -> None:
        part = _part(pod)
        for event in _OF_PHASES.values():
            self._note(event, part.replica, False, now_ms)
        if self._matters(pod) and pod.uid not in self.excused:
            self._note(BatchEvent.POD_EVICTED, part.replica, True, now_ms, part)
        self._review_task(part, now_ms)
        self.excused.discard(pod.uid)
        self.condemned.discard(pod.uid)

    def _review_task(self, part: BatchPart, now_ms: int) -> None:
        if tally := self.tallies.get(part.replica.task):
            task, whole = tally.task, Replica(tally.task.name, -1)
            done = tally.succeeded_now > 0 and tally.phases[PodPhase.SUCCEEDED] >= task.replicas
            self._note(BatchEvent.TASK_COMPLETED, whole, done, now_ms, part)
            failed = task.max_restarts is not None and tally.restarts >= task.max_restarts
            if part.restarts or not failed:
                self._note(BatchEvent.TASK_FAILED, whole, failed, now_ms, part)

    def _note(
        self,
        event: BatchEvent,
        about: Replica,
        holds: bool,
        now_ms: int,
        part: BatchPart | None = None,
    ) -> None:
        if not holds:
            self.incidents.pop((event, about), None)
            while (first := self.first_incident) and self.incidents.get(first[1:3]) is not first:
                heapq.heappop(self._by_time)
        elif (event, about) not in self.incidents and (policy := self._policy(event, part)):
            least_ms = BROKEN_FOR_MS if event is BatchEvent.GANG_BROKEN else 0
            due_ms = now_ms + max(policy.timeout_ms or 0, least_ms)
            incident = Incident(
                due_ms, event, about, part.replica if part else about, policy.action
            )
            self.incidents[event, about] = incident
            heapq.heappush(self._by_time, incident)
            if due_ms > now_ms:
                self._set_alarm(due_ms)

    def _policy(self, event: BatchEvent, part: BatchPart | None) -> BatchPolicy | None:
        """The first that matches, of the task's and then the job's, unless it would do nothing."""
        tally = self.tallies.get(part.replica.task) if part else None
        policies = (
            *(tally.task.policies if tally else ()),
            *(self.job.policies if self.job else ()),
        )
        exit_code = part.exit_code if part and event is BatchEvent.POD_FAILED else 0
        policy = next((each for each in policies if _matches(each, event, exit_code)), None)
        if policy is None or policy.action is BatchAction.RESUME:
            return None
        if policy.action is BatchAction.RESTART_PARTITION:
            return policy if tally and tally.task.partition_size else None
        return policy if tally or policy.action not in PARTIAL else None


def _matches(policy: BatchPolicy, event: BatchEvent, exit_code: int) -> bool:
    if event is BatchEvent.POD_PENDING and policy.timeout_ms is None:
        return False
    return (
        event in policy.events or BatchEvent.ANY in policy.events or policy.exit_code == exit_code
    )


def _part(pod: PodSeen) -> BatchPart:
    assert pod.batch is not None
    return pod.batch


def out_of_runs(job: BatchJobSeen) -> bool:
    state = job.state
    spent = state.retries >= job.max_runs and state.action is not BatchAction.RESUME
    return state.phase is BatchPhase.RESTARTING and spent


def _is_over(job: BatchJobSeen) -> bool:
    return job.state.phase not in LIVE or out_of_runs(job)


def _starts_over(job: BatchJobSeen) -> bool:
    whole = job.state.action in (BatchAction.RESTART_JOB, None)
    return job.state.phase is BatchPhase.RESTARTING and whole


def _terms(job: BatchJobSeen) -> tuple[object, ...]:
    """All that the tallies depend on, apart from the pods."""
    return job.tasks, job.policies, job.state.version, _is_over(job), _starts_over(job)
