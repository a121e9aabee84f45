"""Every version opens the logs of those before it, whole. See record.py for adding a set.

The rounds are not decided again, and what a later version adds to an event is passed over.
"""

import csv
import json
import tarfile

import fastavro
import pytest

from reckon.audit import verification
from reckon.audit.moment import Moment, state_at
from reckon.events.snapshots import base
from reckon.events.sqlite import SqliteStore
from reckon.export.reproduction import decode
from reckon.replay import Replay
from reckon.snapshots import checking
from tests.golden.facts import SETS, exports, facts

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module", params=sorted(SETS.glob("*.tar.xz")), ids=lambda path: path.name)
def golden(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("golden")
    with tarfile.open(request.param) as packed:
        for member in packed:
            (folder / member.name).write_bytes(packed.extractfile(member).read())
    return folder


def as_recorded(now, then):
    """`now` without the fields that have been added since."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: as_recorded(now[key], then[key]) for key in then if key in now}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(as_recorded, now, then))
    return now


def test_every_event_snapshot_and_answer_is_as_it_was_recorded(golden):
    for log in golden.glob("*.db"):
        then = json.loads(log.with_suffix(".json").read_text())
        assert as_recorded(facts(log), then) == then, log.name


def test_every_log_verifies_under_a_later_engine(golden, monkeypatch):
    for module in (verification, checking):
        monkeypatch.setattr(module, "ENGINE_VERSION", module.ENGINE_VERSION + 1)
    for log in golden.glob("*.db"):
        with SqliteStore(log, writable=False) as store:
            assert verification.verify(store).problem == "", log.name


def test_a_pruned_log_starts_where_its_archive_ends_and_a_shadows_is_advisory(golden):
    with (
        SqliteStore(golden / "pruned.db", writable=False) as pruned,
        SqliteStore(golden / "archive.db", writable=False) as archive,
        SqliteStore(golden / "shadow.db", writable=False) as shadow,
    ):
        assert 0 < base(pruned).round == state_at(archive, Moment()).round
        assert Replay.latest(pruned).state.round >= base(pruned).round
        assert state_at(shadow, Moment()).advisory


def test_exports_keep_all_that_they_had(golden, tmp_path):
    def read(folder):
        with (folder / "export.avro").open("rb") as avro:
            return {
                "avro": list(fastavro.reader(avro)),
                "jsonl": list(map(json.loads, (folder / "export.jsonl").read_text().splitlines())),
                "csv": list(csv.DictReader((folder / "chargeback.csv").read_text().splitlines())),
            }

    exports(golden / "snapshots.db", tmp_path)
    then = read(golden)
    assert all(then.values())
    assert as_recorded(read(tmp_path), then) == then
    old, new = (decode((each / "round.json").read_bytes()) for each in (golden, tmp_path))
    assert (old.round, old.decisions) == (new.round, new.decisions)
