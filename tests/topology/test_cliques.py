"""Multi-node NVLink: a gang in one clique, with DRA GPUs and one channel device on each node."""

from tests.devices.scene import DRIVER, device, gpus, way
from tests.dra.objects import claim, device_class, held, pool, slow_machine, template, traces, user
from tests.scenario import GPU, gang, group, meta, node, play, pod, sim
from tests.topology.objects import asking, by_rack

CLIQUE = "nvidia.com/gpu.clique"
CHANNELS = "compute-domain.nvidia.com"
CLASSES = [
    device_class("gpu", f"device.driver == '{DRIVER}'", extendedResourceName=GPU),
    device_class("channel", f"device.driver == '{CHANNELS}'"),
]
CHANNEL = template("channel", way(of="channel"))


def clique(name, *counts):
    found = []
    for index, count in enumerate(counts):
        host = f"{name}-{index}"
        found += [node(host, labels={CLIQUE: name}), pool(gpus(count), node=host)]
        found.append(pool([device("channel-0")], node=host, driver=CHANNELS))
    return found


def trainers(size, each=4):
    claims = [{"name": name, "resourceClaimTemplateName": name} for name in ("gpus", "channel")]
    members = gang("g", size, resourceClaims=claims)
    return [template("gpus", way(each)), *asking(members, required_topology=CLIQUE)]


def test_the_gang_waits_for_its_channel_template_and_then_takes_one_clique():
    cliques = clique("a", 4, 4, 3), clique("b", 4, 4, 4), clique("c", 4, 4, 4, 4)
    run = play(CLASSES, *cliques, trainers(3), sim(CHANNEL, at="5m"), until="1m")
    assert (run.nodes, traces(run)) == ({}, [])
    assert "ResourceClaimTemplate channel" in run.why("g-0")
    assert run.until("30m").nodes == {f"g-{index}": f"b-{index}" for index in range(3)}
    for name, host in run.nodes.items():
        devices = ["channel-0", *(f"gpu-{index}" for index in range(4))]
        assert sorted(held(run)[name]) == [f"{host}/{each}" for each in devices]


def test_one_channel_means_one_pod_on_a_node_however_many_gpus_are_free():
    run = play(CLASSES, clique("a", *[4] * 6), clique("b", 8, 8), CHANNEL, trainers(8, each=1))
    assert (run.nodes, traces(run)) == ({}, [])
    assert run.condition("g-0")["reason"] == "Unschedulable"
    assert run.why("g-0") == f"No {CLIQUE} domain has room for 8 pods; the best, a, has room for 6."


def test_devices_count_in_the_ranking_so_one_clique_among_many_is_found():
    small = [each for index in range(30) for each in clique(f"a{index}", 1)]
    members = asking(gang("g", 2, gpus=1), required_topology=CLIQUE)
    assert by_rack(play(CLASSES, small, clique("z", 2), members)) == {"z": 2}


def test_a_clique_that_only_seems_to_fit_is_passed_over():
    halves = [device(f"gpu-{i}", uses={"card": {"memory": 1}}) for i in range(2)]
    counters = pool([], {"card": {"memory": 1}}, node="a-0", name="counters", slices=2)
    seeming = [node("a-0", labels={CLIQUE: "a"}), counters, pool(halves, node="a-0", slices=2)]
    members = asking(gang("g", 2, gpus=1), required_topology=CLIQUE)
    run = play(
        CLASSES, seeming, [sim(each, at="5m") for each in clique("b", 3)], members, until="1m"
    )
    assert run.why("g-0").endswith("the best, a, has room for 1.")
    assert by_rack(run.until("6m")) == {"b": 2}


def test_a_claim_that_is_already_allocated_decides_the_clique():
    cliques = [each for index in range(20) for each in clique(f"a{index:02}", 1)]
    first = user("first", "c", nodeSelector={CLIQUE: "a15"})
    members = [user("g-0", "c", group="g"), pod("g-1", group="g")]
    later = [sim(each, at="1m") for each in asking(members, required_topology=CLIQUE)]
    assert by_rack(play(CLASSES, cliques, claim("c"), first, group("g", 2), later)) == {"a15": 2}


def test_a_gang_leaves_the_clique_whose_devices_failed_to_bind():
    host, published = slow_machine("a-0", 2, outcome="failed")
    failing = [meta(host, labels={CLIQUE: "a"}), published]
    members = asking(gang("g", 2, gpus=1), required_topology=CLIQUE)
    assert by_rack(play(CLASSES, failing, clique("b", 4), members, until="10m")) == {"b": 2}
