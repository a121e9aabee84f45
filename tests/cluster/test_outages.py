"""The API server goes away and comes back. These tests have their own, to spare the others'."""

import signal
from os import kill

import pytest

from reckon.events.observations import Listing, NodeSeen
from tests.cluster.seen import bound, gpus_taken, partial_gangs, why_pending
from tests.lab import Lab, eventually
from tests.lab.objects import gang, node, pod


@pytest.fixture(scope="module")
def control_plane():
    with Lab() as own:
        yield own


@pytest.mark.long
def test_a_burst_of_gangs_survives_a_restart_of_the_api_server(lab, api, reckon):
    api.create_all(node(f"n{n}", gpus=8) for n in range(50))
    api.create_all(each for n in range(8) for each in gang(f"g{n}", 50, gpus=1))
    run = reckon.launch()
    run.wait_until(lambda: api.list("Pod", fieldSelector="spec.nodeName=n0"))

    lab.restart_api_server()

    run.wait_until(lambda: len(bound(api)) == 400)
    assert partial_gangs(api) == set()
    assert set(gpus_taken(api).values()) == {8}
    assert set(bound(api).items()) == reckon.decided()


def test_after_an_expired_watch_only_what_was_missed_is_logged(lab, api, reckon):
    api.create_all([node("a", gpus=2), pod("old", gpus=2, nodeName="a"), *gang("next", 2, gpus=1)])
    run = reckon.start()
    eventually(lambda: "room for 2 pods" in why_pending(api, "next-0"))

    kill(run.pid, signal.SIGSTOP)
    lab.drain_api_server()
    lab.start_api_server()
    api.delete("Pod", "old", now=True)
    lab.expire_watches()
    kill(run.pid, signal.SIGCONT)

    run.wait_until(lambda: bound(api) == {"next-0": "a", "next-1": "a"})
    # Its watches ended in good order, so it tried to resume them, and was told to list again.
    assert "connection was cut" not in run.log.read_text()
    assert Listing(("Pod",)) in reckon.events()
    assert sum(isinstance(event, NodeSeen) for event in reckon.events()) == 1
