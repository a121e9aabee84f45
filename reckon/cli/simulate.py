"""`simulate`: schedule manifests on the simulated cluster."""

from typing import Annotated

import typer

from reckon.cli.options import Config, Format, Output, open_log
from reckon.cli.output import note, say, say_json, table
from reckon.connectors.input_error import InputError


def simulate(
    paths: Annotated[
        list[str],
        typer.Argument(metavar="PATH...", help="YAML or JSON files, folders, or - for stdin."),
    ],
    log: Annotated[
        str | None, typer.Option(metavar="PATH", help="Keep the log here. It must be new.")
    ] = None,
    config: Config = None,
    until: Annotated[
        str, typer.Option(metavar="DURATION", help="Stop after this much simulated time.")
    ] = "30d",
    output: Output = Format.TEXT,
) -> None:
    """Schedule manifests on a simulated cluster, and print what becomes of them."""
    from reckon import simulation
    from reckon.audit.moment import format_time
    from reckon.audit.views import VIEWS
    from reckon.configuration import read_settings
    from reckon.connectors.manifests import read_documents
    from reckon.connectors.manifests.duration import parse_duration
    from reckon.connectors.simulated.world import World

    try:
        until_ms = parse_duration(until)
    except ValueError as error:
        raise InputError(f"--until: {error}") from error
    settings = read_settings(config or ())
    documents = read_documents(paths)
    if not documents:
        raise InputError(f"there are no objects in {', '.join(paths)}")
    world = World(documents, settings)
    with open_log(log, writable=True) as store:
        if not store.try_lead() or store.streams():
            raise InputError(f"the log {log} is not empty; simulate needs a new one")
        state = simulation.simulate(world, store, settings, until_ms)
    if line := _passed_over(world.passed_over, world.not_handled):
        note(line)

    if output is Format.JSON:
        say_json({"apiVersion": "v1", "kind": "List", "metadata": {}, "items": world.objects()})
        return
    (cluster,) = state.clusters.values()
    for view in (VIEWS["pods"], VIEWS["pending"]):
        if items := list(view.items(cluster)):
            print(*table(items, {"NAMESPACE": "namespace", **view.columns}), "", sep="\n")
    bound = sum(bool(pod.seen.node) for pod in cluster.pods.values())
    when = f"round {state.round} ({format_time(state.now.time_ms)})"
    say(f"{bound} of {len(cluster.pods)} pods are bound after {when}.")


def _passed_over(irrelevant: dict[str, int], not_handled: dict[str, int]) -> str:
    parts = [
        f"{', '.join(f'{count} {kind}' for kind, count in counts.items())} ({why})"
        for counts, why in ((irrelevant, "no part of scheduling"), (not_handled, "not handled yet"))
        if counts
    ]
    return f"Passed over {'; '.join(parts)}." if parts else ""
