"""Volcano's nodeorder, binpack and resource-strategy-fit plugins, as one `Scoring`."""

from typing import Annotated, Literal

from msgspec import Meta
from msgspec.structs import replace

from reckon.configuration.section import Section
from reckon.configuration.volcano_plugins import Plugins
from reckon.events.settings import HEAVIEST, Fill, Policy, ResourceFill, Scoring
from reckon.events.values import Resources

Weight = Annotated[int, Meta(ge=0, le=HEAVIEST)]

_BASICS = ("cpu", "memory")


def scoring(plugins: Plugins) -> Scoring | None:
    """None if no plugin scores anything, which leaves the choice to `placement`."""
    found = Scoring()
    for name, add in (
        ("nodeorder", _node_order),
        ("binpack", _binpack),
        ("resource-strategy-fit", _strategy_fit),
    ):
        if plugin := plugins.get(name):
            if plugin.on("enableNodeOrder"):
                found = add(plugin.arguments, found)
            else:
                plugin.arguments.pass_over()
    found = replace(found, fills=tuple(fill for fill in found.fills if fill.weight))
    weights = (
        found.balance,
        found.preferences,
        found.taints,
        found.scarcity,
        found.company,
        found.spread,
    )
    return found if found.fills or any(weights) else None


def _node_order(arguments: Section, found: Scoring) -> Scoring:
    def weight(name: str, default: int) -> int:
        return int(arguments.get(f"{name}.weight", Weight, default))

    def fill(name: str, default: int, policy: Policy) -> Fill:
        resources = tuple(ResourceFill(resource, 1, policy) for resource in _BASICS)
        return Fill(weight(name, default), resources, unrequested=True)

    if weight("imagelocality", 0):
        arguments.decline("imagelocality.weight")
    fills = fill("leastrequested", 1, Policy.SPREAD), fill("mostrequested", 0, Policy.PACK)
    return replace(
        found,
        fills=(*found.fills, *fills),
        balance=weight("balancedresource", 1),
        balanced=(*_BASICS, "nvidia.com/gpu"),
        preferences=weight("nodeaffinity", 2),
        taints=weight("tainttoleration", 3),
        company=weight("podaffinity", 2),
        spread=weight("podtopologyspread", 2),
    )


def _binpack(arguments: Section, found: Scoring) -> Scoring:
    keys = {name: f"binpack.resources.{name}" for name in _listed(arguments, "binpack.resources")}
    keys |= {name: f"binpack.{name}" for name in _BASICS}
    resources = (ResourceFill(name, arguments.get(key, Weight, 1)) for name, key in keys.items())
    fill = Fill(arguments.get("binpack.weight", Weight, 1), tuple(resources))
    return replace(found, fills=(*found.fills, fill))


def _strategy_fit(arguments: Section, found: Scoring) -> Scoring:
    given = arguments.section("resources")
    resources = []
    for name in given.keys_given():
        if name == "*" or "*" in name[:-1]:
            given.decline(name, "a * may only end a prefix, as in Volcano")
            continue
        each = given.section(name)
        packs = each.get("type", Literal["MostAllocated", "LeastAllocated"]) == "MostAllocated"
        policy = Policy.PACK if packs else Policy.SPREAD
        resources.append(ResourceFill(name, each.get("weight", Weight) or 1, policy))
    if not given.keys_given():
        resources = [ResourceFill(name, 1, Policy.SPREAD) for name in _BASICS]
    fill = Fill(arguments.get("resourceStrategyFitWeight", Weight, 10), tuple(resources))
    proportional = arguments.section("proportional")
    if proportional.flag("enable", False):
        arguments.decline("proportional")
    proportional.pass_over()
    return _scarcity(arguments.section("sra"), replace(found, fills=(*found.fills, fill)))


def _scarcity(sra: Section, found: Scoring) -> Scoring:
    if not sra.flag("enable", False):
        sra.pass_over()
        return found
    weights = sra.section("resourceWeight")
    scarce = Resources((r, weights.get(r, Weight, 1)) for r in sorted(_listed(sra, "resources")))
    return replace(found, scarcity=sra.get("weight", Weight, 0), scarce=scarce)


def _listed(section: Section, key: str) -> list[str]:
    return [name.strip() for name in section.get(key, str, "").split(",") if name.strip()]
