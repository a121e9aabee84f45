"""The life of a batch job.

Its state is in its status, and each move is one write of that. All else follows from the state as
it is seen, so nothing is ever half done: a restart is the move to Restarting, after which the pods
of the old run are unwanted, and so get deleted.

The first of these that applies is the next step:

1. A command, oldest first, or else a policy whose incident is due, acts by `_ACTIONS`.
2. The phase follows the pods, by `_following`.
3. Unwanted pods are deleted. A job that is not under way loses its group and its plugins' objects.
   One that is gets them, and then, once the group is admitted, its missing pods.
4. The counts are published. While 3 is being refused, this comes before it.
5. A finished job expires.
"""

import heapq
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from msgspec.structs import replace

from reckon.events.batch import (
    FINISHED,
    PARTIAL,
    BatchAction,
    BatchCommandClosed,
    BatchEvent,
    BatchJobCounted,
    BatchJobEquipped,
    BatchJobExpired,
    BatchJobMoved,
    BatchJobSeen,
    BatchJobStripped,
    BatchPodsCreated,
    BatchPodsDeleted,
    BatchState,
    BatchTask,
    Replica,
)
from reckon.events.batch import BatchPhase as Phase
from reckon.events.observations import GroupPhase, GroupSeen, PodPhase
from reckon.events.queues import CommandSeen
from reckon.events.steps import Step
from reckon.events.values import Ref
from reckon.projections.cluster import Cluster
from reckon.projections.lifecycles.batch_run import BatchRun, Incident, out_of_runs
from reckon.projections.workloads import group_key

PODS_PER_STEP = 1_000
# A job that has not started is terminated once its objects have been refused for so long.
PATIENCE_MS = 1_800_000

_UNDER_WAY = (Phase.PENDING, Phase.RUNNING)
_ALIVE = (*_UNDER_WAY, Phase.RESTARTING)


class _Effect(NamedTuple):
    within: tuple[Phase, ...]
    phase: Phase
    retries: int = 0
    ends_run: bool = True


_ACTIONS = {
    BatchAction.RESTART_JOB: _Effect(_ALIVE, Phase.RESTARTING, retries=1),
    **dict.fromkeys(PARTIAL, _Effect(_ALIVE, Phase.RESTARTING, retries=1, ends_run=False)),
    BatchAction.ABORT: _Effect(_ALIVE, Phase.ABORTING),
    BatchAction.TERMINATE: _Effect(_ALIVE, Phase.TERMINATING),
    BatchAction.COMPLETE: _Effect(_ALIVE, Phase.COMPLETING),
    BatchAction.RESUME: _Effect((Phase.ABORTING, Phase.ABORTED), Phase.RESTARTING),
}
_ONCE_EMPTY: dict[Phase | None, Phase] = {
    Phase.ABORTING: Phase.ABORTED,
    Phase.TERMINATING: Phase.TERMINATED,
    Phase.COMPLETING: Phase.COMPLETED,
}


def next_step(cluster: Cluster, subject: str) -> Step | None:
    seen = cluster.objects.get(subject)
    if isinstance(seen, CommandSeen) and seen.job:
        return _close(cluster, seen)
    if not isinstance(seen, BatchJobSeen) or seen.terminating:
        return None
    if not any(name in cluster.now.settings.scheduler_names for name in seen.schedulers):
        return None
    return _Life(cluster, seen, cluster.batch_jobs.runs[subject]).step()


def cause_of(job: BatchJobSeen, incident: Incident) -> str:
    about = incident.about
    if incident.event is BatchEvent.GANG_BROKEN:
        return f"{incident.event}: the gang is below its minimum"
    pod = f"pod {job.name}-{about.task}-{about.index}"
    return f"{incident.event}: {f'task {about.task}' if about.index < 0 else pod}"


def _close(cluster: Cluster, command: CommandSeen) -> Step | None:
    ref, jobs = Ref(command.uid, command.namespace, command.name), cluster.batch_jobs
    if command.uid in jobs.spent:
        return BatchCommandClosed(cluster.name, command.uid, ref)
    if (command.namespace, command.job) not in jobs.named:
        return BatchCommandClosed(cluster.name, command.uid, ref, command.job)
    return None


class _Life:
    def __init__(self, cluster: Cluster, job: BatchJobSeen, run: BatchRun) -> None:
        self._cluster, self._job, self._run = cluster, job, run
        self._state, self._now_ms = job.state, cluster.now.time_ms
        self._head = cluster.name, job.uid, job.ref, job.generation, job.state
        workload = cluster.workloads.get(group_key(job.namespace, job.group))
        self._group: GroupSeen | None = workload.group if workload else None

    def step(self) -> Step | None:
        if self._job.problem:
            return self._hold()
        if self._job.route:  # It runs in a member, from where its status comes.
            return self._obey() or self._expire()
        if self._job.copy and not self._job.copy.started:
            return None
        chores = [self._upkeep, self._publish]
        if self._run.refused_since_ms is not None:
            chores.reverse()
        rules = (self._obey, self._react, self._following, *chores, self._expire)
        return next(filter(None, (rule() for rule in rules)), None)

    def _hold(self) -> Step | None:
        job, state = self._job, self._state
        if state.message == job.problem or state.phase in FINISHED:
            return None
        held = replace(state if state.phase else self._entering(Phase.PENDING), message=job.problem)
        return BatchJobMoved(*self._head, held, job.counts)

    def _obey(self) -> Step | None:
        """A command waits until a restart has deleted its pods, but not until they are gone."""
        jobs = self._cluster.batch_jobs
        given = jobs.commands.get((self._job.namespace, self._job.name), {})
        fresh = [each for each in given.values() if each.uid not in jobs.spent]
        phase = self._state.phase
        busy = phase is Phase.RESTARTING and (self._run.unwanted or self._must_strip())
        if not fresh or phase is None or busy or out_of_runs(self._job):
            return None
        command = min(fresh, key=lambda each: (each.created_ms, each.name))
        action = command.action
        applies = action and action not in PARTIAL and phase in _ACTIONS[action].within
        if action is None or not applies or self._job.route:
            ref = Ref(command.uid, command.namespace, command.name)
            return BatchCommandClosed(self._cluster.name, self._job.uid, ref)
        return replace(self._act(action, f"Command {command.name}"), command=command.uid)

    def _react(self) -> Step | None:
        """Restarts of parts that are due together spend one retry, and give way to the rest."""
        run, phase = self._run, self._state.phase
        if phase in _UNDER_WAY and (first := run.first_incident) and first.due_ms <= self._now_ms:
            due = sorted(each for each in run.incidents.values() if each.due_ms <= self._now_ms)
            chief = next((each for each in due if each.action not in PARTIAL), first)
            move = self._act(chief.action, cause_of(self._job, chief))
            return replace(move, restarted=self._scope(due)) if chief.action in PARTIAL else move
        since_ms = run.refused_since_ms
        if phase is Phase.PENDING and since_ms and self._now_ms - since_ms >= PATIENCE_MS:
            why = f"What it needs could not be created for {PATIENCE_MS // 60_000} minutes"
            return self._act(BatchAction.TERMINATE, why)
        return None

    def _scope(self, incidents: list[Incident]) -> tuple[Replica, ...]:
        spans = set()
        for incident in incidents:
            task = self._run.tallies[incident.culprit.task].task
            size = {
                BatchAction.RESTART_TASK: task.replicas,
                BatchAction.RESTART_PARTITION: task.partition_size,
            }.get(incident.action, 1) or 1
            spans.add((task.name, incident.culprit.index // size * size, size))
        chosen = {Replica(task, first + n) for task, first, size in spans for n in range(size)}
        return tuple(sorted(chosen))

    def _act(self, action: BatchAction, why: str) -> BatchJobMoved:
        effect, state = _ACTIONS[action], self._state
        return self._move(
            effect.phase,
            version=state.version + effect.ends_run,
            retries=state.retries + effect.retries,
            action=action,
            message=why,
        )

    def _following(self) -> Step | None:
        job, run, phase = self._job, self._run, self._state.phase
        started = self._total(PodPhase.RUNNING, PodPhase.SUCCEEDED, PodPhase.FAILED)
        spare = sum(task.replicas for task in job.tasks) - job.minimum
        if out_of_runs(job):
            return self._finish(Phase.FAILED, f"{self._state.message}, in the last of its runs")
        if phase is Phase.RUNNING and (ending := self._ending()):
            return self._finish(*ending)
        if phase in _ONCE_EMPTY and not run.terminating and not self._must_strip():
            return self._move(_ONCE_EMPTY[phase])
        if phase is Phase.PENDING and started >= job.minimum:
            return self._move(Phase.RUNNING, action=None, message="")
        cleared = not run.unwanted and run.terminating <= spare and not self._must_strip()
        fallen = self._total(PodPhase.PENDING) > spare and started < job.minimum
        if {None: True, Phase.RESTARTING: cleared, Phase.RUNNING: fallen}.get(phase):
            return self._move(Phase.PENDING, action=None, message="")
        if phase in _UNDER_WAY and self._state.message:  # Its problem has been mended.
            return BatchJobMoved(*self._head, replace(self._state, message=""), run.counts(job))
        return None

    def _ending(self) -> tuple[Phase, str] | None:
        job, succeeded = self._job, self._total(PodPhase.SUCCEEDED)
        replicas = sum(task.replicas for task in job.tasks)
        if job.min_success is not None and succeeded >= job.min_success:
            return Phase.COMPLETED, ""
        if not replicas or succeeded + self._total(PodPhase.FAILED) < replicas:
            return None
        for task in job.tasks if job.minimum >= sum(task.minimum for task in job.tasks) else ():
            if (own := self._run.tallies[task.name].phases[PodPhase.SUCCEEDED]) < task.minimum:
                return Phase.FAILED, f"{own} of task {task.name} succeeded, not {task.minimum}"
        needed = job.min_success or job.minimum
        if succeeded < needed:
            return Phase.FAILED, f"{succeeded} of its pods succeeded, not {needed}"
        return Phase.COMPLETED, ""

    def _total(self, *phases: PodPhase) -> int:
        return sum(tally.phases[phase] for tally in self._run.tallies.values() for phase in phases)

    def _finish(self, phase: Phase, why: str) -> Step:
        return self._move(phase, version=self._state.version + 1, action=None, message=why)

    def _move(self, phase: Phase, **changes: object) -> BatchJobMoved:
        state = replace(self._entering(phase), **changes)
        return BatchJobMoved(*self._head, state, self._run.counts(self._job))

    def _entering(self, phase: Phase) -> BatchState:
        """A status keeps whole seconds."""
        return replace(self._state, phase=phase, since_ms=self._now_ms // 1000 * 1000)

    def _upkeep(self) -> Step | None:
        run, group = self._run, self._group
        if run.unwanted:
            pods = heapq.nsmallest(PODS_PER_STEP, run.unwanted.values(), key=lambda pod: pod.name)
            return BatchPodsDeleted(*self._head, tuple(pods))
        if self._must_strip():
            ref = Ref(group.uid, group.namespace, group.name) if group else None
            return BatchJobStripped(*self._head, ref)
        if self._state.phase not in _UNDER_WAY:
            return None
        is_copy = self._job.copy is not None  # Its pods run on a guest's ticket, and need no group.
        outdated = run.equipped_for != (self._state.version, self._job.generation)
        if outdated or not (group or is_copy):
            ranked = sorted(self._job.tasks, key=self._rank)
            return BatchJobEquipped(*self._head, tuple(task.name for task in ranked))
        progress = group.progress if group else None
        admitted = is_copy or (progress is not None and progress.phase is not GroupPhase.PENDING)
        if admitted and (missing := tuple(islice(self._missing(), PODS_PER_STEP))):
            return BatchPodsCreated(*self._head, missing)
        return None

    def _must_strip(self) -> bool:
        state, group = self._state, self._group
        partly = state.phase is Phase.RESTARTING and state.action in PARTIAL
        left = self._run.littered or (group is not None and group.uid != self._run.stripped_group)
        return left and state.phase not in (None, *_UNDER_WAY) and not partly

    def _rank(self, task: BatchTask) -> int:
        return -self._cluster.priorities.of(task.priority_class) if task.priority_class else 0

    def _missing(self) -> Iterator[Replica]:
        for name, tally in self._run.tallies.items():
            if not self._run.awaited(tally.task):
                yield from (Replica(name, n) for n in heapq.nsmallest(PODS_PER_STEP, tally.missing))

    def _publish(self) -> Step | None:
        """A finished job keeps its last counts when its pods are cleared away."""
        was, counts = self._job.counts, self._run.counts(self._job)
        alive = any(task.pending or task.running or task.unknown for task in was.tasks)
        final = self._state.phase in FINISHED and not (alive or was.terminating or was.equipped)
        return None if final or counts == was else BatchJobCounted(*self._head, counts)

    def _expire(self) -> Step | None:
        finished_ms, ttl_ms = self._job.finished_ms, self._job.ttl_ms
        if finished_ms is None or ttl_ms is None or self._now_ms < finished_ms + ttl_ms:
            return None
        return BatchJobExpired(*self._head)
