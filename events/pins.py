"""Keeping autoscalers from removing a node on which room is held. To them it looks idle."""

from reckon.events.steps import Step
from reckon.events.values import Ref


class NodePinned(Step, frozen=True):
    """Tell autoscalers to keep the node, unless somebody else has had a say in that."""

    node: Ref


class NodeUnpinned(Step, frozen=True):
    """Take back what we told them, and nothing that somebody else did."""

    node: Ref


PIN_STEPS = NodePinned, NodeUnpinned
