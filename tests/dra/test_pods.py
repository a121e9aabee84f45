"""One pod's devices: which node, which writes, and what it is told while it waits."""

import pytest

from reckon.events.avro import decode
from reckon.events.decisions import Placed
from reckon.events.log import Reader
from tests.devices.scene import DRIVER, way
from tests.dra.objects import (
    claim,
    device_class,
    held,
    machine,
    results,
    slow_machine,
    template,
    traces,
    user,
)
from tests.scenario import GPU as EXTENDED
from tests.scenario import gang, node, play, pod, sim

GPU = device_class(extendedResourceName=EXTENDED)
ONE = template("one")


def test_an_earlier_alternative_outweighs_a_better_packed_node():
    wish = claim("c", [way(1, "a.model == 'new'"), way()])
    nodes = [*machine("a", 1, cpu=1, model="old"), *machine("b", 8, model="new")]
    run = play(GPU, nodes, wish, user("p", "c"))
    assert (run.nodes, results(run)["p"][0]["request"]) == ({"p": "b"}, "r0/s0")


def test_devices_that_need_no_preparation_come_first():
    run = play(GPU, slow_machine("a", 1), machine("b", 1), ONE, user("p", template="one"))
    assert run.nodes == {"p": "b"}


def test_waiting_for_binding_conditions_holds_up_nobody():
    waiting = [user(f"p{i}", template="one", cpu=0) for i in range(40)]
    late = sim(pod("late"), at="1s")
    run = play(GPU, slow_machine("n1", 40, outcome="silent"), ONE, waiting, late, until="1s")
    assert (len(held(run)), run.nodes) == (40, {"late": "n1"})


@pytest.mark.parametrize(("outcome", "retried_at_s"), [("failed", 2), ("silent", 31)])
@pytest.mark.parametrize("asking", [user("p", template="one"), pod("p", gpus=1)])
def test_a_pod_whose_device_fails_or_times_out_tries_elsewhere(asking, outcome, retried_at_s):
    nodes = [*slow_machine("bad", 4, outcome=outcome), *slow_machine("good", 4)]
    run = play(GPU, nodes, ONE, asking, binding_timeout_ms=30_000)
    assert [second for second, _ in run.decisions(Placed)] == [0, retried_at_s]
    assert (run.nodes, held(run)) == ({"p": "good"}, {"p": ["good/gpu-0"]})


def test_a_device_is_released_with_its_pod_and_used_again():
    styles = [user("p0", template="one"), pod("p1", gpus=1), user("p2", "c")]
    run = play(GPU, machine("n1", 1), ONE, claim("c"), [sim(each, run="1m") for each in styles])
    assert [second for second, _ in run.decisions(Placed)] == [0, 60, 120]
    assert (list(run.all("ResourceClaim")), traces(run)) == (["c"], [])


def test_an_extended_resource_comes_from_a_device_plugin_or_from_dra_as_each_node_has_it():
    needs = {"minResources": {EXTENDED: 4}}
    run = play(GPU, node("plugin", gpus=2), machine("dra", 2), gang("g", 2, gpus=2, spec=needs))
    by_node = {where: name for name, where in run.nodes.items()}
    assert held(run) == {by_node["dra"]: ["dra/gpu-0", "dra/gpu-1"]}
    statuses = {where: run.all("Pod")[name]["status"] for where, name in by_node.items()}
    assert "extendedResourceClaimStatus" not in statuses["plugin"]
    assert [statuses["dra"]["extendedResourceClaimStatus"]["resourceClaimName"]] == traces(run)


def test_config_reaches_the_allocation_and_never_the_log():
    def config(text):
        return [{"opaque": {"driver": DRIVER, "parameters": {"token": text}}}]

    configured = device_class(config=config("hush-class")), claim("c", config=config("hush-claim"))
    run = play(*configured, machine("n1", 1), user("p", "c"))
    written = run.all("ResourceClaim")["c"]["status"]["allocation"]["devices"]["config"]
    assert [(each["source"], each["opaque"]["parameters"]["token"]) for each in written] == [
        ("FromClass", "hush-class"),
        ("FromClaim", "hush-claim"),
    ]
    batches = [batch for name in run.store.streams() for batch in Reader(run.store, name).read()]
    logged = repr([decode(batch.payload, batch.schema) for batch in batches])
    assert "gpu-0" in logged
    assert "hush" not in logged


def test_a_claim_that_strands_its_pod_is_named_with_the_way_out():
    pin = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["full"]}]}
    result = {"request": "r0", "driver": DRIVER, "pool": "full", "device": "gpu-0"}
    allocation = {"devices": {"results": [result]}, "nodeSelector": {"nodeSelectorTerms": [pin]}}
    stranded = claim("c") | {"status": {"allocation": allocation}}
    run = play(GPU, machine("full", 1, cpu=1), machine("idle", 1), stranded, user("p", "c", cpu=2))
    assert "1 Insufficient cpu" in run.why("p")
    assert "c is already allocated on full and reserved for no pod; recreate" in run.why("p")


def test_a_selector_that_fails_is_quoted_and_harms_only_its_own_pod():
    typo = claim("c", way(1, "a.modle == 'new'"))
    run = play(GPU, machine("n1", 2, model="new"), typo, user("p", "c"), pod("q", gpus=1))
    assert list(run.nodes) == ["q"]
    assert '''a.modle == 'new')` fails: Key not found in map : "modle"''' in run.why("p")


@pytest.mark.parametrize("late", range(4), ids=["class", "node", "slice", "template"])
def test_a_pod_is_unschedulable_until_the_last_thing_that_it_needs_arrives(late):
    needed = [GPU, *machine("n1", 1), ONE]
    needed[late] = sim(needed[late], at="1m")
    objects = needed, user("p", template="one")
    assert play(*objects, until="59s").condition("p")["reason"] == "Unschedulable"
    assert play(*objects).nodes == {"p": "n1"}


@pytest.mark.parametrize("own", [0, 1])
def test_an_extended_resource_in_the_overhead_is_set_aside_and_given_to_no_container(own):
    run = play(GPU, machine("n1", 2), pod("p", gpus=own, overhead={EXTENDED: 1}))
    assert (run.nodes, len(held(run)["p"])) == ({"p": "n1"}, own + 1)
    status = run.all("Pod")["p"]["status"].get("extendedResourceClaimStatus", {})
    assert len(status.get("requestMappings", ())) == own
