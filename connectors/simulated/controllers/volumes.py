"""Storage: the controllers of volumes and of ephemeral claims, and a provisioner for each class."""

from collections.abc import Hashable

from reckon.connectors.client import Json
from reckon.connectors.dialects.spelling import present, term_json
from reckon.connectors.dialects.volumes.claims import BIND_COMPLETED, SELECTED_NODE, normalize_claim
from reckon.connectors.dialects.volumes.supply import (
    BOUND_BY_CONTROLLER,
    normalize_class,
    normalize_node,
    normalize_volume,
)
from reckon.connectors.kinds import (
    CSI_NODE,
    NAMESPACE,
    NODE,
    POD,
    STORAGE_CLASS,
    VOLUME,
    VOLUME_CLAIM,
)
from reckon.connectors.simulated.agenda import Agenda
from reckon.connectors.simulated.annotations import BIND_AFTER, BIND_OUTCOME, FAILED, scripted
from reckon.connectors.simulated.api.server import ApiServer
from reckon.connectors.simulated.api.store import Index, Write
from reckon.connectors.simulated.controllers.controller import Controller
from reckon.connectors.simulated.objects import (
    dig,
    has_ended,
    is_dying,
    name_of,
    namespace_of,
    owned_by,
    uid_of,
)
from reckon.events.volumes import StorageClassSeen, Vicinity, VolumeClaimSeen
from reckon.projections.volumes.matching import is_kept_for, suits
from reckon.projections.volumes.places import expected_reach, sharing, topology_keys

_PROVISIONED_BY = "pv.kubernetes.io/provisioned-by"


class EphemeralClaims(Controller):
    def __init__(self, server: ApiServer, agenda: Agenda) -> None:
        super().__init__(server, agenda)
        self._users = Index(self.store, [POD], _ephemeral)
        self.store.listen([POD], self._on_pod)
        self.store.listen([VOLUME_CLAIM], self._on_claim)

    def _on_pod(self, write: Write) -> None:
        if write.old is None and _ephemeral(write.latest):
            self.wake([uid_of(write.latest)])

    def _on_claim(self, write: Write) -> None:
        if write.new is None:
            self.wake(self._users.uids(_key(write.latest)))

    def reconcile(self, pod: Json) -> None:
        if has_ended(pod) or is_dying(pod) or not self.store.get(NAMESPACE, "", namespace_of(pod)):
            return
        for (namespace, name), template in _ephemeral(pod).items():
            if not self.store.get(VOLUME_CLAIM, namespace, name):
                own = {"name": name, "ownerReferences": owned_by(pod)}
                claim = template | {"metadata": template.get("metadata", {}) | own}
                self.server.create(VOLUME_CLAIM, namespace, claim)


class VolumeBinder(Controller):
    """Looks at volumes and at claims. A volume whose claim has gone is released, or deleted."""

    def __init__(self, server: ApiServer, agenda: Agenda) -> None:
        super().__init__(server, agenda)
        self._kept = Index(self.store, [VOLUME], _kept_for)
        self._free = Index(self.store, [VOLUME], _free_in)
        self._unbound = Index(self.store, [VOLUME_CLAIM], _awaited)
        self._asked_ms: dict[str, int] = {}
        self.store.listen([VOLUME, VOLUME_CLAIM], self._on_write)
        self.store.listen([STORAGE_CLASS], lambda _: self.wake(self._unbound.uids(None)))

    def _on_write(self, write: Write) -> None:
        self.wake([uid_of(write.latest)])
        if write.kind == VOLUME_CLAIM:
            self.wake(self._kept.uids(_key(write.latest)))
        elif write.new:
            wanted = (*_kept_for(write.new), *_free_in(write.new), (name_of(write.new),))
            self.wake(uid for key in wanted for uid in self._unbound.uids(key))

    def reconcile(self, obj: Json) -> int | None:
        if obj["kind"] == VOLUME.name:
            self._follow_volume(obj)
            return None
        claim = normalize_claim(obj)
        if claim.bound or claim.deleting or claim.lost:
            return None
        if claim.request.storage_class is None and not claim.volume and (usual := self._default()):
            self.server.amend(obj, {"spec": {"storageClassName": usual}})
            return None
        found = self.store.get(STORAGE_CLASS, "", claim.request.storage_class or "")
        of_class = normalize_class(found) if found else None
        waits = bool(of_class and of_class.waits)
        if volume := self._match(claim, waits):
            self._bind(obj, volume)
        elif found and not claim.volume and (claim.selected_node or not waits):
            return self._provision(obj, claim, found)
        return None

    def _follow_volume(self, volume: Json) -> None:
        ref = dig(volume, "spec", "claimRef") or {}
        if not ref.get("uid"):
            self.server.amend(volume, {"status": {"phase": "Available"}})
        elif self.store.was_removed(ref["uid"]):
            if volume["spec"].get("persistentVolumeReclaimPolicy") == "Delete":
                self.server.delete(volume)
            else:
                self.server.amend(volume, {"status": {"phase": "Released"}})

    def _default(self) -> str:
        classes = map(normalize_class, self.store.all(STORAGE_CLASS))
        ranked = [(-each.created_ms, each.name) for each in classes if each.default]
        return min(ranked)[1] if ranked else ""

    def _match(self, claim: VolumeClaimSeen, waits: bool) -> Json | None:
        if claim.volume:
            named = self.store.get(VOLUME, "", claim.volume)
            seen = normalize_volume(named) if named else None
            return named if seen and (not seen.claim or is_kept_for(seen, claim)) else None
        for volume in self._kept.objects((claim.namespace, claim.name)):
            if is_kept_for(normalize_volume(volume), claim):
                return volume
        free = () if waits else self._free.objects(claim.request.storage_class or "")
        fitting = (v for v in map(normalize_volume, free) if suits(v, claim.request))
        best = min(fitting, key=lambda each: (each.size, each.name), default=None)
        return self.store.find(best.uid) if best else None

    def _bind(self, claim: Json, volume: Json) -> None:
        bound = {"status": {"phase": "Bound"}}
        self.server.amend(volume, {"spec": {"claimRef": _reference(claim)}} | bound)
        notes = {"annotations": {BIND_COMPLETED: "yes", BOUND_BY_CONTROLLER: "yes"}}
        named = {"metadata": notes, "spec": {"volumeName": name_of(volume)}}
        self.server.amend(claim, named | bound)

    def _provision(self, obj: Json, claim: VolumeClaimSeen, storage_class: Json) -> int | None:
        """As the class's annotations script it. One that fails hands the claim back."""
        seen, outcome = normalize_class(storage_class), scripted(storage_class, BIND_OUTCOME)
        if seen.provisioner is None or (outcome and outcome != FAILED):
            return None
        due_ms = self._asked_ms.setdefault(claim.uid, self.now_ms)
        due_ms += scripted(storage_class, BIND_AFTER) or 0
        if due_ms > self.now_ms:
            return due_ms
        if outcome == FAILED:
            if claim.selected_node:
                del self._asked_ms[claim.uid]
                self.server.amend(obj, {"metadata": {"annotations": {SELECTED_NODE: None}}})
            return None
        name, driver = f"pvc-{claim.uid}", seen.provisioner.driver
        terms = list(map(term_json, self._reach(claim, seen).terms))
        copied = ("accessModes", "volumeMode", "volumeAttributesClassName")
        spec = {key: obj["spec"][key] for key in copied if key in obj["spec"]} | present(
            storageClassName=seen.name,
            capacity=dig(obj, "spec", "resources", "requests"),
            csi={"driver": driver, "volumeHandle": name},
            claimRef=_reference(obj),
            nodeAffinity=terms and {"required": {"nodeSelectorTerms": terms}},
            persistentVolumeReclaimPolicy=storage_class.get("reclaimPolicy", "Delete"),
        )
        if not self.store.get(VOLUME, "", name):
            metadata = {"name": name, "annotations": {_PROVISIONED_BY: driver}}
            self.server.create(VOLUME, "", {"metadata": metadata, "spec": spec})
        return None

    def _reach(self, claim: VolumeClaimSeen, of_class: StorageClassSeen) -> Vicinity:
        """Where a driver does not say, a volume for one node is as good as local to it."""
        node = self.store.get(NODE, "", claim.selected_node)
        if node is None:
            return of_class.reach
        drivers = self.store.get(CSI_NODE, "", claim.selected_node)
        seen = normalize_node(drivers) if drivers else None
        labels = node["metadata"]["labels"]
        if keys := topology_keys(of_class, seen):
            return sharing(keys, labels)
        return expected_reach(claim.request, of_class, name_of(node), labels, seen)


def _key(obj: Json) -> tuple[str, str]:
    return namespace_of(obj), name_of(obj)


def _ephemeral(pod: Json) -> dict[tuple[str, str], Json]:
    return {
        (namespace_of(pod), f"{name_of(pod)}-{volume.get('name')}"): template
        for volume in pod["spec"].get("volumes", ())
        if (template := dig(volume, "ephemeral", "volumeClaimTemplate"))
    }


def _reference(claim: Json) -> Json:
    kind = {"apiVersion": VOLUME_CLAIM.api_version, "kind": VOLUME_CLAIM.name}
    return kind | {"namespace": namespace_of(claim), "name": name_of(claim), "uid": uid_of(claim)}


def _kept_for(volume: Json) -> list[tuple[str, str]]:
    ref = dig(volume, "spec", "claimRef")
    return [(ref.get("namespace", ""), ref.get("name", ""))] if ref else []


def _free_in(volume: Json) -> list[str]:
    return [] if _kept_for(volume) else [normalize_volume(volume).storage_class]


def _awaited(claim: Json) -> list[Hashable]:
    """What an unbound claim is woken by: a volume kept for it, of its class, or that it names."""
    seen = normalize_claim(claim)
    wakers = None, _key(claim), seen.request.storage_class or "", (seen.volume,)
    return [] if seen.bound else list(wakers)
