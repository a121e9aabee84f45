"""Rows that are made again only where something changed equal those made afresh, in every round.

RECKON_SEEDS plays more stories, and every scenario of the snapshots' tests.
"""

import random
from importlib import import_module

import pytest

from reckon.events.settings import Settings
from reckon.read_model.layout import KINDS
from reckon.read_model.publishing import Publisher
from reckon.read_model.reading import _items
from reckon.replay import Replay
from reckon.snapshots.taking import Snapshotter
from tests.properties.playing import EXHAUSTIVE, play, seeds
from tests.properties.stories import story
from tests.properties.trees import quota_tree, share_tree
from tests.read_model.folded import views_of
from tests.snapshots.test_scenarios import SCENARIOS

USUAL = "jobs", "pod_jobs", "volcano_jobs", "shadow", "vgpu", "quota.test_tickets"
CHOSEN = [(m, n) for m in SCENARIOS for n in SCENARIOS[m] if EXHAUSTIVE or m.startswith(USUAL)]


def check_rows(store, stride=1):
    publisher, plain = Publisher(store, Replay(store)), Replay(store)
    for recorded in plain.rounds():
        plain.fold(recorded)
        if plain.state.round % stride == 0:
            publisher.follow(stride)
            expected = views_of(plain.state, KINDS)
            for kind in KINDS:
                rows = _items(kind, list(publisher.tables[kind].rows.values()))
                assert rows == expected[kind], (kind, plain.state.round)
    assert plain.state.round >= stride


@pytest.mark.slow
@pytest.mark.parametrize("seed", seeds(1))
def test_random_stories(seed):
    rng = random.Random(seed)
    check_rows(play(story(rng), Settings(), rng, faults=seed % 2)[1], 3 - seed % 3)


@pytest.mark.slow
@pytest.mark.parametrize("tree", [share_tree, quota_tree])
@pytest.mark.parametrize("seed", seeds(1))
def test_random_trees_of_queues(tree, seed):
    rng = random.Random(seed)
    check_rows(play(*tree(rng, True), rng, seed % 4 == 3, 3_600_000)[1], 3 - seed % 3)


@pytest.mark.slow
@pytest.mark.parametrize(("module", "name"), CHOSEN)
def test_scenario(module, name, monkeypatch):
    stores, start = set(), Snapshotter.__init__

    def noted(snapshotter, store, log):
        stores.add(store)
        start(snapshotter, store, log)

    monkeypatch.setattr(Snapshotter, "__init__", noted)
    getattr(import_module(f"tests.{module}"), f"test_{name}")()
    assert stores
    for store in stores:
        check_rows(store)
