"""What holds of every adapter. Each brings a sample, in `samples/`."""

import asyncio
from copy import deepcopy

import msgspec
import pytest

from reckon.audit.verification import verify
from reckon.connectors.jobs import names
from reckon.connectors.jobs.catalog import ADAPTERS
from reckon.connectors.jobs.census import Census
from reckon.connectors.kinds import NAMESPACE
from reckon.connectors.manifests import Document
from reckon.connectors.simulated.world import World
from reckon.events.avro import encode
from reckon.events.jobs import JobSeen
from reckon.events.sqlite import SqliteStore
from reckon.replay import Replay
from tests.jobs import objects
from tests.jobs.contract import SETTINGS, Story, alongside, queues, serve
from tests.jobs.samples import SECRET, sample_of
from tests.scenario import meta

each_adapter = pytest.mark.parametrize("adapter", ADAPTERS, ids=lambda each: each.kind.name)


def world_of(*bodies):
    return World([Document.of(body) for body in bodies], SETTINGS)


def others():
    found = (other for adapter in ADAPTERS for other in sample_of(adapter).others)
    return {(each["kind"], each["metadata"]["name"]): each for each in found}.values()


def told(tell, adapters, crashing=False):
    """Each kind's story, all at once. Returns the log, which has been verified."""
    world, store, over = world_of(*queues(), *others()), SqliteStore(None, writable=True), []
    client, clock = world.client, world.clock

    async def stories():
        each = (Story(client, clock, adapter, f"j{n}") for n, adapter in enumerate(adapters))
        over.extend(await asyncio.gather(*map(tell, each, adapters)))

    world.run(lambda: alongside(serve(client, clock, store, crashing), stories()))
    assert len(over) == len(adapters)
    assert verify(store).problem == ""
    return store


@each_adapter
def test_it_is_held_started_restored_and_finished_and_its_templates_stay_out_of_the_log(adapter):
    store = told(lambda story, _: story.tell(), [adapter])
    logged = [event for _, event in Replay(store).unread()]
    assert any(isinstance(event, JobSeen) for event in logged)
    assert SECRET.encode() not in msgspec.json.encode(logged)


# The writes are the same for all kinds, but for these abilities.
_WAYS = {
    (a.starts_in_two_writes, a.locked_while_active, a.locking_status): a for a in reversed(ADAPTERS)
}


@pytest.mark.parametrize("adapter", _WAYS.values(), ids=lambda each: each.kind.name)
def test_a_crash_after_every_write_leaves_it_no_worse(adapter):
    told(lambda story, _: story.tell(), [adapter], crashing=True)


def test_issue_14811_quota_returns_though_the_job_never_says_that_it_has_stopped():
    async def tell(story, _):
        await story.is_held_and_mirrored()
        await story.starts_on_its_flavor()
        await story.activate(False)
        await story.until(
            "it is back", lambda: "QuotaReserved" not in objects.holding(story.workload)
        )

    told(tell, ADAPTERS)


def test_a_job_that_fails_finishes_its_workload_as_failed():
    async def tell(story, adapter):
        await story.is_held_and_mirrored()
        await story.starts_on_its_flavor()
        await story.finishes(sample_of(adapter).failed, "Failed")

    told(tell, [adapter for adapter in ADAPTERS if sample_of(adapter).failed])


@each_adapter
def test_only_with_a_queue_label_is_it_suspended_at_creation(adapter):
    sample = sample_of(adapter)
    labelled = meta(sample.job, name="queued", labels={names.QUEUE: "lq"})
    stored = world_of(*sample.others, sample.job, labelled).objects()
    jobs = (each for each in stored if each["kind"] == adapter.kind.name)
    assert {job["metadata"]["name"]: adapter.is_suspended(job) for job in jobs} == {
        "j": False,
        "queued": True,
    }


def judged(adapter, job):
    census = Census(SETTINGS)
    list(census.take(NAMESPACE, {"metadata": {"name": "default"}}))
    return dict(census.take(adapter.kind, meta(job, uid="1", namespace="default")))["1"]


@each_adapter
def test_without_a_queue_label_it_stays_out_of_the_log(adapter):
    assert judged(adapter, sample_of(adapter).job) is None


def mangled(value):
    """Copies, each with one part replaced by something of another type."""
    parts = value.items() if isinstance(value, dict) else enumerate(value)
    for key, part in parts:
        inner = mangled(part) if isinstance(part, dict | list) else ()
        for wrong in (None, "?", -1, 2**70, [1], *inner):
            copy = deepcopy(value)
            copy[key] = wrong
            yield copy


@each_adapter
def test_whatever_its_spec_or_status_holds_reading_it_harms_no_other_job(adapter):
    sample = sample_of(adapter)
    job = meta(sample.job, labels={names.QUEUE: "lq"})
    parts = mangled({"spec": job["spec"], "status": sample.running | (sample.succeeded or {})})
    seen = [judged(adapter, job | each) for each in parts]
    assert any(each.problem for each in seen)
    assert encode(seen)
