"""The resources and annotations through which a scheduler and HAMi's device plugin talk."""

from collections.abc import Iterator, Mapping
from itertools import groupby

from reckon.connectors.dialects.annotations import TRUE
from reckon.connectors.dialects.pod_wire import Container, Pod
from reckon.connectors.dialects.wire import amounts, resources
from reckon.events.devices import AllocatedDevice, Allocation
from reckon.events.values import LARGEST, Resources
from reckon.events.vgpu import (
    CORES,
    MEMORY,
    MEMORY_RESOURCE,
    MIG_MODE,
    SHARED_MODE,
    Card,
    CardAsk,
    CardChoice,
    CardShare,
    VgpuPart,
)

PREFIX = "volcano.sh/vgpu-"
PERCENTAGE = "volcano.sh/vgpu-memory-percentage"
_NUMBER = "volcano.sh/vgpu-number"
_CORES = "volcano.sh/vgpu-cores"

REGISTER = "volcano.sh/node-vgpu-register"
ASSIGNED = "volcano.sh/vgpu-ids-new"
USE_UUIDS = "volcano.sh/vgpu-use-gpuuuid"
NO_UUIDS = "volcano.sh/vgpu-nouse-gpuuuid"
USE_MODELS = "nvidia.com/use-gputype"
NO_MODELS = "nvidia.com/nouse-gputype"
_MODE = "volcano.sh/vgpu-mode"
_GROUP_POLICY = "volcano.sh/vgpu-podgroup-policy"
_VENDOR = "NVIDIA"


def cards(annotations: Mapping[str, str], allocatable: Resources) -> tuple[Card, ...]:
    """The annotation outlives the device plugin, and the node's allocatable does not."""
    if REGISTER not in annotations or not allocatable.get(_NUMBER):
        return ()
    found: dict[str, Card] = {}
    for entry in annotations[REGISTER].split(":"):
        match entry.split(","):
            case [uuid, slots, memory, model, health, mode, *_] if (
                uuid and _VENDOR in model and _are_numbers(slots, memory)
            ):
                card = Card(uuid, model, int(slots), int(memory), health in TRUE, mode == MIG_MODE)
                found.setdefault(uuid, card)
    return tuple(found.values())


def vgpu_part(pod: Pod, requests: Resources) -> VgpuPart | None:
    if not any(name.startswith(PREFIX) for name in requests):
        return None
    annotations = pod.metadata.annotations
    asks = tuple(filter(None, map(_ask, pod.spec.containers)))
    shares = tuple(_shares(annotations.get(ASSIGNED, ""))) if pod.spec.node_name else ()
    return VgpuPart(asks, _choice(annotations), shares)


def of_all_cards(requests: Resources, part: VgpuPart) -> Resources:
    """A container states what it wants of each card. Nodes and queues count the whole."""
    total = {
        name: n for name, n in requests.items() if name not in (PERCENTAGE, MEMORY_RESOURCE, _CORES)
    }
    fixed = (ask for ask in part.asks if ask.memory_percent is None)
    total[MEMORY_RESOURCE] = sum(ask.count * ask.memory for ask in fixed)
    total[_CORES] = sum(ask.count * ask.cores for ask in part.asks)
    return Resources({name: min(n, LARGEST) for name, n in sorted(total.items()) if n})


def unsupported(pod: Pod) -> Iterator[str]:
    annotations = pod.metadata.annotations
    if (mode := annotations.get(_MODE, SHARED_MODE)) != SHARED_MODE:
        yield f"{'dynamic MIG' if mode == MIG_MODE else 'an unknown mode'} ({_MODE}: {mode:.40})"
    if annotations.get(_GROUP_POLICY) == "spread":
        yield f"a card for each pod of its group ({_GROUP_POLICY})"
    if any(map(_asked, pod.spec.init_containers)):
        yield "a vGPU in an init container"
    for asked in map(_asked, pod.spec.containers):
        if asked and _NUMBER not in asked and MEMORY_RESOURCE not in asked:
            yield f"{min(asked)} without {_NUMBER}"


def handshake(allocation: Allocation, node: str, now_ms: int) -> dict[str, str]:
    """The device plugin finds the pod by these, and gives its containers their cards in order."""
    containers = groupby(allocation.devices, key=lambda given: given.request)
    assigned = ";".join("".join(map(_spell, its)) for _, its in containers)
    seconds = str(now_ms // 1000)
    return {
        ASSIGNED: assigned,
        "volcano.sh/devices-to-allocate": assigned,
        "volcano.sh/vgpu-node": node,
        "volcano.sh/vgpu-time": seconds,
        "volcano.sh/bind-time": seconds,
        "volcano.sh/bind-phase": "allocating",
    }


def _spell(given: AllocatedDevice) -> str:
    consumed = {amount.name: amount.value for amount in given.consumed}
    return f"{given.device},{_VENDOR},{consumed[MEMORY]},{consumed[CORES]}:"


def _shares(assigned: str) -> Iterator[CardShare]:
    for entry in assigned.replace(";", ":").split(":"):
        match entry.split(","):
            case [uuid, _, memory, cores, *_] if _are_numbers(memory, cores):
                yield CardShare(uuid, int(memory), int(cores))


def _asked(container: Container) -> dict[str, int]:
    """Those that are zero count as given."""
    stated = {k: v for k, v in container.resources.requests.items() if k.startswith(PREFIX)}
    return dict.fromkeys(stated, 0) | resources(amounts(stated))


def _ask(container: Container) -> CardAsk | None:
    """Memory alone means one card, and no memory means all of it."""
    asked = _asked(container)
    count, memory = asked.get(_NUMBER, int(MEMORY_RESOURCE in asked)), asked.get(MEMORY_RESOURCE, 0)
    percent = asked.get(PERCENTAGE, None if memory else 100)
    return CardAsk(container.name, count, memory, percent, asked.get(_CORES, 0)) if count else None


def _choice(annotations: Mapping[str, str]) -> CardChoice:
    def listed(key: str) -> tuple[str, ...]:
        return tuple(filter(None, map(str.strip, annotations.get(key, "").split(","))))

    models = listed(USE_MODELS)
    not_models = () if models else listed(NO_MODELS)
    return CardChoice(
        uuids=listed(USE_UUIDS),
        not_uuids=listed(NO_UUIDS),
        models=tuple(map(str.upper, models)),
        not_models=tuple(map(str.upper, not_models)),
    )


def _are_numbers(*texts: str) -> bool:
    return all(text.isascii() and text.isdigit() and len(text) <= 18 for text in texts)
