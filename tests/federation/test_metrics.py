"""What a scrape shows of a federation."""

import pytest
from prometheus_client import CollectorRegistry

from reckon.audit.moment import parse_moment, state_at
from reckon.audit.past import removals_in
from reckon.cli.simulate_text import summarize
from reckon.metrics.activity import Activity
from reckon.metrics.federation import read_standing
from reckon.metrics.sheet import Sheet
from reckon.metrics.volcano import read_share_queues
from reckon.replay import Replay
from tests.federation.story import contest, story
from tests.metrics.test_metrics import Scraped
from tests.scenario import GPU

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("federated story")]


def scrape(minute):
    moment = parse_moment(f"2026-01-01T00:{minute}:00Z")
    state, sheet = state_at(story(), moment), Sheet()
    for cluster in state.clusters.values():
        read_standing(sheet, cluster, moment.time_ms)
    read_share_queues(sheet, state.federation.hub)
    return Scraped(sample for family in sheet.collect() for sample in family.samples)


def test_a_member_is_silent_until_it_is_fenced():
    before, after = scrape(12), scrape(21)

    assert before("reckon_cluster_state", role="Member", state="Silent") == 1
    assert before("reckon_cluster_silent_seconds", reckon_cluster="east") == 80
    assert before("reckon_cluster_dispatched_jobs", reckon_cluster="east") == 2
    assert before("reckon_cluster_requested", reckon_cluster="west", resource=GPU) == 5
    assert after("reckon_cluster_state", state="Silent") == 0
    assert after("reckon_cluster_state", reckon_cluster="east", state="Fenced") == 1


def test_a_queue_asks_for_what_runs_in_members_and_what_waits_in_the_hub():
    asked = scrape(12)("volcano_queue_request_scalar_resources", queue_name="default", resource=GPU)

    assert asked == 1000 * (4 + 4 + 64)


def test_a_preempted_job_counts_as_one_eviction(capsys):
    registry, replay = CollectorRegistry(), Replay(contest())
    activity = Activity(registry)
    for recorded in replay.rounds():
        replay.fold(recorded)
        activity.decided(replay.state, recorded, 0)
    m = Scraped(sample for family in registry.collect() for sample in family.samples)
    summarize(replay.state, *removals_in(contest()))

    assert m("reckon_evictions_total") == m("reckon_evictions_total", ground="priority") == 1
    assert m("kueue_preempted_workloads_total") == 1
    # These follow the hub's Workloads: the victim's, and the preemptor's when west turned it down.
    assert m("kueue_evicted_workloads_total", reason="RecalledFromCluster") == 2
    assert capsys.readouterr().out.endswith("with 1 eviction.\n")
