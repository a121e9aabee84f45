"""The pods of a gang are stored as differences, and come back as they were."""

import pytest
from msgspec.structs import replace

from reckon.events.avro import Codec
from reckon.events.observations import PodPhase, PodSeen
from reckon.events.values import Labels, Owner, Resources
from reckon.snapshots.sections import STATE_CODEC
from reckon.snapshots.siblings import Sibling

JOB = Owner("batch/v1", "Job", "train", "j")
FIRST = PodSeen(
    "0", "ns", "a", 1, "reckon", Resources(cpu=1), Labels(app="x", n="0"), controller=JOB
)
STRANGER = replace(FIRST, uid="s", namespace="other", controller=None)


@pytest.mark.parametrize(
    ("differences", "short"),
    [
        ({"name": "b", "node": "n", "created_ms": 2, "bound_ms": 3}, True),
        ({"labels": Labels(app="x", n="1")}, True),
        ({"labels": Labels(app="x")}, False),
        ({"labels": Labels(app="x", more="", n="0")}, False),
        ({"phase": PodPhase.RUNNING}, False),
        ({"requests": Resources(cpu=2)}, False),
    ],
)
def test_a_pod_comes_back_whether_or_not_it_is_like_the_first(differences, short):
    pods = [FIRST, STRANGER, replace(FIRST, uid="1", **differences)]
    stored = STATE_CODEC.encode(pods), STATE_CODEC.schema
    assert repr(STATE_CODEC.decode(*stored)) == repr(pods)
    assert isinstance(Codec.decode(STATE_CODEC, *stored)[-1], Sibling) == short
