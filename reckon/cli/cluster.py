"""`install` and `run`: the commands that act on a real cluster."""

import re
from typing import Annotated

import typer

from reckon.cli.options import Config, Kubeconfig, Log, open_log
from reckon.cli.output import say
from reckon.connectors.input_error import InputError

_CLUSTER_NAME = re.compile(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")


def install(kubeconfig: Kubeconfig = None) -> None:
    """Create the CRDs that are missing. Those that exist are left as they are."""
    import asyncio

    from reckon.connectors import crds
    from reckon.connectors.clock import WallClock
    from reckon.connectors.kubernetes import connect

    async def work() -> None:
        async with connect(kubeconfig) as client:
            await client.greet()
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
) -> None:
    """Schedule a cluster. A second run on the same log stands by until the first ends."""
    import asyncio

    from msgspec.structs import replace

    from reckon.configuration import read_settings
    from reckon.connectors.kubernetes import connect
    from reckon.daemon import serve

    if not _CLUSTER_NAME.fullmatch(cluster):
        raise InputError(f"--cluster {cluster!r}: use lower-case letters, digits and hyphens")
    settings = read_settings(config or ())
    if scheduler_name:
        settings = replace(settings, scheduler_names=tuple(dict.fromkeys(scheduler_name)))

    async def work() -> None:
        async with connect(kubeconfig) as client:
            await client.greet()
            with open_log(log, writable=True) as store:
                await serve(client, store, settings, cluster)

    asyncio.run(work())
