"""How one version of a kind is turned into the version that Reckon models, and back."""

from collections.abc import Callable
from types import EllipsisType
from typing import Any, NamedTuple

from reckon.connectors.client import Json

Conversion = Callable[[Json], Json]


def _alike(obj: Json) -> Json:
    return obj


class Spelling(NamedTuple):
    """Both conversions also get patches, so any field may be missing. Neither changes its input."""

    api_version: str
    read: Conversion = _alike
    write: Conversion = _alike


def at(path: tuple[str | EllipsisType, ...], change: Conversion) -> Conversion:
    """Change the mappings at a path, where `...` is every item of a list, if there are any."""

    def walk(value: Any, depth: int) -> Any:
        if depth == len(path):
            return change(value) if isinstance(value, dict) else value
        step = path[depth]
        if step is ...:
            return [walk(each, depth + 1) for each in value] if isinstance(value, list) else value
        if isinstance(value, dict) and step in value:
            return value | {step: walk(value[step], depth + 1)}
        return value

    return lambda obj: walk(obj, 0)
