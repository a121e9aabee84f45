"""`make lab`: a cluster to try Reckon on, or a hub with two members, until Ctrl-C."""

import argparse
import fcntl
import shutil
import signal
import sys
from contextlib import suppress
from pathlib import Path

from tests.lab import Lab, objects
from tests.lab.binaries import KUBERNETES_VERSION, binary, fetch
from tests.lab.members import started, write_contexts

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
FEDERATED_GREETING = """\
Three clusters of Kubernetes {version} are running. Each is a context in .lab/kubeconfig.

  hub    no nodes; it is the current context
  east   east-0, east-1     8 devices each, in the DeviceClass {driver}
  west   west-0 to west-5   4 devices each, in the same

No containers run: a bound pod is marked Running, and a deleted one goes.
In another terminal, in this folder:

  export KUBECONFIG="$PWD/.lab/kubeconfig" PATH="$PWD/.lab/bin:$PWD/.venv/bin:$PATH"
  reckon install
  reckon cluster join east --cost 2 && reckon cluster join west --cost 1
  reckon run --log .lab/reckon.db --members .lab/kubeconfig &
  kubectl apply -f examples/federation/2-jobs.yaml
  kubectl --context east get pods

The servers' logs are in .lab/. Ctrl-C stops them, and the next `make lab` empties that folder."""
MEMBERS = {"east": (2, 8), "west": (6, 4)}  # Nodes, and the devices of each.
FACTS = {"version": KUBERNETES_VERSION, "gpu": objects.GPU, "driver": objects.DRIVER}


def main() -> None:
    parser = argparse.ArgumentParser(prog="make lab ARGS=", description=__doc__)
    parser.add_argument("--federation", action="store_true", help="a hub, east and west")
    serve = _serve_federation if parser.parse_args().federation else _serve_one
    HOME.mkdir(exist_ok=True)
    with (HOME / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            sys.exit(f"A lab is already running here; its kubeconfig is {HOME}/kubeconfig.")
        _empty_home()
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with suppress(KeyboardInterrupt):
            fetch()
            (HOME / "bin").mkdir()
            (HOME / "bin" / "kubectl").symlink_to(binary("kubectl"))
            serve()


def _serve_one() -> None:
    with Lab(controllers=True, folder=HOME) as lab, lab.kubelet():
        _furnish(lab)
        print(GREETING.format(url=lab.url, **FACTS), flush=True)
        signal.pause()


def _serve_federation() -> None:
    labs = {name: Lab(controllers=True, folder=HOME / name) for name in ("hub", *MEMBERS)}
    with started(*labs.values()), labs["east"].kubelet(), labs["west"].kubelet():
        write_contexts(HOME / "kubeconfig", {name: lab.kubeconfig for name, lab in labs.items()})
        for member, (nodes, devices) in MEMBERS.items():
            api, names = labs[member].api, [f"{member}-{n}" for n in range(nodes)]
            api.create_all([objects.device_class(), *map(objects.node, names)])
            api.create_all(objects.resource_slice(name, devices) for name in names)
        print(FEDERATED_GREETING.format(**FACTS), flush=True)
        signal.pause()


def _empty_home() -> None:
    for path in HOME.iterdir():
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        elif path.name != "lock":
            path.unlink()


def _furnish(lab: Lab) -> None:
    lab.api.create(objects.device_class())
    lab.api.create_all(objects.node(f"gpu-{n}", "64", "512Gi", gpus=8) for n in range(4))
    for name in ("dra-0", "dra-1"):
        lab.api.create_all([objects.node(name, "64", "512Gi"), objects.resource_slice(name)])


if __name__ == "__main__":
    main()
