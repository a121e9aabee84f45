"""`simulate`: schedule manifests on the simulated cluster."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from reckon.cli.options import Config, Format, Output
from reckon.cli.output import note, say_json
from reckon.connectors.input_error import InputError
from reckon.log_location import in_use, open_log

if TYPE_CHECKING:
    from reckon.connectors.client import Json
    from reckon.connectors.manifests import Document


def simulate(
    paths: Annotated[
        list[str],
        typer.Argument(metavar="PATH...", help="YAML or JSON files, folders, or - for stdin."),
    ],
    log: Annotated[
        str | None, typer.Option(metavar="LOG", help="Keep the log here. It must be new.")
    ] = None,
    config: Config = None,
    until: Annotated[
        str, typer.Option(metavar="DURATION", help="Stop after this much simulated time.")
    ] = "30d",
    output: Output = Format.TEXT,
) -> None:
    """Schedule manifests on a simulated cluster. Prints what becomes of them."""
    from reckon import simulation
    from reckon.audit.past import removals_in
    from reckon.cli.simulate_text import summarize
    from reckon.configuration import read_settings
    from reckon.connectors.manifests import read_documents
    from reckon.connectors.manifests.duration import parse_duration
    from reckon.connectors.simulated.world import World

    try:
        until_ms = parse_duration(until)
    except ValueError as error:
        raise InputError(f"--until: {error}") from error
    settings = read_settings(config or ())
    documents = _manifests(read_documents(paths), config or [])
    if not documents:
        raise InputError(f"there are no objects in {', '.join(paths)}")
    world = World(documents, settings)
    with open_log(log, writable=True) as store:
        if in_use(store) or store.streams():
            raise InputError(f"the log {log} is not empty; simulate needs a new one")
        state = simulation.simulate(world, store, settings, until_ms)
        removals, last_ms = removals_in(store) if output is Format.TEXT else ([], 0)
    if line := _passed_over(world.passed_over, world.not_handled):
        note(line)

    if output is Format.JSON:
        say_json({"apiVersion": "v1", "kind": "List", "metadata": {}, "items": world.objects()})
    else:
        for line in _refusals(world.objects()):
            note(line)
        summarize(state, removals, last_ms)


def _manifests(documents: list[Document], config: list[str]) -> list[Document]:
    """A configuration often lies in the same folder, and counts only if --config names it."""
    from reckon.configuration import is_configuration

    manifests, given = [], {Path(path).resolve() for path in config}
    strays: list[Document] = []
    for document in documents:
        if not is_configuration(document):
            manifests.append(document)
        elif Path(document.source).resolve() not in given:
            strays.append(document)
    for source in dict.fromkeys(each.source for each in strays):
        advice = "this is a configuration, not a manifest; pass it with --config"
        if not manifests:
            raise strays[0].error(advice, ())
        note(f"warning: {source}: {advice}")
    return manifests


def _refusals(objects: list[Json]) -> list[str]:
    """The log only points to these Events, and no kubectl can fetch them from a simulation."""
    last: dict[str, str] = {}
    for each in objects:
        if each["kind"] == "Event" and each.get("reason") == "FailedCreate":
            about = each["involvedObject"]
            last[f"{about['kind']} {about['namespace']}/{about['name']}"] = each["message"]
    return [f"warning: {who} could not create what it needs: {why}" for who, why in last.items()]


def _passed_over(irrelevant: dict[str, int], not_handled: dict[str, int]) -> str:
    parts = [
        f"{', '.join(f'{count} {kind}' for kind, count in counts.items())} ({why})"
        for counts, why in ((irrelevant, "no part of scheduling"), (not_handled, "not handled yet"))
        if counts
    ]
    return f"Passed over {'; '.join(parts)}." if parts else ""
