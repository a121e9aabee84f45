"""Managed jobs on a real API server: under their operators' CRDs, and under the Job controller."""

import asyncio

import pytest

from reckon.audit.verification import verify
from reckon.connectors import kubernetes
from reckon.connectors.clock import WallClock
from reckon.connectors.jobs import names
from reckon.connectors.jobs.batch import COMPLETIONS_FOLLOW, MIN_PARALLELISM
from reckon.connectors.jobs.catalog import ADAPTERS
from reckon.connectors.kinds import JOB, KUEUE, WORKLOAD
from reckon.connectors.manifests import read_documents
from reckon.events.sqlite import SqliteStore
from tests.jobs import objects
from tests.jobs.contract import Story, alongside, queues, serve
from tests.jobs.samples import sample_of
from tests.lab import eventually
from tests.lab.objects import node


@pytest.mark.long
def test_every_adapters_writes_are_accepted_under_the_upstream_crds(lab, api, shared):
    def files(kind):
        return list(shared.glob(f"crds/*/{kind.group}_{kind.plural}.yaml"))

    adapters = [each for each in ADAPTERS if each.kind == JOB or files(each.kind)]
    kinds = (kind for each in adapters for kind in (each.kind, *each.reads))
    kueue = (shared / "crds" / "kueue").glob("*.yaml")
    paths = sorted({str(file) for file in (*kueue, *(f for kind in kinds for f in files(kind)))})
    for document in read_documents(paths):
        spec = document.body["spec"]
        if spec["group"] == WORKLOAD.group:  # Without its conversion webhook, one version.
            newest = [v for v in spec["versions"] if KUEUE.endswith(v["name"])]
            spec = spec | {"versions": [version | {"storage": True} for version in newest]}
        api.create(document.body | {"spec": spec})
    others = {other["kind"]: other for each in adapters for other in sample_of(each).others}
    api.create_all([*queues(), *others.values()])
    store, clock = SqliteStore(None, writable=True), WallClock()

    async def play():
        async with kubernetes.connect(lab.kubeconfig) as client:
            stories = (Story(client, clock, each, f"j{n}") for n, each in enumerate(adapters))
            await alongside(
                serve(client, clock, store), asyncio.gather(*(s.tell() for s in stories))
            )

    asyncio.run(play())
    assert verify(store).problem == ""


def running(api, job):
    pods = api.list("Pod", labelSelector=f"job-name={job}")
    return {pod["metadata"]["name"] for pod in pods if pod["status"]["phase"] == "Running"}


def test_a_job_is_held_admitted_in_part_shrunk_evicted_restored_and_admitted_again(
    api, reckon, kubelet
):
    def spec():
        return api.get("Job.batch", "j")["spec"]

    def runs(pods):
        eventually(lambda: len(running(api, "j")) == spec()["completions"] == pods)
        assert spec()["template"]["spec"]["nodeSelector"] == objects.ZONE

    reckon.start(webhooks=True)
    _, *setup = objects.cluster(cpu=4)
    api.create_all([node("n", labels=objects.ZONE), *setup[:2], objects.urgent_class()])
    annotations = {MIN_PARALLELISM: "2", COMPLETIONS_FOLLOW: "true"}
    job = objects.job(pods=6, annotations=annotations, completionMode="Indexed", backoffLimit=0)
    assert api.create(job)["spec"]["suspend"]
    api.create(objects.local_queue())
    runs(4)

    before = running(api, "j")
    api.create(objects.urgent("small", pods=1))
    runs(3)
    assert running(api, "j") < before
    eventually(lambda: running(api, "small"))

    api.create(objects.urgent("large", pods=3))
    eventually(lambda: len(running(api, "large")) == 3 and spec()["completions"] == 6)
    assert (spec()["suspend"], spec()["parallelism"]) == (True, 6)
    assert "nodeSelector" not in spec()["template"]["spec"]
    assert names.POD_SET not in spec()["template"]["metadata"]["labels"]

    for name in running(api, "large") | running(api, "small"):
        kubelet.finish(name)
    eventually(lambda: not spec()["suspend"] and len(running(api, "j")) == spec()["completions"])
    assert not api.get("Job.batch", "j")["status"].get("failed")

    api.delete("Job.batch", "j")  # This orphans its Workload, which must not keep the quota.
    _an_elastic_job_grows_and_shrinks(api)


def _an_elastic_job_grows_and_shrinks(api):
    api.create(objects.job("e", pods=2, completions=9, annotations={names.ELASTIC: "true"}))
    eventually(lambda: len(running(api, "e")) == 2)
    first = running(api, "e")

    api.patch("Job.batch", "e", {"spec": {"parallelism": 4}})
    eventually(lambda: len(running(api, "e")) == 4)
    assert first < running(api, "e")

    api.patch("Job.batch", "e", {"spec": {"parallelism": 1}})
    api.create(objects.job("next", pods=3))
    eventually(lambda: (len(running(api, "e")), len(running(api, "next"))) == (1, 3))
