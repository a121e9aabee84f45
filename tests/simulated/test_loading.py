"""Manifests get the API server's defaults, or its refusal with their file and line."""

import copy
import json
import os
import subprocess
import sys
from contextlib import suppress

import pytest
import yaml

from reckon.connectors.input_error import InputError
from reckon.connectors.manifests import read_documents
from reckon.connectors.simulated.world import World
from tests.lab import objects
from tests.simulated.scenes import (
    Scene,
    allocation,
    consumer,
    manifest,
    meta,
    node,
    owned,
    pod,
    priority_class,
    sim,
    workload,
)

GROUP = "scheduling.volcano.sh/v1beta1"


def test_a_node_needs_only_allocatable_and_its_copies_have_their_own_hostnames():
    scene = Scene(sim(node(cpu=0.5, memory="1.5Gi"), copies=2))
    assert scene.names("Node") == ["n-0", "n-1"]
    last = scene.all("Node")[1]
    room = {"cpu": "500m", "memory": "1536Mi", "pods": "110"}
    assert last["status"] == {"allocatable": room, "capacity": room}
    assert last["metadata"]["labels"] == {"kubernetes.io/hostname": "n-1"}


def test_priority_does_not_depend_on_the_order_of_documents():
    scene = Scene(
        pod("a"),
        pod("b", priorityClassName="polite"),
        pod("c", priorityClassName="system-node-critical"),
        priority_class("polite", 7, preemptionPolicy="Never"),
        priority_class("usual", 3, globalDefault=True),
    )
    assert [(p["spec"]["priority"], p["spec"]["preemptionPolicy"]) for p in scene.all("Pod")] == [
        (3, "PreemptLowerPriority"),
        (7, "Never"),
        (2_000_001_000, "PreemptLowerPriority"),
    ]


def test_what_is_left_out_is_counted_honestly():
    world = Scene(
        manifest("v1", "ConfigMap", "a"),
        manifest("v1", "ConfigMap", "b"),
        manifest("batch/v1", "CronJob", "c"),
        manifest("kubeflow.org/v1", "Job", "j"),
        manifest("example.com/v1", "Training", "t", spec={"roles": [pod()]}),
    ).world
    assert world.passed_over == {"ConfigMap": 2}
    assert world.not_handled == {"CronJob.batch": 1, "Job.kubeflow.org": 1, "Training": 1}


WRONG = [
    ([meta(pod(), name="")], "name: ''", "metadata.name: required"),
    ([meta(pod(), name="Big")], "Big", "not a DNS name"),
    ([pod(containers=[])], "containers", "length >= 1"),
    ([pod(resources={"limits": {"cpu": 1, "memory": -1}})], "-1", "must not be negative"),
    ([pod(resources={"requests": {"cpu": 1, "memory": "1GB"}})], "1GB", "not a quantity"),
    ([pod(resources={"limits": {"a.com/gpu": 0.5}})], "0.5", "must be a whole number"),
    ([pod(resources={"request": {"cpu": 1}})], "request:", "unknown field"),
    ([pod(priorityClassName="absent")], "absent", "there is no PriorityClass"),
    ([pod(affinity={"nodeAffinity": 3})], "nodeAffinity", "expected `object`"),
    ([workload("Job", pod(priorityClassName="absent"))], "absent", "there is no PriorityClass"),
    ([workload("Deployment", pod(nodeSelector={"rack": 7}))], "rack", "put it in quotes"),
    ([workload("Deployment", replicas=10**9)], "replicas", "<= 100000"),
    ([workload("Job", sim(pod(), at="1m"))], "sim-at", "belongs on the Job"),
    ([manifest(GROUP, "PodGroup", "g", spec={"minMember": -1})], "-1", ">= 0"),
    ([manifest("resource.k8s.io/v1alpha2", "DeviceClass", "c")], "v1alpha2", "use resource.k8s"),
    ([manifest("v1", "pod", "p")], "kind", "did you mean Pod"),
    ([manifest("v1", "Pod ", "p")], "kind", "not a valid kind"),
    ([sim(pod(), run=90)], "sim-run", "not a duration"),
    ([sim(pod(), runs="1m")], "sim-runs", "unknown annotation"),
    ([sim(pod(), cluster="East/1")], "East", "lower-case letters"),
    ([sim(pod(), cluster="default")], "sim-cluster", "the hub's name"),
    ([workload("Job", sim(pod(), cluster="east"))], "sim-cluster", "belongs on the Job"),
    ([sim(pod(), copies=10**9)], "sim-copies", "the limit of 100,000"),
    ([sim(workload("Job", parallelism=1000), copies=1000)], "sim-copies", "250,000 objects"),
    ([sim(pod(), at="2m", delete_at="1m")], "delete-at", "is before"),
    ([pod(), sim(pod(nodeName="moved"), at="9d")], "moved", "cannot be changed"),
]


@pytest.mark.parametrize(("bodies", "culprit", "cause"), WRONG)
def test_a_refusal_names_the_line(tmp_path, bodies, culprit, cause):
    text = yaml.safe_dump_all(bodies)
    (tmp_path / "in.yaml").write_text(text)
    line = text[: text.index(culprit)].count("\n") + 1
    with pytest.raises(InputError, match=f"in.yaml:{line}: .*{cause}"):
        World(read_documents([str(tmp_path)]))


def everything():
    claims = [{"name": "gpu", "resourceClaimTemplateName": "t"}]
    status = {"allocation": allocation(bindingConditions=["Up"]), "reservedFor": [consumer("p")]}
    limits = [{"type": "Container", "max": {"cpu": 4}}]
    resources = {"limits": {"cpu": 1}}
    rule = {"deviceSelector": {"pool": "n"}, "taint": {"key": "k", "effect": "NoExecute"}}
    return [
        node(),
        manifest("v1", "LimitRange", "l", spec={"limits": limits}),
        objects.resource_slice("n", devices=1),
        objects.resource_claim_template("t"),
        objects.resource_claim("c") | {"status": status},
        manifest("resource.k8s.io/v1alpha3", "DeviceTaintRule", "r", spec=rule),
        owned(pod(resources=resources, nodeName="n"), "ReplicaSet", "d-abc"),
        workload("Deployment", name="d", replicas=2),
        workload("Job", sim(pod(resourceClaims=claims), run="1m"), completions=2),
    ]


def places(value, path=()):
    members = value.items() if isinstance(value, dict) else enumerate(value)
    for key, member in members:
        yield (*path, key)
        if isinstance(member, dict | list):
            yield from places(member, (*path, key))


@pytest.mark.parametrize("wrong", [None, "", "x", -1, [], [1], {}, {"a": {}}])
def test_no_wrong_field_anywhere_ends_in_a_traceback(wrong):
    ran = 0
    for *path, last in places(everything()):
        bodies = holder = json.loads(json.dumps(everything()))
        for key in path:
            holder = holder[key]
        holder[last] = copy.deepcopy(wrong)
        with suppress(InputError):
            ran += bool(path and Scene(*bodies).run("1h"))
    assert 0 < ran < len(list(places(everything())))


def test_the_outcome_does_not_depend_on_the_hash_seed(pytestconfig):
    program = (
        "import json, sys; from tests.simulated.scenes import Scene;"
        "print(json.dumps(Scene(*json.load(sys.stdin)).run().world.objects()))"
    )
    outputs = {
        subprocess.check_output(
            [sys.executable, "-c", program],
            input=json.dumps(everything()).encode(),
            env=os.environ | {"PYTHONHASHSEED": seed},
            cwd=pytestconfig.rootpath,
        )
        for seed in "123"
    }
    assert len(outputs) == 1
