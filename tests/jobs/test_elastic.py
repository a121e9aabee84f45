"""Elastic jobs grow and shrink without a restart."""

from reckon.connectors.dialects.kueue.workloads import FIRST_SLICE, REPLACES
from reckon.connectors.jobs import names
from reckon.connectors.kinds import JOB
from reckon.events.decisions import QuotaGranted
from reckon.events.jobs import JobStopped
from tests.jobs.objects import (
    cluster,
    flavor,
    holding,
    job,
    patch,
    pods_of,
    spec_of,
    urgent,
    used_cpu,
    workloads,
)
from tests.scenario import node, play, sim


def elastic(pods, at=None, **spec):
    body = job(pods=pods, annotations={names.ELASTIC: "true"}, **{"completions": 100} | spec)
    return sim(body, at=at) if at else body


def live(run):
    return [each for each in workloads(run) if "Finished" not in holding(each)]


def test_it_grows_by_a_slice_that_is_charged_the_difference_and_takes_over_its_pods():
    run = play(cluster(5), elastic(3), elastic(5, at="2m"), until="1m")
    first_pods = pods_of(run).keys()

    old, new = workloads(run.until("3m"))
    uid, name = run.all("Job")["j"]["metadata"]["uid"], new["metadata"]["name"]
    assert old["metadata"]["name"] == names.workload_name(JOB, "j", uid, "1")
    assert new["metadata"]["annotations"][REPLACES] == f"default/{old['metadata']['name']}"
    assert new["metadata"]["annotations"][FIRST_SLICE] == old["metadata"]["name"]
    assert holding(old)["Finished"] == "WorkloadSliceReplaced"
    (assignment,) = new["status"]["admission"]["podSetAssignments"]
    assert (assignment["count"], assignment["resourceUsage"]) == (5, {"cpu": "5"})
    assert [len(grant.seats) for _, grant in run.decisions(QuotaGranted)] == [3, 2]
    assert len(pods_of(run)) == used_cpu(run) == 5
    assert first_pods < pods_of(run).keys()
    assert {p["metadata"]["annotations"][names.WORKLOAD] for p in pods_of(run).values()} == {name}
    assert not run.decisions(JobStopped)


def test_it_shrinks_in_place_and_its_quota_goes_to_the_next():
    run = play(cluster(), elastic(4), sim(job("next", 3), at="1s"), elastic(1, at="1m"), until="2m")
    (only,) = workloads(run)
    assert only["spec"]["podSets"][0]["count"] == 1
    assert (len(pods_of(run)), len(pods_of(run, "next"))) == (1, 3)
    assert not run.decisions(JobStopped)


def test_until_there_is_quota_to_grow_it_runs_on_with_its_new_pods_gated_and_keeps_its_flavor():
    elsewhere = [flavor("fb", {"zone": "b"}), node("m", labels={"zone": "b"})]
    others = job("other", 2, run="2h")
    story = elastic(2), others, elastic(3, at="1m"), elastic(4, at="2m")
    run = play(cluster(flavors=("fa", "fb")), elsewhere, *story, until="1h")
    assert [each["spec"]["podSets"][0]["count"] for each in live(run)] == [2, 4]
    gates = [pod["spec"]["schedulingGates"] for pod in pods_of(run, phase="Pending").values()]
    assert gates == [[{"name": names.ELASTIC}]] * 2

    run.until("3h")
    assert [pod["spec"]["nodeName"] for pod in pods_of(run).values()] == ["n"] * 4
    assert not run.decisions(JobStopped)


def test_a_slice_is_withdrawn_when_the_job_no_longer_wants_to_grow():
    run = play(cluster(), elastic(3), elastic(9, at="1m"), elastic(2, at="2m"), until="3m")
    assert len(workloads(run)) == 1
    assert len(pods_of(run)) == used_cpu(run) == 2


def test_evicted_after_growing_it_stops_whole_and_comes_back_at_its_latest_size():
    story = elastic(2), elastic(3, at="1m"), elastic(9, at="2m"), sim(urgent(run="5m"), at="3m")
    run = play(cluster(), *story, elastic(4, at="5m"), until="4m")
    assert spec_of(run)["suspend"]
    assert [each["spec"]["podSets"][0]["count"] for each in live(run)] == [9]
    assert len(pods_of(run.until("10m"))) == used_cpu(run) == 4


def test_issue_12958_scaling_down_after_pods_were_reclaimed_is_charged_for_what_still_runs():
    run = play(cluster(10), elastic(10, completions=10), until="1m")
    for pod in list(pods_of(run).values())[:4]:
        patch(run, pod, status={"phase": "Succeeded"})
    assert used_cpu(run.until("2m")) == 6
    patch(run, run.all("Job")["j"], spec={"parallelism": 5})
    assert len(pods_of(run.until("3m"))) == used_cpu(run) == 5
    assert len(workloads(run)) == 1
