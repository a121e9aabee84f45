"""Preemption, reclaim and queues' status in both dialects, with our CRDs and with the peers'."""

from collections import Counter

import pytest

from reckon.events.decisions import Evicted
from tests.cluster.mishaps import run_and_kill
from tests.cluster.seen import bound, condition, devices_of, notices, phase, why_pending
from tests.lab import eventually, objects, queues
from tests.lab.objects import DRIVER, GPU, node
from tests.lab.queues import holds

DEVICES = f"deviceclass/{DRIVER}"
PRIORITIES = {"low": 1, "high": 100}


class Volcano:
    def __init__(self, api):
        self.api = api
        api.create_all(objects.priority_class(*each) for each in PRIORITIES.items())

    def queues(self, resource, **amounts):
        self.api.create_all(queues.queue(q, deserved={resource: n}) for q, n in amounts.items())

    def submit(self, name, queue, size, priority="low", **each):
        self.api.create(objects.pod_group(name, size, queue=queue, priorityClassName=priority))
        self.api.create_all(objects.members(name, size, **each))

    def start(self, name):
        """Its pods exist already."""

    def runs(self, name):
        return phase(self.api, name) == "Running"

    def evicted(self, name):
        return phase(self.api, name) in ("Pending", "Inqueue")

    def used(self, queue, resource):
        return int(self.api.get("Queue", queue)["status"]["allocated"].get(resource, 0))


class Kueue:
    """With the part of a job's controller, which makes pods once its Workload is admitted."""

    def __init__(self, api):
        self.api, self._pods = api, {}
        api.create(queues.flavor())

    def queues(self, resource, **amounts):
        policy = {"withinClusterQueue": "LowerPriority", "reclaimWithinCohort": "Any"}
        for name, amount in amounts.items():
            limits = {"cpu": 100, "memory": "1Ti", resource: amount}
            quotas = {each: {"nominalQuota": n} for each, n in limits.items()}
            self.api.create(queues.cluster_queue(name, quotas, cohortName="all", preemption=policy))
            self.api.create(queues.local_queue(name))

    def submit(self, name, queue, size, priority="low", **each):
        header = {"apiVersion": "v1", "kind": "ConfigMap"}
        job = self.api.create(header | {"metadata": {"name": name}})["metadata"]
        owners = [header | {"name": name, "uid": job["uid"], "controller": True}]
        joined = {
            "annotations": {"kueue.x-k8s.io/workload": name},
            "labels": {"kueue.x-k8s.io/podset": "main"},
        }
        pods = [objects.pod(f"{name}-{n}", metadata=joined, **each) for n in range(size)]
        spec, level, self._pods[name] = pods[0]["spec"], PRIORITIES[priority], pods
        self.api.create(queues.workload(name, queue, spec, size, level, ownerReferences=owners))

    def start(self, name):
        eventually(lambda: self.runs(name))
        self.api.create_all(self._pods[name])

    def runs(self, name):
        return holds(self.api.get("Workload", name), "Admitted")

    def evicted(self, name):
        status = self.api.get("Workload", name)["status"]
        [evictions] = status["schedulingStats"]["evictions"]
        assert (evictions["reason"], evictions["count"]) == ("Preempted", 1)
        return "admission" not in status

    def used(self, queue, resource):
        [flavor] = self.api.get("ClusterQueue", queue)["status"]["flavorsUsage"]
        return next(int(each["total"]) for each in flavor["resources"] if each["name"] == resource)


@pytest.fixture(params=[Volcano, Kueue])
def dialect(request, api, either_crds):
    return request.param(api)


def run_gang(api, dialect, name, queue, size, **each):
    dialect.submit(name, queue, size, **each)
    await_gang(api, dialect, name, size)


def await_gang(api, dialect, name, size):
    dialect.start(name)
    eventually(lambda: len(bound(api, name)) == size and dialect.runs(name))


def victims(reckon):
    """How often the log evicts each pod."""
    evictions = (each for each in reckon.events() if isinstance(each, Evicted))
    return Counter(pod.name for each in evictions for pod in each.pods)


def test_a_high_priority_gang_takes_dra_gpus_from_a_low_one(api, kubelet, either_crds, dialect):
    api.create_all([objects.device_class(), objects.resource_claim_template("two", 2)])
    api.create_all(each for name in "abc" for each in (node(name), objects.resource_slice(name, 2)))
    dialect.queues(DEVICES, team=6)
    either_crds.start(preempt=True)
    run_gang(api, dialect, "kept", "team", 1, priority="high", template="two")
    run_gang(api, dialect, "low", "team", 2, template="two")
    given_up = set(bound(api, "low").values())

    run_gang(api, dialect, "urgent", "team", 2, priority="high", template="two")

    eventually(lambda: bound(api).keys() == {"kept-0", "urgent-0", "urgent-1"})
    assert set(bound(api, "urgent").values()) == given_up
    taken = [device for claim in api.list("ResourceClaim") for device in devices_of(claim)]
    assert len(taken) == len(set(taken)) == 6
    eventually(lambda: dialect.evicted("low") and len(notices(api, "Preempted")) == 2)
    assert "default/urgent" in notices(api, "Preempted")["low-0"]
    assert victims(either_crds) == {"low-0": 1, "low-1": 1}


def test_a_borrower_gives_back_what_its_lender_needs(api, kubelet, either_crds, dialect):
    api.create_all([node("a", gpus=4), node("b", gpus=4)])
    dialect.queues(GPU, borrower=4, lender=4)
    either_crds.start(reclaim=True, division="as-stated")
    for name in ("one", "two"):
        run_gang(api, dialect, name, "borrower", 2, priority="high", gpus=2)
    eventually(lambda: dialect.used("borrower", GPU) == 8)

    run_gang(api, dialect, "owner", "lender", 2, gpus=2)

    [lost] = {name.partition("-")[0] for name in victims(either_crds)}
    [kept] = {"one", "two"} - {lost}
    staying = {f"{name}-{n}" for name in (kept, "owner") for n in range(2)}
    eventually(lambda: bound(api).keys() == staying)
    eventually(lambda: dialect.evicted(lost))
    eventually(lambda: (dialect.used("borrower", GPU), dialect.used("lender", GPU)) == (4, 4))


@pytest.mark.long
def test_kill_9_in_mid_preemption_evicts_nobody_twice(lab, api, either_crds, dialect):
    """Without a kubelet the victims linger, and the other gang would do just as well as theirs."""
    api.create_all(node(f"n{n}", gpus=8) for n in range(4))
    dialect.queues(GPU, team=32)
    with either_crds.start(preempt=True):
        for name in ("one", "two"):
            run_gang(api, dialect, name, "team", 16, gpus=1)

    def leaving():
        return {each["metadata"]["name"] for each in api.list("Pod") if is_leaving(each)}

    dialect.submit("urgent", "team", 2, priority="high", gpus=8)
    run_and_kill(either_crds, api, "Pod", is_marked, after=1, preempt=True)
    with either_crds.start(preempt=True):
        eventually(lambda: len(leaving()) == 16 and either_crds.finished())
    either_crds.start(preempt=True)
    gone = leaving()
    assert bound(api, "urgent") == {}

    with lab.kubelet():
        await_gang(api, dialect, "urgent", 2)
        eventually(lambda: (len(bound(api)), leaving()) == (18, set()))

    [lost] = {name.partition("-")[0] for name in gone}
    assert victims(either_crds) == dict.fromkeys(gone, 1)
    eventually(lambda: dialect.evicted(lost))


def is_marked(pod):
    return holds(pod, "DisruptionTarget")


def is_leaving(pod):
    return "deletionTimestamp" in pod["metadata"]


def test_queues_publish_their_status_and_obey_commands(api, kubelet, either_crds):
    volcano, kueue = Volcano(api), Kueue(api)
    api.create(node("a", gpus=4))
    volcano.queues(GPU, team=2)
    kueue.queues(GPU, team=2)
    either_crds.start()
    for name, each in (("group", volcano), ("ticket", kueue)):
        run_gang(api, each, name, "team", 2, gpus=1)
    kueue.submit("more", "team", 1, gpus=1)

    def counts(kind):
        status = api.get(kind, "team")["status"]
        return status["admittedWorkloads"], status["pendingWorkloads"]

    def state():
        return api.get("Queue", "team")["status"]["state"]

    eventually(lambda: counts("ClusterQueue") == counts("LocalQueue") == (1, 1))
    assert holds(api.get("ClusterQueue", "team"), "Active")
    eventually(lambda: GPU in condition(api.get("Workload", "more"), "QuotaReserved")["message"])
    eventually(lambda: (state(), volcano.used("team", GPU)) == ("Open", 2))

    api.create(queues.command("CloseQueue", api.get("Queue", "team")))
    eventually(lambda: state() == "Closing" and api.list("Command") == [])
    volcano.submit("late", "team", 1)
    eventually(lambda: "closed" in why_pending(api, "late-0"))
    assert bound(api).keys() == {"group-0", "group-1", "ticket-0", "ticket-1"}

    api.create(queues.command("OpenQueue", api.get("Queue", "team")))
    eventually(lambda: state() == "Open" and bound(api, "late"))
