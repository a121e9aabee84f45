import os
import random
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
import yaml
from msgspec.structs import replace

from reckon import scheduler
from reckon.connectors.manifests import Document
from reckon.connectors.simulated.world import World
from reckon.events.decisions import Placed
from reckon.events.log import Reader
from reckon.events.settings import Settings
from reckon.events.sqlite import SqliteStore
from reckon.simulation import simulate
from tests.properties.stories import story
from tests.scenario import gang, node, pod


def test_a_log_written_under_one_hash_seed_verifies_under_others(tmp_path):
    (tmp_path / "in.yaml").write_text(yaml.safe_dump_all(story(random.Random(1))))

    def reckon(seed, *arguments):
        command, env = [sys.executable, "-m", "reckon", *arguments], {"PYTHONHASHSEED": seed}
        done = subprocess.run(command, cwd=tmp_path, env=os.environ | env, capture_output=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    first = reckon("1", "simulate", "in.yaml", "--log", "a.db", "-o", "json")
    assert reckon("2", "simulate", "in.yaml", "-o", "json") == first
    assert reckon("3", "verify", "--log", "a.db").startswith(b"ok: ")


def records(path):
    with closing(sqlite3.connect(path)) as db:
        return db.execute("SELECT offset, stream, body FROM records").fetchall()


def test_one_changed_byte_in_any_record_fails_and_names_the_place(reckon, log):
    original = log.read_bytes()
    for offset, stream, body in records(log):
        at = original.index(body[-40:-24])  # Its digest alone also stands in the next record.
        Path("b.db").write_bytes(original[:at] + bytes([original[at] ^ 1]) + original[at + 1 :])
        code, _, err = reckon("verify --log b.db")
        assert (code, f"stream {stream}, record" in err, f"(offset {offset})" in err) == (
            1,
            True,
            True,
        )


@pytest.mark.slow
@pytest.mark.long
def test_no_changed_byte_of_the_file_alters_history_unnoticed(reckon, log):
    """Bytes that SQLite does not use may change. Then the head digest must be as it was."""
    original, good = log.read_bytes(), reckon("verify --log a.db").out
    noticed = 0
    for at in [*range(0, 120, 3), *range(120, len(original), 61)]:
        Path("b.db").write_bytes(original[:at] + bytes([original[at] ^ 4]) + original[at + 1 :])
        code, out, err = reckon("verify --log b.db")
        assert out == good if code == 0 else err.startswith("error: "), f"byte {at}"
        noticed += code != 0
        for suffix in ("-wal", "-shm"):
            Path(f"b.db{suffix}").unlink(missing_ok=True)
    assert noticed > 50


def test_observations_that_a_round_was_decided_on_cannot_be_dropped(reckon, log):
    last = max(offset for offset, stream, _ in records(log) if stream != "decided")
    with closing(sqlite3.connect(log)) as db, db:
        db.execute("DELETE FROM records WHERE offset = ?", (last,))
    code, _, err = reckon("verify --log a.db")
    assert (code, "of stream observed.default, which is missing" in err) == (1, True)


def misdecide(monkeypatch, change, *bodies, engine=None):
    """Leaves in b.db the first two rounds of a scheduler whose placements are changed."""
    decide = scheduler.decide

    def crooked(state, memo):
        if state.round == 2:
            raise InterruptedError
        verdict = decide(state, memo)
        changed = [change(each) if isinstance(each, Placed) else each for each in verdict.decisions]
        return verdict._replace(decisions=changed)

    with monkeypatch.context() as patch, SqliteStore(Path("b.db"), writable=True) as store:
        patch.setattr(scheduler, "decide", crooked)
        patch.setattr(scheduler, "ENGINE_VERSION", engine or scheduler.ENGINE_VERSION)
        with pytest.raises(InterruptedError):
            simulate(World([Document.of(body) for body in bodies]), store, Settings())


def onto(name):
    return lambda placed: replace(
        placed, placements=tuple(replace(p, node=name) for p in placed.placements)
    )


def without_one(placed):
    return replace(placed, placements=placed.placements[1:])


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        (onto("spare"), "round 2 is decided differently: decision 1 was Placed"),
        (onto("spare"), "  placements[0].node: spare -> a"),
        (onto("small"), "node small is given 8 of nvidia.com/gpu, and has 2"),
        (onto("closed"), "is placed on closed, a node cordoned"),
        (without_one, "gang default/g gets 1 of its 2 pods"),
    ],
)
def test_a_wrong_decision_is_caught_though_the_chain_is_whole(reckon, monkeypatch, change, problem):
    nodes = node("a", 8), node("spare", 8), node("small", 2), node("closed", 8, unschedulable=True)
    misdecide(monkeypatch, change, *nodes, *gang("g", 2, gpus=4))
    code, _, err = reckon("verify --log b.db")
    assert (code, problem in err) == (1, True), err


def test_another_engines_rounds_are_folded_and_counted_but_not_decided_again(reckon, monkeypatch):
    misdecide(monkeypatch, onto("b"), node("a"), node("b"), pod("p"), engine=999)
    found = reckon("verify --log b.db -o json").json()
    assert (found["ok"], found["decidedAgain"], found["notDecidedAgain"]) == (True, 0, 2)
    assert reckon("get pods --log b.db -o json").json()["items"][0]["node"] == "b"


def test_only_what_scheduling_needs_is_logged(reckon):
    secretive = pod("p")
    secretive["metadata"] |= {"annotations": {"token": "s3cret"}, "labels": {"team": "vision"}}
    secretive["spec"]["containers"][0] |= {
        "args": ["s3cret"],
        "env": [{"name": "K", "value": "s3cret"}],
    }
    Path("in.yaml").write_text(yaml.safe_dump_all([node("a"), secretive]))
    assert reckon("simulate in.yaml --log b.db").code == 0
    with SqliteStore(Path("b.db"), writable=False) as store:
        text = repr([b.events() for name in store.streams() for b in Reader(store, name).read()])
    assert ("vision" in text, "s3cret" in text) == (True, False)
