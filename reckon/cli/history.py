"""`history` and `diff`: what happened between two moments."""

import shlex
from typing import Annotated

import typer

from reckon.cli.log import From, To
from reckon.cli.options import Format, Log, Namespace, Output, Within
from reckon.cli.output import say, say_json
from reckon.connectors.input_error import InputError
from reckon.log_location import open_log


def history(
    subject: Annotated[
        str,
        typer.Argument(
            metavar="KIND/NAME", help="Any object of the log, or device/DRIVER/POOL/NAME."
        ),
    ],
    log: Log,
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", hidden=True)] = None,
    namespace: Namespace = None,
    cluster: Within = None,
    start: From = None,
    end: To = None,
    output: Output = Format.TEXT,
) -> None:
    """Tell one object's story. Each turn comes with the command that explains it."""
    from reckon.audit import history as question
    from reckon.audit.trail import parse_range

    if name is not None:  # `history pod train-0`, as with kubectl.
        if "/" in subject:
            raise InputError(f"history tells of one object at a time, and got {subject} and {name}")
        subject = f"{subject}/{name}"
    first, last = parse_range(start, end)
    with open_log(log, writable=False) as store:
        found = question.history(store, subject, namespace, first, last, cluster=cluster)
    if output is Format.JSON:
        say_json(found)
    else:
        for line in question.lines(found, shlex.quote(log)):
            say(line)


def diff(
    start: Annotated[str, typer.Argument(metavar="FROM", help="A round, or an RFC 3339 time.")],
    log: Log,
    end: Annotated[str | None, typer.Argument(metavar="[TO]", help="Default: the latest.")] = None,
    namespace: Namespace = None,
    kind: Annotated[str | None, typer.Option("--kind", metavar="KIND", help="Only these.")] = None,
    output: Output = Format.TEXT,
) -> None:
    """Show what came, went and changed between two moments."""
    from reckon.audit import diff as question
    from reckon.audit.trail import parse_end

    first, last = parse_end("FROM", start), parse_end("TO", end)
    with open_log(log, writable=False) as store:
        found = question.diff(store, first, last, namespace, kind=kind)
    if output is Format.JSON:
        say_json(found)
    else:
        for line in question.lines(found):
            say(line)
