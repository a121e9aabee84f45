"""A JobFlow makes a Job from each of its templates, when those before it have completed."""

import pytest

from reckon.connectors.input_error import InputError
from reckon.events.flows import FlowAdvanced
from tests.scenario import node, play, sim
from tests.volcano_flows.makers import flow, template

DIAMOND = {"a": "", "b": "a", "c": "a", "d": "bc"}


def started(run):
    advances = run.decisions(FlowAdvanced)
    return {stage.template: second for second, each in advances for stage in each.stages}


def status(run):
    return run.all("JobFlow")["f"]["status"]


def test_each_job_starts_when_all_before_it_have_completed():
    run = play(
        node("n"), flow(DIAMOND), *map(template, "abd"), template("c", run="3m"), until="90s"
    )
    assert (status(run)["state"], status(run)["runningJobs"]) == (
        {"phase": "Running"},
        ["f-b", "f-c"],
    )
    run.until("1h")
    assert started(run) == {"a": 0, "b": 60, "c": 60, "d": 240}
    assert status(run)["state"] == {"phase": "Succeed"}
    assert status(run)["completedJobs"] == ["f-a", "f-b", "f-c", "f-d"]
    assert "runningJobs" not in status(run)
    assert status(run)["conditions"]["f-c"]["runningDuration"] == "3m0s"
    assert run.all("JobTemplate")["c"]["status"] == {"jobDependsOnList": ["f-c"]}
    assert run.all("Job")["f-c"]["metadata"]["labels"] == {
        "volcano.sh/createdByJobFlow": "default.f",
        "volcano.sh/createdByJobTemplate": "default.c",
    }


def test_its_jobs_are_deleted_when_it_has_succeeded_if_it_says_so():
    run = play(node("n"), flow(DIAMOND, jobRetainPolicy="delete"), *map(template, "abcd"))
    assert (status(run)["state"]["phase"], run.all("Job")) == ("Succeed", {})
    assert len(run.decisions(FlowAdvanced)) == 3


def test_after_a_failure_no_more_jobs_are_made():
    run = play(node("n"), flow(DIAMOND), *map(template, "acd"), template("b", exit="1"))
    assert (status(run)["state"]["phase"], status(run)["failedJobs"]) == ("Failed", ["f-b"])
    assert "d" not in started(run)


def test_a_completed_job_that_has_expired_does_not_run_again():
    brief = template("a")
    brief["spec"]["ttlSecondsAfterFinished"] = 5
    run = play(node("n"), flow({"a": "", "b": "a"}), brief, template("b", run="10m"))
    assert [each.stages[0].template for _, each in run.decisions(FlowAdvanced)] == ["a", "b"]
    assert status(run)["state"]["phase"] == "Succeed"


def test_it_waits_for_a_missing_template_and_says_so():
    run = play(node("n"), flow({"a": ""}), sim(template("a"), at="5m"))
    assert started(run) == {"a": 300}
    assert "JobTemplate a does not exist." in [event["message"] for event in run.events("f")]


@pytest.mark.parametrize(
    ("waits", "cause"), [({"a": "b", "b": "a"}, "wait for each other"), ({"a": "z"}, "no flow 'z'")]
)
def test_one_that_could_never_finish_is_refused(waits, cause):
    with pytest.raises(InputError, match=cause):
        play(flow(waits))
