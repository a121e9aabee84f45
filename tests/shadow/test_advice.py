"""What a shadow says, beside what another scheduler does."""

import asyncio
import random
from pathlib import Path

import pytest
import yaml

from reckon.audit.advice import tally
from reckon.connectors.dialects.catalog import DIALECTS
from reckon.connectors.input_error import InputError
from reckon.connectors.kinds import POD
from reckon.connectors.read_only import ReadOnly
from reckon.events.decisions import Decision, Evicted, Placed, QuotaGranted, Round
from reckon.events.settings import Settings, Shares
from reckon.shadow import Shadow
from reckon.simulation import simulate
from reckon.snapshots import taking
from tests.dra import objects as dra
from tests.properties import stories, trees
from tests.properties.playing import seeds
from tests.quota.objects import at, flavor, team, ticket
from tests.scenario import GPU, gang, node, play, pod, priority_class, sim, workload
from tests.shadow.rivals import Shadowed, binder, live, nobody

PREEMPTING = Settings(shares=Shares(preempt_by_priority=True))


def theirs(name, **more):
    return pod(name, schedulerName="default-scheduler", **more)


def test_advice_is_given_once_takes_nothing_and_gives_no_room_twice():
    pods = [theirs(name, gpus=8) for name in ("a", "b", "c")]
    run = Shadowed(node("n1", 8), node("n2", 8), pods, at("5m", theirs("d", gpus=8)))

    assert {name: item["nodes"] for name, item in run.advice.items()} == {
        "a": ["n1"],
        "b": ["n2"],
        "c": [],
        "d": [],
    }
    assert run.findings == {"a": "left-waiting", "b": "left-waiting", "c": "agreed", "d": "agreed"}
    assert len(run.events(Placed)) == 2
    assert all(each.advisory for each in run.events(Round))
    assert run.cluster.nodes.get("n1").free(GPU) == 8
    assert len(run.cluster.open) == 0
    assert (
        tally(run.cluster, run.world.clock.now_ms()) == "left-waiting 2 (2 now), agreed 2 (2 now)"
    )


def test_the_log_is_idle_while_nothing_changes_and_a_restart_repeats_nothing():
    run = Shadowed(node("n1", 8), gang("fits", 2, gpus=4), gang("waits", 2, gpus=8), until="1h")
    said = run.events(Decision)

    assert run.events(Round)[-1].time_ms < run.world.start_ms + 1_000
    assert run.until("2h").events(Decision) == said


def test_room_that_was_advised_for_one_goes_to_the_next_when_that_one_is_deleted():
    run = Shadowed(node("n1", 8), sim(theirs("a", gpus=8), delete_at="1m"), theirs("b", gpus=8))

    assert run.advice["b"]["nodes"] == ["n1"]
    assert run.advice["a"]["summary"].endswith("It was withdrawn 60s later.")


def test_a_pod_that_is_bound_as_soon_as_it_comes_is_advised_on_first():
    late = at("1m", theirs("same", gpus=1), theirs("other", gpus=1))
    rival = binder((61, "same", "n1"), (61, "other", "n2"))
    slow = Shadowed(node("n1", 8), node("n2", 8), late, rival=rival)
    instant = Shadowed(node("n1", 8), node("n2", 8), late, rival=live())

    assert slow.findings == instant.findings == {"same": "agreed", "other": "agreed"}
    assert {name: each["podsOnSameNode"] for name, each in slow.advice.items()} == {
        "same": 1,
        "other": 0,
    }
    assert [each["podsOnSameNode"] for each in instant.advice.values()] == [1, 1]


def test_a_gang_that_the_rival_started_in_part_is_reported_and_left_alone():
    rival = binder((1, "train-0", "n1"))
    run = Shadowed(node("n1", 8), gang("train", 2, gpus=8, schedulerName="volcano"), rival=rival)

    assert run.findings == {"train": "partial-gang"}
    assert "Only a part of its gang has been bound since" in run.advice["train"]["summary"]


def test_a_late_start_and_a_start_without_room_are_told_apart():
    rival = binder((5, "big", "n1"), (90, "late", "n1"))
    run = Shadowed(
        node("n1", 8), theirs("big", gpus=1, nodeSelector={"a": "b"}), theirs("late"), rival=rival
    )

    assert run.findings == {"late": "left-waiting", "big": "started-anyway"}
    assert run.advice["late"]["idleSeconds"] == 90


def test_a_constraint_that_reckon_lacks_is_not_held_against_the_rival():
    limits = {"limits": {"volcano.sh/gpu-memory": 1}}
    db = theirs("db", containers=[{"name": "c", "image": "i", "resources": limits}])
    run = Shadowed(node("n1"), db, rival=binder((1, "db", "n1")))

    assert run.findings == {"db": "not-judged"}


def test_a_controllers_pods_do_not_wait_for_a_group_that_nobody_will_create():
    run = Shadowed(node("n1"), workload("Deployment", theirs("web"), replicas=2))

    [item] = run.advice.values()
    assert item["summary"] == "Reckon would start 2 pods on n1. It still waits."


def test_each_preemptor_has_its_own_victims_and_none_is_evicted():
    low = [theirs(f"low-{index}", gpus=4, nodeName="n1") for index in range(2)]
    high = [pod(f"high-{i}", gpus=4, priorityClassName="high") for i in range(3)]
    run = Shadowed(
        node("n1", 8), priority_class("high", 5), low, at("1m", high), settings=PREEMPTING
    )

    victims = {name: item["victims"] for name, item in run.advice.items()}
    assert sorted(victims["high-0"] + victims["high-1"]) == ["default/low-0", "default/low-1"]
    assert run.findings == {"high-0": "would-evict", "high-1": "would-evict", "high-2": "agreed"}
    assert len(run.events(Evicted)) == 2
    assert not any(each.evicted or each.seen.terminating for each in run.cluster.pods.values())


def test_an_eviction_that_the_rival_makes_too_is_agreed_on():
    objects = node("n1", 8), priority_class("high", 5), theirs("low", gpus=8, nodeName="n1")
    high = at("1m", pod("high", gpus=8, priorityClassName="high"))
    run = Shadowed(*objects, high, rival=live(PREEMPTING), settings=PREEMPTING)

    assert run.findings == {"high": "agreed"}
    assert run.advice["high"]["victims"] == ["default/low"]


def test_quota_is_advised_once_and_none_is_taken():
    objects = flavor(), team("ml", {"cpu": 4}), ticket("a", "ml", cpu=3), ticket("b", "ml", cpu=3)

    alone, beside = Shadowed(*objects), Shadowed(*objects, rival=live())

    assert alone.findings == {"a": "left-waiting", "b": "agreed"}
    assert beside.findings == {"a": "agreed", "b": "agreed"}
    assert [grant.ticket.name for grant in alone.events(QuotaGranted)] == ["a"]
    assert not any(+account.used for account in alone.cluster.books.ledger.accounts.values())


def test_no_device_is_advised_twice():
    users = [dra.user(name, template="one") for name in "abc"]
    run = Shadowed(dra.device_class(), dra.machine("n1", 2), dra.template("one"), users)

    grants = [claim for each in run.events(Placed) for claim in each.placements[0].claims]
    assert len({grant.allocation.devices[0].device for grant in grants}) == len(grants) == 2


def test_more_news_than_a_round_holds_is_all_given():
    pods = [theirs(f"p{index}", gpus=1) for index in range(7)]
    run = Shadowed(node("n1", 5), pods, settings=Settings(round_size=2))

    assert sorted(run.findings.values()) == ["agreed"] * 2 + ["left-waiting"] * 5
    assert len(run.events(Placed)) == 5


@pytest.mark.slow
@pytest.mark.parametrize("seed", [*seeds(4), 7])
def test_any_story_verifies_and_comes_to_rest(seed, monkeypatch):
    monkeypatch.setattr(taking, "FEWEST_EVENTS", 40)  # So that it restarts from a snapshot.
    monkeypatch.setattr(taking, "EVENTS_PER_OBJECT", 0)
    rng = random.Random(seed)
    tell = [trees.share_tree, trees.quota_tree, lambda rng, _: (stories.story(rng), Settings())]
    bodies, settings = tell[seed % 3](rng, False)
    # A rival that never evicts leaves the shadow's preemptors standing.
    run = Shadowed(
        bodies, rival=rng.choice([live(), live(), nobody]), settings=settings, until="40m"
    )
    said = run.events(Decision)

    assert said
    assert run.until("41m").events(Decision) == said


def test_a_shadow_log_and_a_real_one_are_not_mixed():
    real, shadowed = play(node("n1")), Shadowed(node("n1"))

    with pytest.raises(InputError, match="a real scheduler wrote the log"):
        Shadow(real.world.client, real.world.clock, real.store, Settings(), "default")
    with pytest.raises(InputError, match="run --shadow wrote the log"):
        simulate(shadowed.world, shadowed.store, Settings())


@pytest.mark.parametrize("verb", ["create", "patch", "delete", "bind"])
def test_its_client_cannot_write(verb):
    client = ReadOnly(Shadowed(node("n1"), until="1s").world.client)

    with pytest.raises(PermissionError, match="shadow mode"):
        asyncio.run(getattr(client, verb)(POD, "default", "a", {}))


def test_its_role_reads_every_watched_kind_and_does_nothing_else():
    rules = yaml.safe_load((Path(__file__).parents[2] / "examples/shadow-rbac.yaml").read_text())
    granted = {
        (group, resource, verb)
        for rule in rules["rules"]
        for group in rule["apiGroups"]
        for resource in rule["resources"]
        for verb in rule["verbs"]
    }
    kinds = {(each.kind.api_version.rpartition("/")[0], each.kind.plural) for each in DIALECTS}

    assert granted == {(*kind, verb) for kind in kinds for verb in ("list", "watch")}
