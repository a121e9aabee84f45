"""What Jobs, ReplicaSets and StatefulSets share: a running account of their pods."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import ClassVar

from reckon.connectors.client import CONFLICT, ApiError, Json
from reckon.connectors.dialects.wire import timestamp
from reckon.connectors.kinds import EVENT, NAMESPACE, POD, Kind, kind_key
from reckon.connectors.simulated.agenda import Agenda
from reckon.connectors.simulated.annotations import OF_PODS
from reckon.connectors.simulated.api.served import POLICIES
from reckon.connectors.simulated.api.server import ApiServer
from reckon.connectors.simulated.api.store import Write
from reckon.connectors.simulated.controllers.controller import Controller
from reckon.connectors.simulated.objects import (
    controller_of,
    has_ended,
    is_dying,
    name_of,
    namespace_of,
    node_of,
    owned_by,
    time_ms,
    uid_of,
)

SHORT_LIFE_MS = 60_000
LONGEST_PAUSE_MS = 300_000


@dataclass
class Brood:
    """One owner's pods, by UID. `lost` are those that left `active` since it last looked."""

    active: dict[str, Json] = field(default_factory=dict)
    running: set[str] = field(default_factory=set)
    terminating: set[str] = field(default_factory=set)
    lost: list[Json] = field(default_factory=list)
    strikes: int = 0
    struck_ms: int = -1
    paused_until_ms: int = 0


class PodOwner(Controller):
    kind: ClassVar[Kind]

    def __init__(self, server: ApiServer, agenda: Agenda) -> None:
        super().__init__(server, agenda)
        self.broods: defaultdict[str, Brood] = defaultdict(Brood)
        self._refused: dict[str, str] = {}
        self.store.listen([self.kind], lambda write: self.wake([uid_of(write.latest)]))
        self.store.listen([POD], self._on_pod)
        self.store.listen(POLICIES, lambda _: self.wake(self._refused))

    def owner_uid(self, pod: Json | None) -> str:
        owner = controller_of(pod) if pod else None
        ours = owner and kind_key(owner.get("apiVersion", ""), owner["kind"]) == self.kind.key
        return owner.get("uid", "") if owner and ours else ""

    def _on_pod(self, write: Write) -> None:
        uid, pod = uid_of(write.latest), write.new
        was_active = False
        if owner := self.owner_uid(write.old):
            brood = self.broods[owner]
            was_active = brood.active.pop(uid, None) is not None
            brood.running.discard(uid)
            brood.terminating.discard(uid)
            self.wake([owner])
        if not (owner := self.owner_uid(write.latest)):
            return
        brood = self.broods[owner]
        self.wake([owner])
        if pod and not has_ended(pod) and not is_dying(pod):
            brood.active[uid] = pod
            if pod["status"]["phase"] == "Running":
                brood.running.add(uid)
            return
        if pod and not has_ended(pod):
            brood.terminating.add(uid)
        if was_active:
            brood.lost.append(write.latest)

    def create_pod(self, owner: Json, labels: Json, annotations: Json, naming: Json) -> bool:
        """A refusal is reported once, and tried again when a policy changes."""
        if not self.store.get(NAMESPACE, "", namespace_of(owner)):
            return False
        pod = pod_from(owner, labels, annotations)
        pod["metadata"] |= {"ownerReferences": owned_by(owner), **naming}
        try:
            self.server.create(POD, namespace_of(owner), pod)
        except ApiError as error:
            if error.status != CONFLICT and self._refused.get(uid_of(owner)) != str(error):
                self._refused[uid_of(owner)] = str(error)
                self._warn(owner, f"Error creating: {error}")
            return False
        self._refused.pop(uid_of(owner), None)
        return True

    def shed(self, brood: Brood, pods: list[Json]) -> None:
        """Delete pods that are not wanted, and so are no loss."""
        losses = len(brood.lost)
        for pod in pods:
            self.server.delete(pod)
        del brood.lost[losses:]

    def pause_after_losses(self, brood: Brood) -> int | None:
        """When pods may be replaced again, if not now.

        Pods that keep ending young are replaced ever more slowly, like a crash loop on a real
        node. Otherwise one that ends at once would hold the clock at one instant for ever.
        """
        lost, brood.lost = brood.lost, []
        born_ms = [time_ms(pod["metadata"]["creationTimestamp"]) for pod in lost]
        if born_ms and self.now_ms - max(born_ms) >= SHORT_LIFE_MS:
            brood.strikes = 0
        elif born_ms:
            newborn = max(born_ms) > self.now_ms - 1000
            brood.strikes += brood.struck_ms < self.now_ms
            brood.struck_ms = self.now_ms
            if brood.strikes > 1 or newborn:
                pause_ms = min(500 << min(brood.strikes, 10), LONGEST_PAUSE_MS)
                brood.paused_until_ms = self.now_ms + pause_ms
        return brood.paused_until_ms if brood.paused_until_ms > self.now_ms else None

    def report_replicas(self, owner: Json, brood: Brood) -> None:
        ready = len(brood.running) or None
        status = {
            "observedGeneration": owner["metadata"]["generation"],
            "replicas": len(brood.active),
            "readyReplicas": ready,
            "availableReplicas": ready,
        }
        self.server.amend(owner, {"status": status})

    def _warn(self, owner: Json, message: str) -> None:
        about = {
            field: owned_by(owner)[0][field] for field in ("apiVersion", "kind", "name", "uid")
        }
        event = {
            "metadata": {"generateName": f"{name_of(owner)}-"},
            "involvedObject": about | {"namespace": namespace_of(owner)},
            "type": "Warning",
            "reason": "FailedCreate",
            "message": message,
            "lastTimestamp": timestamp(self.now_ms),
        }
        self.server.create(EVENT, namespace_of(owner), event)


def pod_from(owner: Json, labels: Json, annotations: Json) -> Json:
    """A pod of the owner's template. The owner's own `sim-run` and the like serve as defaults."""
    template = owner["spec"]["template"]
    inherited = {k: v for k, v in owner["metadata"].get("annotations", {}).items() if k in OF_PODS}
    metadata = {
        "generateName": f"{name_of(owner)}-",
        "labels": template["metadata"].get("labels", {}) | labels,
        "annotations": inherited | template["metadata"].get("annotations", {}) | annotations,
        "finalizers": template["metadata"].get("finalizers"),
    }
    return {"metadata": metadata, "spec": template["spec"]}


def least_missed(brood: Brood, count: int) -> list[Json]:
    """The pods to scale down by: the unbound, then those not running, then the youngest."""

    def rank(pod: Json) -> tuple[bool, bool, int, str]:
        born_ms = time_ms(pod["metadata"]["creationTimestamp"])
        return bool(node_of(pod)), uid_of(pod) in brood.running, -born_ms, name_of(pod)

    return sorted(brood.active.values(), key=rank)[:count] if count > 0 else []
