"""What a later Kubernetes, or another controller, has put in an object outlives our writes."""

from reckon.connectors import kinds
from reckon.connectors.dialects.kueue import workload_status
from reckon.connectors.dialects.status import Status
from reckon.events.workloads import Ground
from tests.lab import objects as make
from tests.lab.queues import cluster_queue, flavor, holds, local_queue, workload
from tests.scenario import meta, play, sim
from tests.simulated.scenes import manifest

NOVEL = {"novel": {"since": "1.40"}}
THEIRS = {"type": "Theirs", "status": "True", "lastTransitionTime": "2026-01-01T00:00:00Z"} | NOVEL


def marked(body):
    return body | {"spec": body["spec"] | NOVEL, "status": {"conditions": [THEIRS]} | NOVEL}


def assert_marked(obj):
    assert obj["spec"].items() >= NOVEL.items()
    assert obj["status"].items() >= NOVEL.items()
    assert THEIRS in obj["status"]["conditions"]


def test_placing_a_gang_with_devices():
    claim = meta(marked(make.resource_claim("c")), finalizers=["example.com/theirs"])
    cluster = [make.node("a"), make.device_class(), make.resource_slice("a", 1, **NOVEL)]
    run = play(cluster, claim, list(map(marked, make.gang("g", 2, claim="c"))))
    assert (len(run.nodes), run.status("g")["phase"]) == (2, "Running")
    for kind in ("Pod", "PodGroup", "ResourceClaim"):
        for obj in run.all(kind).values():
            assert_marked(obj)
    assert "example.com/theirs" in run.all("ResourceClaim")["c"]["metadata"]["finalizers"]


def test_admitting_a_workload_and_starting_a_job():
    quota = {"cpu": {"nominalQuota": "4"}, "memory": {"nominalQuota": "8Gi"}}
    queues = [marked(cluster_queue("q", quota)), marked(local_queue("q"))]
    toleration = {"key": "spot", "operator": "Exists"} | NOVEL
    job = make.job("j", 1, {}, tolerations=[toleration], **NOVEL)
    job = meta(job, labels={"kueue.x-k8s.io/queue-name": "q"})
    spot = flavor() | {"spec": {"tolerations": [{"key": "ours", "operator": "Exists"}]}}
    run = play(make.node("a"), spot, queues, marked(workload("w", "q", make.pod("p")["spec"])), job)
    assert holds(run.all("Workload")["w"], "Admitted")
    for kind, name in (("Workload", "w"), ("ClusterQueue", "q"), ("LocalQueue", "q")):
        assert_marked(run.all(kind)[name])
    started = run.all("Job")["j"]["spec"]["template"]["spec"]
    assert started.items() >= NOVEL.items()
    assert (started["tolerations"][0], len(started["tolerations"])) == (toleration, 2)


def test_evicting_a_workload_edits_entries_of_lists_in_place():
    found = {
        "conditions": [THEIRS | {"type": "Evicted", "status": "False"}],
        "admissionChecks": [{"name": "c", "state": "Ready", "podSetUpdates": [{}]} | NOVEL],
        "schedulingStats": {"evictions": [{"reason": "Deactivated", "count": 1} | NOVEL]},
    }
    status = Status(found, 1, 0, kinds.KUEUE)
    workload_status.evict(status, Ground.DEACTIVATED, "")
    patch = status.patch()
    [condition], [check] = patch["conditions"], patch["admissionChecks"]
    [tally] = patch["schedulingStats"]["evictions"]
    assert (condition["status"], check["state"], tally["count"]) == ("True", "Pending", 2)
    assert "podSetUpdates" not in check
    assert all(entry.items() >= NOVEL.items() for entry in (condition, check, tally))


def test_resizing_the_group_of_a_volcano_job():
    def job(replicas):
        task = {"name": "w", "replicas": replicas, "template": {"spec": make.pod("p")["spec"]}}
        spec = {"minAvailable": replicas, "tasks": [task]}
        return manifest(kinds.VOLCANO_JOB.api_version, "Job", "j", spec=spec)

    run = play(make.node("a"), job(1), sim(job(2), at="2m"), until="1m")
    [name] = run.all("PodGroup")
    client = run.world.client
    run.world.run(lambda: client.patch(kinds.POD_GROUP, "default", name, {"spec": NOVEL}), 90_000)
    spec = run.until("3m").all("PodGroup")[name]["spec"]
    assert spec.items() >= (NOVEL | {"minMember": 2}).items()
