"""Random stories in which pods have volumes, with lost requests, late writes and crashes."""

import random

import pytest
from msgspec.structs import replace

from reckon.audit.verification import verify
from reckon.connectors.dialects.cluster import normalize_node
from reckon.connectors.dialects.pods import normalize_pod
from reckon.connectors.dialects.volumes.supply import normalize_volume
from reckon.engine.diagnosis import diagnose
from reckon.engine.memo import ClusterMemo
from reckon.events.decisions import Placed
from reckon.events.settings import Settings, Shares
from reckon.projections.volumes.places import reaches
from reckon.projections.volumes.usage import mounts_of
from tests.neighbours.objects import zones
from tests.properties import playing
from tests.properties.stories import story
from tests.properties.test_doctored import Moment
from tests.scenario import pod, sim
from tests.snapshots.exactness import check_restores
from tests.volumes import objects as storage
from tests.volumes.objects import BY_HAND, HOST, MANY, ONCE, ONE_POD, mounts


def with_volumes(rng, bodies):
    nodes = sorted({each["metadata"]["name"] for each in bodies if each["kind"] == "Node"})
    more = [storage.storage_class(bind_after=rng.choice(["1ms", "90s"])), storage.tracking()]
    more += storage.storage_class("local", BY_HAND), *storage.bound("data", mode=MANY)
    more += storage.bound("solo", {"zone": "a"}, ONE_POD)
    more += [storage.capacity(zone, "45Gi", {"zone": zone}) for zone in "ab"]
    more += [storage.csi_node(name, rng.choice([None, 2, 4])) for name in nodes]
    for index in range(10):
        where = rng.choice([{HOST: rng.choice(nodes)}, {"zone": rng.choice("ab")}])
        more.append(sim(storage.volume(f"disk{index}", where, of="local"), at=f"{index}m"))
    for name in "xy":
        of, mode = rng.choice([("fast", MANY), ("fast", ONCE), ("local", ONCE)])
        more.append(storage.claim(name, of=of, mode=mode))
    ways = [[], storage.scratch(), storage.scratch(of="local"), *map(mounts, ("data", "x", "y"))]
    ways += mounts("solo"), mounts("x") + storage.scratch()
    chosen = {}

    def dressed(body):
        if body.get("kind") == "Job":
            return body | {"spec": body["spec"] | {"template": dressed(body["spec"]["template"])}}
        if body.get("kind", "Pod") != "Pod":
            return body
        task = str(body["metadata"].get("annotations", {}).get("scheduling.k8s.io/group-name"))
        way = chosen.setdefault(task, rng.choice(ways)) if rng.random() < 0.8 else rng.choice(ways)
        return body | {"spec": body["spec"] | {"volumes": way}}

    return [*more, *map(dressed, bodies)]


def problems(objects):
    """Of the cluster itself, after each bind."""
    named = {(each["kind"], each["metadata"]["name"]): each for each in objects}
    pods = map(normalize_pod, playing.of_kind(objects, "Pod"))
    live = [p for p in pods if p.volumes and p.node and p.phase not in ("Succeeded", "Failed")]
    if sum("solo" in each.volumes.claims for each in live) > 1:
        yield "two pods have the claim for one"
    for each in live:
        for name in mounts_of(each).claims:
            volume = named["PersistentVolumeClaim", name]["spec"].get("volumeName")
            node, found = named.get(("Node", each.node)), named.get(("PersistentVolume", volume))
            if not found or (
                node and not reaches(normalize_node(node), normalize_volume(found).reach)
            ):
                yield f"{each.name} is bound without {name}"


@pytest.mark.slow
@pytest.mark.parametrize("seed", playing.seeds(3))
def test_pods_are_bound_only_beside_their_volumes_and_everything_comes_to_rest(seed, monkeypatch):
    monkeypatch.setattr(playing, "problems", problems)
    rng = random.Random(seed)
    settings = Settings(round_size=rng.choice([2, 2_000]), shares=Shares(preempt_by_priority=True))
    world, store, scheduler = playing.play(with_volumes(rng, story(rng)), settings, rng, seed % 2)
    found = verify(store)
    assert (found.problem, found.open_decisions) == ("", 0)
    [cluster] = scheduler.state.clusters.values()
    for workload in cluster.workloads.values():
        waiting = diagnose(cluster, ClusterMemo(), workload).pods
        assert set(waiting) == set(workload.pending.values()), f"{workload.key} could run"
    assert scheduler.round(world.clock.now_ms()).decisions == []
    if playing.EXHAUSTIVE and seed % 6 == 0:
        check_restores(store)


DISK = [{"name": "d", "gcePersistentDisk": {"pdName": "d"}}]
ONLY_B = {"zone": "b"}


@pytest.mark.parametrize(
    ("objects", "volumes", "broken"),
    [
        (storage.bound("c", ONLY_B), mounts("c"), "has no volume that the node reaches"),
        ([storage.storage_class(zones="b"), storage.claim("c")], mounts("c"), "provisioned there"),
        ([*storage.bound("c"), storage.csi_node("a0", 0)], mounts("c"), "that makes 1 volumes"),
        ([pod("there", nodeName="a0", volumes=DISK)], DISK, "another pod there has its disk"),
    ],
)
def test_the_invariants_catch_a_placement_on_the_wrong_node(objects, volumes, broken):
    moment = Moment(Placed, zones(a=[8], b=[8]), objects, pod("p", volumes=volumes))
    [placement] = moment.one(Placed).placements
    assert broken in moment.doctor(Placed, placements=(replace(placement, node="a0"),)).problems()


def test_the_invariants_catch_one_volume_given_to_two_claims():
    disks = [storage.storage_class(provisioner=BY_HAND), storage.volume("x"), storage.volume("y")]
    users = [each for n in "pq" for each in (storage.claim(n), pod(n, volumes=mounts(n)))]
    moment = Moment(Placed, zones(a=[8]), disks, users)
    [own], [other] = (each.placements for each in moment.decisions if isinstance(each, Placed))
    theft = replace(other.volumes[0], claim=own.volumes[0].claim)
    moment.doctor(Placed, placements=(replace(own, volumes=(theft,)),))
    assert "gets volume y, which is another's" in moment.problems()
