"""Which cards a container gets, and why it gets none."""

import pytest
import yaml

from reckon.configuration import read_settings
from reckon.connectors.applying.gateway import Stale
from reckon.connectors.applying.vgpu import check_cards
from reckon.events.decisions import Placed
from reckon.events.observations import NodeSeen
from reckon.events.settings import Policy
from reckon.events.values import Labels, Resources
from reckon.events.vgpu import Card
from tests import scenario
from tests.dra.command import reckon
from tests.scenario import sim
from tests.simulated.scenes import manifest
from tests.vgpu.objects import ASSIGNED, CONFIG, assigned, card, container, node, pod

TWO = node("n", card("A"), card("B"))


def play(*objects, vgpu=Policy.PACK, **more):
    return scenario.play(*objects, vgpu=vgpu, **more)


def test_the_bind_carries_the_handshake_and_no_claim_is_written():
    containers = [container("a", number=2, memory=3000, cores=30), container("b", memory=500)]
    run = play(TWO, pod("p", spec={"containers": containers}))
    cards, now = "A,NVIDIA,3000,30:B,NVIDIA,3000,30:;A,NVIDIA,500,0:", run.world.start_ms // 1000
    assert {
        ASSIGNED: cards,
        "volcano.sh/devices-to-allocate": cards,
        "volcano.sh/vgpu-node": "n",
        "volcano.sh/vgpu-time": str(now),
        "volcano.sh/bind-time": str(now),
        "volcano.sh/bind-phase": "allocating",
    }.items() <= run.all("Pod")["p"]["metadata"]["annotations"].items()
    assert not run.all("ResourceClaim")


@pytest.mark.parametrize(
    ("asked", "given"),
    [
        ({}, "A,NVIDIA,999,0:"),
        ({"memory_percentage": 50}, "A,NVIDIA,499,0:"),
        ({"memory_percentage": 10, "memory": 5000}, "A,NVIDIA,99,0:"),
        ({"number": 0}, None),
    ],
)
def test_memory_is_all_of_a_card_or_a_percentage(asked, given):
    run = play(node("n", card("A", 999)), pod("p", **{"number": 1} | asked))
    assert assigned(run) == {"p": given}


@pytest.mark.parametrize(
    ("asked", "fit"),
    [
        ({"memory": 9000}, 2),
        ({"memory": 1, "cores": 60}, 2),
        ({"memory": 1, "number": 2}, 3),
        ({"memory": 1, "number": 3}, 0),
        ({"memory_percentage": 40}, 4),
    ],
)
def test_no_card_is_overcommitted(asked, fit):
    pods = [pod(f"p{n}", **{"number": 1} | asked) for n in range(7)]
    assert len(play(node("n", card("A", slots=3), card("B", slots=9)), pods).nodes) == fit


@pytest.mark.parametrize("cores", [(100, 0), (0, 100)])
def test_all_cores_means_a_card_alone(cores):
    first, second = (pod(f"p{n}", memory=1, cores=n) for n in cores)
    run = play(node("n", card("A")), first, sim(second, at="1m"))
    assert list(run.nodes) == [f"p{cores[0]}"]


@pytest.mark.parametrize(("policy", "cards"), [(Policy.PACK, "AAA"), (Policy.SPREAD, "ABA")])
def test_the_policy_chooses_among_cards(policy, cards):
    run = play(TWO, [pod(f"p{n}", memory=1000) for n in range(3)], vgpu=policy)
    assert "".join(each[0] for _, each in sorted(assigned(run).items())) == cards


@pytest.mark.parametrize(
    "annotations",
    [
        {"volcano.sh/vgpu-use-gpuuuid": 'X"\\, B'},
        {"volcano.sh/vgpu-nouse-gpuuuid": "A", "volcano.sh/vgpu-mode": "hami-core"},
        {"nvidia.com/use-gputype": "a100,h100"},
        {"nvidia.com/nouse-gputype": "t4"},
    ],
)
def test_annotations_select_cards(annotations):
    cards = card("A"), card("B", model="NVIDIA-A100")
    run = play(node("n", *cards), pod("p", annotations, memory=1))
    assert assigned(run) == {"p": "B,NVIDIA,1,0:"}


def test_a_card_is_used_once_it_is_healthy():
    run = play(
        node("n", card("A", healthy="false"), card("B", mode="mig"), ("C", 1, 1, "cut short")),
        sim(node("n", card("A")), at="1h"),
        pod("p", memory=1),
        until="1m",
    )
    assert "unhealthy" in run.why("p")
    assert assigned(run.until("2h")) == {"p": "A,NVIDIA,1,0:"}


def test_a_bound_pod_counts_by_its_annotation_until_it_ends():
    theirs = pod("old", {ASSIGNED: "A,NVIDIA,15000,0:junk:B,,x,y"}, {"nodeName": "n"}, number=1)
    run = play(node("n", card("A")), sim(theirs, run="1h"), pod("p", memory=2000), until="1m")
    assert "too little memory left" in run.why("p")
    assert assigned(run.until("2h"))["p"] == "A,NVIDIA,2000,0:"


def test_a_pod_is_not_bound_to_a_card_that_has_failed_meanwhile():
    [(_, placed)] = play(TWO, pod("p", number=1)).decisions(Placed)
    failed = NodeSeen("uid", "n", Labels(), Resources(), cards=(Card("A", "", 1, 1, False),))
    with pytest.raises(Stale, match="card A"):
        check_cards(failed, placed.placements[0])


def test_a_device_class_without_selectors_gets_no_card():
    anything = manifest("resource.k8s.io/v1", "DeviceClass", "any", spec={})
    anything["spec"]["extendedResourceName"] = scenario.GPU
    assert not play(TWO, anything, scenario.pod("p", gpus=1)).nodes


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (pod("p", {"volcano.sh/vgpu-mode": "mig"}, number=1), "dynamic MIG"),
        (pod("p", {"volcano.sh/vgpu-podgroup-policy": "spread"}, number=1), "podgroup-policy"),
        (pod("p", spec={"initContainers": [container("i", number=1)]}), "init container"),
        (pod("p", cores=10), "without volcano.sh/vgpu-number"),
    ],
)
def test_what_is_not_built_holds_the_pod(body, reason):
    assert reason in play(TWO, body).why("p")


def test_without_the_plugin_the_pod_says_what_to_set():
    assert "deviceshare.VGPUEnable" in play(TWO, pod("p", number=1), vgpu=None).why("p")


def test_the_configuration_names_what_it_does_not_honour(tmp_path, caplog):
    file = tmp_path / "volcano.yaml"
    keys = "SchedulePolicy: spread", "NodeLockEnable: true", "ScheduleWeight: 10"
    file.write_text(CONFIG % ", ".join(f"deviceshare.{key}" for key in keys))
    assert read_settings([str(file)]).vgpu is Policy.SPREAD
    assert [key in caplog.text for key in ("Policy", "NodeLock", "Weight")] == [False, True, True]


def test_simulate_runs_it_and_why_explains(tmp_path):
    config, objects, log = (tmp_path / name for name in ("volcano.yaml", "in.yaml", "log.db"))
    config.write_text(CONFIG % "")
    bodies = [node("n", card("A")), pod("a", number=1), pod("b", number=1)]
    objects.write_text(yaml.safe_dump_all(bodies))
    reckon("simulate", objects, "--config", config, "--log", log)
    assert "vGPU/n/A" in reckon("why", "pod/a", "--log", log)
    assert "1 with too little memory left" in reckon("why", "pod/b", "--log", log)
