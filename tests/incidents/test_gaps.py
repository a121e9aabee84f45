"""The log is lost, or etcd is restored from a backup: Reckon goes on from the cluster alone."""

import asyncio

import pytest
from msgspec.structs import replace

from reckon.audit.entries import Selection, entries
from reckon.audit.history import history
from reckon.audit.verification import summary, verify
from reckon.connectors.simulated.api.served import SERVED
from reckon.events.decisions import Evicted, Placed, Released
from reckon.events.scope import Duty, Scope
from reckon.events.sqlite import SqliteStore
from reckon.service import Service
from reckon.simulation import in_force
from reckon.snapshots.copying import copy_log
from tests.dra.interruptions import start
from tests.incidents.objects import do, resume, said
from tests.incidents.test_brake import alive, preemption
from tests.jobs import objects as jobs
from tests.quota.objects import PREEMPT, admitted
from tests.scenario import gang, node, play, pod, sim
from tests.simulated.scenes import owned
from tests.snapshots.exactness import check_restores


def lose_log(run):
    run.store = SqliteStore(None, writable=True)
    return run


def gaps(run):
    return [(each.cause, each.evidence) for each in verify(run.store).gaps]


def back_up(run):
    """Returns what restores etcd, with its resourceVersions unless it is told to bump those."""
    client, store = run.world.client, run.world.hub.server.store
    version, kept = store.version, {kind: store.all(kind) for kind in SERVED}

    def restore(bump=False):
        client.cut_off()
        store.version = store.version if bump else version // 2
        for kind, objects in kept.items():
            uids = {each["metadata"]["uid"] for each in objects}
            for newer in (each for each in store.all(kind) if each["metadata"]["uid"] not in uids):
                store.remove(kind, newer)
            for each in objects:
                store.put(kind, each)
        for feed in client._feeds.values():
            feed.history.clear()

    return restore


def test_with_the_log_lost_under_a_full_cluster_nobody_is_evicted_and_nothing_booked_twice():
    waiting = [*gang("next", 2, gpus=1), jobs.job("queued")]
    objects = preemption(), jobs.cluster(2), jobs.job(), [sim(each, at="30s") for each in waiting]
    run = play(*objects, shares=PREEMPT, until="1m")
    before = alive(run), admitted(run)
    lose_log(run).until("1h")

    assert (alive(run), admitted(run)) == before
    assert run.decisions(Evicted | Placed) == []
    assert gaps(run) == [("lost-log", "it knew nothing of 4 of the pods that Reckon had started")]
    assert "paused by Brake log-gap" in run.why("urgent")
    check_restores(run.store, about=3, following=1)

    do(run, resume)
    assert "urgent" in run.until("2h").nodes
    assert len(gaps(run)) == 1


def test_the_gap_is_in_the_audit_trail_of_what_is_older_only():
    run = lose_log(play(node("a"), pod("old"), sim(pod("new"), at="5m"), until="1m")).until("1h")
    [entry] = entries(run.store, Selection(["Gap"]))
    assert entry.text.startswith(
        "GAP. A part of the log was lost: it knew nothing of 1 of the pods"
    )
    assert f"GAP in round {entry.round} (2026-01-01T00:01:00Z)" in summary(verify(run.store))
    for name, marked in ("pod/old", True), ("pod/new", False):
        assert ("Gap" in [each.type for each in history(run.store, name).entries]) == marked
        assert ("The log has a gap at 2026-01-01T00:01:00Z" in said(run, name)) == marked


def test_a_gang_that_only_the_lost_log_knew_to_be_finishing_is_not_broken_up():
    group, first, second = gang("g", 2)
    ends = sim(second, run="10s", delete_at="20s")
    run = play(node("a"), group, owned(first, "ReplicaSet", "r"), ends, until="1h")
    assert list(lose_log(run).until("1d").nodes) == ["g-0"]
    assert run.decisions(Released) == []
    assert "But for that, it would be broken up" in said(run, "podgroup/g")
    assert "It is on a, and the log does not say who chose that." in said(run, "pod/g-0")


def test_a_log_that_is_restored_from_an_old_copy_has_a_gap_too():
    run, backup = (
        play(node("a"), sim(pod("p"), at="2m"), until="1m"),
        SqliteStore(None, writable=True),
    )
    copy_log(run.store, backup)
    run.until("3m").store = backup
    assert [cause for cause, _ in gaps(run.until("4m"))] == ["lost-log"]


def test_a_restart_a_first_start_and_an_imported_cluster_are_no_gaps():
    run = play(node("a"), pod("ours"), pod("theirs", nodeName="a"), until="1m").until("2m")
    imported = play([each for each in run.world.objects() if each["kind"] in ("Node", "Pod")])
    assert (gaps(run), gaps(imported), imported.all("Brake")) == ([], [], {})


@pytest.mark.parametrize("bump", [False, True], ids=["versions go back", "versions are bumped"])
@pytest.mark.parametrize("running", [False, True], ids=["stopped", "running"])
def test_after_etcd_is_restored_those_who_are_back_keep_their_room(running, bump):
    """The backup has `low` running and `small` unbound. Since then, `low` has been evicted."""
    small = pod("small", nodeSelector={"late": "yes"})
    objects = preemption(), small, sim(node("b", labels={"late": "yes"}), at="90s")
    after = [sim(pod("eager", gpus=1, priorityClassName="high"), at="20m"), sim(pod("p"), at="20m")]
    run = start(*objects, after, shares=PREEMPT).until("1m")
    restore, clock = back_up(run), run.world.clock

    async def mishap():
        await clock.sleep(run.world.start_ms + 300_000 - clock.now_ms())
        assert set(run.nodes) == {"urgent", "small"}
        restore(bump)
        await clock.sleep(30_000)
        run.world.client.bring_back()

    if running:
        service = Service(run.world.client, clock, run.store, in_force(run.world, run.settings))
        run.world.run(lambda: asyncio.gather(service.run(), mishap()), 600_000)
    else:
        run.until("4m").world.run(mishap, 600_000)
    run.until("1h")

    assert run.nodes == {"low-0": "a", "low-1": "a", "p": "a"}
    assert (len(run.decisions(Evicted)), len(gaps(run))) == (1, 1)
    assert "Brake log-gap" in run.why("eager")
    assert len(run.state.clusters["default"].open) == 0
    check_restores(run.store, about=3, following=1)


def test_pods_that_another_reckon_placed_are_no_gap_to_one_that_only_admits():
    run = lose_log(play(node("a"), pod("p"), until="1m"))
    run.settings = replace(run.settings, scope=Scope(duties=(Duty.ADMIT,)))
    assert (gaps(run.until("2m")), run.all("Brake")) == ([], {})
