"""`simulate`: schedule manifests on the simulated cluster."""

from __future__ import annotations

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from reckon.cli.options import Config, Format, Output
from reckon.cli.output import note, say, say_json, table
from reckon.connectors.input_error import InputError
from reckon.log_location import in_use, open_log

if TYPE_CHECKING:
    from reckon.audit.past import Removal
    from reckon.connectors.client import Json
    from reckon.connectors.manifests import Document
    from reckon.projections.state import State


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
        _summarize(state, removals, last_ms)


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


def _summarize(state: State, removals: list[Removal], last_ms: int) -> None:
    from reckon.audit.moment import format_time
    from reckon.audit.past import is_echo
    from reckon.audit.phrases import counted, victim_name
    from reckon.audit.views import VIEWS
    from reckon.events.decisions import Evicted

    clusters = state.clusters.values()
    kinds = "pods", "jobs", "workloads", "pending"
    shown = {
        kind: [
            item | {"cluster": each.name} for each in clusters for item in VIEWS[kind].items(each)
        ]
        for kind in kinds
    }
    sent = state.federation.hub.errands.by_uid if state.federation.hub else {}
    # The other tables tell of the rest.
    shown["jobs"] = [
        job
        for job in shown["jobs"]
        if job["kind"] == "vcjob"
        or job["uid"] in sent
        or (job["status"] == "Suspended" and not job["workloads"])
    ]
    # One that is dispatched has its row in the member.
    tickets = shown["workloads"] = [
        w for w in shown["workloads"] if w["kind"] == "Workload" and w["phase"] != "Dispatched"
    ]
    where = ({"CLUSTER": "cluster"} if len(clusters) > 1 else {}) | {"NAMESPACE": "namespace"}
    for kind, items in shown.items():
        if items:
            print(*table(items, {**where, **VIEWS[kind].columns}), "", sep="\n")
    evictions = [
        {
            "time": format_time(round.time_ms),
            "evicted": victim_name(each),
            "extent": "whole" if each.whole else "part",
            "ground": each.ground,
            "by": each.by and f"{each.by.namespace}/{each.by.name}",
        }
        for round, each in removals
        if isinstance(each, Evicted) and not is_echo(each)
    ]
    if evictions:
        print(*table(evictions, {name.upper(): name for name in evictions[0]}), "", sep="\n")
    pods = [pod for each in clusters for pod in each.pods.values()]
    bound = sum(bool(pod.seen.node) for pod in pods)
    totals = [f"{bound} of {len(pods)} pods are bound"] if pods or not tickets else []
    if tickets:
        phases = Counter(item["phase"] for item in tickets)
        finished = f" ({phases['Finished']} finished)" if phases["Finished"] else ""
        totals.append(f"{phases['Admitted']} of {len(tickets)} Workloads are admitted{finished}")
    ending = f", with {counted(len(evictions), 'eviction')}" if evictions else ""
    when = f"round {state.round} ({format_time(last_ms)})"
    say(f"{', and '.join(totals)} after {when}{ending}.")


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
