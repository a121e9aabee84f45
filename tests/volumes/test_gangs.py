"""A gang gets all its volumes before its first pod is bound, or gives up all its room."""

from itertools import pairwise

import pytest

from reckon.connectors.dialects.volumes.claims import SELECTED_NODE
from reckon.events.decisions import Placed
from tests.jobs import objects as jobs
from tests.neighbours.objects import by_zone, zones
from tests.pod_jobs.objects import member
from tests.quota.objects import admitted, flavor, team
from tests.scenario import gang, group, play, pod, sim
from tests.snapshots.exactness import check_restores
from tests.volumes.objects import (
    BY_HAND,
    HOST,
    MANY,
    ONCE,
    ONE_POD,
    bound,
    claim,
    csi_node,
    mounts,
    scratch,
    storage_class,
    volume,
)

LOCAL = storage_class(provisioner=BY_HAND)
MINUTE = {"volume_timeout_ms": 60_000}
QUEUE = [flavor(), *team("lq", {"cpu": 99, "memory": "1Ti"})]


def drivers(nodes, **more):
    return [csi_node(each["metadata"]["name"], **more) for each in nodes]


def job(name, pods, volumes, **more):
    body = jobs.job(name, pods, **more)
    body["spec"]["template"]["spec"]["volumes"] = volumes
    return body


def test_a_gang_takes_no_local_disk_until_there_is_one_for_each_member():
    disks = [volume(f"d{n}", {HOST: f"a{n}"}) for n in range(3)]
    members = gang("g", 3, volumes=scratch())
    run = play(zones(a=[8] * 4), LOCAL, disks[:2], sim(disks[2], at="5m"), members, until="1m")
    assert "3 pods at once, and there is room for 2" in run.why("g-0")
    assert not any("claimRef" in each["spec"] for each in run.all("PersistentVolume").values())
    assert sorted(run.until("6m").nodes.values()) == ["a0", "a1", "a2"]


@pytest.mark.parametrize("static", [True, False])
def test_a_shared_claim_takes_the_gang_to_the_zone_that_has_room_for_all(static):
    nodes = zones(a=[1] * 11, b=[1] * 5, c=[1] * 12)
    disks = [LOCAL, *(volume(zone, {"zone": zone}, mode=MANY) for zone in "abc")]
    storage = disks if static else [storage_class(), *drivers(nodes)]
    run = play(nodes, storage, claim("data", mode=MANY), gang("g", 12, volumes=mounts("data")))
    assert by_zone(run, "g") == {"c": 12}
    assert len(run.decisions(Placed)) == 1


@pytest.mark.parametrize(("mode", "keys", "nodes"), [(ONCE, ["zone"], 0), (MANY, [], 4)])
def test_a_new_volume_for_one_node_cannot_serve_a_gang_on_many(mode, keys, nodes):
    small = zones(a=[1] * 30, b=[1] * 30)
    storage = [storage_class(), claim("data", mode=mode), *drivers(small, keys=keys)]
    run = play(small, storage, gang("g", 4, volumes=mounts("data")))
    assert len(run.nodes) == nodes
    assert nodes or "needs room for 4 pods at once, and there is room for 1" in run.why("g-0")


def test_a_gang_spreads_as_far_as_attach_limits_make_it():
    nodes = zones(a=[8] * 3)
    volumes = scratch() + mounts("data")
    storage = [storage_class(), *bound("data"), *drivers(nodes, limit=3)]
    run = play(nodes, storage, gang("g", 6, volumes=volumes))
    assert sorted(run.nodes.values()) == ["a0", "a0", "a1", "a1", "a2", "a2"]


def test_a_member_that_can_go_anywhere_leaves_the_node_of_anothers_volume_to_it():
    members = [pod("free", group="g"), pod("tied", group="g", volumes=mounts("data"))]
    run = play(zones(a=[1, 1]), bound("data", {HOST: "a0"}), group("g", 2), members)
    assert run.nodes == {"free": "a1", "tied": "a0"}


def test_a_volume_that_never_comes_releases_the_whole_gang_and_it_backs_off():
    storage = [storage_class(), storage_class("stuck", bind_outcome="silent")]
    storage += [claim("good"), claim("bad", of="stuck")]
    members = [pod(name, group="g", volumes=mounts(name)) for name in ("good", "bad")]
    other = sim(pod("other", cpu=2), at="10s", run="1m")
    run = play(zones(a=[2]), storage, group("g", 2), members, other, until="60500ms", **MINUTE)
    assert set(run.nodes) == {"other"}
    assert "PersistentVolumeClaim bad was not provisioned within 60s" in run.why("good")
    assert SELECTED_NODE not in str(run.all("PersistentVolumeClaim")["bad"])
    tries = [at for at, each in run.until("6m").decisions(Placed) if each.group]
    assert [later - earlier - 60 for earlier, later in pairwise(tries[1:])] == [2, 4, 8]
    assert set(run.nodes) == {"other"}
    check_restores(run.store)


def test_a_job_gets_quota_only_when_there_are_volumes_that_no_other_job_counts_on():
    disks = [volume(f"d{n}", {HOST: f"a{n}"}) for n in range(3)]
    both = [job(name, 2, scratch()) for name in "jk"]
    more = sim(volume("d3", {HOST: "a3"}), at="5m")
    run = play(zones(a=[8] * 4), QUEUE, LOCAL, disks, more, both, until="1m")
    assert (len(admitted(run)), len(run.nodes)) == (1, 2)
    assert "for ephemeral volume scratch" in str(run.all("Workload"))
    assert sorted(run.until("6m").nodes.values()) == ["a0", "a1", "a2", "a3"]
    check_restores(run.store)


def test_a_job_waits_without_quota_for_its_claim_and_then_runs_beside_the_volume():
    late = [sim(each, at="5m") for each in bound("data", {"zone": "b"})]
    run = play(zones(a=[8], b=[8]), QUEUE, late, job("j", 2, mounts("data")), until="1m")
    assert not admitted(run)
    assert "PersistentVolumeClaim data does not exist" in str(run.all("Workload"))
    assert by_zone(run.until("6m"), "j") == {"b": 2}
    assert {each["spec"]["schedulerName"] for each in run.all("Pod").values()} == {"reckon"}


def test_a_jobs_pods_share_the_new_volume_that_its_seats_chose():
    nodes = zones(a=[1, 1], b=[1] * 3)
    storage = [storage_class(bind_after="1m"), claim("data", mode=MANY), *drivers(nodes)]
    run = play(nodes, QUEUE, storage, job("j", 3, mounts("data")), until="2m")
    assert by_zone(run, "j") == {"b": 3}


def test_the_pods_of_a_group_may_each_name_a_claim_of_their_own():
    disks = [each for n in "ab" for each in bound(n, {"zone": n}, ONE_POD)]
    pods = [member(name, 2, spec={"volumes": mounts(name)}) for name in "ab"]
    run = play(zones(a=[8], b=[8]), QUEUE, disks, pods, until="1m")
    assert run.nodes == {"a": "a0", "b": "b0"}
