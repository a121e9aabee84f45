"""`reckon log prune` and `reckon log copy`."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from reckon.cli.options import Format, Log, Output
from reckon.cli.output import say, say_json
from reckon.connectors.input_error import InputError
from reckon.events.log import OpenStore
from reckon.log_location import open_log


def prune(
    log: Log,
    before: Annotated[
        str, typer.Option(metavar="ROUND|TIME", help="The earliest moment that is to stay.")
    ],
    archive: Annotated[
        str | None,
        typer.Option(metavar="PATH", help="First add what goes to this log, which can be queried."),
    ] = None,
    output: Output = Format.TEXT,
) -> None:
    """Drop the rounds before a snapshot. A scheduler may be running."""
    from reckon.audit.trail import parse_end
    from reckon.snapshots import pruning

    moment = parse_end("--before", before)
    if archive and "://" in archive:
        raise InputError("--archive takes a file's path")
    with open_log(log, writable=False):  # To open it for writing would create it.
        pass
    with (
        open_log(log, writable=True) as store,
        nullcontext() if archive is None else open_log(archive, writable=True) as kept,
    ):
        if kept and _is_same(store, kept):
            raise InputError("--archive is the log itself")
        done = pruning.prune(store, moment, kept)
    if output is Format.JSON:
        say_json(done)
    else:
        say(pruning.summary(done))


def copy(
    log: Log,
    to: Annotated[str, typer.Option(metavar="LOG", help="A new log, or an earlier copy.")],
    output: Output = Format.TEXT,
) -> None:
    """Copy a log, or bring a copy up to date. The digests stay the same."""
    from reckon.snapshots.copying import copy_log

    with open_log(log, writable=False) as source, open_log(to, writable=True) as target:
        if _is_same(source, target):
            raise InputError("--to is the log itself")
        copied = copy_log(source, target)
    if output is Format.JSON:
        say_json(copied)
        return
    damaged = copied.damaged_snapshots
    left = f" Damaged snapshots that were left behind: {damaged}." if damaged else ""
    say(f"Copied {copied.records} records and {copied.snapshots} snapshots.{left}")


def _is_same(one: OpenStore, other: OpenStore) -> bool:
    files = Path(str(one)), Path(str(other))
    if all(each.is_file() for each in files):
        return files[0].samefile(files[1])
    return one.identity == other.identity
