from pathlib import Path

import pytest

from reckon.connectors.driver.inventory import InventoryFile, read_inventory
from reckon.connectors.input_error import InputError


def test_count_makes_numbered_copies(inventory_of):
    inventory = inventory_of("""
        sharedCounters:
          - {name: card, count: 2, counters: {memory: 80Gi}}
        devices:
          - name: gpu
            count: 2
          - name: card-$(index)-half
            count: 2
            attributes: {index: $(index), bus: pci$(index), ecc: true, api: {version: 1.2.3}}
            capacity: {cores: 54}
            taints: [{key: slot, value: $(index), effect: NoSchedule}]
            consumesCounters:
              card-$(index): {memory: 40Gi}
    """)

    assert list(inventory.devices) == ["gpu-0", "gpu-1", "card-0-half", "card-1-half"]
    assert list(inventory.counter_sets) == ["card-0", "card-1"]
    assert inventory.devices["gpu-0"].published == {"name": "gpu-0"}
    assert inventory.devices["card-1-half"].published == {
        "name": "card-1-half",
        "attributes": {
            "index": {"int": 1},
            "bus": {"string": "pci1"},
            "ecc": {"bool": True},
            "api": {"version": "1.2.3"},
        },
        "capacity": {"cores": {"value": "54"}},
        "taints": [{"key": "slot", "value": "1", "effect": "NoSchedule"}],
        "consumesCounters": [{"counterSet": "card-1", "counters": {"memory": {"value": "40Gi"}}}],
    }


@pytest.mark.parametrize(
    ("field", "cause"),
    [
        ("atributes: {a: 1}", "atributes: unknown field"),
        ("count: 0", "count: expected `int` >= 1"),
        ("count: 1000000", "count: expected `int` <= 4096"),
        ("attributes: {api: 1.5}", "api: .*got `float`"),
        ("attributes: {pci-bus: 1}", "letters, digits and underscores"),
        ("attributes: {api: {version: 1.0.0, int: 1}}", "exactly one of"),
        ("attributes: {index: $(index)}", "needs a `count`"),
        ("attributes: {a: 1, gpu.example.com/a: 2}", "the same name as gpu.example.com/a"),
        ("capacity: {gpu.example.com/a: 1, a: 2}", "the same name as gpu.example.com/a"),
        ("attributes: {api: {version: v1.2.3}}", "'v1.2.3' is not a semantic version"),
        ("attributes: {api: {version: '1.2'}}", "'1.2' is not a semantic version"),
        ("consumesCounters: {card: {memory: 1001m}}", "1001m is more than the set's 1"),
        ("capacity: {memory: 80GB}", "'80GB' is not a quantity"),
        ("capacity: {memory: -1}", "-1 is negative"),
        ("capacity: {a: {value: 2, requestPolicy: {default: 1}}}", "allowMultipleAllocations"),
        ("taints: [{key: a, effect: Never}]", "invalid enum value 'Never'"),
        ("consumesCounters: {other: {memory: 1}}", "sharedCounters has no set other"),
        ("consumesCounters: {card: {cores: 1}}", "the set card has no counter cores"),
        ("bindingConditions: {Ready: /ready}", "give both"),
        ("env: {DEBUG: 1}", "put it in quotes"),
        ("env: {A=B: c}", "a variable's name"),
        ("deviceNodes: [dev/null]", "'dev/null' is not an absolute path"),
        ("mounts: [{containerPath: /a}]", "hostPath: required, but missing"),
    ],
)
def test_a_bad_field_is_named_with_its_line(inventory_of, field, cause):
    with pytest.raises(InputError, match=rf"inventory.yaml:6: devices\[1\].*{cause}"):
        inventory_of(f"""
            sharedCounters: [{{name: card, counters: {{memory: 1}}}}]
            devices:
              - name: good
              - name: bad
                {field}
        """)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", ":1: empty"),
        ("driver: a.b", ":1: devices: required"),
        ("devices: []\ndriver: ../a", ":2: driver: expected a lower-case domain name"),
        ("driver: a\ndevices: []\n---\ndriver: b", ":4: a second document"),
        ("driver: a\ndevices:\n- name: GPU", ":3: .*'GPU' is not"),
        ("driver: a\ndevices:\n- {name: g, count: 2}\n- name: g-1", ":4: .*g-1 is named twice"),
    ],
)
def test_a_bad_file_is_named_with_its_line(tmp_path: Path, text, cause):
    (tmp_path / "node.yaml").write_text(text)

    with pytest.raises(InputError, match=f"node.yaml{cause}"):
        read_inventory(tmp_path / "node.yaml")


@pytest.mark.parametrize(("written", "read"), [("8.0", 8), ("010", 8), ("10e2", 1000)])
def test_an_attribute_that_yaml_would_misread_needs_quotes(inventory_of, written, read):
    text = "devices: [{{name: a, capacity: {{b: 2.0}}, attributes: {{cc: {}}}}}]"
    with pytest.raises(InputError, match=f"yaml:2: .* {written} would be read as {read}; put it"):
        inventory_of(text.format(written))
    quoted = inventory_of(text.format(repr(written))).devices["a"].published
    assert quoted["attributes"] == {"cc": {"string": written}}


def test_only_an_edit_that_changes_the_devices_is_offered(tmp_path: Path):
    path = tmp_path / "node.yaml"
    path.write_text("driver: a\ndevices: [{name: one}]")
    file = InventoryFile(path)

    path.write_text("driver: a  # A comment.\ndevices: [{name: one}]")
    assert file.edited() is None

    path.write_text("driver: a\ndevices: [{name: two}]")
    assert list(file.edited().devices) == ["two"]
    assert file.edited() is None
    file.forget_edit()
    assert list(file.edited().devices) == ["two"]


def test_a_bad_edit_is_reported_once(tmp_path: Path):
    path = tmp_path / "node.yaml"
    path.write_text("driver: a\ndevices: []")
    file = InventoryFile(path)

    path.write_text("driver: b\ndevices: []")
    with pytest.raises(InputError, match="takes a restart"):
        file.edited()
    assert file.edited() is None

    path.unlink()
    with pytest.raises(InputError, match="No such file"):
        file.edited()
    assert file.edited() is None
