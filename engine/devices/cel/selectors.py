"""Selector verdicts, remembered by the parts of a device that the expression reads.

Devices of one model differ mostly in UUIDs and addresses that few selectors look at, so a cluster
costs a handful of evaluations for each selector. The runtime is given only those same parts, so
a remembered verdict cannot differ from a fresh one.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import msgspec

from reckon.engine.devices.cel.library import quantity_value, version_value
from reckon.engine.devices.cel.rewrite import Path, rewrite
from reckon.engine.devices.cel.runtime import compile_program
from reckon.events.devices import Attribute, AttributeType, Device, qualified, to_nanos

KEPT_SELECTORS = 2048
KEPT_VERDICTS = 200_000

_READERS: dict[AttributeType, Callable[[str], object]] = {
    AttributeType.INT: int,
    AttributeType.BOOL: lambda text: text == "true",
    AttributeType.STRING: str,
    AttributeType.VERSION: version_value,
}


class Fault(msgspec.Struct, frozen=True):
    """Why a selector gave no verdict. Unless it `compiles`, it gives none for any device."""

    text: str
    compiles: bool = True


class _Facts(NamedTuple):
    driver: str
    shareable: bool
    attributes: tuple[Attribute, ...]
    capacities: tuple[tuple[str, str], ...]


class _Section:
    """Which qualified names under `attributes` or `capacity` can be read."""

    def __init__(self, field: str, reads: frozenset[Path]) -> None:
        below = [path[1:] for path in reads if path[:1] in ((), (field,))]
        self.whole = () in below
        self.domains = tuple(f"{path[0]}/" for path in below if len(path) == 1)
        self.names = {f"{path[0]}/{path[1]}" for path in below if len(path) > 1}

    def __contains__(self, name: str) -> bool:
        return self.whole or name in self.names or name.startswith(self.domains)


class _Selector:
    def __init__(self, expression: str) -> None:
        source, reads = rewrite(expression)
        self._program = compile_program(source)
        self._attributes = _Section("attributes", reads)
        self._capacities = _Section("capacity", reads)

    def facts(self, driver: str, device: Device) -> _Facts:
        capacities = ((qualified(driver, c.name), c.value) for c in device.capacities)
        return _Facts(
            driver,
            device.shareable,
            tuple([each for each in device.attributes if each.name in self._attributes]),
            tuple([each for each in capacities if each[0] in self._capacities]),
        )

    def judge(self, facts: _Facts) -> bool | Fault:
        attributes = {each.name: _value(each) for each in facts.attributes}
        capacities = {name: quantity_value(to_nanos(value)) for name, value in facts.capacities}
        device = {
            "driver": facts.driver,
            "allowMultipleAllocations": facts.shareable,
            "attributes": _by_domain(attributes),
            "capacity": _by_domain(capacities),
        }
        verdict = self._program(device)
        return verdict if isinstance(verdict, bool) else Fault(verdict)


class Selectors:
    def __init__(self) -> None:
        self._compiled: dict[str, _Selector | Fault] = {}
        self._verdicts: dict[tuple[str, _Facts], bool | Fault] = {}

    def __len__(self) -> int:
        """The number of verdicts remembered."""
        return len(self._verdicts)

    def verdict(self, expression: str, driver: str, device: Device) -> bool | Fault:
        selector = self._compiled.get(expression) or self._compile(expression)
        if isinstance(selector, Fault):
            return selector
        key = expression, selector.facts(driver, device)
        verdict = self._verdicts.get(key)
        if verdict is None:
            if len(self._verdicts) >= KEPT_VERDICTS:
                self._verdicts.clear()
            verdict = self._verdicts[key] = selector.judge(key[1])
        return verdict

    def _compile(self, expression: str) -> _Selector | Fault:
        if len(self._compiled) >= KEPT_SELECTORS:
            self._compiled.clear()
        try:
            self._compiled[expression] = _Selector(expression)
        except ValueError as error:
            self._compiled[expression] = Fault(str(error), compiles=False)
        return self._compiled[expression]


def _value(attribute: Attribute) -> object:
    values = [_READERS[attribute.type](text) for text in attribute.values]
    return values if attribute.is_list else values[0]


def _by_domain(values: Mapping[str, object]) -> dict[str, dict[str, object]]:
    domains: dict[str, dict[str, object]] = {}
    for name, value in values.items():
        domain, _, short = name.partition("/")
        domains.setdefault(domain, {})[short] = value
    return domains
