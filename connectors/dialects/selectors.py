"""Label selectors that no API server has checked: in an annotation, or in a configuration file."""

import re
from collections.abc import Iterable

from reckon.connectors.dns_names import DOTTED_LABELS
from reckon.events.values import Operator, Requirement

_NAME = r"[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
_KEY = re.compile(rf"((?=.{{1,253}}/){DOTTED_LABELS}/)?{_NAME}")
_VALUE = re.compile(rf"({_NAME})?")
_COMMA_OUTSIDE_BRACKETS = re.compile(r",(?![^()]*\))")
_TERM = re.compile(
    r"(?P<key>[^ =!()]+)"
    r"( ?(?P<sign>==?|!=) ?(?P<value>[^ ]*)| (?P<word>in|notin) ?\((?P<values>[^()]*)\))?"
)
LONGEST = 16_384


def parse_selector(text: str) -> tuple[Requirement, ...]:
    """As `kubectl -l` takes it. Raises `ValueError`."""
    if len(text) > LONGEST:
        raise ValueError(f"it is longer than {LONGEST} characters")
    words = " ".join(text.split())
    terms = _COMMA_OUTSIDE_BRACKETS.split(words) if words else ()
    return tuple(checked(_requirement(term.strip())) for term in terms)


def selector_text(requirements: Iterable[Requirement]) -> str:
    """The inverse of `parse_selector`."""
    return ",".join(map(_term, requirements))


def checked(requirement: Requirement) -> Requirement:
    """Raises `ValueError` for what Kubernetes would refuse in a label selector."""
    key, operator, values = requirement.key, requirement.operator, requirement.values
    if not _KEY.fullmatch(key):
        raise ValueError(f"{key!r:.80} is not a label's key")
    if operator in (Operator.GT, Operator.LT):
        raise ValueError(f"expected In, NotIn, Exists or DoesNotExist, got {operator}")
    if bool(values) != (operator in (Operator.IN, Operator.NOT_IN)):
        raise ValueError(f"{operator} {'takes no' if values else 'needs'} values")
    for value in values:
        if not _VALUE.fullmatch(value):
            raise ValueError(f"{value!r:.80} is not a label's value")
    return requirement


def _term(requirement: Requirement) -> str:
    key, operator, values = requirement.key, requirement.operator, requirement.values
    if not values:
        return key if operator is Operator.EXISTS else f"!{key}"
    sign, word = ("=", "in") if operator is Operator.IN else ("!=", "notin")
    return f"{key}{sign}{values[0]}" if len(values) == 1 else f"{key} {word} ({','.join(values)})"


def _requirement(term: str) -> Requirement:
    if term.startswith("!"):
        return Requirement(term[1:].strip(), Operator.DOES_NOT_EXIST)
    found = _TERM.fullmatch(term)
    if found is None:
        raise ValueError(f"expected KEY=VALUE, KEY in (A,B), KEY or !KEY, got {term!r:.80}")
    if not (found["sign"] or found["word"]):
        return Requirement(found["key"], Operator.EXISTS)
    negated = found["sign"] == "!=" or found["word"] == "notin"
    values = [found["value"]] if found["sign"] else found["values"].split(",")
    operator = Operator.NOT_IN if negated else Operator.IN
    return Requirement(found["key"], operator, tuple(value.strip() for value in values))
