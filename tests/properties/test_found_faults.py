"""Faults of eviction that random trees or reading have found, each in its smallest form."""

from reckon.events.decisions import Evicted, Held
from reckon.events.settings import Shares
from tests.dra.objects import claim, device_class, held, machine, template, user
from tests.scenario import gang, group, node, play, pod, priority_class, sim, workload

PREEMPT = Shares(preempt_by_priority=True)
HIGH = priority_class("high", 5)
URGENT = {"priorityClassName": "high"}


def evicted(run):
    return sorted(ref.name for _, eviction in run.decisions(Evicted) for ref in eviction.pods)


def test_a_gang_is_shrunk_by_the_pods_that_are_in_the_way_and_not_killed():
    nodes = [node(name, cpu=2, labels={"name": name}) for name in "ab"]
    urgent = sim(pod("urgent", cpu=2, nodeSelector={"name": "a"}, **URGENT), at="1m")
    run = play(HIGH, nodes, gang("low", 4, minimum=2), urgent, shares=PREEMPT)
    assert run.nodes == {"low-2": "b", "low-3": "b", "urgent": "a"}


def test_a_victims_replacement_does_not_keep_their_claim_from_the_preemptor():
    member = user("low", claim="shared", group="low", restartPolicy="Always")
    low = [group("low", 1), workload("Deployment", sim(member, grace="30s"), "low", replicas=1)]
    urgent = sim(user("urgent", template="one", **URGENT), at="1m")
    gpus = [*machine("n", 1), device_class(), claim("shared"), template("one")]
    run = play(HIGH, gpus, low, urgent, until="1h", shares=PREEMPT)
    assert (list(held(run)), len(evicted(run))) == (["urgent"], 1)


def test_a_claim_that_outlasts_its_pod_is_waited_for_and_nobody_is_evicted():
    """Without the finalizer, no controller clears the claim."""
    gpus = [*machine("n", 2), device_class(), claim("slow"), template("one")]
    result = {"request": "r0", "driver": gpus[1]["spec"]["driver"], "pool": "n", "device": "gpu-0"}
    gpus[3]["status"] = {
        "allocation": {"devices": {"results": [result]}},
        "reservedFor": [{"resource": "pods", "name": "ends", "uid": "ends"}],
    }
    gpus[3] = sim(gpus[3], delete_at="3m")
    ends = sim(user("ends", claim="slow", nodeName="n"), run="1m")
    ends["metadata"]["uid"] = "ends"
    urgent = sim(user("urgent", template="one", **URGENT), at="2m")
    run = play(HIGH, gpus, ends, user("low", template="one"), urgent, shares=PREEMPT)
    assert (sorted(held(run)), evicted(run)) == (["low", "urgent"], [])
    assert [second for second, _ in run.decisions(Held)] == [120]
