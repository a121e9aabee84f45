"""What holds of the log on every store."""

import pytest

from reckon.events.errors import Damaged, Fenced, LogError
from reckon.events.log import Reader, Writer, clusters
from reckon.events.observations import Gone
from reckon.events.record import seal, unseal
from reckon.log_location import open_log

ON_A_BROKER = pytest.mark.cluster, pytest.mark.xdist_group("cluster")


@pytest.fixture(params=["sqlite", pytest.param("kafka", marks=ON_A_BROKER)])
def store(request, tmp_path):
    on_kafka = request.param == "kafka"
    location = request.getfixturevalue("broker").new_log() if on_kafka else tmp_path / "log.db"
    with open_log(str(location), writable=True) as opened:
        yield opened


def stored(store, stream="s"):
    return [record for _, record in store.read(stream, 0)]


def uids(reader):
    return [event.uid for batch in reader.read() for event in batch.events()]


def write(store, *names, stream="s"):
    writer = Writer(store, stream)
    for name in names:
        writer.append([Gone(name)])
    return writer


def test_a_reader_follows_its_own_stream_in_order(store):
    names = [str(n) for n in range(200)]
    writer, reader = write(store, *names), Reader(store, "s")
    write(store, "elsewhere", stream="observed.east")
    assert uids(reader) == names
    writer.append([Gone("later")])
    assert uids(reader) == ["later"]
    assert clusters(store) == ["east"]


def test_trimming_drops_what_came_before_in_one_stream_and_keeps_the_offsets(store):
    offsets = [store.append(stream, b"%d" % n) for n in range(5) for stream in ("s", "other")][::2]
    for _ in range(2):
        store.trim("s", offsets[3])
        assert list(store.read("s", 0)) == [(offsets[3], b"3"), (offsets[4], b"4")]
    store.trim("s", offsets[1])
    assert store.append("s", b"5") > offsets[4]
    assert stored(store) == [b"3", b"4", b"5"]
    assert len(stored(store, "other")) == 5


def test_a_reader_goes_on_from_a_position_and_still_knows_who_was_deposed(store):
    old, _ = write(store, "a"), write(store, "b")
    (reader := Reader(store, "s")).skip_to_end()
    with pytest.raises(Fenced):
        old.append([Gone("too late")])
    write(store, "c")
    store.trim("s", reader.position.offset)
    assert uids(Reader(store, "s", reader.position)) == ["c"]


def test_a_reader_stops_where_it_is_told_and_goes_on_from_there(store):
    write(store, "a", "b", "c")
    reader = Reader(store, "s")
    assert [batch.sequence for batch in reader.read(until=3)] == [2, 3]
    assert uids(reader) == ["c"]


def test_the_latest_claim_wins_and_the_deposed_writer_learns_it(store):
    old = write(store, "a")
    new = write(store, "b")
    with pytest.raises(Fenced):
        old.append([Gone("stale")])
    new.append([Gone("c")])
    assert uids(Reader(store, "s")) == ["a", "b", "c"]


def test_repeated_records_and_claims_count_once(store):
    write(store, "a")
    first_claim, _ = stored(store)
    new = write(store, "b")
    store.append("s", stored(store)[-1])
    store.append("s", first_claim)
    new.append([Gone("c")])
    assert uids(Reader(store, "s")) == ["a", "b", "c"]


def test_after_an_append_of_unknown_outcome_the_writer_must_claim_again(store, monkeypatch):
    writer, append = write(store), store.append

    def lose_the_answer(stream, record):
        append(stream, record)
        raise LogError("timed out")

    monkeypatch.setattr(store, "append", lose_the_answer)
    with pytest.raises(LogError, match="timed out"):
        writer.append([Gone("landed")])
    monkeypatch.undo()
    with pytest.raises(Fenced):
        writer.append([Gone("never")])
    write(store, "next")
    assert uids(Reader(store, "s")) == ["landed", "next"]


def test_every_changed_byte_of_a_record_stops_the_reader_at_that_record(store):
    write(store, "a")
    claim, record = stored(store)
    for index in range(len(record)):
        changed = record[:index] + bytes([record[index] ^ 1]) + record[index + 1 :]
        with pytest.raises(Damaged, match="stream s, record 2 "):
            uids(Reader(Edited([claim, changed]), "s"))
    store.append("s", changed)
    with pytest.raises(Damaged, match="stream s, record 3 "):
        uids(Reader(store, "s"))


class Edited:
    """A store whose records have been tampered with."""

    def __init__(self, records):
        self.records = records

    def read(self, stream, after):
        return list(enumerate(self.records, 1))[after:] if stream == "s" else []


@pytest.mark.parametrize("lost", [0, 1, 2, 3])
def test_a_missing_record_is_never_skipped(store, lost):
    write(store, "a", "b")
    write(store, "c")
    records = stored(store)
    del records[lost]
    with pytest.raises(Damaged, match="missing"):
        uids(Reader(Edited(records), "s"))


def test_a_record_rewritten_with_a_good_checksum_breaks_the_chain(store):
    write(store, "a", "b")
    claim, first, second = stored(store)
    forged = seal(unseal(first)._replace(payload=unseal(second).payload))
    with pytest.raises(Damaged, match=r"record 3 .* altered"):
        uids(Reader(Edited([claim, forged, second]), "s"))


def test_a_record_that_cannot_be_read_back_is_not_acknowledged(store, monkeypatch):
    writer = write(store, "a")
    monkeypatch.setattr(store, "append", lambda stream, record: 2)
    with pytest.raises(Damaged, match="has lost records"):
        writer.append([Gone("dropped")])


def test_a_store_that_stays_open_sees_what_another_has_trimmed(store):
    store.append("s", b"a")
    with open_log(str(store), writable=False) as lasting:
        assert stored(lasting) == [b"a"]
        offsets = [store.append("s", each) for each in (b"b", b"c")]
        store.trim("s", offsets[1])
        assert stored(lasting) == [b"c"]
