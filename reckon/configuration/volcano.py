"""Volcano's scheduler configuration: its actions and plugins, as Reckon's policies.

Tiers are flattened. Every protection holds at once, where Volcano lets a later tier overrule it.
"""

from typing import Annotated

from msgspec import Meta
from msgspec.structs import replace

from reckon.configuration.section import Section
from reckon.configuration.volcano_plugins import Plugin, Plugins, read_plugins
from reckon.configuration.volcano_scoring import scoring
from reckon.connectors.dialects.volcano_queues import NODE_GROUP
from reckon.events.neighbours import Waiver
from reckon.events.settings import Division, Policy, Settings, Shares

OVERCOMMIT_FACTOR = 1.2

_PREEMPT = ("preempt", "gangpreempt")
_RECLAIM = ("reclaim", "gangreclaim")
_ACTIONS = ("enqueue", "allocate", "backfill", *_PREEMPT, *_RECLAIM, "shuffle")
_DIVISIONS = {"proportion": Division.BY_WEIGHT, "capacity": Division.AS_STATED}
_ALWAYS_ON = ("gang", "predicates", "nodegroup", "network-topology-aware")
_PROTECTIONS = ("conformance", "pdb", "cdp")
_OTHER_SHARING = ("NodeLock", "GPUSharing", "GPUNumber", "AscendMindClusterVNPU", "AscendHAMiVNPU")
_FILTERS = (
    "NodeAffinity",
    "TaintToleration",
    "NodeVolumeLimits",
    "VolumeZone",
    "VolumeBinding",
    "DynamicResourceAllocation",
)
_WAIVERS = {
    "PodAffinity": Waiver.AFFINITY,
    "PodTopologySpread": Waiver.SPREAD,
    "NodePorts": Waiver.PORTS,
}
# Arguments that are honoured when true, because that is how Reckon always works.
_ALWAYS_TRUE = {
    "predicates": [f"predicate.{name}Enable" for name in _FILTERS],
    "capacity": [
        "capacity.DynamicResourceAllocationEnable",
        "capacity.DRAConsumableCapacityEnable",
    ],
}


def apply(top: Section, settings: Settings) -> Settings:
    actions, plugins = _actions(top), read_plugins(top)
    shares = _evicting(top, actions, plugins, _sharing(plugins, settings.shares))
    shares = _admitting(actions, plugins, shares)
    settings = replace(settings, shares=shares, scoring=scoring(plugins), vgpu=_vgpu(plugins))
    settings = replace(settings, waived=_waived(plugins))
    _name_what_stays_on(top, plugins, evicts=bool(actions & {*_PREEMPT, *_RECLAIM}))
    for each in top.sections("configurations"):
        each.section("arguments").label = f"action {each.require('name', str)}"
    top.decline_the_rest()
    return settings


def _actions(top: Section) -> set[str]:
    actions = [name.strip() for name in top.require("actions", str).split(",")]
    for name in actions:
        if name not in _ACTIONS:
            raise top.error("actions", f"{name!r:.60} is not one of {', '.join(_ACTIONS)}")
    if "shuffle" in actions:
        top.warn("actions", "action shuffle is not honoured")
    for name in ("allocate", "backfill"):
        if name not in actions:
            top.warn("actions", f"leaving out action {name} is not honoured: all pods are placed")
    return set(actions)


def _sharing(plugins: Plugins, shares: Shares) -> Shares:
    dividers = [name for name in plugins if name in _DIVISIONS]
    for name in dividers[1:]:
        plugins.pop(name).decline(f"it conflicts with {dividers[0]}")
    ordering = [n for n in plugins if n in ("priority", "drf") and plugins[n].on("enableJobOrder")]
    if ordering == ["drf", "priority"]:
        plugins["drf"].entry.warn("name", "drf before priority is not honoured: priority leads")
    groups = plugins.get("nodegroup")
    if sla := plugins.get("sla"):
        shares = replace(shares, patience_ms=sla.arguments.duration_ms("sla-waiting-time", 1))
    return replace(
        shares,
        division=_DIVISIONS[dividers[0]] if dividers else Division.NONE,
        order_by_priority="priority" in ordering,
        order_by_share="drf" in ordering,
        node_group_key=NODE_GROUP if groups else "",
        strict_node_groups=groups is not None and groups.arguments.flag("strict", True),
    )


def _evicting(top: Section, actions: set[str], plugins: Plugins, shares: Shares) -> Shares:
    preempt, reclaim = bool(actions & {*_PREEMPT}), bool(actions & {*_RECLAIM})
    by_priority = _on(plugins.get("priority"), "enablePreemptable")
    by_share = _on(plugins.get("drf"), "enablePreemptable")
    divided = _on(plugins.get("proportion") or plugins.get("capacity"), "enableReclaimable")
    if preempt and not (by_priority or by_share):
        top.warn("actions", "preempting is not honoured without priority or drf to pick victims")
    if reclaim and not divided:
        top.warn("actions", "reclaiming is not honoured without proportion or capacity behind it")
    for switch, matters in (("enablePreemptable", preempt), ("enableReclaimable", reclaim)):
        for plugin in () if matters else plugins.values():
            plugin.on(switch)
    return replace(
        shares,
        preempt_by_priority=preempt and by_priority,
        preempt_by_share=preempt and by_share,
        reclaim=reclaim and divided,
    )


def _admitting(actions: set[str], plugins: Plugins, shares: Shares) -> Shares:
    """Only `enqueue` asks these plugins. Without them, the cluster's size refuses no group."""
    percent = None
    if overcommit := plugins.get("overcommit"):
        key, arguments = "overcommit-factor", overcommit.arguments
        factor = arguments.get(key, Annotated[float, Meta(le=10**6)], OVERCOMMIT_FACTOR)
        if factor < 1:
            arguments.decline(key, f"under 1, it counts as {OVERCOMMIT_FACTOR}, as in Volcano")
            factor = OVERCOMMIT_FACTOR
        if overcommit.on("enableJobEnqueued") and "enqueue" in actions:
            percent = round(factor * 100)
    quotas = _on(plugins.get("resourcequota"), "enableJobEnqueued") and "enqueue" in actions
    return replace(shares, overcommit_percent=percent, namespace_quotas=quotas)


def _vgpu(plugins: Plugins) -> Policy | None:
    if "deviceshare" not in plugins:
        return None
    arguments, key = plugins["deviceshare"].arguments, "deviceshare.SchedulePolicy"
    for name in _OTHER_SHARING:
        if arguments.flag(f"deviceshare.{name}Enable", False):
            arguments.decline(f"deviceshare.{name}Enable")
    policy = arguments.get(key, str, "")
    if policy not in ("", "binpack", "spread"):
        arguments.decline(key, "it is neither binpack nor spread, so cards are packed")
    if not arguments.flag("deviceshare.VGPUEnable", False):
        return None
    return Policy.SPREAD if policy == "spread" else Policy.PACK


def _waived(plugins: Plugins) -> tuple[Waiver, ...]:
    if (predicates := plugins.get("predicates")) is None:
        return ()
    flag = predicates.arguments.flag
    return tuple(
        rule for name, rule in _WAIVERS.items() if not flag(f"predicate.{name}Enable", True)
    )


def _name_what_stays_on(top: Section, plugins: Plugins, evicts: bool) -> None:
    expected = (*_ALWAYS_ON, *(_PROTECTIONS if evicts else ()))
    if missing := [name for name in expected if name not in plugins]:
        names = ", ".join(missing)
        top.warn("tiers", f"leaving out {names} is not honoured: those rules always hold")
    for name, plugin in plugins.items():
        for key in _ALWAYS_TRUE.get(name, ()):
            if not plugin.arguments.flag(key, True):
                plugin.arguments.decline(key, "it cannot be switched off")
        if name in ("capacity", "nodegroup") and not plugin.on("enableHierarchy"):
            plugin.entry.decline("enableHierarchy", "a queue's parent always counts")
        plugin.decline_other_switches()


def _on(plugin: Plugin | None, switch: str) -> bool:
    return plugin is not None and plugin.on(switch)
