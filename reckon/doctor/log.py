"""Whether the log can be opened, or created. `reckon verify` reads it through."""

import os
from collections.abc import Callable
from pathlib import Path

from reckon.doctor.findings import Finding, Verdict
from reckon.events.errors import Damaged, Denied, LogError, NoLog, NotALog
from reckon.events.kafka.store import KafkaStore
from reckon.events.log import OpenStore, clusters
from reckon.events.sqlite import FILE_IN_FOLDER


def is_on_kafka(location: str | None) -> bool:
    return location is not None and location.startswith("kafka://")


def examine(location: str, open_to_read: Callable[[], OpenStore]) -> Finding:
    try:
        if is_on_kafka(location):
            # A writer checks the topics, even empty ones, and creates none until it appends.
            with KafkaStore(location, writable=True):
                pass
        with open_to_read() as store:
            store.check()
            text = f"{store} can be used; its clusters: {', '.join(clusters(store)) or 'none yet'}"
    except NoLog as error:
        text = f"{error} yet; `reckon run` will create it"
    except NotALog as error:
        return Finding(Verdict.FAIL, str(error), "mend that, or give --log another place")
    except Damaged as error:
        return Finding(Verdict.FAIL, str(error), "restore it from a backup, or start a new log")
    except Denied as error:
        return Finding(Verdict.FAIL, str(error), "grant it with an ACL on that prefix")
    except LogError as error:
        return Finding(Verdict.FAIL, str(error), "check the address, and that it can be reached")
    if not is_on_kafka(location) and (obstacle := _unwritable(Path(location).expanduser())):
        fix = f"let the user of `reckon run` write to {obstacle}, or give --log another place"
        return Finding(Verdict.FAIL, f"a log at {location} cannot be written", fix)
    return Finding(Verdict.OK, text)


def _unwritable(location: Path) -> Path | None:
    """SQLite keeps files beside the log, and a writer makes the folders that are missing."""
    path = location / FILE_IN_FOLDER if location.is_dir() else location
    folder = next(each for each in path.absolute().parents if each.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        return folder
    return path if path.exists() and not os.access(path, os.W_OK) else None
