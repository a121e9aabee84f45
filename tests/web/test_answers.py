"""What the API answers, asked of the reader itself."""

import json
import shutil

import msgspec
import pytest

from reckon.audit.moment import Moment, state_at
from reckon.audit.privacy import HIDDEN, namespace_of
from reckon.audit.views import VIEWS
from reckon.events.observations import Gone
from reckon.events.snapshots import base
from reckon.events.sqlite import SqliteStore
from reckon.replay import Replay
from reckon.snapshots import taking
from reckon.snapshots.pruning import prune
from reckon.web import answers
from reckon.web.messages import Question
from reckon.web.reader import LogReader
from tests.web.logs import OURS, THEIR_NAMES, THEIRS, Scribe, seen_node, seen_pod


def minute(n):
    return f"2026-01-01T00:{n:02}:00Z"


def asker(log):
    reader = LogReader(str(log))

    def ask(topic, seeing=None, expect=200, **parameters):
        given = {name.rstrip("_"): str(value) for name, value in parameters.items()}
        reply = reader.reply(Question(topic, given, seeing and frozenset(seeing)))
        assert expect in (None, reply.status), reply.body
        return json.loads(reply.body)

    return ask


@pytest.fixture
def ask(story):
    return asker(story)


def rounds_begun(monkeypatch):
    begun, begin = [], Replay.begin

    def noting(replay, round, *more):
        begun.append(round.number)
        return begin(replay, round, *more)

    monkeypatch.setattr(Replay, "begin", noting)
    return begun


def by_name(page):
    return {item["name"]: item for item in page["items"]}


def test_any_order_of_moments_gives_what_a_fresh_fold_does(ask, story):
    last = ask("log")["last"]["round"]
    with SqliteStore(story, writable=False) as store:
        for round in (5, 6, last, 3, 9, 5, last - 1, 1, 8):
            [cluster] = state_at(store, Moment(round=round)).clusters.values()
            for kind in ("pending", "pods", "queues"):
                fresh = [{"cluster": "default"} | item for item in VIEWS[kind].items(cluster)]
                got = ask("objects", kind=kind, at=round)
                assert got["items"] == json.loads(msgspec.json.encode(fresh))
                assert got["round"] == round


def test_a_time_means_the_same_before_and_after_the_outline_is_read(ask):
    before = ask("objects", kind="pods", at=minute(15))
    ask("log")
    assert ask("objects", kind="pods", at=minute(15)) == before
    assert before["time"] == minute(10)


def test_pages_follow_on_and_filters_count_what_matches(ask):
    whole, paged, offset = ask("objects", kind="pods"), [], 0
    while offset is not None:
        page = ask("objects", kind="pods", limit=2, offset=offset)
        paged, offset = paged + page["items"], page["next"]
    assert paged == whole["items"]
    assert len(paged) == whole["total"] > 2
    assert list(by_name(ask("objects", kind="pods", where="node=gpu-0"))) == ["apple-0"]
    assert ask("objects", kind="pods", namespace=THEIRS, q="BASALT")["total"] == 2


def test_the_timeline_has_waits_runs_and_evictions(ask):
    lanes = by_name(ask("timeline"))

    def lasting(name):
        spans = lanes[name]["spans"]
        return [(s["state"], s["from"], s["to"]) for s in spans if s["from"] != s["to"]]

    assert lasting("pear")[0] == ("running", minute(1), minute(10))
    assert lasting("granite") == [("running", minute(10), minute(40))]
    assert lasting("plum") == [("waiting", minute(20), minute(40)), ("running", minute(40), None)]
    [eviction] = lanes["pear"]["evictions"]
    assert (eviction["time"], eviction["by"]) == (minute(10), f"{THEIRS}/granite")
    assert list(by_name(ask("timeline", where="evicted=true"))) == ["pear"]
    [mark] = [mark for mark in ask("log")["marks"] if mark["evictions"]]
    assert mark["round"] == eviction["round"]


def test_a_stretch_starts_with_what_was_under_way(ask):
    lanes = by_name(ask("timeline", from_=minute(25), to=minute(30)))
    assert [span["state"] for span in lanes["plum"]["spans"]] == ["waiting"]
    assert "cherry" not in lanes


def test_the_map_counts_devices_of_both_kinds_by_queue(ask):
    nodes = by_name(ask("map", at=minute(15)))
    assert [(n["used"], n["free"]) for n in nodes.values()] == [
        ({"": 1}, 1),
        ({"east": 8}, 0),
        ({"west": 8}, 0),
    ]


def test_search_finds_what_is_gone_with_a_round_at_which_why_knows_it(ask):
    [gone] = ask("search", q="cherr")["items"]
    assert (gone["kind"], gone["namespace"]) == ("pod", OURS)
    told = ask("why", object="pod/cherry", namespace=OURS, at=gone["round"])
    assert any("Placed on" in line for line in told["sentences"])
    found = [(hit["kind"], hit["round"]) for hit in ask("search", q="apple")["items"]]
    assert found == [("podgroup", None), ("pod", None)]


@pytest.mark.parametrize(
    ("topic", "parameters", "complaint"),
    [
        ("map", {"at": "noon"}, "at='noon' is neither"),
        ("map", {"at": 10**6}, "there is no round 1000000"),
        ("map", {"limit": 5001}, "from 1 to 5000"),
        ("map", {"offset": -1}, "offset='-1'"),
        ("map", {"where": "colour=red"}, "a field of the items"),
        ("map", {"lmit": 1}, "no parameter 'lmit'"),
        ("timeline", {"from": 9, "to": 3}, "from is after to"),
        ("search", {"q": " "}, "q is empty"),
        ("why", {}, "expected KIND/NAME"),
        ("why", {"object": "pod/nobody"}, "there is no pod/nobody"),
    ],
)
def test_bad_questions_are_told_why(ask, topic, parameters, complaint):
    assert complaint in ask(topic, expect=400, **parameters)["error"]


@pytest.mark.slow
def test_a_tenant_finds_no_name_of_another_on_any_route(ask):
    subjects = ["podgroup/pear", "pod/pear-0", "podgroup/plum", "queue/root", "queue/east"]
    subjects += ["node/gpu-1", "node/dra-0", "device/gpu.example.com/dra-0/gpu-0"]
    questions = [("log", {}), ("timeline", {}), *(("history", {"object": s}) for s in subjects)]
    for at in (minute(5), minute(25), minute(59)):
        questions += [("objects", {"kind": kind, "at": at}) for kind in VIEWS]
        questions += [("map", {"at": at}), ("search", {"q": "a", "at": at})]
        questions += [("why", {"object": each, "at": at}) for each in subjects[:5]]

    def said(seeing):
        return json.dumps([ask(topic, seeing, None, **given) for topic, given in questions])

    to_all, to_ours = said(None), said([OURS])
    assert [name for name in THEIR_NAMES if name in to_all] == list(THEIR_NAMES)
    assert [name for name in THEIR_NAMES if name in to_ours] == []
    assert "pear-0" in to_ours
    assert {lane["queue"] for lane in ask("timeline", [OURS])["items"]} == {"east", ""}
    assert "a fault" not in to_all + to_ours


def test_a_tenant_cannot_tell_a_hidden_name_from_one_that_does_not_exist(ask):
    def tried(name, namespace):
        replies = [
            ask("why", [OURS], 400, object=f"pod/{name}"),
            ask("why", [OURS], 400, object=f"pod/{name}", namespace=namespace),
            ask("history", [OURS], None, object=f"pod/{name}", namespace=namespace),
            ask("search", [OURS], q=name),
            ask("timeline", [OURS], q=name),
            ask("objects", [OURS], kind="pods", where=f"name={name}"),
            ask("objects", [OURS], kind="devices", where=f"claims=('{namespace}/marble',)"),
        ]
        return json.dumps(replies).replace(name, "NAME").replace(namespace, "NAMESPACE")

    assert tried("basalt", THEIRS) == tried("nobody", "nowhere")
    assert not any(mark["evictions"] for mark in ask("log", [THEIRS])["marks"])


def test_a_preemptor_stays_hidden_once_its_namespace_is_gone(story, tmp_path):
    shutil.copy(story, tmp_path / "a.db")
    with SqliteStore(tmp_path / "a.db", writable=True) as store:
        [cluster] = state_at(store, Moment()).clusters.values()
        theirs = [uid for uid, seen in cluster.objects.items() if namespace_of(seen) == THEIRS]
        Scribe(store).round(*map(Gone, theirs))
    ask = asker(tmp_path / "a.db")
    [eviction] = by_name(ask("timeline", [OURS]))["pear"]["evictions"]
    assert eviction["by"] == HIDDEN


def test_nearby_moments_and_a_growing_log_fold_only_the_new_rounds(tmp_path, monkeypatch):
    monkeypatch.setattr(answers, "BLOCK_ROUNDS", 5)
    with SqliteStore(tmp_path / "a.db", writable=True) as store:
        scribe, ask = Scribe(store), asker(tmp_path / "a.db")
        for n in range(30):
            scribe.round(seen_node(f"node-{n}"))
        ask("log"), ask("map", at=20), ask("timeline")
        scribe.round(seen_node("late"), seen_pod("late"))
        begun = rounds_begun(monkeypatch)

        assert ask("map", at=22)["total"] == 21
        timeline = ask("timeline")

    assert begun == [21, 22, 32, 32]
    assert (timeline["from"]["round"], list(by_name(timeline))) == (25, ["late"])


def test_a_log_that_comes_later_is_found_and_may_be_empty(tmp_path):
    ask = asker(tmp_path / "a.db")
    assert "there is no log" in ask("log", expect=503)["error"]
    assert ask("log", [OURS], 503) == {"error": "the log cannot be read"}
    with SqliteStore(tmp_path / "a.db", writable=True):
        assert ask("log")["last"]["round"] == 0
        assert ask("timeline")["items"] == ask("map", at=0)["items"] == []


def test_a_long_log_is_folded_in_stretches_and_may_be_pruned_under_the_page(tmp_path, monkeypatch):
    monkeypatch.setattr(taking, "FEWEST_EVENTS", 10)
    monkeypatch.setattr(taking, "EVENTS_PER_OBJECT", 0)
    monkeypatch.setattr(answers, "BLOCK_ROUNDS", 2)
    monkeypatch.setattr(answers, "MOST_BLOCKS", 2)
    with SqliteStore(tmp_path / "a.db", writable=True) as store:
        scribe, ask = Scribe(store), asker(tmp_path / "a.db")
        for n in range(100):
            scribe.round(seen_node("flapping", cordoned=bool(n % 2)))
        begun = rounds_begun(monkeypatch)
        assert ask("log")["first"]["round"] == 1
        ask("map", at=80), ask("timeline", at=80), ask("search", q="flap", at=80)
        story = ask("history", object="node/flapping", at=80)
        assert (story["from"]["round"], story["to"]["round"]) == (76, 86)
        assert min(begun) > 50

        prune(store, Moment(round=50))
        first = base(store).round
        assert ask("log")["first"]["round"] == ask("timeline", at=first)["from"]["round"] == first
        assert "has been pruned" in ask("map", expect=400, at=3)["error"]
