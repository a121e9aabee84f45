"""Targets are judged on medians, and results are kept scenario by scenario."""

import math

import pytest

from benchmarks import records, report
from benchmarks.targets import at_least, at_most
from benchmarks.trial import Result


def record(*targets, scale=1, hardware="a machine"):
    rows = {"reckon": {"binds/s": 600.5}}
    return records.Record(hardware, scale, [Result("work", rows, "", [each]) for each in targets])


def verdict(*targets, **how):
    return " ".join(report.verdicts({"plain": record(*targets, **how)}).splitlines()[1].split())


def test_the_median_run_decides():
    runs = (at_least("rate", figure, "x", required=1.5, aim=3) for figure in (1, 9, 2.5))
    assert verdict(*runs) == "plain: rate 2.50x >= 1.5x met >= 3x MISSED"


def test_a_limit_from_above_and_a_run_that_is_not_full_size():
    said = verdict(at_most("memory", 1.25, " GiB", required=2, aim=1), scale=0.1)
    assert said == "plain: memory (at scale 0.1) 1.25 GiB <= 2 GiB met <= 1 GiB MISSED"


def test_a_figure_that_is_not_a_number_misses():
    assert verdict(at_most("wait", math.nan, " s", required=2)).endswith("MISSED")


def test_a_scenario_replaces_only_its_own_results(tmp_path):
    path, target = tmp_path / "results.json", at_least("rate", 2, "x", aim=3)
    records.keep(path, "plain", record(target))
    records.keep(path, "dra", record(target))
    records.keep(path, "plain", record(target, target, hardware="another"))
    assert records.load(path) == {
        "dra": record(target),
        "plain": record(target, target, hardware="another"),
    }


@pytest.mark.parametrize("text", ["", "[1]", '{"name": "mine"}'])
def test_some_other_file_is_not_overwritten(tmp_path, text):
    path = tmp_path / "package.json"
    path.write_text(text)
    with pytest.raises(ValueError, match=r"package\.json does not hold benchmark results"):
        records.keep(path, "plain", record(at_least("rate", 2, "x")))
    assert path.read_text() == text
