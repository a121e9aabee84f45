"""Manifests as people save them read as the clean file does."""

import io
import json
import sys

import pytest

from reckon.connectors.manifests import Document, read_documents

CLEAN = """\
apiVersion: v1
kind: Node
metadata:
  name: a
  labels: {zone: zürich}
---
apiVersion: v1
kind: Node
metadata:
  name: b
  labels: {zone: zürich}
"""
NODES = [
    {"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": {"zone": "zürich"}}}
    for name in "ab"
]
BARE = [{"metadata": node["metadata"]} for node in NODES]
ANCHORED = """\
kind: List
items:
- &node
  apiVersion: v1
  kind: Node
  metadata: &meta {name: a, labels: {zone: zürich}}
- metadata: {name: b, <<: [*meta, {name: c}]}
  <<: *node
"""
SAVED = {
    "clean": CLEAN.encode(),
    "BOM": CLEAN.encode("utf-8-sig"),
    "joined with their BOMs": b"---\n".join(p.encode("utf-8-sig") for p in CLEAN.split("---\n")),
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-16 without a mark": CLEAN.encode("utf-16-be"),
    "UTF-32": CLEAN.encode("utf-32"),
    "CRLF": CLEAN.replace("\n", "\r\n").encode(),
    "empty documents": f"---\n# nothing\n---\n{CLEAN}---\nnull\n...\n---\n".encode(),
    "nulls": CLEAN.replace("metadata:\n", "status:\nmetadata:\n  uid: null\n").encode(),
    "anchors": ANCHORED.encode(),
    "JSON with tabs": json.dumps({"kind": "List", "items": NODES}, indent="\t").encode(),
    "JSON concatenated": "".join(map(json.dumps, NODES)).encode(),
    "JSON between dashes": "\n---\n".join(map(json.dumps, NODES)).encode(),
    "JSON array": json.dumps(NODES).encode(),
    "typed list": json.dumps({"apiVersion": "v1", "kind": "NodeList", "items": BARE}).encode(),
}


@pytest.fixture
def read(tmp_path):
    def bodies(data):
        (tmp_path / "input").write_bytes(data)
        return [document.body for document in read_documents([str(tmp_path / "input")])]

    return bodies


@pytest.mark.parametrize("form", SAVED)
def test_every_form_reads_as_the_clean_file(read, form):
    assert read(SAVED[form]) == NODES


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("0.5", 0.5),
        ("500m", "500m"),
        ("1e3", 1000),
        ("2.0", 2),
        ("1_000", 1000),
        ("0644", 420),
        ("0x10", 16),
        ("9007199254740993.0", 9007199254740993),
        ("1.0000000000000000001", "1.0000000000000000001"),
        ("1e999", "1e999"),
        (".inf", ".inf"),
        ("yes", True),
        ("n", "n"),
        ("12:30", "12:30"),
        ("2026-01-01T00:00:00Z", "2026-01-01T00:00:00Z"),
        ("'1'", "1"),
        ("!!str 1", "1"),
    ],
)
def test_bare_values_mean_what_was_written(read, written, meant):
    [body] = read(f"value: {written}".encode())
    assert (body["value"], type(body["value"])) == (meant, type(meant))


def test_script_annotations_need_no_quotes(read):
    [body] = read(b"n: &n 8\nreckon.dev/sim-copies: *n\nreckon.dev/sim-exit: 010\n")
    assert body == {"n": 8, "reckon.dev/sim-copies": "8", "reckon.dev/sim-exit": "010"}
    assert Document.of({"reckon.dev/sim-x": True, "y": None}).body == {"reckon.dev/sim-x": "true"}


def test_a_null_takes_back_a_merged_field(read):
    assert read(b"a: &a {x: 1, z: 2}\nb: {<<: *a, x: null}")[0]["b"] == {"z": 2}


def test_an_empty_list_holds_nothing(read):
    assert read(b"kind: List\n---\nkind: PodList\nitems: null") == []


def test_folders_are_read_in_order_and_dash_is_standard_input(tmp_path, monkeypatch):
    for name in ("b.yml", "a/z.JSON", "c.yaml", "notes.txt", ".git/x.yaml"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(json.dumps({"name": name}))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"name: piped")))
    names = [document.body["name"] for document in read_documents([str(tmp_path), "-"])]
    assert names == ["a/z.JSON", "b.yml", "c.yaml", "piped"]
