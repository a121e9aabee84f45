"""A gang gets all of its devices or none, and one that is abandoned leaves nothing behind."""

from itertools import count

import pytest

from reckon.connectors.kinds import DEVICE_CLASS, RESOURCE_CLAIM
from reckon.events.decisions import Placed
from tests.devices.scene import DRIVER, gpus, way
from tests.dra.interruptions import after_each_write, killed_after, start
from tests.dra.objects import (
    claim,
    device_class,
    held,
    machine,
    pool,
    slow_machine,
    template,
    traces,
    user,
    users,
)
from tests.scenario import GPU as EXTENDED
from tests.scenario import gang, group, node, play, sim

GPU = device_class(extendedResourceName=EXTENDED)
ONE = template("one")
STYLES = {
    "templates": [ONE, *users("g", 2, template="one")],
    "shared": [claim("c"), *users("g", 2, claim="c")],
    "named": [
        claim("c"),
        claim("d"),
        group("g", 2),
        *(user(f"g-{i}", c, group="g") for i, c in enumerate("cd")),
    ],
    "extended": gang("g", 2, gpus=1),
}
each_style = pytest.mark.parametrize("members", STYLES.values(), ids=STYLES)


def deleted(objects, name, at="1m"):
    return [sim(o, delete_at=at) if o["metadata"]["name"] == name else o for o in objects]


def test_a_gang_that_is_one_device_short_takes_none_and_blocks_nobody():
    small = sim(user("small", template="one"), at="1m")
    run = play(GPU, machine("n1", 3), ONE, users("g", 4, template="one"), small)
    assert (list(held(run)), len(traces(run))) == (["small"], 1)
    assert run.condition("g-0")["reason"] == "Unschedulable"
    assert "needs room for 4 pods at once, and there is room for 3" in run.why("g-0")


def test_a_shared_claim_moves_to_the_node_that_has_room_for_the_whole_gang():
    tight = [sim(each, copies=400) for each in machine("tight", 1, cpu=3)]
    run = play(GPU, tight, machine("wide", 1), claim("c"), users("g", 4, claim="c"))
    assert list(run.nodes.values()) == ["wide"] * 4


def test_a_shared_claim_leaves_the_node_that_a_member_without_it_needs():
    sharers = [user(f"g-{i}", "c", group="g") for i in range(2)]
    rare = template("rare", way(1, "a.rare"))
    nodes = [*machine("n1", 2, cpu=2, rare=True), *machine("n2", 1, cpu=4, rare=False)]
    run = play(
        GPU,
        nodes,
        claim("c"),
        rare,
        group("g", 3),
        sharers,
        user("g-2", template="rare", group="g"),
    )
    assert run.nodes == {"g-0": "n2", "g-1": "n2", "g-2": "n1"}


def test_a_shared_claim_that_no_node_can_host_is_named():
    nodes = [*machine("n1", 1, cpu=1), *machine("n2", 1, cpu=1)]
    run = play(GPU, nodes, STYLES["shared"])
    assert traces(run) == []
    assert "it shares claim c with a pod that goes elsewhere" in run.why("g-1")


def test_a_claim_on_a_network_attached_pool_is_shared_across_nodes():
    fabric = pool(gpus(1), node=None, name="fabric", allNodes=True)
    run = play(GPU, node("n1", cpu=1), node("n2", cpu=1), fabric, STYLES["shared"])
    assert run.nodes == {"g-0": "n1", "g-1": "n2"}


def test_a_member_leaves_the_only_device_that_another_can_use():
    picky = template("picky", way(1, "a.index == 0"))
    members = [user("g-0", template="one", group="g"), user("g-1", template="picky", group="g")]
    run = play(GPU, machine("n1", 2), ONE, picky, group("g", 2), members)
    assert held(run) == {"g-0": ["n1/gpu-1"], "g-1": ["n1/gpu-0"]}


def test_alike_members_on_several_nodes_leave_each_other_the_devices_that_they_need():
    pair = template("pair", way(), way(1, "a.index < 2"))
    run = play(GPU, machine("n1", 4), machine("n2", 4), pair, users("g", 4, template="pair"))
    assert len(run.nodes) == 4
    assert len({device for its in held(run).values() for device in its}) == 8


@each_style
@pytest.mark.parametrize("victim", ["g-0", "g", "n1"])
def test_a_deletion_during_the_wait_for_devices_abandons_the_gang_at_once(members, victim):
    run = play(GPU, deleted([*slow_machine("n1", 2, after="5m"), *members], victim), until="61s")
    assert len(run.decisions(Placed)) == 1
    assert (traces(run), run.nodes) == ([], {})


def test_a_claim_deleted_during_the_wait_abandons_the_gang():
    run = play(GPU, slow_machine("n1", 2, after="5m"), deleted(STYLES["named"], "c"))
    assert (list(run.all("ResourceClaim")), traces(run), run.nodes) == (["d"], [], {})
    assert "ResourceClaim c does not exist" in run.why("g-1")


@each_style
@pytest.mark.parametrize(("outcome", "until"), [("failed", "1500ms"), ("silent", "600500ms")])
def test_a_failure_or_a_time_out_abandons_the_gang(members, outcome, until):
    run = play(GPU, slow_machine("n1", 2, outcome=outcome), members, until=until)
    assert (traces(run), run.nodes) == ([], {})
    assert "device gpu.example.com/n1/gpu-0" in run.why("g-0")


def test_a_device_that_failed_one_member_is_avoided_by_all():
    good = [each for i in range(4) for each in slow_machine(f"good-{i}", 1)]
    run = play(
        GPU, slow_machine("bad", 1, outcome="silent"), good, ONE, users("g", 4, template="one")
    )
    assert [second for second, _ in run.decisions(Placed)] == [0, 601]
    assert len(run.nodes) == 4


def test_a_gang_rearranges_itself_so_that_no_member_is_left_with_the_failed_device():
    picky = template("picky", way(1, "a.index == 0"))
    members = [user("g-0", template="one", group="g"), user("g-1", template="picky", group="g")]
    nodes = [*machine("good", 2), *slow_machine("bad", 1, outcome="failed")]
    run = play(GPU, nodes, ONE, picky, group("g", 2), members, until="1m")
    assert run.nodes == {"g-0": "good", "g-1": "good"}


def test_a_class_changed_after_the_decision_abandons_the_gang():
    run = start(GPU, machine("n1", 2), STYLES["named"])
    client, read = run.world.client, run.world.client.get
    selectors = [{"cel": {"expression": f"device.driver != '{DRIVER}'"}}]

    async def read_after_an_edit(kind, namespace, name):
        if kind == DEVICE_CLASS:
            await client.patch(kind, "", name, {"spec": {"selectors": selectors}})
        return await read(kind, namespace, name)

    client.get = read_after_an_edit
    assert len(run.until("1h").decisions(Placed)) == 1
    assert (traces(run), run.nodes) == ([], {})


def test_a_claim_deleted_after_another_was_allocated_abandons_the_gang():
    run = start(GPU, machine("n1", 2), STYLES["named"])
    doomed = [run.all("ResourceClaim")["d"]["metadata"]["uid"]]

    async def delete_it(word):
        if word == "allocate" and doomed:
            await run.world.client.delete(RESOURCE_CLAIM, "default", "d", doomed.pop())

    after_each_write(run, delete_it)
    assert len(run.until("1h").decisions(Placed)) == 1
    assert (traces(run), run.nodes) == ([], {})


@pytest.mark.slow
@each_style
@pytest.mark.long
def test_a_gang_moves_on_from_failed_devices_wherever_the_scheduler_is_killed(members):
    nodes = [*slow_machine("bad", 2, outcome="failed"), *slow_machine("good", 2, after="5s")]
    for writes in count(1):
        run = start(GPU, nodes, members)
        killed = killed_after(run, writes, "1h")
        assert run.nodes == {"g-0": "good", "g-1": "good"}, writes
        assert {its[0][:4] for its in held(run).values()} == {"good"}
        assert len(held(run)) == 2
        if not killed:
            break
    assert writes > 10


@pytest.mark.slow
@each_style
def test_an_abandoned_gang_leaves_nothing_wherever_the_scheduler_is_killed(members):
    for writes in count(1):
        run = start(GPU, slow_machine("n1", 2, after="5m"), deleted(members, "g-0"))
        killed = killed_after(run, writes, "1h")
        assert (traces(run), run.nodes) == ([], {}), writes
        assert len(run.state.cluster("default").open) == 0
        if not killed:
            break
    assert writes > 5
