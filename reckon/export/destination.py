"""Where an export goes: standard output, or a file that appears whole or not at all."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from reckon.connectors.input_error import InputError

_SQLITE_HEADER = b"SQLite format 3\0"
_SQLITE_COMPANIONS = ("-wal", "-shm", "-journal", ".lock")


@contextmanager
def destination(file: Path | None, *, binary: bool = False) -> Iterator[BinaryIO]:
    """A failure leaves an earlier file of that name as it was. A log is never written over."""
    if file is None or str(file) == "-":
        if binary and sys.stdout.isatty():
            raise InputError("this format is not text: give --file, or redirect the output")
        sys.stdout.flush()
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    try:
        # Renaming over a pipe or a device would replace it, and not write to it.
        streaming = file.exists() and not file.is_file()
        with file.open("wb") if streaming else _replacing(file.resolve()) as output:
            yield output
    except OSError as error:
        raise InputError(f"cannot write {file}: {error.strerror}") from error


@contextmanager
def _replacing(file: Path) -> Iterator[BinaryIO]:
    stems = (Path(str(file).removesuffix(suffix)) for suffix in ("", *_SQLITE_COMPANIONS))
    if any(map(_is_database, stems)):
        raise InputError(f"{file} is a log or another database, or part of one; it is left alone")
    draft = file.with_name(f".reckon-{os.urandom(8).hex()}.part")
    try:
        with draft.open("xb") as output:
            if file.exists():
                draft.chmod(file.stat().st_mode)
            yield output
            output.flush()
            os.fsync(output.fileno())
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)


def _is_database(file: Path) -> bool:
    if not file.is_file():
        return False
    with file.open("rb") as content:
        return content.read(len(_SQLITE_HEADER)) == _SQLITE_HEADER
