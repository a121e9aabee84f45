"""The verbs. They are synchronous, so each is atomic, as it is on a real server."""

from collections.abc import Callable

from reckon.connectors.client import CONFLICT, NOT_FOUND, ApiError, Json
from reckon.connectors.dialects.wire import timestamp
from reckon.connectors.kinds import NAMESPACE, NODE, POD, PRIORITY_CLASS, WORKLOAD, Kind
from reckon.connectors.simulated.annotations import GRACE, scripted
from reckon.connectors.simulated.api.admission import Admission, check_envelope
from reckon.connectors.simulated.api.names import Names
from reckon.connectors.simulated.api.patches import copied, merged
from reckon.connectors.simulated.api.policies import SYSTEM_PRIORITIES
from reckon.connectors.simulated.api.refusals import (
    BAD_REQUEST,
    UNSUPPORTED_MEDIA_TYPE,
    InvalidError,
)
from reckon.connectors.simulated.api.served import CUSTOM, WITH_STATUS_SUBRESOURCE
from reckon.connectors.simulated.api.store import Store
from reckon.connectors.simulated.objects import (
    condition,
    dig,
    has_ended,
    holds,
    is_dying,
    name_of,
    node_of,
    owners_of,
    time_ms,
    uid_of,
    with_conditions,
)
from reckon.events.settings import Settings

# No request can set these, though an imported object brings them along.
SET_BY_SERVER = (
    "uid",
    "resourceVersion",
    "generation",
    "creationTimestamp",
    "deletionTimestamp",
    "deletionGracePeriodSeconds",
)
_NO_TIME = "1970-01-01T00:00:00Z"
_GRACE = "deletionGracePeriodSeconds"


class ApiServer:
    def __init__(
        self,
        now_ms: Callable[[], int],
        settings: Settings,
        names: Names | None = None,
        member: str = "",
    ) -> None:
        self.now_ms = now_ms
        self.store = Store()
        self._admission = Admission(self.store, settings, bool(member))
        self.webhooks = self._admission.webhooks
        self._names = names or Names(member)

    def bootstrap(self) -> None:
        """Add what every cluster has, unless it was imported."""
        for name, value in SYSTEM_PRIORITIES.items():
            if not self.store.get(PRIORITY_CLASS, "", name):
                self.create(PRIORITY_CLASS, "", {"metadata": {"name": name}, "value": value})
        self.ensure_namespace("default")

    def ensure_namespace(self, name: str) -> None:
        if not self.store.get(NAMESPACE, "", name):
            self.create(NAMESPACE, "", {"metadata": {"name": name}})

    def get(self, kind: Kind, namespace: str, name: str) -> Json:
        found = self.store.get(kind, namespace, name)
        if found is None:
            raise ApiError(NOT_FOUND, f'{kind.plural} "{name}" not found')
        return found

    def create(self, kind: Kind, namespace: str, body: Json) -> Json:
        body = copied(body)
        check_envelope(body)
        if (body["metadata"].get("namespace") or namespace) != namespace and kind.namespaced:
            raise ApiError(BAD_REQUEST, "the object's namespace is not the request's")
        if kind.namespaced:
            self.get(NAMESPACE, "", namespace)
        body["metadata"] |= dict.fromkeys(SET_BY_SERVER)
        if kind in WITH_STATUS_SUBRESOURCE and kind != NODE:
            body["status"] = None
        return self.insert(kind, self.admitted(kind, namespace, body))

    def admitted(self, kind: Kind, namespace: str, body: Json, as_it_stands: bool = False) -> Json:
        """What would be stored for a new object. Any status, UID and times in it are kept."""
        obj: Json = copied({"apiVersion": kind.api_version, "kind": kind.name} | body)
        metadata = obj["metadata"]
        metadata.pop("namespace", None)
        if kind.namespaced:
            metadata["namespace"] = namespace
        if not metadata.get("name") and not metadata.get("generateName"):
            raise InvalidError("required, but missing", ("metadata", "name"))
        while not metadata.get("name"):
            name = self._names.generate(kind.name, namespace, metadata["generateName"])
            metadata["name"] = "" if self.store.get(kind, namespace, name) else name
        if self.store.get(kind, namespace, metadata["name"]):
            raise ApiError(CONFLICT, f'{kind.plural} "{metadata["name"]}" already exists')
        self._admission.admit(kind, obj, None, self.now_ms(), as_it_stands)
        return obj

    def insert(self, kind: Kind, admitted: Json, uid: str = "") -> Json:
        metadata = admitted["metadata"]
        key = kind.key, metadata.get("namespace", ""), metadata["name"]
        metadata["uid"] = metadata.get("uid") or uid or self._names.uid(*key)
        if other := self.store.find(metadata["uid"]):
            raise InvalidError(f"{other['kind']} {name_of(other)} has it too", ("metadata", "uid"))
        created_ms = time_ms(metadata.get("creationTimestamp", _NO_TIME))
        metadata["creationTimestamp"] = timestamp(created_ms if created_ms > 0 else self.now_ms())
        if kind in CUSTOM or ("spec" in admitted and kind not in (NODE, NAMESPACE)):
            metadata.setdefault("generation", 1)
        return self.store.put(kind, admitted)

    def patch(
        self, kind: Kind, old: Json, patch: Json, subresource: str = "", strategic: bool = False
    ) -> Json:
        if subresource and (subresource != "status" or kind not in WITH_STATUS_SUBRESOURCE):
            raise ApiError(NOT_FOUND, f"{kind.plural} have no subresource {subresource}")
        if strategic and kind in CUSTOM:
            raise ApiError(UNSUPPORTED_MEDIA_TYPE, "custom resources take no strategic patch")
        _check_preconditions(old, patch)
        new = merged(old, patch, strategic)
        if subresource and kind in (POD, NODE):
            new["spec"] = old["spec"]
        elif subresource:
            new = old | {"status": new.get("status")}
        elif kind in WITH_STATUS_SUBRESOURCE:
            new["status"] = old.get("status")
        return self.update(kind, old, new, as_it_stands=bool(subresource))

    def update(self, kind: Kind, old: Json, wanted: Json, as_it_stands: bool = False) -> Json:
        """Replace an object, status and all."""
        kept = {name: old["metadata"].get(name) for name in (*SET_BY_SERVER, "name", "namespace")}
        new: Json = copied(wanted | {"metadata": wanted.get("metadata", {}) | kept})
        self._admission.admit(kind, new, old, self.now_ms(), as_it_stands)
        if "generation" in new["metadata"] and new.get("spec") != old.get("spec"):
            new["metadata"]["generation"] += 1
        return self._commit(kind, new)

    def amend(self, obj: Json, patch: Json) -> Json:
        """A merge patch from a stand-in, which is trusted to leave the object valid."""
        return self._commit(self.store.kind_of(obj), merged(obj, patch))

    def delete(self, obj: Json, at_once: bool = False) -> None:
        """A bound pod stays until its kubelet lets it go, and anything until its finalizers do."""
        kind = self.store.kind_of(obj)
        grace_s = 0
        if kind == POD and node_of(obj) and not has_ended(obj) and not at_once:
            # Never zero, so that the kubelet alone decides how long a pod takes to end.
            grace_s = max(1, obj["spec"]["terminationGracePeriodSeconds"])
        elif kind == WORKLOAD and _occupied(obj) and not at_once:
            grace_s = -(-(scripted(obj, GRACE) or 0) // 1000)
        if not is_dying(obj):
            deadline = timestamp(self.now_ms() + 1000 * grace_s)
            self.amend(obj, {"metadata": {"deletionTimestamp": deadline, _GRACE: grace_s}})
        elif not grace_s:
            self.amend(obj, {"metadata": {_GRACE: 0}})

    def bind(self, pod: Json, binding: Json) -> None:
        _check_preconditions(pod, binding)
        node = dig(binding, "target", "name")
        if not node:
            raise InvalidError("required, but missing", ("target", "name"))
        if is_dying(pod):
            raise ApiError(CONFLICT, f"pod {name_of(pod)} is being deleted")
        if node_of(pod):
            raise ApiError(CONFLICT, f"pod {name_of(pod)} is already assigned to {node_of(pod)}")
        if pod["spec"].get("schedulingGates"):
            raise ApiError(CONFLICT, f"pod {name_of(pod)} has non-empty .spec.schedulingGates")
        conditions = with_conditions(pod, condition("PodScheduled", True, self.now_ms()))
        patch: Json = {"spec": {"nodeName": node}, "status": {"conditions": conditions}}
        if annotations := dig(binding, "metadata", "annotations"):
            patch["metadata"] = {"annotations": annotations}
        self.amend(pod, patch)

    def _commit(self, kind: Kind, obj: Json) -> Json:
        metadata = obj["metadata"]
        if metadata.get(_GRACE) == 0 and is_dying(obj) and not metadata.get("finalizers"):
            return self.store.remove(kind, obj)
        return self.store.put(kind, obj)


def _occupied(workload: Json) -> bool:
    """Whether something runs on its quota that takes `sim-grace` to end."""
    running = holds(workload, "QuotaReserved") and not holds(workload, "Finished")
    return running and not owners_of(workload)


def _check_preconditions(current: Json, request: Json) -> None:
    version = dig(request, "metadata", "resourceVersion")
    if version and version != current["metadata"]["resourceVersion"]:
        raise ApiError(CONFLICT, f"{name_of(current)} has been modified; read it again")
    check_uid(current, dig(request, "metadata", "uid"))


def check_uid(current: Json, uid: str | None) -> None:
    if uid and uid != uid_of(current):
        raise ApiError(CONFLICT, f"{name_of(current)} has UID {uid_of(current)}, not {uid}")
