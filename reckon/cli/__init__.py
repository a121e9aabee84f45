"""The command line. Each command imports what it needs when it runs, so that all start fast.

Exit 0: done. 1: a check failed, or the run could not go on. 2: bad usage or input.
"""

import logging
import os
import sys
from typing import Annotated

import typer

from reckon.cli import (
    audit,
    brake,
    daemons,
    demo,
    doctor,
    driver,
    export,
    history,
    install,
    members,
    simulate,
    ui,
    whatif,
)
from reckon.cli.daemon_output import last_words
from reckon.cli.log import log_app
from reckon.cli.migration import handback
from reckon.cli.output import OnlyOnce
from reckon.collector import collect_rarely
from reckon.connectors.client import ApiError
from reckon.connectors.input_error import InputError
from reckon.events.errors import LogError, NotALog

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    demo.demo,
    simulate.simulate,
    doctor.doctor,
    install.install,
    handback,
    daemons.run,
    daemons.connect,
    brake.pause,
    brake.resume,
    audit.get,
    audit.why,
    history.history,
    history.diff,
    audit.verify,
    export.decide,
    whatif.whatif,
    ui.ui,
    driver.driver,
):
    app.command()(command)
app.add_typer(members.app, name="cluster")
app.add_typer(export.app, name="export")
app.add_typer(log_app, name="log")


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"reckon {version('reckon-scheduler')}")
        raise typer.Exit


@app.callback()
def _reckon(
    context: typer.Context,
    _: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Print the version."),
    ] = False,
) -> None:
    """A batch and AI scheduler for Kubernetes whose every decision can be replayed."""
    if context.invoked_subcommand in ("run", "connect", "driver"):
        logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    else:
        handler = logging.StreamHandler()
        handler.addFilter(OnlyOnce())
        logging.basicConfig(
            level=logging.WARNING, format="warning: %(message)s", handlers=[handler]
        )


def main() -> None:
    # Nothing here is linear algebra, and NumPy's thread pool would only slow the start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    collect_rarely()
    try:
        app(prog_name="reckon")
    except (InputError, NotALog) as error:
        last_words(error)
        sys.exit(2)
    except (LogError, ApiError) as error:
        last_words(error)
        sys.exit(1)
