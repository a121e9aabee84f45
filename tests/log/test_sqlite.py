import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from reckon.events.errors import LogError, NotALog
from reckon.events.log import Reader, Writer
from reckon.events.observations import Gone
from reckon.events.sqlite import SqliteStore


def uids(store):
    return [event.uid for batch in Reader(store, "s").read() for event in batch.events()]


def test_a_log_cut_short_by_a_crash_opens_at_its_last_whole_record(tmp_path):
    names = [str(n) for n in range(20)]
    with SqliteStore(tmp_path / "live.db", writable=True) as store:
        Writer(store, "s")
    with SqliteStore(tmp_path / "live.db", writable=True) as store:
        writer, journal, ends = Writer(store, "s"), tmp_path / "live.db-wal", []
        for name in names:
            writer.append([Gone(name)])
            ends.append(journal.stat().st_size)
        for length in range(0, ends[-1] + 1, 3_001):
            copy = shutil.copy(tmp_path / "live.db", tmp_path / f"{length}.db")
            Path(f"{copy}-wal").write_bytes(journal.read_bytes()[:length])
            whole = names[: sum(end <= length for end in ends)]
            with SqliteStore(copy, writable=False) as crashed:
                assert uids(crashed) == whole
            with SqliteStore(copy, writable=True) as crashed:
                Writer(crashed, "s").append([Gone("after")])
                assert uids(crashed) == [*whole, "after"]


def test_a_full_disk_is_named_and_loses_nothing(tmp_path):
    with SqliteStore(tmp_path / "log.db", writable=True) as store:
        writer, kept = Writer(store, "s"), []
        store._db.execute("PRAGMA max_page_count = 8")

        def fill():
            for name in map(str, range(10_000)):
                writer.append([Gone(name)])
                kept.append(name)

        with pytest.raises(LogError, match="disk is full"):
            fill()
    with SqliteStore(tmp_path / "log.db", writable=True) as store:
        assert uids(store) == kept != []


def test_a_reader_never_creates_a_log(tmp_path):
    with pytest.raises(NotALog, match="there is no log"):
        SqliteStore(tmp_path / "missing.db", writable=False)
    assert list(tmp_path.iterdir()) == []


def test_other_peoples_files_are_refused_and_left_as_they_are(tmp_path):
    (tmp_path / "notes.txt").write_text("do not lose me\n" * 100)
    with closing(sqlite3.connect(tmp_path / "other.db")) as other:
        other.execute("CREATE TABLE theirs (x)")
    for path in list(tmp_path.iterdir()):
        before = path.read_bytes()
        with pytest.raises(NotALog, match="not a Reckon log"):
            SqliteStore(path, writable=True)
        assert path.read_bytes() == before


def test_one_process_leads_at_a_time(tmp_path):
    with SqliteStore(tmp_path / "a?b #1.db", writable=True) as standby:
        with SqliteStore(standby.path, writable=True) as leader:
            assert (leader.try_lead(), standby.try_lead()) == (True, False)
        assert standby.try_lead()
