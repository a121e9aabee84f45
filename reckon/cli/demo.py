"""`demo`: a morning on a small GPU cluster, then the questions that an operator would ask."""

import shlex
import textwrap
from collections.abc import Callable
from importlib.resources import as_file, files
from pathlib import Path
from typing import Annotated

import typer

from reckon.cli import audit
from reckon.cli.options import open_log
from reckon.cli.output import say
from reckon.connectors.input_error import InputError

CLUSTER = "DEMO"  # No real cluster can have this name, so such a log is safe to replace.


def demo(
    log: Annotated[
        str,
        typer.Option(metavar="PATH", help="Where to leave the log. Replaces an earlier demo's."),
    ] = "reckon-demo.db",
) -> None:
    """Run a short GPU-cluster story on the simulated cluster. Needs nothing else."""
    _play(log)
    waiting, started = "2026-01-01T09:20:00Z", "2026-01-01T09:45:00Z"

    def step(story: str, command: str, run: Callable[[], None]) -> None:
        print(textwrap.fill(story, 100), end="\n\n")
        say(f"$ reckon {command} --log {shlex.quote(log)}")
        run()
        say()

    step(
        "Three nodes have eight GPUs each. At 09:00 a notebook takes one GPU, and a gang of two"
        " 4-GPU pods starts to fine-tune. At 09:10 a gang of two 8-GPU pods arrives to pretrain."
        " It is one GPU short, so none of it is bound, and a small job slips past it.",
        f"get pods --at {waiting}",
        lambda: audit.get("pods", log, at=waiting),
    )
    step(
        "Every decision is in the log, so any moment can be asked about.",
        f"why podgroup/pretrain --at {waiting}",
        lambda: audit.why("podgroup/pretrain", log, at=waiting),
    )
    step(
        "At 09:40 the fine-tuning ends, and the whole gang starts in one round.",
        f"why podgroup/pretrain --at {started}",
        lambda: audit.why("podgroup/pretrain", log, at=started),
    )
    step(
        "Nothing has to be taken on trust: each round can be decided again from its inputs.",
        "verify",
        lambda: audit.verify(log),
    )
    say(f"The log is yours to explore: try `reckon get nodes --log {shlex.quote(log)} --at 5`.")


def _play(log: str) -> None:
    from reckon.connectors.manifests import read_documents
    from reckon.connectors.simulated.world import World
    from reckon.events.log import clusters
    from reckon.events.settings import Settings
    from reckon.simulation import simulate

    with as_file(files("reckon") / "demo.yaml") as path:
        world = World(read_documents([str(path)]))
    with open_log(log, writable=True) as store:
        if not store.try_lead() or clusters(store) not in ([], [CLUSTER]):
            raise InputError(f"{log} is not a demo's log, and is left alone; choose with --log")
        earlier = store.path if store.streams() else None
    for suffix in ("", "-wal", "-shm") if earlier else ():
        Path(f"{earlier}{suffix}").unlink(missing_ok=True)
    with open_log(log, writable=True) as store:
        simulate(world, store, Settings(), cluster=CLUSTER)
