"""Rewrite a selector so that a stock CEL runtime answers as Kubernetes does, and always alike.

- An unknown domain of `attributes` or `capacity` is an empty map.
- Macros visit a map in key order; the runtime's own order differs between processes.
- Quantities and versions travel as bytes, which must not compare with `<` or equal a string.
- Kubernetes' list functions are spelled out in CEL, because handing the runtime's Python binding
  a list that holds an optional crashes the process.

The same walk finds which parts of `device` the selector can read.
"""

import re
from collections.abc import Mapping

from reckon.engine.devices.cel.syntax import (
    Call,
    Chain,
    Expression,
    Group,
    Index,
    Select,
    Step,
    atom,
    parse,
    plain_string,
)

Path = tuple[str, ...]
"""Into `device`: a field, then a domain, then a name. It stands for everything below it."""

_Aliases = Mapping[str, Path]

_RESERVED = "reckon_"
_SECTIONS = (("attributes",), ("capacity",))
_ORDERINGS = ("<", "<=", ">", ">=")
_LOOSER_THAN_IN = ("&&", "||", "?", ":")
_LITERAL = re.compile(r"""['"\d]|(true|false)$""")

# In these templates `$` is the receiver.
_IS_MAP, _IS_LIST = "type($) == type({{}})", "type($) == type([])"
_KEYS = f"({_IS_MAP} ? $.map($k, $k).sort() : lists.range(size($)))"
_ORDERED = f"{_IS_MAP} ? $.map($k, $k).sort() : $"
_PLAIN = "type($) == type(b'') ? reckon_incomparable() : $"
_PLACES = "lists.range(size($)).filter($k, $[$k] == $v)"
_STRING = "type($) == type(b'') ? reckon_string($) : string($)"
_UNWRAPPED = "$.filter($k, $k.hasValue()).map($k, $k.value())"
# The runtime's `extractAll` drops empty matches, so each match is fenced with a non-character.
_MATCHES = (
    r"cel.bind($p, regex.replace($, {0}, '\uffff\\0\uffff').split('\uffff'),"
    " lists.range(size($p) / 2).map($k, $p[2 * $k + 1]))"
)
_ONE_VARIABLE = {
    *((name, 2) for name in ("all", "exists", "exists_one", "existsOne", "filter", "map")),
    ("map", 3),
}
_TEMPLATES = {
    ("all", 3): _KEYS + ".all({0}, cel.bind({1}, $[{0}], {2}))",
    ("exists", 3): _KEYS + ".exists({0}, cel.bind({1}, $[{0}], {2}))",
    ("existsOne", 3): _KEYS + ".exists_one({0}, cel.bind({1}, $[{0}], {2}))",
    ("exists_one", 3): _KEYS + ".exists_one({0}, cel.bind({1}, $[{0}], {2}))",
    ("transformList", 3): _KEYS + ".map({0}, cel.bind({1}, $[{0}], {2}))",
    ("transformList", 4): _KEYS
    + ".map({0}, cel.bind({1}, $[{0}], {2}), cel.bind({1}, $[{0}], {3}))",
    ("isSorted", 0): "$ == $.sort()",
    ("min", 0): "$.sort()[0]",
    ("max", 0): "$.sort()[size($) - 1]",
    ("sum", 0): "reckon_sum($.map($k, string($k - $k + $k)).join(' '))",  # Only numbers subtract.
    ("includes", 1): f"cel.bind($v, dyn({{0}}), {_IS_LIST} ? $v in $ : $ == $v)",
    ("indexOf", 1): f"cel.bind($v, dyn({{0}}), {_IS_LIST}"
    f" ? {_PLACES}[?0].orValue(-1) : $.indexOf($v))",
    ("lastIndexOf", 1): f"cel.bind($v, dyn({{0}}), {_IS_LIST}"
    f" ? {_PLACES}.reverse()[?0].orValue(-1) : $.lastIndexOf($v))",
    ("find", 1): "regex.extract($, reckon_ungrouped({0})).orValue('')",
    ("findAll", 1): _MATCHES,
    ("findAll", 2): f"cel.bind($v, {_MATCHES},"
    " cel.bind($k, {1}, $k < 0 || $k > size($v) ? $v : $v.slice(0, $k)))",
    ("unwrapOpt", 0): _UNWRAPPED,
}


def rewrite(source: str) -> tuple[str, frozenset[Path]]:
    """The expression to run, and what it reads. Raises `ValueError` if it is malformed."""
    walk = _Walk()
    text = walk.expression(parse(source), {"device": ()})
    return text, frozenset(walk.reads)


class _Walk:
    def __init__(self) -> None:
        self.reads: set[Path] = set()

    def expression(self, items: Expression, aliases: _Aliases, in_has: bool = False) -> str:
        parts = []
        for at, item in enumerate(items):
            if isinstance(item, str):
                parts.append(item)
                continue
            before, after = items[max(0, at - 3) : at], items[at + 1 : at + 3]
            _refuse_ordering(item, before[-1:] + after[:1])
            path, length = _path(item, aliases)
            text = self.chain(item, aliases, in_has)
            if path is not None:
                whole = length == len(item.steps)
                self.reads.add(path + _tested_name(before, after) if whole else path)
                if whole and len(path) == 3 and _equals_literal(after):
                    text = _expand(_PLAIN, text)
            parts.append(text)
        return " ".join(parts)

    def chain(self, chain: Chain, aliases: _Aliases, in_has: bool = False) -> str:
        text = self._head(chain.head, aliases)
        for at, step in enumerate(chain.steps):
            tested = in_has and at == len(chain.steps) - 1
            if isinstance(step, Call):
                text = self._call(text, step, aliases)
                continue
            to_domain = at < 2 and _is_section(Chain(chain.head, chain.steps[:at]), aliases)
            mark = "?" if step.optional or (to_domain and not tested) else ""
            if isinstance(step, Index):
                text += f"[{mark}{self.expression(step.key, aliases)}]"
            else:
                text += f".{mark}{step.name}"
            if mark and not step.optional:
                text += ".orValue(dyn({}))"
        return text

    def _head(self, head: str | Group | Call, aliases: _Aliases) -> str:
        if isinstance(head, str):
            return _permitted(head)
        if isinstance(head, Group):
            items = ", ".join(self.expression(item, aliases) for item in head.items)
            return head.brackets[0] + items + head.brackets[1]
        arguments = [self.expression(each, aliases, head.name == "has") for each in head.arguments]
        if (head.name, len(arguments)) == ("string", 1):
            return _expand(_STRING, *arguments)
        return f"{_permitted(head.name)}({', '.join(arguments)})"

    def _call(self, receiver: str, call: Call, aliases: _Aliases) -> str:
        form = _permitted(call.name), len(call.arguments)
        if receiver == "cel" and form == ("bind", 3):
            return self._bind(*call.arguments, aliases=aliases)
        if call.name.startswith("transformMap"):  # The runtime parses these but cannot run them.
            raise ValueError(f"{call.name} is not defined in Reckon's CEL")
        variables = [atom(each) for each in call.arguments[: _variables(*form)]]
        inner = {name: path for name, path in aliases.items() if name not in variables}
        arguments = [self.expression(each, inner) for each in call.arguments]
        if receiver == "optional" and form == ("unwrap", 1):
            return _expand(_UNWRAPPED, *arguments)
        if receiver == "ip" and form == ("isCanonical", 1):
            return f"reckon_is_canonical({arguments[0]})"
        if form in _TEMPLATES:
            return _expand(_TEMPLATES[form], receiver, *arguments)
        if form in _ONE_VARIABLE:
            receiver = _expand(_ORDERED, receiver)
        return f"{receiver}.{call.name}({', '.join(arguments)})"

    def _bind(self, *arguments: Expression, aliases: _Aliases) -> str:
        """A name for a part of the device reads only what is then selected from it."""
        variable, value, body = arguments
        name = _permitted(atom(variable))
        inner = {other: path for other, path in aliases.items() if other != name}
        match value:
            case [Chain() as chain] if (path := _whole_path(chain, aliases)) is not None:
                inner[name], bound = path, self.chain(chain, aliases)
                if len(path) >= 3 or any(_is_optional(step) for step in chain.steps):
                    self.reads.add(path)
            case _:
                bound = self.expression(value, aliases)
        return f"cel.bind({name}, {bound}, {self.expression(body, inner)})"


def _expand(template: str, receiver: str, *arguments: str) -> str:
    body = template.replace("$", _RESERVED).format(*arguments)
    return f"cel.bind({_RESERVED}, dyn({receiver}), {body})"


def _permitted(name: str) -> str:
    if name.startswith(_RESERVED):
        raise ValueError(f"names that begin with {_RESERVED} are reserved")
    return name


def _variables(macro: str, arguments: int) -> int:
    if (macro, arguments) in _ONE_VARIABLE or macro in ("optMap", "optFlatMap", "sortBy"):
        return 1
    return 2 if arguments > 2 and macro.startswith(("all", "exists", "transform")) else 0


def _path(chain: Chain, aliases: _Aliases) -> tuple[Path | None, int]:
    """How far a chain leads into the device by constant names, and in how many steps."""
    if not isinstance(chain.head, str) or chain.head not in aliases:
        return None, 0
    path = aliases[chain.head]
    for at, step in enumerate(chain.steps):
        name = plain_string(step.key) if isinstance(step, Index) else None
        if isinstance(step, Select):
            name = step.name.strip("`")
        if name is None:
            return path, at
        path += (name,)
    return path, len(chain.steps)


def _whole_path(chain: Chain, aliases: _Aliases) -> Path | None:
    path, length = _path(chain, aliases)
    return path if length == len(chain.steps) else None


def _is_section(chain: Chain, aliases: _Aliases) -> bool:
    return _whole_path(chain, aliases) in _SECTIONS and not any(map(_is_optional, chain.steps))


def _is_optional(step: Step) -> bool:
    return not isinstance(step, Call) and step.optional


def _tested_name(before: Expression, after: Expression) -> Path:
    """In `'name' in map`, only that name is read."""
    alone = all(other in _LOOSER_THAN_IN for other in before[:-2] + after[:1])
    name = plain_string(before[-2:-1]) if alone and before[-1:] == ["in"] else None
    return () if name is None else (name,)


def _equals_literal(after: Expression) -> bool:
    return after[:1] == ["=="] and bool(_LITERAL.match(atom(after[1:])))


def _refuse_ordering(chain: Chain, neighbours: Expression) -> None:
    match chain:
        case Chain(Call("quantity" | "semver" as kind), []):
            if any(neighbour in _ORDERINGS for neighbour in neighbours):
                raise ValueError(f"a {kind} is compared with compareTo, not with < or >")
