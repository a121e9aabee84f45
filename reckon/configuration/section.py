"""A mapping in a configuration file that knows which of its keys were read.

Whatever was not read is not honoured, so no setting can be passed over in silence.
"""

import logging
from enum import StrEnum
from typing import Any

import msgspec

from reckon.connectors.dialects.wire import read
from reckon.connectors.input_error import InputError
from reckon.connectors.manifests import Document
from reckon.connectors.manifests.document import FieldPath, dotted
from reckon.connectors.manifests.duration import parse_duration

logger = logging.getLogger(__name__)

_TRUTHS = {"true": True, "t": True, "1": True, "false": False, "f": False, "0": False}


class Section:
    """A key whose value is null counts as absent."""

    def __init__(
        self,
        document: Document,
        path: FieldPath = (),
        body: dict[str, Any] | None = None,
    ) -> None:
        found = document.body if body is None else body
        self._document = document
        self._path = path
        self._body = {key: value for key, value in found.items() if value is not None}
        self._unread = dict.fromkeys(self._body)
        self._parts: list[Section] = []
        self.label = dotted(path)  # What warnings call it.

    def __contains__(self, key: str) -> bool:
        return key in self._body

    def keys_given(self) -> list[str]:
        return list(self._body)

    def nulls(self) -> list[str]:
        return [key for key in self._document.written(self._path) if key not in self]

    def get(self, key: str, shape: Any, default: Any = None) -> Any:
        if key not in self:
            return default
        self._unread.pop(key, None)
        try:
            return read(self._body[key], shape)
        except msgspec.ValidationError as error:
            if isinstance(shape, type) and issubclass(shape, StrEnum):
                choices = ", ".join(shape)
                raise self.error(key, f"{self._body[key]!r:.60} is none of {choices}") from error
            raise self._document.invalid(error, (*self._path, key)) from error

    def require(self, key: str, shape: Any) -> Any:
        if key not in self:
            raise self.error(key, "required, but missing")
        return self.get(key, shape)

    def flag(self, key: str, default: bool) -> bool:
        """It may be in quotes, as Volcano's arguments often are."""
        value = self.get(key, Any, default)
        if (truth := _TRUTHS.get(str(value).lower())) is None:
            raise self.error(key, f"expected true or false, got {value!r:.60}")
        return truth

    def duration_ms(self, key: str, least_ms: int = 0) -> int | None:
        if key not in self:
            return None
        try:
            duration_ms = parse_duration(str(self.get(key, Any)))
        except ValueError as error:
            raise self.error(key, str(error)) from error
        if duration_ms < least_ms:
            raise self.error(key, "must be more than 0")
        return duration_ms

    def section(self, key: str) -> "Section":
        """An empty one if it is absent."""
        return self._part((key,), self.get(key, dict, {}))

    def sections(self, key: str) -> list["Section"]:
        bodies = self.get(key, list[dict[str, Any]], [])
        return [self._part((key, index), body) for index, body in enumerate(bodies)]

    def _part(self, steps: FieldPath, body: dict[str, Any]) -> "Section":
        self._parts.append(Section(self._document, (*self._path, *steps), body))
        return self._parts[-1]

    def error(self, key: str, cause: str) -> InputError:
        path = (*self._path, key)
        return self._document.error(f"{dotted(path)}: {cause}", path)

    def warn(self, key: str, text: str) -> None:
        line = self._document.line((*self._path, key))
        logger.warning("%s:%d: %s", self._document.source, line, text)

    def decline(self, key: str, why: str = "") -> None:
        """Say that a key is not honoured."""
        self._unread.pop(key, None)
        name = f"{self.label}: {key}" if self.label else key
        self.warn(key, f"{name} is not honoured" + (f": {why}" if why else ""))

    def pass_over(self) -> None:
        """Its other keys need no word: they have had one, or mean nothing as things are."""
        self._unread.clear()

    def unread(self) -> list[str]:
        return list(self._unread)

    def decline_the_rest(self) -> None:
        for key in self.unread():
            self.decline(key)
        for part in self._parts:
            part.decline_the_rest()
