"""Refusals that know which field they are about, so that they can be traced to a line."""

from collections.abc import Callable, Collection
from typing import TypeVar

import msgspec

from reckon.connectors.client import INVALID, ApiError, Json
from reckon.connectors.manifests.document import FieldPath, dotted, locate

T = TypeVar("T")

BAD_REQUEST = 400
UNSUPPORTED_MEDIA_TYPE = 415


class InvalidError(ApiError):
    def __init__(self, cause: str, path: FieldPath = ()) -> None:
        super().__init__(INVALID, f"{dotted(path)}: {cause}" if path else cause)
        self.cause = cause
        self.path = path

    def within(self, *prefix: str | int) -> "InvalidError":
        return InvalidError(self.cause, (*prefix, *self.path))


def checked(convert: Callable[[Json], T], obj: Json) -> T:
    try:
        return convert(obj)
    except msgspec.ValidationError as error:
        raise InvalidError(*locate(error, obj)) from None


def refuse_changes(old: Json, new: Json, path: FieldPath, but: Collection[str] = ()) -> None:
    for name in old | new:
        if name not in but and old.get(name) != new.get(name):
            raise InvalidError("cannot be changed once the object exists", (*path, name))
