"""Deployment, StatefulSet and LeaderWorkerSet."""

import pytest

from reckon.connectors.jobs import names
from reckon.connectors.kinds import LEADER_WORKER_SET, STATEFUL_SET
from reckon.connectors.pod_jobs import marks
from tests.jobs.objects import cluster, holding, used_cpu, without_seats, workload, workloads
from tests.pod_jobs.objects import (
    URGENT,
    counts,
    delete,
    gated,
    leader_worker_set,
    member,
    operators_pods,
    patch,
    pod,
    replicated,
    running,
)
from tests.scenario import meta, node, play, sim

THREE = {"s-0", "s-1", "s-2"}


def test_a_deployment_runs_as_many_pods_as_there_is_quota_for():
    urgent = pod("u", 3, URGENT, at="2m", run="5m")
    run = play(cluster(), replicated("Deployment", 6), urgent, until="1m")
    assert (len(running(run)), len(gated(run)), len(run.all("Workload"))) == (4, 2, 6)
    run.until("3m")
    assert (len(running(run) - {"u"}), len(gated(run))) == (1, 5)
    run.until("10m")
    assert (len(running(run)), len(gated(run))) == (4, 2)

    patch(run, "Deployment", "s", spec={"replicas": 1})
    assert (len(running(run.until("1h"))), used_cpu(run), len(run.all("Workload"))) == (1, 1, 2)


def test_a_stateful_set_is_admitted_whole_though_its_pods_come_one_by_one():
    run = play(
        cluster(), pod(cpu=2, run="5m"), sim(replicated("StatefulSet", 3), at="1s"), until="1m"
    )
    uid = run.all("StatefulSet")["s"]["metadata"]["uid"]
    assert workload(run, "s")["metadata"]["name"] == names.workload_name(STATEFUL_SET, "s", uid)
    assert (gated(run), counts(workload(run, "s"))) == ({"s-0"}, [3])
    assert running(run.until("10m")) == THREE
    assert holding(workload(run, "s")).keys() == {"QuotaReserved", "Admitted", "PodsReady"}

    delete(run, "Pod", "s-1")
    assert (running(run.until("20m")), used_cpu(run)) == (THREE, 3)
    delete(run, "StatefulSet", "s")
    assert (running(run.until("30m")), used_cpu(run)) == (set(), 0)


def test_a_stateful_set_scales_through_zero():
    sizes = [sim(replicated("StatefulSet", n), at=at) for n, at in ((0, "2m"), (4, "4m"))]
    run = play(cluster(), replicated("StatefulSet", 2), sizes, until="3m")
    assert (running(run), used_cpu(run)) == (set(), 0)
    assert (len(running(run.until("1h"))), used_cpu(run)) == (4, 4)


def test_by_its_scale_subresource_it_shrinks_in_place_and_starts_again_to_grow():
    def scale(replicas):
        found = run.all("StatefulSet")["s"]
        wanted = found | {"spec": found["spec"] | {"replicas": replicas}}
        run.world._server.update(STATEFUL_SET, found, wanted, as_it_stands=True)

    def first():
        return run.all("Pod")["s-0"]["metadata"]["uid"]

    run = play(cluster(), replicated("StatefulSet", 3), until="1m")
    before = first()
    scale(2)
    assert (len(running(run.until("2m"))), used_cpu(run), first()) == (2, 2, before)
    scale(4)
    assert (len(running(run.until("1h"))), used_cpu(run)) == (4, 4)


def with_pods(later, cpu):
    marked = play(leader_worker_set()).all("LeaderWorkerSet")["lws"]
    pods = [sim(each, at="1s") for index in (0, 1) for each in operators_pods(marked, index)]
    return play(cluster(cpu), leader_worker_set(), pods, later, until="1m")


def test_each_replica_of_a_leader_worker_set_is_admitted_by_itself():
    run = with_pods([], cpu=4)
    uid = run.all("LeaderWorkerSet")["lws"]["metadata"]["uid"]
    expected = {names.workload_name(LEADER_WORKER_SET, f"lws-{n}", uid) for n in (0, 1)}
    assert set(run.all("Workload")) == expected
    assert [counts(each) for each in workloads(run, "lws")] == [[1, 2], [1, 2]]
    assert {name[:5] for name in running(run)}.isdisjoint(name[:5] for name in gated(run))
    roles = [run.all("Pod")[name]["metadata"]["labels"][names.POD_SET] for name in running(run)]
    assert sorted(roles) == ["leader", "worker", "worker"]


def test_a_replica_that_is_scaled_away_keeps_its_quota_until_its_pods_are_gone():
    run = with_pods([sim(leader_worker_set(replicas=1), at="2m")], cpu=6)
    assert used_cpu(run.until("3m")) == 6
    for name in ("lws-1", "lws-1-1", "lws-1-2"):
        delete(run, "Pod", name)
    assert (used_cpu(run.until("1h")), len(run.all("Workload"))) == (3, 1)


def test_a_leader_worker_sets_own_stateful_sets_are_not_managed_again():
    child = pod(notes={marks.PARENT: "leaderworkerset.x-k8s.io/leaderworkerset"})
    run = play(cluster(), replicated("StatefulSet", 0, inner=meta(child, labels={})))
    assert (
        marks.MANAGED not in run.all("StatefulSet")["s"]["spec"]["template"]["metadata"]["labels"]
    )


@pytest.mark.parametrize(("policy", "bound"), [("OrderedReady", 2), ("Parallel", 0)])
def test_without_seats_a_stateful_set_is_a_gang_only_if_its_pods_come_together(policy, bound):
    _, *queues = without_seats()
    small = node("n", cpu=2, labels={"zone": "a"})
    run = play(small, queues, replicated("StatefulSet", 3, podManagementPolicy=policy), until="1m")
    assert len(run.nodes) == bound


@pytest.mark.parametrize(("policy", "bound"), [("LeaderReady", 1), ("LeaderCreated", 0)])
def test_without_seats_a_leader_starts_alone_only_if_its_workers_wait_for_it(policy, bound):
    body = leader_worker_set(replicas=1)
    body["spec"]["startupPolicy"] = policy
    leader, *_ = operators_pods(play(body).all("LeaderWorkerSet")["lws"], 0)
    assert len(play(without_seats(), body, sim(leader, at="1s"), until="1m").nodes) == bound


def test_without_seats_the_first_pod_of_a_fast_group_starts_and_may_make_the_others():
    first = member("first", 3, notes={marks.FAST: "true"})
    assert running(play(without_seats(), first, until="1m")) == {"first"}
