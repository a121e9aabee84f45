"""The admission check that asks an autoscaler for nodes.

A check is active while its configuration exists. For a ticket that has quota, each such check has
one current request, which is answered like this:

    failed                      Retry after a growing delay, and Rejected once those are used up
    revoked                     Rejected, even if it runs
    expired                     as failed, unless it is admitted by then
    provisioned                 Ready
    not needed by any pod set   Ready

Any other request of the ticket is withdrawn, and so are all once it is evicted or has finished.
"""

from functools import partial

from reckon.events.provisioning import (
    CheckAnswered,
    CheckJudged,
    Progress,
    ProvisionConfigSeen,
    ProvisionRequested,
    ProvisionSeen,
    ProvisionWithdrawn,
)
from reckon.events.queues import CheckSeen
from reckon.events.steps import Step
from reckon.events.values import Ref
from reckon.events.workloads import Answer, CheckState, PodSet, WorkloadSeen
from reckon.projections.cluster import Cluster

_SETBACKS = {Progress.FAILED: "failure", Progress.EXPIRED: "booking expired"}


def step(cluster: Cluster, subject: str) -> Step | None:
    match seen := cluster.objects.get(subject):
        case CheckSeen() if seen.provisions:
            return _judge(cluster, seen)
        case WorkloadSeen():
            return _serve(cluster, seen)
    return None


def _judge(cluster: Cluster, check: CheckSeen) -> Step | None:
    usable = check.config in cluster.provisions.configs
    if check.judged and check.active == usable:
        return None
    problem = "Its parameters must name a ProvisioningRequestConfig."
    if check.config:
        problem = f"ProvisioningRequestConfig {check.config} does not exist, or cannot be read."
    ref = Ref(check.uid, "", check.name)
    return CheckJudged(cluster.name, check.uid, ref, "" if usable else problem)


def _serve(cluster: Cluster, seen: WorkloadSeen) -> Step | None:
    requests = cluster.provisions.of(seen.uid)
    ended = seen.evicted_ms is not None or seen.finished or seen.deleting or not seen.active
    cases = [
        _Case(cluster, seen, state, check, requests)
        for state in (seen.checks if seen.admission and not ended else ())
        if (check := cluster.queues.checks.get(state.name)) and check.provisions
    ]
    for request in requests:
        if not request.deleting and all(request is not case.request for case in cases):
            return ProvisionWithdrawn(cluster.name, seen.uid, _ref(request))
    return next(filter(None, (case.step() for case in cases)), None)


class _Case:
    """One check of one ticket."""

    def __init__(
        self,
        cluster: Cluster,
        seen: WorkloadSeen,
        state: CheckState,
        check: CheckSeen,
        requests: list[ProvisionSeen],
    ) -> None:
        self._seen, self._state = seen, state
        self._config = cluster.provisions.configs.get(check.config)
        self._pod_sets = _in_need(seen, self._config) if self._config else ()
        self._about = cluster.name, seen.uid, _ref(seen), seen.reserved_ms, state.name
        self._answer = partial(CheckAnswered, *self._about, state.retries)
        self._own = [each for each in requests if each.check == state.name]
        self.request = next(filter(self._is_current, self._own), None)

    def step(self) -> Step | None:
        state, config = self._state, self._config
        if state.answer in (Answer.RETRY, Answer.REJECTED):
            return None
        if self.request and config:
            return self._relay(self.request, config)
        if state.answer is Answer.READY:
            return None
        if config is None:
            return self._note("the check is not active")
        if not self._pod_sets:
            return self._answer(Answer.READY, "the provisioning request is not needed")
        attempt = state.retries + 1
        if self._seen.admitted or any(each.attempt == attempt for each in self._own):
            return None  # It has its nodes, or the name is not free yet.
        return ProvisionRequested(*self._about, attempt, config.name, config.digest, self._pod_sets)

    def _is_current(self, request: ProvisionSeen) -> bool:
        """A change of configuration takes no nodes away from a ticket that has been given them."""
        if request.deleting or request.attempt <= self._state.retries:
            return False
        if self._state.answer is not Answer.PENDING:
            return True
        return bool(self._config and self._pod_sets and request.digest in ("", self._config.digest))

    def _relay(self, request: ProvisionSeen, config: ProvisionConfigSeen) -> Step | None:
        progress, message = request.progress, request.message
        if progress is Progress.REVOKED:
            return self._answer(Answer.REJECTED, message)
        if progress is Progress.FAILED or (progress in _SETBACKS and not self._seen.admitted):
            if not config.backoff.allows(request.attempt):
                return self._answer(Answer.REJECTED, message)
            message = f"Retrying after {_SETBACKS[progress]}: {message}"
            return self._answer(Answer.RETRY, message, config.backoff.delay_ms(request.attempt))
        if self._state.answer is Answer.READY:
            return None
        if progress is Progress.PROVISIONED:
            nodes = _ref(request), config.name, self._pod_sets
            return self._answer(Answer.READY, message, None, *nodes)
        return self._note(message)

    def _note(self, message: str) -> Step | None:
        return None if message == self._state.message else self._answer(Answer.PENDING, message)


def _in_need(seen: WorkloadSeen, config: ProvisionConfigSeen) -> tuple[str, ...]:
    assignments = seen.admission.assignments if seen.admission else ()
    admitted = {each.pod_set for each in assignments if each.count}
    return tuple(
        each.name
        for each in seen.pod_sets
        if each.name in admitted and (not config.resources or _uses(each, config.resources))
    )


def _uses(pod_set: PodSet, resources: tuple[str, ...]) -> bool:
    containers = pod_set.size.containers
    return any(name in c.requests or name in c.limits for c in containers for name in resources)


def _ref(seen: WorkloadSeen | ProvisionSeen) -> Ref:
    return Ref(seen.uid, seen.namespace, seen.name)
