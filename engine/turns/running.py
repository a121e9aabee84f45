"""The turn of a ticket that has quota: it passes its checks, its pods start, or it has to stop."""

from msgspec.structs import replace

from reckon.engine.lifecycles.tickets import lapse
from reckon.engine.quota.checks import required_checks
from reckon.engine.trial import Trial
from reckon.engine.turns.overdue import lack_waited_out
from reckon.engine.turns.turn import Turn
from reckon.engine.turns.usher import Usher
from reckon.engine.turns.waiting import is_being_written
from reckon.events.decisions import Admitted, Decision, Evicted, QuotaReturned
from reckon.events.queues import Stop
from reckon.events.reasons import Cause, Reason
from reckon.events.workloads import Admission, Ground
from reckon.projections.standing import backing_off
from reckon.projections.survey import natural
from reckon.projections.workloads import ACTIVE, Stage, Workload


class RunningTurn(Turn):
    def __init__(self, trial: Trial, workload: Workload) -> None:
        super().__init__(trial, workload)
        assert workload.ticket is not None
        self._ticket = workload.ticket

    def act(self) -> list[Decision]:
        ticket, admission = self._ticket, self._ticket.admission
        if admission is None:
            return self._keep_pods("has finished" if ticket.seen.finished else "is being deleted")
        cluster, workload = self.cluster, self.workload
        busy = is_being_written(cluster, workload) or backing_off(cluster, workload)
        # If not, its status is another's to change. A guest's life is decided with the hub's job.
        admits = cluster.now.settings.scope.admits and not ticket.origin
        if admits and not busy and (change := self._change(admission)):
            self.advanced = True
            return [change]
        if ticket.leaving or (admits and self._ground(admission)):
            return self._keep_pods("is being evicted")
        if not ticket.admitted:
            return self._keep_pods("waits for its admission checks")
        # Until the grant is confirmed, the ticket may turn out to have changed.
        if ticket.granted or not self.survey.candidates:
            return []
        return self._place_pods(admission)

    def _place_pods(self, admission: Admission) -> list[Decision]:
        """It has a hold only if it has preempted, for want of the nodes that it waited for."""
        self.trial.book_hold(self.workload, -1)
        usher = Usher(self, admission)
        if placed := usher.place():
            return placed
        if self.preempting:
            self.trial.book_hold(self.workload, 1)
            reason, decisions = Reason(Cause.PREEMPTING), list[Decision]()
        elif lack := lack_waited_out(self):
            reason, decisions = self.contend(lack, usher.make_room(), lambda: None)
        else:
            return self.let_go()
        self.reasons |= {candidate.pod: reason for candidate in self.survey.candidates}
        return decisions

    def _keep_pods(self, why: str) -> list[Decision]:
        reason = Reason(Cause.NO_TICKET, f"Its Workload {self.workload.name} {why}.")
        self.reasons |= {candidate.pod: reason for candidate in self.survey.candidates}
        return []

    def _change(self, admission: Admission) -> Decision | None:
        """The next step in the ticket's own life, if one is due."""
        if eviction := self._finish_eviction():
            return eviction
        if self._ticket.leaving:
            return self._return_quota()
        if ground := self._ground(admission):
            eviction = self._evict(ground)
            return eviction if eviction and self.trial.restraint.allows([eviction]) else None
        return self._admit(admission)

    def _finish_eviction(self) -> Evicted | None:
        """For the pods that the API server would not let go."""
        if (eviction := self._ticket.unfinished) is None:
            return None
        running = {pod.ref for pod in self.workload.in_stage(Stage.BOUND, Stage.RUNNING)}
        left = tuple(ref for ref in eviction.pods if ref in running)
        return replace(eviction, pods=left, ticket=None, shrunk=None) if left else None

    def _ground(self, admission: Admission) -> Ground | None:
        """Why it must stop. A queue on hold, unlike one that drains, lets admitted work run."""
        seen, queues = self._ticket.seen, self.cluster.queues
        if not seen.active:
            return Ground.DEACTIVATED
        if (errand := self._ticket.errand) and errand.has_lost_guest(self._ticket):
            return Ground.RECALLED
        if ground := lapse(self.cluster, seen):
            return ground
        stops = (Stop.DRAIN,) if self._ticket.admitted else (Stop.DRAIN, Stop.HOLD)
        if (queue := queues.quotas.get(admission.queue)) and queue.stop in stops:
            return Ground.QUEUE_STOPPED
        local = queues.locals.get(seen.queue, seen.namespace)
        return Ground.LOCAL_QUEUE_STOPPED if local and local.stop in stops else None

    def _admit(self, admission: Admission) -> Admitted | None:
        """Once all its checks are ready."""
        seen, queue = self._ticket.seen, self.cluster.queues.quotas.get(admission.queue)
        if queue is None or seen.admitted:
            return None
        flavors = {flavor for each in admission.assignments for flavor in each.flavors.values()}
        ready = set(required_checks(queue, flavors)) <= set(seen.checks_ready)
        return Admitted(self.cluster.name, self.workload.key, self._ticket.ref) if ready else None

    def _evict(self, ground: Ground) -> Evicted | None:
        """Once no bind of its pods is under way."""
        workload = self.workload
        if workload.stages[Stage.BINDING]:
            return None
        pods = sorted(workload.in_stage(*ACTIVE), key=lambda pod: natural(pod.seen.name))
        refs = tuple(pod.ref for pod in pods)
        return Evicted(self.cluster.name, workload.key, ground, refs, True, ticket=self._ticket.ref)

    def _return_quota(self) -> QuotaReturned | None:
        """Once its pods are gone. One that is being deleted takes its admission with it."""
        workload, seen = self.workload, self._ticket.seen
        # With nothing to wait for, the time of eviction is not looked at: another clock told it.
        stop_ms = 0 if seen.owner else seen.stop_ms
        stopping = stop_ms and (seen.evicted_ms or 0) + stop_ms > self.cluster.now.time_ms
        if seen.deleting or stopping:
            return None
        if any(pod.room for pod in workload.members.values()):
            return None
        if self.cluster.jobs.runs_on(self._ticket) or self.cluster.pod_jobs.runs_on(self._ticket):
            return None
        return QuotaReturned(self.cluster.name, workload.key, self._ticket.ref)
