"""Volcano's HyperNode, and what a PodGroup or a pod asks of the tree that they form."""

import re
from collections.abc import Mapping
from typing import Annotated, Literal

import msgspec
from msgspec.structs import replace

from reckon.connectors.client import Json
from reckon.connectors.dialects.wire import Count, LabelSelector, Meta, Wire, read
from reckon.events.topology import HyperNodeSeen, Members, Subgroup, TopologyRequest

MODE = "volcano.sh/network-topology-mode"
TIER = "volcano.sh/network-topology-highest-tier"

Tier = Annotated[int, msgspec.Meta(ge=0, le=2**63 - 1)]


class NetworkTopology(Wire, omit_defaults=True):
    mode: Literal["hard", "soft", ""] = ""  # Hard, unless it says otherwise.
    highest_tier_allowed: Tier | None = None
    highest_tier_name: str = ""

    def __post_init__(self) -> None:
        if self.highest_tier_name and self.highest_tier_allowed is not None:
            raise ValueError("only one of highestTierAllowed and highestTierName may be set")

    def request(self) -> TopologyRequest:
        """Without a tier, `hard` sets no limit."""
        name, tier = self.highest_tier_name, self.highest_tier_allowed
        required = self.mode != "soft" and (bool(name) or tier is not None)
        return TopologyRequest(name, required, tiered=True, tier=tier)


class SubGroupPolicy(Wire):
    name: str = ""
    sub_group_size: Count = 1
    min_sub_groups: Count = 0
    label_selector: LabelSelector | None = None
    match_label_keys: tuple[str, ...] = ()
    network_topology: NetworkTopology | None = None

    def subgroup(self) -> Subgroup:
        return Subgroup(
            name=self.name,
            size=max(1, self.sub_group_size),
            minimum=self.min_sub_groups,
            selector=self.label_selector.requirements() if self.label_selector else (),
            label_keys=self.match_label_keys,
            topology=self.network_topology.request() if self.network_topology else None,
        )


class _Name(Wire):
    name: str


class _Pattern(Wire):
    pattern: Annotated[str, msgspec.Meta(min_length=1)]


class _Selector(Wire):
    exact_match: _Name | None = None
    regex_match: _Pattern | None = None
    label_match: LabelSelector | None = None


class _Member(Wire):
    type: Literal["Node", "HyperNode"]
    selector: _Selector

    def __post_init__(self) -> None:
        ways = self.selector.exact_match, self.selector.regex_match, self.selector.label_match
        if sum(way is not None for way in ways) != 1:
            raise ValueError("a member needs one of exactMatch, regexMatch and labelMatch")
        if self.selector.label_match and self.type != "Node":
            raise ValueError("labelMatch can select only nodes")

    def members(self) -> Members:
        selector = self.selector
        return Members(
            nested=self.type == "HyperNode",
            name=selector.exact_match.name if selector.exact_match else "",
            pattern=selector.regex_match.pattern if selector.regex_match else "",
            labels=selector.label_match.requirements() if selector.label_match else None,
        )


class _Spec(Wire):
    tier: Tier
    tier_name: str = ""
    members: tuple[_Member, ...] = ()


class _HyperNode(Wire):
    metadata: Meta
    spec: _Spec


def normalize_hyper_node(obj: Json) -> HyperNodeSeen:
    found = read(obj, _HyperNode)
    meta, spec = found.metadata, found.spec
    members = tuple(member.members() for member in spec.members)
    return HyperNodeSeen(meta.uid, meta.name, spec.tier, spec.tier_name, members)


def salvage_hyper_node(obj: Json, cause: str) -> HyperNodeSeen:
    """It has no members. It keeps its tier, if that can be read, so that tiers keep their sense."""
    try:
        seen = normalize_hyper_node(obj | {"spec": obj["spec"] | {"members": []}})
    except (msgspec.ValidationError, KeyError, TypeError):
        seen = normalize_hyper_node(obj | {"spec": {"tier": 0}})
    return replace(seen, problem=f"it has {cause}")


def annotated(annotations: Mapping[str, str]) -> NetworkTopology | None:
    """What a pod asks for its automatic group. Raises `ValueError` if that makes no sense."""
    if MODE not in annotations and TIER not in annotations:
        return None
    tier = annotations.get(TIER)
    if tier is not None and not re.fullmatch(r"[0-9]{1,9}", tier):
        raise ValueError(f"{TIER} must be a whole number, not {tier!r:.40}")
    return NetworkTopology(
        mode="soft" if annotations.get(MODE, "").lower() == "soft" else "hard",
        highest_tier_allowed=None if tier is None else int(tier),
    )
