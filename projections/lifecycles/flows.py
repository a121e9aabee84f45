"""Schedules, flows and templates, with the batch jobs that each has made."""

from reckon.events.batch import BatchJobSeen
from reckon.events.flows import (
    FlowObservation,
    FlowSeen,
    JobTemplateSeen,
    MakerHeld,
    ScheduleSeen,
)
from reckon.events.observations import Seen
from reckon.events.steps import Step
from reckon.projections.lifecycles.docket import Docket, Tracker

Name = tuple[str, str]  # With its namespace first.


class Makers(Tracker):
    def __init__(self, docket: Docket) -> None:
        self._docket = docket
        self.by_uid: dict[str, FlowObservation] = {}
        self.templates: dict[Name, JobTemplateSeen] = {}
        self.users: dict[Name, set[str]] = {}  # The flows that name each template.
        self.told: dict[str, str] = {}  # The last problem that each was told of.
        self._jobs: dict[str, dict[str, BatchJobSeen]] = {}  # By their maker's UID, and their own.

    def jobs(self, maker: str) -> list[BatchJobSeen]:
        """Oldest first."""
        return sorted(
            self._jobs.get(maker, {}).values(), key=lambda job: (job.created_ms, job.name)
        )

    def follow(self, old: Seen | None, new: Seen | None) -> None:
        for seen, present in ((old, False), (new, True)):
            if isinstance(seen, BatchJobSeen):
                self._follow_job(seen, present)
            elif isinstance(seen, FlowObservation):
                self._follow_maker(seen, present)
        if old and new is None:
            self.told.pop(old.uid, None)

    def decided(self, step: Step) -> None:
        if isinstance(step, MakerHeld):
            self.told[step.subject] = step.problem

    def reconsider(self) -> None:
        self._docket.touched.update(self.by_uid)

    def _follow_job(self, job: BatchJobSeen, present: bool) -> None:
        if job.controller is None:
            return
        owner = job.controller.uid
        if present:
            self._jobs.setdefault(owner, {})[job.uid] = job
        else:
            del self._jobs[owner][job.uid]
            if not self._jobs[owner]:
                del self._jobs[owner]
        if maker := self.by_uid.get(owner):
            self._touch(maker)

    def _follow_maker(self, maker: FlowObservation, present: bool) -> None:
        name = maker.namespace, maker.name
        if present:
            self.by_uid[maker.uid] = maker
        else:
            del self.by_uid[maker.uid]
        match maker:
            case ScheduleSeen() if present and maker.due_ms is not None:
                self._docket.set_alarm(maker.due_ms, maker.uid)
            case JobTemplateSeen() if present:
                self.templates[name] = maker
                self._docket.touched.update(self.users.get(name, ()))
            case JobTemplateSeen() if self.templates.get(name) == maker:
                del self.templates[name]
            case FlowSeen():
                for template in {(maker.namespace, stage.template) for stage in maker.stages}:
                    users = self.users.pop(template, set())
                    (users.add if present else users.discard)(maker.uid)
                    if users:
                        self.users[template] = users
        self._touch(maker)

    def _touch(self, maker: FlowObservation) -> None:
        self._docket.touch(maker.uid)
        for stage in maker.stages if isinstance(maker, FlowSeen) else ():
            if template := self.templates.get((maker.namespace, stage.template)):
                self._docket.touch(template.uid)
