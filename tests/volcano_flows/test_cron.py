"""A CronJob makes a Job at each time of its schedule. The clock starts at midnight UTC."""

import pytest

from reckon.connectors.input_error import InputError
from reckon.events.flows import ScheduleFellDue
from tests.scenario import node, play, sim
from tests.volcano_flows.makers import MIDNIGHT, cron


def runs(run):
    """The phase of each job, by its minute."""
    jobs = run.all("Job").items()
    return {int(name[2:]) - MIDNIGHT: job["status"]["state"]["phase"] for name, job in jobs}


def test_each_run_is_named_by_its_time_and_old_ones_are_deleted():
    run = play(node("n"), cron(script={"run": "2m"}, successfulJobsHistoryLimit=2), until="41m")
    assert runs(run) == {20: "Completed", 30: "Completed", 40: "Running"}
    status = run.all("CronJob")["c"]["status"]
    assert [each["name"] for each in status["active"]] == [f"c-{MIDNIGHT + 40}"]
    assert status["lastScheduleTime"] == "2026-01-01T00:40:00Z"
    assert status["lastSuccessfulTime"] == "2026-01-01T00:32:00Z"


def test_one_failed_run_is_kept():
    run = play(node("n"), cron(script={"run": "1m", "exit": "1"}), until="35m")
    assert runs(run) == {30: "Failed"}


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        ("Allow", {10: "Completed", 20: "Running", 30: "Running"}),
        ("Forbid", {10: "Completed", 30: "Running"}),
        ("Replace", {30: "Running"}),
    ],
)
def test_a_run_that_falls_due_before_the_last_has_finished(policy, expected):
    run = play(node("n"), cron(script={"run": "23m"}, concurrencyPolicy=policy), until="35m")
    assert runs(run) == expected


def test_a_run_past_its_deadline_is_missed_once():
    late = cron(script={"run": "13m"}, concurrencyPolicy="Forbid", startingDeadlineSeconds=60)
    run = play(node("n"), late, until="25m").until("31m")
    assert runs(run) == {10: "Completed", 30: "Running"}
    assert [second for second, _ in run.decisions(ScheduleFellDue)] == [600, 1380, 1800]
    assert [event["reason"] for event in run.events("c")].count("MissSchedule") == 1


def test_a_suspended_one_makes_up_only_for_its_latest_run():
    run = play(node("n"), cron(suspend=True), sim(cron(suspend=False), at="45m"), until="46m")
    assert runs(run) == {40: "Running"}


def test_the_schedule_is_read_in_its_time_zone():
    run = play(node("n"), cron("0 10 * * *", timeZone="Asia/Tokyo"), until="2h")
    [job] = run.all("Job").values()
    marked = job["metadata"]["annotations"]["volcano.sh/cronjob-scheduled-timestamp"]
    assert (runs(run), marked) == ({60: "Running"}, "2026-01-01T10:00:00+09:00")


@pytest.mark.parametrize(("schedule", "minutes"), [("@hourly", [60]), ("@every 25m", [25, 50])])
def test_schedules_in_words(schedule, minutes):
    assert list(runs(play(node("n"), cron(schedule), until="61m"))) == minutes


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"schedule": "61 * * * *"}, "spec.schedule: .* is not a schedule"),
        ({"schedule": "* * * * * *"}, "five fields"),
        ({"schedule": "TZ=UTC * * * * *"}, "use timeZone"),
        ({"timeZone": "../etc/passwd"}, "spec.timeZone: .* is not a time zone"),
        ({"jobTemplate": {"spec": {"tasks": []}}}, "spec.jobTemplate.spec.tasks"),
    ],
)
def test_a_wrong_one_is_refused_with_the_cause(fields, cause):
    with pytest.raises(InputError, match=cause):
        play(cron(**fields))


def test_without_webhooks_a_wrong_one_is_told_once():
    run = play(node("n"), cron("never"), webhooks=False)
    [event] = run.events("c")
    assert "spec.schedule" in event["message"]
    assert run.all("Job") == {}
