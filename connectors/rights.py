"""Every right that `reckon run` uses. The doctor asks for these, and the example role has them."""

from enum import StrEnum
from itertools import product
from typing import NamedTuple

HOME = "(home)"  # Stands for the namespace that Reckon runs in.


class Right(NamedTuple):
    verb: str
    group: str
    resource: str  # With its subresource, as in `pods/status`.
    name: str = ""  # Of the one object that it is needed for,
    namespace: str = ""  # and the one namespace.


class Needed(StrEnum):
    ALWAYS = "always"
    FOR_A_FEATURE = "for a feature"  # Without it, all else goes on.
    WITH_A_FLAG = "with a flag"
    FOR_KAFKA = "for Kafka"


class Purpose(NamedTuple):
    text: str  # Follows "to".
    needed: Needed
    rights: tuple[Right, ...]
    since: int = 0  # The minor version of Kubernetes that first asks for them.


def _may(verbs: str, group: str, resources: str, names: str = "", within: str = "") -> list[Right]:
    every = product(resources.split(), names.split() or [""], verbs.split())
    return [Right(verb, group, resource, name, within) for resource, name, verb in every]


def _to(text: str, needed: Needed, *rights: list[Right], since: int = 0) -> Purpose:
    return Purpose(text, needed, tuple(each for some in rights for each in some), since)


def _holding(group: str, resources: str) -> list[Right]:
    """`finalizers` is asked of whoever names a job as a Workload's owner."""
    owning = " ".join(f"{each}/finalizers" for each in resources.split())
    return _may("get list watch patch", group, resources) + _may("update", group, owning)


_DRA, _KUEUE, _VOLCANO = "resource.k8s.io", "kueue.x-k8s.io", "scheduling.volcano.sh"
_BATCH, _FLOW = "batch.volcano.sh", "flow.volcano.sh"
_ADMISSION = "admissionregistration.k8s.io"
_WEBHOOKS = "mutatingwebhookconfigurations validatingwebhookconfigurations"
_CONVERTED = " ".join(
    f"{plural}.{_KUEUE}"
    for plural in ("clusterqueues", "localqueues", "multikueueclusters", "workloads")
)
_VISIBILITY = f"v1beta1.visibility.{_KUEUE} v1beta2.visibility.{_KUEUE}"
_KUBEFLOW = "jaxjobs mpijobs paddlejobs pytorchjobs tfjobs xgboostjobs"


def _dispatched(verbs: str, part: str = "") -> list[Right]:
    """On the kinds that a hub sends out, but for Volcano's Job, to which Reckon has every right."""
    kinds = ("batch", "jobs"), ("jobset.x-k8s.io", "jobsets"), ("kubeflow.org", _KUBEFLOW)
    rights = (each for group, resources in kinds for each in _may(verbs, group, resources))
    return [each._replace(resource=each.resource + part) for each in rights]


# All that a member's connector may do in the hub. A Role in each federated namespace is enough.
IN_THE_HUB = (
    *_dispatched("get"),
    *_may("get", _BATCH, "jobs"),
    *_may("get", _DRA, "resourceclaimtemplates"),
)

PURPOSES = (
    _to(
        "place pods",
        Needed.ALWAYS,
        _may("list watch", "", "namespaces nodes limitranges resourcequotas"),
        _may("list watch", "scheduling.k8s.io", "priorityclasses"),
        _may("list watch", "policy", "poddisruptionbudgets"),
        _may("list watch", "node.k8s.io", "runtimeclasses"),
        _may("get list watch patch delete", "", "pods"),
        _may("patch", "", "pods/status"),
        _may("create", "", "pods/binding events"),
    ),
    _to(
        "obey and trip brakes",
        Needed.ALWAYS,
        _may("get list watch create", "reckon.dev", "brakes"),
    ),
    _to(
        "run gangs and Volcano's queues",
        Needed.ALWAYS,
        _may("get list watch create patch", _VOLCANO, "podgroups"),
        _may("get list watch patch", _VOLCANO, "queues"),
        _may("patch", _VOLCANO, "podgroups/status queues/status"),
        _may("get", "apps", "daemonsets replicasets statefulsets"),
        _may("get list watch delete", "bus.volcano.sh", "commands"),
        _may("list watch", "topology.volcano.sh", "hypernodes"),
    ),
    _to(
        "keep autoscalers from removing a node on which room is held",
        Needed.FOR_A_FEATURE,
        _may("get patch", "", "nodes"),
    ),
    _to(
        "run the PodGroups of Kubernetes and of scheduler-plugins",
        Needed.FOR_A_FEATURE,
        _may("get list watch", "scheduling.k8s.io", "podgroups"),
        _may("patch", "scheduling.k8s.io", "podgroups/status"),
        _may("get list watch", "scheduling.x-k8s.io", "podgroups"),
        _may("patch", "scheduling.x-k8s.io", "podgroups/status"),
    ),
    _to(
        "give an evictionNotice",
        Needed.FOR_A_FEATURE,
        _may("get create delete", "lifecycle.k8s.io", "evictionrequests"),
    ),
    _to(
        "allocate devices",
        Needed.ALWAYS,
        _may("list watch", _DRA, "resourceslices devicetaintrules resourceclaimtemplates"),
        _may("get list watch", _DRA, "deviceclasses"),
        _may("get list watch patch update create delete", _DRA, "resourceclaims"),
        _may("patch update", _DRA, "resourceclaims/status"),
    ),
    _to(
        "reserve devices",
        Needed.ALWAYS,
        _may("patch update", _DRA, "resourceclaims/binding"),
        since=36,
    ),
    _to(
        "place pods that have volumes",
        Needed.FOR_A_FEATURE,
        _may("get list watch patch", "", "persistentvolumes persistentvolumeclaims"),
        _may("list watch", "storage.k8s.io", "csidrivers csinodes csistoragecapacities"),
        _may("list watch", "storage.k8s.io", "storageclasses volumeattachments"),
    ),
    _to(
        "run Volcano's jobs",
        Needed.ALWAYS,
        _may("get list watch create patch delete", _BATCH, "jobs"),
        _may("get list watch patch", _BATCH, "cronjobs"),
        _may("get list watch", _FLOW, "jobflows jobtemplates"),
        _may("patch", _BATCH, "jobs/status cronjobs/status"),
        _may("patch", _FLOW, "jobflows/status jobtemplates/status"),
        _may("update", _BATCH, "jobs/finalizers cronjobs/finalizers"),
        _may("update", _FLOW, "jobflows/finalizers"),
        _may("delete", _VOLCANO, "podgroups"),
        _may("get create", "", "pods persistentvolumeclaims"),
    ),
    _to(
        "run the plugins svc, ssh and ray",
        Needed.FOR_A_FEATURE,
        _may("get create patch delete", "", "configmaps secrets services"),
        _may("get create delete", "networking.k8s.io", "networkpolicies"),
    ),
    _to(
        "run Kueue's queues",
        Needed.ALWAYS,
        _may("get list watch", _KUEUE, "cohorts localqueues workloadpriorityclasses"),
        _may("get list watch", _KUEUE, "provisioningrequestconfigs"),
        _may("get list watch patch", _KUEUE, "admissionchecks clusterqueues"),
        _may("get list watch patch", _KUEUE, "resourceflavors topologies"),
        _may("get list watch create patch delete", _KUEUE, "workloads"),
        _may("patch", _KUEUE, "admissionchecks/status clusterqueues/status cohorts/status"),
        _may("patch", _KUEUE, "localqueues/status workloads/status"),
        _may("get list watch create delete", "autoscaling.x-k8s.io", "provisioningrequests"),
        _may("get create patch delete", "", "podtemplates"),
    ),
    _to(
        "hold jobs and pods for quota",
        Needed.FOR_A_FEATURE,
        _holding("batch", "jobs"),
        _may("patch", "batch", "jobs/status"),
        _holding("jobset.x-k8s.io", "jobsets"),
        _holding("kubeflow.org", _KUBEFLOW),
        _holding("trainer.kubeflow.org", "trainjobs"),
        _may("list watch", "trainer.kubeflow.org", "clustertrainingruntimes trainingruntimes"),
        _holding("ray.io", "rayclusters rayjobs rayservices"),
        _holding("sparkoperator.k8s.io", "sparkapplications"),
        _may("list watch", "apps", "statefulsets"),
        _may("get list watch", "leaderworkerset.x-k8s.io", "leaderworkersets"),
        _may("update", "", "pods/finalizers"),
    ),
    _to(
        "be a federation's hub",
        Needed.FOR_A_FEATURE,
        _may("get list watch", "reckon.dev", "memberclusters"),
        _may("patch", "reckon.dev", "memberclusters/status"),
        _may("get list watch", _KUEUE, "multikueueclusters multikueueconfigs"),
        _may("patch", _KUEUE, "multikueueclusters/status"),
        _dispatched("patch", "/status"),
    ),
    _to(
        "be a federation's member",
        Needed.WITH_A_FLAG,
        _dispatched("get list watch create patch delete"),
        _may("patch", "batch", "jobs/status"),
        _may("get create patch delete", _DRA, "resourceclaimtemplates"),
        _may("get", "", "namespaces serviceaccounts"),
        _may("get", "scheduling.k8s.io", "priorityclasses"),
        _may("get", "node.k8s.io", "runtimeclasses"),
        _may("get", "storage.k8s.io", "storageclasses"),
    ),
    _to(
        "see that a member has a job's Secrets and ConfigMaps",
        Needed.WITH_A_FLAG,
        _may("get", "", "configmaps secrets"),
    ),
    _to(
        "notice an autoscaler",
        Needed.FOR_A_FEATURE,
        _may("list watch", "", "configmaps", "cluster-autoscaler-status"),
        _may("list watch", "karpenter.sh", "nodepools"),
    ),
    _to(
        "keep out of a live rival's way",
        Needed.FOR_A_FEATURE,
        _may("list", "apps", "deployments"),
        _may("list", "coordination.k8s.io", "leases"),
    ),
    _to(
        "elect the writer of a log on Kafka",
        Needed.FOR_KAFKA,
        _may("get create patch", "coordination.k8s.io", "leases", within=HOME),
    ),
    _to(
        "serve --webhooks",
        Needed.WITH_A_FLAG,
        _may("create", _ADMISSION, _WEBHOOKS),
        _may("get patch", _ADMISSION, _WEBHOOKS, "reckon"),
        _may("get", "", "namespaces"),
        _may("create", "", "secrets", within=HOME),
        _may("get patch", "", "secrets", "reckon-webhooks", HOME),
        _may("get patch", "apiextensions.k8s.io", "customresourcedefinitions", _CONVERTED),
    ),
    _to(
        "check tokens for --listen",
        Needed.WITH_A_FLAG,
        _may("create", "authentication.k8s.io", "tokenreviews"),
        _may("create", "authorization.k8s.io", "subjectaccessreviews"),
    ),
    _to(
        "serve --visibility",
        Needed.WITH_A_FLAG,
        _may("create", "apiregistration.k8s.io", "apiservices"),
        _may("get patch delete", "apiregistration.k8s.io", "apiservices", _VISIBILITY),
        _may("create", "authorization.k8s.io", "subjectaccessreviews"),
        _may("get", "", "configmaps", "extension-apiserver-authentication", "kube-system"),
        _may("create", "", "services", within="kube-system"),
        _may("get patch", "", "services", "reckon-visibility", "kube-system"),
    ),
)
