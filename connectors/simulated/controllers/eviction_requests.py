"""The EvictionRequest controller and every pod's responders, in one.

A pod with responders takes `sim-checkpoint` from the request until it is deleted, and without that
annotation they never answer. No Eviction objects are kept.
"""

from reckon.connectors.client import Json
from reckon.connectors.kinds import EVICTION_REQUEST
from reckon.connectors.simulated.agenda import Agenda
from reckon.connectors.simulated.annotations import CHECKPOINT, scripted
from reckon.connectors.simulated.api.server import ApiServer
from reckon.connectors.simulated.controllers.controller import Controller
from reckon.connectors.simulated.objects import condition, dig, holds, time_ms, uid_of


class EvictionRequests(Controller):
    def __init__(self, server: ApiServer, agenda: Agenda) -> None:
        super().__init__(server, agenda)
        self.store.listen([EVICTION_REQUEST], lambda write: self.wake([uid_of(write.latest)]))

    def reconcile(self, request: Json) -> int | None:
        pod = self.store.find(str(dig(request, "spec", "target", "pod", "uid")))
        wanted = dig(request, "spec", "intent") == "Eviction"
        if pod is None or not wanted or holds(request, "TargetEvicted"):
            return None
        takes_ms = scripted(pod, CHECKPOINT) if dig(pod, "spec", "evictionResponders") else 0
        if takes_ms is None:
            return None
        if self.now_ms < (due_ms := time_ms(request["metadata"]["creationTimestamp"]) + takes_ms):
            return due_ms
        done = condition("TargetEvicted", True, self.now_ms, reason="PodDeleted", message="")
        self.server.amend(request, {"status": {"conditions": [done]}})
        self.server.delete(pod)
        return None
