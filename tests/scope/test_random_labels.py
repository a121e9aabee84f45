"""Random stories, in which the namespace and the nodes come into scope and leave it again."""

import random

import pytest
from msgspec.structs import replace

from reckon.audit.verification import verify
from reckon.events.settings import Settings, Shares
from tests.properties.playing import play, seeds
from tests.properties.stories import story
from tests.properties.test_sharing import LONGEST_MS, check_nobody_is_forgotten
from tests.properties.trees import quota_tree, share_tree
from tests.scenario import meta, sim
from tests.scope.objects import CANARY, namespace
from tests.snapshots.exactness import check_restores

SCRIPT = "reckon.dev/sim-"


def with_devices(rng, _):
    return story(rng), Settings(shares=Shares(preempt_by_priority=True))


def marked(body, answer):
    return meta(body, labels=body["metadata"].get("labels", {}) | {"canary": answer})


def relabelled(rng, bodies):
    for body in [namespace("default"), *bodies]:
        if body["kind"] not in ("Namespace", "Node"):
            yield body
            continue
        yield marked(body, rng.choice(["yes", "yes", "no"]))
        if not any(key.startswith(SCRIPT) for key in body["metadata"].get("annotations", ())):
            *minutes, last = sorted(rng.sample(range(1, 25), 4))
            for minute in minutes:
                at = f"{minute}m{rng.randint(0, 300)}ms"
                yield sim(marked(body, rng.choice(["yes", "no"])), at=at)
            yield sim(marked(body, "yes"), at=f"{last}m")


@pytest.mark.slow
@pytest.mark.parametrize("tree", [share_tree, quota_tree, with_devices])
@pytest.mark.parametrize("seed", seeds(1))
def test_nothing_outside_is_decided_for_and_nothing_inside_is_forgotten(tree, seed):
    rng = random.Random(seed)
    bodies, settings = tree(rng, seed % 3 == 0)
    bodies, settings = list(relabelled(rng, bodies)), replace(settings, scope=CANARY)
    world, store, scheduler = play(bodies, settings, rng, seed % 4 == 3, LONGEST_MS)
    assert scheduler.round(world.clock.now_ms()).decisions == []
    assert scheduler.state.clusters["default"].scope.has_namespace("default")
    assert verify(store).problem == ""
    check_nobody_is_forgotten(store)
    check_restores(store, about=3)
