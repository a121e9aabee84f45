"""The options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from reckon.connectors.input_error import InputError
from reckon.events.sqlite import SqliteStore


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"


Log = Annotated[str, typer.Option("--log", metavar="PATH", help="The log's file.")]
At = Annotated[
    str | None,
    typer.Option(metavar="ROUND|TIME", help="After this round, or at this RFC 3339 time."),
]
Output = Annotated[Format, typer.Option("--output", "-o", help="How to print the result.")]
Namespace = Annotated[str | None, typer.Option("--namespace", "-n", metavar="NAME")]
Kubeconfig = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE", help="Default: KUBECONFIG, ~/.kube/config, the pod's own account."
    ),
]
Config = Annotated[
    list[str] | None, typer.Option(metavar="FILE", help="A configuration file. May repeat.")
]


def open_log(location: str | None, *, writable: bool) -> SqliteStore:
    """With no location, a log in memory."""
    if location is not None and "://" in location:
        scheme = location.partition("://")[0]
        raise InputError(f"--log takes a file's path; {scheme}:// logs are not supported yet")
    if location == "":
        raise InputError("--log is empty")
    try:
        path = Path(location).expanduser() if location else None
    except RuntimeError as error:
        raise InputError(f"--log {location}: there is no such home folder") from error
    return SqliteStore(path, writable=writable)
