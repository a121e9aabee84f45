"""Reckon's own configuration file. Here an unknown key is an error, being most likely a slip."""

from typing import Annotated, Any, Literal, TypeVar

from msgspec import Meta
from msgspec.structs import replace

from reckon.configuration import scope
from reckon.configuration.section import Section
from reckon.events.queues import RequireFit
from reckon.events.settings import (
    Division,
    EvictionCap,
    FairRule,
    Pinning,
    Settings,
    Shares,
    Strategy,
)
from reckon.events.values import Value

V = TypeVar("V", bound=Value)

API_VERSION = "reckon.dev/v1alpha1"
NEVER = "never"
Names = Annotated[tuple[Annotated[str, Meta(min_length=1)], ...], Meta(min_length=1)]


def apply(top: Section, settings: Settings) -> Settings:
    top.require("apiVersion", str)
    top.require("kind", Literal["Configuration"])
    repair_ms = 0 if _is_never(top, "repairTimeout") else top.duration_ms("repairTimeout")
    settings = _override(
        settings,
        scheduler_names=top.get("schedulerNames", Names),
        repair_timeout_ms=repair_ms,
        binding_timeout_ms=top.duration_ms("bindingTimeout", least_ms=1),
        volume_timeout_ms=top.duration_ms("volumeTimeout", least_ms=1),
        round_size=top.get("roundSize", Annotated[int, Meta(ge=1, le=100_000)]),
        require_fit=top.get("requireFit", RequireFit),
        min_run_ms=top.duration_ms("minRunTime"),
        eviction_timeout_ms=top.duration_ms("evictionTimeout", least_ms=1),
        eviction_notice_ms=top.duration_ms("evictionNotice"),
        replacement_timeout_ms=top.duration_ms("replacementTimeout"),
        avoid_after=top.get("avoidAfter", Annotated[int, Meta(ge=1, le=1_000)]),
        avoid_for_ms=top.duration_ms("avoidFor"),
        node_wait_ms=top.duration_ms("waitForNodes"),
        pinning=top.get("pinHeldNodes", Pinning),
        eviction_cap=_eviction_cap(top.section("evictionCap"), settings.eviction_cap),
        silence_ms=top.duration_ms("silenceTimeout", least_ms=2_000),
        shares=_shares(top, settings.shares),
        scope=scope.apply(top.section("scope"), settings.scope),
    )
    if placement := top.get("placement", Strategy):
        settings = replace(settings, placement=placement, scoring=None)
    if (fair := top.get("fairSharing", bool)) is not None:
        rules = (settings.quotas.fair_rules or tuple(FairRule)) if fair else ()
        settings = replace(settings, quotas=replace(settings.quotas, fair_rules=rules))
    for key in top.unread():
        raise top.error(key, "unknown field")
    return settings


def _eviction_cap(section: Section, cap: EvictionCap) -> EvictionCap:
    """Whoever states only `pods` means that many, and not a share that may be greater."""
    pods = section.get("pods", Annotated[int, Meta(ge=0, lt=2**31)])
    percent = section.get("percent", Annotated[int, Meta(ge=0, le=100)])
    if (pods, percent) != (None, None):
        cap = replace(cap, pods=pods or 0, percent=percent or 0)
    cap = _override(cap, interval_ms=section.duration_ms("interval", least_ms=1))
    for key in section.unread():
        raise section.error(key, "unknown field")
    return cap


def _shares(top: Section, shares: Shares) -> Shares:
    if "reserveAfter" in top:
        never = _is_never(top, "reserveAfter")
        shares = replace(shares, patience_ms=None if never else top.duration_ms("reserveAfter"))
    return _override(
        shares,
        division=top.get("division", Division),
        preempt_by_priority=top.get("preempt", bool),
        preempt_by_share=top.get("preemptByShare", bool),
        reclaim=top.get("reclaim", bool),
    )


def _is_never(top: Section, key: str) -> bool:
    return bool(top.get(key, Any) == NEVER)


def _override(value: V, **changes: Any) -> V:
    return replace(value, **{key: new for key, new in changes.items() if new is not None})
