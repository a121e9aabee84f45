import pytest

from reckon.events.settings import Strategy
from tests.scenario import meta, node, play, pod, priority_class, sim
from tests.simulated.scenes import manifest

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


def requiring(*terms):
    return {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": list(terms)}}}


def term(key, operator, *values):
    return {"matchExpressions": [{"key": key, "operator": operator, "values": list(values)}]}


def test_small_pods_are_packed_so_that_a_whole_node_stays_free():
    small = [pod(f"small-{n}", gpus=2) for n in range(4)]
    run = play(node("a", 8), node("b", 8), small, sim(pod("whole", gpus=8), at="1m"))
    assert run.nodes == {f"small-{n}": "a" for n in range(4)} | {"whole": "b"}


def test_spreading_is_an_option():
    run = play(node("a"), node("b"), pod("p"), pod("q"), placement=Strategy.SPREAD)
    assert run.nodes == {"p": "a", "q": "b"}


def test_a_pod_without_gpus_keeps_off_gpu_nodes_while_it_can():
    run = play(node("a", 8, cpu=8), node("b", cpu=10), pod("p", cpu=8), pod("q", cpu=8))
    assert run.nodes == {"p": "b", "q": "a"}


@pytest.mark.parametrize(
    ("affinity", "expected"),
    [
        (requiring(term("zone", "In", "west")), "b"),
        (requiring(term("zone", "NotIn", "east", "west")), "c"),
        (requiring(term("cores", "Exists")), "b"),
        (requiring(term("zone", "DoesNotExist")), "c"),
        (requiring(term("cores", "Gt", "9")), "c"),
        (requiring(term("cores", "Lt", "9")), "b"),
        (requiring(term("zone", "In", "north"), term("zone", "In", "west")), "b"),
        (requiring({"matchFields": term("metadata.name", "In", "c")["matchExpressions"]}), "c"),
        (requiring({}), None),
        (
            {"nodeAffinity": {PREFERRED: [{"weight": 1, "preference": term("cores", "Gt", "9")}]}},
            "c",
        ),
    ],
)
def test_node_affinity(affinity, expected):
    run = play(
        node("a", labels={"zone": "east"}),
        node("b", labels={"zone": "west", "cores": "8"}),
        node("c", labels={"cores": "10"}),
        pod("p", affinity=affinity),
    )
    assert run.nodes.get("p") == expected


@pytest.mark.parametrize(
    ("toleration", "placed"),
    [
        ({"key": "team", "value": "vision"}, True),
        ({"key": "team", "value": "speech"}, False),
        ({"key": "team", "operator": "Exists"}, True),
        ({"key": "team", "operator": "Exists", "effect": "NoExecute"}, False),
        ({"operator": "Exists"}, True),
    ],
)
def test_tolerations(toleration, placed):
    taint = {"key": "team", "value": "vision", "effect": "NoSchedule"}
    run = play(node("a", taints=[taint]), pod("p", tolerations=[toleration]))
    assert ("p" in run.nodes) == placed


def test_a_soft_taint_is_a_last_resort():
    soft = node("a", cpu=1, taints=[{"key": "spot", "effect": "PreferNoSchedule"}])
    assert play(soft, node("b", cpu=1), pod("p"), pod("q")).nodes == {"p": "b", "q": "a"}


def test_a_pending_pod_is_told_what_rules_out_each_node():
    pool = {"pool": "train"}
    run = play(
        node("elsewhere", 8),
        node("cordoned", 8, labels=pool, unschedulable=True),
        node("tainted", 8, labels=pool, taints=[{"key": "repair", "effect": "NoExecute"}]),
        node("small", 2, labels=pool),
        pod("p", gpus=4, nodeSelector=pool),
    )
    assert run.condition("p")["reason"] == "Unschedulable"
    assert run.why("p") == (
        "0/4 nodes are available: 1 Insufficient nvidia.com/gpu, 1 cordoned, 1 not matching its"
        " node selector pool=train, 1 with the untolerated taint repair:NoExecute."
    )
    [event] = run.events("p")
    assert (event["reason"], event["message"]) == ("FailedScheduling", run.why("p"))


def test_uncordoning_a_node_wakes_the_pods_that_wait():
    cordoned = play(
        node("a", unschedulable=True),
        sim(node("a", unschedulable=False), at="1m"),
        pod("p"),
        until="30s",
    )
    assert cordoned.nodes == {}
    assert cordoned.until("2m").nodes == {"p": "a"}


def test_a_gated_pod_is_left_alone_until_its_gate_goes():
    gated = pod("p", schedulingGates=[{"name": "example.com/hold"}])
    run = play(node("a"), gated, sim(pod("p", schedulingGates=[]), at="1m"), until="30s")
    assert run.condition("p")["reason"] == "SchedulingGated"
    assert run.until("2m").nodes == {"p": "a"}


def test_another_schedulers_pod_is_not_touched_but_counts_once_bound():
    run = play(
        node("a", 8),
        pod("theirs", gpus=6, schedulerName="other", nodeName="a"),
        pod("unbound", schedulerName="other"),
        pod("ours", gpus=4),
    )
    assert run.nodes == {"theirs": "a"}
    assert run.condition("unbound") is None


def test_a_terminating_pod_keeps_its_room_and_a_finished_one_does_not():
    leaving = sim(pod("leaving", gpus=8), delete_at="1m", grace="5m")
    run = play(node("a", 8), leaving, sim(pod("next", gpus=8), at="2m", run="1m"), until="5m")
    assert "next" not in run.nodes
    run = play(node("a", 8), sim(pod("done", gpus=8), run="1m"), pod("next", gpus=8))
    assert run.nodes == {"done": "a", "next": "a"}


def test_a_node_takes_no_more_than_its_count_of_pods():
    run = play(node("a", allocatable={"pods": 2}), [pod(f"p-{n}") for n in range(3)])
    assert list(run.nodes) == ["p-0", "p-1"]
    assert "1 with too many pods" in run.why("p-2")


def test_freed_room_goes_to_the_highest_priority_then_the_oldest():
    run = play(
        priority_class("high", 100),
        node("a", 8),
        sim(pod("first", gpus=8), run="10m"),
        sim(pod("z-old", gpus=4), at="1m"),
        sim(pod("a-new", gpus=4), at="2m"),
        sim(pod("urgent", gpus=4, priorityClassName="high"), at="3m"),
    )
    assert set(run.nodes) == {"first", "urgent", "z-old"}


def test_absurd_amounts_neither_fit_nor_overflow():
    vast = node("a", allocatable={"ephemeral-storage": "7Ei"})
    run = play(vast, pod("huge", cpu="9e30"), pod("fine"))
    assert run.nodes == {"fine": "a"}


ANTI = {"labelSelector": {"matchLabels": {"app": "db"}}, "topologyKey": "zone"}
SPREAD = {"maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": "DoNotSchedule"}


def test_a_hard_constraint_that_is_not_built_is_never_ignored():
    shared = {"volcano.sh/gpu-memory": 1}
    spec = {"containers": [{"name": "c", "image": "i", "resources": {"limits": shared}}]}
    run = play(node("a", labels={"zone": "east"}), pod("p", **spec), pod("q"))
    assert run.nodes == {"q": "a"}
    assert run.condition("p")["reason"] == "Unsupported"
    assert "a share of a GPU" in run.why("p")


def test_soft_constraints_and_plain_volumes_hold_nothing_up():
    soft = pod(
        "p",
        topologySpreadConstraints=[SPREAD | {"whenUnsatisfiable": "ScheduleAnyway"}],
        affinity={"podAntiAffinity": {PREFERRED: [{"weight": 1, "podAffinityTerm": ANTI}]}},
        volumes=[{"name": "scratch", "emptyDir": {}}],
    )
    assert play(node("a"), soft).nodes == {"p": "a"}


def test_a_running_pods_anti_affinity_keeps_newcomers_out_of_its_zone_until_it_goes():
    guard = pod("guard", nodeName="a", affinity={"podAntiAffinity": {REQUIRED: [ANTI]}})
    run = play(
        node("a", labels={"zone": "east"}),
        node("b", labels={"zone": "east"}),
        node("c", cpu=1, labels={"zone": "west"}),
        sim(guard, delete_at="5m"),
        [meta(pod(name), labels={"app": "db"}) for name in ("db-0", "db-1")],
        until="1m",
    )
    assert run.nodes == {"guard": "a", "db-0": "c"}
    assert "2 node(s) didn't satisfy existing pods anti-affinity rules" in run.why("db-1")
    assert run.until("6m").nodes["db-1"] == "a"


def test_anti_affinity_reaches_only_the_namespaces_that_it_selects():
    scoped = ANTI | {"namespaceSelector": {"matchLabels": {"tier": "prod"}}}
    run = play(
        node("a", labels={"zone": "east"}),
        meta(manifest("v1", "Namespace", "prod"), labels={"tier": "prod"}),
        pod("guard", nodeName="a", affinity={"podAntiAffinity": {REQUIRED: [scoped]}}),
        meta(pod("inside"), namespace="prod", labels={"app": "db"}),
        meta(pod("outside"), namespace="test", labels={"app": "db"}),
    )
    assert set(run.nodes) == {"guard", "outside"}
