"""Several simulated clusters on one clock and one log, before any job is sent anywhere."""

from reckon.connectors.applying.gateway import URGENT_REQUESTS
from tests.scenario import HUB, gang, meta, node, play, pod, sim, stage, within, workload
from tests.simulated.scenes import manifest

CLUSTER = "reckon.dev/sim-cluster"


def test_work_submitted_to_a_member_runs_there():
    run = play(
        within("east", node("n", gpus=2), gang("train", 2, gpus=1)),
        within("west", node("n", gpus=8), pod("serve", gpus=1)),
    )

    assert run.running() == {"east": ["train-0", "train-1"], "west": ["serve"]}
    uids = {run.all("Node", name)["n"]["metadata"]["uid"] for name in ("east", "west")}
    assert len(uids) == 2


def test_the_output_says_where_each_object_lives_and_can_be_played_again():
    run = play(node("home"), within("east", node("n"), pod("p")))

    objects = [each for each in run.world.objects() if each["kind"] in ("Node", "Pod")]
    where = {
        o["metadata"]["name"]: o["metadata"].get("annotations", {}).get(CLUSTER) for o in objects
    }
    assert where == {"home": None, "n": "east", "p": "east"}
    assert play(run.world.objects()).running() == {"east": ["p"]}


def test_members_have_the_hubs_namespaces_unless_one_of_them_declares_it():
    work = [meta(pod("p"), namespace=name) for name in ("common", "special")]
    special = manifest("v1", "Namespace", "special")

    run = play(work, within("east", node("n"), special), within("west", node("n")))

    assert set(run.all("Namespace", "east")) == {"default", "common", "special"}
    assert set(run.all("Namespace", "west")) == {"default", "common"}


def test_a_member_that_cannot_be_reached_holds_up_nobody_else():
    late = sim(pod("late"), at="2m")
    run = stage(node("n"), late, within("east", node("n"), late), within("west", node("n"), late))
    run.cut_off("east", at="1m").bring_back("east", at="5m")

    assert run.until("4m").running() == {HUB: ["late"], "west": ["late"]}
    assert run.until("6m").running() == {HUB: ["late"], "east": ["late"], "west": ["late"]}


def test_without_the_scheduler_nothing_starts_and_nothing_stops():
    run = stage(within("east", node("n"), pod("early"), sim(pod("late"), at="2m")))
    run.kill(HUB, at="1m").start(HUB, at="1h")

    assert run.until("59m").running() == {"east": ["early"]}
    assert run.until("2h").running() == {"east": ["early", "late"]}


def test_a_connector_that_is_killed_in_mid_gang_completes_it():
    size = URGENT_REQUESTS + 20  # Some binds have yet to be sent.
    run = stage(within("east", node("a"), node("b"), gang("train", size, cpu=0)))
    run.kill("east", when=("east", lambda write: "nodeName" in write.latest.get("spec", {})))
    run.start("east", at="1m")

    assert 0 < len(run.until("30s").running()["east"]) < size
    assert len(run.until("2m").running()["east"]) == size


def test_while_the_hubs_api_server_is_down_a_member_schedules_its_own_work():
    sent = workload("Job", pod("p"), name="sent")
    run = stage(sent, within("east", node("n"), sim(pod("own"), at="70s")))

    running = run.cut_off(HUB, at="1m").until("80s").running()

    assert [name.partition("-")[0] for name in running["east"]] == ["own", "sent"]
