"""Reading an inventory: which devices a node has, and what each gives a container.

Whatever the API server would refuse without naming a line, or would accept although it makes the
pool useless, is checked here. The server judges the rest.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, TypeVar

import msgspec

from reckon.connectors.client import Json
from reckon.connectors.dns_names import DOTTED_LABELS, LABEL
from reckon.connectors.driver.device import Device, Place, counters, describe_device
from reckon.connectors.driver.inventory_format import CounterSetEntry, DeviceEntry, InventoryEntry
from reckon.connectors.driver.misread import refuse_misread_attributes
from reckon.connectors.input_error import InputError
from reckon.connectors.manifests import Document, read_documents

E = TypeVar("E", DeviceEntry, CounterSetEntry)

# The name is also part of a CDI vendor's, and of paths.
_DRIVER = re.compile(rf"(?=.{{1,63}}$){DOTTED_LABELS}")


class Inventory(NamedTuple):
    driver: str
    devices: dict[str, Device]
    counter_sets: dict[str, Json]


class InventoryFile:
    """A file that may be edited while the driver runs. `inventory` is the version in force."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._seen = self._content()
        self.inventory = read_inventory(path)

    def edited(self) -> Inventory | None:
        """A different inventory, if the file now holds one. A bad edit raises, but only once."""
        before, self._seen = self._seen, self._content()
        if self._seen == before:
            return None
        edited = read_inventory(self.path)
        if edited.driver != self.inventory.driver:
            raise InputError(f"{self.path}: another driver name takes a restart")
        # Compared as text, since the order of devices matters and `True == 1`.
        return edited if repr(edited) != repr(self.inventory) else None

    def forget_edit(self) -> None:
        """Have `edited` offer the same content again."""
        self._seen = None

    def _content(self) -> bytes | None:
        with suppress(OSError):
            return self.path.read_bytes()
        return b""


def read_inventory(path: Path) -> Inventory:
    document = _only_document(path)
    try:
        written = msgspec.convert(document.body, InventoryEntry)
    except msgspec.ValidationError as error:
        raise document.invalid(error) from None
    with suppress(OSError):  # If it has just gone, that is the next edit.
        refuse_misread_attributes(path.read_text("utf-8", "replace"), document.source)
    top = Place(document)
    if not _DRIVER.fullmatch(written.driver):
        raise top.at("driver").error("expected a lower-case domain name of up to 63 characters")
    counter_sets = {
        name: {"name": name, "counters": counters(entry.counters, place.at("counters"))}
        for name, entry, place in _copies(written.shared_counters, top.at("sharedCounters"))
    }
    devices = {
        name: describe_device(written.driver, name, entry, place, counter_sets)
        for name, entry, place in _copies(written.devices, top.at("devices"))
    }
    return Inventory(written.driver, devices, counter_sets)


def _only_document(path: Path) -> Document:
    if path.is_dir():
        raise InputError(f"{path}: expected a file, not a folder")
    documents = read_documents([str(path)])
    if not documents:
        raise InputError(f"{path}:1: empty; an inventory has a `driver` and `devices`")
    if len(documents) > 1:
        raise documents[1].error("a second document; an inventory is one, for one driver")
    return documents[0]


def _copies(entries: Sequence[E], within: Place) -> Iterator[tuple[str, E, Place]]:
    """Each entry as often as its `count` says, with that copy's name."""
    names: set[str] = set()
    for position, entry in enumerate(entries):
        for index in range(entry.count) if entry.count else [None]:
            place = within.at(position)._replace(copy=index)
            name = place.at("name").fill(entry.name)
            if entry.count and name == entry.name:
                name = f"{name}-{index}"
            if not LABEL.fullmatch(name):
                cause = f"{name!r} is not up to 63 lower-case letters, digits and inner dashes"
                raise place.at("name").error(cause)
            if name in names:
                raise place.at("name").error(f"{name} is named twice")
            names.add(name)
            yield name, entry, place
