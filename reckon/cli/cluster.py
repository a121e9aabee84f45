"""`install` and `run`: the commands that act on a real cluster."""

import re
from functools import partial
from typing import Annotated

import typer

from reckon.cli.options import Config, Kubeconfig, Log, open_log
from reckon.cli.output import say
from reckon.connectors.input_error import InputError

_CLUSTER_NAME = re.compile(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")


def install(
    kubeconfig: Kubeconfig = None,
    remove_webhooks: Annotated[
        bool, typer.Option("--remove-webhooks", help="Only undo what run --webhooks registered.")
    ] = False,
) -> None:
    """Create the CRDs that are missing. Those that exist are left as they are."""
    import asyncio

    from reckon.connectors import crds
    from reckon.connectors.clock import WallClock
    from reckon.connectors.kubernetes import connect
    from reckon.connectors.webhooks.registrar import withdraw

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


def run(
    log: Log,
    kubeconfig: Kubeconfig = None,
    config: Config = None,
    scheduler_name: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Serve this name, not reckon and volcano. May repeat."),
    ] = None,
    cluster: Annotated[
        str, typer.Option(metavar="NAME", help="What the log calls this cluster.")
    ] = "default",
    webhooks: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="Serve and register webhooks here.")
    ] = None,
    webhook_service: Annotated[
        str | None,
        typer.Option(metavar="NAMESPACE/NAME[:PORT]", help="Register this Service in its place."),
    ] = None,
    visibility: Annotated[
        bool, typer.Option("--visibility", help="Serve Kueue's visibility API there too.")
    ] = False,
) -> None:
    """Schedule a cluster. A second run on the same log stands by until the first ends."""
    import asyncio

    from msgspec.structs import replace

    from reckon.configuration import read_settings
    from reckon.connectors.kubernetes import connect
    from reckon.connectors.webhooks.address import parse_address
    from reckon.daemon import serve, stop_signal
    from reckon.webhooks import Webhooks, note_absence

    if not _CLUSTER_NAME.fullmatch(cluster):
        raise InputError(f"--cluster {cluster!r}: use lower-case letters, digits and hyphens")
    if webhooks is None and (visibility or webhook_service is not None):
        raise InputError(f"--{'visibility' if visibility else 'webhook-service'} needs --webhooks")
    address = None if webhooks is None else parse_address(webhooks, webhook_service)
    settings = replace(read_settings(config or ()), webhooks=address is not None)
    if scheduler_name:
        settings = replace(settings, scheduler_names=tuple(dict.fromkeys(scheduler_name)))

    async def work() -> None:
        async with connect(kubeconfig) as client:
            await client.greet()
            opened = partial(open_log, log, writable=True)
            if address:
                server = Webhooks(kubeconfig, address, settings, visibility)
                await server.beside(client, opened, cluster)
                return
            with opened() as store:
                await note_absence(client)
                await serve(client, store, settings, cluster, stop_signal())

    asyncio.run(work())
