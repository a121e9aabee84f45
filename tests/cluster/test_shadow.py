"""Shadow mode beside the real kube-scheduler, as the account of the chart's shadow profile."""

import json
import subprocess

import pytest

from reckon.events.sqlite import SqliteStore
from tests.cluster.program import COMMAND
from tests.cluster.seen import bound
from tests.lab import chart, eventually
from tests.lab.objects import (
    device_class,
    gang,
    node,
    pod,
    resource_claim_template,
    resource_slice,
)
from tests.lab.process import Process

THEIRS = {"scheduler": "default-scheduler"}


@pytest.mark.usefixtures("kubelet")
def test_it_advises_and_attempts_no_write(lab, api, reckon, tmp_path):
    account = chart.account(lab, tmp_path / "shadow-kubeconfig", "shadow", "reckon-shadow")
    command = (*COMMAND, "run", "--kubeconfig", account, "--log", reckon.log)
    api.create_all([node("a", gpus=8), device_class(), resource_slice("a")])
    api.create(resource_claim_template("gpu"))

    with lab.start_scheduler(), Process(tmp_path / "shadow.log", *command, "--shadow") as shadow:
        shadow.wait_until(lambda: "shadowing:" in shadow.log.read_text())
        api.create_all([pod("plain", **THEIRS), pod("dra", template="gpu", **THEIRS)])
        api.create(pod("orphan", scheduler="volcano"))
        for each in gang("train", 2, gpus=8, **THEIRS):
            api.create(each)
        eventually(lambda: bound(api).keys() >= {"plain", "dra"} and len(bound(api)) == 3)

        def advice():
            found = {item["name"]: item for item in reckon.get("advice")}
            assert found["train"]["finding"] == "partial-gang"
            assert found["dra"]["started"]
            return found

        found = eventually(advice)
        assert shadow.terminate() == 0

    assert (found["plain"]["finding"], found["plain"]["podsOnSameNode"]) == ("agreed", 1)
    assert (found["orphan"]["finding"], found["orphan"]["nodes"]) == ("left-waiting", ["a"])
    assert "orphan" not in bound(api)
    assert "WARNING" not in shadow.log.read_text()
    assert json.loads(reckon.ask("verify", "-o", "json"))["openDecisions"] == 0

    requests = lab.audited()
    assert {each["verb"] for each in requests} == {"get", "list", "watch"}
    assert not [each for each in requests if each["verb"] == "get" and "objectRef" in each]

    def records():
        with SqliteStore(reckon.log, writable=False) as store:
            return [list(store.read(name, 0)) for name in store.streams()]

    before = records()
    real = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=120)
    assert (real.returncode, "run --shadow wrote the log" in real.stderr) == (2, True)
    assert records() == before
