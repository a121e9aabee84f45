"""Where `least-waste` puts a pod, once it has seen what pods ask for."""

import pytest

from reckon.events.settings import Fill, ResourceFill, Scoring, Strategy
from tests.commands.test_why_facts import ask
from tests.devices import scene
from tests.dra.objects import device_class, held, machine, pool, template, user
from tests.scenario import GPU, gang, node, play, pod, sim


def later(body, minutes=1):
    return sim(body, at=f"{minutes}m")


def with_limits(body, limits):
    body["spec"]["containers"][0]["resources"]["limits"] |= limits
    return body


def one_gpu_in_use(**settings):
    """`tight` has just the CPU for its last GPU, and `roomy` has plenty."""
    nodes = node("tight", 2, cpu=16), node("roomy", 2, cpu=64)
    first = pod("first", gpus=1, cpu=8, nodeName="tight")
    return play(*nodes, first, later(pod("plain", cpu=8)), **settings)


@pytest.mark.parametrize(
    ("strategy", "expected"),
    [(Strategy.LEAST_WASTE, "roomy"), (Strategy.BEST_FIT, "tight"), (Strategy.PACK, "tight")],
)
def test_a_pod_without_gpus_leaves_each_gpu_the_cpu_that_goes_with_it(strategy, expected):
    assert one_gpu_in_use(placement=strategy).nodes["plain"] == expected


def test_why_says_what_the_runner_up_would_have_wasted():
    told = str(ask(one_gpu_in_use(), "pod/plain"))
    assert "by the least-waste policy" in told
    assert "tight, by leaving more that pods like the recent ones could use" in told
    assert "it costs 0.000 of a device there, against 1.000" in told


def test_volcanos_binpack_goes_first():
    binpack = Scoring(fills=(Fill(1, (ResourceFill("cpu"),)),))
    assert one_gpu_in_use(scoring=binpack).nodes["plain"] == "tight"


def test_a_pods_preference_goes_first():
    name = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["tight"]}]}
    wish = {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 1, "preference": name}]}
    run = play(
        node("tight", 1, cpu=8),
        node("roomy", 2),
        pod("first", gpus=1, cpu=8, nodeName="roomy"),
        later(pod("plain", cpu=8, affinity={"nodeAffinity": wish})),
    )
    assert run.nodes["plain"] == "tight"


def test_a_gang_moves_on_before_it_strands_a_gpu():
    nodes = node("a", 2, cpu=24), node("b", 2, cpu=32)
    first = pod("first", gpus=1, cpu=8, nodeName="a")
    run = play(*nodes, first, gang("g", 4, cpu=4, script={"at": "1m"}))
    assert [run.nodes[f"g-{n}"] for n in range(4)] == ["a", "a", "b", "b"]


@pytest.mark.parametrize(
    "small", [{"gpus": 1, "cpu": 16}, {"cpu": 4}], ids=["hungry", "without GPUs"]
)
def test_whole_nodes_stay_free_where_every_pod_causes_a_shortage(small):
    nodes = [node(name, 8, cpu=96) for name in "abc"]
    first = pod("first", gpus=1, cpu=16, nodeName="a")
    others = (later(pod(f"small-{n}", **small)) for n in range(4))
    run = play(*nodes, first, *others, gang("large", 2, gpus=8, cpu=96, script={"at": "2m"}))
    assert {run.nodes.get("large-0"), run.nodes.get("large-1")} == {"b", "c"}


def test_the_only_nodes_that_large_pods_fit_on_are_kept_for_them():
    nodes = [node("fat", 2, cpu=64), node("fat-too", 2, cpu=64), node("lean", 8, cpu=32)]
    large = pod("large", gpus=2, cpu=48, nodeName="fat-too")
    run = play(*nodes, large, later(pod("small", gpus=1)), later(pod("next", gpus=2, cpu=48), 2))
    assert (run.nodes["small"], run.nodes["next"]) == ("lean", "fat")


def test_no_cpu_is_kept_for_what_nodes_have_plenty_of():
    nodes = [node(name, cpu=16, allocatable={"example.com/vf": 50}) for name in "ab"]
    first = with_limits(pod("first", nodeName="a"), {"example.com/vf": 1})
    run = play(*nodes, first, *(later(pod(f"p{n}", cpu=4), n) for n in (1, 2, 3)))
    assert set(run.nodes.values()) == {"a"}


def test_a_pod_counts_for_its_gpus_and_not_for_its_nic():
    host = node("a", 8, allocatable={"rdma/hca": 63})
    run = play(host, with_limits(pod("p", gpus=1), {"rdma/hca": 2}))
    (cluster,) = run.state.clusters.values()
    assert [each.habit.kind for each in cluster.mix.learned.habits] == [GPU]


def sharers(*shares):
    """They come a minute apart, and are named in order."""
    templates = [template(f"t{n}", scene.way(takes={"memory": n})) for n in set(shares)]
    pods = [later(user(f"p{at}", template=f"t{n}"), at + 1) for at, n in enumerate(shares)]
    return [device_class(), *templates, *pods]


@pytest.mark.parametrize("layout", [{"a": 2}, {"a": 1, "b": 1}], ids=["device", "node"])
@pytest.mark.parametrize(("strategy", "beside"), [("least-waste", "p1"), ("best-fit", "p0")])
def test_a_share_goes_where_it_leaves_a_rest_that_the_usual_share_fits(layout, strategy, beside):
    """Of rests of 40 and 59, a share of 19 should take from the 59: then 40 fits in both."""
    whole = {"memory": 100}
    machines = [machine(name, gpus, shares=whole) for name, gpus in layout.items()]
    busy = {"busy": "true"}
    machines += [node("busy", cpu=8, labels=busy), pool(scene.gpus(4, shares=whole), node="busy")]
    usual = [user(f"usual-{n}", template="usual", nodeSelector=busy) for n in range(8)]
    share = template("usual", scene.way(takes={"memory": 40}))
    run = play(*machines, share, usual, sharers(60, 41, 19), placement=Strategy(strategy))
    assert held(run)["p0"] != held(run)["p1"]
    assert held(run)["p2"] == held(run)[beside]


def test_partitions_fill_one_card_before_they_break_into_the_next():
    cards = scene.mig_node(1)["spec"]
    slices = [pool(cards["devices"], node=name) for name in "ab"]
    for each in slices:
        each["spec"]["sharedCounters"] = cards["sharedCounters"]
    small = [later(user(f"p{n}", template="small"), n + 1) for n in range(7)]
    run = play(
        node("a"),
        node("b"),
        slices,
        device_class(),
        template("small", scene.mig(1, 1)),
        template("whole", scene.mig(1, 7)),
        small,
        later(user("whole", template="whole"), 9),
    )
    assert run.nodes == {f"p{n}": "a" for n in range(7)} | {"whole": "b"}
