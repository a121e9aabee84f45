"""Topology in Workloads, and objects that cannot be read."""

import msgspec
import pytest

from reckon.connectors.dialects.kueue.topology import normalize_topology
from reckon.connectors.dialects.kueue.workloads import normalize_workload
from reckon.connectors.dialects.pod_topology import pod_topology
from reckon.connectors.dialects.volcano import normalize_group
from reckon.connectors.dialects.volcano_topology import normalize_hyper_node, salvage_hyper_node
from reckon.events.topology import Slicing, TopologyRequest
from tests.scenario import group, pod
from tests.simulated.scenes import manifest
from tests.topology.objects import hyper_node, topology

REQUIRED = "kueue.x-k8s.io/podset-required-topology"
TIER = "volcano.sh/network-topology-highest-tier"
PAIRS = (Slicing("host", 2),)


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ({"preferred": "rack", "podSetGroupName": "a"}, TopologyRequest("rack", company="a")),
        ({"unconstrained": True}, TopologyRequest()),
        (
            {"podSetSliceRequiredTopology": "host", "podSetSliceSize": 2},
            TopologyRequest(slices=PAIRS),
        ),
        (
            {"podsetSliceRequiredTopologyConstraints": [{"topology": "host", "size": 2}]},
            TopologyRequest(slices=PAIRS),
        ),
        ({"podIndexLabel": "index"}, TopologyRequest("block", required=True)),
    ],
)
def test_a_pod_set_asks_with_its_field_or_else_its_annotations(written, expected):
    template = {"metadata": {"annotations": {REQUIRED: "block"}}, "spec": pod("p")["spec"]}
    spec = {"podSets": [{"template": template, "topologyRequest": written}]}
    seen = normalize_workload(manifest("kueue.x-k8s.io/v1beta2", "Workload", "w", spec=spec))
    assert (seen.pod_sets[0].topology, seen.pod_sets[0].unsupported) == (expected, ())


def test_a_pod_with_a_bad_tier_or_two_dialects_is_held():
    assert "must be a whole number, not 'one'" in pod_topology({TIER: "one"})[1][0]
    assert "both Kueue's and Volcano's" in pod_topology({TIER: "1", REQUIRED: "rack"})[1][0]


def test_a_level_or_a_tier_given_twice_is_refused():
    with pytest.raises(msgspec.ValidationError, match="level rack is listed twice"):
        normalize_topology(topology("rack", "rack"))
    both = {"highestTierAllowed": 1, "highestTierName": "leaf"}
    with pytest.raises(msgspec.ValidationError, match="only one of highestTierAllowed"):
        normalize_group(group("g", 1, networkTopology=both))


def test_a_hyper_node_that_cannot_be_read_keeps_its_tier_and_has_no_members():
    wrong = hyper_node("h", 2, {})
    with pytest.raises(msgspec.ValidationError, match="needs one of exactMatch"):
        normalize_hyper_node(wrong)
    seen = salvage_hyper_node(wrong, "a bad member")
    assert (seen.tier, seen.members, seen.problem) == (2, (), "it has a bad member")
    assert salvage_hyper_node(wrong | {"spec": None}, "no spec").problem == "it has no spec"
