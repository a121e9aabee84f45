"""Cards and shares of them, as HAMi's device plugin and its users write them."""

from collections.abc import Iterable

from reckon.connectors.client import Json
from reckon.connectors.dialects import vgpu
from reckon.connectors.dialects.spelling import present
from reckon.events.vgpu import MIG_MODE, SHARED_MODE, Card, CardAsk, VgpuPart


def card_notes(cards: Iterable[Card]) -> Json:
    entries = (
        f"{c.uuid},{c.slots},{c.memory},{c.model},{c.healthy},{MIG_MODE if c.mig else SHARED_MODE}:"
        for c in cards
    )
    return present(**{vgpu.REGISTER: "".join(entries)})


def asked(ask: CardAsk) -> dict[str, int]:
    amounts = present(number=ask.count, memory=ask.memory, cores=ask.cores)
    if ask.memory_percent is not None:
        amounts["memory-percentage"] = ask.memory_percent
    return {vgpu.PREFIX + name: amount for name, amount in amounts.items()}


def share_notes(part: VgpuPart) -> Json:
    choice = part.choice
    notes = {
        vgpu.ASSIGNED: "".join(
            f"{each.uuid},NVIDIA,{each.memory},{each.cores}:" for each in part.shares
        ),
        vgpu.USE_UUIDS: ",".join(choice.uuids),
        vgpu.NO_UUIDS: ",".join(choice.not_uuids),
        vgpu.USE_MODELS: ",".join(choice.models),
        vgpu.NO_MODELS: ",".join(choice.not_models),
    }
    return present(**notes)
