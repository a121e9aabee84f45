import io
import json
from contextlib import suppress
from enum import StrEnum
from types import NoneType
from typing import get_args, get_origin

import fastavro
import msgspec
import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st

from reckon.events import avro, avro_reader
from reckon.events.avro_reader import BatchReader, Unusual
from reckon.events.errors import NotALog
from reckon.events.observations import Gone, PodSeen, PriorityClassSeen
from reckon.events.values import Labels, Resources

CODEC = avro.Codec(avro.EVENT_CLASSES)
QUICK = BatchReader(json.loads(CODEC.schema), {cls.__name__: cls for cls in avro.EVENT_CLASSES})
LONGS = st.integers(-(2**63), 2**63 - 1)
TEXTS = st.text(max_size=4)
PLAIN = {
    NoneType: st.none(),
    bool: st.booleans(),
    int: LONGS,
    str: TEXTS,
    Labels: st.dictionaries(TEXTS, TEXTS, max_size=2).map(Labels),
    Resources: st.dictionaries(TEXTS, LONGS, max_size=2).map(Resources),
}


def values(annotation):
    if annotation in PLAIN:
        return PLAIN[annotation]
    if get_origin(annotation) is tuple:
        return st.lists(values(get_args(annotation)[0]), max_size=2).map(tuple)
    if get_args(annotation):
        return st.one_of(map(values, get_args(annotation)))
    if issubclass(annotation, StrEnum):
        return st.sampled_from(annotation)
    return st.builds(annotation, *(values(f.type) for f in msgspec.structs.fields(annotation)))


@pytest.mark.slow
@pytest.mark.parametrize("cls", avro.EVENT_CLASSES)
@settings(max_examples=8, deadline=None, derandomize=True, database=None)
@given(data=st.data())
def test_every_event_comes_back_as_it_went_in(cls, data):
    event = data.draw(values(cls))
    stored = zstandard.decompress(avro.encode([event, event]))
    for events in QUICK.read(stored), CODEC.decode_slowly(stored, CODEC.schema):
        assert [(repr(back), hash(back)) for back in events] == [(repr(event), hash(event))] * 2


def written_with(name, /, **body):
    types = {str: "string", int: "long"}
    fields = [{"name": key, "type": types[type(value)]} for key, value in body.items()]
    records = [{"type": "record", "name": each, "fields": fields} for each in (name, "Other")]
    events = {"name": "events", "type": {"type": "array", "items": records}}
    schema, buffer = {"type": "record", "name": "Batch", "fields": [events]}, io.BytesIO()
    fastavro.schemaless_writer(buffer, schema, {"events": [(name, body)]})
    return zstandard.compress(buffer.getvalue()), json.dumps(schema).encode()


def test_a_field_that_an_older_writer_lacked_takes_its_default():
    old = written_with("PriorityClassSeen", value=5, uid="u", name="high")
    assert avro.decode(*old) == [PriorityClassSeen("u", "high", 5, default=False)]


@pytest.mark.parametrize(
    "newer", [written_with("Gone", uid="u", why="x"), written_with("New", uid="u")]
)
def test_what_a_newer_writer_added_is_never_dropped_in_silence(newer):
    with pytest.raises(NotALog, match="newer Reckon"):
        avro.decode(*newer)


@pytest.mark.parametrize(
    "odd",
    [
        written_with("Gone", uid=1),
        written_with("PriorityClassSeen", uid="u"),
        written_with("Gone", **{"uid_ = print('run'); uid": "u"}),
    ],
)
def test_a_schema_that_fits_no_class_is_refused_and_never_run(odd, capsys):
    with pytest.raises(NotALog):
        avro.decode(*odd)
    assert capsys.readouterr().out == ""


def test_the_short_cut_never_reads_bytes_otherwise_than_fastavro():
    pod = PodSeen("u", "ns", "é" * 40, 2**41, "s", Resources(cpu=-1), Labels(a="b"), gates=("g",))
    whole = zstandard.decompress(avro.encode([pod, Gone("u"), pod]))
    assert QUICK.read(whole) == [pod, Gone("u"), pod]
    for at in range(len(whole)):
        with pytest.raises(Unusual):
            QUICK.read(whole[:at])
        for byte in (0, 1, 2, 4, 0x80):
            altered = whole[:at] + bytes([byte]) + whole[at + 1 :]
            with suppress(Unusual):
                assert QUICK.read(altered) == CODEC.decode_slowly(altered, CODEC.schema)


def test_equal_strings_are_shared_within_a_bound(monkeypatch):
    def uids(*texts):
        events = avro.decode(avro.encode(list(map(Gone, texts))), avro.current_schema())
        return [each.uid for each in events]

    monkeypatch.setattr(avro_reader, "KEPT_STRINGS", 1)
    with avro_reader.STRINGS.all_shared():
        first, _ = uids("one", "two")
        assert uids("one")[0] is first
    assert uids("one")[0] is not first
