"""The outside corpus of allocations, through the whole product, judged by its own checker."""

import json
import runpy

import pytest

from tests.dra.command import reckon
from tests.properties.playing import EXHAUSTIVE
from tests.scenario import play


@pytest.fixture(scope="module")
def cases(shared):
    lines = (shared / "dra-cases/cases.jsonl").read_text().splitlines()
    assert len(lines) >= 400
    return [json.loads(line) for line in lines]


@pytest.fixture(scope="module")
def problems(shared):
    return runpy.run_path(str(shared / "dra-cases/check_allocation.py"))["problems"]


@pytest.mark.parametrize(
    "stride", [20, pytest.param(1 if EXHAUSTIVE else 7, marks=pytest.mark.slow)]
)
def test_each_case_alone(cases, problems, stride):
    wrong = {}
    for case in cases[::stride]:
        run = play(case["objects"])
        if found := problems(case, run.world.objects()):
            wrong[case["name"]] = found
        elif not case["expect"]["fits"]:
            assert run.condition("subject")["reason"] == "Unschedulable"
    assert wrong == {}


@pytest.mark.slow
def test_all_cases_in_one_cluster_through_the_command_line(cases, problems, tmp_path):
    items = [obj for case in cases for obj in case["objects"]]
    text, log = json.dumps({"apiVersion": "v1", "kind": "List", "items": items}), tmp_path / "log"
    final = json.loads(reckon("simulate", "-", "--log", log, "-o", "json", stdin=text))["items"]
    assert {case["name"]: found for case in cases if (found := problems(case, final))} == {}
    assert reckon("verify", "--log", log).startswith("ok")
