"""Device-hours, worked out by hand."""

import csv
import io
import random
from collections import Counter

import pytest

from reckon.audit.moment import LATEST, Moment
from reckon.events.settings import Policy
from reckon.export.chargeback import as_text, chargeback, write_csv
from reckon.snapshots import taking
from tests.devices import scene
from tests.dra import objects as dra
from tests.properties import trees
from tests.quota.objects import at, flavor, job, team
from tests.scenario import GPU, meta, node, play, pod, sim
from tests.shadow.rivals import Shadowed, live
from tests.simulated.scenes import manifest
from tests.vgpu import objects as vgpu

HOUR_MS = 3_600_000
LAST_WORD = at("10h", node("late"))  # So that the log lasts as long.


def rows(run, start=None, end=None, **options):
    def moment(hours):
        return Moment(time_ms=run.world.start_ms + int(hours * HOUR_MS))

    output = io.BytesIO()
    span = start and moment(start), moment(end) if end else LATEST
    write_csv(chargeback(run.store, *span, **options), output)
    return list(csv.DictReader(io.StringIO(output.getvalue().decode())))


def hours(run, *span, columns=("device_hours",)):
    found = rows(run, *span)
    return {row["workload"]: tuple(float(row[name]) for name in columns) for row in found}


def split(run, *span):
    return hours(run, *span, columns=("owned_hours", "borrowed_hours", "lost_hours"))


def test_an_extended_resource_is_billed_by_its_nodes_model_with_labels():
    space = meta(manifest("v1", "Namespace", "default"), labels={"centre": "4711", "team": "none"})
    train = sim(meta(pod("train", gpus=4), labels={"team": "vision"}), run="90m")
    run = play(space, node("n", 8, labels={f"{GPU}.product": "H100"}), train, pod("no-device"))

    assert rows(run, labels=["team", "centre", "absent"]) == [
        {
            "format": "reckon.chargeback/1",
            "from": "2026-01-01T00:00:00Z",
            "to": "2026-01-01T01:30:00Z",
            "cluster": "default",
            "namespace": "default",
            "kind": "Pod",
            "workload": "train",
            "queue": "",
            "resource": GPU,
            "model": "H100",
            "share": "1",
            "device_hours": "6.000000",
            "owned_hours": "6.000000",
            "borrowed_hours": "0.000000",
            "lost_hours": "0.000000",
            "label:team": "vision",
            "label:centre": "4711",
            "label:absent": "",
        }
    ]
    assert hours(run, 0.5, 1) == {"train": (2,)}


def reclaiming():
    """`a` runs two jobs of 4 on a quota of 4, until after two hours `b` takes its own back."""
    policy = {"cohort": "all", "preemption": {"reclaimWithinCohort": "Any"}}
    teams = [body for name in "ab" for body in team(name, {GPU: 4, "cpu": 9}, **policy)]
    first, second = job("first", "a", gpus=4), at("1h", job("second", "a", gpus=4))
    return (
        node("n", 8),
        flavor(),
        teams,
        first,
        second,
        at("3h", job("owner", "b", gpus=4)),
        LAST_WORD,
    )


def test_hours_are_owned_borrowed_or_lost_whichever_range_they_fall_in():
    run = play(*reclaiming())

    assert split(run) == {"first": (36, 4, 0), "second": (0, 0, 8), "owner": (28, 0, 0)}
    assert split(run, None, 2) == {"first": (6, 2, 0), "second": (0, 0, 4)}


def test_a_shadow_log_is_billed_by_what_happened_and_not_by_advice():
    beside = Shadowed(*reclaiming(), rival=live(), until="181m")
    alone = Shadowed(*reclaiming(), until="1m")

    assert split(beside)["second"] == pytest.approx((0, 0, 8), abs=0.01)
    assert rows(alone) == []


def test_a_claim_is_divided_among_its_pods_while_they_run():
    machine = dra.machine("n", 2, model="=HYPERLINK(1)")
    users = sim(dra.user("a", claim="both"), run="1h"), sim(dra.user("b", claim="both"), run="3h")
    run = play(dra.device_class(), machine, dra.claim("both", scene.way(count=2)), *users)

    assert hours(run) == {"a": (1,), "b": (5,)}
    assert {(r["resource"], r["model"]) for r in rows(run)} == {
        ("deviceclass/gpu", "'=HYPERLINK(1)")
    }


def test_an_extended_resource_that_dra_serves_is_billed_once():
    served = dra.device_class(extendedResourceName=GPU)
    run = play(served, dra.machine("n", 2), sim(pod("p", gpus=2), run="1h"))

    assert [(r["resource"], r["device_hours"]) for r in rows(run)] == [
        ("deviceclass/gpu", "2.000000")
    ]


def test_a_partition_and_a_share_of_capacity_count_as_their_part_of_the_device():
    memory = {"memory": {"value": "80Gi"}}
    draws = [{"counterSet": "card", "counters": {"memory": {"value": "20Gi"}}}]
    devices = [
        {"name": "part", "consumesCounters": draws, "attributes": {"kind": {"string": "part"}}},
        {"name": "shared", "allowMultipleAllocations": True, "capacity": memory},
    ]
    counters = {"card": memory}
    asks = {"part": {}, "tenth": {"capacity": {"requests": {"memory": "8Gi"}}}}
    claims = [dra.claim(name, scene.way(**more)) for name, more in asks.items()]
    users = [sim(dra.user("part", claim="part"), run="2h")]
    users += at("1h", sim(dra.user("tenth", claim="tenth"), run="2h"))
    run = play(dra.device_class(), node("n"), dra.pool(devices, counters, node="n"), claims, users)

    assert hours(run, columns=("share", "device_hours")) == {
        "part": (0.25, 0.5),
        "tenth": (0.1, 0.2),
    }
    assert rows(run, model_keys=["kind"])[0]["model"] == "part"


def test_a_vgpu_counts_by_the_larger_of_its_memory_and_its_cores():
    pods = [
        sim(vgpu.pod("memory", number=1, memory=8_000, cores=10), run="2h"),
        sim(vgpu.pod("cores", number=1, memory=1_000, cores=30), run="2h"),
    ]
    run = play(vgpu.node("n", vgpu.card("GPU-1")), pods, vgpu=Policy.PACK)

    assert hours(run, columns=("share", "device_hours")) == {
        "memory": (0.5, 1),
        "cores": (0.3, 0.6),
    }
    assert {row["model"] for row in rows(run)} == {"NVIDIA-TESLA T4"}


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, 3])
def test_adjacent_ranges_add_up_exactly(seed, monkeypatch):
    monkeypatch.setattr(taking, "FEWEST_EVENTS", 40)  # So that ranges start from snapshots.
    monkeypatch.setattr(taking, "EVENTS_PER_OBJECT", 0)
    rng = random.Random(seed)
    bodies, settings = (trees.share_tree, trees.quota_tree)[seed % 2](rng, True)
    run = play(
        bodies, until="30m", **{name: getattr(settings, name) for name in ("shares", "quotas")}
    )
    cuts = [Moment(time_ms=run.world.start_ms + rng.randrange(600_000)) for _ in range(3)]
    ends = [*sorted(cuts, key=lambda each: each.time_ms), LATEST]

    parts = [chargeback(run.store, a, b).totals for a, b in zip([None, *ends], ends, strict=False)]

    assert sum(parts, Counter()) == chargeback(run.store).totals != Counter()


@pytest.mark.parametrize(
    ("cell", "written"),
    [
        ("=1+1", "'=1+1"),
        ("+1", "'+1"),
        ("-1", "'-1"),
        ("@SUM(A1)", "'@SUM(A1)"),
        ("\t=1", "' =1"),
        ("\N{FULLWIDTH EQUALS SIGN}1", "'\N{FULLWIDTH EQUALS SIGN}1"),
        ("a;=1", "a;'=1"),
        ("a\x1b[2J\n=1", "a [2J =1"),
        ("A100-80GB", "A100-80GB"),
    ],
)
def test_a_formula_stays_text(cell, written):
    assert as_text(cell) == written


def test_a_third_that_is_borrowed_comes_to_round_figures():
    teams = team("a", {GPU: 16, "cpu": 9}, cohort="c"), team("b", {GPU: 8, "cpu": 9}, cohort="c")
    run = play(node("n", 24), flavor(), *teams, job("w", "a", gpus=24), LAST_WORD)
    assert list(split(run).values()) == [(160, 80, 0)]
