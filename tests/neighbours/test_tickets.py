"""A Workload gets quota only if its pods' rules can be met, and then they are ours to place."""

import pytest

from tests.jobs import objects as jobs
from tests.neighbours.objects import HOST, apart, by_zone, near, of, port, spread, term, zones
from tests.pod_jobs.objects import members
from tests.quota.objects import admitted, flavor, team
from tests.scenario import meta, play, sim

QUEUE = [flavor(), *team("lq", {"cpu": 99, "memory": "1Ti"})]
BY_NAME = {"labelSelector": {"matchLabels": {"job-name": "j"}}, "topologyKey": "zone"}
BY_KEY = {"labelSelector": {}, "matchLabelKeys": ["job-name"], "topologyKey": HOST}


def job(name, pods, rule, app="train", **more):
    body = jobs.job(name, pods, **more)
    template = body["spec"]["template"]
    body["spec"]["template"] = meta(
        template | {"spec": template["spec"] | rule}, labels={"app": app}
    )
    return body


@pytest.mark.parametrize("rule", [port(), apart(term("train", HOST))], ids=["port", "apart"])
def test_of_two_jobs_that_exclude_each_other_one_waits_without_quota(rule):
    run = play(zones(a=[8] * 3), QUEUE, job("j", 2, rule, run="5m"), job("k", 2, rule), until="1m")
    assert len(admitted(run)) == 1
    assert len(set(run.nodes.values())) == len(run.all("Pod")) == 2
    assert {pod["spec"]["schedulerName"] for pod in run.all("Pod").values()} == {"reckon"}
    assert len(jobs.pods_of(run.until("7m"), "k")) == 2


def test_a_job_waits_for_a_pod_that_shuns_its_labels_and_holds_up_no_other():
    guard = sim(of("guard", nodeName="a0", **apart(term("train"))), delete_at="5m")
    run = play(zones(a=[8]), QUEUE, guard, job("j", 1, {}), job("k", 1, {}, "eval"), until="1m")
    assert (len(jobs.pods_of(run, "j")), len(jobs.pods_of(run, "k"))) == (0, 1)
    assert len(jobs.pods_of(run.until("6m"), "j")) == 1


def test_a_job_is_admitted_when_the_pod_that_it_is_drawn_to_arrives():
    there = sim(of("db", nodeName="b0"), at="5m")
    run = play(zones(a=[8], b=[8]), QUEUE, there, job("j", 2, near(term("db"))), until="1m")
    assert not admitted(run)
    assert by_zone(run.until("6m"), "j") == {"b": 2}


def test_labels_that_the_job_controller_will_add_are_foreseen():
    run = play(zones(a=[1, 1], b=[2, 2]), QUEUE, job("j", 3, near(BY_NAME)))
    assert by_zone(run, "j") == {"b": 3}
    run = play(zones(a=[8, 8]), QUEUE, job("j", 2, apart(BY_KEY)), job("k", 2, apart(BY_KEY)))
    assert sorted(run.nodes.values()) == ["a0", "a0", "a1", "a1"]


@pytest.mark.parametrize(
    "selector",
    [
        {"matchLabels": {"job-name": "j", "batch.kubernetes.io/job-completion-index": "0"}},
        {"matchExpressions": [{"key": "batch.kubernetes.io/controller-uid", "operator": "Exists"}]},
    ],
    ids=["its first pod", "any job's pod"],
)
def test_a_job_may_be_drawn_to_itself_by_labels_that_are_not_its_name(selector):
    rule = near({"labelSelector": selector, "topologyKey": "zone"})
    run = play(zones(a=[1, 1], b=[2, 2]), QUEUE, job("j", 3, rule, completionMode="Indexed"))
    assert by_zone(run, "j") == {"b": 3}


def test_a_job_without_rules_gets_no_quota_for_a_node_that_shuns_all_jobs():
    of_any_job = {"matchExpressions": [{"key": "job-name", "operator": "Exists"}]}
    guard = of("guard", nodeName="a0", **apart({"labelSelector": of_any_job, "topologyKey": HOST}))
    run = play(zones(a=[8]), QUEUE, sim(guard, delete_at="5m"), jobs.job(), until="1m")
    assert not admitted(run)
    assert len(jobs.pods_of(run.until("6m"))) == 2


def test_a_job_is_not_taken_for_the_app_that_it_is_named_after():
    there = sim(of("db", "server", nodeName="b0"), at="5m")
    run = play(zones(a=[8], b=[8]), QUEUE, there, job("db", 2, near(term("db"))), until="1m")
    assert not admitted(run)
    assert by_zone(run.until("6m"), "db") == {"b": 2}


def test_pods_take_their_seats_in_an_order_that_keeps_the_spread():
    run = play(zones(a=[4], b=[4], c=[4]), QUEUE, job("j", 12, spread("train")))
    assert by_zone(run, "j") == {"a": 4, "b": 4, "c": 4}


def test_a_group_of_plain_pods_is_drawn_to_its_own_labels():
    pods = members(3, labels={"app": "train"}, spec=near(term("train")))
    assert by_zone(play(zones(a=[1, 1], b=[2, 2]), QUEUE, pods), "") == {"b": 3}
