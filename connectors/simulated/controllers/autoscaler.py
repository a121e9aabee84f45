"""A node autoscaler. It adds copies of a Node that has `sim-grow`, for pods that lack nodes.

Like the real ones it knows nothing of gangs, queues or held room: it packs the `Unschedulable` pods
onto the nodes that there are, then onto those on their way, and orders nodes for the rest.
"""

from itertools import count
from typing import NamedTuple

from reckon.connectors.client import Json
from reckon.connectors.dialects import pins
from reckon.connectors.dialects.autoscalers import STATUS_MAP
from reckon.connectors.kinds import AUTOSCALER_STATUS, NODE, POD, RESOURCE_SLICE
from reckon.connectors.simulated.agenda import Agenda
from reckon.connectors.simulated.annotations import GROW, IDLE, PREFIX, START, scripted
from reckon.connectors.simulated.api.admission import HOSTNAME
from reckon.connectors.simulated.api.patches import merged
from reckon.connectors.simulated.api.server import ApiServer
from reckon.connectors.simulated.api.store import Index, Write
from reckon.connectors.simulated.controllers.packing import Bin, Packing, is_daemon
from reckon.connectors.simulated.objects import dig, has_ended, is_dying, name_of, node_of

SCAN_MS = 10_000  # From a change until it is acted on: the Cluster Autoscaler's scan interval.
_OF_ITS_STATE = "node.kubernetes.io/"  # Taints that a new node does not have.


class _Order(NamedTuple):
    pool: str
    ready_ms: int


class Autoscaler:
    def __init__(self, server: ApiServer, agenda: Agenda) -> None:
        self._server = server
        self._store = server.store
        self._agenda = agenda
        self._models: dict[str, Json] = {}  # A pool outlives the node that it is modelled on.
        self._added: dict[str, str] = {}  # The pool of each node that it has added.
        self._ordered: dict[str, _Order] = {}
        self._idle_since_ms: dict[str, int] = {}
        self._scan_ms: int | None = None
        self._slices = Index(self._store, [RESOURCE_SLICE], lambda s: [dig(s, "spec", "nodeName")])
        self._store.listen([NODE, POD], self._on_write)

    def _on_write(self, write: Write) -> None:
        if write.kind == NODE:
            name = name_of(write.latest)
            if write.new is None:
                self._added.pop(name, None)
            elif scripted(write.new, GROW) is not None:
                self._models[name] = write.new
        if self._models and self._scan_ms is None:
            self._scan_ms = self._agenda.now_ms + SCAN_MS
            self._agenda.wake(self._work, "")

    def _work(self, _: str) -> int | None:
        now_ms = self._agenda.now_ms
        self._announce()
        if self._scan_ms is not None and self._scan_ms <= now_ms:
            self._scan_ms = None
            self._scan()
        for name, order in list(self._ordered.items()):
            if order.ready_ms <= now_ms:
                self._add(name, self._ordered.pop(name).pool)
        removals_ms = [self._remove_if_due(name) for name in list(self._idle_since_ms)]
        due_ms = self._scan_ms, *removals_ms, *(each.ready_ms for each in self._ordered.values())
        return min(filter(None, due_ms), default=None)

    def _announce(self) -> None:
        """As the Cluster Autoscaler does, which is how Reckon knows of it."""
        namespace, name = STATUS_MAP
        if not self._store.get(AUTOSCALER_STATUS, namespace, name):
            self._server.ensure_namespace(namespace)
            self._server.create(AUTOSCALER_STATUS, namespace, {"metadata": {"name": name}})

    def _scan(self) -> None:
        pods = [pod for pod in self._store.all(POD) if not has_ended(pod)]
        packing = Packing(self._store, self._slices, pods)
        bins = [packing.existing(node) for node in self._store.all(NODE)]
        bins += (packing.fresh(self._copy(o.pool, n), o.pool) for n, o in self._ordered.items())
        for pod in filter(_is_unschedulable, pods):
            ask = packing.ask(pod)
            if any(each.take(ask) for each in bins):
                continue
            for pool in sorted(self._models):
                if (new := self._next_node(packing, pool)) and new.take(ask):
                    ready_ms = self._agenda.now_ms + (scripted(self._models[pool], START) or 0)
                    self._ordered[new.node.name] = _Order(pool, ready_ms)
                    bins.append(new)
                    break
        self._note_idle({node_of(pod) for pod in pods if not is_daemon(pod)})

    def _next_node(self, packing: Packing, pool: str) -> Bin | None:
        pools = [*self._added.values(), *(each.pool for each in self._ordered.values())]
        if pools.count(pool) >= (scripted(self._models[pool], GROW) or 0):
            return None
        names = (f"{pool}-new-{index}" for index in count())
        name = next(n for n in names if n not in self._ordered and not self._store.get(NODE, "", n))
        return packing.fresh(self._copy(pool, name), pool)

    def _copy(self, pool: str, name: str) -> Json:
        model = self._models[pool]
        notes = model["metadata"]["annotations"]
        notes = {k: v for k, v in merged(notes, pins.unpinning(notes)).items() if PREFIX not in k}
        labels = model["metadata"].get("labels", {}) | {HOSTNAME: name}
        taints = [t for t in dig(model, "spec", "taints") or () if _OF_ITS_STATE not in t["key"]]
        return {
            "metadata": {"name": name, "labels": labels, "annotations": notes},
            "spec": {"taints": taints},
            "status": {"allocatable": model["status"]["allocatable"]},
        }

    def _add(self, name: str, pool: str) -> None:
        if self._store.get(NODE, "", name):
            return
        self._server.create(NODE, "", self._copy(pool, name))
        self._added[name], suffix = pool, name.removeprefix(pool)
        for model in self._slices.objects(pool):
            where = {"nodeName": name, "pool": {"name": model["spec"]["pool"]["name"] + suffix}}
            body = {"metadata": {"name": name_of(model) + suffix}, "spec": model["spec"]}
            if not self._store.get(RESOURCE_SLICE, "", name_of(body)):
                self._server.create(RESOURCE_SLICE, "", merged(body, {"spec": where}))
        for daemon in Packing.daemons_on(self._store, pool):
            owned = {"ownerReferences": daemon["metadata"]["ownerReferences"]}
            metadata = owned | {"generateName": f"{name_of(daemon)[:50]}-"}
            spec = daemon["spec"] | {"nodeName": name}
            namespace = daemon["metadata"]["namespace"]
            body = self._server.admitted(POD, namespace, {"metadata": metadata, "spec": spec}, True)
            self._server.insert(POD, body)

    def _note_idle(self, busy: set[str]) -> None:
        self._idle_since_ms = {
            name: self._idle_since_ms.get(name, self._agenda.now_ms)
            for name, pool in self._added.items()
            if name not in busy and scripted(self._models[pool], IDLE) is not None
        }

    def _remove_if_due(self, name: str) -> int | None:
        """Or else returns when it will be, unless something changes."""
        node = self._store.get(NODE, "", name)
        if node is None or pins.is_kept(node["metadata"].get("annotations", {})):
            del self._idle_since_ms[name]
            return None
        due_ms = self._idle_since_ms[name] + (scripted(self._models[self._added[name]], IDLE) or 0)
        if due_ms > self._agenda.now_ms:
            return due_ms
        del self._idle_since_ms[name]
        pods = (pod for pod in self._store.all(POD) if node_of(pod) == name)
        if all(has_ended(pod) or is_daemon(pod) for pod in pods):
            for each in (*self._slices.objects(name), node):
                self._server.delete(each)
        return None


def _is_unschedulable(pod: Json) -> bool:
    conditions = () if node_of(pod) or is_dying(pod) else dig(pod, "status", "conditions") or ()
    return any(each.get("reason") == "Unschedulable" for each in conditions)
