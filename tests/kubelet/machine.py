"""containerd and a kubelet, set up for the namespaces that `isolate.sh` prepares."""

import json
import shutil
import subprocess
from pathlib import Path

from tests.kubelet.image import IMAGE, write_image
from tests.lab import Lab, flags
from tests.lab.binaries import binary
from tests.lab.process import Process

ADDRESS = "192.0.2.1"  # Of the bridge in isolate.sh.
CDI_FOLDER = Path("/var/run/cdi")
POD_LOGS = Path("/var/log/pods")

CONTAINERD = """
version = 2
disabled_plugins = ["io.containerd.internal.v1.opt"]

[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{image}"
restrict_oom_score_adj = true
disable_apparmor = true
disable_cgroup = true
cni.conf_dir = "{folder}/cni"
containerd.snapshotter = "native"
containerd.runtimes.runc.runtime_type = "io.containerd.runc.v2"
containerd.runtimes.runc.options.BinaryName = "{folder}/runc"
"""
# A node is not Ready without a network. Pods with `hostNetwork` never run its plugin.
NETWORK = {"cniVersion": "1.0.0", "name": "unused", "plugins": [{"type": "loopback"}]}
# Control groups belong to the host and are read-only here, which only rootless runc accepts.
RUNC = '#!/bin/sh\nexec runc --rootless=true "$@"\n'
KUBELET = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1",
    "kind": "KubeletConfiguration",
    "cgroupsPerQOS": False,
    "enforceNodeAllocatable": [],
    "failSwapOn": False,
    "makeIPTablesUtilChains": False,
    "localStorageCapacityIsolation": False,
    "enableServer": False,
    "healthzPort": 0,
    "oomScoreAdj": 0,
    "volumePluginDir": "/var/lib/kubelet/volume-plugins",
}


def start_containerd(folder: Path) -> Process:
    (folder / "cni").mkdir()
    (folder / "cni" / "unused.conflist").write_text(json.dumps(NETWORK))
    (folder / "runc").write_text(RUNC)
    (folder / "runc").chmod(0o755)
    configuration = folder / "containerd.toml"
    configuration.write_text(CONTAINERD.format(image=IMAGE, folder=folder))
    containerd = Process(folder / "containerd.log", "containerd", "--config", configuration)
    containerd.wait_until(Path("/run/containerd/containerd.sock").exists)
    write_image(folder / "image.tar", Path(shutil.which("busybox")))
    load = ["ctr", "--namespace=k8s.io", "images", "import", "--snapshotter=native"]
    subprocess.run([*load, folder / "image.tar"], check=True)
    return containerd


def start_kubelet(lab: Lab, node: str) -> Process:
    configuration = lab.folder / "kubelet.json"
    configuration.write_text(json.dumps(KUBELET))
    kubelet = Process(
        lab.folder / "kubelet.log",
        binary("kubelet", lab.release),
        f"--config={configuration}",
        f"--kubeconfig={lab.kubeconfig}",
        f"--hostname-override={node}",
        f"--node-ip={ADDRESS}",
        flags.feature_gates(lab.release),
    )

    def ready() -> bool:
        conditions = lab.api.get("Node", node)["status"]["conditions"]
        return any(found["type"] == "Ready" and found["status"] == "True" for found in conditions)

    kubelet.wait_until(ready)
    return kubelet
