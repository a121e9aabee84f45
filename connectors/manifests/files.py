"""From the paths that a user names to documents."""

import codecs
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from reckon.connectors.input_error import InputError
from reckon.connectors.manifests.document import Document
from reckon.connectors.manifests.limits import LARGEST_FILE_BYTES, MIB
from reckon.connectors.manifests.syntax import parse
from reckon.connectors.manifests.tree import Lines, MalformedError

STANDARD_INPUT = "-"
SUFFIXES = (".yaml", ".yml", ".json")
# UTF-32's little-endian mark begins with UTF-16's, so it comes first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)


def read_documents(paths: Sequence[str]) -> list[Document]:
    """Every object in these files, folders and `-`, in order, with Lists opened."""
    documents: list[Document] = []
    try:
        for path in paths:
            for file in _files(path):
                documents += _read(file)
    except OSError as error:
        raise InputError(f"{error.filename or path}: {error.strerror or error}") from None
    return documents


def _files(path: str) -> list[str]:
    if path == STANDARD_INPUT or not path or not Path(path).is_dir():
        return [path]
    found: list[Path] = []
    for folder, subfolders, names in os.walk(path, onerror=_reraise):
        # Hidden entries are editors' and version control's, or a mounted ConfigMap's second copy.
        subfolders[:] = [name for name in subfolders if not name.startswith(".")]
        found += (
            Path(folder, name)
            for name in names
            if name.lower().endswith(SUFFIXES) and not name.startswith(".")
        )
    if not found:
        raise InputError(f"{path}: no {', '.join(SUFFIXES)} files in this folder")
    return [str(file) for file in sorted(found)]


def _reraise(error: OSError) -> None:
    raise error


def _read(path: str) -> Iterator[Document]:
    if path == STANDARD_INPUT:
        source, data = "<stdin>", sys.stdin.buffer.read(LARGEST_FILE_BYTES + 1)
    else:
        with Path(path).open("rb") as file:
            source, data = path, file.read(LARGEST_FILE_BYTES + 1)
    if len(data) > LARGEST_FILE_BYTES:
        raise InputError(f"{source}: larger than the limit of {LARGEST_FILE_BYTES // MIB} MiB")
    return read_bytes(data, source)


def read_bytes(data: bytes, source: str) -> Iterator[Document]:
    try:
        for value, lines in parse(_decode(data)):
            yield from _objects(value, source, lines, {})
    except MalformedError as error:
        raise InputError(f"{source}:{error.line}: {error}") from None


def _decode(data: bytes) -> str:
    encoding = _encoding(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding).count("\n") + 1
        raise MalformedError(line, f"not {encoding.upper()} text; save it as UTF-8") from None
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    # Files joined with `cat` keep their marks.
    return text.lstrip("\ufeff").replace("\n\ufeff", "\n")


def _encoding(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    if data[:2].count(0) == 1 and len(data) > 1:  # A manifest begins with an ASCII character.
        return "utf-16-le" if data[0] else "utf-16-be"
    return "utf-8"


def _objects(value: Any, source: str, lines: Lines, implied: dict[str, Any]) -> Iterator[Document]:
    members = lines[1] or {}
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from _objects(item, source, members[index], implied)
    elif not isinstance(value, dict):
        raise MalformedError(lines[0], f"expected an object with fields, got {value!r:.60}")
    elif value.get("kind") == "List" or ("items" in members and _item_kind(value)):
        # An API server's typed list names the kind once, and not on its items.
        typed = {"apiVersion": value.get("apiVersion", ""), "kind": _item_kind(value)}
        items, item_lines = value.get("items", []), members.get("items", lines)
        if not isinstance(items, list):
            raise MalformedError(item_lines[0], "items: expected a list")
        yield from _objects(items, source, item_lines, typed if typed["kind"] else {})
    else:
        yield Document(implied | value, source, lines)


def _item_kind(body: dict[str, Any]) -> str:
    kind = body.get("kind")
    return kind.removesuffix("List") if isinstance(kind, str) and kind.endswith("List") else ""
