"""The base of the stand-ins. Each notes what a write concerns, and reconciles that later."""

from abc import ABC, abstractmethod
from collections.abc import Iterable

from reckon.connectors.client import Json
from reckon.connectors.simulated.agenda import Agenda
from reckon.connectors.simulated.annotations import INERT
from reckon.connectors.simulated.api.server import ApiServer


class Controller(ABC):
    def __init__(self, server: ApiServer, agenda: Agenda) -> None:
        self.server = server
        self.store = server.store
        self._agenda = agenda

    @property
    def now_ms(self) -> int:
        return self._agenda.now_ms

    def wake(self, uids: Iterable[str]) -> None:
        for uid in uids:
            self._agenda.wake(self._visit, uid)

    @abstractmethod
    def reconcile(self, obj: Json) -> int | None:
        """Do what this object calls for, and say when to look again if nothing changes."""

    def _visit(self, uid: str) -> int | None:
        obj = self.store.find(uid)
        if obj is None or INERT in obj["metadata"].get("annotations", ()):
            return None
        return self.reconcile(obj)
