"""What is particular to the log on Kafka. The contract runs on it too."""

import logging
import os
import signal
from contextlib import suppress

import pytest
from kafka import KafkaAdminClient, KafkaConsumer, TopicPartition
from kafka.admin import (
    ACL,
    ACLOperation,
    ACLPermissionType,
    ACLResourcePatternType,
    ConfigResource,
    ResourcePattern,
    ResourceType,
)

from reckon.doctor import log as doctor
from reckon.events.errors import Damaged, Denied, LogError, NotALog, Unavailable
from reckon.events.kafka.store import KafkaStore
from reckon.events.kafka.topics import REQUIRED
from tests.lab import eventually
from tests.lab.kafka import GUEST, USER

pytestmark = [pytest.mark.cluster, pytest.mark.xdist_group("cluster")]


@pytest.fixture(scope="module")
def admin(broker):
    with KafkaAdminClient(bootstrap_servers=broker.address) as client:
        yield client


@pytest.fixture
def store(broker):
    with KafkaStore(broker.new_log(), writable=True) as opened:
        yield opened


def examined(url):
    return doctor.examine(url, lambda: KafkaStore(url, writable=False))


def topics_of(admin, url):
    return [name for name in admin.list_topics() if name.startswith(url.rpartition("/")[2])]


def test_only_an_append_creates_a_topic_and_it_keeps_everything(broker, admin, store):
    with pytest.raises(NotALog, match="there is no log at kafka://"):
        KafkaStore(str(store), writable=False)
    assert (list(store.read("decided", 0)), store.streams()) == ([], [])
    assert topics_of(admin, str(store)) == []

    store.append("decided", b"a")
    with KafkaStore(str(store), writable=False) as reader:
        assert list(reader.read("absent", 0)) == []
        with pytest.raises(LogError, match="only for reading"):
            reader.append("absent", b"a")
    [topic] = topics_of(admin, str(store))
    found = admin.describe_configs([ConfigResource("TOPIC", topic)])["topic"][topic]
    safe = {"retention.ms": "-1", "retention.bytes": "-1", "flush.messages": "1"}
    assert {name: found[name]["value"] for name in safe} == safe

    consumer = KafkaConsumer(bootstrap_servers=broker.address, auto_offset_reset="earliest")
    consumer.assign([TopicPartition(topic, 0)])
    assert (next(consumer).value, consumer.partitions_for_topic(topic)) == (b"a", {0})
    consumer.close()


@pytest.mark.parametrize(
    ("partitions", "setting", "cause"),
    [
        (1, {"retention.ms": "604800000"}, "retention.ms is 604800000 and must be -1"),
        (1, {"retention.bytes": "1000000"}, "retention.bytes is 1000000"),
        (1, {"cleanup.policy": "compact"}, "cleanup.policy is compact"),
        (1, {"unclean.leader.election.enable": "true"}, "unclean"),
        (2, {}, "2 partitions"),
    ],
)
def test_a_topic_that_could_lose_history_is_refused(broker, admin, partitions, setting, cause):
    url = broker.new_log()
    wanted = {"num_partitions": partitions, "configs": REQUIRED | setting}
    admin.create_topics({f"{url.rpartition('/')[2]}.decided": wanted}, wait_for_metadata=True)
    with pytest.raises(NotALog, match=cause):
        KafkaStore(url, writable=True)
    finding = examined(url)
    assert (finding.verdict, cause in finding.message) == ("fail", True)


def test_a_topic_made_beforehand_is_an_empty_log_and_its_size_limit_is_named(broker, admin):
    url = broker.new_log()
    wanted = {"num_partitions": 1, "configs": REQUIRED}
    admin.create_topics({f"{url.rpartition('/')[2]}.s": wanted}, wait_for_metadata=True)
    with KafkaStore(url, writable=True) as store:
        assert store.streams() == []
        with pytest.raises(LogError, match=r"MessageSizeTooLarge.* 2000000 bytes"):
            store.append("s", bytes(2_000_000))


def test_records_larger_than_a_page_and_than_kafkas_default_limit_come_back_whole(store):
    records = [os.urandom(size) for size in (700_000, 700_000, 20_000_000, 1)]
    offsets = [store.append("s", each) for each in records]
    with KafkaStore(str(store), writable=False) as reader:
        assert list(reader.read("s", 0)) == list(zip(offsets, records, strict=True))


def test_an_offset_that_is_out_of_range_is_never_skipped(admin, store):
    offsets = [store.append("s", each) for each in (b"a", b"b", b"c")]
    store.trim("s", offsets[2])
    assert list(store.read("s", 0)) == list(store.read("s", offsets[1])) == [(offsets[2], b"c")]
    with KafkaStore(str(store), writable=False) as reader:
        with pytest.raises(Damaged, match="pruned or deleted"):
            next(reader.read("s", offsets[0]))
        with pytest.raises(Damaged, match="cut short"):
            next(reader.read("s", offsets[2] + 1))
        admin.delete_records({TopicPartition(store.location.topic("s"), 0): 3})
        with pytest.raises(Damaged, match="all been deleted"):
            next(reader.read("s", 0))


def test_a_writer_reads_what_another_put_between_its_own_records(store):
    store.append("s", b"a")
    with KafkaStore(str(store), writable=True) as other:
        other.append("s", b"b")
        store.append("s", b"c")
        other.append("s", b"d")
        assert store.streams() == ["s"]
        other.append("t", b"e")
    assert [record for _, record in store.read("s", 0)] == [b"a", b"b", b"c", b"d"]
    eventually(lambda: store.streams() == ["s", "t"])


def test_a_broker_that_hangs_makes_the_log_unavailable_until_it_answers(broker):
    patience_s = 60
    with KafkaStore(broker.new_log(), writable=True, patience_s=lambda: patience_s) as store:
        store.append("s", b"a")
        patience_s = 0.2
        os.kill(broker.process.pid, signal.SIGSTOP)
        try:
            with pytest.raises(Unavailable, match="does not answer"):
                store.append("s", b"unknown")
        finally:
            os.kill(broker.process.pid, signal.SIGCONT)
        patience_s = 60
        offset = store.append("s", b"b")
        assert (offset, b"b") in store.read("s", 0)


@pytest.fixture
def enter(broker, monkeypatch, caplog):
    """Write and read through another listener, with these variables."""

    def attempt(address, **variables):
        for name, value in variables.items():
            monkeypatch.setenv(f"RECKON_KAFKA_{name}", str(value))
        with KafkaStore(f"kafka://{address}/secured", writable=True) as store:
            offset = store.append("s", b"a")
        with KafkaStore(str(store), writable=False) as store:
            return list(store.read("s", offset - 1)) == [(offset, b"a")]

    caplog.set_level(logging.DEBUG)
    yield attempt
    assert not [each for each in caplog.get_records("call") if broker.password in each.getMessage()]


@pytest.mark.parametrize("mechanism", ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"])
def test_sasl_over_tls(broker, enter, tmp_path, mechanism):
    secret = tmp_path / "password"
    secret.write_text(f"{broker.password}x\n")
    account = {"USERNAME": USER, "PASSWORD_FILE": secret, "SASL_MECHANISM": mechanism}
    with pytest.raises(LogError, match=r"Authentication failed|user name and password") as refused:
        enter(broker.sasl_address, CA_FILE=broker.certificate, **account)
    assert broker.password not in str(refused.value)
    secret.write_text(f"{broker.password}\n")
    assert enter(broker.sasl_address)


def test_tls_checks_the_broker_and_shows_a_client_certificate(broker, enter):
    with pytest.raises(LogError, match="CERTIFICATE_VERIFY_FAILED"):
        enter(broker.tls_address, CERT_FILE=broker.certificate, KEY_FILE=broker.key)
    assert enter(broker.tls_address, CA_FILE=broker.certificate)


def test_a_listener_of_another_protocol_is_suspected(broker, enter):
    with pytest.raises(Unavailable, match="does that listener speak PLAINTEXT"):
        enter(broker.bare_sasl_address)
    with pytest.raises(Unavailable, match="does that listener speak SSL"):
        enter(broker.address, CA_FILE=broker.certificate)


def test_each_right_that_is_missing_is_named_and_reading_needs_only_read(
    broker, admin, store, monkeypatch
):
    offsets = [store.append("s", each) for each in (b"a", b"b")]
    prefix = store.location.topic("")
    url = str(store).replace(broker.address, broker.bare_sasl_address)
    account = {"USERNAME": GUEST, "PASSWORD": broker.password, "SASL_MECHANISM": "PLAIN"}
    for name, value in (account | {"SECURITY_PROTOCOL": "SASL_PLAINTEXT"}).items():
        monkeypatch.setenv(f"RECKON_KAFKA_{name}", value)

    def needs(right, operation, act, writable=True):
        def attempt():
            with KafkaStore(url, writable=writable) as guest:
                return [act(guest)]

        with pytest.raises(Denied, match=f"needs {right} on the topics {prefix}"):
            attempt()
        topics = ResourcePattern(ResourceType.TOPIC, prefix, ACLResourcePatternType.PREFIXED)
        admin.create_acls([ACL(f"User:{GUEST}", "*", operation, ACLPermissionType.ALLOW, topics)])

        def granted():  # The broker hears of it a moment later.
            with suppress(Denied):
                return attempt()

        return eventually(granted)[0]

    def read(guest):
        return list(guest.read("absent", 0)) + list(guest.read("s", offsets[0]))

    assert examined(url).verdict == "fail"
    assert needs("Read", ACLOperation.READ, read, writable=False) == [(offsets[1], b"b")]
    needs("DescribeConfigs", ACLOperation.DESCRIBE_CONFIGS, str)
    needs("Write", ACLOperation.WRITE, lambda guest: guest.append("s", b"c"))
    needs("Create", ACLOperation.CREATE, lambda guest: guest.append("t", b"d"))
    needs("Delete", ACLOperation.DELETE, lambda guest: guest.trim("s", offsets[1]))
    assert examined(url).verdict == "ok"


def test_a_log_is_the_same_by_any_of_its_addresses(broker, store):
    with KafkaStore(str(store).replace("127.0.0.1", "localhost"), writable=True) as same:
        assert same.identity == store.identity
    with KafkaStore(broker.new_log(), writable=True) as other:
        assert other.identity != store.identity
