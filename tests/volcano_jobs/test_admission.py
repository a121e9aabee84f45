"""Defaults and refusals, with the webhook and without it."""

import pytest

from reckon.connectors.input_error import InputError
from tests.scenario import sim
from tests.simulated.queues import queue
from tests.volcano_jobs.jobs import Story, command, job, on, task, tell

PARTS = {"totalPartitions": 2, "partitionSize": 1}
CLAIM = {"mountPath": "/a", "volumeClaimName": "a"}
BOTH_TIERS = {"highestTierAllowed": 1, "highestTierName": "rack"}
REFUSED = [
    (job(tasks=[]), "no task"),
    (job(task(), task()), r"tasks\[1\].name: duplicated task name worker"),
    (job(minAvailable=3), "greater than the total replicas"),
    (job(task(minAvailable=3)), "greater than the task's replicas"),
    (job(task(replicas=-1)), "replicas"),
    (job(task(replicas=2**31 - 1)), "over the limit"),
    (job(name="j" * 60), "longer than 63"),
    (job(plugins={"horovod": []}), "unknown job plugin"),
    (job(plugins={"mpi": []}), "mpi master task was not found"),
    (job(plugins={"ray": []}), "ray head task was not found"),
    (job(queue="nowhere"), "no Queue 'nowhere'"),
    (job(queue="root"), "root queue"),
    (job(queue="parent"), "only a leaf"),
    (job(task("a", dependsOn={"name": ["b"]}), task("b", dependsOn={"name": ["a"]})), "cycle"),
    (job(task(dependsOn={"name": ["b"]})), "no task 'b'"),
    (job(task(pod={"containers": []})), "containers: required"),
    (job(task(container={"image": ""})), "image: required"),
    (job(task(container={"env": "A=1"})), "env"),
    (job(task(container={"resources": {"limits": {"a.io/gpu": 0.5}}})), "whole number"),
    (job(task(script={"run": "soon"})), "not a duration"),
    (job(policies=[{"action": "AbortJob"}]), "either an event or an exitCode"),
    (job(policies=[on("PodFailed", "AbortJob", exitCode=1)]), "and not both"),
    (job(policies=[on(0, "AbortJob")]), "0 is not a valid error code"),
    (job(policies=[on(1, "AbortJob"), on(1, "RestartJob")]), "duplicate exitCode 1"),
    (job(task(policies=[on("PodFailed", "AbortJob")] * 2)), "duplicate event PodFailed"),
    (job(policies=[on("*", "AbortJob"), on("PodFailed", "AbortJob")]), "no other event"),
    (job(policies=[on("OutOfSync", "AbortJob")]), "OutOfSync"),
    (job(policies=[on("PodFailed", "SyncJob")]), "SyncJob"),
    (job(policies=[on("PodFailed", "AbortJob", timeout="soon")]), "not a duration"),
    (job(volumes=[{"volumeClaimName": "a"}]), "mountPath: required"),
    (job(volumes=[CLAIM, CLAIM]), "duplicated mountPath"),
    (job(volumes=[{"mountPath": "/a"}]), "either volumeClaim or volumeClaimName"),
    (job(volumes=[CLAIM | {"volumeClaim": {}}]), "but not both"),
    (job(task(replicas=3, partitionPolicy=PARTS)), "totalPartitions times"),
    (job(task(minAvailable=2, partitionPolicy=PARTS | {"minPartitions": 1})), "minPartitions"),
    (job(networkTopology=BOTH_TIERS), "only one of"),
    (job(task(cpu="500m", topologyPolicy="restricted")), "whole number of CPUs"),
]
# Each would end up in a shell command, or in ssh's configuration.
SMUGGLING = [
    job(task("head", pod={"hostname": "a; reboot"}), plugins={"ray": []}),
    job(task("master", pod={"subdomain": "$(reboot)"}), plugins={"pytorch": []}),
    job(task(pod={"hostname": "a\n"}), plugins={"ssh": []}),
    job(task("a\n  ProxyCommand reboot"), plugins={"ssh": []}),
    job(plugins={"ssh": ["--ssh-port=22\nProxyCommand reboot"]}),
    job(task("head"), plugins={"ray": ["--port=1; reboot"]}),
    job(task("master"), plugins={"pytorch": ["--wait-master-timeout=$(reboot)"]}),
]


def test_the_defaults():
    nameless = task("", 3, pod={"hostNetwork": True})
    spec = tell(job(task("master", 1), nameless, plugins={"mpi": []})).all("Job")["j"]["spec"]
    _, second = spec.pop("tasks")
    assert spec == {
        "queue": "default",
        "schedulerName": "volcano",
        "maxRetry": 3,
        "minAvailable": 4,
        "plugins": {"mpi": [], "svc": [], "ssh": []},
    }
    assert (second["name"], second["minAvailable"], second["maxRetry"]) == ("default1", 3, 3)
    assert second["template"]["spec"]["dnsPolicy"] == "ClusterFirstWithHostNet"


def test_without_the_webhook_a_job_runs_by_the_same_defaults():
    run = tell(job(task("master", 1), task(""), plugins={"mpi": []}), webhooks=False)
    assert "minAvailable" not in run.all("Job")["j"]["spec"]
    assert sorted(run.nodes) == ["j-default1-0", "j-default1-1", "j-master-0"]
    assert list(run.all("Secret")) == ["j-ssh"]


@pytest.mark.parametrize(("body", "cause"), REFUSED, ids=[cause for _, cause in REFUSED])
def test_what_is_refused(body, cause):
    with pytest.raises(InputError, match=cause):
        Story(queue("parent"), queue("child", parent="parent"), body)


def test_a_closed_queue_takes_no_job():
    with pytest.raises(InputError, match="Queue q is not Open"):
        Story(queue("q") | {"status": {"state": "Closed"}}, job(queue="q"))


@pytest.mark.parametrize(
    ("later", "cause"),
    [
        (job(task(cpu=2)), "spec.tasks: cannot be changed"),
        (job(task(), task("more")), "added or removed"),
        (job(ttlSecondsAfterFinished=0), "spec.ttlSecondsAfterFinished: cannot be changed"),
        (job(task(replicas=1)), "greater than the total replicas"),
    ],
)
def test_what_an_update_may_not_do(later, cause):
    with pytest.raises(InputError, match=cause):
        Story(job(), sim(later, at="1m"))


@pytest.mark.parametrize("body", SMUGGLING)
def test_no_text_reaches_a_generated_command_even_without_the_webhook(body):
    run = tell(body, webhooks=False)
    assert not run.all("Pod") | run.all("Secret") | run.all("PodGroup")
    assert run.phase == "Pending"
    assert "must be" in run.job_status["state"]["message"]


def test_a_running_job_that_is_made_invalid_is_left_alone_until_it_is_mended():
    edits = sim(job(minAvailable=9), at="1m"), sim(job(), at="3m")
    run = tell(job(), *edits, webhooks=False, until="2m")
    assert (run.phase, len(run.nodes)) == ("Running", 2)
    assert "9 is greater" in run.job_status["state"]["message"]
    assert "message" not in run.until("1h").verified().job_status["state"]


def test_a_batch_job_of_the_same_name_is_another_object():
    template = task(pod={"schedulerName": "reckon"})["template"]
    other = job() | {"apiVersion": "batch/v1", "spec": {"template": template}}
    run = tell(job(), other, command("AbortJob", "1m"))
    [left] = run.all("Pod").values()
    assert left["metadata"]["ownerReferences"][0]["apiVersion"] == "batch/v1"
