"""The embedded store: one SQLite file in WAL mode, synced on every append.

All streams share the file, so a crash can never keep a round and lose the observations under it.
"""

import fcntl
import os
import sqlite3
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Self

from reckon.events.errors import Damaged, LogError, NoLog, NotALog
from reckon.events.log import DECIDED

APPLICATION_ID = int.from_bytes(b"Rckn")
PAGE_RECORDS = 64
PAGE_BYTES = 256_000
TRIMMED_AT_ONCE = 256
FILE_IN_FOLDER = "reckon.db"

_SCHEMA = f"""
    BEGIN IMMEDIATE;
    CREATE TABLE IF NOT EXISTS records (
        offset INTEGER PRIMARY KEY, stream TEXT NOT NULL, body BLOB NOT NULL
    );
    CREATE INDEX IF NOT EXISTS records_by_stream ON records (stream, offset);
    PRAGMA application_id = {APPLICATION_ID};
    COMMIT;
"""


class SqliteStore:
    def __init__(self, path: Path | None, *, writable: bool) -> None:
        """Only a writer creates the file. With no path, the log lives in memory."""
        self.path = path
        self._locks: dict[str, int] = {}
        self._beats: Counter[str] = Counter()  # Of a log in memory.
        with self._explained("open"):
            if path and path.is_dir():
                self.path = path / FILE_IN_FOLDER
            self._db = self._connect(writable)
            try:
                self._prepare(writable)
            except BaseException:
                self._db.close()
                raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._db.close()
        for lock in self._locks.values():
            os.close(lock)

    @property
    def identity(self) -> str:
        return str(self.path.resolve() if self.path else id(self))

    def __str__(self) -> str:
        return str(self.path or "memory")

    def append(self, stream: str, stored: bytes) -> int:
        query = "INSERT INTO records (stream, body) VALUES (?, ?)"
        with self._explained("write to"):
            offset = self._db.execute(query, (stream, stored)).lastrowid
        assert offset is not None
        return offset

    def read(self, stream: str, after: int) -> Iterator[tuple[int, bytes]]:
        # In pages, so that a slow reader holds no snapshot open against the writer's checkpoints.
        while True:
            with self._explained(f"read {stream} after offset {after} in"):
                page, full = self._page(stream, after)
            yield from page
            if not full:
                return
            after = page[-1][0]

    def trim(self, stream: str, before: int) -> None:
        # In short transactions with pauses as long, since SQLite keeps no queue of writers:
        # a running scheduler would otherwise never get its turn.
        query = (
            "DELETE FROM records WHERE offset IN"
            " (SELECT offset FROM records WHERE stream = ? AND offset < ? ORDER BY offset LIMIT ?)"
        )
        with self._explained("prune"):
            began = time.monotonic()
            while self._db.execute(query, (stream, before, TRIMMED_AT_ONCE)).rowcount:
                time.sleep(time.monotonic() - began)
                began = time.monotonic()

    def streams(self) -> list[str]:
        names: list[str] = []
        query = "SELECT min(stream) FROM records WHERE stream > ?"
        with self._explained("read"):
            while name := self._db.execute(query, (names[-1] if names else "",)).fetchone()[0]:
                if not isinstance(name, str) or (names and name <= names[-1]):
                    raise Damaged(f"the index of the log {self.path} is damaged")
                names.append(name)
        return names

    def check(self) -> None:
        with self._explained("check"):
            (finding,) = self._db.execute("PRAGMA integrity_check(1)").fetchone()
        if finding != "ok":
            raise Damaged(f"the log {self.path} is damaged: {' '.join(finding.split())}")

    def beat(self, cluster: str) -> None:
        """It touches an empty file beside the log, which so stays as it is."""
        self._beats[cluster] += 1
        if self.path:
            with self._explained("write beside"):
                _pulse_file(self.path, cluster).touch()

    def pulse(self, cluster: str) -> int:
        if self.path is None:
            return self._beats[cluster]
        with self._explained("read beside"):
            file = _pulse_file(self.path, cluster)
            return file.stat().st_mtime_ns if file.exists() else 0

    def try_lead(self, stream: str = DECIDED) -> bool:
        """Take the lock that picks a stream's writer on this machine. It goes with the process."""
        if self.path is None:
            return True
        with self._explained("lock"):
            if stream not in self._locks:
                name = f"{self.path.resolve()}{'' if stream == DECIDED else f'.{stream}'}.lock"
                self._locks[stream] = os.open(name, os.O_CREAT | os.O_RDWR, 0o644)
            try:
                fcntl.flock(self._locks[stream], fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return False
        return True

    def _page(self, stream: str, after: int) -> tuple[list[tuple[int, bytes]], bool]:
        """With whether more may follow."""
        query = (
            "SELECT offset, CAST(body AS BLOB) FROM records"
            " WHERE stream = ? AND offset > ? ORDER BY offset"
        )
        page, size = [], 0
        with closing(self._db.execute(query, (stream, after))) as rows:
            for offset, body in rows:
                page.append((offset, body or b""))
                size += len(body or b"")
                if len(page) == PAGE_RECORDS or size >= PAGE_BYTES:
                    return page, True
        return page, False

    def _connect(self, writable: bool) -> sqlite3.Connection:
        if self.path is None:
            return sqlite3.connect(":memory:", isolation_level=None)
        if writable:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            mode = "mode=rwc"
        elif not self.path.is_file():
            raise NoLog(f"there is no log at {self.path}")
        elif os.access(self.path.parent, os.W_OK) or Path(f"{self.path}-wal").exists():
            mode = "mode=ro"
        else:  # On a read-only volume SQLite cannot make the files that WAL readers share.
            mode = "immutable=1"
        uri = f"{self.path.resolve().as_uri()}?{mode}"
        return sqlite3.connect(uri, uri=True, isolation_level=None, timeout=30)

    def _prepare(self, writable: bool) -> None:
        query = "SELECT application_id, (SELECT count(*) FROM sqlite_master)"
        application, tables = self._db.execute(f"{query} FROM pragma_application_id").fetchone()
        if application != APPLICATION_ID and (tables or not writable):
            raise NotALog(f"{self.path} is not a Reckon log")
        if writable:
            self._db.execute("PRAGMA synchronous = FULL")
            self._db.execute("PRAGMA journal_mode = WAL")
            if not tables:
                self._db.executescript(_SCHEMA)

    @contextmanager
    def _explained(self, action: str) -> Iterator[None]:
        failure = f"cannot {action} the log {self.path or 'in memory'}"
        try:
            yield
        except OSError as error:
            raise LogError(f"{failure}: {error.strerror}") from error
        except (sqlite3.Error, UnicodeDecodeError) as error:
            match getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF:
                case sqlite3.SQLITE_NOTADB:
                    raise NotALog(f"{self.path} is not a Reckon log") from error
                case sqlite3.SQLITE_CORRUPT:
                    raise Damaged(f"{failure}: it is damaged ({error})") from error
                case sqlite3.SQLITE_FULL | sqlite3.SQLITE_IOERR:
                    advice = "is its disk full? All that was recorded before is safe"
                    raise LogError(f"{failure}: {error}; {advice}") from error
            raise LogError(f"{failure}: {error}") from error


def _pulse_file(log: Path, cluster: str) -> Path:
    return Path(f"{log.resolve()}.alive.{cluster}")
