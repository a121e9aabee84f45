"""The `reckon` command on a lab. `run` runs as the Helm chart's ServiceAccount."""

import json
import subprocess
import sys
from pathlib import Path

from reckon.audit.verification import verify
from reckon.events.avro import Event
from reckon.events.decisions import Placed
from reckon.events.log import Reader
from reckon.log_location import open_log
from reckon.replay import Replay
from tests.lab import Json, Lab, chart
from tests.lab.process import LOOPBACK, Process, free_port

COMMAND = (sys.executable, "-m", "reckon")
ROLE = Path(__file__).parents[2] / "examples" / "rbac.yaml"


class Reckon:
    """On leaving its `with` block, every run is killed and the log must verify."""

    def __init__(self, lab: Lab, folder: Path) -> None:
        self.log = folder / "reckon.db"
        self.config = folder / "config.json"
        self.webhook_port = 0
        self._lab = lab
        self._folder = folder
        self._account = chart.account(lab, folder / "kubeconfig", "kafka", **chart.EVERY_RIGHT)
        self._runs: list[Process] = []

    def __enter__(self) -> "Reckon":
        return self

    def __exit__(self, *_: object) -> None:
        for run in self._runs:
            run.kill()
        if self.webhook_port:  # The CRDs stay for the next test.
            self.install("--remove-webhooks")
        said = "".join(run.log.read_text() for run in self._runs)
        print(said)  # Pytest shows it if the test has failed.
        assert "Traceback" not in said
        if self._runs:
            with open_log(str(self.log), writable=False) as store:
                assert verify(store).problem == ""

    def install(self, *flags: str) -> str:
        return _output("install", "--kubeconfig", self._lab.kubeconfig, *flags)

    def launch(
        self,
        *,
        under: tuple[str, ...] = (),
        webhooks: bool = False,
        flags: tuple[object, ...] = (),
        **settings: object,
    ) -> Process:
        """Start `reckon run`, as the arguments of `under`. Other keywords are its configuration."""
        if webhooks:
            self.webhook_port = self.webhook_port or free_port()
            flags = ("--webhooks", f"{LOOPBACK}:{self.webhook_port}", *flags)
        header = {"apiVersion": "reckon.dev/v1alpha1", "kind": "Configuration"}
        self.config.write_text(json.dumps(header | settings))
        return self._spawn(*under, *COMMAND, "run", "--config", self.config, *flags)

    def connect(self, *flags: object) -> Process:
        return self._spawn(*COMMAND, "connect", "--cluster", "default", *flags)

    def _spawn(self, *command: object) -> Process:
        return self.spawn(*command, "--kubeconfig", self._account, "--log", self.log)

    def spawn(self, *command: object) -> Process:
        self._runs.append(Process(self._folder / f"run-{len(self._runs)}.log", *command))
        return self._runs[-1]

    def start(self, **settings: object) -> Process:
        """The same, and wait until it has listed the cluster."""
        run = self.launch(**settings)
        run.wait_until(lambda: "scheduling:" in run.log.read_text())
        return run

    def ask(self, *question: object) -> str:
        return _output(*question, "--log", self.log)

    def get(self, kind: str) -> list[Json]:
        return json.loads(self.ask("get", kind, "-A", "-o", "json"))["items"]

    def finished(self) -> bool:
        """Whether every decision has been carried out or given up. It is polled, so it starts
        no process."""
        with open_log(str(self.log), writable=False) as store:
            replay = Replay(store)
            for recorded in replay.rounds():
                replay.fold(recorded)
        [cluster] = replay.state.clusters.values()
        return len(cluster.open) == 0

    def events(self) -> list[Event]:
        """The whole log, decoded."""
        with open_log(str(self.log), writable=False) as store:
            batches = [batch for name in store.streams() for batch in Reader(store, name).read()]
        return [event for batch in batches for event in batch.events()]

    def decided(self) -> set[tuple[str, str]]:
        """Each pod that the log has ever placed, with its node."""
        placed = (event for event in self.events() if isinstance(event, Placed))
        return {(each.pod.name, each.node) for event in placed for each in event.placements}


def _output(*arguments: object) -> str:
    done = subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout
