"""`export`: data out of a log, one subcommand for each format."""

from pathlib import Path
from typing import Annotated

import typer

from reckon.cli.options import Log, open_log

app = typer.Typer(no_args_is_help=True, help="Write out what a log holds, for other tools.")

File = Annotated[
    Path | None,
    typer.Option("--file", "-f", metavar="FILE", help="Write here, not to standard output."),
]
From = Annotated[
    str | None, typer.Option("--from", metavar="ROUND|TIME", help="Only what came after this.")
]
To = Annotated[
    str | None, typer.Option("--to", metavar="ROUND|TIME", help="Up to and including this.")
]


@app.command()
def jsonl(log: Log, start: From = None, end: To = None, file: File = None) -> None:
    """The events, as JSON Lines."""
    from reckon.export.destination import destination
    from reckon.export.events import entries, write_json_lines
    from reckon.export.span import parse_span

    span = parse_span(start, end)
    with open_log(log, writable=False) as store, destination(file) as output:
        write_json_lines(entries(store, span), output)


@app.command()
def avro(log: Log, start: From = None, end: To = None, file: File = None) -> None:
    """The events, as an Avro container file."""
    from reckon.export.destination import destination
    from reckon.export.events import entries, write_avro
    from reckon.export.span import parse_span

    span = parse_span(start, end)
    with open_log(log, writable=False) as store, destination(file, binary=True) as output:
        write_avro(entries(store, span), output)
