"""How snapshots are written, and what happens when they are torn, damaged or wrong."""

import random

import pytest
from msgspec.structs import replace

from reckon.audit.moment import LATEST, state_at
from reckon.audit.verification import verify
from reckon.events import snapshots as stored
from reckon.events.log import DECIDED, OBSERVED, Writer
from reckon.events.observations import Listed, Listing, NamespaceSeen
from reckon.events.settings import Settings
from reckon.events.snapshots import INDEX, PARTS, snapshots
from reckon.events.values import Labels
from reckon.projections.snapshots import keep
from reckon.replay import Replay
from reckon.scheduler import Scheduler
from reckon.snapshots import taking
from reckon.snapshots.sections import STATE, STATE_CODEC
from tests.snapshots.logs import Dying, empty, overwrite


def namespaces(count, text=""):
    return [NamespaceSeen(f"u{n}", f"n{n}", Labels(note=text)) for n in range(count)]


def scheduler_that_has_read(store, events):
    scheduler = Scheduler(store, Settings())
    Writer(store, OBSERVED + "default").append(events)
    scheduler.round(0)
    return scheduler


def test_a_large_snapshot_is_written_over_several_rounds_and_is_of_the_first(often):
    scheduler = scheduler_that_has_read(store := empty(), namespaces(2_500))
    then, observed = keep(scheduler.state), Writer(store, OBSERVED + "default")
    while scheduler.snapshots.under_way:
        assert snapshots(store) == []
        observed.append(namespaces(1, f"changed in round {scheduler.state.round}"))
        scheduler.round(0)
    assert scheduler.state.round > 4
    assert keep(Replay.latest(store).state) == then


def test_no_part_is_larger_than_a_broker_takes(often):
    text = random.Random(0).randbytes(1_200_000).hex()
    scheduler = scheduler_that_has_read(store := empty(), [*namespaces(30), *namespaces(1, text)])
    assert 700_000 < max(len(part) for _, part in store.read(PARTS, 0)) < 900_000
    assert keep(Replay.latest(store).state) == keep(scheduler.state)


@pytest.mark.parametrize(("listed", "due_after"), [(True, 1), (False, 3)])
def test_a_snapshot_is_due_after_an_event_for_each_object_but_waits_for_a_lull(
    monkeypatch, listed, due_after
):
    monkeypatch.setattr(taking, "FEWEST_EVENTS", 10)
    store, events = empty(), [*namespaces(100), Listed("") if listed else Listing(("pods",))]
    scheduler, observed = Scheduler(store, Settings()), Writer(store, OBSERVED + "default")
    for _ in range(due_after):
        assert snapshots(store) == []
        observed.append(events)
        scheduler.round(0)
    assert len(snapshots(store)) == 1


def test_a_torn_snapshot_stops_nothing_and_verify_counts_its_parts(often):
    store = empty()
    scheduler = scheduler_that_has_read(Dying(store, writes=6), namespaces(30))
    found = verify(store)
    assert (found.problem, found.snapshots, found.stray_parts) == ("", 0, 2)
    assert keep(state_at(store, LATEST)) == keep(scheduler.state)


def test_recovery_reads_nothing_from_before_the_last_snapshot(procession, original):
    for place in snapshots(procession)[-1].places:
        overwrite(procession, next(procession.read(place.stream, 0))[0], b"unreadable")
    assert keep(Scheduler(procession, Settings()).state) == keep(state_at(original, LATEST))


@pytest.mark.parametrize("what", ["chains", "mentions", "state", "past", "entry"])
def test_a_damaged_snapshot_is_passed_over_by_readers_and_named_by_verify(procession, what):
    expected, last = keep(state_at(procession, LATEST)), snapshots(procession)[-1]
    offsets = {section.name: section.parts[0] for section in last.sections}
    offsets["entry"] = list(procession.read(INDEX, 0))[-1][0]
    overwrite(procession, offsets[what], b"rubbish" * 30)
    assert keep(state_at(procession, LATEST)) == expected
    named = "stream snapshots" if what == "entry" else f"snapshot of round {last.round} is damaged"
    assert named in verify(procession).problem


def test_verify_finds_a_well_formed_snapshot_that_is_not_the_folded_state(procession):
    last = snapshots(procession)[-1]
    values = stored.values_in(STATE_CODEC, stored.read_section(procession, last, STATE))
    forged = [replace(v, cordoned=True) if hasattr(v, "cordoned") else v for v in values]
    section = stored.write_section(procession, STATE, b"".join(stored.blocks(STATE_CODEC, forged)))
    stored.enter(procession, replace(last, sections=(section, *last.sections)))
    assert f"round {last.round} differs from the log: it has NodeSeen" in verify(procession).problem


def test_verify_finds_rounds_cut_from_under_a_snapshot(procession):
    last = snapshots(procession)[-1]
    [offset] = [place.offset for place in last.places if place.stream == DECIDED]
    procession._db.execute(
        "DELETE FROM records WHERE stream = ? AND offset >= ?", (DECIDED, offset)
    )
    assert verify(procession).problem.startswith(f"there is a snapshot of round {last.round},")
