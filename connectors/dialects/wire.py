"""The JSON shapes that many kinds share, and the one way that JSON becomes typed.

Wire structs name only the fields that Reckon reads; unknown ones are passed over.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Annotated, Any, TypeVar

import msgspec

from reckon.connectors.client import Json
from reckon.connectors.dialects.quantity import Quantity, in_units, parse_quantity
from reckon.events import values
from reckon.events.values import Labels, NodeTerm, Operator, Requirement, Resources

W = TypeVar("W")

Int32 = Annotated[int, msgspec.Meta(ge=-(2**31), lt=2**31)]
Count = Annotated[int, msgspec.Meta(ge=0, lt=2**31)]
Positive = Annotated[int, msgspec.Meta(ge=1, lt=2**31)]


class Amount(Quantity):
    """A quantity that is not negative."""

    __slots__ = ()


class Wire(msgspec.Struct, rename="camel", kw_only=True):
    """Base of the typed views of Kubernetes JSON."""


def read(obj: Json, shape: type[W]) -> W:
    """Raises `msgspec.ValidationError`, whose message ends with the path of the bad field."""
    return msgspec.convert(obj, shape, dec_hook=_read_quantity)


def _read_quantity(shape: type, value: Any) -> Quantity:
    quantity = parse_quantity(value)
    if shape is Quantity:
        return quantity
    if quantity.nanos < 0:
        raise ValueError(f"must not be negative, but is {value}")
    return Amount(quantity.nanos)


def without_nulls(value: Any) -> Any:
    """A deep copy."""
    if isinstance(value, dict):
        return {key: without_nulls(each) for key, each in value.items() if each is not None}
    return list(map(without_nulls, value)) if isinstance(value, list) else value


def refuse_repeats(what: str, names: list[str]) -> None:
    if len(set(names)) < len(names):
        raise ValueError(f"{what} {Counter(names).most_common(1)[0][0]} is listed twice")


class OwnerReference(Wire):
    api_version: str = ""
    kind: str = ""
    name: str = ""
    uid: str = ""
    controller: bool = False

    def value(self) -> values.Owner:
        return values.Owner(self.api_version, self.kind, self.name, self.uid)


class TemplateMeta(Wire):
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}


class Meta(Wire):
    name: str
    namespace: str = ""
    uid: str = ""
    generation: Annotated[int, msgspec.Meta(ge=0, lt=2**62)] = 0
    creation_timestamp: datetime | None = None
    deletion_timestamp: datetime | None = None
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}
    finalizers: list[str] = []
    owner_references: list[OwnerReference] = []

    @property
    def controller(self) -> OwnerReference | None:
        return next((owner for owner in self.owner_references if owner.controller), None)


class Condition(Wire):
    type: str
    status: str = ""
    reason: str = ""
    message: str = ""
    last_transition_time: datetime | None = None


class Expression(Wire):
    key: str
    operator: Operator
    values: list[str] | None = None


class NodeSelectorTerm(Wire):
    match_expressions: list[Expression] = []
    match_fields: list[Expression] = []

    def term(self) -> NodeTerm:
        return NodeTerm(requirements(self.match_expressions), requirements(self.match_fields))


class NodeSelector(Wire):
    node_selector_terms: list[NodeSelectorTerm] | None = None

    def terms(self) -> tuple[NodeTerm, ...]:
        """Alternatives, never none: a selector without terms matches no node."""
        return tuple(term.term() for term in self.node_selector_terms or ()) or (NodeTerm(),)


class LabelSelector(Wire):
    match_labels: dict[str, str] = {}
    match_expressions: list[Expression] = []

    def requirements(self) -> tuple[Requirement, ...]:
        equal = (Requirement(k, Operator.IN, (v,)) for k, v in sorted(self.match_labels.items()))
        return (*equal, *requirements(self.match_expressions))


class Taint(Wire):
    key: str
    value: str = ""
    effect: str = ""

    def taint(self) -> values.Taint:
        return values.Taint(self.key, self.value, self.effect)


class Toleration(Wire):
    key: str = ""
    operator: str = ""
    value: str = ""
    effect: str = ""
    toleration_seconds: Annotated[int, msgspec.Meta(ge=-(2**63), le=2**63 - 1)] | None = None

    def toleration(self) -> values.Toleration:
        operator = self.operator or "Equal"
        return values.Toleration(
            self.key, operator, self.value, self.effect, self.toleration_seconds
        )


def requirements(expressions: Iterable[Expression]) -> tuple[Requirement, ...]:
    return tuple(Requirement(e.key, e.operator, tuple(e.values or ())) for e in expressions)


def labels(found: Mapping[str, str]) -> Labels:
    return Labels(sorted(found.items()))


def resources(nanos: Mapping[str, int]) -> Resources:
    """Round to the scheduler's units, and leave out what amounts to nothing."""
    return Resources((name, in_units(name, n)) for name, n in sorted(nanos.items()) if n > 0)


def stated(quantities: Mapping[str, Quantity]) -> Resources:
    """In the scheduler's units, for where a zero says something."""
    return Resources((name, in_units(name, quantities[name].nanos)) for name in sorted(quantities))


def amounts(quantities: Mapping[str, Quantity]) -> dict[str, int]:
    return {name: quantity.nanos for name, quantity in quantities.items()}


def epoch_ms(moment: datetime | None) -> int:
    if moment is None:
        return 0
    return round((moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp() * 1000)


def timestamp(time_ms: int) -> str:
    """A time as the API server writes it, to the second."""
    return datetime.fromtimestamp(time_ms // 1000, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
