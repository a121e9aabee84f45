"""The requests for nodes that each ticket has out, and how such requests are to be made."""

from __future__ import annotations

from typing import TYPE_CHECKING

from reckon.events.observations import Seen
from reckon.events.provisioning import ProvisionConfigSeen, ProvisionSeen
from reckon.events.queues import CheckSeen
from reckon.projections.lifecycles.docket import Tracker

if TYPE_CHECKING:
    from reckon.projections.cluster import Cluster


class Provisions(Tracker):
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self.configs: dict[str, ProvisionConfigSeen] = {}
        self._requests: dict[str, dict[str, ProvisionSeen]] = {}  # By ticket, then by UID.

    def of(self, ticket_uid: str) -> list[ProvisionSeen]:
        """Latest attempts first."""
        found = self._requests.get(ticket_uid, {}).values()
        return sorted(found, key=lambda each: (-each.attempt, each.name, each.uid))

    def follow(self, old: Seen | None, new: Seen | None) -> None:
        match new or old:
            case ProvisionSeen():
                self._follow_request(old, new)
            case CheckSeen(uid=uid):
                self._cluster.docket.touch(uid)
            case ProvisionConfigSeen() as config:
                if new:
                    self.configs[config.name] = config
                elif self.configs.get(config.name) == config:
                    del self.configs[config.name]
                for check in self._cluster.queues.checks.all():
                    if check.config == config.name:
                        self._cluster.docket.touch(check.uid)
                        self._cluster.reconsider()

    def _follow_request(self, old: Seen | None, new: Seen | None) -> None:
        if isinstance(old, ProvisionSeen):
            del self._requests[old.ticket][old.uid]
            if not self._requests[old.ticket]:
                del self._requests[old.ticket]
            self._cluster.docket.touch(old.ticket)
        if isinstance(new, ProvisionSeen):
            self._requests.setdefault(new.ticket, {})[new.uid] = new
            self._cluster.docket.touch(new.ticket)
