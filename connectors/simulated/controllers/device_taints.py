"""The device-taint eviction controller: deletes the pods whose devices are tainted NoExecute.

Only a taint that is added during the run evicts. Those of the start belong to the cluster as it
stands, whose pods run for ever unless their annotations say otherwise.
"""

from collections.abc import Iterator

from reckon.connectors.client import Json
from reckon.connectors.dialects.wire import Taint, Toleration, read
from reckon.connectors.kinds import DEVICE_TAINT_RULE, POD, RESOURCE_CLAIM, RESOURCE_SLICE
from reckon.connectors.simulated.agenda import Agenda
from reckon.connectors.simulated.api.devices import consumers_of, requests_of, results_of
from reckon.connectors.simulated.api.server import ApiServer
from reckon.connectors.simulated.api.store import Index, Write
from reckon.connectors.simulated.controllers.controller import Controller
from reckon.connectors.simulated.controllers.inventory import Inventory
from reckon.connectors.simulated.objects import (
    condition,
    dig,
    has_ended,
    is_dying,
    node_of,
    time_ms,
    uid_of,
    with_conditions,
)
from reckon.projections.matching import tolerated


class DeviceTaintEviction(Controller):
    def __init__(self, server: ApiServer, agenda: Agenda, inventory: Inventory) -> None:
        super().__init__(server, agenda)
        self._inventory = inventory
        self._start_ms = self.now_ms
        self._rules = Index(self.store, [DEVICE_TAINT_RULE], _targets)
        self._reserved = Index(
            self.store, [RESOURCE_CLAIM], lambda claim: [c["uid"] for c in consumers_of(claim)]
        )
        self.store.listen([POD, RESOURCE_CLAIM, RESOURCE_SLICE, DEVICE_TAINT_RULE], self._on_write)

    def _on_write(self, write: Write) -> None:
        obj = write.latest
        if write.kind == RESOURCE_CLAIM:
            self.wake([uid_of(obj)])
        elif write.kind == RESOURCE_SLICE:
            self.wake(self._inventory.claims_on(obj["spec"]["driver"], obj["spec"]["pool"]["name"]))
        elif write.kind == DEVICE_TAINT_RULE:
            for driver, pool, _ in (*_targets(obj), *_targets(write.old or obj)):
                self.wake(self._inventory.claims_on(driver, pool))
        elif node_of(obj) and not (write.old and node_of(write.old)):
            self.wake(self._reserved.uids(uid_of(obj)))

    def reconcile(self, claim: Json) -> int | None:
        due_ms = min(self._evictions_ms(claim), default=None) if consumers_of(claim) else None
        if due_ms is None or due_ms > self.now_ms:
            return due_ms
        for consumer in consumers_of(claim):
            pod = self.store.find(consumer["uid"])
            if pod and pod["kind"] == POD.name and node_of(pod):
                self._evict(pod)
        return None

    def _evict(self, pod: Json) -> None:
        if not has_ended(pod) and not is_dying(pod):
            reason = "DeletionByDeviceTaintManager"
            target = condition("DisruptionTarget", True, self.now_ms, reason=reason)
            patch = {"status": {"conditions": with_conditions(pod, target)}}
            self.server.delete(self.server.amend(pod, patch))

    def _evictions_ms(self, claim: Json) -> Iterator[int]:
        for result in results_of(claim):
            for taint in self._taints(result):
                added_ms = time_ms(taint["timeAdded"])
                if taint.get("effect") != "NoExecute" or added_ms <= self._start_ms:
                    continue
                request = dict(requests_of(claim["spec"]))[result["request"]]
                tolerations = result.get("tolerations") or request.get("tolerations", [])
                if (borne_s := _borne_s(taint, tolerations)) is not None:
                    yield added_ms + 1000 * borne_s

    def _taints(self, result: Json) -> Iterator[Json]:
        if published := self._inventory.find(result):
            yield from published[1].get("taints", ())
        for driver in (result["driver"], ""):
            for pool in (result["pool"], ""):
                for device in (result["device"], ""):
                    rules = self._rules.objects((driver, pool, device))
                    yield from (rule["spec"]["taint"] for rule in rules)


def _targets(rule: Json) -> list[tuple[str, str, str]]:
    """No selector selects nothing, and an empty one everything."""
    selector = dig(rule, "spec", "deviceSelector")
    if selector is None:
        return []
    return [(selector.get("driver", ""), selector.get("pool", ""), selector.get("device", ""))]


def _borne_s(taint: Json, tolerations: list[Json]) -> int | None:
    """For how long a taint is tolerated. None is for ever."""
    value = read(taint, Taint).taint()
    offered = [read(toleration, Toleration).toleration() for toleration in tolerations]
    spans_s = [t.seconds for t in offered if tolerated(value, [t])]
    limited_s = [max(span_s, 0) for span_s in spans_s if span_s is not None]
    return min(limited_s, default=0) if len(limited_s) == len(spans_s) else None
