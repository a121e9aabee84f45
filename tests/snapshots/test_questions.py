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


def test_verify_trusts_a_snapshot_only_for_a_range_and_without_a_digest(procession):
    round = snapshots(procession)[2].round
    start, end = Moment(round=round + 1), Moment(round=round + 2)
    part = verify(procession, start, end)
    assert (part.ok, part.trusted_through, part.rounds) == (True, round, 2)
    doubted = verify(procession, start, end, part.head)
    assert (doubted.ok, doubted.trusted_through, doubted.noted_round) == (True, 0, round + 2)
