"""The Deployment controller. A new template replaces all the old pods at once."""

import json
from itertools import count

from reckon.connectors.client import Json
from reckon.connectors.kinds import DEPLOYMENT, NAMESPACE, REPLICA_SET
from reckon.connectors.simulated.agenda import Agenda
from reckon.connectors.simulated.annotations import OF_DOCUMENTS
from reckon.connectors.simulated.api.names import derived_suffix
from reckon.connectors.simulated.api.patches import merged
from reckon.connectors.simulated.api.server import ApiServer
from reckon.connectors.simulated.api.store import Index, Write
from reckon.connectors.simulated.controllers.controller import Controller
from reckon.connectors.simulated.objects import (
    dig,
    is_dying,
    name_of,
    namespace_of,
    owned_by,
    owners_of,
    uid_of,
)

TEMPLATE_HASH = "pod-template-hash"
_NOT_INHERITED = (*OF_DOCUMENTS, "kubectl.kubernetes.io/last-applied-configuration")


class Deployments(Controller):
    def __init__(self, server: ApiServer, agenda: Agenda) -> None:
        super().__init__(server, agenda)
        self._sets = Index(self.store, [REPLICA_SET], _deployments_of)
        self.store.listen([DEPLOYMENT], lambda write: self.wake([uid_of(write.latest)]))
        self.store.listen([REPLICA_SET], self._on_replica_set)

    def _on_replica_set(self, write: Write) -> None:
        self.wake(_deployments_of(write.latest))

    def reconcile(self, deployment: Json) -> None:
        if is_dying(deployment) or not self.store.get(NAMESPACE, "", namespace_of(deployment)):
            return
        spec, sets = deployment["spec"], self._sets.objects(uid_of(deployment))
        current = next((s for s in sets if _template(s) == _template(deployment)), None)
        if current is None and not spec.get("paused"):
            current = self._create_set(deployment)
        for replica_set in sets if current else ():
            patch: Json = {"spec": {"replicas": spec["replicas"] if replica_set is current else 0}}
            if replica_set is current:
                patch["metadata"] = {"annotations": _inherited(deployment)}
            if (wanted := merged(replica_set, patch)) != replica_set:
                self.server.update(REPLICA_SET, replica_set, wanted)
        status = {
            field: sum(dig(replica_set, "status", field) or 0 for replica_set in sets) or None
            for field in ("replicas", "readyReplicas", "availableReplicas")
        }
        status["updatedReplicas"] = dig(current, "status", "replicas") or None
        status["observedGeneration"] = deployment["metadata"]["generation"]
        self.server.amend(deployment, {"status": status})

    def _create_set(self, deployment: Json) -> Json:
        template = json.dumps(_template(deployment), sort_keys=True)
        namespace = namespace_of(deployment)
        digest = next(
            digest
            for digest in (derived_suffix(template, attempt, length=10) for attempt in count())
            if not self.store.get(REPLICA_SET, namespace, _set_name(deployment, digest))
        )
        replica_set = replica_set_for(deployment, digest)
        replica_set["metadata"]["ownerReferences"] = owned_by(deployment)
        return self.server.create(REPLICA_SET, namespace, replica_set)


def replica_set_for(deployment: Json, template_hash: str) -> Json:
    spec, label = deployment["spec"], {TEMPLATE_HASH: template_hash}
    template = merged(spec["template"], {"metadata": {"labels": label}})
    return {
        "metadata": {
            "name": _set_name(deployment, template_hash),
            "labels": template["metadata"]["labels"],
            "annotations": _inherited(deployment),
        },
        "spec": {
            "replicas": spec.get("replicas", 1),
            "selector": merged(spec.get("selector", {}), {"matchLabels": label}),
            "template": template,
        },
    }


def _set_name(deployment: Json, template_hash: str) -> str:
    return f"{name_of(deployment)[:240]}-{template_hash}"


def _template(workload: Json) -> Json:
    unhashed = {"metadata": {"labels": {TEMPLATE_HASH: None}}}
    return merged(workload["spec"]["template"], unhashed)


def _inherited(deployment: Json) -> Json:
    annotations = deployment["metadata"].get("annotations", {})
    return {name: value for name, value in annotations.items() if name not in _NOT_INHERITED}


def _deployments_of(replica_set: Json) -> list[str]:
    return [o.get("uid", "") for o in owners_of(replica_set) if o["kind"] == DEPLOYMENT.name]
