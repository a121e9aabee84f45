"""The parts of Kueue's Configuration that bear on a Workload once it has its quota."""

from typing import Literal

from msgspec.structs import replace

from reckon.configuration.section import Section
from reckon.connectors.dialects.wire import Count
from reckon.events.settings import Backoff, PodsReady, Settings

_OLD_TIMEOUT_MS = 300_000


def apply(top: Section, gates: Section, version: str, settings: Settings) -> Settings:
    if "waitForPodsReady" in top:
        rules = _pods_ready(top.section("waitForPodsReady"), old=version == "v1beta1")
        settings = replace(settings, pods_ready=rules)
    if gates.get("DisableWaitForPodsReady", bool):
        settings = replace(settings, pods_ready=None)
    retention = top.section("objectRetentionPolicies").section("workloads")
    if "afterFinished" in retention:
        settings = replace(settings, keep_finished_ms=retention.duration_ms("afterFinished"))
    if "afterDeactivatedByKueue" in retention:
        retention.decline("afterDeactivatedByKueue", "a deactivated job is never deleted")
    return settings


def _pods_ready(given: Section, *, old: bool) -> PodsReady | None:
    """v1beta1 has a switch, and the defaults of the releases that it was written for."""
    if not old and "enable" in given:
        raise given.error("enable", "v1beta2 has no such switch; see DisableWaitForPodsReady")
    usual, requeuing = PodsReady(), given.section("requeuingStrategy")
    start_ms = given.duration_ms("timeout") or (_OLD_TIMEOUT_MS if old else usual.start_ms)
    recovery_ms = given.duration_ms("recoveryTimeout")
    rules = PodsReady(
        start_ms=start_ms,
        recovery_ms=start_ms if recovery_ms is None else recovery_ms,
        blocks=given.get("blockAdmission", bool, old),
        keeps_place=requeuing.get("timestamp", Literal["Eviction", "Creation"]) == "Creation",
        backoff=Backoff(
            1000 * requeuing.get("backoffBaseSeconds", Count, usual.backoff.first_ms // 1000),
            1000 * requeuing.get("backoffMaxSeconds", Count, usual.backoff.longest_ms // 1000),
            requeuing.get("backoffLimitCount", Count),
        ),
    )
    return rules if not old or given.get("enable", bool) else None
