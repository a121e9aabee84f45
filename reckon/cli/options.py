"""The options that several commands share."""

from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from reckon.connectors.cluster_names import check_cluster_name
from reckon.connectors.input_error import InputError
from reckon.events.log import OpenStore
from reckon.events.sqlite import SqliteStore

if TYPE_CHECKING:
    from reckon.read_model.address import Address


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"


LOG_OPTION = typer.Option("--log", metavar="LOG", help="A file, or kafka://HOST:PORT/PREFIX.")
Log = Annotated[str, LOG_OPTION]
At = Annotated[
    str | None,
    typer.Option(metavar="ROUND|TIME", help="After this round, or at this RFC 3339 time."),
]
Output = Annotated[Format, typer.Option("--output", "-o", help="How to print the result.")]
Namespace = Annotated[
    str | None, typer.Option("--namespace", "-n", metavar="NAME", help="In this namespace.")
]
Within = Annotated[str | None, typer.Option("--cluster", metavar="NAME", help="In this cluster.")]
Kubeconfig = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE", help="Default: KUBECONFIG, ~/.kube/config, the pod's own account."
    ),
]
LeaseNamespace = Annotated[
    str, typer.Option(metavar="NAME", help="Where the Leases of a log on Kafka are kept.")
]
LeaseSeconds = Annotated[
    int, typer.Option(min=1, max=3600, metavar="N", help="How long a silent leader is waited for.")
]
Redis = Annotated[
    str | None,
    typer.Option(metavar="URL", envvar="RECKON_REDIS_URL", help="The shared read model of now."),
]
Config = Annotated[
    list[str] | None, typer.Option(metavar="FILE", help="A configuration file. May repeat.")
]


def check_name(what: str, name: str) -> None:
    """Of a cluster or a namespace."""
    try:
        check_cluster_name(name)
    except ValueError as error:
        raise InputError(f"{what} {error}") from None


def open_log(
    location: str | None, *, writable: bool, patience_s: Callable[[], float] | None = None
) -> OpenStore:
    """With no location, a log in memory. `patience_s` is how long a broker is waited for."""
    if location is not None and location.startswith("kafka://"):
        from reckon.events.kafka.store import KafkaStore

        return KafkaStore(location, writable=writable, patience_s=patience_s)
    if location is not None and "://" in location:
        scheme = location.partition("://")[0]
        raise InputError(f"--log takes a file's path or kafka://HOST:PORT/PREFIX, not {scheme}://")
    if location == "":
        raise InputError("--log is empty")
    try:
        path = Path(location).expanduser() if location else None
    except RuntimeError as error:
        raise InputError(f"--log {location}: there is no such home folder") from error
    return SqliteStore(path, writable=writable)


def redis_at(url: str | None) -> "Address | None":
    if url is None:
        return None
    from reckon.read_model.address import Address

    return Address(url)


def in_use(store: OpenStore) -> bool:
    """Whether a writer on this machine has the embedded log. If none has, this process now has."""
    return isinstance(store, SqliteStore) and not store.try_lead()
