"""Those who race, each as its own process. All of them answer to the same scheduler name."""

import json
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Protocol

from benchmarks.bare_writes import Answer, writes
from tests.lab import Lab
from tests.lab.process import Process

NAMES = RECKON, KUBE_SCHEDULER, BARE = "reckon", "kube-scheduler", "bare"
SCHEDULER_NAME = "default-scheduler"
_PROGRAM = (sys.executable, "-m", "reckon")


class Contestant(Protocol):
    def start(self) -> Process: ...

    def audit(self) -> None:
        """Check its own record of its decisions, if it keeps one."""


class Reckon(Contestant):
    def __init__(self, lab: Lab, log: str | None = None) -> None:
        self._lab = lab
        self._log = log or lab.folder / "reckon.db"

    def start(self) -> Process:
        options = ("--kubeconfig", self._lab.kubeconfig, "--log", self._log)
        named = ("--scheduler-name", SCHEDULER_NAME)
        return Process(self._lab.folder / "reckon.log", *_PROGRAM, "run", *options, *named)

    def audit(self) -> None:
        reckon("verify", "--log", self._log)


class KubeScheduler(Contestant):
    def __init__(self, lab: Lab) -> None:
        self._lab = lab

    def start(self) -> Process:
        return self._lab.start_scheduler()


class Bare(Contestant):
    def __init__(self, lab: Lab, answers: Mapping[str, Answer]) -> None:
        """`answers` are by the name of the pod."""
        self._lab = lab
        self._plan = lab.folder / "writes.json"
        self._plan.write_text(json.dumps(writes(lab.api, answers)))

    def start(self) -> Process:
        command = (sys.executable, "-m", "benchmarks.bare_client", self._lab.kubeconfig, self._plan)
        return Process(self._lab.folder / "bare.log", *command)


def reckon(*arguments: str | Path) -> None:
    done = subprocess.run([*_PROGRAM, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, f"reckon {arguments[0]} failed:\n{done.stdout}{done.stderr}"
