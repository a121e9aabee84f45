"""Simulated runs to replay."""

import random
from pathlib import Path

from reckon.configuration import is_configuration, read_settings
from reckon.connectors.manifests import Document, read_documents
from reckon.connectors.manifests.duration import parse_duration
from reckon.connectors.simulated.world import World
from reckon.events.settings import Settings
from reckon.events.sqlite import SqliteStore
from reckon.simulation import simulate
from tests.neighbours.random_rules import with_neighbours
from tests.properties import stories, trees
from tests.properties import test_jobs_finish as jobs

EXAMPLES = Path(__file__).parents[2] / "examples"


def record(*objects, until="2d", **settings):
    bodies = [body for each in objects for body in (each if isinstance(each, list) else [each])]
    return _recorded(list(map(Document.of, bodies)), Settings(**settings), until)


def example(name):
    folder = EXAMPLES / name
    documents = [each for each in read_documents([str(folder)]) if not is_configuration(each)]
    return _recorded(documents, read_settings([str(p) for p in folder.glob("config.yaml")]), "2d")


def random_story(seed):
    rng = random.Random(seed)
    match seed % 6:
        case 0 | 1 as kind:
            bodies, settings = (trees.share_tree, trees.quota_tree)[kind](rng, seed % 4 == 0)
        case 2 | 3 as kind:
            bodies, fields = (jobs.in_cluster_queues, jobs.in_share_queues)[kind - 2](rng)
            bodies, settings = jobs.cluster() + bodies, Settings(**fields)
        case kind:
            bodies, settings = stories.story(rng), Settings()
            bodies = with_neighbours(rng, bodies) if kind == 5 else bodies
    return _recorded(list(map(Document.of, bodies)), settings, "6h")


def _recorded(documents, settings, until):
    store = SqliteStore(None, writable=True)
    state = simulate(World(documents, settings), store, settings, parse_duration(until))
    return store, state.round
