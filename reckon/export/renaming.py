"""Replacing the names in a state, so that it can be shown to strangers and decides alike.

Names turn up inside keys, labels, selectors, CEL and sentences, so what is replaced is the word:
each run of letters, in every string. Replacements sort as their words did, since ties break on
names. A word that the engine's own source uses may mean something to it, and so stays.
"""

import ast
import re
import string
from collections.abc import Callable, Iterable, Iterator
from enum import Enum
from functools import cache
from itertools import groupby, product
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from reckon import engine, events, projections
from reckon.events.devices import Alternative, Attribute, DeviceClassSeen, TaintTarget
from reckon.events.values import FrozenMap
from reckon.events.vgpu import Card, CardChoice

T = TypeVar("T")

_UID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_WORD = re.compile(rf"{_UID}|([^\W\d_]+)")
_OF_CEL = """all bind cel charAt contains double duration endsWith exists false filter has hasValue
    in indexOf int join lastIndexOf lowerAscii map matches null one optional orValue replace size
    split startsWith string substring timestamp trim true type uint upperAscii
    e k m n u E G M P T Ei Gi Ki Mi Pi Ti"""


def renamings(values: object) -> Iterator[dict[str, str]]:
    """Ways to replace words, from the one that gives away least to the one that is safest."""
    found = words_in(values)
    private = found - vocabulary()
    yield _in_order(private, ())
    yield _in_order(private, found - private)
    # A selector may look for a part of a word, or ignore its case.
    private -= words_in(list(_device_texts(values)))
    yield _in_order(private, found - private)


def renamed(value: T, names: dict[str, str]) -> T:
    def new(found: re.Match[str]) -> str:
        return names.get(found[0], found[0])

    return _mapped(value, cache(lambda text: _WORD.sub(new, text)))  # type: ignore[no-any-return]


def words_in(value: object) -> set[str]:
    texts = {each for each in _parts(value) if type(each) is str}
    return {word for text in texts for word in _WORD.findall(text) if word}


@cache
def vocabulary() -> frozenset[str]:
    """The words in the string literals of the code that folds and decides, and those of CEL."""
    texts = [_OF_CEL]
    for package in (events, projections, engine):
        for file in Path(package.__path__[0]).rglob("*.py"):
            nodes = list(ast.walk(ast.parse(file.read_bytes())))
            docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
            literals = (n for n in nodes if isinstance(n, ast.Constant) and n not in docstrings)
            texts += (each.value for each in literals if isinstance(each.value, str))
    return frozenset(words_in(texts))


def _in_order(private: set[str], staying: Iterable[str]) -> dict[str, str]:
    """Each run of private words gets names that sort between the two words around it."""
    names: dict[str, str] = {}
    runs = [list(run) for _, run in groupby(sorted({*private, *staying}), private.__contains__)]
    for before, run, after in zip([[""], *runs], runs, [*runs[1:], ["~"]], strict=False):
        if run[0] in private:
            stem, width = _between(before[-1], after[0]), 2
            while 26**width < len(run) + len(vocabulary()):
                width += 1
            fresh = (stem + "".join(each) for each in product(string.ascii_lowercase, repeat=width))
            names |= zip(run, (each for each in fresh if each not in vocabulary()), strict=False)
    return names


def _between(low: str, high: str) -> str:
    """A stem with which any word sorts between the two, as far as there is one."""
    stems = (low[:length] + letter for length in range(len(low) + 1) for letter in _LETTERS)
    return next((each for each in stems if low < each and f"{each}~" < high), f"{low}AA")


_LETTERS = f"x{string.ascii_letters}"


def _device_texts(value: object) -> Iterator[object]:
    for part in _parts(value):
        match part:
            case Alternative() | DeviceClassSeen() | TaintTarget():
                yield part.selectors
            case Attribute() | Card() | CardChoice():
                yield part


def _parts(value: object) -> Iterator[object]:
    yield value
    if isinstance(value, msgspec.Struct):
        value = msgspec.structs.astuple(value)
    elif isinstance(value, dict):
        value = [*value, *value.values()]
    if isinstance(value, tuple | list):
        for each in value:
            yield from _parts(each)


def _mapped(value: Any, change: Callable[[str], str]) -> Any:
    match value:
        case Enum():
            return value
        case str():
            return change(value)
        case msgspec.Struct():
            return type(value)(*(_mapped(each, change) for each in msgspec.structs.astuple(value)))
        case FrozenMap():
            return type(value)(sorted((change(k), _mapped(v, change)) for k, v in value.items()))
        case tuple() | list():
            return type(value)(_mapped(each, change) for each in value)
    return value
