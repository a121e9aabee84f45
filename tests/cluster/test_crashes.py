"""The scheduler is killed, stopped, replaced or out of disk, and no gang is the worse for it."""

import random
import sys

import pytest

from tests.cluster.mishaps import is_bound, run_and_kill
from tests.cluster.seen import answered, bound, gpus_taken, partial_gangs
from tests.lab import eventually
from tests.lab.objects import gang, node, pod

KILLS = 6
# Python ignores SIGXFSZ, so a write past the limit fails as it does on a full disk.
ON_A_SMALL_DISK = """
import os, resource, sys
resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))
os.execv(sys.argv[1], sys.argv[1:])
"""


def gangs(prefix, sizes):
    return [each for n, size in enumerate(sizes) for each in gang(f"{prefix}{n}", size, gpus=1)]


@pytest.mark.long
def test_every_gang_that_was_begun_is_completed_after_kill_9(api, reckon):
    chance = random.Random(1)
    api.create_all(node(f"n{n}", gpus=8) for n in range(75))
    api.create_all(gangs("g", [chance.randint(20, 60) for _ in range(18)]))
    urgent = {"kind": "PriorityClass", "metadata": {"name": "urgent"}, "value": 100}
    api.create({"apiVersion": "scheduling.k8s.io/v1", **urgent})

    cut_short = []
    for kill in range(KILLS):
        if len(bound(api)) > 480:  # On a busy machine the kills come late, and the burst ends.
            break
        run_and_kill(reckon, api, "Pod", is_bound, after=chance.randint(1, 50))
        cut_short.append(partial_gangs(api))
        # It would take the room of the gangs that were cut short, if that were free.
        group, *pods = gang(f"rival{kill}", 10, gpus=8)
        group["spec"]["priorityClassName"] = "urgent"
        api.create_all([group, *pods])
    reckon.start()

    eventually(lambda: answered(api) and reckon.finished())
    print(f"partial after each kill: {cut_short}; bound: {len(bound(api))}")
    assert any(cut_short)
    assert partial_gangs(api) == set()
    assert max(gpus_taken(api).values()) == 8
    assert 540 < gpus_taken(api).total() <= 600
    assert set(bound(api).items()) == reckon.decided()


def test_sigterm_in_a_burst_exits_0_and_leaves_no_gang_partial(api, reckon):
    api.create_all([*(node(f"n{n}", gpus=8) for n in range(25)), *gangs("g", [50] * 4)])
    run = reckon.launch()
    run.wait_until(lambda: bound(api))

    assert run.terminate() == 0
    assert partial_gangs(api) == set()


def test_a_second_run_stands_by_and_takes_over(api, reckon):
    api.create_all([node("a", gpus=4), *gang("early", 2, gpus=1)])
    first, second, third = reckon.start(), reckon.launch(), reckon.launch()
    for spare in (second, third):
        spare.wait_until(lambda spare=spare: "standing by" in spare.tail())
    eventually(lambda: len(bound(api)) == 2)
    assert third.terminate() == 0
    assert "serving" not in second.tail()

    first.kill()
    api.create_all(gang("late", 2, gpus=1))

    second.wait_until(lambda: len(bound(api)) == 4)
    assert second.terminate() == 0


@pytest.mark.long
def test_a_full_disk_stops_the_run_clearly_and_loses_no_decision(api, reckon):
    api.create_all(node(f"n{n}", gpus=8) for n in range(20))
    run = reckon.launch(under=(sys.executable, "-c", ON_A_SMALL_DISK))
    run.wait_until(lambda: "scheduling:" in run.tail())

    for n in range(40):
        api.create_all(gang(f"g{n}", 4, gpus=1))
        eventually(lambda n=n: len(bound(api, f"g{n}-")) == 4 or "error" in run.tail())

    assert run.wait() == 1
    assert "is its disk full?" in run.tail().splitlines()[-1]
    assert 0 < len(bound(api)) < 160
    assert set(bound(api).items()) <= reckon.decided()
    assert reckon.ask("verify").startswith("ok")

    reckon.start()
    eventually(lambda: len(bound(api)) == 160)
    assert set(gpus_taken(api).values()) == {8}


@pytest.mark.parametrize("down", [False, True], ids=["while it runs", "while it is down"])
def test_a_pod_recreated_under_its_old_name_is_a_new_pod(api, reckon, down):
    api.create_all([node("small", gpus=1), node("large", gpus=2), pod("train", gpus=1)])
    run = reckon.start()
    eventually(lambda: bound(api) == {"train": "small"})
    if down:
        run.kill()

    api.delete("Pod", "train", now=True)
    api.create(pod("train", gpus=2))
    api.create(pod("tune", gpus=1))
    if down:
        reckon.start()

    eventually(lambda: bound(api) == {"train": "large", "tune": "small"})
