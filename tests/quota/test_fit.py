"""Quota is granted only to what fits on nodes, and that room is kept for its pods."""

import pytest

from reckon.events.decisions import QuotaGranted
from reckon.events.queues import RequireFit
from tests.dra.objects import device_class, held, machine, template, user
from tests.quota.objects import (
    admission_check,
    admitted,
    assignment,
    at,
    flavor,
    holding,
    job,
    pod_set,
    pods_of,
    queue,
    queued,
    running,
    team,
    ticket,
    waits,
)
from tests.scenario import GPU, group, meta, node, play, pod, sim
from tests.simulated.scenes import manifest

TEAM = [flavor(), *team("a", {"cpu": 100, GPU: 100})]
AUTOSCALER = meta(manifest("v1", "ConfigMap", "cluster-autoscaler-status"), namespace="kube-system")


def test_free_gpus_that_are_scattered_admit_nobody():
    run = play(
        TEAM, node("n1", 4), node("n2", 4), job("big", "a", gpus=8), job("small", "a", gpus=4)
    )
    assert (admitted(run), running(run)) == ({"small"}, {"small": 1})
    assert waits(run, "big")[0] == "TopologyPlacementFailed"


def test_it_is_admitted_when_a_node_comes():
    run = play(TEAM, at("1h", node("n", 8)), job("w", "a", 2, gpus=4), until="1m")
    assert admitted(run) == set()
    assert running(run.until("2h")) == {"w": 2}


def test_seats_are_kept_from_other_pods_and_tickets_until_its_own_pods_come():
    first = ticket("w", "a", 2, owned=True, gpus=4)
    others = at("1m", pod("lone", gpus=1), job("next", "a", gpus=1))
    run = play(TEAM, node("n", 8), first, others, pods_of(first, at="10m"), until="5m")
    assert (admitted(run), run.nodes) == ({"w"}, {})
    assert running(run.until("11m")) == {"w": 2}


def test_seats_keep_devices_too():
    first = ticket("w", "a", owned=True, like=user("p", template="t"))
    objects = TEAM, device_class(), machine("n", 1), template("t"), first
    run = play(*objects, at("1m", user("lone", template="t")), pods_of(first, at="10m"))
    assert held(run) == {"w-0": ["n/gpu-0"]}


def test_seats_go_with_their_workload():
    first = sim(ticket("w", "a", owned=True, gpus=8), delete_at="10m")
    assert play(TEAM, node("n", 8), first, at("1m", pod("lone", gpus=1))).nodes == {"lone": "n"}


def test_a_pod_whose_seat_has_lost_its_node_goes_elsewhere():
    first = ticket("w", "a", owned=True, gpus=8)
    nodes = sim(node("n1", 8), delete_at="2m"), at("1m", node("n2", 8))
    assert play(TEAM, *nodes, first, pods_of(first, at="10m")).nodes == {"w-0": "n2"}


def test_a_launcher_may_come_long_after_its_workers():
    pod_sets = [pod_set("launcher"), pod_set("worker", 2, gpus=4)]
    body, launcher, *workers = job("w", "a", spec={"podSets": pod_sets})
    run = play(TEAM, node("n", 8), body, workers, at("1h", launcher), until="1m")
    assert running(run) == {"w-worker": 2}
    assert running(run.until("2h")) == {"w-worker": 2, "w-launcher": 1}


def test_no_more_pods_run_than_were_admitted():
    extra = pods_of(ticket("w", "a", 3))
    run = play(TEAM, node("n"), ticket("w", "a", 2, owned=True), extra)
    assert running(run) == {"w": 2}
    assert run.why("w-2") == "Its Workload w is admitted for 2 of pod set main."


def test_a_flavor_with_quota_and_no_room_is_passed_over():
    flavors = [flavor(name, nodeLabels={"pool": name}) for name in ("spot", "steady")]
    quotas = {name: {"cpu": 100} for name in ("spot", "steady")}
    nodes = node("s", cpu=2, labels={"pool": "spot"}), node("t", labels={"pool": "steady"})
    run = play(flavors, team("a", flavors=quotas), *nodes, job("w", "a", cpu=4))
    assert (assignment(run, "w")["flavors"], run.nodes) == ({"cpu": "steady"}, {"w-0": "t"})


@pytest.mark.parametrize(
    ("setting", "of_flavor", "around", "excuse"),
    [
        ("auto", None, [], None),
        ("auto", None, [AUTOSCALER], "requireFit is auto, and there is the Cluster Autoscaler"),
        ("always", None, [AUTOSCALER], None),
        ("never", None, [], "requireFit is never"),
        ("always", "never", [], "requireFit is never for flavor any"),
        ("never", "always", [], None),
        ("never", "auto", [], None),
        ("always", "auto", [AUTOSCALER], "requireFit is auto, and there is the Cluster Autoscaler"),
    ],
)
def test_whether_it_must_fit(setting, of_flavor, around, excuse):
    objects = flavor(require_fit=of_flavor), team("a", {"cpu": 9}), around, job("w", "a")
    run = play(*objects, require_fit=RequireFit(setting))
    assert [each.unchecked for _, each in run.decisions(QuotaGranted)] == [excuse] * bool(excuse)


def test_a_provisioning_check_gets_its_chance_to_bring_nodes():
    check = admission_check("nodes", "kueue.x-k8s.io/provisioning-request")
    strategy = {"admissionChecks": [{"name": "nodes"}]}
    run = play(
        flavor(), check, team("a", {"cpu": 9}, admissionChecksStrategy=strategy), job("w", "a")
    )
    assert (holding(run, "QuotaReserved"), admitted(run)) == ({"w"}, set())


def test_pods_admitted_without_room_call_the_autoscaler_and_start_together():
    nodes = node("n1", 8), at("1h", node("n2", 8))
    run = play(TEAM, AUTOSCALER, *nodes, job("w", "a", 2, gpus=8), until="1m")
    assert (run.nodes, run.condition("w-1")["reason"]) == ({}, "Unschedulable")
    assert running(run.until("2h")) == {"w": 2}


def test_a_group_without_pods_is_admitted_where_nodes_come_on_demand():
    podless = group("g", 2, minResources={GPU: 16})
    assert play(node("n", 8), podless).status("g")["phase"] == "Pending"
    assert play(node("n", 8), AUTOSCALER, podless).status("g")["phase"] == "Inqueue"


def test_pods_that_lack_nodes_say_unschedulable_and_those_that_lack_quota_do_not():
    queues = TEAM, queue("capped", capability={GPU: 1})
    lacking_nodes = queued("g", 1, gpus=9), job("w", "a", gpus=9)
    lacking_quota = queued("h", 1, "capped", gpus=2), job("x", "a", gpus=101)
    run = play(*queues, node("n", 8), *lacking_nodes, *lacking_quota)
    calling = {name for name in run.all("Pod") if run.condition(name)["reason"] == "Unschedulable"}
    assert calling == {"g-0", "w-0"}


def test_pods_of_busy_queues_call_the_autoscaler_when_only_nodes_limit_their_shares():
    work = queued("g", 3, "a", 1, gpus=1), queued("h", 3, "b", 1, gpus=1)
    run = play(node("n", 4), AUTOSCALER, queue("a"), queue("b"), *work)
    assert running(run) == {"g": 2, "h": 2}
    assert {run.condition(name)["reason"] for name in ("g-2", "h-2")} == {"Unschedulable"}
