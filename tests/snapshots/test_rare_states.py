"""States that need events in an order which the simulated cluster does not produce."""

import pytest
from msgspec.structs import replace

from reckon.events.devices import ClaimSeen, ClaimSpec, DeviceClassSeen, SliceSeen
from reckon.events.observations import (
    Gone,
    GroupSeen,
    Minimum,
    NamespaceSeen,
    NodeSeen,
    PriorityClassSeen,
)
from reckon.events.queues import ShareQueueSeen
from reckon.events.values import Labels, Resources
from reckon.events.vgpu import Card
from reckon.projections.snapshots import keep, restore
from reckon.projections.state import State
from tests.snapshots.exactness import differences, stored_and_restored

NODE = NodeSeen("old", "name", Labels(), Resources({"cpu": 1_000, "example.com/rare": 1}))
NAMED = [
    NODE,
    NamespaceSeen("old", "name", Labels()),
    PriorityClassSeen("old", "name", 5),
    GroupSeen("old", "default", "name", 0, Minimum(2)),
    ShareQueueSeen("old", "name"),
    DeviceClassSeen("old", "name"),
    SliceSeen("old", "name", "driver", "pool"),
    ClaimSeen("old", "default", "name", ClaimSpec(())),
]


def folded(*events, clusters=("default",)):
    state = State()
    for event in events:
        state.begin(0, None, [(cluster, event) for cluster in clusters])
    return state


def restored_differences(state):
    return list(differences(state, stored_and_restored(state)))


@pytest.mark.parametrize("old", NAMED, ids=lambda seen: type(seen).__name__)
def test_an_object_whose_name_was_taken_before_it_was_seen_to_go(old):
    new = replace(old, uid="new")
    for events in (old, new), (old, new, Gone("new")), (old, new, old), (old, new, Gone("old")):
        assert restored_differences(folded(*events)) == []


def test_a_cluster_that_has_lost_its_last_node_with_some_resource():
    assert restored_differences(folded(NODE, Gone("old"))) == []


def test_a_node_that_had_cards_once():
    with_cards = replace(NODE, cards=(Card("GPU-0", slots=4, memory=16_000, model="T4"),))
    assert restored_differences(folded(with_cards, NODE)) == []


def test_several_clusters_or_only_one_of_them():
    state = folded(*NAMED[:1], clusters=("east", "west"))
    assert restored_differences(state) == []
    assert list(restore(keep(state), only="west").clusters) == ["west"]


def test_state_that_no_snapshot_keeps_is_noticed():
    state = folded(NODE)
    state.cluster("default").reserved["cpu"] = 1
    assert restored_differences(state) == [
        "state.clusters['default'].reserved: only one has {'cpu'}"
    ]
