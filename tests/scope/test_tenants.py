"""A Volcano queue that is limited to namespaces."""

import pytest

from reckon.connectors.dialects.selectors import parse_selector, selector_text
from reckon.connectors.input_error import InputError
from reckon.events.values import Operator, Requirement
from tests.quota.objects import at, queue, queued, running
from tests.scenario import meta, play, pod, sim
from tests.scope.objects import MARK, answer, inside, limited, namespace, site
from tests.volcano_jobs import jobs as volcano

BARRED = "The namespace selector of Queue top leaves out namespace theirs"
TREE = [limited("top", "canary=yes"), queue("leaf", parent="top")]


def test_a_stranger_waits_and_says_why_and_holds_up_nobody_who_wants_the_same():
    notes = {"scheduling.volcano.sh/queue-name": "leaf"}
    strangers = inside("theirs", queued("a", 1, "leaf", gpus=8), meta(pod("b"), annotations=notes))
    busy = queued("busy", 2, "leaf", gpus=8, script={"run": "1h"})
    run = play(
        site(), TREE, strangers, inside("ours", busy, at("1m", queued("z", 1, "leaf", gpus=8)))
    )
    assert running(run) == {"z": 1}
    assert run.why("a-0") == run.why("b") == f"{BARRED}."
    assert run.status("a")["conditions"][0]["reason"] == "WaitingForQueue"
    assert BARRED in answer(run, "podgroup/a")
    assert "only the namespaces that the selector of Queue top" in answer(run, "queue/leaf")


def test_a_stranger_claims_no_share_of_the_cluster():
    strangers = inside("theirs", queued("a", 16, "leaf", minimum=1, gpus=1))
    others = inside("ours", queued("b", 16, "open", minimum=1, gpus=1))
    assert running(play(site(), TREE, queue("open"), strangers, others)) == {"b": 16}


@pytest.mark.parametrize("change", [namespace("theirs", MARK), limited("top", "")])
def test_it_starts_when_the_namespace_or_the_queue_changes(change):
    run = play(
        site(), TREE, inside("theirs", queued("a", 1, "leaf")), at("1m", change), until="59s"
    )
    assert (running(run), running(run.until("1m"))) == ({}, {"a": 1})


def test_what_runs_when_the_limit_comes_runs_on():
    work = inside("theirs", queued("old", 1, "q"), at("2m", queued("new", 1, "q")))
    run = play(site(), queue("q"), sim(limited("q", "canary=yes"), at="1m"), work)
    assert running(run) == {"old": 1}


def test_the_webhook_refuses_a_strangers_job():
    assert running(play(site(), TREE, inside("ours", volcano.job(queue="leaf")))) == {"j-worker": 2}
    with pytest.raises(InputError, match=f"spec.queue: {BARRED}"):
        play(site(), TREE, inside("theirs", volcano.job(queue="leaf")))


def test_a_selector_that_cannot_be_read_is_refused_or_else_lets_nobody_in():
    objects = site(), limited("q", "team in a"), inside("ours", queued("a", 1, "q"))
    with pytest.raises(InputError, match="expected KEY=VALUE"):
        play(*objects)
    assert "namespace-selector that cannot be read" in play(*objects, webhooks=False).why("a-0")


def test_selectors_are_read_as_kubectl_reads_them():
    expected = (
        Requirement("a", Operator.IN, ("1",)),
        Requirement("x.io/b", Operator.NOT_IN, ("2", "3")),
        Requirement("c", Operator.EXISTS),
        Requirement("d", Operator.DOES_NOT_EXIST),
        Requirement("e", Operator.NOT_IN, ("",)),
        Requirement("in", Operator.IN, ("f", "g")),
    )
    assert parse_selector("a == 1, x.io/b notin (2 ,3),c,\n !d,e!=,in in(f,g)\n") == expected
    assert parse_selector(selector_text(expected)) == expected


@pytest.mark.parametrize(
    "text", ["team: a", "a=b c", "a=b,", "a in (b", "!a=b", "a>1", '{"a":"b"}', "a=b=c", "/a", "é"]
)
def test_what_is_no_selector_is_refused(text):
    with pytest.raises(ValueError, match=r"expected KEY|is not a label's"):
        parse_selector(text)
