"""A hub and two members on different releases, over Kafka, while each of them fails in turn.

After each test, the `reckon` fixture verifies the one log that they share.
"""

import os
import signal
import sys
from contextlib import ExitStack, closing
from functools import partial

import pytest
import yaml

from reckon.cli import main
from reckon.events.errors import Denied
from reckon.events.kafka.store import KafkaStore
from tests.cluster.federation import EXAMPLE, Federation, job
from tests.cluster.seen import bound, devices_taken
from tests.lab import Lab, waiting
from tests.lab.members import started, write_contexts
from tests.lab.objects import device_class, node, pod, resource_slice
from tests.lab.older_dra import BEST, spelt

eventually = partial(waiting.eventually, interval_s=0.2)  # Each look asks three API servers.


@pytest.fixture(scope="module")
def members():
    """They have none of Reckon's CRDs."""
    labs = {"east": Lab(controllers=True, release="1.32"), "west": Lab(controllers=True)}
    with started(*labs.values()):
        yield labs


@pytest.fixture
def federation(reckon, lab, members, tmp_path):
    with ExitStack() as stack:
        for member in members.values():
            if member.api.list("Node"):  # The first test finds it new.
                member.clean()
        yield Federation(reckon, lab, members, tmp_path, stack)


@pytest.fixture
def cluster(lab, monkeypatch, capsys):
    """`reckon cluster ...`, in this process. It gives the exit code, and what was said."""

    def run(line):
        words = ["reckon", "cluster", *line.split(), "--kubeconfig", str(lab.kubeconfig)]
        monkeypatch.setattr(sys, "argv", words)
        with pytest.raises(SystemExit) as exit:
            main()
        return exit.value.code or 0, "".join(capsys.readouterr())

    return run


def says(process, words, times=1):
    process.wait_until(lambda: process.log.read_text().count(words) >= times)


def test_a_gang_goes_to_the_only_member_where_its_devices_fit(
    federation, members, api, broker, cluster, monkeypatch
):
    for name, nodes, devices in ("east", 2, 8), ("west", 6, 4):
        lab, names = members[name], [f"{name}-{n}" for n in range(nodes)]
        bodies = [device_class(), *map(node, names), *(resource_slice(n, devices) for n in names)]
        lab.api.create_all(spelt(body, BEST[lab.release]) for body in bodies)
    assert cluster("join east --cost 2")[0] == cluster("join west --cost 1")[0] == 0
    federation.over(broker)
    for process in federation.schedule(silence="5m"), *map(federation.connect, members):
        says(process, "scheduling:")

    api.create_all(yaml.safe_load_all((EXAMPLE / "2-jobs.yaml").read_text()))

    eventually(lambda: federation.status("train")["ready"] == 2)
    eventually(lambda: federation.status("sweep")["ready"] == 4)
    assert federation.running("train") == {"east": 2}
    assert federation.running("sweep") == {"west": 4}
    assert len(set(devices_taken(members["east"].api))) == 16
    assert api.get("Job", "train")["metadata"]["annotations"]["reckon.dev/cluster"] == "east"
    assert api.list("Pod") == []

    federation.finish("train")
    eventually(lambda: federation.has_completed("train") and not federation.copies("train"))
    assert federation.status("train")["succeeded"] == 2

    for name, value in federation.guest.items():
        monkeypatch.setenv(name, value)
    with KafkaStore(federation.guest_log, writable=True) as east:
        for forbidden in (
            lambda: east.append("decided", b""),
            lambda: east.append("observed.west", b""),
            lambda: east.beat("west"),
            lambda: list(east.read("observed.default", 0)),
        ):
            with pytest.raises(Denied):
                forbidden()
    monkeypatch.undo()


def test_no_job_runs_twice_and_none_is_lost(federation, members, api, broker, cluster):
    for name, lab in members.items():
        lab.api.create(node(name, gpus=16))
    cluster("join east")
    federation.over(broker)
    cable, running, copies = federation.cable, federation.running, federation.copies
    hub, east, west = federation.schedule(), *map(federation.connect, members)
    for process in hub, east, west:
        says(process, "scheduling:")
    api.create_all(job(name, 2, gpus=1) for name in ("steady", "doomed", "paused", "fenced"))
    for name in "steady", "doomed", "paused", "fenced":
        eventually(lambda name=name: federation.status(name)["ready"] == 2)
    cluster("join west")

    # East's connector lives, but nothing gets through to its API server. What it sends comes late.
    cable.pull()
    api.create(job("late", 2, gpus=1))
    api.delete("Job", "doomed")
    api.create(job("probe", prefer="west"))
    says(hub, "east is silent")
    eventually(lambda: running("late") == {"west": 2} and running("probe") == {"west": 1})

    # A new scheduler stands by the verdict. A job that is suspended and resumed must not move.
    api.patch("Job", "paused", {"spec": {"suspend": True}})
    hub.kill()
    west.kill()
    hub, west = federation.schedule(), federation.connect("west")
    says(hub, "scheduling:")
    api.patch("Job", "paused", {"spec": {"suspend": False}})
    api.create(job("after", 2, gpus=1))
    eventually(lambda: running("after") == {"west": 2})
    assert [running(name) for name in ("steady", "doomed", "paused")] == [{"east": 2}] * 3

    cable.plug()
    says(hub, "east is heard again")
    eventually(lambda: not (copies("doomed") or running("doomed")) and copies("late") == {"west"})

    # The connector is killed, and then the scheduler, at the moment that a copy appears.
    for name, victim in ("orphan", "east"), ("widow", "hub"):
        api.patch("MemberCluster", "west", {"spec": {"drain": True}})
        only = {"fieldSelector": f"metadata.name={name}", "timeoutSeconds": 60}
        with closing(members["east"].api.watch("Job", **only)) as watch:
            api.create(job(name, 2, gpus=1))
            assert next(iter(watch))["object"]["spec"]["suspend"]
        (east if victim == "east" else hub).kill()
        api.patch("MemberCluster", "west", {"spec": {"drain": False}})
        if victim == "east":
            east = federation.connect("east")
        else:
            hub = federation.schedule()
        eventually(lambda name=name: sum(running(name).values()) == 2 and len(copies(name)) == 1)
        says(east, "scheduling:")

    for name in "steady", "paused", "late", "after", "orphan", "widow":
        eventually(lambda name=name: federation.finish(name) or federation.has_completed(name))
        assert federation.status(name)["succeeded"] == 2
    assert federation.witness.twice == set()
    assert federation.witness.homes["steady"] == ["east"]
    assert federation.witness.homes["late"] == ["west"]

    # A fence is taken on trust. This one is a lie, which shows that the witness sees double runs.
    os.kill(east.pid, signal.SIGSTOP)
    assert cluster("fence east")[0] == 0
    eventually(lambda: federation.witness.twice == {"fenced"})
    os.kill(east.pid, signal.SIGCONT)
    eventually(lambda: running("fenced") == {"west": 2} and copies("fenced") == {"west"})


@pytest.mark.long
def test_one_run_connects_members_as_they_join_drain_and_leave(
    federation, members, api, cluster, tmp_path
):
    for name, lab in members.items():
        lab.api.create(node(name))
    contexts = write_contexts(tmp_path / "contexts", federation.accounts)
    federation.cable.pull()
    assert cluster("join east --label region=eu")[0] == cluster("join north")[0] == 0
    run = federation.schedule("--members", contexts)
    says(run, "north: it has no connector")

    assert cluster("join west")[0] == 0
    api.create(job("first"))
    members["west"].api.create(pod("local"))
    eventually(lambda: federation.running("first") == {"west": 1})
    eventually(lambda: bound(members["west"].api, "local"))

    federation.cable.plug()
    assert cluster("drain west --evict")[0] == 0
    eventually(lambda: federation.running("first") == {"east": 1})
    assert bound(members["west"].api, "local")

    assert cluster("leave west")[0] == cluster("leave east")[0] == 0
    eventually(lambda: federation.finish("first") or federation.has_completed("first"))
    says(run, "stopping", times=2)
    assert federation.witness.twice == set()
    refusal = "error: east is no member of this hub; its members are north\n"
    assert cluster("fence east") == (2, refusal)
    assert run.terminate() == 0
