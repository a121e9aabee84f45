"""The inventory as it is written. Unlike a manifest, it may hold no field that we do not know."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta

# Far above any real node, and low enough that a mistyped count stops at once.
MOST_COPIES = 4096
MOST_CONDITIONS = 4

Amount = str | int | float
Count = Annotated[int, Meta(ge=1, le=MOST_COPIES)]
ConditionFiles = Annotated[dict[str, str], Meta(max_length=MOST_CONDITIONS)]


class Entry(msgspec.Struct, rename="camel", forbid_unknown_fields=True, omit_defaults=True):
    """Base of the inventory's parts."""


class TypedAttribute(Entry):
    """The API's own form, which only a version needs."""

    version: str | None = None
    string: str | None = None
    integer: int | None = msgspec.field(default=None, name="int")
    boolean: bool | None = msgspec.field(default=None, name="bool")


class ValidRange(Entry):
    min: Amount
    max: Amount | None = None
    step: Amount | None = None


class RequestPolicy(Entry):
    default: Amount
    valid_values: list[Amount] = []
    valid_range: ValidRange | None = None


class Capacity(Entry):
    value: Amount
    request_policy: RequestPolicy | None = None


class Taint(Entry):
    key: str
    effect: Literal["NoSchedule", "NoExecute", "None"]
    value: str = ""


class DeviceNode(Entry):
    path: str
    host_path: str = ""
    permissions: Literal["r", "w", "rw", "rwm"] = "rw"


class Mount(Entry):
    host_path: str
    container_path: str = ""
    read_only: bool = True


class DeviceEntry(Entry):
    name: str
    count: Count | None = None
    attributes: dict[str, bool | int | str | TypedAttribute] = {}
    capacity: dict[str, Amount | Capacity] = {}
    taints: list[Taint] = []
    consumes_counters: dict[str, dict[str, Amount]] = {}
    allow_multiple_allocations: bool = False
    binding_conditions: ConditionFiles = {}
    binding_failure_conditions: ConditionFiles = {}
    env: dict[str, str] = {}
    device_nodes: list[str | DeviceNode] = []
    mounts: list[Mount] = []


class CounterSetEntry(Entry):
    name: str
    counters: Annotated[dict[str, Amount], Meta(min_length=1)]
    count: Count | None = None


class InventoryEntry(Entry):
    driver: str
    devices: list[DeviceEntry]
    shared_counters: list[CounterSetEntry] = []
