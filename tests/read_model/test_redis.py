"""The read model in a real Redis: served when it is right, and otherwise never."""

import json
import random

import pytest
import redis
from msgspec.structs import replace

from reckon.audit.moment import Moment
from reckon.connectors.input_error import InputError
from reckon.events.settings import Settings
from reckon.events.sqlite import SqliteStore
from reckon.read_model import reading
from reckon.read_model.address import PASSWORD_VARIABLE, Address
from reckon.read_model.layout import keys_of
from reckon.read_model.publishing import Publisher
from reckon.read_model.reading import ReadModel
from reckon.replay import Replay
from reckon.snapshots import taking
from reckon.snapshots.pruning import prune
from reckon.web.messages import Question
from reckon.web.reader import LogReader
from tests.federation.story import contest
from tests.properties.playing import play, seeds
from tests.properties.stories import story
from tests.read_model.folded import KEPT, views_of
from tests.scenario import Run, gang, node, pod, sim
from tests.secrecy.test_outlets import printed

pytestmark = pytest.mark.cluster


class Pair:
    """A writer of a log's read model, and a reader."""

    def __init__(self, store, server):
        self.store, self.address = store, Address(server.url)
        self.redis, self.keys = self.address.client(30), keys_of(store)
        self.writer = Publisher(store, Replay(store))

    def publish(self, most=None):
        self.writer.follow(most)
        return self.writer.publish(self.redis)

    def read(self, *kinds):
        return ReadModel(self.address, self.store).read(*kinds or KEPT)

    def is_right(self):
        return self.read().items == views_of(self.writer.log.state)


def small(path=None, nodes=3):
    bodies = [*(node(f"n{n}", gpus=2) for n in range(nodes)), *gang("g", 3, gpus=1)]
    run = Run([*bodies, pod("big", gpus=9), sim(pod("late"), at="1m")], Settings())
    run.store = SqliteStore(path, writable=True)
    return run.until("30s")


@pytest.fixture
def run(tmp_path):
    played = small(tmp_path / "reckon.db")
    with played.store:
        yield played


@pytest.fixture
def pair(run, redis_server):
    made = Pair(run.store, redis_server)
    made.publish()
    return made


@pytest.mark.parametrize("seed", seeds(1))
def test_it_equals_the_folded_state_through_a_story_with_losses(seed, redis_server):
    rng = random.Random(seed)
    _, store, scheduler = play(story(rng), Settings(), rng, faults=False)
    pair, losses = Pair(store, redis_server), 0
    while pair.writer.log.state.round < scheduler.state.round:
        if rng.random() < 0.2 and (keys := sorted(pair.redis.keys())):
            losses += pair.redis.delete(rng.choice(keys))
        pair.publish(rng.randint(1, 12))
        assert pair.is_right()
    assert pair.writer.rebuilds == 1 + losses


def test_only_what_changed_is_written(redis_server):
    run = small(nodes=100)
    pair = Pair(run.store, redis_server)
    pair.publish()
    whole = pair.redis.info()["total_net_input_bytes"]
    run.until("2m")
    pair.publish()
    assert pair.redis.info()["total_net_input_bytes"] - whole < whole / 10
    assert "late" in [each["name"] for each in pair.read("pods").items["pods"]]


def test_a_kind_that_was_dropped_is_not_served_and_is_built_again(run, pair):
    pair.redis.delete(pair.keys.of("pods"))
    assert pair.read("pods") is None
    assert pair.read("nodes") is not None
    run.until("2m")
    pair.publish()
    assert pair.is_right()


def test_a_flush_a_kill_and_a_restart(run, pair, redis_server):
    redis_server.flush()
    assert pair.read() is None
    pair.publish()
    assert pair.is_right()
    redis_server.kill()
    run.until("2m")
    with pytest.raises(redis.ConnectionError):
        pair.publish()
    assert pair.read() is None
    redis_server.start()
    pair.publish()
    assert pair.is_right()


def test_a_full_redis_is_left_with_no_half_of_a_copy(redis_server):
    pair = Pair(small().store, redis_server)
    pair.redis.config_set("maxmemory", 1)
    with pytest.raises(redis.ResponseError):
        pair.publish()
    assert (pair.redis.keys(), pair.read()) == ([], None)


def test_it_is_not_served_once_the_log_has_left_it_behind(run, pair, monkeypatch):
    monkeypatch.setattr(reading, "FRESH_MS", 0)
    assert pair.is_right()  # However old, it is the last round.
    run.until("2m")
    assert pair.read() is None


def test_a_writer_that_is_behind_leaves_newer_rows_alone(run, pair, redis_server):
    run.until("2m")
    successor = Pair(run.store, redis_server)
    newest = successor.publish()
    assert pair.writer.publish(pair.redis) == newest
    assert successor.is_right()


def test_a_log_restored_from_a_backup_is_not_answered_from_its_lost_future(run, pair, redis_server):
    backup = SqliteStore(None, writable=True)
    records = [(*each, name) for name in run.store.streams() for each in run.store.read(name, 0)]
    for _, stored, name in sorted(records):
        backup.append(name, stored)
    run.until("2m")
    pair.publish()
    restored = Pair(backup, redis_server)
    assert (restored.keys, restored.read()) == (pair.keys, None)
    restored.publish()
    assert restored.is_right()


def test_two_logs_share_one_redis(pair, redis_server):
    other = Pair(small(nodes=5).store, redis_server)
    assert other.read() is None
    other.publish()
    assert (pair.is_right(), other.is_right()) == (True, True)


def test_get_and_the_api_answer_now_without_folding(pair, redis_server, tmp_path, monkeypatch):
    log = tmp_path / "reckon.db"

    def answers(address, *flags):
        reader = LogReader(str(log), address)
        now = json.loads(reader.reply(Question("log")).body)
        questions = [Question("map", {"at": str(now["round"])})]
        questions += [Question("objects", {"kind": kind}) for kind in ("podgroups", "pending")]
        got = [printed(log, "get", kind, *flags) for kind in ("pods", "queues", "podgroup/g")]
        return now, [reader.reply(each) for each in questions], got

    folded = answers(None)
    with monkeypatch.context() as patched:
        patched.setattr(Replay, "begin", None)
        assert answers(pair.address, "--redis", redis_server.url) == folded
    past = "get", "pods", "--at", "1", "-o", "json"
    assert printed(log, *past, "--redis", redis_server.url) == printed(log, *past)
    redis_server.kill()
    assert answers(pair.address, "--redis", redis_server.url) == folded


def test_a_tenant_is_never_answered_from_rows_that_no_veil_has_covered(pair, tmp_path):
    reader = LogReader(str(tmp_path / "reckon.db"), pair.address)
    everybody = Question("objects", {"kind": "pods"})
    assert json.loads(reader.reply(everybody).body)["total"] == 4
    tenant = replace(everybody, namespaces=frozenset({"elsewhere"}))
    assert json.loads(reader.reply(tenant).body)["total"] == 0


def test_the_password_is_used_and_never_shown(pair, redis_server, monkeypatch, caplog):
    pair.redis.config_set("requirepass", "open-sesame")
    pair.address = Address(redis_server.url.replace("//", "//:wrong-sesame@"))
    assert pair.read() is None
    assert f"Redis at 127.0.0.1:{redis_server.port} fails" in caplog.text
    assert "sesame" not in caplog.text
    monkeypatch.setenv(PASSWORD_VARIABLE, "open-sesame")
    pair.address = Address(redis_server.url)
    assert pair.is_right()


@pytest.mark.parametrize("password", ["12/sesame", "12#sesame", "12?sesame"])
def test_a_password_that_is_not_encoded_is_not_taken_for_an_address(password):
    with pytest.raises(InputError, match="percent-encoded") as refusal:
        Address(f"redis://localhost:{password}@127.0.0.1:1")
    assert "sesame" not in str(refusal.value)


def test_a_writer_starts_from_a_snapshot_and_outlives_pruning(redis_server, monkeypatch):
    monkeypatch.setattr(taking, "FEWEST_EVENTS", 5)
    monkeypatch.setattr(taking, "EVENTS_PER_OBJECT", 0)
    run = small().until("2m")
    pair = Pair(run.store, redis_server)
    pair.writer = Publisher(run.store)
    assert pair.writer.log.state.round > 0
    pair.publish()
    assert pair.is_right()
    assert prune(run.store, Moment(round=run.state.round)).rounds > 0
    pair.publish()
    assert pair.is_right()


def test_it_has_a_federations_clusters_and_their_rows(redis_server):
    pair = Pair(contest(), redis_server)
    pair.publish()

    assert pair.is_right()
    assert [each["role"] for each in pair.read("clusters").items["clusters"]] == [
        "Hub",
        "Member",
        "Member",
    ]
