"""`make lab`: a cluster to try Reckon on, until Ctrl-C."""

import fcntl
import shutil
import signal
import sys
from contextlib import suppress
from pathlib import Path

from tests.lab import Lab, objects
from tests.lab.binaries import KUBERNETES_VERSION, binary

HOME = Path(".lab")
GREETING = """\
Kubernetes {version} is running at {url}

  gpu-0 to gpu-3   8 {gpu} each
  dra-0, dra-1     8 devices each, in the DeviceClass {driver}

No containers run: a bound pod is marked Running, and a deleted one goes.
In another terminal, in this folder:

  export KUBECONFIG="$PWD/.lab/kubeconfig" PATH="$PWD/.lab/bin:$PWD/.venv/bin:$PATH"
  reckon install
  reckon run --log .lab/reckon.db &
  kubectl get nodes

Pods with `schedulerName: reckon` or `volcano` are then scheduled. The servers' logs are in .lab/.
Ctrl-C stops the cluster, and the next `make lab` empties that folder."""


def main() -> None:
    HOME.mkdir(exist_ok=True)
    with (HOME / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            sys.exit(f"A lab is already running here; its kubeconfig is {HOME}/kubeconfig.")
        _empty_home()
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with suppress(KeyboardInterrupt), Lab(controllers=True, folder=HOME) as lab, lab.kubelet():
            _furnish(lab)
            facts = {"version": KUBERNETES_VERSION, "gpu": objects.GPU, "driver": objects.DRIVER}
            print(GREETING.format(url=lab.url, **facts), flush=True)
            signal.pause()


def _empty_home() -> None:
    for path in HOME.iterdir():
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        elif path.name != "lock":
            path.unlink()


def _furnish(lab: Lab) -> None:
    (HOME / "bin").mkdir()
    (HOME / "bin" / "kubectl").symlink_to(binary("kubectl"))
    lab.api.create(objects.device_class())
    lab.api.create_all(objects.node(f"gpu-{n}", "64", "512Gi", gpus=8) for n in range(4))
    for name in ("dra-0", "dra-1"):
        lab.api.create_all([objects.node(name, "64", "512Gi"), objects.resource_slice(name)])


if __name__ == "__main__":
    main()
