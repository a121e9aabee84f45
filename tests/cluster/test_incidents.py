"""The brake and a lost log, on the real API server."""

import subprocess
from collections import Counter

from reckon.events.decisions import Evicted, Placed
from reckon.events.incidents import BrakeSeen
from tests.cluster.program import COMMAND
from tests.cluster.seen import bound, devices_taken, gpus_taken, why_pending
from tests.lab import eventually
from tests.lab.objects import (
    device_class,
    gang,
    node,
    pod,
    priority_class,
    resource_claim_template,
    resource_slice,
)
from tests.quota.objects import flavor, team, ticket

WORKLOAD = "Workload.kueue.x-k8s.io"


def command(lab, *words):
    line = *COMMAND, *words, "--kubeconfig", lab.kubeconfig
    done = subprocess.run(line, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


def lose_log(run, reckon):
    run.kill()
    for file in reckon.log.parent.glob(f"{reckon.log.name}*"):
        file.unlink()


def uids(api):
    pods = api.list("Pod", fieldSelector="spec.nodeName!=")
    return {each["metadata"]["uid"] for each in pods if "deletionTimestamp" not in each["metadata"]}


def test_pause_the_cap_and_resume(lab, api, reckon, kubelet):
    api.create_all([priority_class("high", 10), node("a", gpus=4)])
    api.create_all(pod(f"low{n}", gpus=1) for n in range(4))
    run = reckon.start(preempt=True, evictionCap={"pods": 2})
    run.wait_until(lambda: len(bound(api)) == 4)

    said = "evictions are paused by Brake operator: $(it's) <bad>"
    assert command(lab, "pause", "evictions", "--reason", "$(it's) <bad>") == (0, f"{said}\n")
    eventually(lambda: any(isinstance(each, BrakeSeen) for each in reckon.events()))
    api.create_all(pod(f"high{n}", gpus=1, priorityClassName="high") for n in range(4))
    run.wait_until(lambda: said in why_pending(api, "high0"))
    assert len(bound(api, "low")) == 4

    api.delete("Brake", "operator")  # As kubectl would.
    run.wait_until(lambda: len(bound(api, "high")) == 2 and api.find("Brake", "eviction-cap"))
    assert len(bound(api, "low")) == 2

    assert command(lab, "resume") == (0, "brake/eviction-cap released\n")
    run.wait_until(lambda: len(bound(api, "high")) == 4)


def test_with_the_log_deleted_under_a_full_cluster(lab, api, reckon, kubelet):
    api.create_all([priority_class("high", 10), device_class(), resource_claim_template("one")])
    api.create_all(each for n in "abcd" for each in (node(n, gpus=8), resource_slice(n, 2)))
    api.create_all(each for n in range(4) for each in gang(f"g{n}", 8, gpus=1))
    api.create_all(gang("dra", 8, template="one"))
    run = reckon.start(preempt=True)
    run.wait_until(lambda: len(bound(api)) == 40)
    before = uids(api), devices_taken(api)

    lose_log(run, reckon)
    api.create_all([pod("urgent", gpus=1, priorityClassName="high"), pod("device", template="one")])
    api.create_all([*gang("next", 2, gpus=1), pod("fits")])
    run = reckon.start(preempt=True)
    run.wait_until(lambda: "fits" in bound(api) and "Brake log-gap" in why_pending(api, "urgent"))
    run.wait_until(lambda: why_pending(api, "device") and why_pending(api, "next-0"))

    assert (len(uids(api) - before[0]), uids(api) > before[0]) == (1, True)
    assert (devices_taken(api), gpus_taken(api)) == (before[1], Counter(dict.fromkeys("abcd", 8)))
    assert Counter(type(e) for e in reckon.events() if isinstance(e, Evicted | Placed)) == {
        Placed: 1
    }
    assert "it knew nothing of 40 of the pods" in reckon.ask("verify")
    assert api.find("Brake", "log-gap")


def test_one_that_only_admits_knows_a_lost_log_by_its_workloads(lab, api, reckon):
    api.create_all([flavor(), *team("cq", {"cpu": 2}), ticket("w", "cq")])
    only_admit = {"scope": {"duties": ["admit"]}}
    run = reckon.start(**only_admit)
    run.wait_until(lambda: api.get(WORKLOAD, "w").get("status", {}).get("admission"))
    # It has neither a Lease nor webhooks, so only its log shows that it runs.
    code, said = command(lab, "handback", "--log", reckon.log)
    assert (code, "Reckon is running (it writes" in said) == (1, True)

    lose_log(run, reckon)
    reckon.start(**only_admit).wait_until(lambda: api.find("Brake", "log-gap"))
    assert "it knew nothing of 1 of the workloads" in api.get("Brake", "log-gap")["spec"]["reason"]
