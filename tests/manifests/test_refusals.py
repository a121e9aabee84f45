"""Wrong input gets file, line and cause, and input past a limit is refused."""

import json
from pathlib import Path

import msgspec
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from reckon.connectors.dialects.quantity import Quantity
from reckon.connectors.dialects.wire import Wire, read
from reckon.connectors.input_error import InputError
from reckon.connectors.manifests import read_documents
from reckon.connectors.manifests.limits import LARGEST_FILE_BYTES
from reckon.connectors.manifests.syntax import parse
from reckon.connectors.manifests.tree import MalformedError

LAUGHS = "a0: &a0 [x]\n" + "".join(
    f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 10)}]\n" for n in range(30)
)
CHAIN = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(200))
WRONG = {
    "duplicate": ("a: 1\nb: 2\na: 3", "3: duplicate key 'a', first given on line 1"),
    "duplicate in JSON": ('{"a": 1,\n"a": null}', "2: duplicate key 'a'"),
    "tab": ("a:\n\tb: 1", "2: not valid YAML: indent with spaces"),
    "no-break space": ("a:\xc2\xa01\nb: 2", "2: not valid YAML.*no-break space"),
    "fence": ("```yaml\na: 1\n```", "1: not valid YAML: remove the Markdown fence"),
    "comment in JSON": ('// saved\n{\n"a": 1}', "3: not valid YAML.*// comments"),
    "indentation": ("a:\n  b: 1\n c: 2", "3: not valid YAML"),
    "open quote": ("a: 1\nb: 'x\nc: 2\n", "3: not valid YAML.*begins on line 2"),
    "missing comma": ('{"a": 1\n"b": 2}', "2: not valid JSON"),
    "template": ("a: 1\nb: {{ .Values.b }}", "2: a key must be text"),
    "prose": ("a: 1\n---\nhello", "3: expected an object"),
    "items": ("kind: List\nitems: 3", "2: items: expected a list"),
    "tag": ("a: !!python/name:os.system x", "1: unknown tag"),
    "merge": ("<<: 3", "1: `<<` takes a mapping"),
    "alias of itself": ("a: &a\n  b: *a", r"2: \*a names no finished"),
    "alias across documents": ("a: &a 1\n---\nb: *a", r"3: \*a names no finished"),
    "control character": ("a: 1\nb: \x1b", r"2: control character U\+001B"),
    "Latin-1": ("a: 1\nb: \xe9", "2: not UTF-8 text"),
    "deep YAML": ("a: " + "[" * 1_000_000, "1: nested deeper than the limit of 100"),
    "deep JSON": ('{"a":' * 1_000_000, "1: nested deeper than the limit of 100"),
    "deep by aliases": (CHAIN, "100: nested deeper"),
    "alias expansion": (LAUGHS, "8: aliases expand to more than the limit"),
}


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("fault", WRONG)
def test_a_fault_is_named_with_its_line(fault):
    text, message = WRONG[fault]
    Path("in.yaml").write_bytes(text.encode("latin-1"))
    with pytest.raises(InputError, match=f"^in.yaml:{message}"):
        read_documents(["in.yaml"])


def test_missing_empty_and_huge_inputs_are_refused():
    with pytest.raises(InputError, match=r"^absent: No such file"):
        read_documents(["absent"])
    with pytest.raises(InputError, match=r"files in this folder"):
        read_documents(["."])
    with Path("huge").open("wb") as file:
        file.truncate(LARGEST_FILE_BYTES + 1)
    with pytest.raises(InputError, match=r"^huge: larger than the limit of 128 MiB"):
        read_documents(["huge"])


class Container(Wire):
    name: str
    labels: dict[str, str] = msgspec.field(default_factory=dict)
    requests: dict[str, Quantity] = msgspec.field(default_factory=dict)


class Spec(Wire):
    containers: list[Container]


@pytest.mark.parametrize("dump", [yaml.safe_dump, lambda body: json.dumps(body, indent=1)])
@pytest.mark.parametrize(
    ("fields", "culprit", "message"),
    [
        ({"requests": {"cpu": 1, "memory": "1GB"}}, "1GB", "requests.memory: '1GB' is not a"),
        ({"requests": {"a": 1, "b/c": True}}, "true", "requests[b/c]: expected a quantity"),
        ({"labels": {"a": "b", "rack": 7}}, "7", "labels.rack: expected `str`, got `int`; put"),
        ({"name": 7}, "7", "name: expected `str`"),
    ],
)
def test_a_type_error_points_at_the_entry(dump, fields, culprit, message):
    text = dump({"spec": {"containers": [{"name": "x"}, {"name": "z"} | fields]}})
    Path("in").write_text(text)
    [document] = read_documents(["in"])
    with pytest.raises(msgspec.ValidationError) as raised:
        read(document.body["spec"], Spec)
    line = text[: text.index(culprit)].count("\n") + 1
    error = document.invalid(raised.value, within=["spec"])
    assert str(error).startswith(f"in:{line}: spec.containers[1].{message}")


@settings(derandomize=True, max_examples=500, deadline=None, database=None)
@given(st.lists(st.sampled_from([*'{}[]",:\n\t -?|#\\', "a", "1", "&a ", "*a", "<<", "---", '{"'])))
def test_any_text_parses_or_is_refused_on_one_of_its_lines(pieces):
    text = "".join(pieces)
    try:
        lines = [tree.lines[0] for tree in parse(text)]
    except MalformedError as error:
        lines = [error.line]
    assert all(1 <= line <= text.count("\n") + 1 for line in lines)
