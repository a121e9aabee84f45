"""`ui`, and the options of its listener, which `run` has too."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from reckon.cli.options import Kubeconfig, Log, Redis, redis_at
from reckon.connectors.input_error import InputError
from reckon.log_location import open_log

if TYPE_CHECKING:
    from aiohttp.web import RouteDef

    from reckon.read_model.address import Address

Listen = Annotated[
    str | None,
    typer.Option(
        metavar="HOST:PORT", help="Serve HTTP here. Off loopback, the web page wants tokens."
    ),
]
RequireToken = Annotated[
    bool, typer.Option("--require-token", help="Demand Kubernetes tokens on loopback too.")
]
AllowHost = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME", help="Serve the page under this name too. May repeat."),
]
TlsCert = Annotated[Path | None, typer.Option(metavar="FILE", help="Serve the page over HTTPS.")]
TlsKey = Annotated[Path | None, typer.Option(metavar="FILE", help="The key of --tls-cert.")]


def ui(
    log: Log,
    listen: Listen = "127.0.0.1:8080",
    require_token: RequireToken = False,
    allow_host: AllowHost = None,
    tls_cert: TlsCert = None,
    tls_key: TlsKey = None,
    kubeconfig: Kubeconfig = None,
    redis: Redis = None,
) -> None:
    """Serve a web page of the log, and its JSON API, until Ctrl-C."""
    import signal

    with open_log(log, writable=False):  # Say now, not in the browser, that it is no log.
        pass
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        suppress(KeyboardInterrupt),
        page(
            log, listen, require_token, allow_host, tls_cert, tls_key, kubeconfig, redis_at(redis)
        ),
    ):
        while True:
            signal.pause()


@contextmanager
def page(
    log: str,
    listen: str | None,
    require_token: bool,
    allow_host: list[str] | None,
    tls_cert: Path | None,
    tls_key: Path | None,
    kubeconfig: Path | None,
    redis: "Address | None",
    more: Sequence["RouteDef"] = (),
) -> Iterator[None]:
    """Serves while the block runs, if there is somewhere to `listen`."""
    if listen is None:
        if require_token or allow_host or tls_cert or tls_key:
            raise InputError(
                "--require-token, --allow-host, --tls-cert and --tls-key need --listen"
            )
        yield
        return

    from reckon.web.exposure import parse_exposure
    from reckon.web.listener import listening
    from reckon.web.pipe import Pipe

    exposure = parse_exposure(
        listen,
        require_token=require_token,
        allowed_hosts=allow_host or (),
        tls_cert=tls_cert,
        tls_key=tls_key,
    )
    pipe = Pipe(log, redis.environment if redis else None)
    with listening(exposure, pipe, kubeconfig, more) as url:
        print(f"The page is at {url}", flush=True)
        yield
