"""`log`, `history`, `diff`, ranges of `verify`, and the same from Python."""

import json
import sqlite3
import sys
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest
import yaml

from reckon import api
from reckon.audit import trail
from reckon.audit.entries import Selection, entries
from reckon.events.sqlite import SqliteStore
from tests.quota.objects import PREEMPT, PRIORITIES, at, queued
from tests.scenario import node, play, pod, sim


def test_log_filters_by_type_object_stream_and_range(reckon, log):
    def lines(options):
        return [json.loads(e) for e in reckon(f"log --log a.db -o json {options}").out.splitlines()]

    everything = lines("")
    placed = [each for each in everything if each["type"] == "Placed"]
    assert lines("-t placed") == placed != []
    assert lines("-t Placed --for pg/train") == placed[:1]
    assert lines("--from 3 --to 4") == [e for e in everything if e["round"] in (3, 4)] != []
    assert lines("--stream observed") == [e for e in everything if e["stream"] != "decided"]
    assert lines("-n nowhere") == lines("--cluster other") == []


def test_following_goes_on_with_what_is_appended(monkeypatch):
    run = play(node("a"), pod("p"), sim(pod("q"), at="1h"), until="1m")
    monkeypatch.setattr(trail.time, "sleep", lambda _: run.until("2h"))
    followed = entries(run.store, Selection(["Placed"]), follow=True)
    assert [next(followed).objects[0].name for _ in "pq"] == ["p", "q"]


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("log -t Evictd", "did you mean Evicted"),
        ("log --stream x", "there is no stream 'x'"),
        ("log --from 5 --to 2", "ends before it starts"),
        ("log --to yesterday", "--to 'yesterday' is neither"),
        ("history train", "expected KIND/NAME"),
        ("history device/gpu-0", "device/DRIVER/POOL/NAME"),
        ("history pod/none", "nothing in the log is about pod/none"),
        ("diff 1 9999", "there is no round 9999"),
        ("diff 1 --kind cat", "the log has no kind 'cat'"),
        ("verify --to 9999", "lacks that range"),
        ("verify --from 9999", "lacks that range"),
        ("verify --head abc", "64 hexadecimal digits"),
    ],
)
def test_bad_input_is_named(reckon, log, line, complaint):
    code, out, err = reckon(f"{line} --log a.db")
    assert (code, out, complaint in err) == (2, "", True), err


@pytest.fixture
def eviction(reckon):
    low, high = queued("low", 2, priority="low"), queued("high", 2, priority="high")
    run = play(node("a", cpu=2), PRIORITIES, low, at("1h", high), shares=PREEMPT)
    with SqliteStore(Path("e.db"), writable=True) as copy:
        for stream in run.store.streams():
            for _, stored in run.store.read(stream, 0):
                copy.append(stream, stored)


def test_history_links_an_end_to_its_cause_and_its_commands_work(reckon, eviction):
    told = reckon("history pod/low-0 --log e.db -o json").json()["entries"]
    (evicted,) = (each for each in told if each["type"] == "Evicted")
    assert [link["object"]["name"] for link in evicted["links"]] == ["low", "high"]
    deleted = next(each for each in told if "is being deleted" in each["text"])
    assert deleted["links"] == [{"round": evicted["round"], "object": None}]
    text = reckon("history node a --log e.db").out
    assert "podgroup default/low was evicted for podgroup default/high" in text
    commands = [line.split("reckon ")[1] for line in text.splitlines() if "reckon why" in line]
    assert [reckon(each).code for each in commands] == [0, 0]


def test_a_devices_history_has_each_holder(reckon):
    assert reckon("simulate examples/dra --log d.db").code == 0
    device = next(
        d for d in reckon("get devices --log d.db -o json").json()["items"] if d["claims"]
    )
    reference = "device/{driver}/{pool}/{name}".format(**device)
    assert f"{device['claims'][0]} was allocated" in reckon(f"history {reference} --log d.db").out


def test_diff_has_what_came_went_and_changed(reckon):
    later = sim(node("a", cpu=32, unschedulable=True), at="1h")
    bodies = [node("a"), later, sim(pod("old"), delete_at="1h"), sim(pod("new"), at="1h")]
    Path("in.yaml").write_text(yaml.safe_dump_all(bodies))
    assert reckon("simulate in.yaml --log b.db").code == 0
    assert reckon("diff 2026-01-01T00:30:00Z --log b.db").out.splitlines()[1:] == [
        "~ node a",
        "    allocatable[cpu]: 64 -> 32",
        "    cordoned: false -> true",
        "+ pod default/new",
        "- pod default/old",
    ]


def test_a_range_has_the_head_digest_of_its_last_round(reckon, log):
    part = reckon("verify --from 3 --to 5 --log a.db -o json").json()
    assert (part["rounds"], part["firstRound"], part["lastRound"]) == (3, 3, 5)
    for options in ("", "--from 7", "--to 2"):
        found = reckon(f"verify {options} --head {part['head']} --log a.db -o json").json()
        assert found["notedRound"] == 5


def test_a_noted_digest_catches_a_log_that_was_cut_short_or_written_anew(reckon, log):
    head = reckon("verify --log a.db -o json").json()["head"]
    with closing(sqlite3.connect(log)) as db, db:
        last = "SELECT max(offset) FROM records WHERE stream = 'decided'"
        db.execute(f"DELETE FROM records WHERE offset = ({last})")
    assert reckon("simulate examples/gang --log anew.db").code == 0
    for name in ("a.db", "anew.db"):
        assert reckon(f"verify --log {name}").code == 0
        code, _, err = reckon(f"verify --log {name} --head {head}")
        assert (code, "cut short or rewritten" in err) == (1, True)


def test_only_a_terminal_gets_a_progress_bar(reckon, log, monkeypatch):
    assert reckon("verify --log a.db").err == ""
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    _, out, err = reckon("verify --log a.db")
    rounds = out.split()[1]
    assert f"{rounds}/{rounds}" in err


def test_python_gets_the_answers_of_the_command_line(reckon, log):
    half_past = datetime(2026, 1, 1, 0, 30, tzinfo=UTC)
    with api.open(log) as opened:
        asked = {
            "get pods -A --at 3": opened.get("pods", at=3),
            "why job/sweep --at 2026-01-01T00:30:00Z": opened.why("job/sweep", at=half_past),
            "history pg/train": opened.history("pg/train"),
            "diff 2 5": opened.diff(2, 5),
            "verify --to 4": opened.verify(end=4),
        }
        assert {each.type for each in opened.events("Placed", "Gone", end=3)} == {"Placed"}
        with pytest.raises(api.InputError, match="with its zone"):
            opened.get("pods", at=half_past.replace(tzinfo=None))
    for line, answer in asked.items():
        assert api.to_json(answer) == reckon(f"{line} --log a.db -o json").json()
