"""Requests that make a plain search explode are settled in few steps."""

import itertools

import pytest

from reckon.engine.devices import Refusal, allocator
from reckon.engine.devices.tally import STEP_BUDGET, Budget
from tests.devices.scene import (
    Scene,
    claim,
    device,
    distinct,
    gpus,
    mig,
    mig_node,
    names,
    pool,
    same,
    way,
)


def grouped(count, size):
    return pool([device(f"gpu-{i}", numa=i // size) for i in range(count)])


def nics(count):
    return pool([device(f"nic-{i}", shares={"bw": 10}) for i in range(count)])


@pytest.fixture
def steps(monkeypatch):
    """How many steps the latest search took."""
    budgets = []
    monkeypatch.setattr(allocator, "Budget", lambda: budgets.append(Budget()) or budgets[-1])
    return lambda: STEP_BUDGET - budgets[-1].left


def test_one_device_more_than_the_node_has_takes_no_search_at_all(steps):
    answer = Scene(pool(gpus(31))).ask(claim("c", way(32)))
    assert answer == Refusal("too few matching devices of class gpu for request r0")
    assert steps() == 0


HOPELESS = {
    "two requests that overlap": (pool(gpus(31)), claim("c", way(16), way(16))),
    "32 requests for one": (pool(gpus(31)), claim("c", *[way()] * 32)),
    "a scarce subset": (
        pool(gpus(64)),
        claim("c", way(10), way(8, "a.index < 15"), way(8, "a.index < 14")),
    ),
    "fallbacks that all need the same": (pool(gpus(11)), claim("c", *[[way(2), way(1)]] * 12)),
    "no group is large enough": (grouped(60, 15), claim("c", way(16), constraints=[same("numa")])),
    "too few groups for the pairs": (
        grouped(36, 3),
        claim("c", *[way(2)] * 13, constraints=[same("numa", f"r{i}") for i in range(13)]),
    ),
    "too few values": (grouped(60, 4), claim("c", way(8), way(8), constraints=[distinct("numa")])),
    "a counter": (
        pool(gpus(40, uses={"card": {"sm": 2}}), {"card": {"sm": 39}}),
        claim("c", way(20)),
    ),
    "large partitions": (mig_node(8), claim("c", way(9, "a.size >= 4"), mig(1, 1))),
    "partitions in total": (mig_node(4), claim("c", mig(4, 4), mig(13, 1))),
    "partitions that share places": (mig_node(8), claim("c", mig(4, 7), mig(5, 4), mig(2, 1))),
    "partitions that leave gaps": (mig_node(8), claim("c", mig(8, 4), mig(9, 2))),
    "shares that do not pair": (nics(12), claim("c", *[way(takes={"bw": 6})] * 13)),
    "capacity in total": (nics(8), claim("c", *[way(takes={"bw": 2 + i % 4}) for i in range(24)])),
    "admin access": (pool(gpus(31)), claim("c", way(16), way(16, adminAccess=True))),
}


@pytest.mark.parametrize("name", HOPELESS)
def test_a_hopeless_request_is_refused_without_searching(name, steps):
    inventory, asked = HOPELESS[name]
    answer = Scene(inventory).ask(asked)
    assert isinstance(answer, Refusal)
    assert steps() < 5000


TIGHT = {
    "the picky request comes last": (pool(gpus(32)), [way(16), way(16, "a.index < 16")], 32),
    "every card is filled": (mig_node(8), [mig(8, 1), mig(8, 2), mig(8, 4)], 24),
    "halves and thirds": (mig_node(8), [mig(16, 2), mig(8, 3)], 24),
    "whole cards among small parts": (mig_node(8), [mig(14, 1), mig(6, 7)], 20),
    "shares pack exactly": (nics(4), [way(takes={"bw": n}) for n in [3, 3, 4] * 4], 12),
    "a very large pool": (pool(gpus(1000)), [way()] * 32, 32),
    "late fallbacks": (pool(gpus(14)), [[way(2), way(1)]] * 12, 14),
}


@pytest.mark.parametrize("name", TIGHT)
def test_a_tight_fit_is_found(name):
    inventory, requests, count = TIGHT[name]
    assert len(names(Scene(inventory).ask(claim("c", *requests)))) == count


def test_a_search_that_no_bound_settles_gives_up_and_says_so():
    """Pairs drawn from odd cliques: counting allows 18, and only 16 exist."""
    links = [
        device(f"link-{clique}-{a}-{b}", ends=[9 * clique + a, 9 * clique + b])
        for clique in range(4)
        for a, b in itertools.combinations(range(9), 2)
    ]
    answer = Scene(pool(links)).ask(claim("c", way(17), constraints=[distinct("ends")]))
    assert answer.gave_up
    assert not answer.fatal
    assert "step limit" in answer.text
