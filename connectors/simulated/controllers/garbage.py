"""Deletes what belonged to a deleted owner, stood in a deleted namespace or ran on a deleted node.

Only an owner that was seen to go counts as gone: an export rarely holds every owner.
"""

from collections.abc import Iterator

from reckon.connectors.client import Json
from reckon.connectors.kinds import NAMESPACE, NODE, POD
from reckon.connectors.simulated.agenda import Agenda
from reckon.connectors.simulated.api.served import SERVED
from reckon.connectors.simulated.api.server import ApiServer
from reckon.connectors.simulated.api.store import Index, Write
from reckon.connectors.simulated.controllers.controller import Controller
from reckon.connectors.simulated.objects import name_of, namespace_of, node_of, owners_of, uid_of


class GarbageCollector(Controller):
    def __init__(self, server: ApiServer, agenda: Agenda) -> None:
        super().__init__(server, agenda)
        self._dependents = Index(self.store, SERVED, _supports)
        # Objects whose namespace or node went, and whether they must go without grace.
        self._stranded: dict[str, bool] = {}
        self.store.listen(SERVED, self._on_write)

    def _on_write(self, write: Write) -> None:
        obj = write.latest
        if write.old is None and owners_of(obj):
            self.wake([uid_of(obj)])
        if write.new is not None:
            return
        self._stranded.pop(uid_of(obj), None)
        self.wake(self._dependents.uids(("owner", uid_of(obj))))
        if write.kind in (NAMESPACE, NODE):
            stranded = self._dependents.uids((write.kind.name, name_of(obj)))
            for uid in stranded:
                self._stranded[uid] = self._stranded.get(uid) or write.kind == NODE
            self.wake(stranded)

    def reconcile(self, obj: Json) -> None:
        owners = owners_of(obj)
        if uid_of(obj) in self._stranded:
            self.server.delete(obj, at_once=self._stranded.pop(uid_of(obj)))
        elif owners and all(self.store.was_removed(owner.get("uid", "")) for owner in owners):
            self.server.delete(obj)


def _supports(obj: Json) -> Iterator[tuple[str, str]]:
    yield NAMESPACE.name, namespace_of(obj)
    if obj["kind"] == POD.name:
        yield NODE.name, node_of(obj)
    for owner in owners_of(obj):
        yield "owner", owner.get("uid", "")
