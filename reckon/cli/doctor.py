"""`doctor`: checks before a first run, and when something is wrong."""

from collections import Counter
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from reckon.cli.options import Config, Format, Kubeconfig, Output, Redis
from reckon.cli.output import say, say_json
from reckon.log_location import open_log

if TYPE_CHECKING:
    from reckon.doctor.findings import Finding


def doctor(
    kubeconfig: Kubeconfig = None,
    log: Annotated[str | None, typer.Option("--log", metavar="LOG", help="Check it too.")] = None,
    config: Config = None,
    redis: Redis = None,
    shadow: Annotated[
        bool, typer.Option("--shadow", help="Check only for what shadow mode needs.")
    ] = False,
    namespace: Annotated[
        str, typer.Option("--namespace", "-n", metavar="NAME", help="Where Reckon runs.")
    ] = "kube-system",
    output: Output = Format.TEXT,
) -> None:
    """Check a cluster, a log and Redis, and say what to fix. It changes nothing."""
    import asyncio

    from reckon.connectors.kubernetes import connect
    from reckon.doctor import examine_cluster, named, read_model
    from reckon.doctor import log as log_checks
    from reckon.doctor.findings import Plan, Verdict
    from reckon.doctor.settings import of_files

    async def of_cluster() -> "list[Finding]":
        async with connect(kubeconfig) as client:
            return await examine_cluster(client, plan)

    settings, unhonoured = of_files(config or ())
    plan = Plan(settings, shadow, log_checks.is_on_kafka(log), namespace)
    findings = named("settings", unhonoured)
    if log is not None:
        findings += named("log", [log_checks.examine(log, partial(open_log, log, writable=False))])
    if redis is not None:
        findings += named("redis", read_model.examine(redis))
    findings = asyncio.run(of_cluster()) + findings
    healthy = all(each.verdict is not Verdict.FAIL for each in findings)
    if output is Format.JSON:
        say_json({"ok": healthy, "findings": findings})
    else:
        _report(findings)
    raise typer.Exit(0 if healthy else 1)


def _report(findings: "list[Finding]") -> None:
    for each in findings:
        say(f"{each.verdict:8}{each.check:10}{each.message}")
        for name in each.objects:
            say(f"{'':20}{name}")
        if each.fix:
            say(f"{'':18}fix: {each.fix}")
    counts = Counter(str(each.verdict) for each in findings)
    say()
    say(", ".join(f"{count} {verdict}" for verdict, count in counts.items()))
