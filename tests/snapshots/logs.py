"""A log with many snapshots, and stores that fail or have been tampered with."""

from reckon.events.errors import LogError
from reckon.events.sqlite import SqliteStore
from tests.scenario import node, play, pod, sim


def procession(until="30d"):
    """One pod that stays, and twenty that each come, run and are deleted."""
    pods = [sim(pod(f"p{n}"), at=f"{n}m", run="20s", delete_at=f"{n}m40s") for n in range(20)]
    return play(node("n"), pod("stays"), pods, until=until)


def empty():
    return SqliteStore(None, writable=True)


def clone(store):
    twin = empty()
    store._db.backup(twin._db)
    return twin


def overwrite(store, offset, body):
    store._db.execute("UPDATE records SET body = ? WHERE offset = ?", (body, offset))


class Dying:
    """It does so many writes, and fails the next."""

    def __init__(self, store, writes):
        self._store = store
        self._writes = writes

    def __getattr__(self, method):
        if method in ("append", "trim"):
            self._writes -= 1
            if self._writes < 0:
                raise LogError("the process has died")
        return getattr(self._store, method)
