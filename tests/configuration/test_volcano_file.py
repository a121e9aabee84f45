"""Volcano's scheduler configuration: what it sets, what is said not to be, and where pods land."""

import pytest

from reckon.connectors.input_error import InputError
from reckon.events.settings import Division, Shares
from tests.scenario import GPU, gang, node, play, pod

OWN = "apiVersion: reckon.dev/v1alpha1\nkind: Configuration\n"
RULES = "gang, predicates, nodegroup, network-topology-aware, conformance, pdb, cdp"


def conf(*plugins, actions="enqueue"):
    """One plugin on each line, from line 4. Those that are always on follow in a second tier."""
    entries = "".join(f"  - {{name: {each}}}\n" for each in plugins) or "    []\n"
    given = {each.partition(",")[0] for each in plugins}
    rest = ", ".join(f"{{name: {name}}}" for name in RULES.split(", ") if name not in given)
    head = f"actions: allocate, backfill, {actions}\ntiers:\n- plugins:\n"
    return f"{head}{entries}- plugins: [{rest}]\n"


STOCK = """\
actions: "enqueue, allocate, backfill"
tiers:
- plugins: [{name: priority}, {name: gang, enablePreemptable: false}, {name: conformance}]
- plugins: [{name: overcommit}, {name: drf, enablePreemptable: false}, {name: predicates},
            {name: proportion}, {name: nodeorder}, {name: binpack}]
"""


def test_the_stock_configuration_evicts_nobody(load):
    settings, warnings = load(STOCK)
    assert settings.shares == Shares(overcommit_percent=120)
    assert warnings == [
        "1.yaml:2: leaving out nodegroup, network-topology-aware is not honoured:"
        " those rules always hold"
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (conf(), {"division": Division.NONE, "overcommit_percent": None}),
        (conf(), {"order_by_priority": False, "order_by_share": False}),
        (conf("capacity, enableHierarchy: true"), {"division": "as-stated", "reclaim": False}),
        (conf("proportion", actions="gangreclaim"), {"division": "by-weight", "reclaim": True}),
        (conf("priority", "drf", actions="preempt"), {"preempt_by_share": True}),
        (
            conf("priority", "drf, enablePreemptable: false", actions="gangpreempt"),
            {"preempt_by_priority": True, "preempt_by_share": False},
        ),
        (conf("priority, enableJobOrder: false"), {"order_by_priority": False}),
        (conf("overcommit, arguments: {overcommit-factor: 1.15}"), {"overcommit_percent": 115}),
        (conf("overcommit", actions="allocate"), {"overcommit_percent": None}),
        (conf("resourcequota"), {"namespace_quotas": True}),
        (conf("nodegroup"), {"strict_node_groups": True}),
        (conf("nodegroup, arguments: {strict: 'false'}"), {"strict_node_groups": False}),
        (conf("sla, arguments: {sla-waiting-time: 1h2m}"), {"patience_ms": 3_720_000}),
    ],
)
def test_plugins_and_actions_become_policies(load, text, expected):
    settings, warnings = load(text)
    assert ({key: getattr(settings.shares, key) for key in expected}, warnings) == (expected, [])


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        (conf("numa-aware, arguments: {a: 1}"), "4: plugin numa-aware is not honoured"),
        (conf("gang, enableJobReady: false"), "4: plugin gang: enableJobReady is not honoured"),
        (conf("drf, enabledPreemptable: false"), "4: plugin drf: enabledPreemptable is not"),
        (conf("drf, enableHierarchy: true"), "4: plugin drf: enableHierarchy is not honoured"),
        (conf("capacity, enableHierarchy: false"), "4: plugin capacity: enableHierarchy is not"),
        (conf("proportion", "capacity"), "5: plugin capacity is not honoured: it conflicts"),
        (conf("drf", "priority"), "4: drf before priority is not honoured"),
        (conf("binpack, arguments: {binpack.gpu: 2}"), "4: plugin binpack: binpack.gpu is not"),
        (
            conf("predicates, arguments: {predicate.NodeAffinityEnable: false}"),
            "4: plugin predicates: predicate.NodeAffinityEnable is not honoured",
        ),
        (conf(actions="reclaim"), "1: reclaiming is not honoured without proportion or capacity"),
        (
            conf() + "configurations: [{name: preempt, arguments: {maxDomains: 2}}]",
            "6: action preempt: maxDomains is not honoured",
        ),
    ],
)
def test_what_is_not_honoured_is_named_once(load, text, warning):
    (said,) = load(text)[1]
    assert said.startswith(f"1.yaml:{warning}")


@pytest.mark.parametrize(
    ("text", "error"),
    [
        (conf(actions="elect"), "1: actions: 'elect' is not one of enqueue, allocate"),
        ("tiers: []", "1: actions: required, but missing"),
        ("actions: allocate\ntiers: [gang]", "2: tiers[0]: expected `object`"),
        (conf("gang, enableJobReady: maybe"), "4: tiers[0].plugins[0].enableJobReady: expected tr"),
        (conf("binpack, arguments: {binpack.weight: -1}"), "4: tiers[0].plugins[0].arguments["),
        (conf("sla, arguments: {sla-waiting-time: 5}"), "4: tiers[0].plugins[0].arguments[sla"),
        (conf("proportion", "drf, enableHierarchy: true"), "5: tiers[0].plugins[1].enableHier"),
    ],
)
def test_a_wrong_value_gets_file_line_and_cause(load, text, error):
    with pytest.raises(InputError) as refusal:
        load(text)
    assert str(refusal.value).startswith(f"1.yaml:{error}")


def test_files_override_each_other_only_in_what_they_cover(load):
    first = OWN + "reserveAfter: 1h\nminRunTime: 1m\npreempt: true\n"
    settings, _ = load(first, STOCK, OWN + "reclaim: true\nplacement: spread\n")
    expected = Shares(overcommit_percent=120, reclaim=True, patience_ms=3_600_000)
    assert (settings.shares, settings.min_run_ms, settings.scoring) == (expected, 60_000, None)


def strategy(arguments):
    return f"resource-strategy-fit, arguments: {{{arguments}}}"


@pytest.mark.parametrize(
    ("plugin", "chosen"),
    [
        ("nodeorder", "idle"),
        ("nodeorder, arguments: {leastrequested.weight: 0, mostrequested.weight: 5}", "cpu-busy"),
        ("binpack", "cpu-busy"),
        (f"binpack, arguments: {{binpack.resources: {GPU}, binpack.cpu: 0}}", "gpu-busy"),
        (strategy(""), "idle"),
        (strategy("resources: {nvidia.com/*: {type: MostAllocated}}"), "gpu-busy"),
        (strategy(f"resources: {{nvidia.com/*: {{type: MostAllocated}}, {GPU}: {{}}}}"), "idle"),
    ],
)
def test_scoring_plugins_choose_the_node(load, plugin, chosen):
    nodes = [node(name, 8) for name in ("cpu-busy", "gpu-busy", "idle")]
    running = [pod("a", 1, cpu=40, nodeName="cpu-busy"), pod("b", 2, cpu=4, nodeName="gpu-busy")]
    run = play(nodes, running, pod("new", 1), scoring=load(conf(plugin))[0].scoring)
    assert run.nodes["new"] == chosen


def test_a_scarce_resource_keeps_other_pods_off_its_nodes(load):
    nodes = [node("gpu", 8, cpu=640), node("plain")]
    sra = f"sra: {{enable: true, resources: {GPU}, weight: 10}}"
    scorings = [load(conf(strategy(each)))[0].scoring for each in ("", sra)]
    assert [play(nodes, pod("p", cpu=8), scoring=s).nodes["p"] for s in scorings] == [
        "gpu",
        "plain",
    ]


def test_weights_decide_between_a_preference_and_a_soft_taint(load):
    taints = [{"key": "old", "effect": "PreferNoSchedule"}]
    nodes = [node("liked", labels={"fast": "yes"}, taints=taints), node("clean")]
    term = {"matchExpressions": [{"key": "fast", "operator": "Exists"}]}
    liking = {
        "preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 100, "preference": term}]
    }
    fussy = pod("p", affinity={"nodeAffinity": liking})
    plugins = "nodeorder", "nodeorder, arguments: {nodeaffinity.weight: 4}"
    scorings = [load(conf(each))[0].scoring for each in plugins]
    assert [play(nodes, fussy, scoring=s).nodes["p"] for s in scorings] == ["clean", "liked"]


def test_balance_prefers_the_node_whose_resources_run_out_together(load):
    nodes = [node("lopsided", allocatable={"memory": "2Ti"}), node("even", cpu=128)]
    hungry = pod("p")
    hungry["spec"]["containers"][0]["resources"]["limits"] = {"cpu": 64, "memory": "128Gi"}
    scoring = load(conf("nodeorder, arguments: {leastrequested.weight: 0}"))[0].scoring
    assert [play(nodes, hungry, scoring=s).nodes["p"] for s in (None, scoring)] == [
        "lopsided",
        "even",
    ]


def test_a_gang_is_spread_pod_by_pod(load):
    run = play(
        node("a"), node("b"), gang("g", 4, cpu=8), scoring=load(conf("nodeorder"))[0].scoring
    )
    assert sorted(run.nodes.values()) == ["a", "a", "b", "b"]


def test_rules_about_other_pods_have_their_weights_and_switches(load):
    weights = "nodeorder, arguments: {podaffinity.weight: 7}"
    switches = "predicate.NodePortsEnable: false, predicate.PodAffinityEnable: true"
    settings, warnings = load(conf(weights, f"predicates, arguments: {{{switches}}}"))
    assert (settings.scoring.company, settings.scoring.spread) == (7, 2)
    assert (settings.waived, warnings) == (("ports",), [])
