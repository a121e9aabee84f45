"""`log prune` and `log copy`, and the reading commands on what they leave."""

from pathlib import Path

import pytest

from reckon.snapshots import taking

READS = (
    "get pods",
    "get usage",
    "why podgroup/train",
    "history podgroup/train",
    "log",
    "export jsonl",
    "export chargeback",
    "export manifests",
    "whatif",
    "verify",
)


@pytest.fixture
def log(reckon, monkeypatch):
    monkeypatch.setattr(taking, "FEWEST_EVENTS", 25)
    monkeypatch.setattr(taking, "EVENTS_PER_OBJECT", 0)
    assert reckon("simulate examples/gang --log a.db").code == 0


def test_a_pruned_log_and_its_archive_can_both_be_read(reckon, log):
    whole, early = reckon("verify --log a.db -o json").json(), reckon("get pods --log a.db --at 2")
    before = whole["rounds"] - 2
    done = reckon(f"log prune --log a.db --before {before} --archive old.db -o json").json()
    assert 2 < done["rounds"] == done["startsAfter"] <= before
    assert reckon("verify --log a.db -o json").json()["head"] == whole["head"]
    for line in (f"{read} --log {each}" for read in READS for each in ("a.db", "old.db")):
        ran = reckon(line)
        assert (ran.code, bool(ran.out or ran.err)) == (0, True), f"{line}: {ran.err}"
    assert reckon("get pods --log old.db --at 2") == early
    refused = reckon("get pods --log a.db --at 2")
    assert refused.code == 2
    assert "round 2 has been pruned" in refused.err
    assert reckon(f"log prune --log a.db --before {before}").out.startswith("Nothing was pruned.")


def test_a_copy_verifies_alike(reckon, log):
    assert reckon("log copy --log a.db --to b.db").out.startswith("Copied ")
    assert reckon("verify --log b.db") == reckon("verify --log a.db")


def test_bad_input_is_refused_and_changes_nothing(reckon, log):
    Path("link.db").symlink_to("a.db")
    Path("notes.txt").write_text("These are no log, and must stay as they are. " * 40)
    sound = reckon("verify --log a.db")
    for line, cause in {
        "prune --log a.db --before 9 --archive link.db": "--archive is the log itself",
        "prune --log a.db --before 9 --archive notes.txt": "is not a Reckon log",
        "prune --log a.db --before 9 --archive kafka://127.0.0.1:1/x": "takes a file's path",
        "prune --log a.db --before yesterday": "--before 'yesterday' is neither",
        "prune --log missing.db --before 9": "there is no log",
        "copy --log a.db --to a.db": "--to is the log itself",
        "copy --log missing.db --to b.db": "there is no log",
    }.items():
        ran = reckon(f"log {line}")
        assert (ran.code, cause in ran.err) == (2, True), f"{line}: {ran.err}"
    assert reckon("verify --log a.db") == sound
    assert not any(Path(name).exists() for name in ("missing.db", "b.db"))
