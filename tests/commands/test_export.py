import io
import json
from pathlib import Path

import fastavro
import msgspec
import pytest
import zstandard

from reckon.events import avro
from reckon.events import log as streams
from reckon.events.decisions import Cut, Round
from reckon.events.observations import NodeSeen
from reckon.events.sqlite import SqliteStore
from reckon.events.values import Labels, Resources


def lines(ran):
    assert ran.code == 0, ran.err
    return [json.loads(line) for line in ran.out.splitlines()]


def avro_rows(path):
    with Path(path).open("rb") as file:
        reader = fastavro.reader(file)
        return reader.metadata["reckon.format"], list(reader)


def test_both_formats_have_every_event_in_the_logs_order(reckon, log):
    rows = lines(reckon("export jsonl --log a.db"))
    assert reckon("export avro --log a.db -f a.avro").code == 0
    stated, others = avro_rows("a.avro")

    with SqliteStore(log, writable=False) as store:
        names = ("decided", "observed.default")
        count = sum(len(b.events()) for name in names for b in streams.Reader(store, name).read())
    assert len(rows) == count
    assert {stated} == {row["format"] for row in rows} == {"reckon.events/1"}
    same = ("round", "cluster", "decision", "type", "event")
    assert [[row[key] for key in same] for row in others] == [[r[k] for k in same] for r in rows]
    placed = next(row for row in rows if row["type"] == "Placed")
    kinds = [row["type"] for row in rows if row["round"] == placed["round"]]
    assert kinds.index("Round") + 1 + placed["decision"] == kinds.index("Placed")


def test_ranges_make_up_the_whole(reckon, log):
    whole = lines(reckon("export jsonl --log a.db"))
    early, late = (lines(reckon(f"export jsonl --log a.db {o}")) for o in ("--to 3", "--from 4"))
    timed = lines(reckon("export jsonl --log a.db --from 2026-01-01T01:00:00Z"))

    assert (early[-1]["round"], early + late) == (3, whole)
    assert timed == [row for row in whole if row["time"] >= "2026-01-01T01:00:00Z"] != []


def test_a_log_of_two_writer_schemas_is_one_avro_file(reckon, monkeypatch):
    def write(store, number, name):
        observed = streams.Writer(store, "observed.default")
        observed.append([NodeSeen(name, name, Labels(), Resources(), cordoned=True)])
        reader = streams.Reader(store, "observed.default")
        reader.skip_to_end()
        cut = Cut("default", reader.sequence, reader.digest.hex())
        streams.Writer(store, "decided").append([Round(number, number, (cut,), 1)])

    older = avro.current_schema().replace(b',{"name":"cordoned","type":"boolean"}', b"")

    def encode(events):
        named = [(type(each).__name__, json.loads(msgspec.json.encode(each))) for each in events]
        fastavro.schemaless_writer(buffer := io.BytesIO(), json.loads(older), {"events": named})
        return zstandard.compress(buffer.getvalue())

    with SqliteStore(Path("a.db"), writable=True) as store:
        with monkeypatch.context() as then:
            then.setattr(avro, "current_schema", lambda: older)
            then.setattr(avro, "encode", encode)
            write(store, 1, "old")
        write(store, 2, "new")

    assert reckon("export avro --log a.db -f a.avro").code == 0
    nodes = [row["event"] for row in avro_rows("a.avro")[1] if row["type"] == "NodeSeen"]
    assert [(each["name"], each["cordoned"]) for each in nodes] == [("old", False), ("new", True)]


def test_no_log_is_written_over_and_a_failure_leaves_the_old_file(reckon, log):
    before = log.read_bytes()
    Path("link.csv").symlink_to(log)
    Path("old.json").write_text("old")

    for target in ("a.db", "a.db-wal", "link.csv"):
        ran = reckon(f"export jsonl --log a.db -f {target}")
        assert (ran.code, "is a log" in ran.err) == (2, True)
    for line, cause in {
        "round 999 -f old.json": "there is no round 998",
        "chargeback --to 999 -f old.json": "there is no round 999",
        "chargeback --from 2026-01-01T00:30:00Z --to 2": "ends before it starts",
        "jsonl --from yesterday -f old.json": "--from 'yesterday' is neither",
        "jsonl -f nowhere/a.json": "cannot write nowhere/a.json",
        "jsonl -f examples": "Is a directory",
    }.items():
        ran = reckon(f"export {line} --log a.db")
        assert (ran.code, cause in ran.err) == (2, True), ran.err

    assert (log.read_bytes(), Path("old.json").read_text()) == (before, "old")
    assert not list(Path().glob(".*.part"))


def test_an_exported_round_is_decided_again_and_a_changed_one_differs(reckon, log):
    rows = lines(reckon("export jsonl --log a.db"))
    number = next(row["round"] for row in rows if row["type"] == "Placed")
    assert reckon(f"export round {number} --log a.db -f bug.json").code == 0
    log.unlink()

    again = reckon("decide bug.json -o json").json()
    recorded = [r["event"] for r in rows if r["round"] == number and r["decision"] is not None]
    assert [each["value"] for each in again["decisions"]] == recorded

    file = json.loads(Path("bug.json").read_text())
    file["observed"] = [row for row in file["observed"] if row["type"] != "NodeSeen"]
    Path("bug.json").write_text(json.dumps(file))
    ran = reckon("decide bug.json")
    assert (ran.code, "- Placed" in ran.out, "+ Waiting" in ran.out) == (1, True, True)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "it is not what `reckon export round` writes"),
        ('{"format": "reckon.round/2"}', "this Reckon reads reckon.round/1"),
        ('"state": [{"type": "Planet", "value": {}}]', "state[0]: there is no 'Planet'"),
        ('"state": [{"type": "Gone", "value": {"uid": 1}}]', "state[0]: Expected `str`"),
        ('"state": [{"type": "Gone", "value": {"uid": "a"}}]', "does not hold together"),
    ],
)
def test_a_bad_reproduction_is_refused_with_its_cause(reckon, text, cause):
    head = '"format": "reckon.round/1", "observed": [], "decisions": [], "round": '
    head += '{"number": 1, "time_ms": 0, "cuts": [], "engine": 1}'
    Path("bug.json").write_text(f"{{{head}, {text}}}" if text.startswith('"') else text)

    ran = reckon("decide bug.json")

    assert (ran.code, cause in ran.err) == (2, True), ran.err
