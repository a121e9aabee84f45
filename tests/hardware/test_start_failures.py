"""A workload goes elsewhere once its pods have failed to start on a node or a device."""

import pytest

from reckon.projections import start_failures
from reckon.whatif.report import whatif
from tests.devices import scene
from tests.dra.objects import device_class, held, machine, pool, template, user
from tests.failover.test_replicas import tell
from tests.hardware.objects import (
    broken,
    grouped_job,
    hosts,
    queued_job,
    told,
    tries,
    volcano_job,
)
from tests.metrics.test_metrics import Watched
from tests.scenario import node, play, pod, sim, workload
from tests.snapshots.exactness import check_restores

GANGS = pytest.mark.parametrize("gang", [grouped_job, queued_job, volcano_job])


@GANGS
def test_a_node_that_fails_every_pod_does_not_keep_a_gang_from_running(gang):
    run = play(broken(node("a", 8)), node("b", 8), node("c", 8), gang(), until="5m")
    assert (hosts(run), tries(run, "a")) == (["b", "c"], [0])


@GANGS
def test_on_a_full_cluster_it_waits_for_a_sound_node_and_keeps_its_retries(gang):
    other = sim(pod("other", gpus=8, nodeName="c"), run="4m")
    run = play(broken(node("a", 8)), node("b", 8), node("c", 8), other, gang(), until="10m")
    assert (hosts(run), len(tries(run, "a"))) == (["b", "c"], 2)


def test_without_that_the_node_uses_up_the_jobs_retries():
    nodes = [broken(node("a", 8)), node("b", 8), node("c", 8)]
    run = play(nodes, grouped_job(backoffLimit=3), avoid_for_ms=0, until="10m")
    assert (hosts(run), len(tries(run, "a"))) == ([], 4)


def test_why_and_the_pods_condition_name_what_is_avoided():
    run = play(broken(node("a", 8)), node("b", 8), grouped_job(), until="1m")
    [pending] = run.all("Pod").keys() - run.nodes.keys()
    assert "1 avoided after failures to start" in run.why(pending)
    avoids = "It avoids node a until 2026-01-01T00:15:10Z, having failed to start there 2 times."
    assert avoids in told(run, "job/train")
    assert "failed to start on a, so it prefers other nodes" in told(run, "job/train", "00:00:05")
    check_restores(run.store)


def test_the_metrics_name_it_too():
    async def story(run, at):
        replica = Watched(run, "only")
        await at(60)
        m = await replica.scrape()
        assert m("reckon_start_failures", node="a", device="") == 2
        assert m("reckon_avoiding_workloads", node="a") == 1
        assert m("reckon_recovering_gangs") == 1

    alone = pod("-", nodeSelector={"disk": "yes"})
    nodes = (
        broken(node("a", cpu=1, labels={"disk": "yes"})),
        node("b", cpu=1, labels={"disk": "yes"}),
    )
    tell(story, *nodes, *grouped_job(like=alone))


def test_it_is_tried_again_after_a_while_and_one_more_failure_is_then_enough():
    mended = sim(sim(node("a", 8), broken="false"), at="20m")
    run = play(broken(node("a", 8)), mended, workload("Job", pod("-", gpus=8)), until="3h")
    assert (tries(run, "a"), hosts(run, "w")) == ([0, 10, 910, 1810], ["a"])
    check_restores(run.store)


def test_only_the_workload_that_suffered_avoids_the_node():
    typo = workload("Job", sim(pod("-"), run="0s", exit="127"), "typo")
    run = play(node("a"), typo, sim(pod("other"), at="1m"), until="2m")
    assert (tries(run, "a"), hosts(run, "other")) == ([0, 10, 60], ["a"])


def test_a_pod_that_ran_before_it_failed_is_no_failure_to_start():
    crashing = workload("Job", sim(pod("-"), run="1s", exit="1"), backoffLimit=3)
    assert len(tries(play(node("a"), crashing, until="5m"), "a")) == 4


def test_pods_that_fail_together_count_once():
    run = play(broken(node("a", 8)), grouped_job(4, like=pod("-", gpus=1)), until="5s")
    [suspect] = run.state.clusters["default"].start_failures
    assert (suspect.node, suspect.failures) == ("a", 1)


@pytest.mark.parametrize(("others_start", "suspects"), [("0s", ["b"]), ("1d", [])])
def test_a_stuck_pod_counts_against_its_node_only_if_others_of_its_gang_run(others_start, suspects):
    members = [pod(f"train-{index}", gpus=8, group="train") for index in range(2)]
    pods = sim(members[0], start=others_start), sim(members[1], start="1d", delete_at="6m")
    run = play(node("a", 8), node("b", 8), grouped_job()[0], *pods, until="7m")
    assert [each.node for each in run.state.clusters["default"].start_failures] == suspects


def one_device_job():
    return [device_class(), template("one"), workload("Job", user("-", template="one"))]


def test_a_failing_device_is_avoided_and_the_rest_of_its_node_is_not():
    sick, sound = (pool([each], node="a", name=each["name"], slices=2) for each in scene.gpus(2))
    run = play(node("a"), broken(sick), sound, one_device_job(), until="5m")
    assert (list(held(run).values()), len(tries(run, "a"))) == ([["a/gpu-1"]], 3)
    assert f"It avoids device {scene.DRIVER}/a/gpu-0 until" in told(run, "job/w")
    check_restores(run.store)


def test_a_node_is_avoided_once_no_one_device_explains_its_failures():
    host, devices = machine("a", 8)
    run = play(broken(host), devices, one_device_job(), until="10m")
    assert len(tries(run, "a")) == 3
    assert "It avoids node a until" in told(run, "job/w")


def test_what_is_remembered_is_bounded_and_in_the_end_forgotten(monkeypatch):
    monkeypatch.setattr(start_failures, "MOST_WORKLOADS", 3)
    monkeypatch.setattr(start_failures, "MOST_SUSPECTS", 2)
    jobs = [sim(workload("Job", pod("-"), f"j{n}", backoffLimit=2), at=f"{n}m") for n in range(5)]
    run = play(sim(broken(node("a")), copies="4"), jobs, sim(pod("late"), at="2h"), until="5m")
    assert max(map(len, run.state.clusters["default"].start_failures.suspects.values())) == 2
    assert len(run.state.clusters["default"].start_failures.suspects) == 3
    assert run.until("3h").state.clusters["default"].start_failures.suspects == {}


def test_whatif_replays_failures_to_start():
    run = play(broken(node("a", 8)), node("b", 8), node("c", 8), grouped_job(), until="5m")
    assert whatif(run.store).match.first_difference == ""
