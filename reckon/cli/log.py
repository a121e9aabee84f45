"""`reckon log`: the events themselves and, as subcommands, the care of a log."""

import sys
from typing import Annotated

import msgspec
import typer

from reckon.cli import retention
from reckon.cli.options import LOG_OPTION, Format, Namespace, Output, Within
from reckon.cli.output import say
from reckon.connectors.input_error import InputError
from reckon.log_location import open_log

From = Annotated[
    str | None, typer.Option("--from", metavar="ROUND|TIME", help="Default: the log's start.")
]
To = Annotated[
    str | None, typer.Option("--to", metavar="ROUND|TIME", help="Default: the log's end.")
]

log_app = typer.Typer(rich_markup_mode=None)
log_app.command()(retention.prune)
log_app.command()(retention.copy)


@log_app.callback(invoke_without_command=True)
def events(
    context: typer.Context,
    log: Annotated[str | None, LOG_OPTION] = None,
    types: Annotated[
        list[str] | None,
        typer.Option("--type", "-t", metavar="TYPE", help="Such as Evicted. May repeat."),
    ] = None,
    about: Annotated[
        str | None, typer.Option("--for", metavar="KIND/NAME", help="Only events about this.")
    ] = None,
    namespace: Namespace = None,
    cluster: Within = None,
    stream: Annotated[
        str | None, typer.Option(metavar="NAME", help="decided, observed or observed.CLUSTER.")
    ] = None,
    start: From = None,
    end: To = None,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Wait for more.")] = False,
    output: Output = Format.TEXT,
) -> None:
    """Print the log's events, one on each line."""
    if context.invoked_subcommand:
        return
    from reckon.audit.entries import Selection, entries
    from reckon.audit.trail import parse_range

    if log is None:
        raise InputError("--log is missing")
    words = [word for each in types or () for word in each.split(",")]
    selection = Selection(words, about, namespace, cluster, stream, *parse_range(start, end))
    with open_log(log, writable=False) as store:
        for entry in entries(store, selection, follow=follow):
            if output is Format.JSON:
                sys.stdout.write(msgspec.json.encode(entry).decode() + "\n")
            else:
                say(f"{entry.round:<6} {entry.time:<24} {entry.type:<16} {entry.text}")
            if follow:
                sys.stdout.flush()
