"""Each invariant about quota and eviction fails on a decision that is doctored to break it."""

import pytest
from msgspec.structs import replace

from reckon.connectors.kinds import KUEUE
from reckon.engine.invariants import violations
from reckon.events.decisions import Evicted, Held, Placed, QuotaGranted, Seat
from reckon.events.settings import Shares
from reckon.events.values import Resources
from reckon.events.workloads import Disruption
from tests.dra.objects import device_class, machine, template, user
from tests.properties.playing import rounds
from tests.properties.tickets import KUEUE_BASICS, quota_queue, sized
from tests.scenario import gang, group, meta, node, play, pod, priority_class, sim
from tests.simulated.queues import queue, ticket
from tests.simulated.scenes import manifest, owned

URGENT = {"priorityClassName": "high"}


class Moment:
    """The first round with a decision of some kind, just before it is folded."""

    def __init__(self, kind, *objects):
        run = play(priority_class("high", 5), *objects, shares=Shares(preempt_by_priority=True))
        self.state, self.cluster, (_, self.decisions) = next(
            found
            for found in rounds(run.store)
            if any(isinstance(each, kind) for each in found[-1].decisions)
        )
        assert self.problems() == ""

    def one(self, kind):
        return next(each for each in self.decisions if isinstance(each, kind))

    def pod(self, name):
        return next(each for each in self.cluster.pods.values() if each.seen.name == name)

    def doctor(self, kind, **fields):
        self.decisions[self.decisions.index(self.one(kind))] = replace(self.one(kind), **fields)
        return self

    def problems(self):
        return "\n".join(violations(self.state, self.decisions))


def preemption(*more):
    low = [meta(each, labels={"app": "low"}) for each in gang("low", 4, minimum=2)]
    high = gang("high", 2, spec=URGENT, script={"at": "1m"})
    return Moment(Evicted, node("n", cpu=4), low, high, *more)


@pytest.mark.parametrize("name", ["child", "parent"])
@pytest.mark.parametrize("resource", ["cpu", "deviceclass/gpu"])
def test_a_capability_is_exceeded(name, resource):
    users = [sim(user(f"p{n}", template="one", group="g"), at=f"{n}m") for n in range(2)]
    queues = [queue("parent"), queue("child", parent="parent"), group("g", 2, queue="child")]
    moment = Moment(Placed, machine("n", 2), device_class(), template("one"), queues, users)
    shelf = moment.cluster.queues.shares
    shelf.observe(replace(shelf.get(name), capability=Resources({resource: 1})))
    assert f"queue {name} is given 2" in moment.problems()


@pytest.mark.parametrize(
    ("own", "others", "most", "culprit"),
    [
        ({}, {}, 8, "cohort top"),
        ({"borrowingLimit": 1}, {}, 5, "quota cq"),
        ({}, {"lendingLimit": 2}, 6, "cohort top"),
    ],
)
def test_a_grant_is_beyond_what_can_be_borrowed(own, others, most, culprit):
    tree = [
        manifest(KUEUE, "Cohort", "below", spec={"parentName": "top"}),
        quota_queue("cq", own, cohortName="below"),
        quota_queue("other", others, cohortName="top"),
    ]
    moment = Moment(QuotaGranted, KUEUE_BASICS, tree, sized("w", most))
    admission = moment.one(QuotaGranted).admission
    more = replace(admission.assignments[0], usage=Resources({"cpu": most * 1000 + 1}))
    moment.doctor(QuotaGranted, admission=replace(admission, assignments=(more,)))
    assert f"{culprit} is given {most * 1000 + 1} of cpu" in moment.problems()


def test_a_grant_has_a_seat_where_there_is_no_room():
    moment = Moment(QuotaGranted, node("n", cpu=1), KUEUE_BASICS, quota_queue(), ticket())
    moment.doctor(QuotaGranted, seats=(Seat("main-0", "main", "n", Resources({"cpu": 2000})),))
    assert "node n is given 2000 of cpu" in moment.problems()


def test_a_ticket_runs_more_pods_than_were_admitted():
    joins = {"kueue.x-k8s.io/workload": "w"}
    pods = [meta(pod(f"p{n}"), annotations=joins) for n in range(2)]
    body = owned(sized("w", 1), "Job", "absent", "j")
    moment = Moment(Placed, node("n"), KUEUE_BASICS, quota_queue(), body, pods)
    [first] = moment.one(Placed).placements
    moment.doctor(Placed, placements=(first, replace(first, pod=moment.pod("p1").ref)))
    assert "runs 2 pods of a pod set that is admitted for 1" in moment.problems()


def test_an_eviction_comes_without_a_hold():
    assert "has no hold on that" in preemption().doctor(Held, awaited=()).problems()


def test_a_hold_lacks_a_seat():
    moment = preemption()
    assert "1 seats for 2 pods" in moment.doctor(Held, seats=moment.one(Held).seats[1:]).problems()


def test_a_hold_waits_for_a_pod_that_stays():
    moment = preemption()
    assert "is not leaving" in moment.doctor(Evicted, pods=moment.one(Evicted).pods[1:]).problems()


def test_too_few_are_evicted_for_the_seats_to_fit():
    moment = preemption()
    [first, _] = moment.one(Evicted).pods
    moment.doctor(Evicted, pods=(first,)).doctor(Held, awaited=(first.uid,))
    assert "in vain: node n is given 5000 of cpu" in moment.problems()


def test_a_seat_has_a_device_that_nobody_gives_up():
    users = user("low", template="one"), sim(user("high", template="one", **URGENT), at="1m")
    moment = Moment(Evicted, machine("n", 1), device_class(), template("one"), *users)
    moment.doctor(Held, awaited=(moment.pod("low").seen.uid,))
    assert "is given out 2 times" in moment.problems()


def shrinking():
    tickets = sized("low", 4, minCount=2), sim(sized("high", 2, priority=1), at="1m")
    return Moment(Evicted, KUEUE_BASICS, quota_queue(), *tickets)


@pytest.mark.parametrize(
    ("count", "problem"), [(1, "is left with 1 of its 2 main"), (3, "in vain: quota cq is given")]
)
def test_a_ticket_is_shrunk_too_far_or_too_little(count, problem):
    moment = shrinking()
    shrunk = moment.one(Evicted).shrunk
    left = replace(shrunk.assignments[0], count=count, usage=Resources({"cpu": count * 1000}))
    assert problem in moment.doctor(Evicted, shrunk=replace(shrunk, assignments=(left,))).problems()


def test_a_gang_is_left_under_its_minimum():
    moment = preemption()
    moment.doctor(Evicted, pods=(*moment.one(Evicted).pods, moment.pod("low-0").ref))
    assert "is left with 1 of its 2 pods" in moment.problems()
    assert "evicted whole, but for pod low-1" in moment.doctor(Evicted, whole=True).problems()


@pytest.mark.parametrize(
    ("fields", "problem"),
    [
        ({"disruption": Disruption(protected=True)}, "is protected"),
        ({"disruption": Disruption(critical=True)}, "is protected"),
        ({"disruption": Disruption(min_run_ms=120_000)}, "before it has run for 120000 ms"),
        ({"scheduler": "other"}, "is another scheduler's"),
        ({"terminating": True}, "is evicted twice"),
    ],
)
def test_a_victim_may_not_be_evicted(fields, problem):
    moment = preemption()
    victim = moment.pod("low-3")
    victim.seen = replace(victim.seen, **fields)
    victim.restage()
    assert problem in moment.problems()


def test_a_preemptor_has_said_that_it_never_preempts():
    moment = preemption()
    preemptor = moment.pod("high-0")
    preemptor.seen = replace(preemptor.seen, disruption=Disruption(may_preempt=False))
    assert "which may not preempt" in moment.problems()


def test_a_disruption_budget_is_broken():
    spec = {"selector": {"matchLabels": {"app": "low"}}, "minAvailable": 2}
    moment = preemption(manifest("policy/v1", "PodDisruptionBudget", "b", spec=spec))
    budgets = moment.cluster.queues.budgets
    budgets.observe(replace(budgets.all()[0], count=3))
    assert "budget b is left with 2 of its 3 pods" in moment.problems()


@pytest.mark.parametrize("scene", [preemption, shrinking])
def test_a_round_evicts_the_same_victim_twice(scene):
    moment = scene()
    moment.decisions.insert(0, moment.one(Evicted))
    assert "is evicted twice" in moment.problems()
