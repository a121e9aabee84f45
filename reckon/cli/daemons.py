"""`run` and `connect`: the commands that go on until they are stopped."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from reckon.cli import daemon_output
from reckon.cli.options import (
    Config,
    Format,
    Kubeconfig,
    LeaseNamespace,
    LeaseSeconds,
    Log,
    Redis,
    check_name,
    redis_at,
)
from reckon.cli.ui import AllowHost, Listen, RequireToken, TlsCert, TlsKey, page
from reckon.connectors.input_error import InputError

if TYPE_CHECKING:
    from reckon.connectors.webhooks.address import Address
    from reckon.failover.lease import Terms

LEASE_NAMESPACE = "kube-system"
LEASE_SECONDS = 10

WebhooksAt = Annotated[
    str | None, typer.Option(metavar="HOST:PORT", help="Serve and register webhooks here.")
]
WebhookService = Annotated[
    str | None,
    typer.Option(metavar="NAMESPACE/NAME[:PORT]", help="Register this Service in its place."),
]
WebhookCerts = Annotated[
    Path | None, typer.Option(metavar="FOLDER", help="Use the tls.crt, tls.key and ca.crt here.")
]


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
    webhooks: WebhooksAt = None,
    webhook_service: WebhookService = None,
    webhook_certs: WebhookCerts = None,
    visibility: Annotated[
        bool, typer.Option("--visibility", help="Serve Kueue's visibility API there too.")
    ] = False,
    members: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Connect each member that has a context of its name."),
    ] = None,
    no_connector: Annotated[
        bool, typer.Option("--no-connector", help="Only decide; `reckon connect` does the rest.")
    ] = False,
    shadow: Annotated[
        bool, typer.Option("--shadow", help="Write nothing: record, and say what would be done.")
    ] = False,
    allow_rivals: Annotated[
        bool, typer.Option("--allow-rivals", help="Run even where Volcano or Kueue overlaps.")
    ] = False,
    lease_namespace: LeaseNamespace = LEASE_NAMESPACE,
    lease_seconds: LeaseSeconds = LEASE_SECONDS,
    redis: Redis = None,
    listen: Listen = None,
    require_token: RequireToken = False,
    allow_host: AllowHost = None,
    tls_cert: TlsCert = None,
    tls_key: TlsKey = None,
    log_format: daemon_output.LogFormat = Format.TEXT,
) -> None:
    """Schedule a cluster. A second run on the same log stands by until the first ends."""
    import asyncio
    from functools import partial

    from reckon import rivalry
    from reckon.configuration.reloading import Reloader
    from reckon.connectors import kubernetes
    from reckon.connectors.read_only import ReadOnly
    from reckon.daemon import Part
    from reckon.metrics.monitor import Monitor
    from reckon.process import Process
    from reckon.shadow import SHADOWED
    from reckon.webhooks import Webhooks, note_absence

    terms = _begin(log_format, cluster, lease_namespace, lease_seconds)
    _check_options(webhooks, visibility, members, no_connector, shadow)
    address = _address(webhooks, webhook_service, webhook_certs)
    flags: dict[str, object] = {"webhooks": address is not None}
    if scheduler_name or shadow:
        flags["scheduler_names"] = tuple(dict.fromkeys(scheduler_name or SHADOWED))
    configuration = Reloader(config or (), **flags)
    part = Part.SHADOW if shadow else Part.SCHEDULER if no_connector else Part.BOTH
    monitor = None if listen is None else Monitor()
    shared = redis_at(redis)

    async def work() -> None:
        async with kubernetes.connect(kubeconfig) as client:
            await client.greet()
            rivalry.note_scope(configuration.settings)
            if not (shadow or allow_rivals):
                await rivalry.refuse_overlap(client, configuration.settings)
                configuration.vet = partial(rivalry.vet, client)
            process = Process(
                ReadOnly(client) if shadow else client,
                log,
                configuration,
                cluster,
                part,
                kubeconfig,
                terms,
                monitor,
            )
            if not (shadow or allow_rivals):
                process.look_out_for_rivals()
            if members:
                process.connect_members(members)
            if shared:
                process.publish(log, shared)
            if address:
                await Webhooks(process, kubeconfig, address, visibility).run()
            else:
                if not shadow:
                    await note_absence(client)
                await process.run()

    routes = monitor.routes() if monitor else ()
    with page(
        log, listen, require_token, allow_host, tls_cert, tls_key, kubeconfig, shared, routes
    ):
        asyncio.run(work())


def connect(
    cluster: Annotated[str, typer.Option(metavar="NAME", help="What the log calls this cluster.")],
    log: Log,
    kubeconfig: Kubeconfig = None,
    hub_kubeconfig: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="For a member: to read the hub's jobs that it is sent."),
    ] = None,
    webhooks: WebhooksAt = None,
    webhook_service: WebhookService = None,
    webhook_certs: WebhookCerts = None,
    lease_namespace: LeaseNamespace = LEASE_NAMESPACE,
    lease_seconds: LeaseSeconds = LEASE_SECONDS,
    listen: Listen = None,
    require_token: RequireToken = False,
    allow_host: AllowHost = None,
    tls_cert: TlsCert = None,
    tls_key: TlsKey = None,
    log_format: daemon_output.LogFormat = Format.TEXT,
) -> None:
    """Be a cluster's connector. The scheduler runs elsewhere, on the same log."""
    import asyncio
    from contextlib import nullcontext

    from reckon.configuration.reloading import Reloader
    from reckon.connectors import kubernetes
    from reckon.connectors.webhooks.catalog import HOOKS, IN_A_MEMBER
    from reckon.daemon import Part
    from reckon.metrics.monitor import Monitor
    from reckon.process import Process
    from reckon.webhooks import Webhooks

    terms = _begin(log_format, cluster, lease_namespace, lease_seconds)
    address = _address(webhooks, webhook_service, webhook_certs)
    monitor = None if listen is None else Monitor()

    async def work() -> None:
        # The hub is not greeted: a member must be able to start while that is down.
        to_hub = kubernetes.connect(hub_kubeconfig) if hub_kubeconfig else nullcontext()
        async with kubernetes.connect(kubeconfig) as client, to_hub as hub:
            await client.greet()
            files, part = Reloader((), webhooks=address is not None), Part.CONNECTOR
            process = Process(client, log, files, cluster, part, kubeconfig, terms, monitor, hub)
            if address:
                hooks = IN_A_MEMBER if hub else HOOKS
                await Webhooks(process, kubeconfig, address, False, hooks).run()
            else:
                await process.run()

    routes = monitor.routes() if monitor else ()
    with page(log, listen, require_token, allow_host, tls_cert, tls_key, kubeconfig, None, routes):
        asyncio.run(work())


def _begin(log_format: Format, cluster: str, lease_namespace: str, lease_seconds: int) -> "Terms":
    from reckon.failover.lease import Terms

    daemon_output.use(log_format)
    check_name("--cluster", cluster)
    check_name("--lease-namespace", lease_namespace)
    return Terms(lease_namespace, lease_seconds)


def _check_options(
    webhooks: str | None, visibility: bool, members: Path | None, no_connector: bool, shadow: bool
) -> None:
    if webhooks is None and visibility:
        raise InputError("--visibility needs --webhooks")
    if shadow and (webhooks is not None or no_connector):
        other = "--no-connector" if no_connector else "--webhooks, which writes to the cluster"
        raise InputError(f"--shadow cannot be used with {other}")
    if members is not None and shadow:
        raise InputError("--shadow cannot be used with --members")
    if members is not None and not members.is_file():
        raise InputError(f"--members {members}: there is no such file")


def _address(webhooks: str | None, service: str | None, certs: Path | None) -> "Address | None":
    from reckon.connectors.webhooks.address import parse_address

    if webhooks is not None:
        return parse_address(webhooks, service, certs)
    if service is not None or certs is not None:
        raise InputError(f"--webhook-{'certs' if service is None else 'service'} needs --webhooks")
    return None
