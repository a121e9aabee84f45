"""`install`: the CRDs, and clearing away what a rival or an earlier run has left."""

from typing import Annotated

import typer

from reckon.cli import migration
from reckon.cli.options import Kubeconfig
from reckon.cli.output import say
from reckon.connectors.input_error import InputError


def install(
    kubeconfig: Kubeconfig = None,
    remove_webhooks: Annotated[
        bool, typer.Option("--remove-webhooks", help="Only undo what run --webhooks registered.")
    ] = False,
    take_over: Annotated[
        bool, typer.Option("--take-over", help="Also clear away a stopped Volcano or Kueue.")
    ] = False,
    only: Annotated[
        str | None, typer.Option("--from", metavar="kueue|volcano", help="Take over only this.")
    ] = None,
    dry_run: migration.DryRun = False,
) -> None:
    """Create the CRDs that are missing. Those that exist are never replaced."""
    import asyncio

    from reckon.connectors import crds
    from reckon.connectors.clock import WallClock
    from reckon.connectors.kubernetes import connect
    from reckon.connectors.webhooks.registrar import withdraw

    if take_over and remove_webhooks:
        raise InputError("--take-over cannot be used with --remove-webhooks")
    if take_over:
        migration.take_over(kubeconfig, only, dry_run)
        return
    if dry_run or only is not None:
        raise InputError(f"--{'dry-run' if dry_run else 'from'} needs --take-over")

    async def work() -> None:
        async with connect(kubeconfig) as client:
            await client.greet()
            if remove_webhooks:
                for line in [line async for line in withdraw(client)] or ["none are registered"]:
                    say(line)
                return
            async for name, created in crds.install(client, WallClock()):
                say(f"{name} {'created' if created else 'is already there, and was left as it is'}")

    asyncio.run(work())
