"""Snapshots change no answer."""

import pytest

from reckon.audit import hindsight, moment, trail
from reckon.audit.entries import Selection, entries
from reckon.audit.history import history
from reckon.audit.moment import LATEST, Moment, Stretch
from reckon.audit.verification import verify
from reckon.audit.why import why
from reckon.events.snapshots import snapshots
from reckon.replay import Replay
from tests.dra.objects import device_class, machine, template
from tests.jobs import objects as kueue
from tests.scenario import play, pod, sim


@pytest.mark.slow
def test_what_is_long_gone_is_answered_as_if_the_whole_log_were_folded(procession, monkeypatch):
    gone = [each.objects[0] for each in entries(procession, Selection(["Gone"]))]
    references = [f"{each.kind}/{each.name}" for each in gone[:: len(gone) // 3]]

    def answers():
        yield list(entries(procession, Selection(start=Moment(round=40), end=Moment(round=50))))
        for reference in references:
            yield why(procession, reference, None, LATEST), history(procession, reference)

    quick = list(answers())
    monkeypatch.setattr(hindsight, "stretches", lambda *_: [Stretch(0, None)])
    for module in (moment, trail):
        monkeypatch.setattr(module, "replay_before", lambda store, _: Replay(store))
    assert list(answers()) == quick


@pytest.mark.slow
def test_a_story_is_whole_though_stretches_are_passed_over(often, monkeypatch):
    """Much befalls a node, a device and a job in events that do not name them."""
    claims = [{"name": "device", "resourceClaimTemplateName": "one"}]
    objects = device_class(), template("one"), machine("dra", 1)
    user = sim(pod("user", cpu=0, resourceClaims=claims), delete_at="30m")
    jobs = [sim(kueue.job(name), run="20m") for name in "abc"]
    others = [sim(pod(f"p{n}", cpu=1000), at=f"{n}m", delete_at=f"{n}m9s") for n in range(45)]
    store = play(*objects, kueue.cluster(), user, jobs, others).store
    rounds = [each for each in entries(store, Selection()) if each.type != "Round"]
    names = {name for each in rounds for name in each.objects if not name.name.startswith("p")}
    kinds = "job", "workload", "node", "device", "resourceclaim", "pod"

    read, pass_over = [], Replay.pass_over
    monkeypatch.setattr(Replay, "pass_over", lambda *a: read.append(1) or pass_over(*a))
    for name in (max(each for each in names if each.kind == kind) for kind in kinds):
        read.clear()
        told = entries(store, Selection(reference=f"{name.kind}/{name.name}"))
        expected = [(each.round, each.type) for each in rounds if name in each.objects]
        assert [(each.round, each.type) for each in told] == expected
        assert len(read) < rounds[-1].round / 2


def test_verify_trusts_a_snapshot_only_for_a_range_and_without_a_digest(procession):
    round = snapshots(procession)[2].round
    start, end = Moment(round=round + 1), Moment(round=round + 2)
    part = verify(procession, start, end)
    assert (part.ok, part.trusted_through, part.rounds) == (True, round, 2)
    doubted = verify(procession, start, end, part.head)
    assert (doubted.ok, doubted.trusted_through, doubted.noted_round) == (True, 0, round + 2)
