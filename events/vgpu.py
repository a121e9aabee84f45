"""GPUs that HAMi's device plugin shares between containers, as Volcano's vGPU does."""

from reckon.events.values import Value

VGPU = "vGPU"
"""The driver and the class of cards. Kubernetes refuses capitals in a class's name."""

MEMORY = "memory"
CORES = "cores"
ALL_CORES = 100
SHARED_MODE = "hami-core"
MIG_MODE = "mig"
MEMORY_RESOURCE = "volcano.sh/vgpu-memory"
_RELATIVE = "% of memory)"


def vgpu_claim_name(pod_uid: str) -> str:
    """Of the claim that stands for a pod's shares. No ResourceClaim can have this name."""
    return f"{VGPU}-{pod_uid}"


def is_vgpu_claim(name: str) -> bool:
    return name.startswith(VGPU)


def is_relative(request: str) -> bool:
    """Whether its memory depends on the card, and so is not among its pod's requests."""
    return request.endswith(_RELATIVE)


class Card(Value, frozen=True):
    """Up to `slots` containers share it. Memory is in the device plugin's unit, usually MiB."""

    uuid: str
    model: str
    slots: int
    memory: int
    healthy: bool = True
    mig: bool = False


class CardAsk(Value, frozen=True):
    """What one container wants of each of `count` cards. `memory_percent` overrides `memory`."""

    container: str
    count: int
    memory: int = 0
    memory_percent: int | None = None
    cores: int = 0

    @property
    def request(self) -> str:
        """Its name in the pod's claim."""
        percent = self.memory_percent
        return self.container if percent is None else f"{self.container} ({percent}{_RELATIVE}"


class CardShare(Value, frozen=True):
    """What one container has of one card."""

    uuid: str
    memory: int
    cores: int


class CardChoice(Value, frozen=True):
    """The cards that a pod accepts. A model is any part of a card's, in capitals."""

    uuids: tuple[str, ...] = ()
    not_uuids: tuple[str, ...] = ()
    models: tuple[str, ...] = ()
    not_models: tuple[str, ...] = ()


class VgpuPart(Value, frozen=True):
    """Only a bound pod has `shares`."""

    asks: tuple[CardAsk, ...] = ()
    choice: CardChoice = CardChoice()
    shares: tuple[CardShare, ...] = ()
