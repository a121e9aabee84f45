"""Pruning, archiving and copying."""

from contextlib import suppress
from itertools import count

import pytest
from msgspec.structs import replace

from reckon.audit.moment import LATEST, Moment, state_at
from reckon.audit.usage import usage_items
from reckon.audit.verification import verify
from reckon.audit.why import why
from reckon.connectors.input_error import InputError
from reckon.events.decisions import Placed
from reckon.events.errors import Damaged, LogError, Pruned
from reckon.events.log import DECIDED, OBSERVED, Writer
from reckon.events.observations import Gone, Listed, Listing
from reckon.events.settings import Settings
from reckon.events.snapshots import PARTS, base, snapshots
from reckon.projections.snapshots import keep
from reckon.replay import Replay
from reckon.scheduler import Scheduler
from reckon.snapshots import checking
from reckon.snapshots.copying import copy_log
from reckon.snapshots.pruning import prune
from tests.quota.objects import queue, queued
from tests.scenario import node, play, pod, sim
from tests.snapshots import logs
from tests.snapshots.logs import Dying, clone, empty


def rounds_of(store):
    return [each.round for each in snapshots(store)]


def at(store, round=None):
    return keep(state_at(store, Moment(round=round)))


def head(store):
    found = verify(store)
    assert found.problem == ""
    return found.head


def sizes(store):
    return {stream: len(list(store.read(stream, 0))) for stream in store.streams()}


def test_the_rest_of_a_pruned_log_verifies_and_answers_as_before(procession, original):
    cut = rounds_of(procession)[3]
    done = prune(procession, Moment(round=cut + 1))
    assert (done.rounds, done.starts_after, done.held_back_by) == (cut, cut, None)
    assert all(sizes(procession)[stream] < n for stream, n in sizes(original).items())
    assert head(procession) == head(original)
    assert verify(procession).rounds == verify(original).rounds - cut
    for round in cut, cut + 1, None:
        assert at(procession, round) == at(original, round)
    assert why(procession, "pod/stays", None, LATEST) == why(original, "pod/stays", None, LATEST)


def test_a_pruned_moment_is_refused_with_where_the_log_starts(procession):
    cut = snapshots(procession)[3]
    prune(procession, Moment(time_ms=cut.time_ms))
    start = base(procession).round
    for moment in Moment(round=start - 1), Moment(round=0), Moment(time_ms=cut.time_ms - 1):
        with pytest.raises(
            InputError, match=f"has been pruned: this log starts after round {start}"
        ):
            state_at(procession, moment)


def test_a_round_that_does_not_exist_prunes_nothing(procession):
    with pytest.raises(InputError, match="there is no round 9999"):
        prune(procession, Moment(round=9999))
    assert base(procession) is None


def test_an_open_decision_holds_pruning_back(often):
    """No connector is left to bind the last pod, while rounds and snapshots go on."""
    run = logs.procession(until="5m30s")
    scheduler, observed = (
        Scheduler(run.store, run.settings),
        Writer(run.store, OBSERVED + "default"),
    )
    [seen] = [p.seen for p in run.state.cluster("default").pods.values() if p.seen.name == "stays"]
    now_ms = run.world.clock.now_ms()
    observed.append([replace(seen, uid="u", name="late", node="")])
    assert any(isinstance(each, Placed) for each in scheduler.round(now_ms).decisions)
    decided = scheduler.state.round
    for _ in range(3):
        observed.append([Gone("nothing")] * 30)
        scheduler.round(now_ms)
    assert rounds_of(run.store)[-1] > decided
    done = prune(run.store, LATEST)
    assert done.held_back_by == decided > done.starts_after > 0
    assert verify(run.store).open_decisions == 1


def test_a_scheduler_runs_on_beside_pruning_and_a_later_one_starts_from_it(procession, often):
    settings = state_at(procession, LATEST).now.settings
    scheduler, observed = Scheduler(procession, settings), Writer(procession, OBSERVED + "default")
    for _ in range(3):
        observed.append([Listing(("pods",)), *[Gone("nothing")] * 30, Listed("pods")])
        scheduler.round(0)
        assert prune(procession, LATEST).starts_after == scheduler.state.round
    successor = Scheduler(procession, Settings(round_size=7))
    assert keep(successor.state) == keep(scheduler.state)
    successor.round(0)
    assert (verify(procession).problem, verify(procession).rounds) == ("", 1)


def test_a_reader_that_is_overtaken_by_pruning_is_told_so(procession):
    replay = Replay(procession)
    replay.fold(next(replay.rounds()))
    prune(procession, LATEST)
    with pytest.raises(Pruned):
        next(replay.rounds())


def test_a_snapshot_that_differs_from_the_log_never_becomes_its_start(procession, monkeypatch):
    monkeypatch.setattr(checking, "keep", lambda state: keep(state)[:-1])
    before = sizes(procession)
    with pytest.raises(Damaged, match="differs from the log"):
        prune(procession, LATEST)
    assert sizes(procession) == before


def test_a_damaged_snapshot_is_passed_over_for_the_one_before(procession):
    *_, earlier, last = snapshots(procession)
    logs.overwrite(procession, last.sections[-1].parts[0], b"")
    assert prune(procession, LATEST).starts_after == earlier.round


def test_repeated_prunes_extend_one_archive(procession, original):
    archive, cuts = empty(), rounds_of(procession)
    for cut in cuts[1], cuts[4]:
        prune(procession, Moment(round=cut), archive)
        assert verify(archive).rounds == cut
    assert rounds_of(archive) == cuts[:5]
    assert verify(archive).snapshots == 5
    for round in 1, cuts[1] + 1, cuts[4]:
        assert at(archive, round) == at(original, round)


def test_an_archive_with_a_gap_or_of_another_log_is_refused_and_nothing_goes(procession):
    behind, foreign, cuts = empty(), empty(), rounds_of(procession)
    Writer(foreign, DECIDED)
    with pytest.raises(InputError, match="neither empty nor an earlier copy"):
        prune(procession, Moment(round=cuts[0]), foreign)
    prune(procession, Moment(round=cuts[0]), behind)
    prune(procession, Moment(round=cuts[2]))
    with pytest.raises(InputError, match="what lay between was pruned"):
        prune(procession, LATEST, behind)
    assert base(procession).round == cuts[2]


@pytest.mark.slow
def test_pruning_may_die_at_any_write_and_be_run_again(original):
    cut, expected = Moment(round=rounds_of(original)[1]), at(original)
    prune(whole := clone(original), cut)
    for writes in count():
        store, archive = clone(original), empty()
        with suppress(LogError):
            prune(Dying(store, writes), cut, archive)
            break
        assert at(store) == expected
        prune(store, cut, archive)
        assert (sizes(store), verify(archive).rounds) == (sizes(whole), cut.round)
    assert writes > 4


@pytest.mark.parametrize("pruned", [False, True])
def test_a_copy_has_the_same_digests_and_snapshots_of_its_own(procession, pruned):
    if pruned:
        prune(procession, Moment(round=rounds_of(procession)[2]))
    target = empty()
    target.append("something else", b"so that no offset is the same")
    copy_log(procession, target)
    assert verify(target) == verify(procession)
    assert rounds_of(target) == rounds_of(procession)
    assert at(target) == at(procession)
    assert copy_log(procession, target).records == 0
    prune(target, LATEST)
    assert head(target) == head(procession)


@pytest.mark.slow
def test_a_copy_that_keeps_dying_is_sound_each_time_and_gets_there(procession):
    target, deaths = empty(), 0
    for deaths in count():
        with suppress(LogError):
            copy_log(procession, Dying(target, 7 + 5 * deaths))
            break
        assert verify(target).problem == ""
    assert deaths > 3
    assert (head(target), rounds_of(target)) == (head(procession), rounds_of(procession))
    assert {s: n for s, n in sizes(target).items() if s != PARTS}.items() <= sizes(
        procession
    ).items()


def test_a_copy_that_a_scheduler_has_written_to_is_refused(procession):
    copy_log(procession, target := empty())
    Scheduler(target, Settings())
    with pytest.raises(InputError, match="they differ in stream decided"):
        copy_log(procession, target)


def test_what_queues_have_used_survives_pruning(often):
    """The gang in `team` has 4 GPUs and 2 cores for half an hour, and is long gone by the end."""
    work = queued("early", 2, "team", gpus=2, script={"run": "30m", "delete_at": "31m"})
    later = [sim(pod(f"p{n}"), at=f"{40 + n}m", run="1s") for n in range(8)]
    store = play(node("n", gpus=8), queue("team"), work, later).store
    gone_ms = state_at(store, Moment(round=1)).now.time_ms + 32 * 60_000
    prune(store, LATEST)
    assert base(store).time_ms > gone_ms
    items = usage_items(state_at(store, LATEST).cluster("default"))
    hours = {(each["name"], each["resource"]): each["hours"] for each in items}
    for name in "team", "root":
        assert (hours[name, "nvidia.com/gpu"], hours[name, "cpu"]) == (2, 1)
