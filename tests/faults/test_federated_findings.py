"""Ways in which a federated job once ran twice or was lost, each as a small case of its own."""

import pytest
from msgspec.structs import replace

from reckon.connectors.client import UNREACHABLE, ApiError
from reckon.connectors.kinds import POD
from reckon.events.decisions import Placed
from reckon.events.settings import Integrations
from reckon.events.values import Operator, Requirement
from tests.federation.hubs import edited, job, member, recalls, where
from tests.quota.objects import flavor, team
from tests.scenario import GPU, stage

pytestmark = pytest.mark.slow

SITES = [flavor(), *team("ml", {GPU: 4}), *member("east", 8), *member("west", 8)]


def test_a_placement_that_was_cut_off_is_not_carried_out_after_a_fence():
    run = stage(SITES, job("a"), edited("east", "1s", fenced=True))
    east, bound = run.site("east"), []
    east.server.store.listen(
        [POD], lambda write: bound.append(write.latest["spec"].get("nodeName"))
    )
    bind = east.client.bind

    async def cut_off_just_then(*_):
        east.client.bind = bind
        east.client.cut_off()
        raise ApiError(UNREACHABLE, "no answer came")

    east.client.bind = cut_off_just_then
    run.bring_back("east", at="2s").until("5s")

    assert [each.cluster for _, each in run.decisions(Placed)] == ["east", "west"]
    assert where(run) == {"a": {"west": 1}}
    assert not any(bound)


def test_a_job_that_the_settings_no_longer_cover_is_not_taken_for_deleted():
    run = stage(SITES, job("a", local="ml")).until("1s")
    elsewhere = (Requirement("team", Operator.EXISTS),)
    run.settings = replace(run.settings, jobs=Integrations(frameworks=(), namespaces=elsewhere))

    assert where(run.until("2s")) == {"a": {"east": 1}}
    assert recalls(run) == []
