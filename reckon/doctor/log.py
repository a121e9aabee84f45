"""Whether the log can be opened, or created. `reckon verify` reads it through."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from reckon.doctor.findings import Finding, Verdict
from reckon.events.errors import Damaged, LogError, NotALog
from reckon.events.log import OpenStore, clusters
from reckon.events.sqlite import FILE_IN_FOLDER


def examine(location: str, open_to_read: Callable[[], OpenStore]) -> Iterator[Finding]:
    try:
        try:
            store = open_to_read()
        except NotALog as error:
            yield _absent(location, _file(location), error)
            return
        with store:
            store.check()
            names = ", ".join(clusters(store)) or "none yet"
            yield Finding(Verdict.OK, f"{store} is sound; its clusters: {names}")
    except Damaged as error:
        yield Finding(Verdict.FAIL, str(error), "restore it from a backup, or start a new log")
        return
    except LogError as error:
        yield Finding(Verdict.FAIL, str(error), "check the address, and that it can be reached")
        return
    if (path := _file(location)) and not all(os.access(p, os.W_OK) for p in (path, path.parent)):
        fix = "let the user of `reckon run` write to the file and its folder"
        yield Finding(Verdict.FAIL, f"{path} cannot be written", fix)


def _file(location: str) -> Path | None:
    if "://" in location:
        return None
    path = Path(location).expanduser()
    return path / FILE_IN_FOLDER if path.is_dir() else path


def _absent(location: str, path: Path | None, error: NotALog) -> Finding:
    if path and os.path.exists(path) and path.stat().st_size:  # noqa: PTH110 (it never raises)
        return Finding(Verdict.FAIL, str(error), "give --log another path")
    folder = next(filter(os.path.exists, path.absolute().parents)) if path else None
    if folder and not (folder.is_dir() and os.access(folder, os.W_OK)):
        fix = f"make {folder} a folder that the user of `reckon run` can write to"
        return Finding(Verdict.FAIL, f"{path} cannot be created", fix)
    return Finding(Verdict.OK, f"there is no log at {location} yet; `reckon run` will create it")
