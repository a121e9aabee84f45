"""1,000 nodes and 5,000 plain pods, with the log on Kafka and with the embedded one."""

import tempfile
from pathlib import Path

from benchmarks.contestants import Reckon
from benchmarks.race import clear
from benchmarks.scenarios.plain import backlog
from benchmarks.trial import Result, Trial
from tests.lab.kafka import VERSION, Broker

METHOD = f"""\
The backlog and the columns are those of `plain`. One Kafka {VERSION} broker shares this machine's
cores, syncs every record, and has no replicas to wait for. The order alternates between runs."""


def measure(trial: Trial) -> Result:
    plain = backlog(trial)

    def embedded() -> dict[str, float]:
        return clear(plain, Reckon)

    def on_kafka() -> dict[str, float]:
        with tempfile.TemporaryDirectory() as folder, Broker(Path(folder)) as broker:
            return clear(plain, lambda lab: Reckon(lab, broker.new_log()))

    logs = [("embedded", embedded), ("kafka", on_kafka)][:: -1 if trial.number % 2 else 1]
    return Result(plain.title, {name: run() for name, run in logs}, METHOD)
