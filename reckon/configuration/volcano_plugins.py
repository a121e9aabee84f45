"""The plugins in the tiers of Volcano's scheduler configuration, and their switches."""

from reckon.configuration.section import Section

HONOURED = (
    *("priority", "gang", "conformance", "overcommit", "drf", "proportion", "capacity"),
    *("predicates", "nodegroup", "sla", "resourcequota", "pdb", "cdp", "network-topology-aware"),
    *("nodeorder", "binpack", "resource-strategy-fit", "deviceshare"),
)
# Volcano spells some with `enable` and some with `enabled`, and ignores the other spelling.
_ENABLE = (
    *("JobOrder", "JobReady", "JobPipelined", "TaskOrder", "Preemptable", "Reclaimable"),
    *("Preemptive", "QueueOrder", "Predicate", "BestNode", "NodeOrder", "TargetJob"),
    *("ReservedNodes", "JobEnqueued", "JobStarving"),
)
_ENABLED = (
    *("Victim", "Overused", "Allocatable", "HyperNodeOrder", "HyperNodeGradient"),
    *("SubJobReady", "SubJobPipelined", "SubJobOrder"),
)
_DEFAULTS = (
    {f"enable{name}": True for name in _ENABLE}
    | {f"enabled{name}": True for name in _ENABLED}
    | {"enableHierarchy": False, "enabledClusterOrder": False}
)


class Plugin:
    def __init__(self, entry: Section) -> None:
        self.name: str = entry.require("name", str)
        self.entry = entry
        self.arguments = entry.section("arguments")
        entry.label = self.arguments.label = f"plugin {self.name}"

    def on(self, switch: str) -> bool:
        """Asking is what honours a switch."""
        return self.entry.flag(switch, True)

    def decline(self, why: str = "") -> None:
        self.entry.warn("name", f"plugin {self.name} is not honoured" + (f": {why}" if why else ""))
        self.entry.pass_over()
        self.arguments.pass_over()

    def decline_other_switches(self) -> None:
        for key in self.entry.unread():
            if key not in _DEFAULTS:
                self.entry.decline(key, "Volcano has no switch of that spelling either")
            elif self.entry.flag(key, True) != _DEFAULTS[key]:
                self.entry.decline(key, "it stays " + ("on" if _DEFAULTS[key] else "off"))


Plugins = dict[str, Plugin]


def read_plugins(top: Section) -> Plugins:
    """Those that are honoured, in their order."""
    plugins: Plugins = {}
    for tier in top.sections("tiers"):
        found = [Plugin(entry) for entry in tier.sections("plugins")]
        _refuse_conflict(found)
        for plugin in found:
            if plugin.name not in HONOURED:
                plugin.decline()
            elif plugins.setdefault(plugin.name, plugin) is not plugin:
                plugin.decline("only its first entry counts")
    return plugins


def _refuse_conflict(tier: list[Plugin]) -> None:
    for plugin in tier:
        if plugin.name == "drf" and plugin.entry.flag("enableHierarchy", False):
            if any(other.name == "proportion" for other in tier):
                raise plugin.entry.error("enableHierarchy", "conflicts with proportion in its tier")
            plugin.entry.decline("enableHierarchy", "give queues a parent instead")
