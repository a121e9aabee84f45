"""Attributes that YAML would read as another number than they seem to be.

Unquoted, `8.0` is 8, `010` is 8 and `10e2` is 1000. An attribute spelled like that is nearly always
a version or an identifier, and a selector that compares it with text would never match.
"""

import re
from collections.abc import Iterator

import yaml

from reckon.connectors.input_error import InputError
from reckon.connectors.manifests.scalars import resolve

_PLAINLY_WHOLE = re.compile(r"-?(0|[1-9][0-9_]*|0x[0-9a-fA-F]+)")


def refuse_misread_attributes(text: str, source: str) -> None:
    try:
        root = yaml.compose(text, yaml.BaseLoader)
    except yaml.YAMLError:
        return  # JSON that is not also YAML.
    for node in _attribute_values(root, inside=False):
        value = None if node.style else resolve(node.value)
        if type(value) is int and not _PLAINLY_WHOLE.fullmatch(node.value):
            raise InputError(
                f"{source}:{node.start_mark.line + 1}: the attribute value {node.value} would be"
                f" read as {value}; put it in quotes, or write {value}"
            )


def _attribute_values(node: yaml.Node | None, inside: bool) -> Iterator[yaml.ScalarNode]:
    if isinstance(node, yaml.MappingNode):
        for key, value in node.value:
            yield from _attribute_values(value, inside or key.value == "attributes")
    elif isinstance(node, yaml.SequenceNode):
        for member in node.value:
            yield from _attribute_values(member, inside)
    elif inside and isinstance(node, yaml.ScalarNode):
        yield node
