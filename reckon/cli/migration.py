"""`install --take-over` and `handback`."""

from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from reckon.cli.options import Kubeconfig
from reckon.cli.output import note, say
from reckon.connectors.input_error import InputError
from reckon.log_location import in_use, open_log

if TYPE_CHECKING:
    from reckon.connectors.clock import Clock
    from reckon.connectors.kubernetes import KubernetesClient
    from reckon.migration.changes import Plan

DryRun = Annotated[
    bool, typer.Option("--dry-run", help="Say what would change, and change nothing.")
]


def take_over(kubeconfig: Path | None, only: str | None, dry_run: bool) -> None:
    from reckon.migration.peers import Peer
    from reckon.migration.take_over import plan

    if only is not None and only not in tuple(Peer):
        raise InputError(f"--from {only!r}: expected {' or '.join(Peer)}")
    peers = [peer for peer in Peer if only in (None, peer)]
    _migrate(kubeconfig, partial(plan, peers=peers), dry_run=dry_run, persevere=False)


def handback(
    kubeconfig: Kubeconfig = None,
    dry_run: DryRun = False,
    scheduler_name: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME", help="Reckon served this, not reckon and volcano. May repeat."
        ),
    ] = None,
    recreate_pods: Annotated[
        bool,
        typer.Option("--recreate-pods", help="Create again the bare pods that wait for Reckon."),
    ] = False,
    release: Annotated[
        bool, typer.Option("--release", help="With no Kueue: start all that waits for quota.")
    ] = False,
    log: Annotated[
        str | None, typer.Option("--log", metavar="FILE", help="Refuse while a run writes this.")
    ] = None,
) -> None:
    """Undo a take-over or a canary, once Reckon has stopped. Running pods are not touched."""
    from reckon.events.settings import Settings
    from reckon.migration.handback import Wishes, plan

    wishes = Wishes(scheduler_name or Settings().scheduler_names, recreate_pods, release)
    writers = []
    if log is not None:
        with open_log(log, writable=False) as store:
            writers += [f"Reckon is running (it writes {store}): stop it first"] * in_use(store)

    async def planned(client: "KubernetesClient", clock: "Clock") -> "Plan":
        found = await plan(client, clock, wishes)
        return found._replace(obstacles=writers + found.obstacles)

    _migrate(kubeconfig, planned, dry_run=dry_run, persevere=True)


def _migrate(
    kubeconfig: Path | None,
    planner: "Callable[[KubernetesClient, Clock], Awaitable[Plan]]",
    *,
    dry_run: bool,
    persevere: bool,
) -> None:
    import asyncio

    from reckon.connectors.clock import WallClock
    from reckon.connectors.kubernetes import connect
    from reckon.migration.carrying_out import carry_out

    async def work() -> list[str]:
        async with connect(kubeconfig) as client:
            await client.greet()
            plan = await planner(client, clock := WallClock())
            if not (plan.steps or plan.obstacles):
                say("there is nothing to do")
            return await carry_out(plan, clock, say, dry_run=dry_run, persevere=persevere)

    if failures := asyncio.run(work()):
        for failure in failures:
            note(f"error: {failure}")
        raise typer.Exit(1)
