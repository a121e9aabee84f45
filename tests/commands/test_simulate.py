import json
from pathlib import Path

import pytest
import yaml

from reckon.configuration import read_settings
from reckon.events.settings import Settings

CLEAN = """\
apiVersion: v1
kind: Node
metadata: {name: a}
status:
  allocatable: {cpu: "1", memory: 1k}
---
apiVersion: v1
kind: Pod
metadata: {name: p, annotations: {reckon.dev/sim-copies: "3"}}
spec:
  containers:
    - name: main
      image: busybox
      resources:
        requests: {cpu: 500m}
"""
OBJECTS = list(yaml.safe_load_all(CLEAN))
SAVED = {
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "empty documents": "---\n# nothing\n---\n" + CLEAN + "---\n",
    "anchors": CLEAN.replace("{name: a}", "{<<: &named {name: a}}").replace(
        "cpu: 500m", "<<: [&half {cpu: 500m}, *half]"
    ),
    "json": "\n".join(json.dumps(each, indent="\t") for each in OBJECTS),
    "list": yaml.safe_dump({"apiVersion": "v1", "kind": "List", "items": OBJECTS}),
    "bare numbers": CLEAN.replace("500m", "0.5").replace('"1"', "1").replace("1k", "1e3"),
}


def pods(listing):
    return {
        each["metadata"]["name"]: each["spec"].get("nodeName")
        for each in listing["items"]
        if each["kind"] == "Pod"
    }


@pytest.mark.parametrize("form", SAVED)
def test_manifests_as_people_save_them_read_as_the_clean_file_does(reckon, form):
    Path("clean.yaml").write_text(CLEAN)
    Path("saved.yaml").write_bytes(SAVED[form].encode())
    clean = reckon("simulate clean.yaml -o json").json()
    assert pods(clean) == {"p-0": "a", "p-1": "a", "p-2": None}
    assert reckon("simulate saved.yaml -o json").json() == clean


def test_a_wrong_manifest_gets_file_line_and_cause_and_leaves_no_log(reckon):
    Path("bad.yaml").write_text(CLEAN.replace("500m", "half"))
    code, out, err = reckon("simulate bad.yaml --log a.db")
    assert (code, out, Path("a.db").exists()) == (2, "", False)
    assert err.startswith("error: bad.yaml:15: ")
    assert "'half' is not a quantity" in err


def test_its_output_is_a_cluster_that_it_can_read_back(reckon):
    first = reckon("simulate examples/gang --until 10m -o json")
    Path("then.json").write_text(first.out)
    assert pods(reckon("simulate then.json --until 1m -o json").json()) == pods(first.json())


def test_work_left_pending_is_no_error_and_is_explained(reckon):
    code, out, _ = reckon("simulate examples/gang --until 10m")
    assert code == 0
    assert "The gang needs room for 3 pods at once, and there is room for 2" in out
    assert "3 of 6 pods are bound" in out


def test_kinds_that_do_not_matter_get_one_line_and_stay_out_of_the_json(reckon):
    other = "---\n{apiVersion: v1, kind: Service, metadata: {name: %s}}\n"
    Path("in.yaml").write_text(CLEAN + other % "x" + other % "y")
    ran = reckon("simulate in.yaml -o json")
    assert ran.json()["kind"] == "List"
    assert ran.err == "Passed over 2 Service (no part of scheduling).\n"


def test_a_log_that_is_not_empty_is_refused_and_left_as_it_is(reckon, log):
    before = log.read_bytes()
    for command in ("simulate examples/gang", "demo"):
        assert reckon(f"{command} --log a.db").code == 2
    assert log.read_bytes() == before


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("simulate missing.yaml", "missing.yaml: No such file"),
        ("simulate examples/gang --until soon", "'soon' is not a duration"),
        ("simulate examples/gang --log s3://bucket/x", "not s3://"),
        ("verify --log kafka://localhost/x", "HOST:PORT is not valid"),
        ("run --log a.db --kubeconfig missing", "missing: cannot use this kubeconfig"),
        ("run --log a.db --cluster East/1", "--cluster 'East/1'"),
    ],
)
def test_bad_usage_exits_2_with_its_cause(reckon, line, cause):
    code, _, err = reckon(line)
    assert (code, cause in err, Path("a.db").exists()) == (2, True, False)


HEADER = "apiVersion: reckon.dev/v1alpha1\nkind: Configuration\n"


def in_config_map(text):
    block = "".join(f"    {line}\n" for line in text.splitlines())
    return "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: c}\ndata:\n  config: |\n" + block


def test_the_example_configuration_holds_the_defaults(reckon):
    assert read_settings(["examples/config.yaml"]) == Settings()


def test_later_configuration_overrides_earlier_key_by_key(reckon):
    Path("1.yaml").write_text(HEADER + "placement: spread\nrepairTimeout: 1m\n")
    Path("2.yaml").write_text(in_config_map(HEADER + "repairTimeout: never\n"))
    assert read_settings(["1.yaml", "2.yaml"]) == Settings(placement="spread", repair_timeout_ms=0)


@pytest.mark.parametrize(
    ("text", "error"),
    [
        (HEADER + "placment: pack\n", "c.yaml:3: placment: unknown field"),
        (HEADER + "repairTimeout: 300\n", "c.yaml:3: repairTimeout: '300' is not a duration"),
        (
            in_config_map(HEADER + "placement: tight\n"),
            "c.yaml:8: placement: 'tight' is none of least-waste, ",
        ),
        ("kind: Pod\n", "c.yaml:1: expected apiVersion reckon.dev/v1alpha1"),
    ],
)
def test_a_wrong_configuration_gets_file_line_and_cause(reckon, text, error):
    Path("c.yaml").write_text(text)
    code, _, err = reckon("simulate examples/gang --config c.yaml")
    assert (code, err.startswith(f"error: {error}")) == (2, True), err


def test_a_peers_configuration_is_accepted_and_what_is_not_honoured_is_named(reckon):
    Path("c.yaml").write_text(in_config_map('actions: "allocate, shuffle"\n'))
    code, _, err = reckon("simulate examples/gang --config c.yaml")
    assert (code, "c.yaml:6: action shuffle is not honoured" in err) == (0, True)


def test_the_federation_example_sends_each_job_to_a_member_and_says_which(reckon):
    items = reckon("simulate examples/federation --until 5m -o json --log f.db").json()["items"]

    def homes(kind):
        found = (each["metadata"] for each in items if each["kind"] == kind)
        where = "reckon.dev/sim-cluster"
        return sorted((m["name"][:5], m.get("annotations", {}).get(where, "")) for m in found)

    assert homes("Job") == [("sweep", ""), ("sweep", "west"), ("train", ""), ("train", "east")]
    assert homes("Pod") == [("sweep", "west")] * 4 + [("train", "east")] * 2
    assert reckon("verify --log f.db").code == 0


def test_the_summary_of_a_federation_counts_each_job_once(reckon):
    out = reckon("simulate examples/federation --until 1h").out

    assert "2 of 2 pods are bound, and 1 of 1 Workloads are admitted" in out
    assert any("sweep" in line and "Succeeded" in line for line in out.splitlines())
