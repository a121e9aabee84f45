"""Kueue's Configuration, in either version: the parts that bear on quota."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from msgspec import Meta
from msgspec.structs import replace

from reckon.configuration import kueue_jobs, kueue_tickets
from reckon.configuration.section import Section
from reckon.connectors.dialects.quantity import NANO, Quantity
from reckon.events.settings import (
    DeviceMapping,
    FairRule,
    Quotas,
    Settings,
    Transformation,
    Usage,
)
from reckon.events.values import LARGEST, Resources

GROUP = "config.kueue.x-k8s.io"
Name = Annotated[str, Meta(min_length=1)]

_RULES = {
    "LessThanOrEqualToFinalShare": FairRule.AT_MOST_FINAL,
    "LessThanInitialShare": FairRule.BELOW_INITIAL,
}
_PLUMBING = (
    "namespace",
    "health",
    "webhook",
    "leaderElection",
    "controller",
    "clientConnection",
    "internalCertManagement",
    "pprofBindAddress",
    "tls",
    "visibilityServer",
)


def apply(top: Section, settings: Settings) -> Settings:
    version = top.require("apiVersion", str).removeprefix(f"{GROUP}/")
    if version not in ("v1beta2", "v1beta1"):
        raise top.error("apiVersion", f"expected {GROUP}/v1beta2 or v1beta1")
    top.require("kind", Literal["Configuration"])
    quotas = _resources(top.section("resources"), settings.quotas)
    if "fairSharing" in top:
        quotas = replace(quotas, fair_rules=_fair_rules(top.section("fairSharing"), version))
    if "admissionFairSharing" in top:
        quotas = replace(quotas, usage=_usage(top.section("admissionFairSharing")))
    gates = top.section("featureGates")  # Each that is not read is named.
    settings = kueue_tickets.apply(top, gates, version, settings)
    settings = replace(settings, jobs=kueue_jobs.apply(top, settings.jobs))
    if plumbing := [key for key in _PLUMBING if top.get(key, Any) is not None]:
        top.warn(plumbing[0], f"passed over, being for Kueue's own process: {', '.join(plumbing)}")
    top.decline_the_rest()
    return replace(settings, quotas=quotas)


def _fair_rules(fair: Section, version: str) -> tuple[FairRule, ...]:
    names = fair.get("preemptionStrategies", list[str]) or list(_RULES)
    if names != [name for name in _RULES if name in names]:
        either = " or ".join(_RULES)
        raise fair.error("preemptionStrategies", f"expected {either}, or both in that order")
    if version == "v1beta1":
        if not fair.get("enable", bool):
            return ()
    elif "enable" in fair:
        raise fair.error("enable", "v1beta2 has no such switch; leave fairSharing out for off")
    return tuple(_RULES[name] for name in names)


def _usage(usage: Section) -> Usage | None:
    half_life_ms = usage.duration_ms("usageHalfLifeTime")
    interval_ms = usage.duration_ms("usageSamplingInterval")
    given = usage.section("resourceWeights")
    weight = Annotated[float, Meta(ge=0, le=10**9)]
    weights = {name: given.get(name, weight) for name in sorted(given.keys_given())}
    for name in weights:
        if 0 < weights[name] < 0.001:
            given.decline(name, "weights count in thousandths, so it is raised to 0.001")
            weights[name] = 0.001
    if not half_life_ms:
        usage.warn("usageHalfLifeTime", "without a usageHalfLifeTime, no usage is counted")
        return None
    found = Usage(
        half_life_ms, weights_milli=Resources((r, round(w * 1000)) for r, w in weights.items())
    )
    return replace(found, interval_ms=interval_ms) if interval_ms else found


def _resources(resources: Section, quotas: Quotas) -> Quotas:
    prefixes = resources.get("excludeResourcePrefixes", tuple[Name, ...])
    if prefixes is not None:
        quotas = replace(quotas, excluded_prefixes=prefixes)
    strategies = Literal["BlockUndeclared", "IgnoreUndeclared"]
    if strategy := resources.get("quotaCheckStrategy", strategies):
        quotas = replace(quotas, ignore_undeclared=strategy == "IgnoreUndeclared")
    if "transformations" in resources:
        quotas = replace(quotas, transformations=tuple(_transformations(resources)))
    if "deviceClassMappings" in resources:
        quotas = replace(quotas, device_mappings=tuple(_device_mappings(resources)))
    return quotas


def _transformations(resources: Section) -> Iterator[Transformation]:
    inputs = set()
    for each in resources.sections("transformations"):
        name = each.require("input", Name)
        if name in inputs:
            raise each.error("input", f"{name} is transformed twice")
        inputs.add(name)
        outputs = each.section("outputs")
        nanos = {r: outputs.get(r, Quantity).nanos for r in sorted(outputs.keys_given())}
        yield Transformation(
            input=name,
            outputs_nano=Resources((r, n) for r, n in nanos.items() if abs(n) <= LARGEST),
            outputs_whole=Resources((r, n // NANO) for r, n in nanos.items() if abs(n) > LARGEST),
            replace=each.get("strategy", Literal["Retain", "Replace"]) == "Replace",
            multiply_by=each.get("multiplyBy", str, ""),
        )


def _device_mappings(resources: Section) -> Iterator[DeviceMapping]:
    names = set()
    charged: dict[str, dict[str, str]] = {}  # For each class, the resource of each amount.
    for each in resources.sections("deviceClassMappings"):
        name = each.require("name", Name)
        if name in names:
            raise each.error("name", f"{name} is mapped twice")
        names.add(name)
        classes = each.require("deviceClassNames", Annotated[tuple[Name, ...], Meta(min_length=1)])
        amounts = dict.fromkeys(map(_source, each.sections("sources"))) or {"": None}
        for device_class in classes:
            earlier = charged.setdefault(device_class, {})
            for amount, resource in earlier.items():
                if not amount or "" in amounts or amount in amounts:
                    cause = f"{device_class} is charged as {resource} already"
                    raise each.error("deviceClassNames", cause)
            earlier |= dict.fromkeys(amounts, name)
        yield from (DeviceMapping(name, classes, amount) for amount in amounts)


def _source(source: Section) -> str:
    kinds = [kind for kind in ("counter", "capacity") if kind in source]
    if len(kinds) != 1:
        raise source.error("counter", "a source has either a counter or a capacity")
    given = source.section(kinds[0])
    name: str = given.require("name", Name)
    given.get("driver", str)
    if "deviceSelector" in given:
        given.decline("deviceSelector", f"any device of these classes is charged its {name}")
    return name
