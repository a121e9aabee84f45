"""The ResourceClaim controller: it makes pods' claims from templates, and releases claims."""

from collections.abc import Iterator

from reckon.connectors.client import Json
from reckon.connectors.dialects.dra import FINALIZER
from reckon.connectors.kinds import (
    NAMESPACE,
    NATIVE_POD_GROUP,
    POD,
    RESOURCE_CLAIM,
    RESOURCE_CLAIM_TEMPLATE,
)
from reckon.connectors.simulated.agenda import Agenda
from reckon.connectors.simulated.api.devices import MOST_CONSUMERS, consumers_of
from reckon.connectors.simulated.api.server import ApiServer
from reckon.connectors.simulated.api.store import Index, Store, Write
from reckon.connectors.simulated.controllers.controller import Controller
from reckon.connectors.simulated.objects import (
    controller_of,
    dig,
    has_ended,
    is_dying,
    name_of,
    namespace_of,
    node_of,
    owned_by,
    uid_of,
)

POD_CLAIM_NAME = "resource.kubernetes.io/pod-claim-name"


class ClaimCreation(Controller):
    def __init__(self, server: ApiServer, agenda: Agenda) -> None:
        super().__init__(server, agenda)
        self._waiting = Index(self.store, [POD], awaited_templates)
        self._members = Index(self.store, [POD], _awaited_group)
        self.store.listen([NATIVE_POD_GROUP], self._on_group)
        self._generated = Index(self.store, [RESOURCE_CLAIM], _generated_for)
        self.store.listen([POD], self._on_pod)
        self.store.listen([RESOURCE_CLAIM_TEMPLATE], self._on_template)

    def _on_pod(self, write: Write) -> None:
        if write.latest["spec"].get("resourceClaims"):
            self.wake([uid_of(write.latest)])

    def _on_group(self, write: Write) -> None:
        self.wake(self._members.uids((namespace_of(write.latest), name_of(write.latest))))

    def _on_template(self, write: Write) -> None:
        self.wake(self._waiting.uids((namespace_of(write.latest), name_of(write.latest))))

    def reconcile(self, pod: Json) -> None:
        if has_ended(pod) or is_dying(pod) or not self.store.get(NAMESPACE, "", namespace_of(pod)):
            return
        statuses = list(pod["status"].get("resourceClaimStatuses", ()))
        for source in without_claim(pod):
            if claim := self._claim_for(pod, source):
                statuses.append({"name": source["name"], "resourceClaimName": name_of(claim)})
        if statuses:
            self.server.amend(pod, {"status": {"resourceClaimStatuses": statuses}})
        if node_of(pod):
            for source in (*pod["spec"].get("resourceClaims", ()), *statuses):
                self._reserve(pod, source.get("resourceClaimName", ""))

    def _claim_for(self, pod: Json, source: Json) -> Json | None:
        if existing := self._generated.objects((uid_of(pod), source["name"])):
            return existing[0]
        namespace = namespace_of(pod)
        if name := dig(pod, "spec", "schedulingGroup", "podGroupName"):
            if (group := self.store.get(NATIVE_POD_GROUP, namespace, name)) is None:
                return None
            if source in group["spec"].get("resourceClaims", ()):
                made = dig(group, "status", "resourceClaimStatuses") or ()
                its = (c.get("resourceClaimName", "") for c in made if c["name"] == source["name"])
                return self.store.get(RESOURCE_CLAIM, namespace, next(its, ""))
        claim = claim_from_template(self.store, pod, source)
        return claim and self.server.create(RESOURCE_CLAIM, namespace, claim)

    def _reserve(self, pod: Json, claim_name: str) -> None:
        """For a pod that came with its node, which no scheduler has reserved anything for."""
        claim = self.store.get(RESOURCE_CLAIM, namespace_of(pod), claim_name)
        if claim is None or is_dying(claim) or "allocation" not in claim["status"]:
            return
        consumers = consumers_of(claim)
        if any(each["resource"] == NATIVE_POD_GROUP.plural for each in consumers):
            return
        if len(consumers) < MOST_CONSUMERS and all(c["uid"] != uid_of(pod) for c in consumers):
            consumer = {"resource": "pods", "name": name_of(pod), "uid": uid_of(pod)}
            self.server.amend(claim, {"status": {"reservedFor": [*consumers, consumer]}})


class ClaimRelease(Controller):
    """An allocation is cleared only along with the last reservation, and only under the finalizer.

    So whatever a scheduler abandons half-way stays, here as on a real cluster.
    """

    def __init__(self, server: ApiServer, agenda: Agenda) -> None:
        super().__init__(server, agenda)
        self._claims_of = Index(self.store, [RESOURCE_CLAIM], _pods_of)
        self.store.listen([RESOURCE_CLAIM], lambda write: self.wake([uid_of(write.latest)]))
        self.store.listen([POD, NATIVE_POD_GROUP], self._on_pod)

    def _on_pod(self, write: Write) -> None:
        if self._is_done(uid_of(write.latest)):
            self.wake(self._claims_of.uids(uid_of(write.latest)))

    def reconcile(self, claim: Json) -> None:
        consumers = consumers_of(claim)
        remaining = [consumer for consumer in consumers if not self._is_done(consumer["uid"])]
        finalizers = claim["metadata"].get("finalizers", ())
        if not remaining and FINALIZER in finalizers and (consumers or is_dying(claim)):
            cleared = dict.fromkeys(("allocation", "reservedFor", "devices"))
            claim = self.server.amend(claim, {"status": cleared})
            others = [finalizer for finalizer in finalizers if finalizer != FINALIZER]
            self.server.amend(claim, {"metadata": {"finalizers": others or None}})
        elif remaining != consumers:
            self.server.amend(claim, {"status": {"reservedFor": remaining or None}})
        elif not remaining and self._is_done(_owning_pod(claim)):
            self.server.delete(claim)

    def _is_done(self, pod_uid: str) -> bool:
        """A pod that the input left out is taken to be running."""
        pod = self.store.find(pod_uid)
        if pod is None:
            return self.store.was_removed(pod_uid)
        return pod["kind"] == POD.name and (has_ended(pod) or (is_dying(pod) and not node_of(pod)))


def claim_from_template(store: Store, owner: Json, source: Json) -> Json | None:
    name = source["resourceClaimTemplateName"]
    template = store.get(RESOURCE_CLAIM_TEMPLATE, namespace_of(owner), name)
    if template is None:
        return None
    annotations = dig(template, "spec", "metadata", "annotations") or {}
    metadata = {
        "generateName": f"{name_of(owner)}-{source['name']}-",
        "labels": dig(template, "spec", "metadata", "labels"),
        "annotations": annotations | {POD_CLAIM_NAME: source["name"]},
        "ownerReferences": owned_by(owner),
    }
    return {"metadata": metadata, "spec": template["spec"]["spec"]}


def without_claim(owner: Json) -> Iterator[Json]:
    """Of a pod, or a PodGroup."""
    for source in owner["spec"].get("resourceClaims", ()):
        made = (status["name"] for status in dig(owner, "status", "resourceClaimStatuses") or ())
        if source.get("resourceClaimTemplateName") and source["name"] not in made:
            yield source


def awaited_templates(owner: Json) -> list[tuple[str, str]]:
    return [(namespace_of(owner), s["resourceClaimTemplateName"]) for s in without_claim(owner)]


def _awaited_group(pod: Json) -> list[tuple[str, str]]:
    name = dig(pod, "spec", "schedulingGroup", "podGroupName")
    return [(namespace_of(pod), name)] if name and any(without_claim(pod)) else []


def _owning_pod(claim: Json) -> str:
    owner = controller_of(claim)
    return owner.get("uid", "") if owner and owner["kind"] == POD.name else ""


def _generated_for(claim: Json) -> list[tuple[str, str]]:
    return [(_owning_pod(claim), dig(claim, "metadata", "annotations", POD_CLAIM_NAME))]


def _pods_of(claim: Json) -> list[str]:
    return [_owning_pod(claim), *(consumer["uid"] for consumer in consumers_of(claim))]
