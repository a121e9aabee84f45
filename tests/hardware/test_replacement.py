"""A gang that loses hardware keeps its other room, and is made whole before newcomers come."""

import pytest

from reckon.events.decisions import Evicted, Held, Released
from reckon.events.incidents import Quarantined
from tests.devices import scene
from tests.dra.objects import claim, device_class, held, machine, resource, template, user
from tests.hardware.objects import IN_A_RACK, grouped_job, hosts, queued_job, told, volcano_job
from tests.quota.objects import PRIORITIES, at
from tests.scenario import meta, node, play, pod, sim, workload
from tests.snapshots.exactness import check_restores
from tests.topology.objects import racks, topology

UNREACHABLE = [{"key": "node.kubernetes.io/unreachable", "effect": "NoSchedule"}]


def newcomer(time="62s", gpus=8, **more):
    return sim(pod("newcomer", gpus=gpus, priorityClassName="high", **more), at=time)


def losing(nodes, name):
    return [sim(n, delete_at="1m") if n["metadata"]["name"] == name else n for n in nodes]


@pytest.mark.parametrize(
    "gang",
    [grouped_job(notes=IN_A_RACK), queued_job(notes=IN_A_RACK, tree="default")],
    ids=["group", "ticket"],
)
def test_the_spare_node_of_its_rack_is_kept_before_the_replacement_exists(gang):
    nodes = losing(racks(b1_r1=[8, 8, 8], b1_r2=[8]), "b1-r1-1")
    newcomers = sim(newcomer(), copies="2")
    run = play(PRIORITIES, topology(), nodes, gang, newcomers, until="5m")
    assert hosts(run) == ["b1-r1-0", "b1-r1-2"]
    assert hosts(run, "newcomer") == ["b1-r2-0"]
    story = told(run, "job/train", "00:01:05")
    assert "It has lost hardware on b1-r1-1." in story
    assert "Room for the pods that it lost is kept on b1-r1-2 until 2026-01-01T00:03:00Z." in story
    check_restores(run.store)


@pytest.mark.parametrize("gang", [grouped_job, queued_job])
def test_room_that_is_freed_in_pieces_is_gathered_for_it_and_nobody_is_evicted(gang):
    small = [sim(pod(f"s-{n}", gpus=4, nodeName="c"), run=f"{80 + 20 * n}s") for n in range(2)]
    nodes = losing([node(name, 8) for name in "abc"], "b")
    run = play(PRIORITIES, nodes, small, gang(), newcomer("30s", gpus=4), until="10m")
    assert (hosts(run), hosts(run, "newcomer"), run.decisions(Evicted)) == (["a", "c"], [], [])


def test_a_kept_seat_moves_to_whichever_node_is_free_first():
    endless = pod("endless", gpus=8, nodeName="c")
    brief = sim(pod("finishing", gpus=8, nodeName="d"), at="5s", run="60s")
    nodes = losing([node(name, 8) for name in "abcd"], "b")
    run = play(PRIORITIES, nodes, endless, brief, grouped_job(), newcomer("30s"), until="5m")
    moves = [(second, each.seats[0].node) for second, each in run.decisions(Held) if each.seats]
    assert (moves, hosts(run)) == ([(60, "c"), (65, "d")], ["a", "d"])


def test_its_room_is_kept_while_its_controller_restarts_every_pod():
    nodes = [*losing([node("a", 8), node("b", 8)], "b"), sim(node("c", 8), at="100s")]
    run = play(PRIORITIES, nodes, volcano_job(grace="20s"), newcomer("30s"), until="5m")
    assert (hosts(run), hosts(run, "newcomer")) == (["a", "c"], [])
    check_restores(run.store)


def test_but_only_for_so_long():
    nodes = losing([node("a", 8), node("b", 8)], "b")
    run = play(PRIORITIES, nodes, volcano_job(), newcomer("30s"), until="179s")
    assert hosts(run, "newcomer") == []
    assert hosts(run.until("181s"), "newcomer") == ["a"]


def test_and_not_for_a_job_that_has_given_up():
    nodes = losing([node("a", 8), node("b", 8)], "b")
    run = play(PRIORITIES, nodes, volcano_job(maxRetry=1), newcomer("30s"), until="61s")
    assert hosts(run, "newcomer") == ["a"]


def test_nor_for_one_that_is_simply_deleted():
    podgroup, job = grouped_job()
    nodes = node("a", 8), node("b", 8)
    run = play(PRIORITIES, *nodes, podgroup, sim(job, delete_at="1m"), newcomer("30s"), until="61s")
    assert hosts(run, "newcomer") == ["a"]


def test_a_pod_on_a_node_that_has_stopped_answering_need_not_go_first():
    podgroup, job = grouped_job(like=sim(pod("-", gpus=8), grace="1d"))
    cut_off = sim(node("b", 8, taints=UNREACHABLE), at="50s")
    run = play(
        PRIORITIES, [node(n, 8) for n in "abc"], cut_off, podgroup, job, newcomer(), until="1m"
    )
    [stuck] = (name for name, host in run.nodes.items() if host == "b")
    run.world.hub.server.delete(run.all("Pod")[stuck])
    assert (hosts(run.until("5m")), hosts(run, "newcomer")) == (["a", "b", "c"], [])


def test_a_member_whose_device_is_tainted_gets_another_before_a_newcomer_does():
    selector = {"driver": scene.DRIVER, "pool": "a", "device": "gpu-0"}
    taint = {"key": "xid", "effect": "NoExecute"}
    rule = resource("DeviceTaintRule", "sick", {"deviceSelector": selector, "taint": taint})
    late = user("newcomer", template="one", priorityClassName="high")
    gang = grouped_job(like=user("-", template="one"))
    objects = (
        device_class(),
        template("one"),
        machine("a", 3),
        gang,
        at("1m", rule),
        at("62s", late),
    )
    run = play(PRIORITIES, *objects, until="5m")
    assert sorted(*zip(*held(run).values(), strict=True)) == ["a/gpu-1", "a/gpu-2"]
    assert (len(hosts(run)), hosts(run, "newcomer")) == (2, [])
    check_restores(run.store)


def test_the_seat_heeds_the_rules_of_the_lost_pod_though_no_other_has_them():
    term = {"topologyKey": "disk", "labelSelector": {"matchLabels": {"app": "db"}}}
    near = {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    disks = {"a": "x", "b": "y", "c": "x", "d": "y"}
    nodes = losing([node(name, 8, labels={"disk": disk}) for name, disk in disks.items()], "b")
    database = meta(pod("db", nodeName="b", cpu=2), labels={"app": "db"})
    replica = meta(pod("replica", nodeName="d"), labels={"app": "db"})
    podgroup, reader = grouped_job(like=pod("-", gpus=8, affinity=near), parallelism=1)
    peer = pod("peer", group="train", nodeSelector={"disk": "x"})
    run = play(nodes, database, replica, podgroup, reader, peer, until="5m")
    assert [each.seats[0].node for _, each in run.decisions(Held) if each.seats] == ["d"]
    check_restores(run.store)


def test_keeping_room_can_be_turned_off():
    nodes = losing([node(name, 8) for name in "abc"], "b")
    run = play(PRIORITIES, nodes, grouped_job(), newcomer(), replacement_timeout_ms=0, until="2m")
    assert (hosts(run), hosts(run, "newcomer")) == (["a"], ["c"])


def test_a_jobs_gang_forms_again_after_losing_a_pod_that_had_succeeded():
    nodes = [sim(node("a", 24), delete_at="2m"), sim(node("b", 24), at="3m")]
    run = play(nodes, grouped_job(3), until="1m")
    server = run.world.hub.server
    server.amend(next(iter(run.all("Pod").values())), {"status": {"phase": "Succeeded"}})
    assert (hosts(run.until("10m")), run.decisions(Released)) == (["b", "b"], [])
    check_restores(run.store)


def test_another_job_in_the_same_group_owes_the_whole_minimum():
    podgroup, first = grouped_job(2)
    second = workload("Job", pod("-", gpus=8, group="train"), "second", parallelism=2)
    nodes = node("a", 8), sim(node("b", 8), delete_at="2m")
    run = play(*nodes, podgroup, sim(first, delete_at="3m"), sim(second, at="4m"), until="1m")
    [done] = (name for name, host in run.nodes.items() if host == "b")
    run.world.hub.server.amend(run.all("Pod")[done], {"status": {"phase": "Succeeded"}})
    assert run.until("10m").nodes == {}


def test_members_that_share_a_claim_are_seated_together_and_mislead_no_other_pod():
    spare = at("30s", machine("small", 1, cpu=3), machine("large", 1), machine("larger", 1, cpu=99))
    gang = grouped_job(like=user("-", claim="common", cpu=2))
    later = at("3m", user("later", template="one", cpu=8))
    lost = losing(machine("a", 1, cpu=4), "a")
    run = play(
        device_class(), template("one"), claim("common"), lost, spare, gang, later, until="5m"
    )
    seats = [seat.node for _, each in run.decisions(Held) for seat in each.seats]
    assert (seats, hosts(run), hosts(run, "later")) == (["large"] * 2, ["large"] * 2, ["larger"])


def test_a_gang_does_not_wait_for_one_whose_seat_moves_in_the_same_round():
    *queues, first = queued_job()
    second = meta(queued_job()[-1], name="tune")
    nodes = losing([node(name, 8) for name in "abc"], "b")
    nodes += sim(node("d", 8), delete_at="70s"), sim(node("e", 8), at="70s")
    run = play(nodes, queues, first, at("5s", second), until="75s")
    moves = [(each.workload, each.seats[0].node) for _, each in run.decisions(Held) if each.seats]
    assert [node for workload, node in moves if "train" in workload] == ["c", "e"]
    assert run.decisions(Quarantined) == []
