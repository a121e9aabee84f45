"""A claim that a PodGroup lists is made once, and reserved for the group."""

import pytest

from reckon.events.decisions import Placed
from tests.dra.interruptions import killed_after, start
from tests.dra.objects import (
    claim,
    device_class,
    machine,
    slow_machine,
    template,
    traces,
    user,
)
from tests.export.test_chargeback import hours
from tests.native.objects import NATIVE, QUEUE_NAME, native_group, native_pods
from tests.quota.objects import at, queue
from tests.scenario import meta, play, sim

MADE = [{"name": "link", "resourceClaimTemplateName": "one"}]
NAMED = [{"name": "link", "resourceClaimName": "link"}]


def sharing(size, claims=MADE, minimum=None):
    group = native_group("g", minimum or size, resourceClaims=claims)
    return [group, *native_pods("g", size, cpu="10m", resourceClaims=claims)]


def consumers(run):
    claims = run.all("ResourceClaim").values()
    return [(c.get("apiGroup"), c["name"]) for e in claims for c in e["status"]["reservedFor"]]


@pytest.mark.parametrize(("source", "claims"), [(template("one"), MADE), (claim("link"), NAMED)])
def test_members_share_it_until_the_group_goes(source, claims):
    group, *pods = sharing(3, claims)
    run = play(
        *(device_class(), machine("a", 1), machine("b", 1), source, sim(group, delete_at="5m")),
        [sim(each, run="1m") for each in pods],
        until="2m",
    )
    assert (len(run.nodes), len(set(run.nodes.values()))) == (3, 1)
    assert consumers(run) == [(NATIVE, "g")]
    assert traces(run.until("6m")) == []


def test_it_is_charged_once_to_the_groups_queue():
    group, *pods = sharing(2)
    small = queue("small", capability={"deviceclass/gpu": 1})
    mine = [
        meta(each, annotations={QUEUE_NAME: "small"}) for each in (group, user("p", None, "one"))
    ]
    run = play(
        device_class(), machine("a", 2), template("one"), small, mine[0], pods, at("1m", mine[1])
    )
    assert set(run.nodes) == {"g-0", "g-1"}
    assert "small" in run.why("p")


def test_its_members_split_the_bill():
    group, first, second = sharing(2)
    pods = sim(first, run="1h"), sim(second, run="2h")
    run = play(device_class(), machine("a", 1), template("one"), group, *pods)
    assert hours(run) == {f"g@{NATIVE}": (2.0,)}


def test_more_pods_may_share_it_than_a_claim_can_list(monkeypatch):
    monkeypatch.setattr("reckon.engine.devices.claims.MAX_CONSUMERS", 2)
    run = play(device_class(), machine("a", 1), template("one"), sharing(4))
    assert (len(run.nodes), consumers(run)) == (4, [(NATIVE, "g")])


@pytest.mark.parametrize("minimum", [1, 2])
def test_a_gang_whose_device_fails_lets_go_of_it_and_starts_elsewhere(minimum):
    machines = slow_machine("a", 1, "1s", "failed"), at("1m", machine("b", 1))
    run = play(device_class(), *machines, template("one"), sharing(2, MADE, minimum), until="10m")
    assert run.decisions(Placed)[0][1].placements[0].node == "a"
    assert run.nodes == {"g-0": "b", "g-1": "b"}


@pytest.mark.parametrize("writes", range(1, 5))
def test_a_connector_that_is_killed_carries_on(writes):
    run = start(device_class(), machine("a", 1), template("one"), sharing(2))
    assert killed_after(run, writes, "1m")
    assert (len(run.nodes), consumers(run)) == (2, [(NATIVE, "g")])
