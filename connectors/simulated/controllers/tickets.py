"""Whatever runs on the quota of a Workload that no job owns. It ends when its annotations say."""

from reckon.connectors.client import Json
from reckon.connectors.kinds import WORKLOAD
from reckon.connectors.simulated.agenda import Agenda
from reckon.connectors.simulated.annotations import EXIT, GRACE, RUN, scripted
from reckon.connectors.simulated.api.server import ApiServer
from reckon.connectors.simulated.api.store import Write
from reckon.connectors.simulated.controllers.controller import Controller
from reckon.connectors.simulated.objects import (
    condition,
    holds,
    is_dying,
    owners_of,
    uid_of,
    with_conditions,
)


class OwnerlessWorkloads(Controller):
    def __init__(self, server: ApiServer, agenda: Agenda) -> None:
        super().__init__(server, agenda)
        self._started_ms: dict[str, int] = {}
        self._signalled_ms: dict[str, int] = {}
        self.store.listen([WORKLOAD], self._on_write)

    def _on_write(self, write: Write) -> None:
        uid = uid_of(write.latest)
        if write.new and _runs(write.new):
            self._started_ms.setdefault(uid, self.now_ms)
        else:
            self._started_ms.pop(uid, None)
        if write.new is None:
            self._signalled_ms.pop(uid, None)
        self.wake([uid])

    def reconcile(self, workload: Json) -> int | None:
        uid = uid_of(workload)
        if is_dying(workload):
            signalled_ms = self._signalled_ms.setdefault(uid, self.now_ms)
            due_ms = signalled_ms + (scripted(workload, GRACE) or 0)
            if due_ms > self.now_ms:
                return due_ms
            self.server.delete(workload, at_once=True)
        elif uid in self._started_ms and (run_ms := scripted(workload, RUN)) is not None:
            if (due_ms := self._started_ms[uid] + run_ms) > self.now_ms:
                return due_ms
            self._finish(workload, scripted(workload, EXIT) or 0)
        return None

    def _finish(self, workload: Json, exit_code: int) -> None:
        reason = "Failed" if exit_code else "Succeeded"
        message = f"It ended with exit code {exit_code}."
        finished = condition("Finished", True, self.now_ms, reason=reason, message=message)
        self.server.amend(workload, {"status": {"conditions": with_conditions(workload, finished)}})


def _runs(workload: Json) -> bool:
    stopped = holds(workload, "Evicted") or holds(workload, "Finished")
    return holds(workload, "Admitted") and not stopped and not owners_of(workload)
