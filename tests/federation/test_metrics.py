"""What a scrape shows of a federation."""

import pytest

from reckon.audit.moment import parse_moment, state_at
from reckon.metrics.federation import read_standing
from reckon.metrics.sheet import Sheet
from reckon.metrics.volcano import read_share_queues
from tests.federation.story import story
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
