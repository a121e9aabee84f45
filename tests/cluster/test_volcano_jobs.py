"""A Volcano Job on a real API server, with the real garbage collector."""

import pytest

from reckon.connectors.manifests import read_documents
from tests.lab import eventually, objects
from tests.lab.api import Refused
from tests.volcano_jobs.jobs import command, job, on, task

JOB = "Job.batch.volcano.sh"
MASTER = task("master", 1, policies=[on("TaskCompleted", "CompleteJob")])
MPI = job(MASTER, task(), plugins={"mpi": [], "env": []}, policies=[on("PodEvicted", "RestartJob")])


def reaches(api, phase, **fields):
    def reached():
        status = api.get(JOB, "j")["status"]
        return status["state"]["phase"] == phase and fields.items() <= status.items()

    eventually(reached)


def lose_a_pod_restart_and_complete(api, kubelet):
    api.create_all([objects.node("n"), MPI])
    reaches(api, "Running", running=3)
    key = api.get("Secret", "j-ssh")["data"]["id_rsa"]
    before = {pod["metadata"]["uid"] for pod in api.list("Pod")}

    api.delete("Pod", "j-worker-1")
    reaches(api, "Running", running=3, retryCount=1)
    assert before.isdisjoint(pod["metadata"]["uid"] for pod in api.list("Pod"))
    assert api.get("Secret", "j-ssh")["data"]["id_rsa"] != key

    kubelet.finish("j-master-0")
    reaches(api, "Completed", succeeded=1, retryCount=1)
    assert [pod["metadata"]["name"] for pod in api.list("Pod")] == ["j-master-0"]
    assert not api.list("PodGroup") + api.list("Secret", "default") + api.list("NetworkPolicy")


def test_an_mpi_job_loses_a_pod_restarts_and_completes(api, kubelet, reckon):
    reckon.start(webhooks=True)
    lose_a_pod_restart_and_complete(api, kubelet)
    with pytest.raises(Refused, match="duplicated task name"):
        api.create(job(task(), task(), name="twins"))
    assert api.get(JOB, "j")["spec"]["minAvailable"] == 3
    api.create(command("AbortJob", "1s"))
    eventually(lambda: not api.list("Command"))


def test_the_same_under_the_upstream_crds_and_without_webhooks(shared, api, kubelet, uninstalled):
    names = "batch.volcano.sh_jobs.yaml", "scheduling.volcano.sh_podgroups.yaml"
    files = [str(shared / "crds/volcano" / name) for name in names]
    api.create_all(document.body for document in read_documents(files))
    eventually(lambda: api.list(JOB) + api.list("PodGroup") == [])
    uninstalled.start()
    lose_a_pod_restart_and_complete(api, kubelet)
