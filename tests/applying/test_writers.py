"""Decisions other than placements, opened by hand, on a simulated cluster that misbehaves."""

from collections import Counter

import pytest

from reckon.connectors.client import UNREACHABLE, ApiError
from reckon.connectors.kinds import CLUSTER_QUEUE, EVENT, POD, WORKLOAD
from reckon.events.decisions import (
    Evicted,
    QueueKind,
    QueueReported,
    QueueStatus,
    QuotaGranted,
    QuotaReturned,
    Waiting,
)
from reckon.events.observations import Applied, Failed, PodSeen
from reckon.events.reasons import Cause, Reason
from reckon.events.workloads import Ground, WorkloadSeen
from tests.applying.rig import simulated
from tests.applying.stories import BY, NO_QUOTA, STORIES, admission, conditions, objects
from tests.scenario import node, pod, sim

VICTIMS = [node("a"), sim(pod("slow", nodeName="a"), grace="1h"), pod("quick", nodeName="a")]


def intercept(rig, method, after=None):
    """Counts a method's calls by object. `after(name, count)` runs once each has taken effect."""
    real, calls = getattr(rig.client, method), Counter()

    async def call(kind, namespace, name, *rest, **options):
        calls[name] += 1
        answer = await real(kind, namespace, name, *rest, **options)
        if after:
            after(name, calls[name])
        return answer

    setattr(rig.client, method, call)
    return calls


def lose_first_answer(name, count):
    if count == 1:
        raise ApiError(UNREACHABLE, "connection reset")


async def granting(rig, count=3):
    return QuotaGranted("c", "w", await rig.ref(WORKLOAD, "w"), 1, admission(count))


async def evicting(rig, ticket=None):
    pods = tuple([await rig.ref(POD, name) for name in ("slow", "quick")])
    return Evicted("c", "w", Ground.PRIORITY, pods, True, BY, ticket)


@pytest.mark.parametrize("story", STORIES)
def test_statuses_are_written_as_the_peers_write_them(story):
    simulated(objects(), story)


def test_a_grant_takes_one_request_and_is_seen_before_it_is_confirmed():
    async def story(rig):
        grant = await granting(rig)
        reads, writes = intercept(rig, "get"), intercept(rig, "patch")
        await rig.apply(grant)
        seen, outcome = rig.log[-2:]
        assert (seen.admission, seen.admitted, type(outcome)) == (admission(), True, Applied)
        assert (reads.total(), writes.total()) == (0, 1)

    simulated(objects(), story)


FINISHED = {"type": "Finished", "status": "True", "reason": "Succeeded", "message": ""}


@pytest.mark.parametrize(
    "change",
    [
        {"spec": {"priority": 5}},
        {"spec": {"active": False}},
        {"status": {"conditions": [FINISHED]}},
    ],
)
def test_a_ticket_that_changed_unseen_is_not_granted(change):
    async def story(rig):
        grant = await granting(rig)
        await rig.meddle(WORKLOAD, "w", change)
        assert await rig.apply(grant) == ["Superseded"]
        assert "admission" not in await rig.status(WORKLOAD, "w")

    simulated(objects(), story)


def test_an_admission_is_overwritten_neither_by_another_nor_by_a_late_reason_to_wait():
    async def story(rig):
        grant = await granting(rig)
        rig.open(Waiting("c", "w", NO_QUOTA, (), True, grant.ticket))
        await rig.apply(grant)
        assert await rig.apply(await granting(rig, 2)) == ["Superseded"]
        await rig.clock.sleep(5_000)
        assert rig.mirror.get(grant.ticket.uid, WorkloadSeen).admission == admission()

    simulated(objects(), story, patience_ms=1_000)


def test_a_tickets_decisions_take_effect_in_order_though_the_first_must_be_repeated():
    async def story(rig):
        grant = await granting(rig)
        stop = Evicted("c", "w", Ground.QUEUE_STOPPED, (), True, None, grant.ticket)
        wait = Waiting("c", "w", Reason(Cause.STOPPED, "Stopped."), (), True, grant.ticket)
        intercept(rig, "patch", lose_first_answer)
        ends = await rig.apply(grant, stop, QuotaReturned("c", "w", grant.ticket), wait)
        assert ends == ["Applied"] * 4
        assert await conditions(rig) == {
            "QuotaReserved": "False Suspended",
            "Admitted": "False NoReservation",
            "Evicted": "True ClusterQueueStopped",
            "Requeued": "False ClusterQueueStopped",
        }
        await rig.apply(grant)
        assert (await conditions(rig))["Requeued"] == "True ClusterQueueRestarted"

    simulated(objects(), story)


def test_a_return_that_is_repeated_after_a_crash_leaves_the_next_grant_alone():
    async def story(rig):
        grant = await granting(rig)
        await rig.apply(grant)
        writes = intercept(rig, "patch")
        assert await rig.apply(QuotaReturned("c", "w", grant.ticket), grant) == ["Applied"] * 2
        assert not writes

    simulated(objects(), story)


def test_nobody_is_evicted_twice_though_answers_are_lost_and_the_decision_is_repeated():
    async def story(rig):
        grant = await granting(rig)
        await rig.apply(grant)
        eviction = await evicting(rig, grant.ticket)
        intercept(rig, "patch", lose_first_answer)
        deletes = intercept(rig, "delete", lose_first_answer)
        assert await rig.apply(eviction) == ["Applied"]
        slow, quick = (rig.mirror.get(ref.uid, PodSeen) for ref in eviction.pods)
        assert (slow.terminating, quick is None or quick.terminating) == (True, True)
        assert await rig.apply(eviction) == ["Applied"]
        assert deletes == {"slow": 1, "quick": 1}
        assert (await rig.status(WORKLOAD, "w"))["schedulingStats"]["evictions"][0]["count"] == 1
        target = (await conditions(rig, POD, "slow"))["DisruptionTarget"]
        assert target == "True PreemptionByScheduler"
        await rig.clock.sleep(1_000)
        events = (await rig.client.list(EVENT)).items
        assert [(e["reason"], "default/urgent" in e["message"]) for e in events] == [
            ("Preempted", True)
        ] * 2

    simulated([*objects(), *VICTIMS], story)


def test_a_pod_that_may_not_be_deleted_fails_alone():
    async def story(rig):
        eviction, real = await evicting(rig), rig.client.delete

        async def guarded(kind, namespace, name, uid):
            if name == "quick":
                raise ApiError(400, "denied by policy")
            await real(kind, namespace, name, uid)

        rig.client.delete = guarded
        await rig.apply(eviction)
        failures = [(each.pod, each.cause) for each in rig.log if isinstance(each, Failed)]
        assert failures == [(eviction.pods[1].uid, "denied by policy")]
        assert rig.mirror.get(eviction.pods[0].uid, PodSeen).terminating

    simulated(VICTIMS, story)


def test_a_new_pod_with_a_victims_name_is_spared():
    async def story(rig):
        eviction = await evicting(rig)
        await rig.client.delete(POD, "default", "quick", eviction.pods[1].uid)
        await rig.clock.sleep(1)
        await rig.client.create(POD, "default", pod("quick"))
        assert await rig.apply(eviction) == ["Applied"]
        assert "deletionTimestamp" not in (await rig.get(POD, "quick"))["metadata"]

    simulated(VICTIMS, story)


@pytest.mark.parametrize(
    ("cause", "reason"),
    [
        (Cause.NO_QUOTA, "WaitingForQuota"),
        (Cause.BEHIND, "WaitingForQueue"),
        (Cause.PREEMPTING, "WaitingForPreemption"),
        (Cause.OVER_SHARE, "Unschedulable"),
        (Cause.RESERVED, "Unschedulable"),
    ],
)
def test_a_pod_is_unschedulable_only_if_more_nodes_might_help(cause, reason):
    async def story(rig):
        await rig.apply(Waiting("c", "p", Reason(cause), (await rig.ref(POD, "p"),), True))
        assert (await conditions(rig, POD, "p"))["PodScheduled"] == f"False {reason}"

    simulated([pod("p")], story)


def test_a_busy_queue_is_written_once_a_second_and_ends_with_its_newest_report():
    async def story(rig):
        team, writes = await rig.ref(CLUSTER_QUEUE, "team"), intercept(rig, "patch")
        for pending in range(1, 26):
            rig.open(QueueReported("c", QueueKind.QUOTA, team, QueueStatus(pending=pending), 0))
            await rig.clock.sleep(100)
        await rig.clock.sleep(5_000)
        status = await rig.status(CLUSTER_QUEUE, "team")
        assert (writes["team"], status["pendingWorkloads"]) == (4, 25)

    simulated(objects(), story, patience_ms=1_000)
