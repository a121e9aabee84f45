"""The Job controller."""

from collections import defaultdict
from math import inf

from reckon.connectors.client import Json
from reckon.connectors.dialects.wire import timestamp
from reckon.connectors.kinds import JOB, POD
from reckon.connectors.simulated.agenda import Agenda
from reckon.connectors.simulated.api.server import ApiServer
from reckon.connectors.simulated.api.store import Write
from reckon.connectors.simulated.controllers.controller import Controller
from reckon.connectors.simulated.controllers.job_tally import (
    COMPLETION_INDEX,
    IndexSet,
    Tally,
    index_of,
)
from reckon.connectors.simulated.controllers.pod_owner import Brood, PodOwner, least_missed
from reckon.connectors.simulated.objects import (
    condition,
    dig,
    has_ended,
    holds,
    is_dying,
    name_of,
    time_ms,
    uid_of,
    with_conditions,
)

_BUILT_IN = "kubernetes.io/job-controller"
_TRACKING = "batch.kubernetes.io/job-tracking"
_COMPLETE = "CompletionsReached"


class Jobs(PodOwner):
    kind = JOB

    def __init__(self, server: ApiServer, agenda: Agenda) -> None:
        super().__init__(server, agenda)
        self._tallies: dict[str, Tally] = {}
        self._uncounted: defaultdict[str, list[Json]] = defaultdict(list)
        self._accounted: set[str] = set()
        self.store.listen([POD], self._on_end)

    def _on_end(self, write: Write) -> None:
        pod = write.latest
        owner = self.owner_uid(pod)
        if not owner or uid_of(pod) in self._accounted:
            return
        policy = dig(self.store.find(owner), "spec", "podReplacementPolicy")
        if write.new is None or has_ended(pod) or (is_dying(pod) and policy != "Failed"):
            self._accounted.add(uid_of(pod))
            self._uncounted[owner].append(pod)

    def reconcile(self, job: Json) -> int | None:
        if is_dying(job):
            return None
        if holds(job, "Complete") or holds(job, "Failed"):
            return self._expire(job)
        if job["spec"].get("managedBy", _BUILT_IN) != _BUILT_IN:
            return None
        brood = self.broods[uid_of(job)]
        brood.lost.clear()
        tally = self._tally(job, brood)
        deadline_ms = _deadline_ms(job)
        overdue = deadline_ms is not None and deadline_ms <= self.now_ms
        verdict = _verdict(job, brood, tally, overdue)
        wanted = 0 if verdict or job["spec"]["suspend"] else _wanted(job, brood, tally)
        self._dismiss(brood, tally, _surplus(job, brood, wanted))
        if job["spec"]["podReplacementPolicy"] == "Failed":
            wanted -= len(brood.terminating)
        if tally.retry_at_ms <= self.now_ms:
            self._create_pods(job, tally, wanted - len(brood.active))
        self.server.amend(job, {"status": self._status(job, brood, tally, verdict)})
        if job["spec"]["suspend"] and tally.is_blank:
            del self._tallies[uid_of(job)]  # Until it has run, a status may yet be given to it.
        timers_ms = (tally.retry_at_ms if wanted > len(brood.active) else 0, deadline_ms or 0)
        return min((due_ms for due_ms in timers_ms if due_ms > self.now_ms), default=None)

    def _tally(self, job: Json, brood: Brood) -> Tally:
        uid = uid_of(job)
        first_look = uid not in self._tallies
        if first_look:
            completed = IndexSet(dig(job, "status", "completedIndexes") or "")
            given_up = IndexSet(dig(job, "status", "failedIndexes") or "")
            self._tallies[uid] = Tally(completed=completed, given_up=given_up)
        tally = self._tallies[uid]
        for pod in self._uncounted.pop(uid, ()):
            tally.count(job, pod, self.now_ms)
        if first_look:
            tally.resume(job, list(brood.active.values()))
        if job["spec"]["completionMode"] == "Indexed":
            tally.succeeded = tally.completed.size
        return tally

    def _dismiss(self, brood: Brood, tally: Tally, pods: list[Json]) -> None:
        for pod in pods:
            self._accounted.add(uid_of(pod))
            tally.free_index(index_of(pod))
        self.shed(brood, pods)

    def _create_pods(self, job: Json, tally: Tally, count: int) -> None:
        labels = {
            f"{prefix}{label}": value
            for prefix in ("batch.kubernetes.io/", "")
            for label, value in (("controller-uid", uid_of(job)), ("job-name", name_of(job)))
        }
        for _ in range(count):
            index, indexed = None, {}
            if job["spec"]["completionMode"] == "Indexed":
                if (index := tally.take_index(job["spec"]["completions"])) is None:
                    return
                indexed = {COMPLETION_INDEX: str(index)}
            naming = {} if index is None else {"generateName": f"{name_of(job)[:50]}-{index}-"}
            if not self.create_pod(job, labels | indexed, indexed, naming):
                tally.free_index(index)
                return

    def _status(self, job: Json, brood: Brood, tally: Tally, verdict: str) -> Json:
        now, suspended = timestamp(self.now_ms), job["spec"]["suspend"]
        status: Json = {
            "active": len(brood.active) or None,
            "ready": len(brood.running),
            "terminating": len(brood.terminating),
            "succeeded": tally.succeeded or None,
            "failed": tally.failed or None,
            "completedIndexes": str(tally.completed) or None,
            "failedIndexes": str(tally.given_up) or None,
            "startTime": None if suspended else dig(job, "status", "startTime") or now,
        }
        changed = None
        if verdict and not brood.terminating:
            kind = "Complete" if verdict == _COMPLETE else "Failed"
            changed = condition(kind, True, self.now_ms, reason=verdict)
            status["completionTime"] = now if verdict == _COMPLETE else None
        elif suspended != holds(job, "Suspended"):
            reason = "JobSuspended" if suspended else "JobResumed"
            changed = condition("Suspended", suspended, self.now_ms, reason=reason)
        return status | ({"conditions": with_conditions(job, changed)} if changed else {})

    def _expire(self, job: Json) -> int | None:
        ttl_s: int | None = job["spec"].get("ttlSecondsAfterFinished")
        changes = [c.get("lastTransitionTime") for c in job["status"]["conditions"]]
        if ttl_s is None or not any(changes):
            return None
        expiry_ms = max(time_ms(at) for at in changes if at) + 1000 * ttl_s
        if expiry_ms > self.now_ms:
            return expiry_ms
        self.server.delete(job)
        return None


class JobTracking(Controller):
    """Takes the real Job controller's finalizer off imported pods, which could never go with it."""

    def __init__(self, server: ApiServer, agenda: Agenda) -> None:
        super().__init__(server, agenda)
        self.store.listen([POD], self._on_pod)

    def _on_pod(self, write: Write) -> None:
        if _TRACKING in write.latest["metadata"].get("finalizers", ()):
            self.wake([uid_of(write.latest)])

    def reconcile(self, pod: Json) -> None:
        if has_ended(pod) or is_dying(pod):
            others = [f for f in pod["metadata"].get("finalizers", ()) if f != _TRACKING]
            self.server.amend(pod, {"metadata": {"finalizers": others or None}})


def _deadline_ms(job: Json) -> int | None:
    allowed_s: int | None = job["spec"].get("activeDeadlineSeconds")
    started = dig(job, "status", "startTime")
    if allowed_s is None or not started or job["spec"]["suspend"]:
        return None
    return time_ms(started) + 1000 * allowed_s


def _verdict(job: Json, brood: Brood, tally: Tally, overdue: bool) -> str:
    """The reason why the Job is over, if it is."""
    if tally.doomed:
        return "PodFailurePolicy"
    if tally.failed > job["spec"]["backoffLimit"]:
        return "BackoffLimitExceeded"
    given_up = tally.given_up.size
    if given_up > job["spec"].get("maxFailedIndexes", given_up):
        return "MaxFailedIndexesExceeded"
    if tally.succeeded + given_up >= job["spec"].get("completions", 1) and not brood.active:
        return "FailedIndexes" if given_up else _COMPLETE
    return "DeadlineExceeded" if overdue else ""


def _wanted(job: Json, brood: Brood, tally: Tally) -> int:
    parallelism: int = job["spec"]["parallelism"]
    if "completions" in job["spec"]:
        left: int = job["spec"]["completions"] - tally.succeeded - tally.given_up.size
        return max(0, min(parallelism, left))
    # A work queue: once one pod has found it empty, the others only finish.
    return min(parallelism, len(brood.active)) if tally.succeeded else parallelism


def _surplus(job: Json, brood: Brood, wanted: int) -> list[Json]:
    """Indexes that are out of range go first, then pods that are not ready."""
    count, limit = len(brood.active) - wanted, job["spec"].get("completions", inf)
    ranked = least_missed(brood, len(brood.active)) if count > 0 else []
    ranked.sort(key=lambda pod: ((index_of(pod) or 0) < limit, holds(pod, "Ready")))
    return ranked[:count]
