"""The schedulers that race, each as its own process."""

import subprocess
import sys
from pathlib import Path

from tests.lab import Lab
from tests.lab.process import Process

RECKON = (sys.executable, "-m", "reckon")


class Reckon:
    scheduler_name = "reckon"

    def __init__(self, lab: Lab, log: str | None = None) -> None:
        self._lab = lab
        self._log = log or lab.folder / "reckon.db"
        _reckon("install", "--kubeconfig", lab.kubeconfig)

    def start(self) -> Process:
        options = ("--kubeconfig", self._lab.kubeconfig, "--log", self._log)
        return Process(self._lab.folder / "reckon.log", *RECKON, "run", *options)

    def audit(self) -> None:
        _reckon("verify", "--log", self._log)


class KubeScheduler:
    scheduler_name = "default-scheduler"

    def __init__(self, lab: Lab) -> None:
        self._lab = lab

    def start(self) -> Process:
        return self._lab.start_scheduler()

    def audit(self) -> None:
        """It keeps no record of its decisions."""


SCHEDULERS = {"reckon": Reckon, "kube-scheduler": KubeScheduler}


def _reckon(*arguments: str | Path) -> None:
    done = subprocess.run([*RECKON, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, f"reckon {arguments[0]} failed:\n{done.stdout}{done.stderr}"
