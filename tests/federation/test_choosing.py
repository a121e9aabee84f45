"""One decision picks the member, the nodes and the devices."""

import pytest

from reckon.connectors.kinds import KUEUE
from reckon.events.decisions import Dispatched, Evicted
from reckon.events.federation import Proof, Recall
from reckon.events.queues import RequireFit
from tests.devices.scene import way
from tests.dra.objects import device_class, machine, template
from tests.federation.hubs import (
    MULTIKUEUE,
    edited,
    is_complete,
    job,
    member,
    multikueue,
    of_class,
    proofs,
    recalls,
    told,
    where,
)
from tests.quota.objects import PRIORITIES, admitted, at, flavor, queue, team
from tests.scenario import GPU, meta, node, play, pod, sim, within
from tests.simulated.scenes import manifest
from tests.volcano_jobs import jobs as volcano

LOWER = {"preemption": {"withinClusterQueue": "LowerPriority"}}


def kueue(**spec):
    return [flavor(), *team("ml", {GPU: 100}, **LOWER, **spec)]


@pytest.mark.parametrize("local", [None, "ml"])
def test_a_gang_goes_whole_to_the_member_where_it_fits_and_its_status_returns(local):
    members = member("east", 3, 3, 3, 3), member("west", 4, 4)
    run = play(kueue(), *members, job("train", 2, run="10m", local=local), until="5m")

    assert where(run) == {"train": {"west": 2}}
    [(_, dispatch)] = run.decisions(Dispatched)
    assert {seat.node for seat in dispatch.seats} == {"west-0", "west-1"}
    assert run.all("Job")["train"]["status"]["active"] == 2

    assert is_complete(run.until("1h"), "train")
    assert run.all("Job", "west") == {}
    assert (recalls(run), proofs(run)) == ([("train", Recall.FINISHED)], [("west", Proof.STOPPED)])


def test_a_member_with_leftover_member_objects_does_not_become_the_hub():
    leftover = within("asia", manifest(KUEUE, "MultiKueueCluster", "old", spec={}))
    run = play(member("asia", 4), leftover, job("train", run="10m"), until="5m")

    assert where(run) == {"train": {"asia": 1}}
    assert is_complete(run.until("1h"), "train")


def test_devices_decide_though_the_other_member_has_more_of_them():
    east = within("east", device_class(), *(machine(f"e{n}", 3) for n in range(4)))
    west = within("west", device_class(), machine("w", 8))
    claims = {"resourceClaims": [{"name": "gpus", "resourceClaimTemplateName": "t"}]}
    run = play(east, west, template("t", way(4)), job("train", 2, gpus=0, pod=claims), until="1m")

    assert where(run) == {"train": {"west": 2}}
    [(_, dispatch)] = run.decisions(Dispatched)
    assert [len(seat.claims[0].allocation.devices) for seat in dispatch.seats] == [4, 4]


def test_a_gang_is_never_split_and_starts_when_one_member_has_room():
    busy = within("west", sim(pod("busy", gpus=4), run="10m"))
    run = play(member("east", 4), member("west", 8), busy, at("1m", job("train", 2)), until="5m")

    assert where(run) == {"busy": {"west": 1}}
    assert f"east, west: too little {GPU} is free." in told(run, "train")
    assert where(run.until("11m")) == {"train": {"west": 2}}


def test_preference_comes_before_cost_and_a_selector_before_both():
    run = play(
        member("a", 16, cost=3, labels={"region": "eu"}),
        member("b", 16, cost=2),
        member("c", 4, cost=1),
        job("cheap"),
        at("1m", job("next"), job("liked", cluster_preference="a,b")),
        at("1m", job("bound", cluster_selector="region=eu", cluster_preference="b")),
        job("nowhere", cluster_selector="reckon.dev/cluster=d"),
        until="2m",
    )

    assert where(run) == {"cheap": {"c": 1}, "next": {"b": 1}, "liked": {"a": 1}, "bound": {"a": 1}}
    assert "c, b, a: the cluster selector leaves it out." in told(run, "nowhere")


def test_a_multikueue_config_says_which_members_and_in_what_order():
    members = member("a", 4), member("b", 4), member("c", 4)
    work = [sim(job(f"j{n}", local="ml"), at=f"{n}m") for n in range(3)]
    run = play(kueue(**MULTIKUEUE), multikueue("c", "b"), *members, work, until="3m")

    assert where(run) == {"j0": {"c": 1}, "j1": {"b": 1}}
    assert len(admitted(run)) == 2


@pytest.mark.slow
def test_free_room_anywhere_comes_before_preempting_which_happens_in_one_member():
    def work(name, level, **more):
        return job(name, local="ml", pod=of_class(level), **more)

    classes = [*PRIORITIES, *within("east", PRIORITIES), *within("west", PRIORITIES)]
    run = play(
        *(classes, kueue(), member("east", 4), member("west", 4, 4)),
        work("a", "low"),
        at("1m", work("b", "low")),
        at("2m", work("urgent", "high")),
        at("4m", work("later", "high", run="10m")),
        until="3m",
    )
    assert where(run) == {"a": {"east": 1}, "b": {"west": 1}, "urgent": {"west": 1}}

    assert where(run.until("6m")) == {"later": {"east": 1}, "b": {"west": 1}, "urgent": {"west": 1}}
    assert [each.cluster for _, each in run.decisions(Evicted) if each.by] == ["east"]
    assert recalls(run) == [("a", Recall.PREEMPTED)]

    assert where(run.until("20m"))["a"] == {"east": 1}


def test_all_of_it_in_a_dearer_member_comes_before_part_of_it_in_a_cheaper():
    members = member("cheap", 8), member("dear", 16, cost=1)
    work = [sim(job(name, 4, local="ml", least=2), at=t) for name, t in (("a", "0s"), ("b", "1m"))]

    assert where(play(kueue(), *members, work, until="2m")) == {"a": {"dear": 4}, "b": {"cheap": 2}}


def test_free_room_comes_before_nodes_on_demand():
    work = job("a"), at("1m", job("b"))
    run = play(member("east", 2), member("west", 4), *work, require_fit=RequireFit.NEVER)

    sent = [(each.cluster, bool(each.unchecked)) for _, each in run.decisions(Dispatched)]
    assert sent == [("west", False), ("east", True)]


def test_a_member_that_lacks_something_says_so_and_another_is_chosen():
    secret = manifest("v1", "Secret", "token")
    mounts = {"volumes": [{"name": "v", "secret": {"secretName": "token"}}]}
    members = member("east", 8), member("west", 4), within("west", secret)
    run = play(*members, job("a", pod=mounts), at("1m", job("b", pod=mounts)), until="2m")

    assert where(run) == {"a": {"west": 1}}
    assert recalls(run) == [("a", Recall.REFUSED), ("b", Recall.REFUSED)]
    assert "east: It has no Secret token." in told(run, "b")


def test_a_missing_namespace_is_known_without_trying():
    special = within("west", manifest("v1", "Namespace", "special"))
    run = play(member("east", 4), member("west", 4), special, meta(job("j"), namespace="special"))

    assert where(run) == {"j": {"west": 1}}
    assert recalls(run) == []


def test_rules_about_other_pods_are_kept_in_the_member():
    term = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"a": "b"}}}
    apart = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    body = job("j", 2, gpus=1, pod={"affinity": apart})
    body["spec"]["template"]["metadata"]["labels"] = {"a": "b"}
    hosts = [node(name, gpus=8, labels={"kubernetes.io/hostname": name}) for name in "xyz"]

    run = play(within("east", hosts[0]), within("west", hosts[1:]), body, until="1m")

    assert where(run) == {"j": {"west": 2}}


def test_a_volcano_job_runs_in_a_member_on_its_queues_share():
    tasks = volcano.task(cpu=40, script={"run": "10m"})
    sites = within("east", node("e")), within("west", node("w0"), node("w1"))
    run = play(queue("ml"), *sites, volcano.job(tasks, queue="ml"), until="5m")

    assert where(run) == {"j": {"west": 2}}
    assert run.all("Queue")["ml"]["status"]["allocated"]["cpu"] == "80"
    assert run.until("1h").all("Job")["j"]["status"]["state"]["phase"] == "Completed"


def test_a_member_that_drains_takes_nothing_new_and_one_that_evicts_moves_its_work():
    changes = edited("east", "1m", drain=True), edited("east", "5m", evict=True)
    work = job("a"), at("2m", job("b"))
    run = play(member("east", 8), member("west", 8), *changes, *work, until="4m")

    assert where(run) == {"a": {"east": 1}, "b": {"west": 1}}
    assert where(run.until("6m")) == {"a": {"west": 1}, "b": {"west": 1}}
    assert proofs(run) == [("east", Proof.STOPPED)]


def test_members_join_and_leave_while_work_runs():
    east, *nodes = member("east", 8)
    west = member("west", 8)
    work = job("a", run="10m"), at("2m", job("b"))
    run = play(sim(east, delete_at="1m"), nodes, at("5m", west[0]), west[1:], *work, until="4m")

    assert where(run) == {"a": {"east": 1}}
    assert where(run.until("6m")) == {"a": {"east": 1}, "b": {"west": 1}}
    assert is_complete(run.until("20m"), "a")
    assert list(run.state.federation.members) == ["west"]
