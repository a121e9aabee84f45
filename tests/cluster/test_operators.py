"""An operator's kind on a real API server, with the example's rights and Reckon's webhooks."""

from reckon.connectors.jobs import names
from reckon.connectors.manifests import read_documents
from tests.jobs import objects
from tests.jobs.operators import queued, sample
from tests.lab import eventually
from tests.lab.objects import node


def test_kinds_whose_crds_come_after_the_start_are_picked_up(shared, api, reckon):
    def job():
        return api.get("TrainJob", "j")

    def conditions():
        return [objects.holding(each) for each in api.list("Workload")]

    reckon.start(webhooks=True)
    api.create_all([node("n", labels=objects.ZONE), *objects.cluster(cpu=4)[1:]])
    files = sorted(map(str, shared.glob("crds/operators/trainer.kubeflow.org_*.yaml")))
    for document in read_documents(files):
        api.create(document.body)
    api.create_all(sample("TrainJob").others)

    assert api.create(queued("TrainJob"))["spec"]["suspend"]
    eventually(lambda: not job()["spec"]["suspend"])
    assert names.WORKLOAD in str(job()["spec"]["runtimePatches"])
    assert "Admitted" in conditions()[0]
