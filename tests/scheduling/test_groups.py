"""A PodGroup's life as an operator sees it: admission, phases, and the groups that pods get."""

import pytest

from reckon.events.decisions import Reported
from tests.scenario import GPU, GROUP_NAME, gang, group, meta, node, play, pod, sim, workload

MINIMUM = "scheduling.volcano.sh/group-min-member"


def asking(name, gpus):
    return group(name, 1, minResources={GPU: gpus})


def test_a_group_is_admitted_before_it_has_pods():
    assert play(group("g", 4)).status("g")["phase"] == "Inqueue"


def test_a_group_with_an_empty_spec_is_admitted_and_its_pods_go_one_by_one():
    run = play(node("a", cpu=1), group("g", None), pod("p", group="g"), pod("q", group="g"))
    assert (run.nodes, run.status("g")["phase"]) == ({"p": "a"}, "Running")


def test_minimum_resources_are_set_aside_until_their_group_goes():
    run = play(
        node("a", 8), sim(asking("first", 6), delete_at="5m"), asking("second", 4), until="1m"
    )
    assert [run.status(name)["phase"] for name in ("first", "second")] == ["Inqueue", "Pending"]
    assert run.status("second")["conditions"][0]["message"] == (
        "The group is not admitted: its minResources asks for 4 nvidia.com/gpu,"
        " and the cluster has 2 free and unreserved."
    )
    assert run.until("6m").status("second")["phase"] == "Inqueue"


def test_placed_pods_are_not_counted_again_as_a_reservation():
    first = gang("first", 3, spec={"minResources": {"cpu": 3}})
    second = gang("second", 1, spec={"minResources": {"cpu": 1}})
    assert len(play(node("a", cpu=4), first, second).nodes) == 4


def test_quota_keys_in_min_resources_are_no_node_resources():
    copied = {"cpu": 1, "requests.cpu": 1, "limits.cpu": 1, "count/pods": 1, "pods": 1}
    assert play(node("a"), gang("g", 1, spec={"minResources": copied})).nodes == {"g-0": "a"}


def test_a_gang_that_fits_on_no_node_does_not_lock_others_out():
    stuck = gang("stuck", 1, gpus=8, spec={"minResources": {GPU: 8}})
    later = gang("later", 1, gpus=4, spec={"minResources": {GPU: 4}}, script={"at": "1m"})
    assert play(node("a", 4), node("b", 4), stuck, later).nodes == {"later-0": "a"}


def test_phases_follow_the_pods():
    pods = [sim(pod(f"p-{n}", group="g"), at="1m", run=f"{n + 1}m") for n in range(2)]
    run = play(node("a"), group("g", 2), pods)
    progress = [(at, r.progress.phase, r.progress.running) for at, r in run.decisions(Reported)]
    assert progress[0] == (0, "admitted", 0)
    assert progress[-3:] == [(60, "running", 2), (120, "running", 1), (180, "completed", 0)]
    assert (run.status("g")["phase"], run.status("g")["succeeded"]) == ("Completed", 2)


def test_a_status_that_an_operator_overwrites_is_restored():
    overwritten = sim(group("g", 1) | {"status": {"phase": "Pending"}}, at="1m")
    assert play(node("a"), gang("g", 1), overwritten).status("g")["phase"] == "Running"


def test_lowering_the_minimum_starts_the_gang():
    run = play(node("a", 2), gang("g", 3, gpus=1), sim(group("g", 2), at="1m"))
    assert len(run.nodes) == 2


def test_a_bare_volcano_pod_gets_a_group_of_its_own():
    run = play(node("a"), pod("p", schedulerName="volcano"), pod("q"))
    made = run.all("Pod")["p"]["metadata"]
    [(name, found)] = run.all("PodGroup").items()
    assert name == f"podgroup-{made['uid']}" == made["annotations"][GROUP_NAME]
    assert found["metadata"]["ownerReferences"][0]["uid"] == made["uid"]
    assert (found["spec"]["minMember"], found["status"]["phase"]) == (1, "Running")


@pytest.mark.parametrize("scheduler", ["volcano", "reckon"])
@pytest.mark.parametrize(
    ("kind", "size"), [("Deployment", {"replicas": 3}), ("Job", {"parallelism": 3})]
)
def test_a_controller_declares_its_gang_with_an_annotation(scheduler, kind, size):
    policy = "Never" if kind == "Job" else "Always"
    template = pod("-", gpus=4, schedulerName=scheduler, restartPolicy=policy)
    owner = meta(workload(kind, template, **size), annotations={MINIMUM: "3"})
    run = play(node("a", 8), owner, sim(node("b", 8), at="1m"), until="30s")
    assert run.nodes == {}
    assert [each["spec"]["minMember"] for each in run.all("PodGroup").values()] == [3]
    assert len(run.until("2m").nodes) == 3


def test_a_plain_deployment_needs_no_group():
    template = pod("-", gpus=4, restartPolicy="Always")
    run = play(node("a", 8), workload("Deployment", template, replicas=3))
    assert (len(run.nodes), run.all("PodGroup")) == (2, {})


def test_a_minimum_that_is_no_number_holds_the_pods_and_is_quoted():
    job = meta(workload("Job", pod("-")), annotations={MINIMUM: "three"})
    run = play(node("a"), job, until="1m")
    [name] = run.all("Pod")
    assert run.nodes == {}
    assert "'three', which is not a count of pods" in run.why(name)


def test_a_finished_group_reserves_nothing_when_its_pods_have_been_deleted():
    spec = {"minResources": {"nvidia.com/gpu": 8}}
    run = play(
        node("a", 8),
        gang("first", 2, gpus=4, spec=spec, script={"run": "1m", "delete_at": "2m"}),
        group("imported", 2, **spec) | {"status": {"phase": "Completed", "succeeded": 2}},
        gang("next", 1, gpus=8, spec=spec, script={"at": "10m"}),
    )
    assert run.nodes == {"next-0": "a"}
    assert [run.status(name)["phase"] for name in ("first", "imported")] == ["Completed"] * 2
