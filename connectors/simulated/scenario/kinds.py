"""Which kinds are simulated, which would matter but are not, and which are beside the point."""

import re

from reckon.connectors.client import Json
from reckon.connectors.dialects.autoscalers import STATUS_MAP
from reckon.connectors.kinds import AUTOSCALER_STATUS, Kind
from reckon.connectors.simulated.api.refusals import InvalidError
from reckon.connectors.simulated.api.served import FROM_MANIFESTS, served_kind, versions_of
from reckon.connectors.simulated.objects import dig

# Every kind of these groups and their subgroups holds or governs workloads.
_SCHEDULING_GROUPS = (
    "volcano.sh",
    "kueue.x-k8s.io",
    "jobset.x-k8s.io",
    "leaderworkerset.x-k8s.io",
    "scheduling.x-k8s.io",
    "scheduling.k8s.io",
    "resource.k8s.io",
    "lifecycle.k8s.io",
    "kubeflow.org",
    "ray.io",
    "sparkoperator.k8s.io",
    "spark.apache.org",
    "flink.apache.org",
    "workload.codeflare.dev",
)
_SCHEDULING_KINDS = (
    "CronJob",
    "DaemonSet",
    "HorizontalPodAutoscaler",
    "ReplicationController",
    "Workflow",
)
_FORMS = {
    "apiVersion": re.compile(r"([a-z0-9.-]{1,253}/)?[a-z][a-z0-9-]{0,62}"),
    "kind": re.compile(r"[A-Za-z][A-Za-z0-9-]{0,62}"),
}
# Spelt in any case, so that a slip is refused and not passed over.
# Of two kinds of one name, the first is meant where the group does not say.
_SIMULATED = {k.name.lower(): k for k in reversed(FROM_MANIFESTS) if k != AUTOSCALER_STATUS}


def classify(body: Json) -> Kind | None:
    """The kind to simulate a document as, if any."""
    for name, form in _FORMS.items():
        if not body.get(name) or not isinstance(body[name], str):
            raise InvalidError("required, as text; is this a Kubernetes manifest?", (name,))
        if not form.fullmatch(body[name]):
            raise InvalidError(f"{body[name][:80]!r} is not a valid {name}", (name,))
    api_version, name = body["apiVersion"], body["kind"]
    kind = served_kind(api_version, name)
    if kind == AUTOSCALER_STATUS:
        named = dig(body, "metadata", "namespace"), dig(body, "metadata", "name")
        return kind if named == STATUS_MAP else None
    if kind in FROM_MANIFESTS and api_version in versions_of(kind):
        return kind
    if name.lower() == "list":
        raise InvalidError("did you mean List?", ("kind",))
    meant = kind if kind and kind in FROM_MANIFESTS else _SIMULATED.get(name.lower())
    group = api_version.rpartition("/")[0]
    has_namesake = "." in group or name in _SCHEDULING_KINDS  # Such as Kubernetes' own CronJob.
    if meant is None or (has_namesake and group != meant.group):
        return None
    if name != meant.name:
        raise InvalidError(f"did you mean {meant.name}?", ("kind",))
    served = " or ".join(versions_of(meant))
    raise InvalidError(f"{api_version} is not served; use {served}", ("apiVersion",))


def would_matter(body: Json) -> bool:
    group = "." + body["apiVersion"].rpartition("/")[0]
    return (
        body["kind"] in _SCHEDULING_KINDS
        or any(group.endswith(f".{known}") for known in _SCHEDULING_GROUPS)
        or _holds_pod_spec(body.get("spec"))
    )


def _holds_pod_spec(value: object) -> bool:
    if isinstance(value, dict):
        return isinstance(value.get("containers"), list) or _holds_pod_spec(list(value.values()))
    return isinstance(value, list) and any(map(_holds_pod_spec, value))


def label(body: Json) -> str:
    """The kind's name, with its group where the name alone would suggest one that is simulated."""
    name: str = body["kind"]
    return f"{name}.{body['apiVersion'].rpartition('/')[0]}" if name.lower() in _SIMULATED else name
