"""The chart shows what was measured, and nothing that was not."""

from xml.etree import ElementTree

import pytest

from benchmarks.chart import TIMES, draw
from benchmarks.records import Record
from benchmarks.trial import Result


def record(*runs, title="work"):
    def row(rate):
        return {"binds/s": rate, "last s": 1 + 1200 / rate, "Events s": 9 + 1200 / rate}

    rows = [{name: row(rate) for name, rate in run.items()} for run in runs]
    return Record("a machine; load 0.1", 1, [Result(title, each) for each in rows])


def test_bars_are_medians_and_the_ratio_is_taken_within_each_run():
    rates = (600, 200), (400, 100), (800, 160)
    runs = ({"reckon": ours, "kube-scheduler": theirs} for ours, theirs in rates)
    chart = ElementTree.fromstring(draw({"dra": record(*runs, title="<b> & more")}))
    texts = [each.text for each in chart.findall(".//{*}text")]
    assert {"600 binds/s", "160 binds/s", f"4.00{TIMES} as fast"} < set(texts)
    assert f"From the start: 3.2{TIMES} to the last bind, 1.6{TIMES} to the last Event" in texts
    assert "<b> & more" in texts
    assert "Plain pods" not in texts
    _, ours, theirs = (int(each.get("width")) for each in chart.findall(".//{*}rect"))
    assert ours / theirs == pytest.approx(600 / 160, rel=0.02)


def test_a_run_without_a_rival_is_no_race():
    with pytest.raises(ValueError, match=r"no run of plain, .* with both schedulers"):
        draw({"plain": record({"reckon": 600, "bare": 800})})
