"""With `may_see`, nothing of another namespace is in any answer. All of it is named `zz...`."""

import re

import msgspec
import pytest

from reckon.audit.diff import diff
from reckon.audit.entries import Selection, entries
from reckon.audit.history import history
from reckon.audit.moment import LATEST, Moment
from reckon.audit.why import why
from reckon.connectors.input_error import InputError
from tests.dra.objects import device_class, machine, template
from tests.quota.objects import (
    PREEMPT,
    PRIORITIES,
    at,
    cluster_queue,
    flavor,
    local_queue,
    queue,
    queued,
    ticket,
)
from tests.scenario import meta, node, play, sim

THEIRS = "zz-team"
CLAIM = [{"name": "device", "resourceClaimTemplateName": "one"}]
ONLY_THEIRS = {"matchLabels": {"kubernetes.io/metadata.name": THEIRS}}


def mine(namespace):
    return namespace != THEIRS


def theirs(bodies):
    return [meta(body, namespace=THEIRS) for body in bodies]


@pytest.fixture(scope="module")
def run():
    """Each side evicts the other, waits behind it and holds what it lacks, in both dialects."""
    preempts = {"withinClusterQueue": "LowerPriority"}
    gang = {"cpu": 2, "resourceClaims": CLAIM, "script": {"grace": "30s"}}
    return play(
        [node("n", cpu=4), device_class(), machine("n", 2)[1], *PRIORITIES, queue("shared")],
        [template("one"), *theirs([template("one"), local_queue("zz-line", "cq")])],
        [flavor(), local_queue("line", "cq")],
        cluster_queue("cq", {"cpu": 2}, preemption=preempts, queueingStrategy="StrictFIFO"),
        cluster_queue("closed", {"cpu": 2}, namespaceSelector=ONLY_THEIRS),
        theirs(queued("zz-first", 2, "shared", priority="low", **gang)),
        at("1m", queued("train", 2, "shared", priority="mid", **gang)),
        at("3m", theirs(queued("zz-urgent", 2, "shared", priority="high", **gang))),
        at("4m", theirs(queued("zz-next", 3, "shared", priority="high", **gang))),
        at("5m", queued("late", 1, "shared", priority="low", **gang)),
        sim(ticket("small", "line", priority=1, cpu=2), grace="30s"),
        at("1m", theirs([sim(ticket("zz-big", "zz-line", priority=9, cpu=2), delete_at="8m")])),
        at("2m", theirs([ticket("zz-head", "zz-line", priority=5, cpu=2)])),
        shares=PREEMPT,
    )


def answers(run, may_see):
    store = run.store
    yield list(entries(store, Selection(), may_see=may_see))
    turns = {each.round for each in entries(store, Selection(["Evicted"]))}
    for moment in (*(Moment(round=each) for each in sorted(turns)), LATEST):
        yield diff(store, Moment(round=2), moment, may_see=may_see)
        for reference in ("pg/train", "wl/small", "queue/shared", "cq/cq"):
            yield why(store, reference, None, moment, may_see=may_see)
    for reference in ("pod/train-0", "pg/late"):
        yield why(store, reference, None, LATEST, may_see=may_see)
    for reference in ("pg/train", "wl/small", "node/n", "cq/cq", "queue/shared"):
        yield history(store, reference, may_see=may_see)


@pytest.mark.slow
def test_no_answer_has_a_name_a_uid_or_the_namespace_of_another_tenant(run):
    seen = (each.event for each in entries(run.store, Selection(stream="observed")))
    uids = {each.uid for each in seen if getattr(each, "namespace", "") == THEIRS}
    secret = re.compile("|".join(["zz", *uids]))

    def leaks(may_see):
        texts = (msgspec.json.encode(each).decode() + str(each) for each in answers(run, may_see))
        return [secret.findall(text) for text in texts]

    assert [found for found in leaks(mine) if found] == []
    unveiled = leaks(None)
    assert sum(map(bool, unveiled)) > 0.7 * len(unveiled)


def test_the_rest_of_the_answer_stays(run):
    answer = why(run.store, "pg/late", None, LATEST, may_see=mine)
    assert "What it lacks is held by (hidden) (4 cpu" in str(answer)
    evicted = why(run.store, "pod/train-0", None, LATEST, may_see=mine)
    assert "by (hidden) (priority 10, queue shared)" in str(evicted)


def test_what_is_hidden_is_refused_in_the_words_for_what_never_was(run):
    def refusal(ask, name):
        with pytest.raises(InputError) as error:
            ask(f"pod/{name}")
        return str(error.value).replace(name, "")

    for ask in (
        lambda reference: why(run.store, reference, None, LATEST, may_see=mine),
        lambda reference: history(run.store, reference, THEIRS, may_see=mine),
    ):
        assert refusal(ask, "zz-urgent-0") == refusal(ask, "zz-first-0") == refusal(ask, "never")
