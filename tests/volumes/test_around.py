"""Volumes with topology, in the log, in a replay and in bad input."""

import subprocess
import sys
from pathlib import Path

import pytest

from reckon.connectors.input_error import InputError
from reckon.connectors.manifests import read_documents
from reckon.replay import Replay
from tests.hardware.objects import told
from tests.jobs.objects import job
from tests.neighbours.objects import zones
from tests.quota.objects import PREEMPT, PRIORITIES, evicted
from tests.scenario import gang, play, pod, sim
from tests.topology.objects import racks, required, topology
from tests.volumes.objects import (
    BY_HAND,
    HOST,
    claim,
    csi_node,
    mounts,
    scratch,
    storage_class,
    volume,
)
from tests.whatif.records import record
from tests.whatif.test_replay import check_exact

EXAMPLE = Path(__file__).parents[2] / "examples" / "volumes.yaml"


def test_the_examples_volcano_job_runs_where_its_scratch_disks_are():
    run = play([each.body for each in read_documents([str(EXAMPLE)])], until="1m")
    assert run.nodes == {"train-worker-0": "b-0", "train-worker-1": "b-1"}


@pytest.mark.slow
def test_why_names_the_claim_that_a_placed_pod_waits_for(tmp_path):
    def reckon(*arguments):
        command = sys.executable, "-m", "reckon", *arguments, "--log", tmp_path / "log.db"
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    reckon("simulate", EXAMPLE, "--until", "10s")
    words = "It starts only once PersistentVolumeClaim dataset is provisioned for b-0."
    assert words in reckon("why", "pod/train-worker-1")


def test_a_gang_takes_the_rack_that_has_a_disk_for_each_member():
    nodes = racks(b1_r1=[1, 1], b1_r2=[1, 1, 1])
    disks = [volume(at, {HOST: at}) for at in ("b1-r1-0", "b1-r2-1", "b1-r2-2")]
    members = required("rack", 2, volumes=scratch())
    run = play(nodes, topology(), storage_class(provisioner=BY_HAND), disks, members)
    assert sorted(run.nodes.values()) == ["b1-r2-1", "b1-r2-2"]


@pytest.mark.slow
def test_a_pod_whose_volume_never_comes_does_not_evict_for_ever():
    steady = job(pods=1, queue=None, backoffLimit=99)
    steady["spec"]["template"]["spec"]["schedulerName"] = "reckon"
    urgent = sim(pod("urgent", priorityClassName="high", volumes=scratch()), at="1m")
    broken = storage_class(bind_outcome="silent")
    run = play(zones(a=[1]), PRIORITIES, broken, steady, urgent, until="3h", shares=PREEMPT)
    assert len(evicted(run)) == 3
    assert [name[0] for name in run.nodes] == ["j"]
    assert "It evicts nobody, since the volumes of urgent have failed" in told(run, "pod/urgent")


def test_the_log_holds_nothing_of_how_a_volume_is_reached():
    secret = {"name": "hush", "namespace": "hush"}
    csi = {"driver": "d", "volumeHandle": "hush", "volumeAttributes": {"key": "hush"}}
    disk = volume("v", csi=csi | {"nodePublishSecretRef": secret}, mountOptions=["hush"])
    inline = {"name": "i", "rbd": {"monitors": ["hush"], "image": "hush", "secretRef": secret}}
    storage = [storage_class() | {"parameters": {"key": "hush"}}, disk]
    storage.append(claim("data", annotations={"note": "hush"}))
    run = play(zones(a=[8]), storage, pod("p", volumes=[*mounts("data"), inline]))
    replay = Replay(run.store)
    for recorded in replay.rounds():
        replay.fold(recorded)
        logged = repr((recorded, *(each.objects for each in replay.state.clusters.values())))
        assert "hush" not in logged
    assert ("VolumeSeen" in logged, run.nodes) == (True, {"p": "a0"})


@pytest.mark.slow
def test_a_replay_binds_and_provisions_again_as_the_record_did():
    storage = [storage_class(), storage_class("local", BY_HAND), csi_node("a0"), csi_node("b0")]
    storage += volume("disk", {"zone": "b"}, of="local"), claim("data", of="local")
    first = gang("g", 2, volumes=scratch(), script={"at": "1m", "run": "5m"})
    second = sim(pod("p", volumes=mounts("data") + scratch()), at="2m", run="1m", delete_at="4m")
    check_exact(*record(zones(a=[1], b=[1]), storage, first, second))


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (claim("c", size="lots"), "storage"),
        (claim("c", mode="ReadWriteSome"), "accessModes"),
        (volume("v", size="-1Gi"), "must not be negative"),
        (storage_class() | {"volumeBindingMode": "Later"}, "volumeBindingMode"),
        (csi_node("n", -1), "count"),
        (pod("p", volumes=[{"name": "d", "persistentVolumeClaim": {}}]), "claimName"),
        (pod("p", volumes=scratch(size="lots")), r"spec.volumes\[0\].ephemeral"),
    ],
)
def test_bad_storage_in_a_simulation_is_refused_with_its_field(body, cause):
    with pytest.raises(InputError, match=cause):
        play(zones(a=[1]), body)
