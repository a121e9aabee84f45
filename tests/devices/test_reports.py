"""What `why`, `get devices`, `get pools` and `verify` are told."""

import pytest
from msgspec.structs import replace

from reckon.engine.devices import audit, device_rows, explain, pool_rows
from tests.devices.scene import DRIVER, Scene, claim, device, distinct, gpus, pool, same, way

TAINTED = {"taints": [{"key": "sick", "effect": "NoSchedule"}]}
CARD = {"card": {"sm": 4}}


@pytest.fixture
def scene():
    devices = [
        device("old", new=False),
        device("sick", fields=TAINTED, new=True),
        device("held", CARD, new=True),
        device("overlapping", CARD, new=True),
        *(device(f"free-{i}", new=True, numa=i // 2) for i in range(3)),
    ]
    others = pool(gpus(2), node="n2", slices=2)
    return Scene(pool(devices, CARD), others, claim("rival", holding=["held", "vanished"]))


def test_why_counts_each_device_under_what_ruled_it_out(scene):
    need = scene.need(claim("c", way(2, "a.new"), constraints=[same("numa")]))
    (told,) = explain(scene.devices, scene.memo, need, [("n1", {}, {}), ("n2", {}, {})])
    assert told.text == (
        "Request r0 of claim c needs 2 of class gpu. Of 9 devices within reach:"
        f" 2 in pool {DRIVER}/n2 (1 of its 2 slices are published);"
        f" 1 ruled out by selector `cel.bind(a, device.attributes['{DRIVER}'], a.new)`;"
        " 1 tainted sick:NoSchedule; 1 held by team/rival; 1 short of shared counter sm;"
        f" 1 ruled out by matchAttribute {DRIVER}/numa; 2 available, at most 2 on one node."
    )


def test_why_counts_a_network_device_once():
    scene = Scene(pool(gpus(3), node=None, allNodes=True))
    (told,) = explain(
        scene.devices, scene.memo, scene.need(claim("c")), [(n, {}, {}) for n in "ab"]
    )
    assert (told.considered, told.available) == (3, 3)


def test_rows_give_the_figures_of_a_pool_status_request(scene):
    assert [
        (
            p.node_name,
            p.total_devices,
            p.allocated_devices,
            p.unavailable_devices,
            p.validation_error,
        )
        for p in pool_rows(scene.devices, scene.memo)
    ] == [("n1", 7, 1, 2, ""), ("n2", 2, 0, 2, "1 of its 2 slices are published")]
    rows = {row.name: row for row in device_rows(scene.devices, scene.memo)}
    assert (rows["vanished"].state, rows["vanished"].claims) == ("withdrawn", ("team/rival",))
    assert rows["sick"].reason == "it is tainted sick:NoSchedule"


@pytest.mark.parametrize(
    ("devices", "counters", "problem"),
    [
        (gpus(1), {}, "device gpu-0 is listed twice"),
        ([], CARD, "counter set card is listed twice"),
        ([device("a", {"nope": {"sm": 1}})], {}, "device a consumes unknown counter set nope"),
        ([device("a", {"card": {"x": 1}})], {}, "device a consumes unknown counter card/x"),
    ],
)
def test_an_invalid_pool_is_reported_and_not_used(devices, counters, problem):
    scene = Scene(pool(gpus(1), CARD, slices=2), pool(devices, counters, name="more", slices=2))
    assert pool_rows(scene.devices, scene.memo)[0].validation_error == problem
    assert "invalid" in scene.ask(claim("c")).text


@pytest.mark.parametrize(
    ("inventory", "first", "second", "words"),
    [
        (pool(gpus(1)), way(), way(), "given out 2 times, to team/a, team/b"),
        (pool(gpus(1, shares={"bw": 3})), *[way(takes={"bw": 2})] * 2, "gives 4 of 3"),
        (pool(gpus(2, uses=CARD), CARD), way(), way(1, "a.index == 1"), "gives 8 of 4"),
    ],
)
def test_the_audit_catches_grants_made_in_ignorance_of_each_other(inventory, first, second, words):
    scene = Scene(inventory)
    one, other = scene.ask(claim("a", first)).claims, scene.ask(claim("b", second)).claims
    (together,) = audit(scene.devices, one + other)
    scene.devices.hold("a", one)
    assert audit(scene.devices, other) == [together]
    assert words in together
    assert audit(scene.devices, one) == []


def test_the_audit_catches_an_invented_device_or_allocation():
    scene = Scene(pool(gpus(2)))
    (grant,), (moved,) = (scene.ask(claim("c", way(1, f"a.index == {i}"))).claims for i in (0, 1))
    assert "second, different allocation" in audit(scene.devices, [grant, moved])[0]
    assert "is not" in audit(scene.devices, [replace(grant, preallocated=True)])[0]
    scene.delete(pool())
    assert audit(scene.devices, [grant]) == [f"device {DRIVER}/n1/gpu-0 is not published"]


def test_why_counts_what_keeps_two_requests_from_being_distinct():
    scene = Scene(pool(gpus(3, numa=0)))
    need = scene.need(claim("c", way(), way(), constraints=[distinct("numa")]))
    for told in explain(scene.devices, scene.memo, need, [("n1", {}, {})]):
        assert f"2 ruled out by distinctAttribute {DRIVER}/numa; 1 available" in told.text


@pytest.mark.parametrize(
    ("inventory", "asked", "words"),
    [
        (pool(gpus(1)), claim("c", way(takes={"bw": 1})), "devices without a capacity named bw"),
        (
            pool(gpus(1)),
            claim("c", constraints=[same("numa")]),
            f"have the constrained attribute {DRIVER}/numa",
        ),
        (pool(gpus(1), slices=2), claim("c"), f"pool {DRIVER}/n1 is incomplete or invalid: 1 of"),
        (pool(gpus(1), slices=2), claim("c", way("all")), f"all devices, and pool {DRIVER}/n1 is"),
    ],
)
def test_a_refusal_names_its_cause(inventory, asked, words):
    assert words in Scene(inventory).ask(asked).text
