"""The PodGroups of Kubernetes and of scheduler-plugins are gangs like any other."""

import asyncio

import pytest

from reckon.audit.getting import get
from reckon.audit.history import history
from reckon.audit.moment import Moment
from reckon.audit.why import why
from reckon.connectors import kinds
from reckon.connectors.input_error import InputError
from reckon.events.decisions import Reported
from tests.dra.interruptions import start
from tests.native.objects import (
    NATIVE,
    PLUGINS,
    QUEUE_NAME,
    SCHEDULED,
    conditions,
    found,
    native_group,
    native_pods,
    plugins_group,
    plugins_pods,
)
from tests.pod_jobs import objects as queued
from tests.quota.objects import PREEMPT, PRIORITIES, at, flavor, job, queue, team, ticket
from tests.scenario import GPU, gang, meta, node, play, pod, sim
from tests.simulated.scenes import manifest

EITHER = pytest.mark.parametrize(
    ("group", "pods"), [(native_group, native_pods), (plugins_group, plugins_pods)]
)


@pytest.mark.parametrize(
    ("version", "condition"),
    [("v1beta1", SCHEDULED), ("v1alpha3", SCHEDULED), ("v1alpha2", "PodGroupScheduled")],
)
def test_a_gang_starts_whole_and_its_condition_follows(version, condition):
    run = start(
        [node("a", gpus=2), *at("1m", node("b", gpus=1))],
        [native_group("g", 3, version), *native_pods("g", 3, gpus=1)],
    )
    served = kinds.NATIVE_POD_GROUP._replace(api_version=f"{NATIVE}/{version}")
    run.world.client.serve(kinds.NATIVE_POD_GROUP, served.api_version)

    def said():
        group = asyncio.run(run.world.client.get(served, "default", "g"))
        return [(c["type"], c["status"], c["reason"]) for c in group["status"]["conditions"]]

    assert run.until("30s").nodes == {}
    assert said() == [(condition, "False", "Unschedulable")]
    assert len(run.until("2m").nodes) == 3
    assert said() == [(condition, "True", "Scheduled")]


def test_a_basic_group_starts_pod_by_pod():
    assert len(play(node("a", gpus=2), native_group("g"), native_pods("g", 3, gpus=1)).nodes) == 2


def test_a_topology_constraint_keeps_a_gang_in_one_domain():
    racks = [node(name, gpus=n, labels={"rack": name[0]}) for name, n in (("a1", 3), ("b1", 2))]
    group = native_group("g", 4, schedulingConstraints={"topology": [{"key": "rack"}]})
    later = at("1m", node("b2", gpus=2, labels={"rack": "b"}))
    run = play(racks, later, group, native_pods("g", 4, gpus=1), until="30s")
    assert run.nodes == {}
    assert sorted(run.until("2m").nodes.values()) == ["b1", "b1", "b2", "b2"]


@pytest.mark.parametrize(
    ("version", "mode", "left"),
    [("v1beta1", {"single": {}}, 3), ("v1beta1", {"all": {}}, 0), ("v1alpha2", "PodGroup", 0)],
)
def test_the_disruption_mode_says_whether_single_pods_may_go(version, mode, left):
    run = play(
        *(PRIORITIES, node("a", gpus=4)),
        [native_group("g", 2, version, disruptionMode=mode), *native_pods("g", 4, gpus=1)],
        at("1m", native_group("urgent", 1, priority=10), native_pods("urgent", 1, gpus=1)),
        shares=PREEMPT,
    )
    assert ("urgent-0" in run.nodes, len(run.nodes) - 1) == (True, left)
    disrupted = {} if left else {"DisruptionTarget": ("True", "PreemptionByScheduler")}
    assert conditions(run, "g") == {SCHEDULED: ("True", "Scheduled")} | disrupted


def test_a_group_that_states_no_priority_has_that_of_its_pods():
    urgent = plugins_group("g", 2), plugins_pods("g", 2, gpus=1, priorityClassName="high")
    run = play(PRIORITIES, node("a", gpus=2), pod("p", gpus=2), at("1m", *urgent), shares=PREEMPT)
    assert set(run.nodes) == {"g-0", "g-1"}


@EITHER
def test_pods_wait_for_their_own_group_and_not_for_a_namesake(group, pods):
    run = play(node("a"), gang("g", 0, 1), pods("g", 2), at("1m", group("g", 2)), until="30s")
    assert "PodGroup g@scheduling." in run.why("g-0")
    assert run.condition("g-0")["reason"] == "WaitingForPodGroup"
    assert len(run.until("2m").nodes) == 2


@EITHER
def test_a_group_is_held_to_the_queue_that_it_names(group, pods):
    def named(name):
        return [meta(group(name, 2), annotations={QUEUE_NAME: "small"}), *pods(name, 2, gpus=1)]

    run = play(node("a", gpus=8), queue("small", capability={GPU: 3}), named("x"), named("y"))
    assert set(run.nodes) == {"x-0", "x-1"}
    assert "small" in run.why("y-0")


@EITHER
def test_a_group_without_pods_of_ours_is_left_alone(group, pods):
    run = play(node("a"), group("empty", 2), group("g", 2), pods("g", 2, schedulerName="other"))
    assert run.decisions(Reported) == []


def with_pod(**metadata):
    return [native_group("g", 1), meta(native_pods("g", 1)[0], **metadata)]


def with_spec(**spec):
    return [native_group("g", 1, **spec), *native_pods("g", 1)]


@pytest.mark.parametrize(
    ("objects", "words"),
    [
        (with_spec(parentCompositePodGroupName="all"), "a CompositePodGroup (all)"),
        (with_spec(schedulingConstraints={"spread": {}}), "schedulingConstraints.spread"),
        (with_spec(disruptionMode={"half": {}}), "disruptionMode.half"),
        (with_spec(deadline=1), "the PodGroup field deadline"),
        (with_pod(annotations={QUEUE_NAME: "q"}), "a queue (q) that its PodGroup does not name"),
        (with_pod(labels={f"{PLUGINS}/pod-group": "h"}), "two PodGroups at once"),
        (with_pod(annotations={"kueue.x-k8s.io/workload": "w"}), "and Kueue's Workload w"),
        ([pod("g-0", workloadRef={"name": "w", "podGroup": "g"})], "workloadRef"),
        (
            [
                meta(plugins_group("g", 1), labels={"kueue.x-k8s.io/queue-name": "lq"}),
                *plugins_pods("g", 1),
            ],
            "a LocalQueue for a PodGroup (move kueue.x-k8s.io/queue-name to the job",
        ),
    ],
)
def test_what_is_not_implemented_holds_the_pod_and_is_named(objects, words):
    run = play(node("a"), objects)
    assert run.nodes == {}
    assert words in run.why("g-0")


IN_PLUGINS_GROUP = {f"{PLUGINS}/pod-group": "g"}


def test_a_job_in_a_local_queue_runs_though_its_operator_adds_a_plugins_group():
    workload, *pods = job("g", "lq", 2)
    added = plugins_group("g", 2), [meta(each, labels=IN_PLUGINS_GROUP) for each in pods]
    run = play(node("a"), flavor(), team("lq", {"cpu": 2}), workload, *added)
    assert set(run.nodes) == {"g-0", "g-1"}


def test_pods_that_queue_one_by_one_do_not_start_without_their_plugins_group():
    lone = queued.pod("p", labels=IN_PLUGINS_GROUP)
    run = play(node("a"), flavor(), team("lq", {"cpu": 2}), plugins_group("g", 2), lone)
    assert run.nodes == {}


def test_a_plugins_group_waits_for_its_min_resources_and_reports_to_the_end():
    run = play(
        [node("a", gpus=2), *at("1m", node("b", gpus=2))],
        plugins_group("g", 2, minResources={GPU: 4}, scheduleTimeoutSeconds=10),
        [sim(each, run="1m") for each in plugins_pods("g", 2, gpus=1)],
        until="30s",
    )

    def status():
        said = found(run, PLUGINS, "g")["status"]
        return said["phase"], said.get("running"), said.get("succeeded")

    assert (run.nodes, status()) == ({}, ("Pending", None, None))
    run.until("90s")
    assert status() == ("Running", 2, None)
    run.until("5m")
    assert status() == ("Finished", None, 2)


def test_an_incomplete_plugins_group_keeps_nothing_from_others():
    short = plugins_group("g", 2, minResources={GPU: 2}), plugins_pods("g", 1, gpus=1)
    later = at("1s", gang("v", 2, spec={"minResources": {GPU: 2}}, gpus=1))
    assert set(play(node("a", gpus=2), *short, later).nodes) == {"v-0", "v-1"}


def test_five_objects_of_one_name_are_kept_apart():
    templates = [{"name": "t", "schedulingPolicy": {"basic": {}}}]
    run = play(
        *(node("a"), team("t", {"cpu": 8}), ticket("x", "t"), gang("x", 1)),
        manifest(f"{NATIVE}/v1beta1", "Workload", "x", spec={"podGroupTemplates": templates}),
        [native_group("x", 2), *native_pods("x", 2, "n")],
        [plugins_group("x", 4), *plugins_pods("x", 3, "p")],
        [native_group("only", 1), *native_pods("only", 1)],
    )
    assert set(run.nodes) == {"x-0", "n-0", "n-1", "only-0"}
    assert len([each for each in run.world.objects() if each["metadata"]["name"] == "x"]) == 5
    now, store = Moment(), run.store

    def minimums(kind):
        return {each["name"]: each["minimum"] for each in get(store, kind, "x", None, now).items}

    assert minimums("podgroups") == {"x": 1, f"x@{NATIVE}": 2, f"x@{PLUGINS}": 4}
    assert minimums(f"podgroups.{PLUGINS}") == {f"x@{PLUGINS}": 4}
    assert minimums("podgroups.scheduling.volcano.sh") == {"x": 1}
    for reference, name, pods in (
        ("podgroup/x", "x", ["x-0"]),
        (f"podgroup.{NATIVE}/x", f"x@{NATIVE}", ["n-0", "n-1"]),
        (f"podgroup/x@{PLUGINS}", f"x@{PLUGINS}", ["p-0", "p-1", "p-2"]),
        ("podgroup/only", f"only@{NATIVE}", ["only-0"]),
    ):
        assert [each.name for each in why(store, reference, None, now).pods] == pods
        assert history(store, reference).name == name
    with pytest.raises(InputError, match="only a template"):
        why(store, f"workload.{NATIVE}/x", None, now)
