"""Pinning a node against scale-down, and unpinning it."""

from collections.abc import Callable, Mapping
from functools import partial

from reckon.connectors.applying.gateway import Gateway, Stale
from reckon.connectors.applying.poster import EventPoster
from reckon.connectors.applying.step_writer import Writers
from reckon.connectors.dialects.pins import pinning, unpinning
from reckon.connectors.kinds import NODE
from reckon.connectors.retry import persist
from reckon.events.pins import NodePinned, NodeUnpinned
from reckon.events.settings import Settings

_Change = Callable[[Mapping[str, str]], Mapping[str, str | None]]


async def _annotate(
    change: _Change, gateway: Gateway, _: EventPoster, __: Settings, step: NodePinned | NodeUnpinned
) -> None:
    """The write carries the version that was read, so whose each annotation is cannot change."""

    async def attempt(_: bool) -> None:
        node = await gateway.read(NODE, step.node)
        if node is None:
            raise Stale(f"node {step.node.name} is gone")
        if patch := change(node["metadata"].get("annotations") or {}):
            read_as = {name: node["metadata"][name] for name in ("uid", "resourceVersion")}
            body = {"metadata": read_as | {"annotations": dict(patch)}}
            gateway.mirror.answered(
                NODE, await gateway.client.patch(NODE, "", step.node.name, body)
            )

    await persist(gateway.clock, attempt)


WRITERS: Writers = {
    NodePinned: partial(_annotate, pinning),
    NodeUnpinned: partial(_annotate, unpinning),
}
