"""Pods that share one Workload."""

from reckon.connectors.jobs import names
from reckon.connectors.pod_jobs import marks
from reckon.events.decisions import Placed
from reckon.events.steps import Step
from tests.jobs.objects import cluster, holding, reasons, used_cpu
from tests.pod_jobs.objects import (
    URGENT,
    counts,
    delete,
    gated,
    member,
    members,
    pod,
    running,
    ticket,
)
from tests.scenario import node, play


def group(run):
    return run.all("Workload")["g"]


def test_a_group_gets_its_workload_once_it_is_whole_with_a_pod_set_for_each_shape():
    run = play(
        cluster(), member("a", 3), member("b", 3), member("c", 3, cpu=2, at="1m"), until="9s"
    )
    assert (gated(run), run.all("Workload")) == ({"a", "b"}, {})
    assert reasons(run, "a") == {"ErrWorkloadCompose"}

    metadata = group(run.until("2m"))["metadata"]
    assert (running(run), counts(group(run))) == ({"a", "b", "c"}, [1, 2])
    assert [each["name"] for each in metadata["ownerReferences"]] == ["a", "b", "c"]
    assert metadata["annotations"][marks.IS_GROUP] == "true"
    roles = {each["metadata"]["annotations"][marks.ROLE] for each in run.all("Pod").values()}
    assert roles == {each["name"] for each in group(run)["spec"]["podSets"]}


def test_no_pod_of_a_group_starts_unless_all_fit_on_nodes():
    small = node("n", cpu=2, labels={"zone": "a"})
    run = play(small, cluster()[1:], members(3))
    assert len(gated(run)) == 3


def test_fast_admission_needs_only_the_first_pod():
    fast = {marks.FAST: "true"}
    run = play(
        cluster(), member("a", 3, notes=fast), member("b", 3, notes=fast, at="1m"), until="9s"
    )
    assert (running(run), used_cpu(run)) == ({"a"}, 3)
    assert running(run.until("2m")) == {"a", "b"}


def test_surplus_pods_are_deleted_newest_first():
    run = play(cluster(), members(2), member("g-2", 2), member("late", 2, at="1m"))
    assert set(run.all("Pod")) == running(run) == {"g-0", "g-1"}
    assert reasons(run, "g-2") == reasons(run, "late") == {"ExcessPodDeleted"}


def test_a_failed_pod_is_replaced_under_the_same_quota():
    pods = member("a", 2, run="10m"), member("b", 2, run="1m", exit="1")
    later = member("c", 2, at="3m", run="1m"), pod("other", at="1s")
    run = play(cluster(2), *pods, *later, until="2m")
    assert holding(group(run))["WaitingForReplacementPods"] == "PodsFailed"
    assert gated(run) == {"other"}

    assert running(run.until("3m30s")) == {"a", "c"}
    assert "WaitingForReplacementPods" not in holding(group(run))
    assert len(group(run)["metadata"]["ownerReferences"]) == 3

    assert running(run.until("5m")) == {"a", "other"}
    assert [each["count"] for each in group(run)["status"]["reclaimablePods"]] == [1]
    assert holding(group(run.until("1h")))["Finished"] == "Succeeded"


def test_a_success_counts_even_after_its_pod_has_been_deleted():
    run = play(cluster(), member("a", 2, run="1m", delete_at="2m"), member("b", 2, run="5m"))
    assert holding(group(run))["Finished"] == "Succeeded"


def test_a_group_that_may_not_be_retried_finishes_when_all_its_pods_have_ended():
    failing = member("a", 2, notes={marks.RETRIABLE: "false"}, run="1m", exit="1")
    run = play(cluster(), failing, member("b", 2, run="5m"), until="2m")
    assert "Finished" not in holding(group(run))
    conditions = group(run.until("1h"))["status"]["conditions"]
    assert [c["message"] for c in conditions if c["type"] == "Finished"] == ["Pods succeeded: 1/2."]


def test_a_serving_group_keeps_its_quota_and_never_finishes():
    serving = {marks.SERVING: "true"}
    pods = members(2, notes=serving, run="1m"), member("c", 2, notes=serving, at="5m")
    run = play(cluster(), *pods, until="6m")
    assert (running(run), used_cpu(run)) == ({"c"}, 2)


def test_a_preempted_group_is_deleted_whole_and_its_replacements_wait_their_turn():
    again = [member(name, 3, at="70s") for name in "xyz"]
    urgent = pod("u", 2, URGENT, at="1m", run="5m")
    run = play(cluster(), members(3, grace="20s"), urgent, again, until="2m")
    assert (running(run), gated(run)) == ({"u"}, set("xyz"))
    assert holding(group(run))["Evicted"] == "Preempted"
    assert running(run.until("1h")) == set("xyz")


def test_a_replacement_waits_for_the_pod_that_is_being_deleted():
    pods = member("a", 2, grace="1m", delete_at="1m"), member("b", 2), member("c", 2, at="70s")
    run = play(cluster(), *pods, until="90s")
    assert gated(run) == {"c"}
    assert running(run.until("1h")) == {"b", "c"}


def test_deleting_the_workload_ends_the_group_and_its_name_can_be_used_again():
    run = play(cluster(), members(2), member("a", 1, at="5m"), until="1m")
    delete(run, "Workload", "g")
    assert not run.until("2m").all("Pod")
    assert running(run.until("1h")) == {"a"}


def test_pods_that_disagree_or_have_no_pod_set_are_held_with_the_cause():
    split = member("a", 2, "h"), member("b", 2, "h", labels={names.QUEUE: "other"})
    run = play(cluster(), *split, members(1), member("odd", 1, cpu=2, at="1m"))
    assert gated(run) == {"a", "b", "odd"}
    assert "different queue names" in run.events("a")[-1]["message"]
    assert "has no pod set" in run.events("odd")[-1]["message"]


def test_a_group_does_not_take_somebody_elses_workload():
    run = play(cluster(), ticket("g"), members(1, at="1s"))
    assert (gated(run), reasons(run, "g-0")) == ({"g-0"}, {"WorkloadNameConflict"})


def test_a_large_group_starts_in_few_steps_and_gives_its_quota_back_in_lots():
    big = node("n", cpu=200, labels={"zone": "a"}, allocatable={"pods": 200})
    pods = [member(f"p{n}", 150, run=f"{60 + n}s" if n < 30 else "1d") for n in range(150)]
    run = play(big, cluster(150)[1:], pods, until="2m")
    assert used_cpu(run) == 120
    assert len(run.decisions(Step | Placed)) < 20
