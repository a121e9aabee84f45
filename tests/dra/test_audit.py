"""`get` and `why` on the project's own example, as docs/dra.md shows them."""

import json
from pathlib import Path

import pytest

from reckon.audit.moment import parse_moment
from reckon.audit.why import sentences, why
from tests.devices.scene import way
from tests.dra.command import reckon
from tests.dra.objects import claim, device_class, machine, slow_machine, template, user
from tests.scenario import group, play

HALF_WAY = ("--at", "2026-01-01T00:30:00Z")


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    path = tmp_path_factory.mktemp("dra") / "log"
    printed = reckon("simulate", Path(__file__).parents[2] / "examples/dra", "--log", path)
    assert "5 of 5 pods are bound" in printed
    return path


def told(run, reference):
    return "\n".join(sentences(why(run.store, reference, None, parse_moment(None))))


def test_pools_are_counted_at_any_moment(log):
    def figures(*at):
        pool = json.loads(reckon("get", "pools", "node-1", "--log", log, "-o", "json", *at))
        return [pool["items"][0][f"{n}Devices"] for n in ("allocated", "available", "unavailable")]

    assert (figures(*HALF_WAY), figures()) == ([3, 0, 1], [2, 1, 1])


def test_why_counts_what_ruled_each_device_out(log):
    text = reckon("why", "pod/serve", "--log", log, *HALF_WAY)
    for count in ("2 outside the class", "4 ruled out by selector", "1 tainted", "7 held by"):
        assert count in text


def test_why_explains_each_kind_of_claim_in_a_gang():
    templates = [template("one"), template("rare", way(1, "a.index == 9"))]
    members = [user("g-0", template="one", group="g"), user("g-1", template="rare", group="g")]
    text = told(play(device_class(), machine("n1", 2), templates, group("g", 2), members), "pg/g")
    assert "before any pod of the gang takes its own" in text
    assert "2 available" in text
    assert "2 ruled out by selector" in text


def test_why_tells_which_condition_a_claim_awaits():
    objects = device_class(), slow_machine("n1", 1, after="5m"), claim("c"), user("p", "c")
    text = told(play(*objects, until="1m"), "claim/c")
    assert "reserved for p. The driver of gpu-0 has yet to report Attached." in text
