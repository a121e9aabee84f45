"""Kubernetes quantities, read exactly."""

import re
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from math import ceil

from reckon.events.values import LARGEST

NANO = 10**9

_FORM = re.compile(r"([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+))(?:[eE]([+-]?[0-9]{1,9})|([a-zA-Z]{0,2}))")
_SCALES = {suffix: Fraction(1000) ** n for n, suffix in enumerate([*"num", "", *"kMGTPE"], -3)}
_SCALES |= {f"{prefix}i": Fraction(1024) ** n for n, prefix in enumerate("KMGTPE", 1)}
_LONGEST = 128


class Quantity:
    """An amount in billionths, the finest that Kubernetes keeps."""

    __slots__ = ("nanos",)

    def __init__(self, nanos: int) -> None:
        self.nanos = nanos


def parse_quantity(value: object) -> Quantity:
    """Read a quantity as JSON or YAML gives it: a string, or a bare number."""
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise ValueError(f"expected a quantity such as 2, 500m or 16Gi, got {value!r}")
    return _parse(str(value).strip())


@lru_cache(maxsize=8192)
def _parse(text: str) -> Quantity:
    form = _FORM.fullmatch(text) if len(text) <= _LONGEST else None
    if form is None or (form[2] is None and form[3] not in _SCALES):
        raise ValueError(f"{text[:_LONGEST]!r} is not a quantity; write it like 2, 500m or 16Gi")
    if form[2] is None:
        scale = _SCALES[form[3]]
    else:  # Past these exponents every number saturates, so a huge power need not be computed.
        scale = Fraction(10) ** max(-2 * _LONGEST, min(2 * _LONGEST, int(form[2])))
    amount = Fraction(Decimal(form[1])) * scale
    nanos = min(ceil(abs(amount) * NANO), LARGEST * NANO)
    return Quantity(-nanos if amount < 0 else nanos)


def in_units(resource: str, nanos: int) -> int:
    """Round up to what the scheduler counts: thousandths of a CPU, whole units of the rest."""
    return min(-(-nanos // (NANO // 1000 if resource == "cpu" else NANO)), LARGEST)
