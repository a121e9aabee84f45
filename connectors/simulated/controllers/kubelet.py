"""Every node's kubelet: a bound pod starts and ends when its annotations say."""

from collections.abc import Iterator

from reckon.connectors.client import Json
from reckon.connectors.dialects.dra import pod_claims
from reckon.connectors.dialects.wire import timestamp
from reckon.connectors.kinds import NODE, POD, RESOURCE_CLAIM
from reckon.connectors.simulated.agenda import Agenda
from reckon.connectors.simulated.annotations import BROKEN, EXIT, GRACE, RUN, START, scripted
from reckon.connectors.simulated.api.devices import results_of
from reckon.connectors.simulated.api.server import ApiServer
from reckon.connectors.simulated.api.store import Index, Write
from reckon.connectors.simulated.controllers.controller import Controller
from reckon.connectors.simulated.controllers.inventory import Inventory
from reckon.connectors.simulated.objects import (
    condition,
    has_ended,
    holds,
    is_dying,
    name_of,
    namespace_of,
    node_of,
    uid_of,
    with_conditions,
)

_REJECTED = f"Pod was rejected: its node or one of its devices has {BROKEN}."
_TERMINATED_EXIT_CODE = 143
_OVERDUE = 256  # No exit code: it is terminated, unless it ends by itself at that moment.


class Kubelets(Controller):
    def __init__(self, server: ApiServer, agenda: Agenda, inventory: Inventory) -> None:
        super().__init__(server, agenda)
        self._inventory = inventory
        self._bound_ms: dict[str, int] = {}
        self._started_ms: dict[str, int] = {}
        self._signalled_ms: dict[str, int] = {}
        self._pods_on = Index(self.store, [POD], lambda pod: [node_of(pod)])
        self.store.listen([POD], self._on_pod)
        self.store.listen([NODE], self._on_node)

    def _on_pod(self, write: Write) -> None:
        uid = uid_of(write.latest)
        if node_of(write.latest) or is_dying(write.latest):
            self.wake([uid])
        if write.new is None:
            self._bound_ms.pop(uid, None)
            self._started_ms.pop(uid, None)
            self._signalled_ms.pop(uid, None)

    def _on_node(self, write: Write) -> None:
        if write.old is None:
            self.wake(self._pods_on.uids(name_of(write.latest)))

    def reconcile(self, pod: Json) -> int | None:
        due_ms = None
        if node_of(pod) and not has_ended(pod):
            if pod["status"]["phase"] == "Pending":
                bound_ms = self._bound_ms.setdefault(uid_of(pod), self.now_ms)
                start_ms = bound_ms + (scripted(pod, START) or 0)
                if start_ms > self.now_ms and not is_dying(pod):
                    return start_ms
                if self._can_start(pod):
                    pod = self._fail_to_start(pod) or self._start(pod)
            if ending := self._ending(pod):
                due_ms, exit_code = ending
                if due_ms <= self.now_ms:
                    pod, due_ms = self._stop(pod, exit_code), None
        if is_dying(pod) and due_ms is None and self.store.find(uid_of(pod)):
            self.server.delete(pod, at_once=True)
        return due_ms

    def _can_start(self, pod: Json) -> bool:
        return not is_dying(pod) and self.store.get(NODE, "", node_of(pod)) is not None

    def _ending(self, pod: Json) -> tuple[int, int] | None:
        """When the pod ends, and its exit code. An imported pod's time runs from the start."""
        endings = []
        if pod["status"]["phase"] == "Running":
            started_ms = self._started_ms.setdefault(uid_of(pod), self.now_ms)
            if (run_ms := scripted(pod, RUN)) is not None:
                endings.append((started_ms + run_ms, scripted(pod, EXIT) or 0))
            if deadline_s := pod["spec"].get("activeDeadlineSeconds"):
                endings.append((started_ms + 1000 * deadline_s, _OVERDUE))
        if is_dying(pod):
            signalled_ms = self._signalled_ms.setdefault(uid_of(pod), self.now_ms)
            endings.append((signalled_ms + (scripted(pod, GRACE) or 0), _TERMINATED_EXIT_CODE))
        return min(endings, default=None)

    def _fail_to_start(self, pod: Json) -> Json | None:
        if scripted(pod, RUN) == 0 and (exit_code := scripted(pod, EXIT)):
            return self._stop(pod, exit_code)
        if not any(scripted(each, BROKEN) for each in self._hardware(pod)):
            return None
        status = {"phase": "Failed", "reason": "UnexpectedAdmissionError", "message": _REJECTED}
        return self.server.amend(pod, {"status": status})

    def _hardware(self, pod: Json) -> Iterator[Json]:
        """Its node, and the slices of its devices."""
        yield self.server.get(NODE, "", node_of(pod))
        for reference in pod_claims(pod):
            claim = self.store.get(RESOURCE_CLAIM, namespace_of(pod), reference.claim)
            published = map(self._inventory.find, results_of(claim) if claim else ())
            yield from (each[0] for each in published if each)

    def _start(self, pod: Json) -> Json:
        reached = ("PodScheduled", "Initialized", "ContainersReady", "Ready")
        new = [condition(kind, True, self.now_ms) for kind in reached if not holds(pod, kind)]
        status = {
            "phase": "Running",
            "startTime": timestamp(self.now_ms),
            "conditions": with_conditions(pod, *new),
        }
        return self.server.amend(pod, {"status": status})

    def _stop(self, pod: Json, exit_code: int) -> Json:
        overdue = exit_code == _OVERDUE
        exit_code = _TERMINATED_EXIT_CODE if overdue else exit_code
        reason = "PodFailed" if exit_code else "PodCompleted"
        unready = [
            condition(kind, False, self.now_ms, reason=reason)
            for kind in ("ContainersReady", "Ready")
        ]
        terminated = {
            "exitCode": exit_code,
            "reason": "Error" if exit_code else "Completed",
            "finishedAt": timestamp(self.now_ms),
        }
        status = {
            "phase": "Failed" if exit_code else "Succeeded",
            "conditions": with_conditions(pod, *unready),
            "containerStatuses": [
                {"name": container.get("name", ""), "state": {"terminated": terminated}}
                for container in pod["spec"]["containers"]
            ],
        }
        if overdue:
            status["reason"] = "DeadlineExceeded"
        return self.server.amend(pod, {"status": status})
