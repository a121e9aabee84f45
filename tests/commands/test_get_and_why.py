from pathlib import Path

import pytest
import yaml

from tests.scenario import meta, node, pod, sim

pytestmark = pytest.mark.usefixtures("log")

EARLY = "--at 2026-01-01T00:30:00Z"


def simulate(reckon, *bodies):
    Path("in.yaml").write_text(yaml.safe_dump_all(bodies))
    assert reckon("simulate in.yaml --log b.db").code == 0


def test_a_moment_is_a_time_or_a_round(reckon):
    early = reckon(f"get nodes --log a.db -o json {EARLY}").json()
    assert [each["requested"].get("nvidia.com/gpu") for each in early["items"]] == ["8", None]
    assert early["time"] == "2026-01-01T00:01:00Z"
    for moment in (early["round"], early["time"], "2026-01-01T01:30:00+01:00"):
        assert reckon(f"get nodes --log a.db -o json --at {moment}").json() == early
    assert reckon("get nodes --log a.db -o json").json() != early
    assert reckon("get nodes --log a.db -o json --at 0").json()["items"] == []


def test_pending_shows_who_waits_and_for_what(reckon):
    [item] = reckon(f"get pending --log a.db -o json {EARLY}").json()["items"]
    assert (item["position"], item["pending"], item["cause"]) == (1, 3, "no-room")
    assert reckon("get pending --log a.db -o json").json()["items"] == []


@pytest.mark.parametrize(
    ("kind", "row"),
    [
        ("node/gpu-0", "gpu-0 Open 3/110 16500m/96 129Gi/768Gi nvidia.com/gpu=8/8"),
        ("po train-master", "train-master Running gpu-0 train cpu=500m,memory=1Gi"),
        ("workloads train", "train PodGroup default Running 0 3 3 0"),
        (
            "clusters",
            "default Standalone Active 2 6 0 16500m/192 129Gi/1536Gi nvidia.com/gpu=8/16 0",
        ),
    ],
)
def test_tables(reckon, kind, row):
    _, line = reckon(f"get {kind} --log a.db {EARLY}").out.splitlines()
    assert line.split() == row.split()


def test_namespaces_work_as_in_kubectl(reckon):
    simulate(reckon, node("a"), pod("here"), meta(pod("there"), namespace="team"))
    for flags, names in {"": ["here"], "-n team": ["there"], "-A": ["here", "there"]}.items():
        items = reckon(f"get pods --log b.db -o json {flags}").json()["items"]
        assert [each["name"] for each in items] == names
    assert reckon("why pod/there --log b.db -o json").json()["namespace"] == "team"
    assert reckon("why pod/there -n default --log b.db").code == 2


def test_why_a_job_waits_and_later_why_it_runs_where_it_does(reckon):
    waiting = reckon(f"why job/sweep --log a.db {EARLY}").out
    assert "there is room for 2" in waiting
    assert "Each asks for 8 cpu, 64Gi memory, 4 nvidia.com/gpu" in waiting
    reason = reckon(f"why job/sweep --log a.db -o json {EARLY}").json()["pods"][0]["reason"]
    assert (reason["cause"], reason["needed"], reason["found"]) == ("no-room", 3, 2)
    assert (
        "(2026-01-01T01:00:00Z), as one of 3 pods at once" in reckon("why job/sweep --log a.db").out
    )


def test_why_takes_kind_and_name_apart_too(reckon):
    assert reckon("why job sweep --log a.db") == reckon("why job/sweep --log a.db")


def test_a_path_that_cannot_be_looked_at_gets_its_cause(reckon):
    code, _, err = reckon(f"verify --log {'a' * 300}")
    assert (code, "File name too long" in err) == (1, True)


def test_why_still_knows_where_a_deleted_pod_ran(reckon):
    simulate(reckon, node("a"), sim(pod("p"), delete_at="1m"))
    assert "p: Gone. Placed on a in round" in reckon("why pod/p --log b.db").out


def test_users_text_cannot_drive_the_terminal(reckon):
    simulate(reckon, node("a"), pod("p", group="\x1b[2J[bold]"))
    for line in ("get pods", "get pending", "why pod/p"):
        assert "\\x1b[2J[bold]" in reckon(f"{line} --log b.db").out


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("get gpus --log a.db", "there is no kind 'gpus'"),
        ("get nodes nope --log a.db", "there is no nodes/nope"),
        ("get nodes --log a.db --at 9999", "there is no round 9999"),
        ("get nodes --log a.db --at 2026-01-01T00:00:00", "with its zone"),
        ("get nodes --log missing.db", "there is no log at missing.db"),
        ("why train --log a.db", "expected KIND/NAME"),
        ("why pod/ --log a.db", "such as pod/trainer-0"),
        ("why cq/nope --log a.db", "there is no clusterqueue/nope"),
        ("why job/sweep job/train --log a.db", "one object at a time"),
        ("get nodes --log ~no-such-user/a.db", "there is no such home folder"),
        ("why pod/nope --log a.db", "there is no pod/nope"),
        ("verify --log examples/config.yaml", "is not a Reckon log"),
    ],
)
def test_bad_questions_exit_2_with_their_cause(reckon, line, cause):
    code, out, err = reckon(line)
    assert (code, out, cause in err) == (2, "", True), err
