"""A federation's past, played again and billed."""

import pytest

from reckon.audit.moment import parse_moment
from reckon.connectors.input_error import InputError
from reckon.export.chargeback import chargeback
from reckon.export.meter import LOST, PER_HOUR
from reckon.whatif.changes import Changes
from reckon.whatif.report import whatif
from tests.federation.hubs import edited, job, member
from tests.federation.story import contest, story
from tests.scenario import GPU, play
from tests.whatif.records import example

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("federated story")]

HOUR_MS = 3_600_000


def minute(number):
    return parse_moment(f"2026-01-01T00:{number:02}:00Z")


@pytest.fixture(scope="module")
def busy():
    """Three jobs of an hour, and room for two at a time: one in each member."""
    jobs = [job(name, gpus=8, run="1h") for name in "abc"]
    return play(member("east", 8), member("west", 8), jobs).store


@pytest.mark.parametrize(
    ("log", "moment"),
    [(story, minute(9)), (contest, None), (lambda: example("federation")[0], None)],
)
def test_with_no_change_it_is_as_recorded(log, moment):
    report = whatif(log(), moment)

    assert (report.match.first_difference, report.match.facts > 3) == ("", True)
    assert report.unchanged == report.recorded


def test_a_preempted_job_counts_as_one_eviction():
    assert whatif(contest(), None).recorded.total.evictions == 1


def test_a_copy_that_runs_at_the_fork_goes_on_and_what_it_has_done_is_not_done_again():
    indexed = job("a", 2, 2, run="8m")
    indexed["spec"] |= {"completionMode": "Indexed", "completions": 6}
    run = play(member("east", 8), member("west", 8), indexed, edited("east", "20m", evict=True))

    assert whatif(run.store, minute(12)).match.first_difference == ""


@pytest.mark.parametrize(
    ("changes", "moment", "longest_wait_minutes"),
    [
        (Changes(lose_clusters=["east"]), minute(30), 90),
        (Changes(lose_clusters=["east:2h"]), minute(30), 120),
        (Changes(drain_clusters=["east"]), None, 120),
        (Changes(add_clusters=["south=east"]), None, 0),
    ],
)
def test_a_member_is_lost_drained_or_added(busy, changes, moment, longest_wait_minutes):
    total = whatif(busy, moment, changes, 5 * HOUR_MS).changed.total

    assert (total.workloads, total.still_waiting) == (3, 0)
    assert total.longest_wait_seconds == 60 * longest_wait_minutes


def test_a_member_that_is_not_there_is_named(busy):
    with pytest.raises(InputError, match="no member 'north'; the members are east, west"):
        whatif(busy, None, Changes(lose_clusters=["north"]))
    with pytest.raises(InputError, match="there is a cluster west already"):
        whatif(busy, None, Changes(add_clusters=["west=east"]))


def hours(bill, workload, how=None):
    found = {}
    for (line, part), amount in bill.totals.items():
        if (line.workload, line.resource) == (workload, GPU) and how in (None, part) and amount:
            found[line.cluster] = round(found.get(line.cluster, 0) + amount / PER_HOUR, 3)
    return found


def test_a_job_is_billed_in_each_member_until_it_has_left():
    assert hours(chargeback(story()), "apple") == {"east": 1.333, "west": 4}
    assert hours(chargeback(story(), minute(30)), "apple") == {"west": 3.333}
    assert hours(chargeback(contest()), "apple", LOST) == {"east": 0.667}
