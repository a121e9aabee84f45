"""A placement's vGPU cards. No claim is written for them: they go to the pod with its bind."""

from reckon.connectors.applying.gateway import Stale
from reckon.connectors.dialects import vgpu
from reckon.events.decisions import Placement
from reckon.events.devices import Allocation, ClaimGrant
from reckon.events.observations import NodeSeen
from reckon.events.vgpu import is_vgpu_claim


def real_claims(placement: Placement) -> list[ClaimGrant]:
    return [grant for grant in placement.claims if not is_vgpu_claim(grant.name)]


def handshake(placement: Placement, now_ms: int) -> dict[str, str]:
    """The annotations of the Binding, which the API server puts on the pod as it binds it."""
    cards = _cards(placement)
    return vgpu.handshake(cards, placement.node, now_ms) if cards.devices else {}


def check_cards(node: NodeSeen, placement: Placement) -> None:
    """Raises `Stale`."""
    usable = {card.uuid for card in node.cards if card.healthy and not card.mig}
    for given in _cards(placement).devices:
        if given.device not in usable:
            raise Stale(f"card {given.device} of node {node.name} can no longer be used")


def _cards(placement: Placement) -> Allocation:
    found = (grant.allocation for grant in placement.claims if is_vgpu_claim(grant.name))
    return next(found, Allocation())
