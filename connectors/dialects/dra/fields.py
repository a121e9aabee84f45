"""Field shapes that slices, classes and claims share."""

from collections.abc import Iterable, Mapping

from reckon.connectors.dialects.quantity import Quantity
from reckon.connectors.dialects.wire import Wire
from reckon.events.devices import Amount, to_decimal


class Cel(Wire):
    expression: str


class Selector(Wire):
    cel: Cel


def expressions(selectors: Iterable[Selector] | None) -> tuple[str, ...]:
    return tuple(selector.cel.expression for selector in selectors or ())


def decimal(quantity: Quantity) -> str:
    """A negative amount counts as none: it must not hand capacity back."""
    return to_decimal(max(quantity.nanos, 0))


def amounts(quantities: Mapping[str, Quantity] | None) -> tuple[Amount, ...]:
    return tuple(Amount(name, decimal(q)) for name, q in sorted((quantities or {}).items()))


def in_use(**fields: object) -> tuple[str, ...]:
    """The names of the fields that are set."""
    return tuple(name for name, value in fields.items() if value)
