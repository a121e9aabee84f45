"""A hub's job goes out and its status comes back, with the scheduler and all connectors at work."""

import pytest

from reckon.audit.job_rows import job_items
from reckon.connectors.dispatch import marks
from reckon.connectors.input_error import InputError
from reckon.connectors.jobs import names
from reckon.connectors.kinds import JOB, POD
from reckon.replay import Replay
from tests.devices.scene import way
from tests.dra.objects import device_class, machine, template
from tests.incidents.objects import do
from tests.jobs import objects
from tests.jobs.objects import holding
from tests.jobs.samples import SECRET, pod_template
from tests.scenario import HUB, meta, node, play, sim, stage, within
from tests.simulated.scenes import manifest
from tests.topology.objects import network
from tests.volcano_jobs import jobs as volcano


def job(name="j", annotations=None, **fields):
    """In no queue."""
    body = objects.job(name, annotations=annotations, **fields)
    del body["metadata"]["labels"]
    return body


def members(*names):
    return [each for name in names for each in within(name, node("n", labels=objects.ZONE))]


def where(run, name="j"):
    return names.annotations_of(run.all("Job")[name]).get(marks.CLUSTER)


def test_a_job_runs_in_the_member_and_ends_in_the_hub():
    run = play(
        node("home"), members("east"), job(run="10m", ttlSecondsAfterFinished=60), until="1m"
    )

    status = run.all("Job")["j"]["status"]
    assert (set(run.running()), where(run)) == ({"east"}, "east")
    assert (status["active"], status["ready"]) == (2, 2)

    status = run.until("10m30s").all("Job")["j"]["status"]
    assert "Complete" in holding({"status": status})
    assert status["succeeded"] == 2
    assert not run.all("Job", "east")
    assert not run.all("Pod", "east")
    assert not run.until("1h").all("Job")


def test_the_mark_of_its_member_is_put_back_and_the_job_runs_on():
    run = play(members("east"), job(), until="1m")
    pods, stripped = run.running(), {"metadata": {"annotations": {marks.CLUSTER: None}}}

    do(run, lambda client: client.patch(JOB, "default", "j", stripped))

    assert where(run) is None
    assert (where(run.until("2m")), run.running()) == ("east", pods)


def test_a_failure_comes_back_and_the_job_is_not_run_again():
    failing = job(run="1m", backoffLimit=0)
    failing["spec"]["template"] = sim(failing["spec"]["template"], exit="1")

    run = play(members("east", "west"), failing)

    assert holding(run.all("Job")["j"])["Failed"] == "BackoffLimitExceeded"
    assert not run.all("Pod", "east")
    assert not run.all("Pod", "west")


def test_a_volcano_job_runs_with_its_plugins_in_a_queue_that_only_the_hub_has():
    queue = manifest("scheduling.volcano.sh/v1beta1", "Queue", "research", spec={})
    tasks = volcano.task("master", 1, script={"run": "10m"}), volcano.task(script={"run": "10m"})
    given = volcano.job(*tasks, queue="research", plugins={"svc": [], "ssh": []})

    run = play(node("home"), members("east"), queue, given, until="1m")

    status = run.all("Job")["j"]["status"]
    assert run.running() == {"east": ["j-master-0", "j-worker-0", "j-worker-1"]}
    assert (status["state"]["phase"], status["running"]) == ("Running", 3)
    assert set(run.all("Secret", "east")) == {"j-ssh"}
    assert run.all("Secret") == run.all("PodGroup") == run.all("PodGroup", "east") == {}

    status = run.until("1h").all("Job")["j"]["status"]
    assert (status["state"]["phase"], status["succeeded"]) == ("Completed", 3)
    assert not run.all("Job", "east")
    assert [row["succeeded"] for row in job_items(run.state.federation.hub)] == [3]


def test_a_volcano_jobs_own_minimum_is_enough_and_no_task_is_left_without_room():
    tasks = (volcano.task(name, 3, script={"run": "1m"}) for name in "ab")
    given = volcano.job(*tasks, minAvailable=2)

    run = play(within("east", node("n", cpu=3)), given, until="30s")

    assert len(run.running()["east"]) == 3
    assert run.until("1h").all("Job")["j"]["status"]["succeeded"] == 6


def test_a_volcano_job_stays_where_it_began_whatever_becomes_of_its_label():
    def labelled(name, *values):
        body = volcano.job(volcano.task(replicas=1), name=name)
        first, second = (meta(body, labels={marks.FEDERATED: each}) for each in values)
        return [first, sim(second, at="1m")]

    both = labelled("here", "false", "true"), labelled("there", "true", "false")

    run = play(node("home"), members("east"), *both, until="5m", webhooks=False)

    assert run.running() == {HUB: ["here-worker-0"], "east": ["there-worker-0"]}
    with pytest.raises(InputError, match="is immutable"):
        play(members("east"), *both)


def test_a_volcano_job_goes_where_one_hyper_node_holds_all_its_tasks():
    gpu = {"resources": {"limits": {"nvidia.com/gpu": 1}}}
    tasks = volcano.task("master", 1, container=gpu), volcano.task(container=gpu)
    given = volcano.job(*tasks, networkTopology={"highestTierAllowed": 1})
    scattered, close = network(b_r1=[1, 1], b_r2=[2], b_r3=[2]), network(b_r1=[1], b_r2=[2, 1])

    run = play(within("east", scattered), within("west", close), given, until="1m")

    assert not run.all("Pod", "east")
    assert [pod["spec"]["nodeName"][:4] for pod in run.all("Pod", "west").values()] == ["b-r2"] * 3


def test_a_topology_that_its_copy_could_not_express_holds_it():
    given = volcano.job(networkTopology={"highestTierName": "leaf"})

    run = play(within("east", network(b_r1=[8])), given, until="1m")

    assert not run.running()
    assert "a highestTierName in a federated job" in str(run.events("j"))


def test_claim_templates_go_with_the_job_and_no_manifest_enters_the_log():
    claims = [{"name": "gpus", "resourceClaimTemplateName": "t"}]
    config = [{"opaque": {"driver": "gpu.example.com", "parameters": {"key": SECRET}}}]
    given = job(template=pod_template(resourceClaims=claims)), template("t", way(2), config=config)
    devices = within("east", device_class(), machine("n", 4))

    run = play(device_class(), *given, devices, until="1m")

    assert len(run.running()["east"]) == 2
    assert SECRET in str(run.all("ResourceClaim", "east"))
    replay, logged = Replay(run.store), []
    for recorded in replay.rounds():
        replay.fold(recorded)
        logged.append(recorded)
    assert "CopyStarted" in str(logged)
    assert SECRET not in str(logged)


def test_a_member_without_the_secret_is_passed_over_and_named():
    volumes = [{"name": "v", "secret": {"secretName": "token"}}]
    given = job(template=objects.template(volumes=volumes))
    secret = within("west", manifest("v1", "Secret", "token"))

    assert set(play(members("east", "west"), secret, given, until="1m").running()) == {"west"}
    assert "east: It has no Secret token." in str(
        play(members("east"), given, until="1m").events("j")
    )


@pytest.mark.parametrize("ending", ["deleted", "suspended"])
def test_what_stops_the_hubs_job_stops_its_copy(ending):
    later = sim(job(suspend=True), at="5m")
    given = [sim(job(), delete_at="5m")] if ending == "deleted" else [job(), later]

    run = play(members("east"), given, until="1m")

    assert run.running()
    assert not run.until("6m").all("Job", "east")
    assert not run.running()
    if ending == "suspended":
        assert (where(run), run.all("Job")["j"]["status"].get("active")) == (None, None)


def test_a_moved_job_goes_on_from_the_indexes_that_it_has_finished():
    east = manifest("reckon.dev/v1alpha1", "MemberCluster", "east", spec={})
    emptied = sim(east | {"spec": {"evict": True}}, at="25m")
    given = job(pods=1, completions=4, completionMode="Indexed", run="10m")

    run = play(members("east", "west"), east, emptied, given, until="26m")

    assert [name[:3] for name in run.running()["west"]] == ["j-2"]
    status = run.until("46m").all("Job")["j"]["status"]
    assert (status["completedIndexes"], status.get("failed")) == ("0-3", None)


def test_a_copy_that_nobody_asked_for_is_swept_and_its_pods_are_never_placed():
    run = stage(members("east"), sim(job(), delete_at="1m")).until("30s")
    copy, east = run.all("Job", "east")["j"], run.site("east").server
    run.until("2m")
    bound = []
    east.store.listen([POD], lambda w: bound.append(w.latest["spec"]))

    east.create(JOB, "default", copy)

    assert not run.until("3m").all("Job", "east")
    assert bound
    assert not any("nodeName" in spec for spec in bound)


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        (marks.SELECTOR, "region in eu", "expected KEY=VALUE"),
        (marks.PREFERENCE, "east west", "with commas"),
        (marks.PREFERENCE, "east;west", "with commas"),
        (marks.MOVE_AFTER, "soon", "duration"),
        (names.ELASTIC, "true", "a federated job cannot be elastic"),
    ],
)
def test_a_bad_annotation_is_refused_or_else_holds_the_job_with_its_cause(key, value, cause):
    given = meta(job(annotations={key: value}), labels={marks.FEDERATED: "true"})

    with pytest.raises(InputError, match=cause):
        play(members("east"), given)
    run = play(node("home"), members("east"), given, until="1m", webhooks=False)
    assert not run.running()
    assert cause in str(run.events("j"))
