"""What happens to an object between a request and storage: types, then defaults, then refusals."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from reckon.connectors import kinds
from reckon.connectors.client import Json
from reckon.connectors.dialects import dra
from reckon.connectors.dialects.annotations import RELEASE_AFTER
from reckon.connectors.dialects.catalog import BY_KIND_KEY
from reckon.connectors.dialects.wire import read, timestamp
from reckon.connectors.dns_names import LABEL, SUBDOMAIN
from reckon.connectors.kinds import Kind
from reckon.connectors.simulated.annotations import GRACE
from reckon.connectors.simulated.api import (
    devices,
    pods,
    policies,
    shapes,
    workloads,
)
from reckon.connectors.simulated.api.quantities import tidy_resources
from reckon.connectors.simulated.api.refusals import InvalidError, checked, refuse_changes
from reckon.connectors.simulated.api.served import VOLCANO_JOBS
from reckon.connectors.simulated.api.store import Store
from reckon.connectors.simulated.api.webhooks import Webhooks
from reckon.connectors.simulated.objects import condition, dig, is_dying, name_of, owners_of
from reckon.events.settings import Settings

HOSTNAME = "kubernetes.io/hostname"


def _default_namespace(namespace: Json) -> None:
    labels = namespace["metadata"].setdefault("labels", {})
    labels["kubernetes.io/metadata.name"] = name_of(namespace)
    namespace.setdefault("status", {}).setdefault("phase", "Active")


def _default_node(node: Json) -> None:
    """Includes what its kubelet would add."""
    node["metadata"].setdefault("labels", {}).setdefault(HOSTNAME, name_of(node))
    node.setdefault("spec", {})
    status = node.setdefault("status", {})
    for field in ("capacity", "allocatable"):
        tidy_resources(status, field, ("status",))
    capacity = status.get("capacity", {})
    allocatable = status.setdefault("allocatable", dict(capacity))
    allocatable.setdefault("pods", capacity.get("pods", "110"))
    status["capacity"] = allocatable | capacity


def _default_pod_group(group: Json) -> None:
    group.setdefault("spec", {}).setdefault("queue", "default")
    tidy_resources(group["spec"], "minResources", ("spec",))


def _script_workload(workload: Json) -> None:
    annotations = workload["metadata"].get("annotations", {})
    if GRACE in annotations and not owners_of(workload):
        annotations[RELEASE_AFTER] = annotations[GRACE]


def _check_priority_class_update(old: Json, new: Json) -> None:
    refuse_changes(old, new, (), but=("metadata", "globalDefault", "description"))


def _anything(*_: Json) -> None:
    pass


def _shaped(shape: type) -> Callable[[Json], object]:
    return partial(read, shape=shape)


def _readable(obj: Json) -> object:
    return BY_KIND_KEY[kinds.kind_key(obj["apiVersion"], obj["kind"])].normalize(obj)


class _Rules(NamedTuple):
    check_types: Callable[[Json], object] = _anything
    default: Callable[[Json], None] = _anything
    check_update: Callable[[Json, Json], None] = _anything


_REPLICATED = _Rules(
    _shaped(shapes.Replicated), workloads.default_replicated, workloads.check_replicated_update
)
_RULES = {
    kinds.NAMESPACE: _Rules(default=_default_namespace),
    kinds.NODE: _Rules(_shaped(shapes.Node), _default_node),
    kinds.POD: _Rules(_shaped(shapes.Pod), pods.default_pod, pods.check_pod_update),
    kinds.POD_GROUP: _Rules(_shaped(shapes.PodGroup), _default_pod_group),
    kinds.NATIVE_POD_GROUP: _Rules(_readable),
    kinds.PLUGINS_POD_GROUP: _Rules(_readable),
    kinds.PRIORITY_CLASS: _Rules(
        _shaped(shapes.PriorityClass), policies.default_priority_class, _check_priority_class_update
    ),
    kinds.RUNTIME_CLASS: _Rules(_shaped(shapes.RuntimeClass), policies.default_runtime_class),
    kinds.LIMIT_RANGE: _Rules(_shaped(shapes.LimitRange), policies.default_limit_range),
    kinds.JOB: _Rules(_shaped(shapes.Job), workloads.default_job, workloads.check_job_update),
    kinds.DEPLOYMENT: _REPLICATED,
    kinds.REPLICA_SET: _REPLICATED,
    kinds.STATEFUL_SET: _REPLICATED,
    kinds.DEVICE_CLASS: _Rules(dra.normalize_class),
    kinds.RESOURCE_SLICE: _Rules(dra.normalize_slice, check_update=devices.check_slice_update),
    kinds.DEVICE_TAINT_RULE: _Rules(dra.normalize_taint_rule, devices.check_taint_rule),
    kinds.RESOURCE_CLAIM: _Rules(
        dra.normalize_claim, devices.default_claim, devices.check_claim_update
    ),
    kinds.RESOURCE_CLAIM_TEMPLATE: _Rules(
        _shaped(shapes.ClaimTemplate), devices.default_claim_template, devices.check_spec_unchanged
    ),
    kinds.WORKLOAD: _Rules(_readable, _script_workload),
    **dict.fromkeys((*VOLCANO_JOBS, *kinds.OF_STORAGE), _Rules(_readable)),
}


def check_envelope(obj: Json) -> None:
    # The conditions of these groups' kinds have shapes of their own.
    odd = str(obj.get("apiVersion")).startswith(("batch.volcano.sh/", "flow.volcano.sh/"))
    checked(_shaped(shapes.Object), obj | {"status": None} if odd else obj)


class Admission:
    def __init__(self, store: Store, settings: Settings, member: bool) -> None:
        self.webhooks = Webhooks(store, settings, member)
        self._policies = policies.PodPolicies(store)

    def admit(
        self, kind: Kind, obj: Json, old: Json | None, now_ms: int, as_it_stands: bool
    ) -> None:
        """Completes `obj` in place, so it must be the caller's own copy.

        What is imported, and a new status, are taken as they stand: no webhook is asked.
        """
        rules = _RULES.get(kind, _Rules())
        check_envelope(obj)
        _check_metadata(kind, obj["metadata"], old)
        checked(rules.check_types, obj)
        if kind == kinds.RESOURCE_CLAIM and old:
            devices.drop_released_devices(old, obj)
        rules.default(obj)
        if self.webhooks.default(kind, obj, old, as_it_stands):
            _check_metadata(kind, obj["metadata"], old)
            rules.default(obj)
        if kind == kinds.POD:
            self._admit_pod(obj, old, now_ms)
        elif kind == kinds.PRIORITY_CLASS:
            self._policies.check_default(obj)
        elif kind in (kinds.RESOURCE_SLICE, kinds.DEVICE_TAINT_RULE):
            devices.date_taints(obj, old, timestamp(now_ms))
        if old:
            rules.check_update(old, obj)
        self.webhooks.check(kind, obj, old, as_it_stands)

    def _admit_pod(self, pod: Json, old: Json | None, now_ms: int) -> None:
        if old is None:
            self._policies.apply(pod)
        pods.check_pod(pod)
        if old is None and pod["spec"].get("schedulingGates"):
            why = "Scheduling is blocked due to non-empty scheduling gates"
            gated = condition("PodScheduled", False, now_ms, reason="SchedulingGated", message=why)
            pod["status"].setdefault("conditions", [gated])


def _check_metadata(kind: Kind, metadata: Json, old: Json | None) -> None:
    for field in ("finalizers", "ownerReferences", "labels", "annotations"):
        if not metadata.get(field):
            metadata.pop(field, None)
    if old is None:
        name_form = LABEL if kind == kinds.NAMESPACE else SUBDOMAIN
        for field, form in (("name", name_form), ("namespace", LABEL)):
            if field in metadata and not form.fullmatch(metadata[field]):
                cause = f"{metadata[field][:80]!r} is not a DNS name in lower case, or is too long"
                raise InvalidError(cause, ("metadata", field))
    elif is_dying(old):
        before = dig(old, "metadata", "finalizers") or ()
        if any(finalizer not in before for finalizer in metadata.get("finalizers", ())):
            raise InvalidError("none can be added during deletion", ("metadata", "finalizers"))
