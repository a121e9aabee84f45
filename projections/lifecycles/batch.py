"""Batch jobs, with the pods, groups and commands that belong to each."""

from functools import partial
from typing import TYPE_CHECKING

from reckon.events.batch import (
    BatchCommandClosed,
    BatchJobEquipped,
    BatchJobMoved,
    BatchJobSeen,
    BatchJobStripped,
    BatchPhase,
    BatchPodsCreated,
    BatchPodsDeleted,
    BatchStep,
)
from reckon.events.observations import (
    Applied,
    Failed,
    GroupPhase,
    GroupSeen,
    Outcome,
    PodSeen,
    Seen,
)
from reckon.events.queues import CommandSeen
from reckon.events.steps import Step
from reckon.projections.lifecycles.batch_run import BatchRun
from reckon.projections.lifecycles.docket import Docket, Pods, Tracker

if TYPE_CHECKING:
    from reckon.projections.cluster import Now

Name = tuple[str, str]  # With its namespace first.


class BatchJobs(Tracker):
    hears_of = Pods.OF_JOBS

    def __init__(self, docket: Docket, now: "Now") -> None:
        self.runs: dict[str, BatchRun] = {}  # Pods may come before their job, or outlast it.
        self.named: dict[Name, str] = {}
        self.commands: dict[Name, dict[str, CommandSeen]] = {}  # By their job's name.
        self.spent: set[str] = set()  # Commands that only wait to be deleted.
        self._by_group: dict[Name, str] = {}
        self._docket = docket
        self._now = now

    def follow(self, old: Seen | None, new: Seen | None) -> None:
        if isinstance(old, PodSeen) or isinstance(new, PodSeen):
            self._follow_pod(_member(old), _member(new))
            return
        if isinstance(old, BatchJobSeen):
            self._drop_job(old, for_good=new is None)
        elif isinstance(old, CommandSeen) and old.job:
            self._drop_command(old, for_good=new is None)
        if isinstance(new, BatchJobSeen):
            self._take_job(new)
        elif isinstance(new, CommandSeen) and new.job:
            self.commands.setdefault((new.namespace, new.job), {})[new.uid] = new
            self._docket.touch(self.named.get((new.namespace, new.job), new.uid))
        elif isinstance(group := new or old, GroupSeen):
            self._follow_group(group, present=new is not None)

    def goes_on(self, namespace: str, group: str) -> bool:
        """Whether this is the group of a job that has pods, or is about to have them again."""
        uid = self._by_group.get((namespace, group))
        job = self.runs[uid].job if uid else None
        alive = BatchPhase.PENDING, BatchPhase.RUNNING, BatchPhase.RESTARTING
        return job is not None and job.state.phase in alive

    def decided(self, step: Step) -> None:
        if isinstance(step, BatchJobEquipped):
            self.runs[step.subject].littered = True
        elif isinstance(step, BatchPodsDeleted):
            self.runs[step.subject].excused.update(pod.uid for pod in step.pods)

    def answered(self, step: Step, outcome: Outcome) -> None:
        if isinstance(step, BatchCommandClosed) and not step.missing_job:
            self._spend(step.command.uid, step.command.namespace)
        run = self.runs.get(step.subject)
        if run is None or not isinstance(step, BatchStep):
            return
        if isinstance(outcome, Applied):
            self._applied(run, step)
        elif isinstance(outcome, Failed) and run.refused_since_ms is None:
            run.refused_since_ms = self._now.time_ms

    def reconsider(self) -> None:
        for uid in self.runs:
            self._docket.touch(uid)

    def _applied(self, run: BatchRun, step: BatchStep) -> None:
        match step:
            case BatchJobMoved():
                if step.restarted:
                    run.restart(step.restarted, self._now.time_ms)
                if step.command:
                    self._spend(step.command, step.job.namespace)
            case BatchJobEquipped():
                run.equipped, run.equipped_for = True, (step.was.version, step.generation)
            case BatchJobStripped():
                run.equipped = run.littered = False
                run.equipped_for = None
                run.stripped_group = step.group.uid if step.group else ""
        if isinstance(step, BatchJobEquipped | BatchJobStripped | BatchPodsCreated):
            run.refused_since_ms = None

    def _spend(self, uid: str, namespace: str) -> None:
        if any(uid in each for name, each in self.commands.items() if name[0] == namespace):
            self.spent.add(uid)
            self._docket.touch(uid)

    def _run(self, uid: str) -> BatchRun:
        if uid not in self.runs:
            self.runs[uid] = BatchRun(partial(self._docket.set_alarm, subject=uid))
        return self.runs[uid]

    def _take_job(self, job: BatchJobSeen) -> None:
        self._run(job.uid).see_job(job, self._now.time_ms)
        self.named[job.namespace, job.name] = self._by_group[job.namespace, job.group] = job.uid
        self._docket.touch(job.uid)
        if job.finished_ms is not None and job.ttl_ms:
            self._docket.set_alarm(job.finished_ms + job.ttl_ms, job.uid)

    def _drop_job(self, job: BatchJobSeen, for_good: bool) -> None:
        self._by_group.pop((job.namespace, job.group), None)
        if not for_good:
            return
        self.runs[job.uid].job = None
        self._tidy(job.uid)
        if self.named.get(name := (job.namespace, job.name)) == job.uid:
            del self.named[name]
            for uid in self.commands.get(name, ()):
                self._docket.touch(uid)

    def _drop_command(self, command: CommandSeen, for_good: bool) -> None:
        name = command.namespace, command.job
        del self.commands[name][command.uid]
        if not self.commands[name]:
            del self.commands[name]
        if for_good:
            self.spent.discard(command.uid)

    def _follow_group(self, group: GroupSeen, present: bool) -> None:
        if uid := self._by_group.get((group.namespace, group.name)):
            broken = group.progress is not None and group.progress.phase is GroupPhase.BROKEN
            self.runs[uid].see_gang(present and broken, self._now.time_ms)
            self._docket.touch(uid)

    def _follow_pod(self, old: PodSeen | None, new: PodSeen | None) -> None:
        if old and new and old.controller != new.controller:
            self._follow_pod(old, None)
            old = None
        if (pod := new or old) and pod.controller:
            uid = pod.controller.uid
            self._run(uid).see_pod(old, new, self._now.time_ms)
            self._docket.touch(uid)
            self._tidy(uid)

    def _tidy(self, uid: str) -> None:
        if self.runs[uid].job is None and not self.runs[uid].pods:
            del self.runs[uid]


def _member(seen: Seen | None) -> PodSeen | None:
    return seen if isinstance(seen, PodSeen) and seen.batch else None
