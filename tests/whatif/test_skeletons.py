"""A skeleton normalizes back to the event that it was made from."""

from contextlib import suppress
from typing import get_args, get_type_hints

import msgspec
import pytest
from msgspec.structs import replace

from reckon.connectors.dialects.catalog import BY_KIND_KEY, DIALECTS
from reckon.connectors.input_error import InputError
from reckon.connectors.jobs.catalog import BY_KEY
from reckon.connectors.jobs.reading import read_job
from reckon.connectors.kinds import kind_key
from reckon.connectors.manifests import read_documents
from reckon.connectors.simulated.world import World
from reckon.connectors.skeletons.catalog import SKELETONS, WITHOUT_SKELETON, skeleton
from reckon.connectors.skeletons.kin import Kin
from reckon.connectors.skeletons.templates import UNSUPPORTED_GATE
from reckon.events.observations import Seen
from reckon.events.values import Value
from reckon.events.volumes import StorageDenialSeen
from reckon.whatif.fork import frames
from tests.properties.playing import seeds
from tests.whatif import samples
from tests.whatif.records import random_story

# The fields that no sample needs to set.
EXEMPT = {
    # No dialect writes these: the engine does, in its decisions.
    "Alternative": {"percentages", "spread"},
    "Assignment": {"topology"},
    "TopologyRequest": {"tree"},
    # Only other operators' jobs have them, and those have no skeleton.
    "JobSeen": {"late", "problem"},
    "JobStatus": {"restarts"},
    "Tally": {"role", "suspended"},
    # The words of a fault cannot be brought back.
    **{name: {"unsupported"} for name in ("GroupSeen", "PodSeen", "PodSet")},
    **{
        name: {"problem"}
        for name in (
            "BatchJobSeen",
            "CohortSeen",
            "HyperNodeSeen",
            "MemberSeen",
            "QuotaQueueSeen",
            "ShareQueueSeen",
        )
    },
}


def normalized(body):
    key = kind_key(body["apiVersion"], body["kind"])
    body = msgspec.json.decode(msgspec.json.encode(body))
    return read_job(BY_KEY[key], body, None) if key in BY_KEY else BY_KIND_KEY[key].normalize(body)


def comes_back(seen, kin):
    again = normalized(skeleton(seen, kin))
    return (
        replace(again, digest=seen.digest)
        if hasattr(seen, "digest") and hasattr(seen, "backoff")
        else again
    )


@pytest.mark.parametrize("seen", samples.SAMPLES, ids=lambda seen: type(seen).__name__)
def test_a_skeleton_is_read_back_as_its_event(seen):
    assert comes_back(seen, Kin()) == seen


def test_every_watched_kind_has_a_skeleton_and_a_sample():
    watched = {StorageDenialSeen, *(dialect.event for dialect in DIALECTS)}
    assert watched == set(get_args(Seen)) == {*SKELETONS, *WITHOUT_SKELETON}
    assert {type(each) for each in samples.SAMPLES} == set(SKELETONS)


def test_every_field_is_set_in_some_sample():
    declared = {
        (cls.__name__, field)
        for cls in _classes(SKELETONS, set())
        for field in cls.__struct_fields__
    }
    exempt = {(name, field) for name, fields in EXEMPT.items() for field in fields}
    assert declared - set(_set_fields(tuple(samples.SAMPLES))) == exempt


def _classes(hints, found):
    for hint in hints:
        if isinstance(hint, type) and issubclass(hint, Value) and hint not in found:
            found.add(hint)
            fields = set(hint.__struct_fields__) - EXEMPT.get(hint.__name__, set())
            _classes([get_type_hints(hint)[name] for name in fields], found)
        _classes(get_args(hint), found)
    return found


def _set_fields(value):
    if isinstance(value, tuple):
        for each in value:
            yield from _set_fields(each)
    elif isinstance(value, Value):
        for field in msgspec.structs.fields(value):
            if (inner := getattr(value, field.name)) != field.default:
                yield type(value).__name__, field.name
                yield from _set_fields(inner)


def test_what_was_held_back_stays_held_back():
    pod = comes_back(replace(samples.POD, unsupported=("something new",)), Kin())
    group, queue = samples.OF_VOLCANO[:2]
    assert pod.gates == (UNSUPPORTED_GATE,)
    assert comes_back(replace(group, unsupported=("a fault",)), Kin()).unsupported
    assert comes_back(replace(queue, problem="It has a fault."), Kin()).problem


@pytest.mark.slow
@pytest.mark.parametrize("seed", seeds(3))
def test_every_event_of_a_random_story_comes_back(seed):
    store, _ = random_story(2 * seed + 1)
    events = [
        e
        for f in frames(store, ["default"], {})
        for e in f["default"].observations
        if isinstance(e, Seen)
    ]
    assert len(events) > 20
    for seen in events:
        assert comes_back(seen, Kin()) == seen


@pytest.mark.slow
def test_the_peers_examples_come_back(shared):
    events = []
    for path in sorted((shared / "examples").rglob("*.yaml")):
        with suppress(InputError):
            for body in World(read_documents([str(path)]), webhooks=False).objects():
                if dialect := BY_KIND_KEY.get(kind_key(body["apiVersion"], body["kind"])):
                    events += filter(None, [dialect.normalize(body)])
    whole = [
        seen
        for seen in dict.fromkeys(events)
        if skeleton(seen, Kin())
        and not (getattr(seen, "problem", "") or getattr(seen, "unsupported", ""))
    ]
    assert len(whole) > 100
    for seen in whole:
        assert comes_back(seen, Kin()) == seen
