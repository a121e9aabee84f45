"""MultiKueue's objects configure a federation, and the webhook says which jobs are part of it."""

from itertools import product

import pytest
import yaml

from reckon.connectors.dispatch.marks import FEDERATED
from reckon.connectors.dispatch.routing import is_routed
from reckon.connectors.jobs.batch import MIN_PARALLELISM
from reckon.connectors.kinds import KUEUE, OLDER_KUEUE
from reckon.connectors.rights import IN_THE_HUB
from tests.cluster.program import ROLE
from tests.doctor.test_rights_table import granted
from tests.jobs import objects, operators
from tests.jobs.objects import holding, job, urgent, workload
from tests.scenario import meta, node, play, sim, stage, within
from tests.simulated.scenes import manifest
from tests.volcano_jobs import jobs as volcano


def multikueue(*listed, declared=None, version=KUEUE, cpu=4):
    config = {"apiGroup": "kueue.x-k8s.io", "kind": "MultiKueueConfig", "name": "all"}
    check = {"controllerName": "kueue.x-k8s.io/multikueue", "parameters": config}
    source = {"kubeConfig": {"locationType": "Secret", "location": "unread"}}
    source = {"clusterSource": source} if version == KUEUE else source
    strategy = {"admissionChecks": [{"name": "mk"}]}
    return [
        *objects.cluster(cpu, admissionChecksStrategy=strategy),
        manifest(version, "AdmissionCheck", "mk", spec=check),
        manifest(version, "MultiKueueConfig", "all", spec={"clusters": list(listed)}),
        *(manifest(version, "MultiKueueCluster", n, spec=source) for n in declared or listed),
    ]


def workers(*names):
    return [each for name in names for each in within(name, node("n", labels=objects.ZONE))]


def standing(run, kind, name):
    (active,) = run.all(kind)[name]["status"]["conditions"]
    return active["status"], active["reason"]


def check_of(run, name="j"):
    (check,) = workload(run, name)["status"]["admissionChecks"]
    return check["state"]


@pytest.mark.parametrize("version", [KUEUE, OLDER_KUEUE])
def test_a_queued_job_goes_to_the_first_listed_worker(version):
    setup = multikueue("west", "east", version=version)

    run = play(setup, workers("east", "north", "west"), job(run="10m"), until="1m")

    assert set(run.running()) == {"west"}
    assert (check_of(run), workload(run)["status"]["clusterName"]) == ("Ready", "west")
    assert {"Admitted", "PodsReady"} <= holding(workload(run)).keys()
    assert objects.spec_of(run)["managedBy"] == "kueue.x-k8s.io/multikueue"
    assert not run.all("Workload", "west")
    for pod in run.all("Pod", "west").values():
        assert pod["spec"]["nodeSelector"] == objects.ZONE

    assert holding(workload(run.until("1h")))["Finished"] == "Succeeded"
    assert objects.used_cpu(run) == 0


def test_an_eviction_goes_out_and_is_no_failure_of_the_job():
    given = job(backoffLimit=0, run="20m"), sim(urgent(run="10m"), at="5m")

    run = play(multikueue("east", cpu=2), workers("east"), *given, until="6m")

    assert set(run.all("Job", "east")) == {"urgent"}
    assert "clusterName" not in workload(run)["status"]
    assert objects.spec_of(run)["suspend"]
    assert "nodeSelector" not in objects.spec_of(run)["template"]["spec"]
    status = run.until("1h").all("Job")["j"]["status"]
    assert (status["succeeded"], status.get("failed")) == (2, None)


def test_a_job_that_is_admitted_in_part_has_a_copy_of_that_size():
    given = job(pods=6, run="10m", annotations={MIN_PARALLELISM: "2"})

    run = play(multikueue("east"), workers("east"), given, until="1m")

    assert objects.spec_of(run)["parallelism"] == len(run.all("Pod", "east")) == 4
    assert run.until("1h").all("Job")["j"]["status"]["succeeded"] == 6


def test_conditions_follow_the_workers():
    setup = multikueue("east", "west", "absent", "unnamed", declared=("east", "west", "absent"))
    run = stage(setup, workers("east", "west"))
    run.kill("east", at="1m").kill("west", at="5m").start("east", at="10m")

    assert standing(run.until("30s"), "MultiKueueCluster", "east") == ("True", "Active")
    assert standing(run, "MultiKueueCluster", "absent") == ("False", "NotJoined")
    assert standing(run.until("4m"), "MultiKueueCluster", "east") == ("False", "Silent")
    (active,) = run.all("AdmissionCheck")["mk"]["status"]["conditions"]
    assert (active["status"], active["reason"]) == ("True", "SomeActiveClusters")
    assert active["message"] == "Missing clusters: unnamed. Inactive clusters: east, absent"
    assert standing(run.until("9m"), "AdmissionCheck", "mk") == ("False", "NoUsableClusters")
    assert standing(run.until("11m"), "MultiKueueCluster", "east") == ("True", "Active")


def test_a_check_is_active_once_its_config_is_there():
    *setup, config, worker = multikueue("east")

    run = play(setup, sim(config, at="5m"), worker, workers("east"), job(), until="1m")

    assert (standing(run, "AdmissionCheck", "mk"), run.running()) == (("False", "BadConfig"), {})
    assert standing(run.until("6m"), "AdmissionCheck", "mk") == ("True", "Active")
    assert set(run.running()) == {"east"}


def test_a_member_cluster_says_when_it_is_drained_or_fenced():
    def east(at, **spec):
        return sim(manifest("reckon.dev/v1alpha1", "MemberCluster", "east", spec=spec), at=at)

    run = play(workers("east"), east("0s", drain=True), east("5m", fenced=True), until="1m")

    assert standing(run, "MemberCluster", "east") == ("True", "Draining")
    assert standing(run.until("6m"), "MemberCluster", "east") == ("False", "Fenced")


def test_a_job_that_cannot_go_is_rejected_and_keeps_no_quota():
    staying = job(labels={FEDERATED: "false"})

    run = play(multikueue("east"), workers("east"), staying, until="1m")

    assert not run.running()
    assert workload(run)["spec"]["active"] is False
    assert "created with managedBy" in str(workload(run)["status"]["conditions"])
    assert objects.used_cpu(run) == 0


def created(*bodies):
    """What the webhooks make of the last, in a cluster where no member is simulated."""
    world = stage(*bodies).world
    return next(obj for obj in world.objects() if obj["metadata"]["name"] == "j")


@pytest.mark.parametrize("kind", ["JobSet", "PyTorchJob", "MPIJob"])
def test_the_check_federates_an_operators_job(kind):
    assert is_routed(created(multikueue("east"), operators.queued(kind)))
    assert not is_routed(created(objects.cluster(), operators.queued(kind)))


@pytest.mark.parametrize("body", [meta(job(), labels={}), volcano.job()], ids=["batch", "volcano"])
def test_so_does_a_label_and_the_jobs_own_overrides_its_namespaces(body):
    for own, shared in product(("true", "false", None), repeat=2):
        home = meta(manifest("v1", "Namespace", "default"), labels={FEDERATED: shared})
        given = body | {"metadata": {"name": "j", "labels": {FEDERATED: own} if own else {}}}
        made = created(home, given)
        assert is_routed(made) == ((own or shared) == "true")
        assert not made["spec"].get("suspend")


def test_the_example_role_for_members_grants_just_what_they_need_in_the_hub():
    role = yaml.safe_load(ROLE.with_name("rbac-for-members.yaml").read_text())
    assert granted(role) == {right[:4] for right in IN_THE_HUB}
