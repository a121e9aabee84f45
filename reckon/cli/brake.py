"""`pause` and `resume`. They ask only the API server, so they work while Reckon is down."""

from enum import StrEnum
from typing import Annotated

import typer

from reckon.cli.options import Kubeconfig
from reckon.cli.output import say
from reckon.connectors.client import NOT_FOUND, ApiError
from reckon.connectors.input_error import InputError
from reckon.log_location import open_log

OPERATORS_BRAKE = "operator"


class What(StrEnum):
    EVICTIONS = "evictions"
    ALL = "all"


def pause(
    what: Annotated[What, typer.Argument(help="End no running pod, or decide nothing at all.")],
    reason: Annotated[
        str, typer.Option(metavar="TEXT", help="For the log, and for the owners of waiting work.")
    ] = "",
    kubeconfig: Kubeconfig = None,
) -> None:
    """Apply the brake, until `reckon resume`."""
    import asyncio

    from reckon.connectors import brakes
    from reckon.connectors.dialects.brake import LONGEST_REASON
    from reckon.connectors.kubernetes import connect
    from reckon.events.incidents import Pause
    from reckon.projections.brakes import wording

    if len(reason) > LONGEST_REASON:
        raise InputError(f"--reason has {len(reason)} characters, and may have {LONGEST_REASON}")
    # What the shell could not decode is not text, and the API server takes nothing else.
    text = reason.encode(errors="replace").decode()

    async def work() -> None:
        async with connect(kubeconfig) as client:
            await client.greet()
            try:
                await brakes.set_brake(client, OPERATORS_BRAKE, Pause[what.name], text)
            except ApiError as error:
                if error.status != NOT_FOUND:
                    raise
                advice = "nothing is paused: the cluster has no Brakes; run `reckon install` first"
                raise ApiError(NOT_FOUND, advice) from error
            for brake in await brakes.standing(client):
                say(wording(brake))

    asyncio.run(work())


def resume(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[BRAKE]...", help="Default: all of them.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only say, from --log, what is being held back.")
    ] = False,
    log: Annotated[str | None, typer.Option(metavar="LOG", help="For --dry-run.")] = None,
    kubeconfig: Kubeconfig = None,
) -> None:
    """Release the brakes. That includes those that Reckon has applied by itself."""
    import asyncio

    from reckon.connectors import brakes
    from reckon.connectors.kubernetes import connect

    if dry_run != (log is not None):
        raise InputError("--dry-run and --log go together")
    if dry_run:
        from reckon.audit.incidents import preview
        from reckon.audit.moment import LATEST, state_at

        with open_log(log, writable=False) as store:
            for line in preview(state_at(store, LATEST)):
                say(line)
        return

    async def work() -> None:
        async with connect(kubeconfig) as client:
            await client.greet()
            standing = {each.name: each for each in await brakes.standing(client)}
            if unknown := [name for name in names or () if name not in standing]:
                there = ", ".join(standing) or "none"
                raise InputError(f"there is no Brake {unknown[0]!r}; the cluster has {there}")
            for name, brake in standing.items():
                if names and name not in names:
                    say(f"brake/{name} still stands")
                else:
                    await brakes.release(client, brake)
                    say(f"brake/{name} released")
            if not standing:
                say("nothing was paused")

    asyncio.run(work())
