"""Outside data through `reckon run`. Each test has a server of its own, quicker than a sweep."""

import csv
import json
import os
import runpy
from collections import Counter

import pytest

from tests.cluster.seen import answered, condition
from tests.lab import Lab, eventually, objects
from tests.lab.api import concurrently

# These use the layout of Kubernetes 1.35.
TOO_NEW = {"counters", "taint-effect-none"}
RESOURCES = ("cpu", "memory", objects.GPU, "pods")
# Every so many of the trace's nodes and pods. All of it takes minutes, and is asked the same.
STRIDE = int(os.environ.get("RECKON_TRACE_STRIDE", "4"))


@pytest.fixture
def lab(shared):
    with Lab() as own:
        yield own


def amounts(path, name, gpus):
    """By name: millicores, MiB and whole GPUs. The trace counts a share as one GPU."""
    rows = csv.DictReader(path.read_text().splitlines())
    return {row[name]: [int(row[key]) for key in ("cpu_milli", "memory_mib", gpus)] for row in rows}


def manifests(make, table):
    return (make(name, f"{cpu}m", f"{mib}Mi", gpus) for name, (cpu, mib, gpus) in table.items())


@pytest.mark.long
def test_a_production_trace_fills_its_cluster_and_the_rest_wait_for_true_reasons(
    shared, api, reckon
):
    trace = shared / "alibaba-gpu-2023"
    nodes = amounts(trace / "openb_node_list_gpu_node.csv", "sn", "gpu")
    pods = amounts(trace / "openb_pod_list_default.csv", "name", "num_gpu")
    assert (len(nodes), len(pods)) == (1213, 8152)
    nodes, pods = (dict(list(table.items())[::STRIDE]) for table in (nodes, pods))
    api.create_all(manifests(objects.node, nodes))
    reckon.start()

    api.create_all(manifests(objects.pod, pods))

    eventually(lambda: answered(api) and reckon.finished(), timeout_s=300, interval_s=1)
    free = {name: dict(zip(RESOURCES, (*room, 110), strict=True)) for name, room in nodes.items()}
    waiting = []
    for pod in api.list("Pod"):
        asked = dict(zip(RESOURCES, (*pods[pod["metadata"]["name"]], 1), strict=True))
        if where := pod["spec"].get("nodeName"):
            free[where] = {resource: free[where][resource] - asked[resource] for resource in asked}
        else:
            waiting.append((tuple(asked.items()), condition(pod, "PodScheduled")["message"]))
    print(f"{len(waiting)} wait; {sum(room[objects.GPU] for room in free.values())} GPUs are free")
    print(reckon.ask("verify"), Counter(message for _, message in waiting).most_common(2))
    assert min(amount for room in free.values() for amount in room.values()) >= 0
    assert waiting
    for asked, message in set(waiting):
        lacking = [
            {name for name, amount in asked if amount > room[name]} for room in free.values()
        ]
        assert all(lacking), f"{asked} fits"
        assert message.startswith(f"0/{len(nodes)} nodes are available")
        named = {resource for resource in RESOURCES if resource in message}
        assert named
        assert named <= set().union(*lacking)


def load(api, everything):
    """The server gives new UIDs and ignores a claim's status, so that is written afterwards."""
    namespaces = [each for each in everything if each["kind"] == "Namespace"]
    api.create_all(namespaces)
    made = api.create_all(each for each in everything if each["kind"] != "Namespace")
    pods = (each["metadata"] for each in made if each["kind"] == "Pod")
    uids = {(pod["namespace"], pod["name"]): pod["uid"] for pod in pods}

    def write_status(claim):
        name, namespace = claim["metadata"]["name"], claim["metadata"]["namespace"]
        for user in claim["status"].get("reservedFor", ()):
            user["uid"] = uids[namespace, user["name"]]
        api.patch("ResourceClaim", name, {"status": claim["status"]}, namespace, "status")

    claims = (each for each in everything if each["kind"] == "ResourceClaim")
    concurrently(write_status, (claim for claim in claims if claim.get("status")))


@pytest.mark.long
def test_every_allocation_case_that_the_server_accepts_passes_its_checker(shared, api, reckon):
    problems = runpy.run_path(str(shared / "dra-cases/check_allocation.py"))["problems"]
    lines = (shared / "dra-cases/cases.jsonl").read_text().splitlines()
    cases = [case for case in map(json.loads, lines) if TOO_NEW.isdisjoint(case["features"])]
    assert len(cases) >= 301
    load(api, [each for case in cases for each in case["objects"]])

    reckon.start()

    eventually(lambda: answered(api) and reckon.finished(), timeout_s=120, interval_s=1)
    final = [each | {"kind": kind} for kind in ("Pod", "ResourceClaim") for each in api.list(kind)]
    assert {case["name"]: found for case in cases if (found := problems(case, final))} == {}
