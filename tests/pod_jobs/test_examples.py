"""Kueue's own examples of these kinds, unchanged, each with the queues that go with it."""

import pytest

from reckon.connectors.manifests import read_documents
from tests.jobs.objects import holding
from tests.jobs.test_examples import BLOCK, RACK, SINGLE
from tests.pod_jobs.objects import counts, operators_pods, running
from tests.scenario import node, play, sim


def example(shared, *names):
    paths = [str(shared / "examples" / "kueue" / f"{name}.yaml") for name in names]
    return [document.body for document in read_documents(paths)]


@pytest.mark.parametrize(
    ("name", "pods", "pod_sets"),
    [
        ("pods-kueue/kueue-pod", 1, [[1]]),
        ("pods-kueue/kueue-pod-group", 2, [[2]]),
        ("serving-workloads/sample-deployment", 3, [[1]] * 3),
        ("serving-workloads/sample-statefulset", 3, [[3]]),
        ("serving-workloads/sample-leaderworkerset", 0, [[1, 2]] * 2),
    ],
)
def test_it_is_admitted_and_runs(shared, name, pods, pod_sets):
    run = play(node("n"), example(shared, SINGLE, name), until="1m")
    workloads = run.all("Workload").values()
    assert (len(running(run)), list(map(counts, workloads))) == (pods, pod_sets)
    assert all("Admitted" in holding(each) for each in workloads)


def test_a_leader_shares_a_rack_with_its_workers(shared):
    group = {"cloud.provider.com/node-group": "tas-group", BLOCK: "b"}
    nodes = [node(f"n{n}", gpus=1, labels=group | {RACK: f"r{n // 2}"}) for n in range(6)]
    names = "tas/sample-gpu-queues", "serving-workloads/sample-leaderworkerset-tas"
    objects = example(shared, *names)
    (marked,) = play(objects, until="1s").all("LeaderWorkerSet").values()
    pods = [sim(each, at="1s") for index in (0, 1) for each in operators_pods(marked, index)]
    run = play(nodes, objects, pods, until="1m")
    racks = {(name.split("-")[2], int(on[1:]) // 2) for name, on in run.nodes.items()}
    assert (len(running(run)), len(racks)) == (6, 2)
