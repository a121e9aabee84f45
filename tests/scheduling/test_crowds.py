"""A group with many pending pods is read through its first, and decided as if all were read."""

import pytest

from reckon.audit.verification import verify
from reckon.events.decisions import Evicted
from reckon.projections import abridging, survey
from tests.dra.objects import device_class, machine, template
from tests.neighbours.objects import HOST, apart, term
from tests.quota.objects import PREEMPT, PRIORITIES
from tests.scenario import gang, group, manifest, meta, node, play, pod, sim

PODS = 8


def job(pods=PODS, spec=None, **each):
    """One pod is its minimum, and no two end together."""
    members = (pod(f"job-{n}", group="job", **each) for n in range(pods))
    indexed = (meta(body, labels={"app": f"job-{n}"}) for n, body in enumerate(members))
    timed = (sim(body, run=f"{60 + n}s") for n, body in enumerate(indexed))
    return [group("job", 1, **spec or {}), *timed]


def pods_come_and_go():
    *early, gone = job(gpus=1)
    late = sim(pod("job-10", group="job", gpus=1), at="90s", run="1m")
    gated = pod("job-11", group="job", gpus=1, schedulingGates=[{"name": "example.com/wait"}])
    run = play(node("a", 2), early, sim(gone, delete_at="30s"), late, gated)
    assert set(run.nodes) == {*(f"job-{n}" for n in range(PODS - 1)), "job-10"}
    return run


def an_unlike_pod_overtakes():
    small = sim(pod("job-10", group="job"), at="30s")
    run = play(node("a", 2), job(gpus=1), small, until="40s")
    assert set(run.nodes) == {"job-0", "job-1", "job-10"}
    return run


def each_has_its_own_claim():
    claims = [{"name": "gpu", "resourceClaimTemplateName": "one"}]
    run = play(device_class(), machine("a", 2), template("one"), job(resourceClaims=claims))
    assert len(run.nodes) == PODS
    return run


def a_stranger_shuns_one_of_them():
    shy = sim(pod("shy", **apart(term("job-3", HOST))), at="30s")
    run = play(node("a", 2, labels={HOST: "a"}), job(gpus=1), shy)
    assert set(run.nodes) == {"shy", *(f"job-{n}" for n in range(PODS) if n != 3)}
    return run


def the_reason_to_wait_changes():
    closed = node("b", 2, unschedulable=True)
    run = play(node("a", 2), job(gpus=1), sim(closed, at="30s"), until="40s")
    assert all("cordoned" in run.why(f"job-{n}") for n in range(2, PODS))
    return run


def it_evicts_for_some_of_them():
    low = gang("low", 3, minimum=1, gpus=1)
    high = [sim(each, at="1m") for each in job(gpus=1, spec={"priorityClassName": "high"})]
    run = play(PRIORITIES, node("a", 4), low, high, shares=PREEMPT, until="90s")
    assert sum(len(each.pods) for _, each in run.decisions(Evicted)) == 3
    return run


def its_queue_has_only_a_share():
    queues = [manifest("scheduling.volcano.sh/v1beta1", "Queue", name) for name in "xy"]
    rival = gang("rival", 4, minimum=1, spec={"queue": "y"}, gpus=1)
    run = play(node("a", 3), queues, job(gpus=1, spec={"queue": "x"}), rival)
    assert all(f"job-{n}" in run.nodes for n in range(PODS))
    return run


@pytest.mark.parametrize(
    "story",
    [
        pods_come_and_go,
        an_unlike_pod_overtakes,
        each_has_its_own_claim,
        a_stranger_shuns_one_of_them,
        the_reason_to_wait_changes,
        it_evicts_for_some_of_them,
        its_queue_has_only_a_share,
    ],
)
def test_reading_every_pod_gives_the_same_decisions(story, monkeypatch):
    with monkeypatch.context() as patched:
        patched.setattr(abridging, "SMALLEST_CROWD", 2)
        run = story()
    assert verify(run.store).problem == ""


def test_a_job_drains_without_its_pods_being_read_again_and_again(monkeypatch):
    read, candidate = [], survey._candidate
    monkeypatch.setattr(abridging, "SMALLEST_CROWD", 2)
    monkeypatch.setattr(survey, "_candidate", lambda *it: read.append(it[-1]) or candidate(*it))
    run = play(node("a", 2), job(24, gpus=1))
    assert len(run.nodes) == 24
    names = [each.seen.name for each in read]
    assert names.count("job-23") <= names.count("job-5") + 2
