"""One round with all that it was decided on, as a file to decide again without its log."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from reckon.audit.moment import Moment, state_at
from reckon.connectors.input_error import InputError
from reckon.engine.decide import ENGINE_VERSION, decide
from reckon.engine.faults import Fault
from reckon.engine.memo import Memo
from reckon.events.avro import EVENT_CLASSES
from reckon.events.decisions import Decision, Round
from reckon.events.incidents import Quarantined
from reckon.events.log import Store
from reckon.events.observations import Observation
from reckon.events.values import Value
from reckon.export.events import passages
from reckon.export.renaming import renamed, renamings, words_in
from reckon.projections.advice import Advice
from reckon.projections.snapshots import KEPT, keep, restore
from reckon.projections.state import State

FORMAT = "reckon.round/1"
_CLASSES = {cls.__name__: cls for cls in (*EVENT_CLASSES, *KEPT)}
# What a fold raises when its values do not belong together.
_INCONSISTENT = (LookupError, ValueError, TypeError, AttributeError, AssertionError, NameError)


class Reproduction(msgspec.Struct, frozen=True):
    round: Round
    state: list[Value]  # After the round before.
    observed: list[tuple[str, Observation]]  # With their clusters.
    decisions: list[Decision]  # As they were recorded.

    def begun(self) -> State:
        try:
            state = restore(self.state)
            state.begin(self.round.time_ms, self.round.settings, self.observed, self.round.silent)
        except _INCONSISTENT as error:
            raise InputError(f"its state does not hold together ({error!r})") from error
        return state

    def decided(self) -> list[Decision]:
        """Raises a `Fault` if `decide` does."""
        return decide(self.begun(), Memo()).decisions


def of_fault(state: State, fault: Fault) -> Reproduction:
    """From the state that it was met in, which has the round's inputs folded already."""
    head = state.round + 1, state.now.time_ms, (), ENGINE_VERSION
    round = Round(*head, complete=False, advisory=state.advisory)
    return Reproduction(round, _kept(state), [], [fault.quarantine])


def _kept(state: State) -> list[Value]:
    return [v for v in keep(state) if not (isinstance(v, Advice) and v.closed_ms is not None)]


def _outcome(state: State) -> list[Decision]:
    try:
        return decide(state, Memo()).decisions
    except Fault as fault:
        return [fault.quarantine]


def _gist(decisions: list[Decision]) -> list[object]:
    """A fault's wording names our code, which renaming knows nothing of."""
    return [(d.workload, d.lifecycle) if isinstance(d, Quarantined) else d for d in decisions]


class Made(NamedTuple):
    reproduction: Reproduction
    as_recorded: bool  # Whether this engine decides it as the log says.
    remaining: list[str]  # The words of its objects that were not replaced.


class Irreproducible(Exception):
    pass


def reproduce(store: Store, number: int, *, rename: bool) -> Made:
    """It is checked, by way of its stored form, to decide what the log's own state does."""
    if number < 1:
        raise InputError("rounds are numbered from 1")
    state, moment = state_at(store, Moment(round=number - 1)), Moment(round=number)
    kept = _kept(state)
    if (passage := next(passages(store, moment, moment), None)) is None:
        raise InputError(f"there is no round {number}: the last is {state.round}")
    round, observed, decisions = passage
    original = Reproduction(replace(round, cuts=()), kept, observed, decisions)
    state.begin(round.time_ms, round.settings, observed, round.silent)
    expected = _outcome(state)
    for names in renamings(original) if rename else [{}]:
        candidate = renamed(original, names)
        if _decides(candidate, renamed(expected, names)):
            objects = [each.objects for each in state.clusters.values()]
            remaining = sorted(words_in(objects) - names.keys()) if rename else []
            return Made(candidate, expected == original.decisions, remaining)
    advice = " with its names replaced; export it without --rename" if rename else " from a copy"
    raise Irreproducible(f"round {number} is decided differently{advice}")


def _decides(candidate: Reproduction, expected: list[Decision]) -> bool:
    try:
        return _gist(_outcome(decode(encode(candidate)).begun())) == _gist(expected)
    except InputError:
        return False


def encode(reproduction: Reproduction) -> bytes:
    """JSON, with a line for each value, so that its sender can read and grep it."""

    def lines(name: str, rows: Iterable[dict[str, Any]]) -> bytes:
        return f',\n"{name}":[\n'.encode() + b",\n".join(map(msgspec.json.encode, rows)) + b"\n]"

    head = msgspec.json.encode({"format": FORMAT, "round": _brief(reproduction.round)})
    return b"".join(
        (
            head.removesuffix(b"}"),
            lines("state", map(_row, reproduction.state)),
            lines("observed", ({"cluster": c} | _row(event) for c, event in reproduction.observed)),
            lines("decisions", map(_row, reproduction.decisions)),
            b"}\n",
        )
    )


class _Row(msgspec.Struct):
    type: str
    value: dict[str, Any]
    cluster: str = ""


class _Header(msgspec.Struct):
    format: str = ""


class _File(msgspec.Struct):
    round: dict[str, Any]
    state: list[_Row]
    observed: list[_Row]
    decisions: list[_Row]


def decode(text: bytes) -> Reproduction:
    try:
        if (stated := msgspec.json.decode(text, type=_Header).format) != FORMAT:
            raise InputError(f"its format is {stated[:40]!r}, and this Reckon reads {FORMAT}")
        file = msgspec.json.decode(text, type=_File)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"it is not what `reckon export round` writes: {error}") from error
    return Reproduction(
        _value(_Row("Round", file.round), "round"),
        [_value(row, f"state[{n}]") for n, row in enumerate(file.state)],
        [(row.cluster, _value(row, f"observed[{n}]")) for n, row in enumerate(file.observed)],
        [_value(row, f"decisions[{n}]") for n, row in enumerate(file.decisions)],
    )


def _value(row: _Row, place: str) -> Any:
    if row.type not in _CLASSES:
        raise InputError(f"{place}: there is no {row.type[:40]!r}; a newer Reckon may read it")
    try:
        return msgspec.convert(row.value, _CLASSES[row.type], dec_hook=lambda cls, v: cls(v))
    except msgspec.ValidationError as error:
        raise InputError(f"{place}: {error}") from error


def _row(value: Value) -> dict[str, Any]:
    return {"type": type(value).__name__, "value": _brief(value)}


def _brief(value: object) -> object:
    """Without the fields that have their defaults."""
    if isinstance(value, tuple):
        return [_brief(each) for each in value]
    if not isinstance(value, msgspec.Struct):
        return value
    names, values = value.__struct_fields__, msgspec.structs.astuple(value)
    defaults = dict(zip(reversed(names), reversed(value.__struct_defaults__), strict=False))
    stated = zip(names, values, strict=True)
    return {name: _brief(v) for name, v in stated if name not in defaults or defaults[name] != v}
