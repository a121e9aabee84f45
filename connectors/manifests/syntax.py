"""The two parsers, each feeding the same tree builder."""

import json
import re

import yaml

from reckon.connectors.manifests.tree import TOO_DEEP, MalformedError, Tree, TreeBuilder

_Parser = yaml.CBaseLoader if yaml.__with_libyaml__ else yaml.BaseLoader

_STANDARD_TAG = "tag:yaml.org,2002:"
_TEXT_TAGS = {"!", *(_STANDARD_TAG + name for name in ("str", "binary", "timestamp", "merge"))}
_VALUE_TAGS = {_STANDARD_TAG + name for name in ("int", "float", "bool", "null")}
_UNPRINTABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ufffe\uffff]")

_JSON_START = re.compile(r'[\s\[]*\{\s*"')
_JSON_COMMENT = re.compile(r"^[ \t]*/[/*]", re.MULTILINE)
_JSON_TOKEN = re.compile(r'[ \t,:]*+("(?:[^"\\]++|\\.)*+"|[\[\]{}\n]|[^\s,\[\]{}"]+)')
_SPACE = re.compile(r"[ \t\n]*")


def parse(text: str) -> list[Tree]:
    """Like kubectl, try JSON on what looks like it, and YAML on anything that is not."""
    if not _JSON_START.match(text):
        return _parse_yaml(text)
    try:
        _check_json(text)
    except MalformedError as json_error:
        try:
            return _parse_yaml(text)
        except MalformedError as yaml_error:
            # The parser that got further is the one that the author had in mind.
            raise max(json_error, yaml_error, key=lambda error: error.line) from None
    return _parse_json(text)


def _parse_yaml(text: str) -> list[Tree]:
    if found := _UNPRINTABLE.search(text):
        line = text.count("\n", 0, found.start()) + 1
        raise MalformedError(line, f"control character U+{ord(found[0]):04X} is not allowed")
    builder = TreeBuilder()
    try:
        for event in iter(_Parser(text).get_event, None):
            line = event.start_mark.line + 1  # type: ignore[union-attr]
            if isinstance(event, yaml.ScalarEvent):
                plain = _is_value_tag(event.tag, line) if event.tag else not event.style
                builder.scalar(event.value, plain, line, event.anchor)
            elif isinstance(event, yaml.CollectionEndEvent):
                builder.end()
            elif isinstance(event, yaml.MappingStartEvent):
                builder.begin({}, line, event.anchor)
            elif isinstance(event, yaml.SequenceStartEvent):
                builder.begin([], line, event.anchor)
            elif isinstance(event, yaml.AliasEvent):
                builder.alias(str(event.anchor), line)
    except yaml.MarkedYAMLError as error:
        raise _explain(error, text) from None
    return builder.trees


def _is_value_tag(tag: str, line: int) -> bool:
    if tag not in _TEXT_TAGS and tag not in _VALUE_TAGS:
        raise MalformedError(line, f"unknown tag {tag.replace(_STANDARD_TAG, '!!')}")
    return tag in _VALUE_TAGS


def _explain(error: yaml.MarkedYAMLError, text: str) -> MalformedError:
    lines = text.rstrip("\n").split("\n")
    line = min(error.problem_mark.line + 1 if error.problem_mark else 1, len(lines))
    cause = f"not valid YAML: {error.problem}"
    if "nesting depth" in cause:  # libyaml looks ahead, and may meet its own limit first.
        cause = TOO_DEEP
    elif "\t" in lines[line - 1].removesuffix(lines[line - 1].lstrip()):
        cause = "not valid YAML: indent with spaces, not tabs"
    elif "\xa0" in "".join(lines[max(line - 2, 0) : line]):
        cause += " (there is a no-break space on this line or the one before)"
    elif lines[line - 1].lstrip().startswith("```"):
        cause = "not valid YAML: remove the Markdown fence"
    elif _JSON_COMMENT.search("\n".join(lines[:line])) and "{" in text:
        cause += " (neither YAML nor JSON has // comments)"
    elif error.context and error.context_mark and error.context_mark.line + 1 < line:
        cause += f" ({error.context} that begins on line {error.context_mark.line + 1})"
    return MalformedError(line, cause)


def _check_json(text: str) -> None:
    """The standard parser knows the grammar but keeps no lines, so it only checks."""
    decoder = json.JSONDecoder(parse_int=len, object_pairs_hook=len)
    position = 0
    try:
        while (space := _SPACE.match(text, position)) and space.end() < len(text):
            position = space.end()
            _, position = decoder.raw_decode(text, position)
    except json.JSONDecodeError as error:
        raise MalformedError(error.lineno, f"not valid JSON: {error.msg}") from None
    except RecursionError:
        raise MalformedError(text.count("\n", 0, position) + 1, TOO_DEEP) from None


def _parse_json(text: str) -> list[Tree]:
    builder = TreeBuilder()
    line = 1
    for match in _JSON_TOKEN.finditer(text.rstrip()):
        token = match[1]
        if token[0] == '"':
            builder.scalar(_unescape(token) if "\\" in token else token[1:-1], False, line)
        elif token == "\n":
            line += 1
        elif token in "{[":
            builder.begin({} if token == "{" else [], line, None)
        elif token in "}]":
            builder.end()
        else:
            builder.scalar(token, True, line)
    return builder.trees


def _unescape(token: str) -> str:
    """Half a surrogate pair could not be written out again, so it is replaced, as Go does."""
    text: str = json.loads(token)
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
