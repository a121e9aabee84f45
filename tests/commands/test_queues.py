"""`get queues`, `get pending` and `why` where there are queues, and examples/queues."""

from pathlib import Path

import pytest
import yaml

from reckon.connectors.applying.gateway import Gateway
from reckon.connectors.client import ApiError
from reckon.engine import diagnosis
from tests.scenario import gang, group, manifest, meta, node, pod, priority_class, sim, workload
from tests.simulated.queues import KUEUE, cluster_queue, queue, ticket

VOLCANO = "examples/queues/volcano --config examples/queues/volcano/config.yaml"
MEANWHILE = "--at 2026-01-01T00:10:10Z"
FLAVOR = manifest(KUEUE, "ResourceFlavor", "any")
OWNER = [{"apiVersion": "example.com/v1", "kind": "Run", "name": "r", "uid": "r-1"}]


def quota(name="cq", local="lq", limits=None, **spec):
    return [
        cluster_queue(name, limits, namespaceSelector={}, **spec),
        manifest(KUEUE, "LocalQueue", local, spec={"clusterQueue": name}),
    ]


def asking(name, cpu, **spec):
    return ticket(name, pod("template", cpu=cpu), **spec)


def own(**settings):
    return {"apiVersion": "reckon.dev/v1alpha1", "kind": "Configuration"} | settings


@pytest.fixture
def ask(reckon):
    """Simulates the objects, and returns a way to ask about the log."""

    def simulate(*objects, config=None, until="1h"):
        bodies = [b for each in objects for b in (each if isinstance(each, list) else [each])]
        Path("in.yaml").write_text(yaml.safe_dump_all(bodies))
        Path("config.yaml").write_text(yaml.safe_dump(config or own()))
        ran = reckon(f"simulate in.yaml --log q.db --config config.yaml --until {until}")
        assert ran.code == 0, ran.err
        return lambda line: reckon(f"{line} --log q.db")

    return simulate


def line_of(asked):
    items = asked("get pending -o json").json()["items"]
    return [(each["queue"], each["position"], each["name"], each["cause"]) for each in items]


def test_the_volcano_example_reclaims_surplus_pods(reckon):
    code, out, err = reckon(f"simulate {VOLCANO} --log v.db")
    assert (code, err) == (0, "")
    assert "2026-01-01T00:10:00Z default/sweep part reclaim default/release" in " ".join(
        out.split()
    )
    assert "4 of 4 pods are bound" in out
    assert out.endswith("(2026-01-01T00:10:30Z), with 1 eviction.\n")
    rows = reckon(f"get queues --log v.db {MEANWHILE}").out.splitlines()
    assert " ".join(rows[-1].split()) == "research Queue Open 1 0 2000 - nvidia.com/gpu 16 8 - 8"
    assert rows[-1].startswith("  research")
    waiting = reckon(f"why podgroup/release --log v.db {MEANWHILE}").out
    assert "waits for default/sweep to stop, which is due by 2026-01-01T00:10:30Z" in waiting
    assert "held on gpu-1" in waiting
    assert "lost 2 pods beyond its minimum" in reckon("why pg/sweep --log v.db").out
    [gone] = reckon("why pod/sweep-3 --log v.db -o json").json()["pods"]
    assert (gone["status"], gone["ground"]) == ("Gone", "reclaim")
    assert (gone["evictedBy"]["name"], gone["evictedBy"]["queue"]) == ("release", "product")
    assert reckon("verify --log v.db").code == 0


def test_the_kueue_example_evicts_a_borrower_which_later_runs_again(reckon):
    out = reckon("simulate examples/queues/kueue --log k.db").out
    assert "0 of 2 Workloads are admitted (2 finished)" in out
    items = reckon(f"get queues --log k.db -o json {MEANWHILE}").json()["items"]
    assert [(each["name"], each["depth"]) for each in items] == [
        ("company", 0),
        ("product", 1),
        ("default/product", 2),
        ("research", 1),
        ("default/research", 2),
    ]
    for kind, names in {"cq": ["product", "research"], "lq product": ["product"]}.items():
        found = reckon(f"get {kind} --log k.db -o json").json()["items"]
        assert [each["name"] for each in found] == names
    [figures] = items[3]["resources"]
    assert (figures["used"], figures["quota"], figures["borrowed"]) == ("12", "8", "4")
    items = reckon(f"get kwl --log k.db -o json {MEANWHILE}").json()["items"]
    assert [each["phase"] for each in items] == ["Pending", "Evicting"]
    later = "--log k.db --at 2026-01-01T00:20:00Z"
    told = reckon(f"why workload/sweep {later}").out
    assert "by default/release (priority 0, queue product). Ground: reclaim" in told
    limit = "The limit is above it: Cohort company uses 8 nvidia.com/gpu of flavor a100"
    for subject in (
        "workloads.kueue.x-k8s.io/sweep",
        "cq/research",
        "lq/research",
        "queue/company",
    ):
        assert limit in reckon(f"why {subject} {later}").out
    told = reckon(f"why wl/release {later}").out
    assert "main: 2 pods, 8 nvidia.com/gpu of flavor a100" in told
    assert "It evicted default/sweep" in told
    assert reckon("verify --log k.db").code == 0


def test_each_queue_has_its_own_order_and_a_strict_one_holds_up_what_would_fit(ask):
    asked = ask(
        FLAVOR,
        quota(queueingStrategy="StrictFIFO"),
        quota("other", "elsewhere"),
        asking("first", 3),
        sim(asking("large", 2), at="1s"),
        sim(asking("small", 1), at="2s"),
        asking("huge", 5, queueName="elsewhere"),
        asking("lost", 1, queueName="nowhere"),
    )
    assert line_of(asked) == [
        ("cq", 1, "large", "no-quota"),
        ("cq", 2, "small", "behind"),
        ("other", 1, "huge", "over-limit"),
        ("", None, "lost", "misconfigured"),
    ]
    assert "number 2 in ClusterQueue cq, held up by default/large" in asked("why wl/small").out
    assert "its own queue's: ClusterQueue cq uses 3 cpu" in asked("why wl/large").out
    assert "LocalQueue nowhere does not exist" in asked("why wl/lost").out
    assert "NotFound" in asked("get queues default/nowhere").out


def test_a_strict_share_queue_holds_up_its_pods_too(ask):
    small = gang("small", 1, spec={"queue": "q"}, script={"at": "1s"})
    large = gang("large", 2, spec={"queue": "q"}, gpus=1)
    asked = ask(node("a", gpus=1), queue(dequeueStrategy="fifo"), large, small)
    assert line_of(asked) == [("q", 1, "large", "no-room"), ("q", 2, "small", "behind")]
    assert "strictly in order" in asked("why pod/small-0").out


def test_by_usage_the_order_shown_is_the_order_of_admission(ask):
    config = {
        "apiVersion": "config.kueue.x-k8s.io/v1beta2",
        "kind": "Configuration",
        "admissionFairSharing": {"usageHalfLifeTime": "1h", "usageSamplingInterval": "5m"},
    }
    asked = ask(
        FLAVOR,
        quota(admissionScope={"admissionMode": "UsageBasedAdmissionFairSharing"}),
        [manifest(KUEUE, "LocalQueue", name, spec={"clusterQueue": "cq"}) for name in "ab"],
        sim(asking("hog", 4), run="30m"),
        sim(manifest(KUEUE, "LocalQueue", "late", spec={"clusterQueue": "cq"}), at="29m"),
        [
            sim(asking(f"{local}-{n}", 4, queueName=local), at=f"{10 * index + n}s", run="10s")
            for index, local in enumerate(("lq", "a", "b"))
            for n in (1, 2)
        ],
        config=config,
    )
    items = asked("get pending -o json --at 2026-01-01T00:29:00Z").json()["items"]
    shown = [each["name"] for each in items]
    assert shown == ["a-1", "b-1", "a-2", "b-2", "lq-1", "lq-2"]
    for turn, name in enumerate(shown):
        at = f"--at 2026-01-01T00:30:{turn}5Z"
        assert asked(f"get wl {name} -o json {at}").json()["items"][0]["phase"] == "Admitted"


def test_those_that_want_the_same_are_diagnosed_once(ask, monkeypatch):
    asked = ask(FLAVOR, quota(), sim(asking("w", 3), copies="40"), sim(asking("x", 5), copies="9"))
    calls, real = [], diagnosis.diagnose
    monkeypatch.setattr(diagnosis, "diagnose", lambda *args: calls.append(1) or real(*args))
    assert [each[3] for each in line_of(asked)] == ["no-quota"] * 39 + ["over-limit"] * 9
    assert len(calls) == 2


@pytest.mark.parametrize("autoscaler", [False, True])
def test_why_says_what_auto_chose(ask, autoscaler):
    sign = meta(manifest("v1", "ConfigMap", "cluster-autoscaler-status"), namespace="kube-system")
    asked = ask(
        node("a", cpu=2),
        [sign] * autoscaler,
        FLAVOR,
        quota(),
        meta(asking("fits", 1), ownerReferences=OWNER),
        meta(asking("large", 3), ownerReferences=OWNER),
        sim(meta(asking("late", 4), ownerReferences=OWNER), at="1m"),
        group("g", 1, minResources={"cpu": 8}),
    )
    chosen = (
        "there is the Cluster Autoscaler" if autoscaler else "there is no sign of an autoscaler"
    )
    for subject in ("wl/fits", "wl/large", "wl/late", "pg/g"):
        assert f"requireFit is auto, and {chosen}" in asked(f"why {subject}").out
    assert ("is admitted" in asked("why wl/large").out) == autoscaler
    assert ("Room was found for 1 pod on a" in asked("why wl/fits").out) != autoscaler


def test_a_reservation_says_whom_it_waits_for_and_until_when(ask):
    patient = meta(queue(), annotations={"reckon.dev/reserve-after": "5m"})
    short = gang("short", 1, spec={"queue": "q"}, gpus=1, activeDeadlineSeconds=1800)
    large = gang("large", 2, spec={"queue": "q"}, gpus=1, script={"at": "1m"})
    told = ask(node("a", gpus=2), patient, short, large, until="10m")("why pg/large").out
    assert "It waits for default/short to finish, which is by 2026-01-01T00:30:00Z." in told


def test_the_limit_may_be_a_parents_or_a_share(ask):
    asked = ask(
        node("a", gpus=4),
        queue("top", capability={"cpu": 2}),
        queue("leaf", parent="top"),
        gang("capped", 3, spec={"queue": "leaf"}),
        [queue(name) for name in "xy"],
        [gang(name, 4, minimum=1, spec={"queue": name}, gpus=1) for name in "xy"],
    )
    assert "The limit is above it: Queue top uses 0 cpu" in asked("why pg/capped").out
    told = asked("why pod/x-3").out
    assert "Queue x uses 2 nvidia.com/gpu and deserves 2" in told
    assert "what it deserves by weight" in told


def test_why_names_the_preemptor_when_nothing_is_left_of_the_victim(ask):
    victim = gang("victim", 1, gpus=1)
    victim[0] = sim(victim[0], delete_at="5m")
    urgent = sim(pod("urgent", gpus=1, priorityClassName="high"), at="1m")
    objects = node("a", gpus=1), priority_class("high", 9), victim, urgent
    asked = ask(*objects, config=own(preempt=True))
    for subject in ("pg/victim", "pod/victim-0"):
        assert "by default/urgent (priority 9). Ground: priority" in asked(f"why {subject}").out
    assert "It evicted default/victim" in asked("why pod/urgent").out


def test_an_eviction_that_was_refused_is_not_told_as_done(ask, monkeypatch):
    async def refuse(*_, **__):
        raise ApiError(403, "forbidden")

    monkeypatch.setattr(Gateway, "delete", refuse)
    victim = gang("victim", 1, gpus=1, script={"run": "2m"})
    urgent = sim(pod("urgent", gpus=1, priorityClassName="high"), at="1m")
    objects = node("a", gpus=1), priority_class("high", 9), victim, urgent
    answer = ask(*objects, config=own(preempt=True))("why pg/victim -o json").json()
    assert "could not be carried out" in answer["summary"][-1]
    assert [(each["status"], "ground" in each) for each in answer["pods"]] == [("Succeeded", False)]


def test_why_is_brief_about_a_large_gang(ask):
    asked = ask(sim(node("n", gpus=1), copies="30"), gang("big", 31, minimum=30, gpus=1))
    lines = asked("why pg/big").out.splitlines()
    assert len(lines) < 18
    assert lines[-1] == "And 21 more pods (21 Running); -o json has them all."
    assert any(line.startswith("big-30: Pending") for line in lines)


def test_why_names_the_scoring_that_chose_the_node(ask):
    config = {"actions": "allocate", "tiers": [{"plugins": [{"name": "nodeorder"}]}]}
    told = ask(node("a"), node("b"), pod("p"), config=config)("why pod/p").out
    assert "the best of 2 nodes with room by the configured node scores" in told


def test_a_configuration_among_the_manifests_points_to_the_option(reckon):
    code, _, err = reckon("simulate examples/config.yaml")
    assert (code, "pass it with --config" in err) == (2, True)
    code, _, err = reckon("simulate examples/queues/volcano")
    assert (code, "config.yaml: this is a configuration" in err) == (0, True)


def test_a_failure_that_is_retried_is_warned_of_once(reckon):
    bad = workload("Deployment", pod("p", restartPolicy="Always"), replicas=2)
    bad = meta(bad, annotations={"scheduling.volcano.sh/group-min-member": "three"})
    Path("in.yaml").write_text(yaml.safe_dump_all([node("a"), bad]))
    assert reckon("simulate in.yaml --until 1h").err.count("not a count of pods") == 1
