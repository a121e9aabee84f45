"""`export`: data out of a log, one subcommand for each format."""

from pathlib import Path
from typing import Annotated

import typer

from reckon.cli.options import At, Format, Log, Output
from reckon.cli.output import complain, note, say, say_json
from reckon.connectors.input_error import InputError
from reckon.log_location import open_log

app = typer.Typer(no_args_is_help=True, help="Write out what a log holds, for other tools.")

File = Annotated[
    Path | None,
    typer.Option("--file", "-f", metavar="FILE", help="Write here, not to standard output."),
]
From = Annotated[str | None, typer.Option("--from", metavar="ROUND|TIME", help="From this on.")]
To = Annotated[
    str | None, typer.Option("--to", metavar="ROUND|TIME", help="Up to and including this.")
]


@app.command()
def jsonl(log: Log, start: From = None, end: To = None, file: File = None) -> None:
    """The events, as JSON Lines."""
    from reckon.audit.trail import parse_range
    from reckon.export.destination import destination
    from reckon.export.events import entries, write_json_lines

    span = parse_range(start, end)
    with open_log(log, writable=False) as store, destination(file) as output:
        write_json_lines(entries(store, *span), output)


@app.command()
def avro(log: Log, start: From = None, end: To = None, file: File = None) -> None:
    """The events, as an Avro container file."""
    from reckon.audit.trail import parse_range
    from reckon.export.destination import destination
    from reckon.export.events import entries, write_avro

    span = parse_range(start, end)
    with open_log(log, writable=False) as store, destination(file, binary=True) as output:
        write_avro(entries(store, *span), output)


@app.command()
def chargeback(
    log: Log,
    start: From = None,
    end: To = None,
    label: Annotated[
        list[str] | None,
        typer.Option("--label", "-L", metavar="KEY", help="Add a column for it. May repeat."),
    ] = None,
    model_key: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY", help="A node label or device attribute that names the model."),
    ] = None,
    file: File = None,
) -> None:
    """Device-hours for each workload, as CSV."""
    from reckon.audit.times import format_time
    from reckon.audit.trail import parse_range
    from reckon.export import chargeback as billing
    from reckon.export.destination import destination

    first, last = parse_range(start, end)
    labels = list(dict.fromkeys(key for each in label or () for key in each.split(",") if key))
    with open_log(log, writable=False) as store, destination(file) as output:
        bill = billing.chargeback(store, first, last, labels, model_key or ())
        billing.write_csv(bill, output)
    if last.time_ms is not None and bill.end_ms < last.time_ms:
        note(f"The log ends at {format_time(bill.end_ms)}, and so does the bill.")


@app.command("round")
def one_round(
    number: Annotated[int, typer.Argument(metavar="ROUND", min=1)],
    log: Log,
    rename: Annotated[bool, typer.Option("--rename", help="Replace the names in it.")] = False,
    file: File = None,
) -> None:
    """One round with its state, for a bug report. `reckon decide` decides it again."""
    from reckon.export.destination import destination
    from reckon.export.reproduction import Irreproducible, encode, reproduce

    try:
        with open_log(log, writable=False) as store, destination(file) as output:
            made = reproduce(store, number, rename=rename)
            output.write(encode(made.reproduction))
    except Irreproducible as error:
        complain(error)
        raise typer.Exit(1) from error
    if not made.as_recorded:
        note("This engine decides the round otherwise than the log says, and so does the file.")
    if rename:
        note(f"Numbers, times and UIDs remain, and these words: {' '.join(made.remaining)}")


def decide(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="From `reckon export round`.")],
    output: Output = Format.TEXT,
) -> None:
    """Decide an exported round again. Exits 1 if the outcome is not the recorded one.

    For a round that led to a quarantine: exits 1 with the traceback for as long as it raises.
    """
    import traceback

    import msgspec

    from reckon.engine.faults import Fault
    from reckon.events.incidents import is_quarantine
    from reckon.export.reproduction import decode

    try:
        reproduction = decode(file.read_bytes())
        decisions = reproduction.decided()
    except Fault as fault:
        note("".join(traceback.format_exception(fault.__cause__)).rstrip())
        note(f"error: round {reproduction.round.number} raises {fault}")
        raise typer.Exit(1) from fault
    except OSError as error:
        raise InputError(f"cannot read {file}: {error.strerror}") from error
    except InputError as error:
        raise InputError(f"{file}: {error}") from error
    number, recorded = reproduction.round.number, reproduction.decisions
    same = decisions == recorded
    if output is Format.JSON:
        rows = [{"type": type(each).__name__, "value": each} for each in decisions]
        say_json({"round": number, "asRecorded": same, "decisions": rows})
    else:
        marked = [("-", each) for each in recorded if each not in decisions]
        for mark, each in (*marked, *((" " if d in recorded else "+", d) for d in decisions)):
            say(f"{mark} {type(each).__name__} {msgspec.json.encode(each).decode()}")
        say(f"Round {number} is decided {'as' if same else 'otherwise than'} it was recorded.")
    if is_quarantine(recorded):
        note("It no longer raises.")
    elif not same:
        raise typer.Exit(1)


@app.command()
def manifests(
    log: Log,
    at: At = None,
    cluster: Annotated[
        str | None, typer.Option(metavar="NAME", help="If the log has several.")
    ] = None,
    file: File = None,
) -> None:
    """The cluster at a moment, as YAML for `simulate`."""
    from reckon.audit.moment import parse_moment, state_at
    from reckon.export import manifests as skeletons
    from reckon.export.destination import destination
    from reckon.whatif.fork import chosen_cluster

    moment = parse_moment(at)
    with open_log(log, writable=False) as store:
        found = chosen_cluster(state_at(store, moment), cluster)
    if found is None or not found.objects:
        raise InputError(f"the log holds nothing of {cluster or 'any cluster'} at that moment")
    bodies, left_out = skeletons.manifests(found)
    with destination(file) as output:
        skeletons.write_yaml(bodies, output)
    if left_out:
        kinds = ", ".join(f"{count} {kind}" for kind, count in sorted(left_out.items()))
        note(f"Left out, since the log holds too little of them: {kinds}.")
