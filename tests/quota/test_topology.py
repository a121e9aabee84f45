"""Workloads and evictions that must keep to a topology."""

from tests.devices.scene import way
from tests.dra.objects import held, template
from tests.quota.objects import (
    PREEMPT,
    PRIORITIES,
    admitted,
    assignment,
    at,
    evicted,
    flavor,
    job,
    pod_set,
    queued,
    running,
    team,
    waits,
)
from tests.scenario import GPU, play, pod
from tests.topology.objects import HOST, asking, by_rack, network, racks, topology
from tests.topology.test_cliques import CHANNEL, CLASSES, CLIQUE, clique

TEAM = [
    topology(),
    flavor(topologyName="default", nodeLabels={"block": "b1"}),
    *team("a", {"cpu": 99, GPU: 99}, preemption={"withinClusterQueue": "LowerPriority"}),
]


def within(level, **each):
    [model] = asking([pod("p", **each)], required_topology=level)
    return model


def test_the_assignment_names_the_nodes_that_the_pods_get():
    run = play(
        TEAM, racks(b1_r1=[4, 2], b1_r2=[4, 4]), job("w", "a", 4, like=within("rack", gpus=2))
    )
    nodes = {"individual": {"prefix": "b1-r2-", "roots": ["0", "1"]}}
    assert assignment(run, "w")["topologyAssignment"] == {
        "levels": [HOST],
        "slices": [{"domainCount": 2, "valuesPerLevel": [nodes], "podCounts": {"universal": 2}}],
    }
    assert [run.nodes[f"w-{index}"] for index in range(4)] == ["b1-r2-0"] * 2 + ["b1-r2-1"] * 2


def test_a_request_in_the_workload_alone_binds_its_pods_too():
    pod_sets = [pod_set(count=2, gpus=4) | {"topologyRequest": {"required": "rack"}}]
    run = play(TEAM, racks(b1_r1=[4], b1_r2=[4, 4]), job("w", "a", spec={"podSets": pod_sets}))
    assert by_rack(run, "w") == {"b1-r2": 2}


def test_no_quota_is_taken_while_no_domain_has_room():
    run = play(TEAM, racks(b1_r1=[4], b1_r2=[4]), job("w", "a", 2, like=within("rack", gpus=4)))
    assert waits(run, "w") == (
        "TopologyPlacementFailed",
        "No rack domain has room for 2 pods; the best, b1/r1, has room for 1.",
    )


def pinned(name, host, priority):
    return job(name, "a", priority=priority, gpus=4, nodeSelector={HOST: host})


def test_a_workload_evicts_inside_one_domain_only():
    first = pinned("low", "b1-r1-0", 1), pinned("top", "b1-r1-1", 99)
    second = pinned("mid", "b1-r2-0", 5), pinned("lowest", "b1-r2-1", 0)
    late = at("1m", job("w", "a", 2, priority=9, like=within("rack", gpus=4)))
    run = play(TEAM, racks(b1_r1=[4, 4], b1_r2=[4, 4]), *first, *second, late)
    assert (sorted(evicted(run)), by_rack(run, "w")) == (["lowest-0", "mid-0"], {"b1-r2": 2})


def test_a_group_evicts_inside_one_hyper_node_only():
    hosts = {"b1-r1-0": "low", "b1-r1-1": "high", "b1-r2-0": "mid", "b1-r2-1": "low"}
    old = [queued(h, 1, priority=p, gpus=4, nodeSelector={HOST: h}) for h, p in hosts.items()]
    close = {"networkTopology": {"mode": "hard", "highestTierAllowed": 1}}
    late = at("1m", queued("g", 2, priority="high", spec=close, gpus=4))
    run = play(PRIORITIES, network(b1_r1=[4, 4], b1_r2=[4, 4]), *old, late, shares=PREEMPT)
    assert (sorted(evicted(run)), by_rack(run)) == (["b1-r2-0-0", "b1-r2-1-0"], {"b1-r2": 2})


def test_an_nvlink_workload_waits_for_its_channel_template_and_takes_one_clique():
    claims = [{"name": name, "resourceClaimTemplateName": name} for name in ("gpus", "channel")]
    queues = (
        topology(CLIQUE, HOST),
        flavor(topologyName="default", nodeLabels={"pool": "nvlink"}),
        team("a", {"cpu": 9, "deviceclass/gpu": 8}),
    )
    cliques = clique("a", 8), clique("b", 4, 3), clique("c", 4, 4)
    for each in (each for bodies in cliques for each in bodies if each["kind"] == "Node"):
        each["metadata"]["labels"] |= {"pool": "nvlink", HOST: each["metadata"]["name"]}
    work = template("gpus", way(4)), job("w", "a", 2, like=within(CLIQUE, resourceClaims=claims))
    run = play(CLASSES, *queues, *cliques, *work, at("5m", CHANNEL), until="1m")
    assert "ResourceClaimTemplate channel does not exist" in waits(run, "w")[1]
    assert (admitted(run.until("30m")), running(run)) == ({"w"}, {"w": 2})
    for index in range(2):
        devices = ["channel-0", *(f"gpu-{each}" for each in range(4))]
        assert sorted(held(run)[f"w-{index}"]) == [f"c-{index}/{each}" for each in devices]


def test_a_preferred_level_is_given_up_where_no_domain_has_room():
    [model] = asking([pod("p", 4)], preferred_topology="rack")
    run = play(TEAM, racks(b1_r1=[4], b1_r2=[4, 4], b1_r3=[4]), job("w", "a", 3, like=model))
    assert sorted(by_rack(run, "w").values()) == [1, 2]
