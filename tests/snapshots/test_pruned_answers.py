"""Of the time that is left, a pruned log tells what the whole log does."""

import pytest

from reckon.audit.moment import LATEST, Moment, state_at
from reckon.connectors.input_error import InputError
from reckon.events.snapshots import base, snapshots
from reckon.export.chargeback import chargeback
from reckon.export.events import entries
from reckon.export.manifests import manifests
from reckon.export.reproduction import reproduce
from reckon.snapshots.pruning import prune
from reckon.web.answers import Answers
from reckon.web.messages import Question
from reckon.whatif.report import whatif
from tests.quota.objects import PREEMPT, PRIORITIES
from tests.scenario import node, play, pod, sim
from tests.snapshots.logs import clone


@pytest.fixture
def whole(often):
    """`low` runs from before the cut, and is evicted after it."""
    early = [sim(pod(f"p{n}", gpus=1), at=f"{n}m", run="20s") for n in range(12)]
    urgent = sim(pod("urgent", gpus=8, priorityClassName="high"), at="1h", run="1h")
    objects = node("n", gpus=8), PRIORITIES, pod("low", gpus=4), early, urgent
    return play(*objects, shares=PREEMPT).store


def cut(store):
    prune(store, Moment(round=snapshots(store)[1].round))
    return base(store)


def test_exports_and_whatif_are_alike(whole):
    first = cut(pruned := clone(whole))
    start, following = Moment(round=first.round), Moment(round=first.round + 1)

    def answers(store):
        yield list(entries(store, following))
        yield chargeback(store, Moment(time_ms=first.time_ms), LATEST)
        yield manifests(state_at(store, start).clusters["default"])
        yield reproduce(store, following.round, rename=False)
        yield whatif(store, start)

    assert list(answers(pruned)) == list(answers(whole))
    report = whatif(pruned)
    assert (report.match.exact, report.recorded.total.evictions) == (True, 1)
    with pytest.raises(InputError, match=f"^round {first.round} has been pruned"):
        list(entries(pruned, start))


def test_the_page_goes_on_when_its_log_is_pruned(whole):
    answers = Answers(whole)

    def ask(topic, **parameters):
        return answers.to(Question(topic, parameters))

    def views():
        yield ask("objects", kind="pods"), ask("map"), ask("search", q="urgent")
        yield ask("history", object="pod/urgent")["items"]
        yield [each["evictions"] for each in ask("timeline")["items"] if each["name"] == "low"]

    before, last = list(views()), ask("log")["last"]
    first = cut(whole)
    assert (ask("log")["first"]["round"], ask("log")["last"]) == (first.round, last)
    assert list(views()) == before
    assert ask("timeline")["from"]["round"] == first.round
    assert "by default/urgent" in " ".join(ask("why", object="pod/low")["sentences"])
    with pytest.raises(InputError, match="round 2 has been pruned"):
        ask("objects", kind="pods", at="2")
