"""Quantities as the API server writes them back, so that `0.5` and `500m` are one value."""

import re
from functools import lru_cache

from reckon.connectors.client import Json
from reckon.connectors.dialects.quantity import NANO, parse_quantity
from reckon.connectors.manifests import FieldPath
from reckon.connectors.simulated.api.refusals import InvalidError

_MILLI = NANO // 1000
_DECIMAL_SUFFIXES = ("m", "", *"kMGTPE")
_EXPONENT = re.compile(r"[eE][+-]?[0-9]+$")


def nanos(quantity: object) -> int:
    return parse_quantity(quantity).nanos


def canonical(amount_nanos: int, notation: str = "") -> str:
    """Rounded up to thousandths, in the family of units that `notation` is written in."""
    millis = -(-amount_nanos // _MILLI)
    if millis == 0:
        return "0"
    if notation.endswith("i") and millis % 1_024_000 == 0:
        whole, power = _reduced(millis // 1_024_000, 1024, 5)
        return f"{whole}{'KMGTPE'[power]}i"
    if notation.endswith("i") and millis > 1_024_000 and millis % 1000 == 0:
        return str(millis // 1000)
    whole, power = _reduced(millis, 1000, 7)
    if _EXPONENT.search(notation) and power != 1:
        return f"{whole}e{3 * (power - 1)}"
    return f"{whole}{_DECIMAL_SUFFIXES[power]}"


def _reduced(number: int, base: int, most: int) -> tuple[int, int]:
    power = 0
    while number % base == 0 and power < most:
        number, power = number // base, power + 1
    return number, power


def tidy_resources(holder: Json, field: str, within: FieldPath) -> None:
    """Make the resource list at `holder[field]` canonical, if there is one."""
    resources = holder.get(field, {})
    for name, quantity in resources.items():
        try:
            resources[name] = _tidy(str(quantity).strip(), is_extended(name) or name == "pods")
        except ValueError as error:
            raise InvalidError(str(error), (*within, field, name)) from None


def is_extended(resource: str) -> bool:
    return "/" in resource and "kubernetes.io/" not in resource


@lru_cache(maxsize=4096)
def _tidy(text: str, countable: bool) -> str:
    amount_nanos = nanos(text)
    if amount_nanos < 0:
        raise ValueError(f"must not be negative, but is {text}")
    if countable and amount_nanos % NANO:
        raise ValueError(f"must be a whole number, but is {text}")
    return canonical(amount_nanos, text)
