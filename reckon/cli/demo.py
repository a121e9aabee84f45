"""`demo`: a day on a shared GPU cluster, then the questions that an operator would ask."""

import io
import shlex
import textwrap
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from reckon.cli import audit, whatif
from reckon.cli.output import say
from reckon.connectors.input_error import InputError
from reckon.log_location import in_use, open_log

CLUSTER = "DEMO"  # No real cluster can have this name, so such a log is safe to replace.


def demo(
    log: Annotated[
        str,
        typer.Option(metavar="LOG", help="Where to leave the log. Replaces an earlier demo's."),
    ] = "reckon-demo.db",
) -> None:
    """Run a short GPU-cluster story on the simulated cluster. Needs nothing else."""
    _play(log)
    noon, before, after = (f"2026-01-03T{time}:00Z" for time in ("12:00", "22:00", "22:30"))

    quota, nodes = "vision:nvidia.com/gpu=32", "gpu-01=2"

    def step(story: str, command: str, run: Callable[[], None], head: int | None = None) -> None:
        print(textwrap.fill(story, 100), end="\n\n")
        say(f"$ reckon {command} --log {shlex.quote(log)}{f' | head -n {head}' if head else ''}")
        with redirect_stdout(io.StringIO()) as printed:
            run()
        print(*printed.getvalue().splitlines()[:head], "", sep="\n")

    step(
        "Four teams share 96 GPUs, which DRA hands out. Each team owns some, and may borrow what"
        " the others leave idle. On Saturday evening, vision trains on twice what it owns.",
        f"get queues --at {before}",
        lambda: audit.get("queues", log, at=before),
    )
    step(
        "On Monday, vision asks what happened to that run.",
        f"why job/diffusion -n vision --at {after}",
        lambda: audit.why("job/diffusion", log, at=after, namespace="vision"),
        head=15,
    )
    step(
        "Nothing has to be taken on trust: each round can be decided again from its inputs.",
        "verify",
        lambda: audit.verify(log),
    )
    step(
        "Would that quota and two more nodes have helped? Fork the log at noon, and play it again.",
        f"whatif --at {noon} --quota {quota} --add-nodes {nodes}",
        lambda: whatif.whatif(log, at=noon, quota=[quota], add_nodes=[nodes]),
    )
    say(f"The log is yours to explore: try `reckon ui --log {shlex.quote(log)}`.")


def _play(log: str) -> None:
    from reckon.connectors.manifests import Document
    from reckon.connectors.simulated.world import World
    from reckon.demo_story import manifests
    from reckon.events.log import clusters
    from reckon.events.settings import Settings
    from reckon.events.sqlite import SqliteStore
    from reckon.simulation import simulate

    world = World([Document.of(body) for body in manifests()])
    with open_log(log, writable=True) as store:
        if in_use(store) or clusters(store) not in ([], [CLUSTER]):
            raise InputError(f"{log} is not a demo's log, and is left alone; choose with --log")
        earlier = None
        if store.streams():
            if not isinstance(store, SqliteStore):
                raise InputError(f"the log {log} is not empty; choose a new one with --log")
            earlier = store.path
    for suffix in ("", "-wal", "-shm") if earlier else ():
        Path(f"{earlier}{suffix}").unlink(missing_ok=True)
    with open_log(log, writable=True) as store:
        simulate(world, store, Settings(), cluster=CLUSTER)
