"""`reckon cluster`: the operator's word on a member. Each only edits an object in the hub."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from reckon.cli.options import Kubeconfig, check_name
from reckon.cli.output import say
from reckon.connectors.input_error import InputError

if TYPE_CHECKING:
    from reckon.connectors.client import Client, Json

T = TypeVar("T")
Member = Annotated[str, typer.Argument(metavar="NAME", help="As in `reckon connect --cluster`.")]

app = typer.Typer(
    no_args_is_help=True, rich_markup_mode=None, help="Join, drain and fence a hub's members."
)


@app.command()
def join(
    name: Member,
    label: Annotated[
        list[str] | None,
        typer.Option("--label", "-l", metavar="KEY=VALUE", help="KEY- removes one. May repeat."),
    ] = None,
    cost: Annotated[
        int | None, typer.Option(min=0, max=2**31 - 1, metavar="N", help="The cheapest goes first.")
    ] = None,
    kubeconfig: Kubeconfig = None,
) -> None:
    """Make a cluster a member, or change its labels or cost."""
    from reckon.federation import roster

    labels, spec = dict(map(_label, label or ())), {} if cost is None else {"cost": cost}
    if _in_hub(name, kubeconfig, lambda hub: roster.join(hub, name, labels, spec)):
        say(f"{name} has joined, and gets work once its connector runs")
    else:
        say(f"{name} is a member already{', and has been updated' if labels or spec else ''}")


@app.command()
def drain(
    name: Member,
    evict: Annotated[
        bool, typer.Option("--evict", help="Also stop the hub's jobs there, and move them.")
    ] = False,
    kubeconfig: Kubeconfig = None,
) -> None:
    """Send a member no more work."""
    _amend(name, kubeconfig, {"drain": True, "evict": evict or None})
    fate = "are stopped, and then move" if evict else "run to their end"
    say(f"{name} gets no new work, and the hub's jobs there {fate}")


@app.command()
def undrain(name: Member, kubeconfig: Kubeconfig = None) -> None:
    """Send a drained member work again."""
    _amend(name, kubeconfig, {"drain": None, "evict": None})
    say(f"{name} is not drained")


@app.command()
def fence(name: Member, kubeconfig: Kubeconfig = None) -> None:
    """Vouch that nothing runs in a lost member. Its work then moves at once.

    Reckon cannot check this. Whatever does still run there will run twice.
    """
    _amend(name, kubeconfig, {"fenced": True})
    say(f"{name} is fenced: its jobs move now, on your word that nothing runs there")


@app.command()
def unfence(name: Member, kubeconfig: Kubeconfig = None) -> None:
    """Send a fenced member work again, once it is heard."""
    _amend(name, kubeconfig, {"fenced": None})
    say(f"{name} is not fenced")


@app.command()
def leave(name: Member, kubeconfig: Kubeconfig = None) -> None:
    """End a membership. The hub's jobs there run to their end."""
    from reckon.federation import roster

    _in_hub(name, kubeconfig, lambda hub: roster.leave(hub, name))
    say(f"{name} has left; keep its connector running until the hub's jobs there have ended")


def _amend(name: str, kubeconfig: Path | None, spec: Json) -> None:
    from reckon.federation import roster

    _in_hub(name, kubeconfig, lambda hub: roster.amend(hub, name, spec))


def _in_hub(name: str, kubeconfig: Path | None, act: Callable[[Client], Awaitable[T]]) -> T:
    import asyncio

    from reckon.connectors.client import INVALID, ApiError
    from reckon.connectors.kubernetes import connect

    check_name("the cluster", name)

    async def work() -> T:
        async with connect(kubeconfig) as client:
            await client.greet()
            return await act(client)

    try:
        return asyncio.run(work())
    except ApiError as error:
        if error.status == INVALID:
            raise InputError(str(error)) from error
        raise


def _label(text: str) -> tuple[str, str | None]:
    key, equals, value = text.partition("=")
    if equals:
        return key, value
    if key.endswith("-"):
        return key[:-1], None
    raise InputError(f"--label {text!r}: expected KEY=VALUE, or KEY- to remove one")
