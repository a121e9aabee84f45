"""A state restored at any round equals the one that was folded, and decides what that decides."""

import random

import pytest

from reckon.events.settings import Settings
from tests.neighbours.random_rules import with_neighbours
from tests.properties.playing import play, seeds
from tests.properties.stories import story
from tests.properties.trees import quota_tree, share_tree
from tests.snapshots.exactness import check_restores

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("seed", seeds(2))
def test_random_stories(seed):
    rng = random.Random(seed)
    bodies = with_neighbours(rng, story(rng)) if seed % 3 == 0 else story(rng)
    _, store, _ = play(bodies, Settings(round_size=rng.choice([2, 2_000])), rng, faults=seed % 2)
    check_restores(store)


@pytest.mark.parametrize("tree", [share_tree, quota_tree])
@pytest.mark.parametrize("seed", seeds(1))
def test_random_trees_of_queues(tree, seed):
    rng = random.Random(seed)
    _, store, _ = play(*tree(rng, seed % 3 == 0), rng, seed % 4 == 3, 6 * 3_600_000)
    check_restores(store)
