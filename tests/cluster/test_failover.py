"""Replicas on Kafka, under load, while leaders, the broker and Redis fail in turn."""

import json
import os
import signal
from collections import Counter
from contextlib import closing

import pytest

from reckon.events.decisions import Placed, Round
from reckon.log_location import open_log
from reckon.read_model.address import Address
from reckon.read_model.reading import ReadModel
from tests.cluster.seen import bound, devices_of, devices_taken, partial_gangs
from tests.lab import Refused, eventually
from tests.lab.objects import (
    device_class,
    gang,
    node,
    pod,
    resource_claim_template,
    resource_slice,
)
from tests.lab.process import LOOPBACK

LEASES = "/apis/coordination.k8s.io/v1/namespaces/default/leases"
USUAL_LEASE = "--lease-namespace", "default"
SHORT_LEASE = *USUAL_LEASE, "--lease-seconds", 5
LONG_LEASE = *USUAL_LEASE, "--lease-seconds", 3600
ORPHAN_QUEUE = {
    "apiVersion": "scheduling.volcano.sh/v1beta1",
    "kind": "Queue",
    "metadata": {"name": "orphan"},
    "spec": {"parent": "absent"},
}
WAVES, GANGS, MEMBERS = 4, 2, 20


@pytest.fixture
def reckon(reckon, broker):
    reckon.log = broker.new_log()
    return reckon


def until(run, words, after=None):
    def said():
        text = run.log.read_text()
        return text.rpartition(after)[2] if after else text

    run.wait_until(lambda: words in said())


def leases(api):
    return [each["spec"] for each in api.request("GET", LEASES)["items"]]


def refusal(api, body):
    with pytest.raises(Refused) as refused:
        api.create(body)
    return str(refused.value)


def records(log):
    with open_log(log, writable=False) as store:
        return {(name, *each) for name in store.streams() for each in store.read(name, 0)}


def begin_wave(api, wave):
    """Returns as its first pod is bound. The groups come last, so that all start together."""
    gangs = [gang(f"w{wave}-{n}", MEMBERS, template="one") for n in range(GANGS)]
    api.create_all(member for _, *members in gangs for member in members)
    version = api.request("GET", api.path("Pod"))["metadata"]["resourceVersion"]
    with closing(api.watch("Pod", resourceVersion=version, timeoutSeconds=60)) as watch:
        api.create_all(group for group, *_ in gangs)
        assert any("nodeName" in event["object"]["spec"] for event in watch)


def end_wave(api, wave):
    eventually(lambda: len(bound(api, f"w{wave}-")) == GANGS * MEMBERS, 120, 0.2)


def allocations(api):
    claims = api.list("ResourceClaim")
    return {(each["metadata"]["uid"], *devices_of(each)) for each in claims if devices_of(each)}


def nodes_in_redis(log, server):
    with open_log(log, writable=False) as store:
        reading = ReadModel(Address(server.url), store).read("pods")
    return reading and {pod["name"]: pod["node"] for pod in reading.items["pods"] if pod["node"]}


def test_nothing_is_done_twice_and_nothing_is_lost(api, reckon, broker, redis_server):
    nodes = [f"n{n}" for n in range(WAVES * GANGS * MEMBERS // 8)]  # Not a device to spare.
    api.create_all([device_class(), resource_claim_template("one"), *map(node, nodes)])
    api.create_all(map(resource_slice, nodes))

    shared = "--redis", redis_server.url

    def standby(flags=USUAL_LEASE):
        reckon.webhook_port = 0  # Each has its own, as in a pod.
        run = reckon.launch(webhooks=True, flags=(*flags, *shared))
        until(run, "standing by")
        return run

    first = reckon.start(webhooks=True, flags=(*USUAL_LEASE, *shared))
    second = standby(SHORT_LEASE)
    begin_wave(api, 0)
    first.kill()
    allocated = allocations(api)
    until(second, "scheduling:")  # Even if nothing was left to bind.
    end_wave(api, 0)

    third = standby()
    begin_wave(api, 1)
    os.kill(second.pid, signal.SIGSTOP)
    allocated |= allocations(api)
    until(third, "serving")
    os.kill(second.pid, signal.SIGCONT)  # While its successor is finishing the same gangs.
    until(second, "standing by:", after="serving")
    end_wave(api, 1)

    acknowledged = records(reckon.log)
    begin_wave(api, 2)
    broker.kill()
    try:
        api.create(pod("news", scheduler="another"))  # So that the leader has to append.
        renewals = [each["renewTime"] for each in leases(api)]
        assert second.terminate() == 0
        eventually(lambda: [each["renewTime"] for each in leases(api)] != renewals)
        allocated |= allocations(api)
        # On waking, the second may have registered its own port, until the third's next upkeep.
        eventually(lambda: "there is no Queue" in refusal(api, ORPHAN_QUEUE), 60, 0.2)
        until(third, "cannot open the log")
    finally:
        broker.start()
    until(third, "scheduling:", after="cannot open the log")
    end_wave(api, 2)

    fourth = standby()
    until(third, "is built anew", after="serving")
    os.kill(fourth.pid, signal.SIGSTOP)  # Or a gang that it has begun would pass for one left.
    begin_wave(api, 3)
    redis_server.flush()
    assert third.terminate() == 0
    assert partial_gangs(api) == set()
    os.kill(fourth.pid, signal.SIGCONT)
    until(fourth, "scheduling:")
    end_wave(api, 3)
    eventually(reckon.finished)
    until(fourth, "is built anew")
    redis_server.flush()
    eventually(lambda: nodes_in_redis(reckon.log, redis_server) == bound(api), 60, 0.2)

    placed = (event for event in reckon.events() if isinstance(event, Placed))
    placements = Counter(
        (each.pod.name, each.node) for event in placed for each in event.placements
    )
    assert placements == Counter(bound(api).items())
    assert len(set(devices_taken(api))) == len(allocated | allocations(api)) == 8 * len(nodes)
    assert acknowledged < records(reckon.log)
    assert reckon.ask("verify").startswith("ok")


@pytest.mark.long
def test_nobody_waits_out_the_lease_of_another_log_or_of_a_run_that_ended(api, reckon, broker):
    api.create(node("a"))
    reckon.start(flags=LONG_LEASE)
    reckon.log = broker.new_log()
    reckon.start(flags=LONG_LEASE).kill()
    restarted = reckon.start(flags=LONG_LEASE)
    reckon.log = reckon.log.replace(LOOPBACK, "localhost")
    respelled = reckon.launch(flags=LONG_LEASE)
    until(respelled, "standing by")
    respelled.kill()
    held = sum(bool(each["holderIdentity"]) for each in leases(api))

    assert restarted.terminate() == 0
    assert sum(bool(each["holderIdentity"]) for each in leases(api)) == held - 2


def test_the_scheduler_and_the_connector_run_apart_and_the_configuration_reloads(api, reckon):
    api.create_all([node("a", gpus=4), *gang("early", 2, gpus=1)])
    connector = reckon.connect(*USUAL_LEASE)
    scheduler = reckon.launch(flags=("--no-connector", *USUAL_LEASE))
    connector.wait_until(lambda: len(bound(api)) == 2)

    connector.kill()
    api.create_all(gang("late", 2, gpus=1, scheduler="renamed"))
    good = json.loads(reckon.config.read_text())
    reckon.config.write_text(json.dumps(good | {"schedulerNmaes": ["renamed"]}))
    connector = reckon.connect(*USUAL_LEASE)
    until(scheduler, "the new configuration is refused")
    reckon.config.write_text(json.dumps(good | {"schedulerNames": ["renamed"]}))
    connector.wait_until(lambda: len(bound(api)) == 4)

    assert (connector.terminate(), scheduler.terminate()) == (0, 0)
    recorded = [each.settings for each in reckon.events() if isinstance(each, Round)]
    names = [each.scheduler_names for each in recorded if each]
    assert names == [("reckon", "volcano"), ("renamed",)]
