"""The ResourceClaim controller's part for PodGroups: one claim from a template, for all members."""

from reckon.connectors.client import Json
from reckon.connectors.kinds import NATIVE_POD_GROUP, RESOURCE_CLAIM, RESOURCE_CLAIM_TEMPLATE
from reckon.connectors.simulated.agenda import Agenda
from reckon.connectors.simulated.api.server import ApiServer
from reckon.connectors.simulated.api.store import Index, Write
from reckon.connectors.simulated.controllers.claims import (
    awaited_templates,
    claim_from_template,
    without_claim,
)
from reckon.connectors.simulated.controllers.controller import Controller
from reckon.connectors.simulated.objects import dig, is_dying, name_of, namespace_of, uid_of


class GroupClaimCreation(Controller):
    def __init__(self, server: ApiServer, agenda: Agenda) -> None:
        super().__init__(server, agenda)
        self._waiting = Index(self.store, [NATIVE_POD_GROUP], awaited_templates)
        self.store.listen([NATIVE_POD_GROUP], lambda write: self.wake([uid_of(write.latest)]))
        self.store.listen([RESOURCE_CLAIM_TEMPLATE], self._on_template)

    def _on_template(self, write: Write) -> None:
        self.wake(self._waiting.uids((namespace_of(write.latest), name_of(write.latest))))

    def reconcile(self, group: Json) -> None:
        made = []
        for source in () if is_dying(group) else without_claim(group):
            if claim := claim_from_template(self.store, group, source):
                claim = self.server.create(RESOURCE_CLAIM, namespace_of(group), claim)
                made.append({"name": source["name"], "resourceClaimName": name_of(claim)})
        if made:
            statuses = [*(dig(group, "status", "resourceClaimStatuses") or ()), *made]
            self.server.amend(group, {"status": {"resourceClaimStatuses": statuses}})
