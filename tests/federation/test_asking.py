"""`get`, `why`, `history`, `log` and `diff` on a federation's log."""

import msgspec
import pytest

from reckon.audit.diff import diff
from reckon.audit.entries import Selection, entries
from reckon.audit.getting import get
from reckon.audit.history import history
from reckon.audit.moment import LATEST, parse_moment
from reckon.audit.remedies.changes import EndWorkloads, RaiseCap, RaiseQuota
from reckon.audit.why import why
from reckon.connectors.input_error import InputError
from tests.federation.hubs import job, member, of_class
from tests.federation.story import OURS, THEIRS, contest, story
from tests.quota.objects import PRIORITIES, at, flavor, team
from tests.read_model.test_rows import check_rows
from tests.scenario import GPU, play, within

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("federated story")]


def minute(number):
    return parse_moment(f"2026-01-01T00:{number:02}:00Z")


def rows(kind, moment, *fields, cluster=None):
    items = get(story(), kind, None, None, moment, cluster).items
    return [tuple(item[field] for field in fields) for item in items]


def test_each_cluster_has_its_role_its_state_and_its_use():
    assert rows("clusters", minute(12), "name", "role", "state", "dispatched", "requested") == [
        ("default", "Hub", "Active", 0, {}),
        ("north", "Member", "NotJoined", 0, {}),
        ("east", "Member", "Silent", 2, {"nvidia.com/gpu": "8", "pods": "2"}),
        ("west", "Member", "Active", 1, {"cpu": "1", "nvidia.com/gpu": "5", "pods": "2"}),
    ]
    assert rows("clusters", LATEST, "state", cluster="east") == [("Fenced",)]
    with pytest.raises(InputError, match="no cluster 'south'; the log has default, north, east"):
        rows("pods", LATEST, cluster="south")


def test_a_job_is_shown_with_its_member_and_counted_once():
    jobs = rows("jobs", minute(12), "name", "status", "member", "running", cluster="default")
    queues = rows("queues", minute(12), "cluster", "name", "running", "pending")

    assert {("apple", "Running", "east", 1), ("huge", "Pending", "", 0)} < set(jobs)
    assert [each for each in queues if each[1] in ("ml", "default")] == [
        ("default", "ml", 1, 0),
        ("default", "default", 2, 1),
    ]


@pytest.mark.parametrize("log", [story, contest])
def test_the_read_model_has_the_same_rows_in_every_round(log):
    check_rows(log())


def test_why_a_job_went_where_it_did_and_is_frozen_there():
    answer = why(story(), "job/apple", None, minute(12))

    assert (answer.federated.member, answer.federated.frozen) == ("east", True)
    assert "It went to east because it costs less than west (1 against 2)." in answer.summary
    assert "reckon cluster fence east" in str(answer)
    assert [pod.node for pod in answer.pods] == ["east-0"]
    of_its_pod = why(story(), f"pod/{answer.pods[0].name}", None, minute(12))
    assert (of_its_pod.cluster, of_its_pod.federated) == ("east", answer.federated)


def test_why_a_job_waits_has_each_members_reason():
    verdicts = why(story(), "job/huge", None, minute(12)).federated.members

    assert [(each.cluster, each.obstacle) for each in verdicts] == [
        ("north", "it is being drained"),
        ("east", "it is silent"),
        ("west", "0/2 nodes are available: 2 Insufficient nvidia.com/gpu"),
    ]


def test_why_a_job_moved_and_on_what_proof():
    moves = why(story(), "job/apple", None, minute(30)).federated.moves

    assert [(each.type, each.cluster, each.ground) for each in moves] == [
        ("Dispatched", "east", ""),
        ("Recalled", "east", "fenced"),
        ("Vacated", "east", "fenced"),
        ("Dispatched", "west", ""),
    ]
    assert "It is stale" in str(why(story(), "job/apple", None, minute(30), within="east"))


def test_a_story_goes_through_the_clusters_from_cause_to_effect():
    told = history(story(), "job/granite").entries
    steps = [e for e in told if e.type in ("Round", "Dispatched", "Recalled", "Vacated")]
    _, silence, recall, left, moved, *_ = steps

    assert silence.text == "Cluster east has gone silent, and its work is frozen."
    assert [link.round for link in recall.links if not link.object] == [silence.round]
    assert "Proof: timed-out" in left.text
    assert (moved.cluster, moved.links[-1].round) == ("west", left.round)


def test_a_difference_names_the_member_and_its_state():
    changes = {
        c.name: list(map(str, c.fields))
        for c in diff(story(), minute(9), minute(17)).changes
        if c.fields
    }

    assert "state: Active -> Silent" in changes["east"]
    assert "member: east -> west" in changes["granite"]


@pytest.mark.parametrize("log", [story, contest])
def test_a_tenant_learns_nothing_of_anothers_jobs_in_any_cluster(log):
    def answers(may_see):
        found = [why(log(), each, None, minute(12), may_see=may_see) for each in asked]
        found += [history(log(), each, may_see=may_see) for each in asked]
        return msgspec.json.encode([found, list(entries(log(), Selection(), may_see=may_see))])

    asked = "job/apple", "cluster/east"

    assert b"granite" in answers(None)
    assert not [word for word in (b"granite", THEIRS.encode()) if word in answers(OURS.__eq__)]
    with pytest.raises(InputError, match="nothing in the log"):
        history(log(), "job/granite", may_see=OURS.__eq__)


def test_a_preempted_job_names_its_preemptor():
    assert "preempted for quarry/" in str(why(contest(), "job/apple", None, minute(12)))
    assert "because room had been made" in str(why(contest(), "job/granite", None, minute(12)))


def test_why_a_members_own_job_was_preempted_by_one_of_the_hubs():
    queues = [flavor(), *team("ml", {GPU: 8}, preemption={"withinClusterQueue": "LowerPriority"})]
    own = within("east", PRIORITIES, job("direct", local="ml"))
    urgent = at("1m", job("urgent", local="ml", pod=of_class("high")))
    run = play(member("east", 4), PRIORITIES, queues, own, urgent, until="2m")

    answer = why(run.store, "job/direct", None, LATEST)

    (eviction,) = answer.evictions
    assert eviction.preemptor.workload.name.startswith("job-urgent-")
    assert eviction.rule == "ClusterQueue ml has preemption.withinClusterQueue: LowerPriority"
    assert eviction.preemptor.priority > eviction.victim.priority


def test_a_members_cap_is_not_taken_for_the_queues_quota():
    site = member("east", 8, caps=[{"queue": "ml", "resources": {GPU: 4}}])
    own = within("east", job("first", local="ml"), at("10s", job("second", local="ml")))
    run = play(site, flavor(), team("ml", {GPU: 16}), own, until="1m")

    answer = why(run.store, "job/second", None, LATEST)

    assert "cluster east has 0 left of its cap for queue ml" in str(answer)
    assert "has a quota of 0" not in str(answer)
    (wait,) = answer.waits
    assert (wait.limit, [each.holds for each in wait.holders]) == (None, [{GPU: "4"}])
    assert wait.remedy.changes == (RaiseCap("east", "ml", GPU, "4", "8", 8, 1),)
    assert [type(each.changes[0]) for each in wait.alternatives] == [EndWorkloads]


@pytest.mark.parametrize("queue", [{"local": "ml"}, {}])
def test_the_remedy_for_a_hubs_job_is_the_cap_of_a_member_that_has_room(queue):
    caps = [{"resources": {GPU: 2}}]
    sites = member("east", 2, caps=caps), member("west", 8, caps=caps)
    run = play(*sites, flavor(), team("ml", {GPU: 16}), job("big", gpus=5, **queue), until="1m")

    (wait,) = why(run.store, "job/big", None, LATEST).waits

    assert str(wait.remedy).startswith(f"raise the cap of cluster west on {GPU} from 2 to 5.")
    assert not wait.alternatives


def test_the_remedy_for_a_hubs_job_raises_both_its_quota_and_the_cap():
    site = member("east", 8, caps=[{"queue": "ml", "resources": {GPU: 2}}])
    run = play(site, flavor(), team("ml", {GPU: 3}), job("big", gpus=5, local="ml"), until="1m")

    (wait,) = why(run.store, "job/big", None, LATEST).waits

    assert {(type(e), e.to) for e in wait.remedy.changes} == {(RaiseQuota, "5"), (RaiseCap, "5")}


def test_a_cap_on_an_unknown_queue_is_reported_until_the_queue_is_there():
    def said(run):
        (active,) = run.all("MemberCluster")["east"]["status"]["conditions"]
        return active["message"], str(why(run.store, "cluster/east", None, LATEST))

    site = member("east", 8, caps=[{"queue": "ml", "resources": {GPU: 4}}])
    run = play(site, flavor(), at("2m", *team("ml", {GPU: 16})), until="1m")

    assert all("Its cap for ml bounds nothing" in each for each in said(run))
    assert not any("bounds nothing" in each for each in said(run.until("3m")))


def test_a_finished_job_keeps_its_counts_when_its_pods_have_gone():
    assert ("pear", "Succeeded", 0, 2) in rows(
        "jobs", LATEST, "name", "status", "running", "succeeded"
    )
