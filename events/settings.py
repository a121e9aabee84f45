"""The configuration that decisions depend on. A round records it whenever it changes."""

from enum import StrEnum

from reckon.events.values import Value


class Policy(StrEnum):
    PACK = "pack"
    SPREAD = "spread"


class Settings(Value, frozen=True):
    scheduler_names: tuple[str, ...] = ("reckon", "volcano")
    placement: Policy = Policy.PACK
    # How long a gang may stay partial before its pods are deleted. 0 means for ever.
    repair_timeout_ms: int = 300_000
    # How long a pod waits for its devices' binding conditions before it tries elsewhere.
    binding_timeout_ms: int = 600_000
    # A round ends once it has decided for this many pods. The gang in hand is finished first.
    round_size: int = 500
