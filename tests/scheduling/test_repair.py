"""A bind cannot be undone, so a gang can be left partial. It is repaired first, or released."""

from reckon.connectors.applying import binding
from reckon.connectors.applying.gateway import Stale
from reckon.events.decisions import Placed, Purpose, Released
from tests.scenario import gang, group, meta, node, play, pod, priority_class, sim, workload


def training_job():
    job = workload("Job", pod("-", gpus=8, group="g"), parallelism=2, backoffLimit=100)
    return [group("g", 2), job]


def test_a_broken_gang_is_repaired_before_a_more_urgent_newcomer_starts():
    run = play(
        priority_class("high", 100),
        node("a", 8),
        sim(node("b", 8), delete_at="1m"),
        training_job(),
        sim(pod("newcomer", gpus=8, priorityClassName="high"), at="90s"),
        sim(node("c", 8), at="3m"),
        until="2m",
    )
    assert run.status("g")["phase"] == "Unknown"
    run.until("1h")
    assert "newcomer" not in run.nodes
    assert [placed.purpose for _, placed in run.decisions(Placed)] == [
        Purpose.START,
        Purpose.REPAIR,
    ]
    assert run.decisions(Released) == []


def test_after_five_minutes_the_pods_that_will_be_recreated_give_up_their_room():
    run = play(
        node("a", 8),
        sim(node("b", 8), delete_at="1m"),
        training_job(),
        sim(pod("newcomer", gpus=8), at="2m"),
        until="3m",
    ).until("1h")  # The five minutes span a restart.
    [(second, released)] = run.decisions(Released)
    assert (second, len(released.deleted), released.bare) == (360, 1, ())
    assert run.nodes == {"newcomer": "a"}
    assert "GangReleased" in [event["reason"] for event in run.events(released.deleted[0].name)]


def test_bare_pods_are_reported_once_and_left_running():
    run = play(
        node("a"),
        group("g", 2),
        pod("stays", group="g"),
        sim(pod("goes", group="g"), delete_at="1m"),
    )
    assert run.nodes == {"stays": "a"}
    assert [event["reason"] for event in run.events("stays")].count("GangIncomplete") == 1


def test_releasing_can_be_turned_off():
    lost = sim(node("b", 8), delete_at="1m")
    run = play(node("a", 8), lost, training_job(), repair_timeout_ms=0)
    assert (len(run.nodes), run.decisions(Released)) == (1, [])


def test_a_gang_is_not_released_for_finishing():
    early = sim(pod("early", group="g"), run="1m", delete_at="2m")
    run = play(node("a"), group("g", 2), early, pod("late", group="g"))
    assert (run.decisions(Released), run.status("g")["phase"]) == ([], "Running")


def test_a_gang_that_cannot_grow_keeps_what_it_has_and_adds_none():
    more = [sim(pod(f"g-{n}", gpus=1, group="g"), at="1m") for n in (2, 3)]
    run = play(node("a", 3), gang("g", 2, gpus=1), sim(group("g", 4), at="1m"), more)
    assert (set(run.nodes), run.decisions(Released)) == ({"g-0", "g-1"}, [])


def test_a_gang_whose_pods_are_all_replaced_starts_whole_again():
    again = [sim(pod(f"again-{n}", group="g"), at=f"{n + 2}m") for n in range(2)]
    run = play(node("a"), gang("g", 2, script={"delete_at": "1m"}), again, until="150s")
    assert (run.nodes, run.status("g")["phase"]) == ({}, "Inqueue")
    assert len(run.until("4m").nodes) == 2


def test_a_decision_that_keeps_being_undone_backs_off_instead_of_spinning(monkeypatch):
    def disagree(*_):
        raise Stale("the connector sees it otherwise")

    monkeypatch.setattr(binding, "check_gang", disagree)
    run = play(node("a"), pod("p"), until="10s")
    assert [second for second, _ in run.decisions(Placed)] == [0, 0, 0, 0, 0, 0, 1, 3, 7]
    assert "the connector sees it otherwise" in run.why("p")


def test_a_gang_that_its_controller_has_scaled_down_is_left_running():
    def deployment(replicas):
        body = workload("Deployment", pod("-", restartPolicy="Always"), replicas=replicas)
        return meta(body, annotations={"scheduling.volcano.sh/group-min-member": "3"})

    run = play(node("a"), deployment(3), sim(deployment(2), at="1m"))
    assert len(run.nodes) == 2
    assert run.decisions(Released) == []


def failing_member(name, replaced_at=None):
    """One of two pods fails after a minute. A controller that is not simulated replaces it."""
    owner = {"apiVersion": "example.com/v1", "kind": "Trainer", "name": "t", "uid": "t-uid"}
    members = [pod(f"{name}-{index}", gpus=8, group=name) for index in range(3)]
    members = [meta(each, ownerReferences=[owner | {"controller": True}]) for each in members]
    later = [sim(members[2], at=replaced_at)] if replaced_at else []
    return [group(name, 2), members[0], sim(members[1], run="1m", exit="1"), *later]


def test_a_lost_members_room_is_kept_for_its_replacement():
    waiting = sim(pod("waiting", gpus=1), at="30s")
    run = play(node("a", 8), node("b", 8), failing_member("g", replaced_at="70s"), waiting)
    assert run.nodes == {"g-0": "a", "g-1": "b", "g-2": "b"}


def test_the_room_is_given_to_others_if_no_replacement_comes():
    waiting = sim(pod("waiting", gpus=1), at="30s")
    run = play(node("a", 8), node("b", 8), failing_member("g"), waiting, until="170s")
    assert "waiting" not in run.nodes
    assert run.until("190s").nodes["waiting"] == "b"
