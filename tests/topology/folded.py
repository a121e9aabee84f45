"""Observations straight into a state, for tests that call the engine by itself."""

from reckon.events.observations import Grouping, Listed, Membership, NodeSeen, PodSeen
from reckon.events.values import Labels, Resources
from reckon.projections.state import State
from tests.topology.objects import HOST

LEVELS = "block", "rack", HOST


def host(name, cpu):
    """`name` is `<block>-<rack>-<anything>`."""
    block, rack, _ = name.split("-")
    labels = Labels({"block": block, HOST: name, "rack": rack})
    return NodeSeen(name, name, labels, Resources(cpu=cpu))


def member(name, cpu=1, group="g", role="", **more):
    joined = Membership(Grouping.NAMED, group, role)
    return PodSeen(name, "", name, 0, "reckon", Resources(cpu=cpu), membership=joined, **more)


def fold(*events):
    state = State()
    state.begin(0, None, [("c", event) for event in (Listed(""), *events)])
    return state
