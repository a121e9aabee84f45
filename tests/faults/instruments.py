"""Patches that watch a run, make it repeatable, or make it cheaper. None changes a decision."""

import gc
import logging
from contextlib import ExitStack
from functools import cache
from types import SimpleNamespace
from unittest.mock import patch

import msgspec

from reckon import apart, connector
from reckon.connectors import kinds
from reckon.events import avro, log
from reckon.events.record import checksum
from reckon.replay import Replay
from reckon.snapshots import taking
from tests.faults.dice import Moment

UNABRIDGED = 0.1  # The share of runs that take no short cut.
IN_STORIES = {
    *(kinds.NODE, kinds.POD, kinds.NAMESPACE, kinds.PRIORITY_CLASS, kinds.JOB),
    *(kinds.DEPLOYMENT, kinds.REPLICA_SET, kinds.POD_GROUP, kinds.QUEUE, kinds.VOLCANO_JOB),
    *(kinds.DEVICE_CLASS, kinds.RESOURCE_SLICE),
    *(kinds.RESOURCE_CLAIM, kinds.RESOURCE_CLAIM_TEMPLATE),
    *(kinds.CLUSTER_QUEUE, kinds.LOCAL_QUEUE, kinds.RESOURCE_FLAVOR),
    *(kinds.WORKLOAD, kinds.WORKLOAD_PRIORITY_CLASS),
}


def instruments(dice, acknowledge, in_stories):
    """`acknowledge` is told of each record that a writer has vouched for."""
    patches = [
        *_watching(dice, acknowledge),
        (log, "secrets", SimpleNamespace(token_bytes=dice.randbytes)),
        (taking, "FEWEST_EVENTS", dice.choice([100, 200, 4_000])),
        (apart, "SHORTEST_PAUSE_MS", apart.LONGEST_PAUSE_MS),  # See `Machine.sleep`.
        (logging.Logger, "isEnabledFor", lambda *_: False),
        (avro, "decode", cache(avro.decode)),
        *(() if dice.random() < UNABRIDGED else _short_cuts(in_stories)),
    ]
    stack = ExitStack()
    for owner, name, value in patches:
        stack.enter_context(patch.object(owner, name, value))
    gc.disable()
    stack.callback(gc.enable)
    return stack


def _watching(dice, acknowledge):
    append, restore, seal, sealed = log.Writer.append, Replay._restore, log.seal, []

    def sealing(record):
        sealed[:] = [seal(record)]
        return sealed[0]

    def appending(writer, events):
        append(writer, events)
        acknowledge(checksum(sealed[0]), type(events[0]).__name__)

    def restoring(replay, snapshot):
        reader = restore(replay, snapshot)
        dice.fired[Moment.RECOVERY_FROM_SNAPSHOT] += 1
        return reader

    return (
        (log, "seal", sealing),
        (log.Writer, "append", appending),
        (Replay, "_restore", restoring),
    )


def _short_cuts(in_stories):
    """Events skip Avro, and the kinds that no story has are not watched."""
    batches = {}

    def encode(events):
        payload = msgspec.json.encode([(type(each).__name__, each) for each in events])
        batches[payload] = tuple(events)
        return payload

    watched = [each for each in connector.DIALECTS if each.kind in in_stories]
    return (
        (avro, "encode", encode),
        (avro, "decode", lambda payload, _: list(batches[payload])),
        (connector, "DIALECTS", watched),
    )
