"""A driver for devices with binding conditions. It answers only as its slice is annotated."""

from reckon.connectors.client import Json
from reckon.connectors.kinds import RESOURCE_CLAIM
from reckon.connectors.simulated.agenda import Agenda
from reckon.connectors.simulated.annotations import (
    BIND_AFTER,
    BIND_OUTCOME,
    FAILED,
    SILENT,
    scripted,
)
from reckon.connectors.simulated.api.devices import results_of, share_of
from reckon.connectors.simulated.api.server import ApiServer
from reckon.connectors.simulated.api.store import Write
from reckon.connectors.simulated.controllers.controller import Controller
from reckon.connectors.simulated.controllers.inventory import Inventory
from reckon.connectors.simulated.objects import condition, uid_of

# A failure that took no time could be retried for ever at one instant.
QUICKEST_FAILURE_MS = 1000


class BindingDriver(Controller):
    def __init__(self, server: ApiServer, agenda: Agenda, inventory: Inventory) -> None:
        super().__init__(server, agenda)
        self._inventory = inventory
        self._allocated_ms: dict[str, int] = {}
        self.store.listen([RESOURCE_CLAIM], self._on_claim)

    def _on_claim(self, write: Write) -> None:
        uid = uid_of(write.latest)
        if write.new and any(result.get("bindingConditions") for result in results_of(write.new)):
            self._allocated_ms.setdefault(uid, self.now_ms)
            self.wake([uid])
        elif self._allocated_ms.pop(uid, None) is not None:
            self.wake([uid])

    def reconcile(self, claim: Json) -> int | None:
        reports = list(claim["status"].get("devices", ()))
        later_ms = []
        for result in results_of(claim):
            if not result.get("bindingConditions") or share_of(result) in map(share_of, reports):
                continue
            delay_ms, kinds = self._answer(result)
            due_ms = self._allocated_ms[uid_of(claim)] + delay_ms
            if kinds and due_ms > self.now_ms:
                later_ms.append(due_ms)
            elif kinds:
                set_true = [condition(k, True, self.now_ms, reason="Simulated") for k in kinds]
                reports.append(share_of(result) | {"conditions": set_true})
        self.server.amend(claim, {"status": {"devices": reports or None}})
        return min(later_ms, default=None)

    def _answer(self, result: Json) -> tuple[int, list[str]]:
        """How long the driver takes, and the conditions that it then sets."""
        published = self._inventory.find(result)
        if published is None:
            return 0, []
        delay_ms, outcome = (scripted(published[0], each) for each in (BIND_AFTER, BIND_OUTCOME))
        if outcome == SILENT or (delay_ms is None and outcome is None):
            return 0, []
        if outcome == FAILED:
            failures = result.get("bindingFailureConditions", [])
            return max(delay_ms or 0, QUICKEST_FAILURE_MS), failures[:1]
        return delay_ms or 0, result["bindingConditions"]
