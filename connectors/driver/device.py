"""From an inventory's entry to a device: its form in a ResourceSlice, and its CDI edits."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import msgspec

from reckon.connectors.client import Json
from reckon.connectors.dialects.quantity import parse_quantity
from reckon.connectors.driver.inventory_format import (
    Amount,
    Capacity,
    DeviceEntry,
    DeviceNode,
    Mount,
    TypedAttribute,
)
from reckon.connectors.input_error import InputError
from reckon.connectors.manifests.document import Document, dotted

INDEX = "$(index)"
_ATTRIBUTE_TYPES = {bool: "bool", int: "int", str: "string"}
_QUALIFIED_NAME = re.compile(r"([-.a-z0-9]{1,63}/)?[A-Za-z_][A-Za-z0-9_]{0,31}")
_VERSION = re.compile(
    r"{0}\.{0}\.{0}(-{1}(\.{1})*)?(\+{2}(\.{2})*)?".format(
        "(0|[1-9][0-9]*)", "(0|[1-9][0-9]*|[0-9]*[-a-zA-Z][-a-zA-Z0-9]*)", "[-a-zA-Z0-9]+"
    )
)
_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


class Device(NamedTuple):
    published: Json
    condition_files: dict[str, str]
    env: dict[str, str]
    device_nodes: list[Json]
    mounts: list[Json]


class Place(NamedTuple):
    """A field of the inventory, in one of the copies that `count` makes."""

    document: Document
    path: tuple[str | int, ...] = ()
    copy: int | None = None

    def at(self, *steps: str | int) -> "Place":
        return self._replace(path=(*self.path, *steps))

    def error(self, cause: str) -> InputError:
        return self.document.error(f"{dotted(self.path)}: {cause}", self.path)

    def fill(self, text: str) -> str:
        if self.copy is None and INDEX in text:
            raise self.error(f"{INDEX} needs a `count`")
        return text.replace(INDEX, str(self.copy))


def describe_device(
    driver: str, name: str, entry: DeviceEntry, place: Place, counter_sets: Mapping[str, Json]
) -> Device:
    published = {
        "name": name,
        "attributes": {
            key: _attribute(value, at)
            for key, value, at in _qualified(driver, entry.attributes, place.at("attributes"))
        },
        "capacity": {
            key: _capacity(value, at, entry.allow_multiple_allocations)
            for key, value, at in _qualified(driver, entry.capacity, place.at("capacity"))
        },
        "taints": [
            {key: place.at("taints", n).fill(text) for key, text in msgspec.to_builtins(t).items()}
            for n, t in enumerate(entry.taints)
        ],
        "consumesCounters": [
            _consumption(key, amounts, place.at("consumesCounters", key), counter_sets)
            for key, amounts in entry.consumes_counters.items()
        ],
        "allowMultipleAllocations": entry.allow_multiple_allocations,
        "bindingConditions": list(entry.binding_conditions),
        "bindingFailureConditions": list(entry.binding_failure_conditions),
    }
    return Device(
        {key: value for key, value in published.items() if value},
        _condition_files(entry, place),
        _env(entry.env, place.at("env")),
        [_node(node, place.at("deviceNodes", n)) for n, node in enumerate(entry.device_nodes)],
        [_mount(mount, place.at("mounts", n)) for n, mount in enumerate(entry.mounts)],
    )


def counters(amounts: Mapping[str, Amount], place: Place) -> Json:
    return {name: {"value": _quantity(value, place.at(name))} for name, value in amounts.items()}


def _qualified(
    driver: str, values: Mapping[str, Any], place: Place
) -> list[tuple[str, Any, Place]]:
    for name in values:
        if not _QUALIFIED_NAME.fullmatch(name):
            cause = "a name is up to 32 letters, digits and underscores, after an optional DOMAIN/"
            raise place.at(name).error(cause)
        if f"{driver}/{name}" in values:
            raise place.at(name).error(f"the same name as {driver}/{name}")
    return [(name, value, place.at(name)) for name, value in values.items()]


def _attribute(value: bool | int | str | TypedAttribute, place: Place) -> Json:
    if value == INDEX:
        return {"int": int(place.fill(INDEX))}
    if isinstance(value, TypedAttribute):
        typed = msgspec.to_builtins(value)
    else:
        typed = {_ATTRIBUTE_TYPES[type(value)]: value}
    if len(typed) != 1:
        raise place.error("expected exactly one of version, string, int and bool")
    filled = {kind: place.fill(v) if isinstance(v, str) else v for kind, v in typed.items()}
    if "version" in filled and not _VERSION.fullmatch(filled["version"]):
        raise place.error(f"{filled['version']!r} is not a semantic version, such as 1.2.0")
    return filled


def _capacity(value: Amount | Capacity, place: Place, shareable: bool) -> Json:
    if not isinstance(value, Capacity):
        return {"value": _quantity(value, place)}
    if value.request_policy and not shareable:
        raise place.at("requestPolicy").error("needs `allowMultipleAllocations: true`")
    capacity: Json = _quantities(msgspec.to_builtins(value), place)
    return capacity


def _quantities(value: Any, place: Place) -> Any:
    if isinstance(value, dict):
        return {key: _quantities(member, place.at(key)) for key, member in value.items()}
    if isinstance(value, list):
        return [_quantities(member, place.at(n)) for n, member in enumerate(value)]
    return _quantity(value, place)


def _quantity(value: Amount, place: Place) -> str:
    try:
        if parse_quantity(value).nanos < 0:
            raise place.error(f"{value} is negative")
    except ValueError as error:
        raise place.error(str(error)) from None
    return str(value).strip()


def _consumption(
    key: str, amounts: Mapping[str, Amount], place: Place, counter_sets: Mapping[str, Json]
) -> Json:
    name = place.fill(key)
    if name not in counter_sets:
        raise place.error(f"sharedCounters has no set {name}")
    consumed, limits = counters(amounts, place), counter_sets[name]["counters"]
    for counter, amount in consumed.items():
        if counter not in limits:
            raise place.at(counter).error(f"the set {name} has no counter {counter}")
        limit = limits[counter]["value"]
        if parse_quantity(amount["value"]).nanos > parse_quantity(limit).nanos:
            raise place.at(counter).error(f"{amount['value']} is more than the set's {limit}")
    return {"counterSet": name, "counters": consumed}


def _condition_files(entry: DeviceEntry, place: Place) -> dict[str, str]:
    ready, failed = entry.binding_conditions, entry.binding_failure_conditions
    if bool(ready) != bool(failed):
        given = "bindingConditions" if ready else "bindingFailureConditions"
        raise place.at(given).error("give both bindingConditions and bindingFailureConditions")
    files: dict[str, str] = {}
    for field, conditions in (("bindingConditions", ready), ("bindingFailureConditions", failed)):
        for name, file in conditions.items():
            if name in files:
                raise place.at(field, name).error("also one of the bindingConditions")
            files[name] = _absolute(file, place.at(field, name))
    return files


def _env(written: Mapping[str, str], place: Place) -> dict[str, str]:
    env = {}
    for key, value in written.items():
        name = place.at(key).fill(key)
        if not _VARIABLE.fullmatch(name):
            raise place.at(key).error("a variable's name is letters, digits and underscores")
        env[name] = place.at(key).fill(value)
    return env


def _node(written: str | DeviceNode, place: Place) -> Json:
    node = DeviceNode(written) if isinstance(written, str) else written
    return {
        "path": _absolute(node.path, place.at("path")),
        "hostPath": _absolute(node.host_path or node.path, place.at("hostPath")),
        "permissions": node.permissions,
    }


def _mount(mount: Mount, place: Place) -> Json:
    inside = mount.container_path or mount.host_path
    return {
        "hostPath": _absolute(mount.host_path, place.at("hostPath")),
        "containerPath": _absolute(inside, place.at("containerPath")),
        "options": ["ro" if mount.read_only else "rw", "nosuid", "nodev", "bind"],
    }


def _absolute(path: str, place: Place) -> str:
    if not path.startswith("/"):
        raise place.error(f"{path!r} is not an absolute path")
    return place.fill(path)
