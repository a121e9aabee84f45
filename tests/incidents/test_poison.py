"""A fault in one workload's turn stops that workload, and nobody else."""

import inspect
import sys
from contextlib import contextmanager
from zlib import crc32

import pytest

from reckon.audit.entries import Selection, entries
from reckon.audit.verification import summary, verify
from reckon.engine.decide import decide
from reckon.engine.faults import Fault
from reckon.engine.lifecycles import batch
from reckon.engine.memo import Memo
from reckon.engine.trial import Trial
from reckon.engine.turns.pods import PodTurn
from reckon.engine.turns.waiting import WaitingTurn
from reckon.events.decisions import Held, Placed, QuotaGranted
from reckon.events.incidents import Quarantined
from reckon.events.settings import FairRule, Quotas
from reckon.export.reproduction import decode, reproduce
from reckon.replay import Replay
from reckon.triage import FATAL, FOLDER
from tests.commands.conftest import reckon  # noqa: F401
from tests.dra.objects import device_class, machine, template
from tests.incidents.objects import said, typo
from tests.metrics.test_metrics import Watched, tell
from tests.properties.playing import EXHAUSTIVE
from tests.quota.objects import PREEMPT, PRIORITIES, admitted, flavor, team, ticket
from tests.scenario import gang, node, play, pod, sim
from tests.snapshots.exactness import differences, stored_and_restored
from tests.volcano_jobs import jobs as volcano


@pytest.fixture
def saved(monkeypatch, tmp_path):
    """Faults are contained, as in production. Returns the folder of their reproductions."""
    monkeypatch.delenv(FATAL)
    monkeypatch.setenv(FOLDER, str(tmp_path / "faults"))
    return tmp_path / "faults"


@contextmanager
def planted(owner, name, meets):
    sound = getattr(owner, name)

    def faulty(*arguments, **options):
        if meets(*arguments):
            raise ZeroDivisionError("a secret")
        return sound(*arguments, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(owner, name, faulty)
        yield


def in_placing(prefix):
    def meets(_, alike, start=0):
        return any(each.pod.seen.name.startswith(prefix) for each in alike[start : start + 1])

    return planted(Trial, "place_beside_their_like", meets)


def three_gangs():
    return [
        node("a", gpus=6),
        *(each for name in ("a", "bad", "c") for each in gang(name, 2, gpus=1)),
    ]


def test_only_the_poisoned_gang_waits_and_it_runs_once_the_fault_is_fixed(saved):
    with in_placing("bad-1"):  # When half of the gang has been tried on nodes.
        run = play(three_gangs(), sim(pod("late"), at="2m"), until="25m")
        assert set(run.nodes) == {"a-0", "a-1", "c-0", "c-1", "late"}
        assert [second for second, _ in run.decisions(Quarantined)] == [0, 600, 1200]
        story = said(run, "podgroup/bad")
        assert "quarantined: a fault in Reckon (ZeroDivisionError in reckon.engine" in story
        assert "tried again. That is at 2026-01-01T00:30:00Z." in story
        assert {each["reason"] for each in run.events("bad-0")} == {"Quarantined"}
    texts = [each.text for each in entries(run.store, Selection(reference="podgroup/bad"))]
    assert any("podgroup default/bad was quarantined until" in each for each in texts)
    assert not any("secret" in each for each in texts)
    assert "but for 3 in which a fault led to a quarantine" in summary(verify(run.store))
    assert len(run.until("31m").nodes) == 7


@pytest.mark.slow
def test_a_reproduction_is_saved_once_and_raises_until_the_fault_is_fixed(saved, reckon):  # noqa: F811
    with planted(Trial, "place", lambda _, placement, __: placement.requests["cpu"] == 3_000):
        run = play(node("a"), pod("good"), pod("bad", cpu=3), until="25m")
        [file] = saved.iterdir()
        ran = reckon(f"decide {file}")
        assert (ran.code, "ZeroDivisionError: a secret" in ran.err) == (1, True)
        exported = reproduce(run.store, decode(file.read_bytes()).round.number, rename=True)
        assert exported.as_recorded
        with pytest.raises(Fault):
            exported.reproduction.decided()
    ran = reckon(f"decide {file}")
    assert (ran.code, "It no longer raises." in ran.err) == (0, True)


def test_a_folder_that_cannot_be_written_stops_nothing(saved, caplog):
    saved.write_text("not a folder")
    with in_placing("bad"):
        assert len(play(three_gangs(), until="1m").nodes) == 4
    assert "no reproduction is saved" in caplog.text


def test_many_that_meet_one_fault_are_set_aside_and_forgotten_when_they_go(saved):
    bad = [sim(pod(f"bad{n}"), delete_at="2m") for n in range(5)]
    with in_placing("bad"):
        run = play(node("a"), bad, pod("good"), until="1m")
        assert (set(run.nodes), len(run.state.clusters["default"].quarantine.all())) == (
            {"good"},
            5,
        )
        assert list(differences(run.state, stored_and_restored(run.state))) == []
        assert run.until("3m").state.clusters["default"].quarantine.all() == []


def test_the_head_of_a_strict_queue_holds_up_nobody(saved):
    tickets = [sim(ticket(name, "cq"), at=f"{n}s") for n, name in enumerate(("bad", "next"))]
    with planted(WaitingTurn, "act", lambda turn: turn.workload.name == "bad"):
        run = play(
            flavor(), team("cq", {"cpu": 2}, queueingStrategy="StrictFIFO"), tickets, until="1m"
        )
        assert admitted(run) == {"next"}


def test_a_preemptor_gives_up_the_room_that_is_held_for_it(saved):
    low = sim(pod("low", gpus=1), grace="30s")
    urgent = sim(pod("bad", gpus=1, priorityClassName="high"), at="1m")
    waiting = sim(pod("next", gpus=1), at="2m")
    run = play(PRIORITIES, node("a", gpus=1), low, urgent, waiting, shares=PREEMPT, until="70s")
    assert run.state.clusters["default"].holding
    with planted(PodTurn, "_started", lambda turn, _: turn.workload.name == "bad"):
        assert run.until("3m").nodes == {"next": "a"}


def test_a_fault_in_a_jobs_lifecycle_stops_only_that_job(saved):
    with planted(batch._Life, "step", lambda life: life._job.name == "bad"):
        run = play(node("a"), volcano.job(name="bad"), volcano.job(name="good"), until="1m")
        assert set(run.nodes) == {"good-worker-0", "good-worker-1"}
        assert "It is quarantined" in said(run, "vcjob/bad")
    assert len(run.until("11m").nodes) == 4


def test_the_metrics_count_it(saved):
    async def story(run, at):
        replica = Watched(run, "only")
        await at(30)
        scraped = await replica.scrape()
        assert scraped("reckon_quarantined") == 1
        assert scraped("reckon_decisions_total", kind="Quarantined") == 1

    with in_placing("bad"):
        tell(story, pod("bad"), pod("good"))


def with_devices():
    claims = [{"name": "gpu", "resourceClaimTemplateName": "one"}]
    high = gang(
        "high", 2, spec={"priorityClassName": "high"}, script={"at": "1m"}, resourceClaims=claims
    )
    objects = device_class(), machine("a", 2), template("one")
    return play(PRIORITIES, *objects, gang("low", 2, resourceClaims=claims), high, shares=PREEMPT)


def with_fair_sharing():
    return play(typo(2), quotas=Quotas(fair_rules=tuple(FairRule)))


# These only book and take back, as the fold does too, where no fault can be survived.
UNDOING = ("trial.py", "clearing.py", "faults.py")


@pytest.mark.slow
@pytest.mark.parametrize("scene", [with_devices, with_fair_sharing])
def test_a_fault_in_any_function_of_the_engine_leaves_the_state_as_it_was(scene):
    """In a tenth of them, unless RECKON_SEEDS is set."""
    replay, tried = Replay(scene().store), set()
    for recorded in replay.rounds():
        replay.begin(recorded.round)
        if any(isinstance(each, Held | Placed | QuotaGranted) for each in recorded.decisions):
            before = stored_and_restored(replay.state)
            while place := fail_somewhere_new(replay.state, tried):
                assert list(differences(replay.state, before)) == [], place
            assert decide(replay.state, Memo()).decisions == recorded.decisions
        replay.conclude(recorded)
    assert len(tried) > 10


def fail_somewhere_new(state, tried):
    """Decide, and raise on entering the first function of the engine that has not yet raised."""

    def trace(frame, *_):
        code = frame.f_code
        ours = "/engine/" in code.co_filename and not code.co_filename.endswith(UNDOING)
        # A generator is also entered to be closed, and then nobody hears it raise.
        fresh = ours and code not in tried and not code.co_flags & inspect.CO_GENERATOR
        if fresh and (EXHAUSTIVE or crc32(code.co_qualname.encode()) % 10 == 0):
            tried.add(code)
            raise ZeroDivisionError(code.co_qualname)

    sys.settrace(trace)
    try:
        decide(state, Memo())
    except (Fault, ZeroDivisionError) as error:
        return error.__cause__ or error
    finally:
        sys.settrace(None)
    return None
