"""1,000 nodes and 5,000 plain pods, with the log on Kafka and with the embedded one."""

import tempfile
from pathlib import Path

from benchmarks.race import clear_backlog
from benchmarks.scenarios.plain import backlog
from benchmarks.schedulers import Reckon
from benchmarks.trial import Result, Trial
from tests.lab.kafka import VERSION, Broker

METHOD = f"""\
The backlog and the columns are those of `plain`. One Kafka {VERSION} broker shares this machine's
cores, syncs every record, and has no replicas to wait for. The order alternates between runs."""


def measure(trial: Trial) -> Result:
    title, cluster = backlog(trial)

    def embedded() -> dict[str, float]:
        return clear_backlog(Reckon, cluster)

    def on_kafka() -> dict[str, float]:
        with tempfile.TemporaryDirectory() as folder, Broker(Path(folder)) as broker:
            return clear_backlog(lambda lab: Reckon(lab, broker.new_log()), cluster)

    logs = [("embedded", embedded), ("kafka", on_kafka)][:: -1 if trial.number % 2 else 1]
    return Result(title, {name: run() for name, run in logs}, METHOD)
