"""The commands, with their log on Kafka."""

import pytest

from tests.lab.process import LOOPBACK, free_port

pytestmark = [pytest.mark.cluster, pytest.mark.xdist_group("cluster")]


def test_a_simulation_reads_the_same_from_either_log(reckon, log, broker):
    url = broker.new_log()
    assert reckon(f"verify --log {url}")[::2] == (2, f"error: there is no log at {url}\n")
    assert reckon(f"simulate examples/gang --log {url}").code == 0
    assert reckon(f"verify --log {url}").code == 0
    for question in ("get pods -A --at 3", "why podgroup/train --at 3"):
        ours, theirs = (reckon(f"{question} --log {each} -o json").json() for each in (url, log))
        assert ours == theirs
    for line in ("simulate examples/gang", "demo"):
        assert reckon(f"{line} --log {url}").code == 2
    respelled = url.replace(LOOPBACK, "localhost")
    assert "is the log itself" in reckon(f"log copy --log {url} --to {respelled}").err


def test_a_broker_that_is_not_there_is_named(reckon):
    url = f"kafka://{LOOPBACK}:{free_port()}/prod"
    ran = reckon(f"get pods --log {url}")
    assert ran.code == 1
    assert f"cannot open the log {url}" in ran.err
