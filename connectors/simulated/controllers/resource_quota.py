"""Keeps a ResourceQuota's `status.used` to what the pods of its namespace request."""

from collections import Counter

from reckon.connectors.client import Json
from reckon.connectors.dialects.pod_wire import Pod
from reckon.connectors.dialects.policies import quota_resource
from reckon.connectors.dialects.quantity import NANO
from reckon.connectors.dialects.requests import pod_requests
from reckon.connectors.dialects.wire import read
from reckon.connectors.kinds import POD, RESOURCE_QUOTA
from reckon.connectors.simulated.agenda import Agenda
from reckon.connectors.simulated.api.quantities import canonical, nanos
from reckon.connectors.simulated.api.server import ApiServer
from reckon.connectors.simulated.api.store import Index, Write
from reckon.connectors.simulated.controllers.controller import Controller
from reckon.connectors.simulated.objects import dig, has_ended, namespace_of, uid_of


class ResourceQuotas(Controller):
    def __init__(self, server: ApiServer, agenda: Agenda) -> None:
        super().__init__(server, agenda)
        self._quotas = Index(self.store, [RESOURCE_QUOTA], lambda quota: [namespace_of(quota)])
        self._requested_nanos: dict[str, Counter[str]] = {}  # Of namespaces that have had a quota.
        # By quota and key: the use that it came with, beyond that of the pods in the input.
        self._unseen_nanos: dict[tuple[str, str], int] = {}
        self.store.listen([POD], self._on_pod)
        self.store.listen([RESOURCE_QUOTA], lambda write: self.wake([uid_of(write.latest)]))

    def _on_pod(self, write: Write) -> None:
        namespace = namespace_of(write.latest)
        if (requested := self._requested_nanos.get(namespace)) is not None:
            requested.subtract(_charge(write.old))
            requested.update(_charge(write.new))
            self.wake(self._quotas.uids(namespace))

    def reconcile(self, quota: Json) -> None:
        if dig(quota, "spec", "scopes") or dig(quota, "spec", "scopeSelector"):
            return
        requested, hard = self._requested(namespace_of(quota)), dig(quota, "spec", "hard") or {}
        used = {}
        for key in filter(quota_resource, hard):
            seen = requested[quota_resource(key)]
            unseen = max(0, nanos(dig(quota, "status", "used", key) or 0) - seen)
            unseen = self._unseen_nanos.setdefault((uid_of(quota), key), unseen)
            used[key] = canonical(seen + unseen, str(hard[key]))
        self.server.amend(quota, {"status": {"hard": hard, "used": used}})

    def _requested(self, namespace: str) -> Counter[str]:
        if namespace not in self._requested_nanos:
            total = self._requested_nanos[namespace] = Counter()
            for pod in self.store.all(POD):
                total.update(_charge(pod if namespace_of(pod) == namespace else None))
        return self._requested_nanos[namespace]


def _charge(pod: Json | None) -> dict[str, int]:
    if pod is None or has_ended(pod):
        return {}
    requests = pod_requests(read(pod, Pod))
    return {name: n * (NANO // 1000 if name == "cpu" else NANO) for name, n in requests.items()}
