"""Faults put into the product on purpose, to show that the simulation would catch them."""

from contextlib import AbstractContextManager
from typing import NamedTuple
from unittest.mock import patch

from reckon.connectors.applying.applier import Applier
from reckon.connectors.applying.binding import Binding
from reckon.connectors.applying.gateway import Gateway
from reckon.engine.federation import recalls
from reckon.events.log import Batch, Reader
from tests.faults.dice import Fault
from tests.faults.federated.outages import Occasion


class Plant(NamedTuple):
    patch: AbstractContextManager
    provoked_by: tuple[Fault | Occasion, ...]  # A search that favours these finds it sooner.
    symptom: str  # A pattern.
    federated: bool = False


def _any_writer_counts(reader, record, own_digest, chain=Reader._chain):
    if record.claim or record.writer == reader.writer:
        return chain(reader, record, own_digest)
    reader.writer, reader.sequence, reader.digest = record.writer, reader.sequence + 1, own_digest
    return Batch(reader.sequence, record.payload, reader._schema)


async def _no_fence(binding, placement, repeat):
    return True


def _uid_alone(gateway, ref, preconditions=Gateway.preconditions):
    return {"uid": preconditions(gateway, ref)["uid"]}


def _forgetful(applier, gateway, cluster, *rest, init=Applier.__init__):
    """It never takes up what an earlier connector left open."""
    init(applier, gateway, cluster, *rest)
    applier._started = max((entry.id for entry in cluster.open), default=applier._started)


def _silence_is_enough(errand, guest):
    return guest.cluster.silent


STRAGGLING = Fault.WRITE_LATE, Fault.WRITE_REFUSED
UNDECIDED = "without a standing decision|past its|which another has|was taken from|nothing for it"
PLANTS = {
    "no-fencing": Plant(
        patch.object(Reader, "_chain", _any_writer_counts),
        (Fault.PAUSE,),
        "acknowledged record was lost|Damaged|without a (standing|durable) decision",
    ),
    "room-freed-early": Plant(patch.object(Binding, "_fence", _no_fence), STRAGGLING, UNDECIDED),
    "no-precondition": Plant(
        patch.object(Gateway, "preconditions", _uid_alone), STRAGGLING, UNDECIDED
    ),
    "no-recovery": Plant(
        patch.object(Applier, "__init__", _forgetful), (Fault.CRASH,), "no progress"
    ),
    "moves-on-silence": Plant(
        patch.object(recalls, "_is_timed_out", _silence_is_enough),
        (Occasion.OUTAGE_IN_RUN,),
        "runs twice",
        federated=True,
    ),
}
