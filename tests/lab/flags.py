"""How each Kubernetes server is configured."""

import json
from pathlib import Path

from tests.lab.api import Json
from tests.lab.binaries import NEWEST
from tests.lab.credentials import PROXY_NAME, Credentials
from tests.lab.process import LOOPBACK

# With a gate off, the API server drops its fields without a word.
DRA_GATES = (
    "DRAPartitionableDevices",
    "DRADeviceTaints",
    "DRAConsumableCapacity",
    "DRADeviceBindingConditions",
    "DRAExtendedResource",
    "ResourceHealthStatus",
)
FEATURE_GATES = "--feature-gates=" + ",".join(f"{gate}=true" for gate in DRA_GATES)
# 1.29 is as it comes, with no DRA. 1.30 has the DRA that was later withdrawn.
OLDER_GATES = {
    "1.29": (),
    "1.30": ("DynamicResourceAllocation",),
    "1.31": ("DynamicResourceAllocation", "DRAControlPlaneController"),
    "1.32": ("DynamicResourceAllocation", "DRAAdminAccess"),
    "1.33": ("DynamicResourceAllocation", "DRAPrioritizedList", *DRA_GATES[:2]),
}
DRA_VERSIONS = {
    "1.29": (),
    "1.30": ("v1alpha2",),
    "1.31": ("v1alpha3",),
    "1.32": ("v1beta1",),
    "1.33": ("v1alpha3", "v1beta1", "v1beta2"),
    "1.34": ("v1alpha3", "v1beta1", "v1beta2"),
}
# Not the node lifecycle controller: it would taint every node that has no kubelet.
CONTROLLERS = (
    "cronjob",
    "daemonset",
    "deployment",
    "device-taint-eviction",
    "ephemeral-volume",
    "garbage-collector",
    "job",
    "namespace",
    "persistentvolume-binder",
    "pod-garbage-collector",
    "replicaset",
    "resourceclaim",
    "statefulset",
    "ttl-after-finished",
)
CLIENT_QPS = 5000
AUDITED = SHADOW, CANARY = "reckon-shadow", "reckon-canary"
AUDIT_LOG = "audit.jsonl"


def api_server(port: int, etcd_url: str, credentials: Credentials, release: str) -> list[str]:
    return [
        *_serving(port, release),
        f"--advertise-address={LOOPBACK}",
        f"--etcd-servers={etcd_url}",
        f"--cert-dir={credentials.authority.parent}",
        f"--token-auth-file={credentials.tokens}",
        f"--service-account-key-file={credentials.signing_key}",
        f"--service-account-signing-key-file={credentials.signing_key}",
        "--service-account-issuer=https://kubernetes.default.svc",
        "--service-cluster-ip-range=10.96.0.0/16",
        "--authorization-mode=RBAC",
        # For aggregated APIs. The one certificate is its own authority.
        f"--proxy-client-cert-file={credentials.proxy}",
        f"--proxy-client-key-file={credentials.proxy}",
        f"--requestheader-client-ca-file={credentials.proxy_authority}",
        f"--requestheader-allowed-names={PROXY_NAME}",
        "--requestheader-username-headers=X-Remote-User",
        "--requestheader-group-headers=X-Remote-Group",
        "--requestheader-extra-headers-prefix=X-Remote-Extra-",
        "--endpoint-reconciler-type=none",
        "--shutdown-watch-termination-grace-period=1s",
        # Each waits for a controller that does not run here.
        "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
        *(f"--runtime-config=resource.k8s.io/{each}=true" for each in DRA_VERSIONS[release]),
    ]


def auditing(folder: Path) -> list[str]:
    """Every request of the accounts `AUDITED` is noted as it comes in, even one that is refused."""
    users = [f"system:serviceaccount:default:{account}" for account in AUDITED]
    rules = [{"level": "Metadata", "users": users}]
    policy = folder / "audit-policy.json"
    policy.write_text(
        json.dumps({"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": rules})
    )
    return [f"--audit-policy-file={policy}", f"--audit-log-path={folder / AUDIT_LOG}"]


def controller_manager(port: int, kubeconfig: Path, release: str) -> list[str]:
    known = [name for name in CONTROLLERS if name != "device-taint-eviction" or release >= "1.33"]
    return [
        *_serving(port, release),
        f"--kubeconfig={kubeconfig}",
        "--leader-elect=false",
        "--controllers=" + ",".join(f"{name}-controller" for name in known),
        f"--kube-api-qps={CLIENT_QPS}",
        f"--kube-api-burst={CLIENT_QPS}",
    ]


def scheduler(port: int, configuration: Path, release: str) -> list[str]:
    return [*_serving(port, release), f"--config={configuration}"]


def scheduler_configuration(kubeconfig: Path) -> Json:
    return {
        "apiVersion": "kubescheduler.config.k8s.io/v1",
        "kind": "KubeSchedulerConfiguration",
        "clientConnection": {"kubeconfig": str(kubeconfig), "qps": CLIENT_QPS, "burst": CLIENT_QPS},
        "leaderElection": {"leaderElect": False},
    }


def feature_gates(release: str) -> str:
    if release == NEWEST:
        return FEATURE_GATES
    return "--feature-gates=" + ",".join(f"{gate}=true" for gate in OLDER_GATES[release])


def _serving(port: int, release: str) -> list[str]:
    return [f"--bind-address={LOOPBACK}", f"--secure-port={port}", feature_gates(release)]
