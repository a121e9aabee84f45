"""vGPU in DRA's terms, so that one allocator, one eviction planner and one audit serve both.

A node's cards are a slice of shareable devices. A pod has one claim, which has the pod's own UID
and a request for each container. None of these objects is in the cluster or in the log.
"""

import json
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache

from msgspec.structs import replace

from reckon.events.devices import (
    AllocatedDevice,
    Allocation,
    Alternative,
    Amount,
    Attribute,
    AttributeType,
    Capacity,
    ClaimSeen,
    ClaimSpec,
    Consumer,
    Device,
    DeviceClassSeen,
    DeviceRequest,
    Reach,
    SliceSeen,
    only_node,
)
from reckon.events.observations import NodeSeen, PodSeen
from reckon.events.values import Taint
from reckon.events.vgpu import (
    ALL_CORES,
    CORES,
    MEMORY,
    VGPU,
    Card,
    CardAsk,
    CardChoice,
    vgpu_claim_name,
)
from reckon.projections.devices.needs import Need

CARDS = DeviceClassSeen(uid=VGPU, name=VGPU)

_SLOTS = "slots"
# A container with all of a card's cores has it alone: it takes all of this, and any other takes 1.
_EXCLUSIVITY, _ALONE = "exclusivity", 1_000_000
_UNHEALTHY = Taint(key="unhealthy", value="", effect="NoSchedule")


def card_slice(node: NodeSeen) -> SliceSeen:
    devices = tuple(map(_device, node.cards))
    name = f"{VGPU}-{node.name}"
    return SliceSeen(node.uid, name, VGPU, node.name, reach=Reach(node.name), devices=devices)


def with_cards(need: Need | None, pod: PodSeen, spread: bool) -> Need | None:
    """What a pod needs of DRA, and its cards too."""
    if pod.vgpu is None or not pod.vgpu.asks:
        return need
    claim = _claim(pod, _spec(pod.vgpu.asks, pod.vgpu.choice, spread))
    need = need or Need(pod.namespace, (), (), (), independent=True, generic=True)
    return replace(need, claims=(*need.claims, claim), shape=(need.shape, claim.spec))


def held_claim(pod: PodSeen) -> ClaimSeen | None:
    """What a bound pod has, by its own account."""
    if pod.vgpu is None or not pod.vgpu.shares:
        return None
    asked = (ask.request for ask in pod.vgpu.asks for _ in range(ask.count))
    named = [(next(asked, VGPU), share) for share in pod.vgpu.shares]
    devices = tuple(
        AllocatedDevice(
            request=name,
            driver=VGPU,
            pool=pod.node,
            device=share.uuid,
            share_id=f"{pod.uid}-{index}",
            consumed=(Amount(MEMORY, str(share.memory)), *_beside_memory(share.cores)),
        )
        for index, (name, share) in enumerate(named)
    )
    counts = Counter(name for name, _ in named).items()
    requests = tuple(DeviceRequest(name, (Alternative(name, VGPU, n),)) for name, n in counts)
    return replace(
        _claim(pod, ClaimSpec(requests)),
        allocation=Allocation(devices, (only_node(pod.node),)),
        reserved_for=(Consumer(pod.uid, pod.name),),
    )


def relative_memory(pod: PodSeen, card_memory: int) -> int:
    """What its percentages would come to on cards of this size."""
    asks = pod.vgpu.asks if pod.vgpu else ()
    return sum(ask.count * (card_memory * (ask.memory_percent or 0) // 100) for ask in asks)


def _claim(pod: PodSeen, spec: ClaimSpec) -> ClaimSeen:
    return ClaimSeen(pod.uid, pod.namespace, vgpu_claim_name(pod.uid), spec, owner_uid=pod.uid)


def _device(card: Card) -> Device:
    facts = {"model": card.model.upper(), "uuid": card.uuid}
    sizes = {MEMORY: card.memory, CORES: ALL_CORES, _SLOTS: card.slots, _EXCLUSIVITY: _ALONE}
    return Device(
        name=card.uuid,
        attributes=tuple(
            Attribute(f"{VGPU}/{name}", AttributeType.STRING, (value,))
            for name, value in facts.items()
        ),
        capacities=tuple(Capacity(name, str(size)) for name, size in sizes.items()),
        taints=() if card.healthy else (_UNHEALTHY,),
        shareable=True,
        unsupported=("dynamic MIG",) if card.mig else (),
    )


@lru_cache(maxsize=1_024)
def _spec(asks: tuple[CardAsk, ...], choice: CardChoice, spread: bool) -> ClaimSpec:
    requests = []
    for ask in asks:
        fixed = ask.memory_percent is None
        memory = (Amount(MEMORY, str(ask.memory if fixed else ask.memory_percent)),)
        way = Alternative(
            name=ask.request,
            device_class=VGPU,
            count=ask.count,
            selectors=tuple(_selectors(choice)),
            capacities=(memory if fixed else ()) + _beside_memory(ask.cores),
            percentages=() if fixed else memory,
            spread=spread,
        )
        requests.append(DeviceRequest(way.name, (way,)))
    return ClaimSpec(tuple(requests))


def _beside_memory(cores: int) -> tuple[Amount, ...]:
    amounts = {CORES: cores, _SLOTS: 1, _EXCLUSIVITY: _ALONE if cores >= ALL_CORES else 1}
    return tuple(Amount(name, str(amount)) for name, amount in amounts.items())


def _selectors(choice: CardChoice) -> Iterator[str]:
    card = f'device.attributes["{VGPU}"]'
    for negation, uuids in (("", choice.uuids), ("!", choice.not_uuids)):
        if uuids:
            yield f"{negation}({card}.uuid in {_literal(uuids)})"
    for negation, models in (("", choice.models), ("!", choice.not_models)):
        if models:
            yield f"{negation}{_literal(models)}.exists(part, {card}.model.contains(part))"


def _literal(texts: tuple[str, ...]) -> str:
    return json.dumps(texts, ensure_ascii=False)
