"""Admission checks that other controllers answer."""

import pytest

from reckon.connectors.input_error import InputError
from reckon.events.decisions import Evicted, QuotaGranted
from tests.quota.objects import (
    admission_check,
    admitted,
    at,
    conditions,
    holding,
    job,
    pods_of,
    running,
    status,
    ticket,
)
from tests.scenario import node, play
from tests.tickets.answers import (
    changed,
    checked_by,
    entries,
    is_active,
    says,
    seconds,
    setup,
    stands,
    states,
    tallies,
)

W = ticket("w", "q")


def test_it_is_admitted_when_the_last_check_is_ready():
    answers = says("1m", "Ready", message="paid"), says("2m", "Ready", "licence")
    run = play(setup("budget", "licence"), W, *answers, until="90s")
    assert states(run) == {"budget": "Ready", "licence": "Pending"}
    assert (holding(run, "QuotaReserved"), admitted(run)) == ({"w"}, set())
    assert admitted(run.until("1h")) == {"w"}
    assert entries(run)["budget"]["message"] == "paid"


def test_a_retry_frees_the_quota_and_resets_every_check_until_its_delay_is_over():
    retry = says("1m", "Retry", message="no funds", requeueAfterSeconds=300)
    run = play(setup("budget", "licence"), W, says("30s", "Ready", "licence"), retry, until="2m")
    assert stands(run, "Evicted", "Requeued") == ["True AdmissionCheck", "False AdmissionCheck"]
    assert '"budget" (no funds)' in conditions(run, "w")["Evicted"]["message"]
    assert states(run) == {"budget": "Pending", "licence": "Pending"}
    assert [each.get("retryCount") for each in entries(run).values()] == [1, None]
    assert status(run, "Workload", "w")["requeueState"] == {"requeueAt": "2026-01-01T00:06:00Z"}
    assert holding(run, "QuotaReserved") == set()

    run.until("1h")
    assert seconds(run, QuotaGranted) == [0, 360]
    assert stands(run, "Requeued") == ["True BackoffFinished"]
    assert "requeueState" not in status(run, "Workload", "w")
    assert tallies(run) == {("AdmissionCheck", ""): 1}


def test_after_a_retry_it_stands_behind_those_that_came_meanwhile():
    run = play(setup("budget"), W, at("10s", ticket("later", "q")), says("1m", "Retry"))
    assert holding(run, "QuotaReserved") == {"later"}
    assert stands(run, "Requeued") == ["True BackoffFinished"]


def test_a_retry_stops_work_that_runs():
    answers = says("1m", "Ready"), says("2m", "Retry"), says("3m", "Retry")
    run = play(node("n"), setup("budget"), job("w", "q"), *answers, until="90s")
    assert running(run) == {"w": 1}
    assert running(run.until("1h")) == {}
    assert (seconds(run, Evicted), entries(run)["budget"]["retryCount"]) == ([120, 180], 2)


def test_a_rejection_deactivates_it_until_somebody_switches_it_on():
    rejection = says("1m", "Rejected", message="never")
    run = play(setup("budget"), W, rejection, changed(W, "1h", active=True), until="30m")
    assert not is_active(run)
    assert stands(run, "Evicted") == ["True DeactivatedDueToAdmissionCheck"]
    assert '"budget" (never)' in conditions(run, "w")["Evicted"]["message"]
    assert "AdmissionCheckRejected" in [each["reason"] for each in run.events("w")]
    assert "DeactivationTarget" not in conditions(run, "w")
    assert (tallies(run), states(run)) == (
        {("Deactivated", "AdmissionCheck"): 1},
        {"budget": "Pending"},
    )
    assert stands(run.until("2h"), "Requeued", "QuotaReserved") == [
        "True Reactivated",
        "True QuotaReserved",
    ]


def test_a_rejection_outweighs_a_retry():
    run = play(
        setup("budget", "licence"), W, says("1m", "Retry"), says("1m", "Rejected", "licence")
    )
    assert tallies(run) == {("Deactivated", "AdmissionCheck"): 1}


def test_one_that_waits_for_quota_has_its_checks_listed_and_can_be_rejected():
    run = play(setup("budget"), ticket("first", "q"), W, says("1m", "Rejected"), until="30s")
    assert states(run) == {"budget": "Pending"}
    assert not is_active(run.until("1h"))
    assert stands(run, "Evicted") == ["True DeactivatedDueToAdmissionCheck"]


def test_a_check_that_is_added_later_holds_only_what_is_not_admitted_yet():
    quotas = {"cpu": 2}
    added = at("2m", admission_check("licence"), checked_by("budget", "licence", quotas=quotas))
    answers = says("1m", "Ready"), says("3m", "Ready", of="v")
    run = play(setup("budget", quotas=quotas), W, ticket("v", "q"), added, *answers)
    assert (admitted(run), run.decisions(Evicted)) == ({"w"}, [])
    assert states(run, "v") == {"budget": "Ready", "licence": "Pending"}


def test_a_check_that_is_taken_off_the_queue_no_longer_holds_it():
    run = play(setup("budget", "licence"), W, says("1m", "Ready"), at("2m", checked_by("budget")))
    assert (admitted(run), states(run)) == ({"w"}, {"budget": "Ready"})


def test_pods_that_checks_send_to_each_others_seats_do_not_wait():
    nodes = [node(name, cpu=1, labels={"pool": name}) for name in ("a", "b")]
    bodies = [ticket(name, "q", owned=True) for name in ("v", "w")]
    run = play(nodes, setup("budget", quotas={"cpu": 2}), bodies)
    seats = {each.ticket.name: each.seats[0].node for _, each in run.decisions(QuotaGranted)}
    swapped, later = {"v": seats["w"], "w": seats["v"]}, []
    for name, pool in swapped.items():
        update = {"name": "main", "nodeSelector": {"pool": pool}}
        later.append(says("1m", "Ready", of=name, podSetUpdates=[update]))
        later += at("2m", pods_of(ticket(name, "q", nodeSelector={"pool": pool})))
    run = play(nodes, setup("budget", quotas={"cpu": 2}), bodies, later)
    assert run.nodes == {f"{name}-0": pool for name, pool in swapped.items()}
    assert entries(run)["budget"]["podSetUpdates"] == [update]


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (says("1m", "Ready", of="x"), r"no such object by then \(there are: w\)"),
        (says("1m", "ready"), "expected one of Pending, Ready"),
        (says("1m", "Retry", requeueAfterSeconds="soon"), "requeueAfterSeconds"),
    ],
)
def test_an_answer_that_makes_no_sense_is_refused(answer, cause):
    with pytest.raises(InputError, match=cause):
        play(setup("budget"), W, answer)
