"""Every status that is written to Kueue's and Volcano's objects, for any API server to judge."""

from msgspec.structs import replace

from reckon.connectors import kinds
from reckon.events.decisions import (
    Admitted,
    Evicted,
    Preemptor,
    QueueCommanded,
    QueueKind,
    QueueReported,
    QueueStatus,
    QuotaGranted,
    QuotaReturned,
    Waiting,
)
from reckon.events.queues import Amounts
from reckon.events.reasons import Cause, Reason
from reckon.events.topology import DomainCount, TopologyAssignment
from reckon.events.values import Labels, Resources
from reckon.events.workloads import Admission, Assignment, Ground
from tests.simulated.scenes import manifest

THEN = "2025-01-01T00:00:00Z"
BY = Preemptor("key", "default", "urgent", "its-uid", "team", 9)
NO_QUOTA = Reason(Cause.NO_QUOTA, "cpu", 3000, 500, queue="team")


def objects(version=kinds.KUEUE):
    container = {"name": "main", "image": "busybox", "resources": {"requests": {"cpu": "500m"}}}
    template = {"spec": {"restartPolicy": "Never", "containers": [container]}}
    pod_set = {"name": "main", "count": 3, "minCount": 1, "template": template}
    quotas = [{"name": name, "nominalQuota": 1} for name in ("cpu", "memory")]
    group = {"coveredResources": ["cpu", "memory"], "flavors": [{"name": "f", "resources": quotas}]}
    volcano = kinds.QUEUE.api_version
    target = {"apiVersion": volcano, "kind": "Queue", "name": "top", "uid": "u"}
    commands = (("close", "CloseQueue"), ("open", "OpenQueue"))
    return [
        manifest(version, "Workload", "w", spec={"queueName": "local", "podSets": [pod_set]}),
        manifest(version, "ClusterQueue", "team", spec={"resourceGroups": [group]}),
        manifest(version, "LocalQueue", "local", spec={"clusterQueue": "team"}),
        manifest(version, "Cohort", "all", spec={}),
        manifest(volcano, "Queue", "top", spec={}),
        manifest(volcano, "Queue", "leaf", spec={"parent": "top"}),
        *(
            manifest(kinds.COMMAND.api_version, "Command", name, action=action, target=target)
            for name, action in commands
        ),
    ]


def admission(count=3, topology=None):
    usage = Resources(cpu=500 * count)
    return Admission("team", (Assignment("main", count, Labels(cpu="f"), usage, topology),))


async def conditions(rig, kind=kinds.WORKLOAD, name="w"):
    found = (await rig.status(kind, name)).get("conditions", ())
    return {each["type"]: f"{each['status']} {each.get('reason')}" for each in found}


async def a_tickets_life(rig):
    ticket, old = await rig.ref(kinds.WORKLOAD, "w"), _is_old(rig)
    assert await rig.apply(Waiting("c", "w", NO_QUOTA, (), True, ticket)) == ["Applied"]
    assert await conditions(rig) == {"QuotaReserved": "False WaitingForQuota"}

    domains = DomainCount(("r1", "node-1"), 2), DomainCount(("r1", "node-12"), 1)
    placed = admission(topology=TopologyAssignment(("rack", "host"), domains))
    grant = QuotaGranted("c", "w", ticket, 1, placed, checks=("check",))
    assert await rig.apply(grant) == await rig.apply(grant) == ["Applied"]
    status = await rig.status(kinds.WORKLOAD, "w")
    assert status["admission"] == _admission_body(old)
    assert (await conditions(rig))["Admitted"] == "False UnsatisfiedAdmissionChecks"
    assert await rig.apply(Admitted("c", "w", ticket)) == ["Superseded"]

    theirs = {"type": "PodsReady", "status": "True", "reason": "Started", "message": ""}
    ready = {
        "admissionChecks": [status["admissionChecks"][0] | {"state": "Ready"}],
        "conditions": [*status["conditions"], theirs | {"lastTransitionTime": THEN}],
    }
    await rig.meddle(kinds.WORKLOAD, "w", {"status": ready})
    await rig.until(lambda: getattr(rig.log[-1], "checks_ready", ()))
    shrink = Evicted("c", "w", Ground.PRIORITY, (), False, BY, ticket, admission(2))
    assert await rig.apply(Admitted("c", "w", ticket), shrink) == ["Applied"] * 2
    (left,) = (await rig.status(kinds.WORKLOAD, "w"))["admission"]["podSetAssignments"]
    assert (left["count"], left["resourceUsage"]) == (2, {"cpu": "1"})
    await _evicted_and_granted_again(rig, ticket, old)


async def _evicted_and_granted_again(rig, ticket, old):
    evict = Evicted("c", "w", Ground.RECLAIM, (), True, BY, ticket)
    assert await rig.apply(evict) == await rig.apply(evict) == ["Applied"]
    status = await rig.status(kinds.WORKLOAD, "w")
    tally = {"reason": "Preempted", "underlyingCause": "", "count": 1}
    assert (status["schedulingStats"], "admission" in status) == ({"evictions": [tally]}, True)
    assert "default/urgent" in status["conditions"][-1]["message"]

    back = QuotaReturned("c", "w", ticket)
    assert await rig.apply(back) == await rig.apply(back) == ["Applied"]
    status = await rig.status(kinds.WORKLOAD, "w")
    assert ("admission" in status, status["admissionChecks"][0]["state"]) == (False, "Pending")
    assert f"accumulatedPast{'Exexcution' if old else 'Execution'}TimeSeconds" in status
    assert await conditions(rig) == {
        "QuotaReserved": "False PendingEvaluation",
        "Admitted": "False NoReservation",
        "PodsReady": "True Started",
        "Evicted": "True Preempted",
        "Preempted": "True InCohortReclamation",
        "Requeued": "True Preempted",
    }

    assert await rig.apply(QuotaGranted("c", "w", ticket, 1, admission())) == ["Applied"]
    found = await conditions(rig)
    assert (found["Admitted"], found["Evicted"]) == ("True Admitted", "False QuotaReserved")


def _is_old(rig):
    return rig.mirror.served(kinds.WORKLOAD).api_version == kinds.OLDER_KUEUE


def _admission_body(old):
    domains = [{"values": ["r1", "node-1"], "count": 2}, {"values": ["r1", "node-12"], "count": 1}]
    values = [{"universal": "r1"}, {"individual": {"prefix": "node-1", "roots": ["", "2"]}}]
    slices = [{"domainCount": 2, "valuesPerLevel": values, "podCounts": {"individual": [2, 1]}}]
    topology = {"levels": ["rack", "host"]} | ({"domains": domains} if old else {"slices": slices})
    body = {"name": "main", "count": 3, "flavors": {"cpu": "f"}, "resourceUsage": {"cpu": "1500m"}}
    return {"clusterQueue": "team", "podSetAssignments": [body | {"topologyAssignment": topology}]}


async def report(rig, kind, queue, status):
    return await rig.apply(QueueReported("c", kind, queue, status, rig.clock.now_ms()))


async def quota_queues_reported(rig):
    used, borrowed = ((Amounts("f", Resources(cpu=n)),) for n in (1500, 500))
    busy = QueueStatus("", "", False, 4, 2, 1, used, used, borrowed, (), 2**63 - 1)
    team = await rig.ref(kinds.CLUSTER_QUEUE, "team")
    assert await report(rig, QueueKind.QUOTA, team, busy) == ["Applied"]
    status = await rig.status(kinds.CLUSTER_QUEUE, "team")
    cpu = {"name": "cpu", "total": "1500m"}
    rows = [cpu | {"borrowed": "500m"}, {"name": "memory", "total": "0", "borrowed": "0"}]
    assert status["flavorsReservation"] == [{"name": "f", "resources": rows}]
    assert status["flavorsUsage"][0]["resources"][0] == cpu | {"borrowed": "0"}
    assert [status[f"{n}Workloads"] for n in ("pending", "reserving", "admitted")] == [4, 2, 1]
    assert status["fairSharing"] == {"weightedShare": 2**63 - 1}
    assert await conditions(rig, kinds.CLUSTER_QUEUE, "team") == {"Active": "True Ready"}
    await report(rig, QueueKind.QUOTA, team, QueueStatus("Stopped", "It is stopped."))
    assert await conditions(rig, kinds.CLUSTER_QUEUE, "team") == {"Active": "False Stopped"}
    assert "fairSharing" not in await rig.status(kinds.CLUSTER_QUEUE, "team")

    local = await rig.ref(kinds.LOCAL_QUEUE, "local")
    for consumed in (Resources(memory=1), Resources(cpu=250)):
        await report(rig, QueueKind.LOCAL, local, replace(busy, share=None, consumed=consumed))
    status = await rig.status(kinds.LOCAL_QUEUE, "local")
    usage = status["flavorUsage" if _is_old(rig) else "flavorsUsage"]
    assert usage == [{"name": "f", "resources": [cpu]}]
    sample = status["fairSharing"]["admissionFairSharingStatus"]
    assert sample["consumedResources"] == {"cpu": "250m"}

    await report(rig, QueueKind.COHORT, await rig.ref(kinds.COHORT, "all"), QueueStatus(share=7))
    assert await rig.status(kinds.COHORT, "all") == {"fairSharing": {"weightedShare": 7}}


async def share_queues_reported_and_commanded(rig):
    top, leaf = [await rig.ref(kinds.QUEUE, name) for name in ("top", "leaf")]
    for held in (Resources({"deviceclass/gpu": 2}), Resources(cpu=2000, memory=2**30)):
        busy = QueueStatus(pending=1, reserving=5, admitted=3, used=(Amounts("", held),))
        assert await report(rig, QueueKind.SHARE, leaf, busy) == ["Applied"]
    counts = {"pending": 1, "inqueue": 2, "running": 3}
    expected = {"state": "Open", "allocated": {"cpu": "2", "memory": "1Gi"}} | counts
    assert await rig.status(kinds.QUEUE, "leaf") == expected

    async def states():
        found = [await rig.get(kinds.QUEUE, name) for name in ("top", "leaf")]
        key = "volcano.sh/closed-by-parent"
        return [(q["status"]["state"], q["metadata"]["annotations"][key]) for q in found]

    close = QueueCommanded("c", await rig.ref(kinds.COMMAND, "close"), True, top, (leaf,))
    assert await rig.apply(close) == ["Applied"]
    assert await report(rig, QueueKind.SHARE, leaf, busy) == ["Superseded"]
    await report(rig, QueueKind.SHARE, leaf, replace(busy, closed=True))
    await report(rig, QueueKind.SHARE, top, QueueStatus(closed=True))
    assert await states() == [("Closed", "false"), ("Closing", "true")]

    reopen = QueueCommanded("c", await rig.ref(kinds.COMMAND, "open"), False, top, (leaf,))
    assert await rig.apply(reopen) == await rig.apply(close) == ["Applied"]
    assert await states() == [("Open", "false")] * 2
    assert (await rig.client.list(kinds.COMMAND)).items == []


STORIES = (a_tickets_life, quota_queues_reported, share_queues_reported_and_commanded)
