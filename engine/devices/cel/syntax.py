"""Just enough of CEL's grammar to rewrite an expression.

An expression is a flat list of operators and chains; a chain is an operand with its selections,
indexes and calls. Operator precedence is left to the real parser.
"""

import re
from dataclasses import dataclass

DEEPEST = 64
LONGEST = 10 * 1024

_TOKEN = re.compile(
    r"""\s+|//[^\n]*|(
        (?:[bB]?[rR]|[rR][bB])(?:'''.*?'''|\"\"\".*?\"\"\"|'[^'\n]*'|"[^"\n]*")
      | [bB]?(?:'''(?:\\.|[^\\])*?'''|\"\"\"(?:\\.|[^\\])*?\"\"\"
               |'(?:\\.|[^\\'\n])*'|"(?:\\.|[^\\"\n])*")
      | (?:\d*\.\d+|\d+)(?:[eE][+-]?\d+)?\w*
      | \w+ | `[^`]*` | [=!<>]= | && | \|\| | .
    )""",
    re.VERBOSE | re.DOTALL | re.ASCII,
)
_OPERAND = re.compile(r"""\w|\.\d|['"].""", re.DOTALL)
_CLOSERS = {"(": ")", "[": "]", "{": "}"}


@dataclass(frozen=True, slots=True)
class Select:
    name: str
    optional: bool


@dataclass(frozen=True, slots=True)
class Index:
    key: "Expression"
    optional: bool


@dataclass(frozen=True, slots=True)
class Call:
    name: str
    arguments: list["Expression"]


@dataclass(frozen=True, slots=True)
class Group:
    """Parentheses, a list or a map."""

    brackets: str
    items: list["Expression"]


Step = Select | Index | Call


@dataclass(frozen=True, slots=True)
class Chain:
    head: str | Group | Call
    steps: list[Step]


Expression = list[str | Chain]


def parse(source: str) -> Expression:
    """Raises `ValueError` where brackets do not pair up or a limit is passed."""
    if len(source) > LONGEST:
        raise ValueError(f"it is longer than {LONGEST} characters")
    tokens = ["", *reversed([token for token in _TOKEN.findall(source) if token])]
    return _single(_until("", tokens, 0))


def atom(expression: Expression) -> str:
    """The name or literal that is the whole expression, or nothing."""
    match expression:
        case [Chain(str(token), [])]:
            return token
    return ""


def plain_string(expression: Expression) -> str | None:
    """The value of a string literal that has no escapes."""
    found = re.fullmatch(r"""'([^'\\]*)'|"([^"\\]*)\"""", atom(expression))
    return found[0][1:-1] if found else None


def _until(closer: str, tokens: list[str], depth: int) -> list[Expression]:
    """Read comma-separated expressions. `tokens` is a stack whose bottom is the empty string."""
    if depth > DEEPEST:
        raise ValueError(f"it nests more than {DEEPEST} deep")
    items: list[Expression] = [[]]
    while (token := tokens.pop()) != closer:
        if token in ("", ")", "]", "}"):
            raise ValueError("its brackets do not pair up")
        if token == ",":
            items.append([])
        elif token in _CLOSERS or (token != "in" and _OPERAND.match(token)):
            items[-1].append(Chain(_head(token, tokens, depth), _steps(tokens, depth)))
        else:
            items[-1].append(token)
    return [] if items == [[]] else items


def _head(token: str, tokens: list[str], depth: int) -> str | Group | Call:
    if token in _CLOSERS:
        return Group(token + _CLOSERS[token], _until(_CLOSERS[token], tokens, depth + 1))
    return Call(token, _until(")", tokens, depth + 1)) if _skip("(", tokens) else token


def _steps(tokens: list[str], depth: int) -> list[Step]:
    steps: list[Step] = []
    while tokens[-1] in (".", "["):
        indexing, optional = tokens.pop() == "[", _skip("?", tokens)
        if indexing:
            steps.append(Index(_single(_until("]", tokens, depth + 1)), optional))
        elif not (name := tokens.pop()):
            raise ValueError("it ends with a dot")
        elif not optional and _skip("(", tokens):
            steps.append(Call(name, _until(")", tokens, depth + 1)))
        else:
            steps.append(Select(name, optional))
    return steps


def _skip(token: str, tokens: list[str]) -> bool:
    return tokens[-1] == token and bool(tokens.pop())


def _single(items: list[Expression]) -> Expression:
    if len(items) != 1:
        raise ValueError("an expression is missing, or a comma is out of place")
    return items[0]
