"""`whatif` and `export manifests`, as a user runs them."""

from pathlib import Path

import pytest

from reckon.api import Log


def test_the_table_sets_the_change_beside_the_record_and_the_new_log_can_be_asked(reckon, log):
    (name, *_) = (each["name"] for each in reckon("get nodes --log a.db -o json").json()["items"])
    ran = reckon(f"whatif --log a.db --at 3 --add-nodes {name}=4 --keep b.db")
    assert "it matches the record" in ran.out
    assert " -> 0s" in next(line for line in ran.out.splitlines() if line.startswith("(all)"))
    assert f"{name}-new-" in reckon("get pods --log b.db").out
    assert "Placed on" in reckon("why podgroup/train --log b.db").out
    assert reckon("verify --log b.db").code == 0


def test_json_and_python_give_the_same_figures(reckon, log):
    printed = reckon("whatif --log a.db --until 2h -o json").json()
    with Log("a.db") as opened:
        report = opened.whatif(until="2h")
    assert printed["match"]["exact"] is report.match.exact is True
    assert printed["unchanged"]["total"]["hours"] == report.unchanged.total.hours != {}


def test_this_engine_decides_its_own_log_alike(reckon, log):
    assert "decides 0 of" in reckon("whatif --log a.db --decide-again").out


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--quota research", "write it like"),
        ("--quota nobody:cpu=1", "no ClusterQueue, Cohort or Queue named nobody"),
        ("--quota nobody:cpu=lots", "not a quantity"),
        ("--add-nodes nowhere=2", "there is no node nowhere"),
        ("--add-nodes n=0", "write NODE=COUNT"),
        ("--remove-nodes a=b", "no node has these labels"),
        ("--until soon", "not a duration"),
        ("--at 2030-01-01T00:00:00Z", "nothing after that moment"),
        ("--apply missing.yaml", "No such file"),
        ("--cluster east", "a cluster named east"),
        ("--keep a.db", "not empty"),
        ("--decide-again --add-nodes n=1", "takes the log as it is"),
    ],
)
def test_bad_input_is_named_and_harms_nothing(reckon, log, options, cause):
    before = log.read_bytes()
    ran = reckon(f"whatif --log a.db {options}")
    assert (ran.code, ran.out, log.read_bytes()) == (2, "", before)
    assert cause in ran.err


@pytest.mark.parametrize("example", ["gang", "dra", "queues/kueue"])
def test_simulate_takes_an_export_for_the_cluster_as_it_stands(reckon, example):
    assert reckon(f"simulate examples/{example} --until 5m --log a.db").code == 0
    assert reckon("export manifests --log a.db -f a.yaml").code == 0
    assert reckon("simulate a.yaml --until 0s --log b.db").code == 0
    assert reckon("export manifests --log b.db").out == Path("a.yaml").read_text()
