"""With no change, a replay is the record; with one, what follows from it changes."""

import pytest
from msgspec.structs import replace

from reckon.audit.moment import Moment
from reckon.audit.verification import verify
from reckon.connectors.input_error import InputError
from reckon.connectors.manifests import Document
from reckon.events.settings import Settings, Shares, Strategy
from reckon.events.sqlite import SqliteStore
from reckon.whatif import engine
from reckon.whatif.changes import Changes
from reckon.whatif.report import whatif
from tests.dra.objects import device_class, slow_machine, template
from tests.jobs import objects as kueue
from tests.jobs import operators
from tests.pod_jobs import objects as gated
from tests.properties.playing import seeds
from tests.scenario import GPU, gang, group, meta, node, play, pod, priority_class, sim, workload
from tests.shadow.rivals import Shadowed, binder
from tests.simulated.scenes import manifest
from tests.volcano_jobs import jobs as volcano
from tests.whatif.records import example, random_story, record

HOUR_S = 3600


def check_exact(store, rounds):
    for moment in (None, Moment(round=rounds // 2)):
        report = whatif(store, moment, duration_ms=None if moment is None else 48 * 3_600_000)
        assert report.match.first_difference == ""
        assert report.match.facts > 0 or moment
        assert report.unchanged == report.recorded
        assert not [each for each in report.assumptions if "refused" in each]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["gang", "dra", "queues/kueue", "queues/volcano"])
def test_an_example_is_reproduced(name):
    check_exact(*example(name))


@pytest.mark.slow
@pytest.mark.parametrize("seed", seeds(6))
def test_a_random_story_is_reproduced(seed):
    check_exact(*random_story(seed))


@pytest.mark.slow
def test_volcano_jobs_are_reproduced_with_their_restarts():
    failing = volcano.task(script={"run": "5m", "exit": "3"})
    restarting = volcano.job(failing, policies=[volcano.on("PodFailed", "RestartJob")], maxRetry=2)
    later = sim(volcano.job(volcano.task(script={"run": "20m"}), name="later"), at="1m")
    check_exact(*record(node("n", cpu=2), restarting, later))


@pytest.mark.slow
def test_pods_that_wait_for_quota_are_reproduced():
    pods = [gated.pod(f"p{index}", cpu=3, run="10m", at=f"{index}m") for index in range(2)]
    check_exact(*record(kueue.cluster(), pods, gated.members(2, run="5m", at="3m")))


def test_devices_take_as_long_to_bind_as_they_did():
    claims = [{"name": "device", "resourceClaimTemplateName": "one"}]
    asking = sim(pod("p", resourceClaims=claims), run="10m")
    check_exact(*record(device_class(), template("one"), slow_machine("n", 1, after="90s"), asking))


def test_a_gate_is_lifted_when_it_was():
    held = sim(pod("p", group="g", role="worker", schedulingGates=[{"name": "a"}]), run="1m")
    lifted = sim(pod("p", group="g", role="worker"), run="1m", at="5m")
    check_exact(*record(node("n"), group("g", 1), held, lifted))


def test_a_pod_whose_node_has_gone_goes_when_it_went():
    stranded = sim(pod("p", nodeName="lost"), delete_at="10m")
    stranded["status"] = {"phase": "Running"}
    report = whatif(record(node("n"), stranded, sim(pod("later"), at="1h"))[0])
    assert report.unchanged.total.hours == report.recorded.total.hours == {"cpu": 0.167}


def test_a_replay_that_differs_says_where_and_how_near_it_came():
    """A ResourceQuota's new limit is not replayed, so there it is admitted when that goes."""

    def limit(cpu, **script):
        return sim(manifest("v1", "ResourceQuota", "q", spec={"hard": {"cpu": cpu}}), **script)

    work = gang("g", 1, spec={"minResources": {"cpu": 3}})
    for gone, near in ("1m", 1), ("2m", 0):
        limits = limit(2, delete_at=gone), limit(8, at="55s")
        store, _ = record(node("n"), *limits, work, shares=Shares(namespace_quotas=True))
        match = whatif(store).match
        assert (match.exact, match.facts, match.alike, match.near) == (False, 1, 0, near)
        assert match.first_difference.endswith("pod default/g-0 is bound to n only in the record")


def test_edits_to_waiting_pods_are_replayed():
    tainted = node("n") | {"spec": {"taints": [{"key": "k", "effect": "NoSchedule"}]}}
    tolerant = sim(pod("p", tolerations=[{"operator": "Exists"}]), at="1m")
    lost = gated.pod(labels={"kueue.x-k8s.io/queue-name": "absent"})
    for story in (tainted, pod("p"), tolerant), (kueue.cluster(), lost, gated.pod(at="1m")):
        match = whatif(record(*story)[0]).match
        assert (match.first_difference, match.facts > 0) == ("", True)


def two_in_turn():
    pods = [sim(pod(name, gpus=8), run="1h") for name in "ab"]
    return record(node("n", gpus=8, labels={"pool": "old"}), pods)[0]


def test_another_node_ends_the_wait():
    report = whatif(two_in_turn(), changes=Changes(add_nodes=["n=1"]))
    before, after = report.recorded.total, report.changed.total
    assert (before.longest_wait_seconds, after.longest_wait_seconds) == (HOUR_S, 0)
    assert before.hours[GPU] == after.hours[GPU] == 16
    assert (before.utilization[GPU], after.utilization[GPU]) == (1, 0.5)
    assert (before.served, after.served) == (0.6667, 1)
    assert report.resource == GPU


@pytest.mark.parametrize("which", ["n", "pool=old"])
def test_a_removed_node_takes_its_pods_with_it(which):
    half_an_hour = Moment(time_ms=1_767_225_600_000 + 1_800_000)
    after = whatif(two_in_turn(), half_an_hour, Changes(remove_nodes=[which])).changed.total
    assert (after.still_waiting, after.hours) == (1, {})


def preempted():
    """A Job of two hours is evicted after one, for ten minutes, and starts again."""
    long = workload("Job", sim(pod("-", gpus=8, priorityClassName="low"), run="2h"), "long")
    urgent = sim(pod("urgent", gpus=8, priorityClassName="high"), at="1h", run="10m")
    classes = [priority_class("low", 1), priority_class("high", 9)]
    return record(
        node("n", gpus=8), classes, long, urgent, shares=Shares(preempt_by_priority=True)
    )[0]


def test_work_that_is_not_evicted_is_not_done_twice():
    report = whatif(preempted(), changes=Changes(settings=Settings()))
    before, after = report.recorded.total, report.changed.total
    assert report.match.exact
    assert (before.evictions, after.evictions) == (1, 0)
    assert (before.hours[GPU], after.hours[GPU]) == (25.333, 17.333)
    assert after.longest_wait_seconds == HOUR_S


def test_a_controller_replaces_a_pod_that_only_the_replay_evicts():
    long = workload("Job", sim(pod("-", gpus=8), run="2h"), "long")
    store, _ = record(node("n", gpus=8), priority_class("high", 9), long)
    urgent = sim(pod("urgent", gpus=8, priorityClassName="high"), at="1h", run="30m")
    settings = Settings(shares=Shares(preempt_by_priority=True))
    with SqliteStore(None, writable=True) as kept:
        changes = Changes(settings, documents=[Document.of(urgent)])
        after = whatif(store, None, changes, 9 * 3_600_000, keep=kept).changed.total
        assert verify(kept).problem == ""
    assert (after.evictions, after.still_waiting, after.hours[GPU]) == (1, 0, 8 * 3.5)


def test_a_gang_is_cleared_away_only_once_it_has_run():
    bodies = gang("g", 2, gpus=4, script={"run": "1h", "at": "1m"})
    tidied = [sim(each, delete_at="62m") for each in bodies]
    store, _ = record(node("n", gpus=8), tidied)
    blocker = Document.of(sim(pod("first", gpus=8), run="2h"))
    after = whatif(store, None, Changes(documents=[blocker]), 9 * 3_600_000).changed.queues[
        "default"
    ]
    assert (after.longest_wait_seconds, after.hours[GPU]) == (2 * HOUR_S - 60, 8)


def test_more_quota_admits_a_job_sooner():
    jobs = [kueue.job(name, pods=4, run="1h") for name in "ab"]
    store, _ = record(kueue.cluster(), jobs)
    report = whatif(store, changes=Changes(quotas=["cq:cpu=8"]))
    waits = (run.queues["cq"].longest_wait_seconds for run in (report.recorded, report.changed))
    assert tuple(waits) == (HOUR_S, 0)


def test_another_operators_job_runs_by_its_recorded_pods():
    owner = {"apiVersion": "example.com/v1", "kind": "Training", "name": "t", "uid": "t"}
    owned = {"ownerReferences": [owner | {"controller": True}]}
    ticket = gated.ticket("w")
    ticket["metadata"] |= owned
    member = meta(pod("t-0"), annotations={"kueue.x-k8s.io/workload": "w"})
    member = meta(member, labels={"kueue.x-k8s.io/podset": "main"})
    member["metadata"] |= owned
    store, _ = record(kueue.cluster(), ticket, sim(member, run="20m", at="1s"))
    assert whatif(store).unchanged.queues["cq"].hours["cpu"] == pytest.approx(1 / 3, abs=0.001)
    starved = whatif(store, changes=Changes(quotas=["cq:cpu=0"])).changed.queues["cq"]
    assert (starved.still_waiting, starved.hours) == (1, {})


def test_a_fork_keeps_the_ticket_of_a_job_that_has_no_skeleton():
    run = play(kueue.cluster(cpu=40), operators.queued("JobSet"), until="1m")
    ((_, job),) = run.all("JobSet").items()
    template = job["spec"]["replicatedJobs"][0]["template"]["spec"]["template"]
    operators.create_pods(run, job, template, "member")
    run.until("2m")
    report = whatif(run.store, Moment(round=run.state.round), duration_ms=600_000)
    assert report.unchanged.queues["cq"].served == 1
    assert report.unchanged == report.recorded


def test_a_quota_that_the_cluster_would_refuse_is_an_error():
    changes = Changes(quotas=[f"research/capability:{GPU}=4"])
    with pytest.raises(InputError, match="is more than its capability"):
        whatif(example("queues/volcano")[0], changes=changes)


def test_a_shadow_log_tells_what_reckon_would_have_done():
    slow = sim(pod("slow", gpus=8, schedulerName="reckon"), run="1h")
    world = Shadowed(node("n", gpus=8), slow, rival=binder((600, "slow", "n")), until="2h")
    report = whatif(world.store)
    assert report.shadow
    assert (report.match, report.recorded.total.evictions) == (None, None)
    waits = (run.total.longest_wait_seconds for run in (report.recorded, report.unchanged))
    assert tuple(waits) == (pytest.approx(600, abs=1), 0)


def test_another_engine_is_compared_round_by_round(monkeypatch):
    store, rounds = record(node("m"), node("n"), pod("a"), sim(pod("b"), at="1m"))
    assert engine.decide_again(store, None).differing == 0
    decide = engine.decide

    def spreading(state, memo):
        state.now.settings = replace(state.now.settings, placement=Strategy.SPREAD)
        return decide(state, memo)

    monkeypatch.setattr(engine, "decide", spreading)
    found = engine.decide_again(store, None)
    assert (found.rounds, found.differing, found.only_now) == (rounds, 1, {"Placed": 1})
    (only,) = found.first
    nodes = (side[0]["placements"][0]["node"] for side in (only.only_then, only.only_now))
    assert tuple(nodes) == ("m", "n")
