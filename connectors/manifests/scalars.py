"""What an unquoted value means.

The rules are kubectl's (YAML 1.1 without times and base 60), except that no number is rounded,
and that the single letters `y` and `n` are text, since most YAML writers leave them unquoted.
"""

import re
from decimal import Decimal
from functools import lru_cache

Scalar = str | int | float | bool | None

_LARGEST_INTEGER = 2**63 - 1
_LONGEST_NUMBER = 128
_WORDS: dict[str, Scalar] = {
    spelling: meaning
    for words, meaning in (("true yes on", True), ("false no off", False), ("null ~", None))
    for word in words.split()
    for spelling in (word, word.title(), word.upper())
}
_WORDS[""] = None
_PREFIXED = re.compile(r"[+-]?0(x[0-9a-fA-F]+|o[0-7]+|b[01]+)")
_OCTAL = re.compile(r"[+-]?0[0-7]+")
_DECIMAL = re.compile(r"[+-]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][+-]?[0-9]{1,3})?")


@lru_cache(maxsize=4096)
def resolve(text: str) -> Scalar:
    """A number that JSON cannot hold exactly stays text, which is as good for a quantity."""
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "+-.0123456789" or len(text) > _LONGEST_NUMBER:
        return text
    digits = text.replace("_", "")
    if _PREFIXED.fullmatch(digits):
        exact = Decimal(int(digits, 0))
    elif _OCTAL.fullmatch(digits):
        exact = Decimal(int(digits, 8))
    elif _DECIMAL.fullmatch(digits):
        exact = Decimal(digits)
    else:
        return text
    if exact == exact.to_integral_value():
        return int(exact) if exact.copy_abs() <= _LARGEST_INTEGER else text
    return float(exact) if Decimal(repr(float(exact))) == exact else text
