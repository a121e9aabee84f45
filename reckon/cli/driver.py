"""`reckon driver`: the node's DRA plugin."""

import signal
import socket
from collections.abc import Coroutine
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from reckon.connectors.input_error import InputError


def driver(
    inventory: Annotated[
        Path, typer.Option(metavar="FILE", help="The node's devices, in YAML. Edits are followed.")
    ],
    node: Annotated[
        str,
        typer.Option(
            metavar="NAME", envvar="NODE_NAME", show_default="the host name", help="This node."
        ),
    ] = "",
    kubeconfig: Annotated[
        Path | None, typer.Option(metavar="FILE", help="How to reach the API server.")
    ] = None,
    kubelet_dir: Annotated[
        Path, typer.Option(metavar="FOLDER", help="The kubelet's --root-dir.")
    ] = Path("/var/lib/kubelet"),
    cdi_dir: Annotated[
        Path, typer.Option(metavar="FOLDER", help="Where the container runtime reads CDI files.")
    ] = Path("/var/run/cdi"),
) -> None:
    """Offer a node's devices through DRA, as a kubelet plugin."""
    import asyncio

    try:
        from reckon.connectors.driver.run import run
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] not in ("grpc", "google"):
            raise
        raise InputError(
            "the driver needs grpcio and protobuf: pip install 'reckon-scheduler[driver]'"
        ) from None

    node = node or socket.gethostname().lower()  # As the kubelet names its node.
    asyncio.run(_until_stopped(run(inventory, node, kubeconfig, kubelet_dir.absolute(), cdi_dir)))


async def _until_stopped(work: Coroutine[None, None, None]) -> None:
    import asyncio

    task = asyncio.create_task(work)
    for stop in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(stop, task.cancel)
    with suppress(asyncio.CancelledError):
        await task
