"""`get`, `why` and `verify`: the commands that only read a log."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import typer

from reckon.cli.log import From, To
from reckon.cli.options import At, Format, Log, Namespace, Output, Redis, Within, redis_at
from reckon.cli.output import note, say, say_json, table
from reckon.connectors.input_error import InputError
from reckon.log_location import open_log


def get(
    kind: Annotated[
        str,
        typer.Argument(
            metavar="KIND",
            help="Such as nodes, pods, jobs, workloads, pending, queues, devices, usage or advice.",
        ),
    ],
    log: Log,
    name: Annotated[str | None, typer.Argument(metavar="[NAME]")] = None,
    at: At = None,
    namespace: Namespace = None,
    cluster: Within = None,
    all_namespaces: Annotated[
        bool, typer.Option("--all-namespaces", "-A", help="In every namespace.")
    ] = False,
    output: Output = Format.TEXT,
    redis: Redis = None,
) -> None:
    """Show the scheduler's state, now or at any earlier moment."""
    from reckon.audit.getting import plural_of
    from reckon.audit.times import format_time
    from reckon.audit.views import VIEWS

    if name is None and "/" in kind:
        kind, _, name = kind.partition("/")
    plural = plural_of(kind)
    view = VIEWS[plural]
    round, time_ms, clusters, everywhere = _look_up(log, redis, kind, name, at, cluster)
    scope = None if all_namespaces or not view.namespaced else namespace or "default"
    items = [item for item in everywhere if scope is None or item["namespace"] == scope]
    place = f"{f' in namespace {scope}' if scope else ''} at round {round}"
    hint = "; -A shows the other namespaces" if everywhere else ""
    if name is not None and not items:
        raise InputError(f"there is no {plural}/{name}{place}{hint}")
    if output is Format.JSON:
        say_json({"round": round, "time": format_time(time_ms), "items": items})
    elif items:
        columns = {"CLUSTER": "cluster"} if clusters > 1 and plural != "clusters" else {}
        columns |= {"NAMESPACE": "namespace"} if view.namespaced and scope is None else {}
        print(*table(view.rows(items), {**columns, **view.columns}), sep="\n")
    else:
        note(f"No {plural} found{place}{hint}.")


def _look_up(
    log: str, redis: str | None, kind: str, name: str | None, at: str | None, cluster: str | None
) -> tuple[int, int, int, list[dict[str, Any]]]:
    """The round, its time, the number of clusters, and the items of all namespaces."""
    from reckon.audit.getting import items_of, named, plural_of, within
    from reckon.audit.moment import parse_moment, state_at

    moment, address, plural = parse_moment(at), redis_at(redis), plural_of(kind)
    with open_log(log, writable=False) as store:
        if address and at is None:
            from reckon.read_model.reading import ReadModel

            if reading := ReadModel(address, store).read(plural, "clusters"):
                head, items = reading
                found = within(named(items[plural], kind, name), cluster, items["clusters"])
                return head.round, head.time_ms, head.clusters, found
        state = state_at(store, moment)
    found = within(items_of(state, kind, name), cluster, items_of(state, "clusters", None))
    return state.round, state.now.time_ms, len(state.clusters), found


def why(
    subject: Annotated[
        str,
        typer.Argument(
            metavar="KIND/NAME",
            help="A pod, podgroup, workload, claim, queue or cluster, or a job of any kind.",
        ),
    ],
    log: Log,
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", hidden=True)] = None,
    at: At = None,
    namespace: Namespace = None,
    cluster: Within = None,
    output: Output = Format.TEXT,
) -> None:
    """Say why something waits, runs where it does, or was evicted."""
    from reckon.audit import why as question
    from reckon.audit.moment import parse_moment

    if name is not None:  # `why pod train-0`, as with kubectl.
        if "/" in subject:
            raise InputError(f"why explains one object at a time, and got {subject} and {name}")
        subject = f"{subject}/{name}"
    moment = parse_moment(at)
    with open_log(log, writable=False) as store:
        answer = question.why(store, subject, namespace, moment, within=cluster)
    if output is Format.JSON:
        say_json(answer)
    else:
        for line in question.sentences(answer):
            say(line)


def verify(
    log: Log,
    start: From = None,
    end: To = None,
    head: Annotated[
        str | None,
        typer.Option(metavar="DIGEST", help="One noted earlier, which the log must still hold."),
    ] = None,
    output: Output = Format.TEXT,
) -> None:
    """Check a log, and decide every round again. Exits 1 if anything is amiss."""
    from reckon.audit import verification
    from reckon.audit.trail import last_round, parse_range

    first, last = parse_range(start, end)
    with (
        open_log(log, writable=False) as store,
        _progress_bar(lambda: last.round or last_round(store)) as progress,
    ):
        found = verification.verify(store, first, last, head, progress)
    if output is Format.JSON:
        say_json(found)
    elif found.ok:
        say(verification.summary(found))
    if not found.ok:
        note(f"error: {found.problem}")
        for each in found.differences:
            note(f"  {each}")
        raise typer.Exit(1)


@contextmanager
def _progress_bar(total: Callable[[], int]) -> Iterator[Callable[[int], None] | None]:
    """Only for a person: a pipe or a file gets nothing."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Rounds", total=total())
        yield lambda round: bar.update(task, completed=round)
