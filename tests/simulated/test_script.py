"""The annotations, later documents, and clusters imported as they stand."""

from tests.simulated.scenes import Scene, manifest, meta, node, owned, pod, sim, workload

RUNNING = {"status": {"phase": "Running"}}


def test_a_pod_runs_for_its_time_from_when_it_starts():
    scene = Scene(node(), sim(pod("a"), at="1m", run="10m"), sim(pod("b"), run="1m", exit=3))
    assert scene.run("10m59s").phases() == ["Failed", "Running"]
    assert (scene.run().phases(), scene.elapsed_s) == (["Failed", "Succeeded"], 660)


def test_a_pod_is_made_again_under_its_name_once_its_grace_is_over():
    scene = Scene(node(), sim(pod(), delete_at="1m", grace="5m"), sim(pod(), at="2m"))
    first = scene.run("5m59s").one("Pod")["metadata"]
    second = scene.run().one("Pod")["metadata"]
    assert "deletionTimestamp" in first
    assert (second["creationTimestamp"], second["uid"] != first["uid"]) == (
        "2026-01-01T00:06:00Z",
        True,
    )


def test_a_later_document_updates_as_kubectl_apply_does():
    cordoned = meta(node(cpu=8), labels={"old": "x"}) | {"spec": {"unschedulable": True}}
    gated = pod(schedulingGates=[{"name": "hold"}])
    scene = Scene(cordoned, gated, sim(node(cpu=4), at="1m"), sim(pod(), at="1m"))
    assert scene.run("59s").one("Pod")["status"]["conditions"][0]["reason"] == "SchedulingGated"
    updated = scene.run().one("Node")
    assert (updated["spec"], updated["status"]["capacity"]["cpu"]) == ({}, "4")
    assert list(updated["metadata"]["labels"]) == ["kubernetes.io/hostname"]
    assert scene.phases() == ["Running"]


def test_an_update_keeps_the_binding_and_can_move_the_deletion():
    scene = Scene(node(), sim(pod(), delete_at="5m"), sim(pod(), at="1m", delete_at="9m"))
    assert scene.run("8m").one("Pod")["spec"]["nodeName"] == "n"
    assert scene.run().all("Pod") == []


def test_pods_go_with_their_node_their_namespace_or_their_owner():
    scene = Scene(
        node(),
        sim(node("doomed"), delete_at="1m"),
        sim(pod("stranded", nodeName="doomed"), grace="1h"),
        sim(manifest("v1", "Namespace", "team"), delete_at="2m"),
        meta(workload("Deployment"), namespace="team"),
        sim(workload("Deployment"), delete_at="3m"),
    )
    assert [len(scene.run(until).all("Pod")) for until in ("0", "1m", "2m", "3m")] == [3, 2, 1, 0]
    assert scene.all("ReplicaSet") == []


def test_an_imported_pod_keeps_what_it_came_with_and_sets_the_clock():
    given = {"uid": "u1", "creationTimestamp": "2025-03-01T10:00:00Z"}
    ready = {"type": "Ready", "status": "True", "lastTransitionTime": "2025-03-02T00:00:00Z"}
    status = {"phase": "Running", "conditions": [ready]}
    imported = meta(pod(nodeName="n", priorityClassName="absent", priority=9), **given)
    scene = Scene(node(), owned(imported, "ReplicaSet", "absent", "u2") | {"status": status}).run()
    kept = scene.one("Pod")
    assert given.items() <= kept["metadata"].items()
    assert (kept["status"], kept["spec"]["priority"]) == (status, 9)
    assert scene.one("Node")["metadata"]["creationTimestamp"] == "2025-03-02T00:00:00Z"


def test_a_deployment_adopts_its_pods_with_or_without_their_replica_set():
    deployment = meta(workload("Deployment", replicas=1), uid="d")
    replica_set = meta(workload("ReplicaSet", replicas=1), name="w-abc", uid="r")
    running = owned(pod(nodeName="n"), "ReplicaSet", "w-abc", "r") | RUNNING
    for between in ([owned(replica_set, "Deployment", "w", "d")], []):
        scene = Scene(deployment, *between, running, node()).run()
        assert (scene.names("ReplicaSet"), scene.names("Pod")) == (["w-abc"], ["p"])


def test_an_imported_job_goes_on_from_its_status():
    job = workload("Job", sim(pod(), run="1m"), completions=4, completionMode="Indexed")
    status = {"succeeded": 2, "completedIndexes": "0,2"}
    second = meta(
        pod(nodeName="n"),
        annotations={"batch.kubernetes.io/job-completion-index": "1"},
        finalizers=["batch.kubernetes.io/job-tracking"],
    )
    second = owned(sim(second, run="1m"), "Job", "w", "j") | RUNNING
    scene = Scene(node(), job | {"status": status}, second).run()
    assert [name[:4] for name in scene.names("Pod")] == ["p", "w-3-"]
    assert scene.one("Job")["status"]["completedIndexes"] == "0-3"
    assert "finalizers" not in scene.all("Pod")[0]["metadata"]
