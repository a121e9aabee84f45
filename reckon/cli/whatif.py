"""`whatif`: a changed past."""

from contextlib import ExitStack
from typing import Annotated

import typer

from reckon.cli.options import Config, Format, Log, Output
from reckon.cli.output import note, say, say_json
from reckon.connectors.input_error import InputError
from reckon.log_location import in_use, open_log

Many = list[str] | None


def whatif(
    log: Log,
    at: Annotated[
        str | None, typer.Option(metavar="ROUND|TIME", help="Fork here. Default: the start.")
    ] = None,
    until: Annotated[
        str | None,
        typer.Option(metavar="DURATION", help="Play so long. Default: to the end of the log."),
    ] = None,
    config: Config = None,
    quota: Annotated[
        Many,
        typer.Option(metavar="QUEUE[/FLAVOR]:RESOURCE=AMOUNT", help="Set a quota. May repeat."),
    ] = None,
    add_nodes: Annotated[
        Many, typer.Option(metavar="NODE=COUNT", help="Add copies of a node. May repeat.")
    ] = None,
    grow_nodes: Annotated[
        Many,
        typer.Option(metavar="NODE=MOST[:DURATION]", help="Add copies on demand. May repeat."),
    ] = None,
    remove_nodes: Annotated[
        Many,
        typer.Option(metavar="NAME,...|LABEL=VALUE,...", help="Remove these nodes. May repeat."),
    ] = None,
    lose_cluster: Annotated[
        Many,
        typer.Option(metavar="MEMBER[:DURATION]", help="Lose it, and fence it then. May repeat."),
    ] = None,
    drain_cluster: Annotated[
        Many, typer.Option(metavar="MEMBER", help="Send it no new work. May repeat.")
    ] = None,
    add_cluster: Annotated[
        Many, typer.Option(metavar="NAME=MEMBER", help="Add an empty copy of it. May repeat.")
    ] = None,
    apply: Annotated[
        Many, typer.Option(metavar="PATH", help="Apply manifests at the fork. May repeat.")
    ] = None,
    keep: Annotated[
        str | None, typer.Option(metavar="PATH", help="Keep the new log here. It must be new.")
    ] = None,
    cluster: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="If the log has several. In a federation: whose nodes."),
    ] = None,
    decide_again: Annotated[
        bool,
        typer.Option(
            "--decide-again", help="Only tell which rounds this version would decide differently."
        ),
    ] = False,
    output: Output = Format.TEXT,
) -> None:
    """Play a log's work again with changes, and compare. Needs no cluster."""
    from reckon.audit.moment import parse_moment
    from reckon.cli.whatif_text import decided_again_lines, report_lines
    from reckon.whatif import engine, report
    from reckon.whatif.changes import read_changes

    moment, duration_ms = None if at is None else parse_moment(at), report.parse_until(until)
    changes = read_changes(
        config or (),
        quota or (),
        add_nodes or (),
        remove_nodes or (),
        apply or (),
        grow_nodes or (),
        lose_cluster or (),
        drain_cluster or (),
        add_cluster or (),
    )
    if decide_again and (changes or keep or cluster):
        raise InputError("--decide-again takes the log as it is, with only --at and --until")
    with ExitStack() as stack:
        store = stack.enter_context(open_log(log, writable=False))
        found: object
        if decide_again:
            found = rehearing = engine.decide_again(store, moment, duration_ms)
            lines = decided_again_lines(rehearing)
        else:
            kept = None if keep is None else stack.enter_context(open_log(keep, writable=True))
            if kept and (in_use(kept) or kept.streams()):
                raise InputError(f"the log {keep} is not empty; --keep needs a new one")
            found = compared = report.whatif(store, moment, changes, duration_ms, cluster, kept)
            lines = report_lines(compared)
    if output is Format.JSON:
        say_json(found)
    else:
        for line in lines:
            say(line)
    if keep:
        note(f"The new log is in {keep}, for `reckon why` and the other commands.")
