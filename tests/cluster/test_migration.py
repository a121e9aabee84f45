"""Taking over from a stopped Kueue and Volcano, and handing back, on a real API server."""

import asyncio
import os

import pytest
import yaml
from typer.testing import CliRunner

from reckon.cli import app
from reckon.connectors import kubernetes
from reckon.connectors.clock import WallClock
from reckon.migration import handback, take_over
from reckon.migration.carrying_out import carry_out
from reckon.migration.peers import Peer
from tests.adoption import predecessors as left
from tests.adoption.predecessors import K
from tests.cluster import seen
from tests.jobs import objects
from tests.lab import eventually
from tests.lab import objects as plain
from tests.lab.sweep import CRD
from tests.simulated.scenes import manifest, meta

WHOLE_CRDS = "RECKON_WHOLE_CRDS" in os.environ
VCJOB = "Job.batch.volcano.sh"
CONVERTED = [
    f"{plural}.kueue.x-k8s.io"
    for plural in ("clusterqueues", "cohorts", "localqueues", "multikueueclusters", "workloads")
]
HOOKS = "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"
VISIBILITY = "v1beta2.visibility.kueue.x-k8s.io"
CONFIGURATION = """apiVersion: config.kueue.x-k8s.io/v1beta2
kind: Configuration
integrations: {externalFrameworks: [Run.v1.example.com]}
"""
INJECTED = {"cert-manager.io/inject-ca-from": "kueue-system/kueue-serving-cert"}


def command(lab, *words, code=0):
    """In this process, which saves a second for each."""
    words = [*words, "--kubeconfig", str(lab.kubeconfig)]
    done = CliRunner().invoke(app, words, catch_exceptions=False)
    assert done.exit_code == code, done.output
    return done.output


def cut_short(lab, planner, steps):
    """As if the command were killed after so many steps."""

    async def work():
        async with kubernetes.connect(lab.kubeconfig) as client:
            plan = await planner(client, clock := WallClock())
            plan = plan._replace(steps=plan.steps[:steps])
            assert not await carry_out(plan, clock, print, dry_run=False, persevere=False)

    asyncio.run(work())


def lightened(part):
    """Prose and the schemas of pods are most of a CRD, and of the time that a write to it takes."""
    if WHOLE_CRDS or not isinstance(part, dict | list):
        return part
    if isinstance(part, list):
        return list(map(lightened, part))
    if "containers" in part.get("properties", ()):
        return {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    kept = (key for key in part if key != "description" or not isinstance(part[key], str))
    return {key: lightened(part[key]) for key in kept}


@pytest.fixture
def upstream(api, shared):
    """The peers' own CRDs. ClusterQueues were first stored as v1beta1, as before an upgrade."""
    volcano = ("scheduling.volcano.sh_*", "batch.volcano.sh_jobs.yaml")
    files = [
        *shared.glob("crds/kueue/*"),
        *(f for v in volcano for f in shared.glob(f"crds/*/{v}")),
    ]
    bodies = [lightened(yaml.load(each.read_text(), yaml.CSafeLoader)) for each in files]
    [queues] = (each for each in bodies if each["metadata"]["name"] == CONVERTED[0])
    versions = queues["spec"]["versions"]
    queues["spec"]["versions"] = [v | {"storage": v["name"] == "v1beta1"} for v in versions]
    api.create_all(bodies)
    older = objects.cluster_queue(cpu=6, cohort="all") | {"apiVersion": f"{K}v1beta1"}
    api.create_all([older, objects.flavor(), objects.local_queue()])
    api.patch(CRD, CONVERTED[0], {"spec": {"versions": versions}})
    yield
    # The sweep between tests has to be able to list everything.
    for name in CONVERTED:
        api.patch(CRD, name, {"spec": {"conversion": {"strategy": "None", "webhook": None}}})
    if api.find("APIService", VISIBILITY):
        api.delete("APIService", VISIBILITY)


def with_status(api, kind, body, status):
    return api.patch(kind, body["metadata"]["name"], {"status": status}, subresource="status")


def start_as_kueue_would(api):
    job = api.create(objects.job("old", suspend=True))
    workload = left.workload_for(job)
    with_status(api, "Workload.kueue.x-k8s.io", api.create(workload), workload["status"])
    template = left.started(job["spec"]["template"], workload["metadata"]["name"])
    api.patch("Job.batch", "old", {"spec": {"suspend": False, "template": template}})
    for pod in eventually(lambda: len(pods := pods_of(api, "old")) == 2 and pods):
        binding = manifest("v1", "Binding", pod["metadata"]["name"], target={"name": "n"})
        api.request("POST", api.path("Pod", "default", pod["metadata"]["name"], "binding"), binding)


def start_as_volcano_would(api):
    job = with_status(api, VCJOB, api.create(left.volcano_job()), left.volcano_status())
    api.create_all(left.volcano_parts(job))


def leave_registrations(api):
    api.create_all(left.registrations())
    for name in CONVERTED:
        patch = {"metadata": {"annotations": INJECTED}, "spec": {"conversion": left.CONVERSION}}
        api.patch(CRD, name, patch)


def pods_of(api, job):
    return api.list("Pod", labelSelector=f"job-name={job}")


def running(api):
    """With their resourceVersions, which any write would change."""
    pods = (each["metadata"] for each in api.list("Pod", fieldSelector="status.phase=Running"))
    return {pod["name"]: (pod["uid"], pod["resourceVersion"]) for pod in pods}


def registered(api):
    """All but what an API server gives to any object that is created."""
    found = {}
    services = list(filter(None, [api.find("APIService", VISIBILITY)]))
    for each in (*api.list(HOOKS[0]), *api.list(HOOKS[1]), *services):
        metadata = each["metadata"]
        managers = {entry["manager"] for entry in metadata["managedFields"]} - {"kube-apiserver"}
        found[metadata["name"]] = (
            metadata.get("labels"),
            managers,
            each.get("webhooks", each.get("spec")),
        )
    for each in (api.get(CRD, name) for name in CONVERTED):
        found[each["metadata"]["name"]] = (
            each["metadata"]["annotations"],
            each["spec"]["conversion"],
        )
    return found


def test_take_over_run_new_work_and_hand_back(lab, api, kubelet, upstream, uninstalled):
    reckon = uninstalled
    api.create(plain.node("n", labels=objects.ZONE))
    start_as_kueue_would(api)
    start_as_volcano_would(api)
    before = eventually(lambda: len(pods := running(api)) == 4 and pods)
    kueue = plain.deployment("kueue", 1, {}, scheduler="none")
    kueue["spec"]["paused"] = True
    kueue["spec"]["template"]["spec"]["containers"][0]["image"] = "example.com/kueue:v0.19.2"
    mounted = {"name": "config", "configMap": {"name": "config"}}
    kueue["spec"]["template"]["spec"]["volumes"] = [mounted]
    api.create_all([kueue, manifest("v1", "ConfigMap", "config", data={"c.yaml": CONFIGURATION})])
    leave_registrations(api)
    theirs = registered(api)

    assert "Kueue is running" in command(lab, "install", "--take-over", code=1)
    api.patch("Deployment", "kueue", {"spec": {"replicas": 0}})
    assert "removed (dry run)" in command(lab, "install", "--take-over", "--dry-run")
    assert registered(api) == theirs
    assert not api.find("ConfigMap", "reckon-take-over", "kube-system")

    cut_short(lab, lambda *on: take_over.plan(*on, list(Peer)), steps=11)
    assert api.get(CRD, CONVERTED[0])["spec"]["conversion"] != theirs[CONVERTED[0]][1]
    assert api.get(CRD, CONVERTED[-1])["spec"]["conversion"] == theirs[CONVERTED[-1]][1]
    command(lab, "install", "--take-over")
    assert api.get("Brake", "take-over")["spec"]["pause"] == "Evictions"
    assert not api.list(HOOKS[0]) + api.list(HOOKS[1])

    assert command(lab, "install", "--take-over") == "there is nothing to do\n"

    run = reckon.start(webhooks=True)
    api.create_all([objects.job("new", pods=4), left.volcano_job("w")])
    eventually(lambda: len(running(api)) == 10)
    api.create(objects.job("over", pods=1))  # The old job's quota is still charged.
    queued = {"labels": {f"{K}queue-name": "lq"}}
    assert (
        api.create(plain.pod("bare", scheduler="", metadata=queued))["spec"]["schedulerName"]
        == "reckon"
    )
    api.create(meta(plain.deployment("serving", 1, {}, scheduler=""), **queued))
    eventually(lambda: len(api.list("Workload.kueue.x-k8s.io")) == 5)
    assert api.get("ClusterQueue", "cq")["spec"]["cohortName"] == "all"
    told = command(lab, "doctor")
    assert "are honoured, and none would be stopped" in told
    assert "c.yaml:3: integrations: externalFrameworks is not honoured" in told
    assert "Reckon is running (its webhooks answer)" in command(lab, "handback", code=1)
    during = running(api)
    assert before.items() < during.items()

    assert run.terminate() == 0
    told = command(lab, "install", "--remove-webhooks")
    assert f"{CONVERTED[0]} has objects that were stored as v1beta1" in told
    wishes = handback.Wishes(["reckon", "volcano"], recreate_pods=True)
    cut_short(lab, lambda *on: handback.plan(*on, wishes), steps=-6)  # Kueue's webhooks are back.
    command(lab, "handback")
    assert registered(api) == theirs
    assert running(api) == during
    assert api.get("Job.batch", "over")["spec"]["suspend"]
    assert "reckon.dev/started" not in api.get("Job.batch", "new")["metadata"].get(
        "annotations", {}
    )
    workload = api.get("Workload.kueue.x-k8s.io", left.workload_name(api.get("Job.batch", "new")))
    assert workload["metadata"]["finalizers"] == [f"{K}resource-in-use"]
    bare = api.get("Pod", "bare")["spec"]
    assert bare["schedulerName"] == "default-scheduler"
    assert {"name": f"{K}admission"} in bare["schedulingGates"]
    assert not api.list("Pod", labelSelector="app=serving")  # The next waits for Kueue's webhook.
    assert not api.list("Brake")
    assert command(lab, "handback") == "there is nothing to do\n"


def test_handback_clears_up_after_a_reckon_that_was_killed(lab, api, kubelet):
    pinned = {
        "karpenter.sh/do-not-disrupt": "true",
        "reckon.dev/pinned": "karpenter.sh/do-not-disrupt",
    }
    gates = [{"name": f"{K}admission"}, left.TOPOLOGY_GATE]
    urgent = plain.priority_class("urgent", 1)
    api.create(urgent)
    *_, bare, _ = api.create_all(
        [
            meta(plain.node("n"), annotations=pinned),
            plain.resource_claim("half"),
            plain.job("named", 1, {}),
            objects.job("held", pods=1, suspend=True),
            plain.pod("bare", claim="half", priorityClassName="urgent"),
            plain.pod("gated", scheduler="default-scheduler", schedulingGates=gates),
        ]
    )
    half_allocate(api, "half", bare)
    stranded = strand_one_of_two(api)
    before = running(api)

    told = command(lab, "handback", "--dry-run")
    assert "left: pod/bare -n default waits for the scheduler reckon: submit it again" in told
    assert "its Job named names that scheduler too" in told
    assert "left: job/held -n default waits for quota" in told
    assert seen.devices_taken(api)

    api.delete("PriorityClass", "urgent")  # So the copy of the bare pod is refused at first.
    told = command(lab, "handback", "--recreate-pods", "--release", code=1)
    assert "its copy is kept in secret/" in told
    api.create(urgent)
    command(lab, "handback")
    assert seen.untouched(api.get("ResourceClaim", "half"))
    assert not api.get("Node", "n")["metadata"].get("annotations", {}).keys() & pinned.keys()
    assert api.get("Pod", "bare")["spec"]["schedulerName"] == "default-scheduler"
    assert "schedulingGates" not in api.get("Pod", "gated")["spec"]
    assert not api.list("Secret", "kube-system")
    eventually(lambda: pods_of(api, "held"))
    eventually(lambda: len(pods_of(api, "two")) == 2 and not api.find("Pod", stranded))
    assert not api.get("Job.batch", "two")["status"].get("failed")
    assert running(api) == before


def half_allocate(api, claim, pod):
    finalizers = ["resource.kubernetes.io/delete-protection"]
    found = api.patch("ResourceClaim", claim, {"metadata": {"finalizers": finalizers}})
    device = {"request": "gpu", "driver": plain.DRIVER, "pool": "n", "device": "gpu-0"}
    consumer = {"resource": "pods"} | {key: pod["metadata"][key] for key in ("name", "uid")}
    status = {"allocation": {"devices": {"results": [device]}}, "reservedFor": [consumer]}
    with_status(api, "ResourceClaim", found, status)


def strand_one_of_two(api):
    """Of a Job that one failure would end. They name Reckon, as by its webhook, and it does not."""
    labels = {"job-name": "two"}
    metadata = {"labels": labels, "finalizers": ["batch.kubernetes.io/job-tracking"]}
    api.create(plain.pod("two-runs", metadata=metadata, restartPolicy="Never", nodeName="n"))
    api.create(plain.pod("two-waits", metadata=metadata, restartPolicy="Never"))
    job = plain.job("two", 2, {}, scheduler="default-scheduler")
    job["spec"] |= {"backoffLimit": 0, "manualSelector": True, "selector": {"matchLabels": labels}}
    job["spec"]["template"]["metadata"] = {"labels": labels}
    api.create(job)
    eventually(lambda: api.get("Job.batch", "two")["status"]["active"] == 2 and running(api))
    return "two-waits"
