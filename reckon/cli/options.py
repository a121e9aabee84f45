"""The options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from reckon.connectors.cluster_names import check_cluster_name
from reckon.connectors.input_error import InputError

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


def redis_at(url: str | None) -> "Address | None":
    if url is None:
        return None
    from reckon.read_model.address import Address

    return Address(url)
