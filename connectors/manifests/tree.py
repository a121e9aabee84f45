"""Builds JSON values from a parser's events, and beside each the lines that it came from.

Nothing here recurses or expands an alias, so the limits are enforced before they cost anything.
"""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from reckon.connectors.manifests.limits import (
    DEEPEST_NESTING,
    LARGEST_ALIAS_EXPANSION_BYTES,
    MIB,
    SYNTAX_BYTES,
)
from reckon.connectors.manifests.scalars import resolve

# Annotations are text. Ours mostly hold numbers, so they are taken as written, quoted or not.
SCRIPT_PREFIX = "reckon.dev/sim-"
TOO_DEEP = f"nested deeper than the limit of {DEEPEST_NESTING} levels"
_MERGE_KEY = "<<"

# The line of a value, and the same for each of its members. A field's line is its key's.
Lines = tuple[int, "dict[str | int, Lines] | None"]


class MalformedError(Exception):
    def __init__(self, line: int, cause: str) -> None:
        super().__init__(cause)
        self.line = line


class Tree(NamedTuple):
    value: Any
    lines: Lines


class _Anchored(NamedTuple):
    tree: Tree
    size_bytes: int
    height: int


@dataclass(slots=True)
class _Open:
    """A mapping or list whose end has not come yet."""

    value: Any
    line: int
    anchor: str | None
    began_at_bytes: int
    members: dict[str | int, Lines] = field(default_factory=dict)
    height: int = 1
    key: str | None = None
    key_line: int = 0
    merged: tuple[Tree, ...] = ()


class TreeBuilder:
    def __init__(self) -> None:
        self.trees: list[Tree] = []
        self._open: list[_Open] = []
        self._anchors: dict[str, _Anchored] = {}
        self._size_bytes = 0
        self._expanded_bytes = 0

    def scalar(self, text: str, plain: bool, line: int, anchor: str | None = None) -> None:
        size_bytes = len(text) + SYNTAX_BYTES
        self._size_bytes += size_bytes
        if anchor:
            tree = Tree(resolve(text) if plain else text, (line, None))
            self._anchors[anchor] = _Anchored(tree, size_bytes, 0)
        if self._open:
            parent = self._open[-1]
            if parent.key is not None:
                if plain and parent.key.startswith(SCRIPT_PREFIX):
                    plain = resolve(text) is None
            elif type(parent.value) is dict:
                parent.key, parent.key_line = text, line
                return
        self._add(resolve(text) if plain else text, (line, None))

    def begin(self, empty: dict[str, Any] | list[Any], line: int, anchor: str | None) -> None:
        self._check_depth(1, line)
        if anchor:
            self._anchors.pop(anchor, None)
        self._open.append(_Open(empty, line, anchor, self._size_bytes))
        self._size_bytes += SYNTAX_BYTES

    def end(self) -> None:
        done = self._open.pop()
        for source in done.merged:
            for key, lines in (source.lines[1] or {}).items():
                if key not in done.members:
                    done.members[key] = lines
                    if key in source.value:
                        done.value[key] = source.value[key]
        lines = (done.line, done.members)
        if done.anchor:
            size_bytes = self._size_bytes - done.began_at_bytes
            self._anchors[done.anchor] = _Anchored(Tree(done.value, lines), size_bytes, done.height)
        self._add(done.value, lines, done.height)

    def alias(self, anchor: str, line: int) -> None:
        if anchor not in self._anchors:
            raise MalformedError(line, f"*{anchor} names no finished &{anchor} in this document")
        (value, lines), size_bytes, height = self._anchors[anchor]
        if not height and value is not None and self._wants_text():
            self.scalar(value if isinstance(value, str) else str(value).lower(), False, line)
        else:
            self._check_depth(height, line)
            self._size_bytes += size_bytes
            self._add(value, (line, lines[1]), height)
        self._expanded_bytes += size_bytes
        if self._expanded_bytes > LARGEST_ALIAS_EXPANSION_BYTES:
            limit = LARGEST_ALIAS_EXPANSION_BYTES // MIB
            raise MalformedError(line, f"aliases expand to more than the limit of {limit} MiB")

    def _wants_text(self) -> bool:
        parent = self._open[-1]
        return type(parent.value) is dict and (
            parent.key is None or parent.key.startswith(SCRIPT_PREFIX)
        )

    def _check_depth(self, height: int, line: int) -> None:
        if len(self._open) + height > DEEPEST_NESTING:
            raise MalformedError(line, TOO_DEEP)

    def _add(self, value: Any, lines: Lines, height: int = 0) -> None:
        """Nulls are dropped, as an API server drops them."""
        if not self._open:
            self._anchors.clear()
            if value is not None:
                self.trees.append(Tree(value, lines))
            return
        parent = self._open[-1]
        if height >= parent.height:
            parent.height = height + 1
        if type(parent.value) is list:
            if value is not None:
                parent.members[len(parent.value)] = lines
                parent.value.append(value)
            return
        key, parent.key = parent.key, None
        if key is None:
            raise MalformedError(lines[0], "a key must be text; is this an unrendered template?")
        if key == _MERGE_KEY:
            parent.merged += _mappings(value, lines)
        elif key in parent.members:
            first_line = parent.members[key][0]
            raise MalformedError(
                parent.key_line, f"duplicate key {key!r}, first given on line {first_line}"
            )
        else:
            parent.members[key] = (parent.key_line, lines[1])
            if value is not None:
                parent.value[key] = value


def _mappings(value: Any, lines: Lines) -> tuple[Tree, ...]:
    if isinstance(value, dict):
        return (Tree(value, lines),)
    if isinstance(value, list) and all(isinstance(item, dict) for item in value):
        return tuple(map(Tree, value, (lines[1] or {}).values()))
    raise MalformedError(lines[0], "`<<` takes a mapping or a list of mappings")
