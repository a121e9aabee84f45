"""Opening the log that a path or a URL names."""

from collections.abc import Callable
from pathlib import Path

from reckon.connectors.input_error import InputError
from reckon.events.log import OpenStore
from reckon.events.sqlite import SqliteStore


def open_log(
    location: str | None, *, writable: bool, patience_s: Callable[[], float] | None = None
) -> OpenStore:
    """With no location, a log in memory. `patience_s` is how long a broker is waited for."""
    if location is not None and location.startswith("kafka://"):
        from reckon.events.kafka.store import KafkaStore

        return KafkaStore(location, writable=writable, patience_s=patience_s)
    if location is not None and "://" in location:
        scheme = location.partition("://")[0]
        raise InputError(f"--log takes a file's path or kafka://HOST:PORT/PREFIX, not {scheme}://")
    if location == "":
        raise InputError("--log is empty")
    try:
        path = Path(location).expanduser() if location else None
    except RuntimeError as error:
        raise InputError(f"--log {location}: there is no such home folder") from error
    return SqliteStore(path, writable=writable)


def in_use(store: OpenStore) -> bool:
    """Whether a writer on this machine has the embedded log. If none has, this process now has."""
    return isinstance(store, SqliteStore) and not store.try_lead()
