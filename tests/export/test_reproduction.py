"""A round for a bug report: it decides alike, and with its names replaced too."""

import random

import pytest

from reckon.events.decisions import Evicted, Placed
from reckon.export.events import entries
from reckon.export.renaming import renamed, renamings
from reckon.export.reproduction import decode, encode, reproduce
from tests.devices import scene
from tests.dra import objects as dra
from tests.properties import stories, trees
from tests.scenario import meta, node, play, pod
from tests.shadow.rivals import Shadowed

MAKER = 'device.attributes["gpu.example.com"].maker'


def rounds_with(run, kind):
    return sorted(
        {each.round.number for each in entries(run.store) if isinstance(each.event, kind)}
    )


def test_no_name_is_left_in_objects_labels_selectors_or_cel():
    chosen = scene.way(selectors=scene.selectors(f'{MAKER} == "Initech"'))
    host, devices = dra.machine("zebra", 1, maker="Initech")
    wanted = dra.user("moonshot", claim="apollo", nodeSelector={"acme.corp/site": "atlantis"})
    objects = meta(host, labels={"acme.corp/site": "atlantis"}), devices, wanted
    run = play(dra.device_class(), dra.claim("apollo", chosen), *objects)
    [number] = rounds_with(run, Placed)
    private = ["zebra", "Initech", "moonshot", "apollo", "acme", "atlantis"]

    plain, hidden = (reproduce(run.store, number, rename=each) for each in (False, True))

    assert [word for word in private if word.encode() in encode(plain.reproduction)] == private
    assert [word for word in private if word.encode() in encode(hidden.reproduction)] == []
    assert any(isinstance(each, Placed) for each in decode(encode(hidden.reproduction)).decided())
    assert "default" in hidden.remaining


def test_a_word_that_a_selector_looks_into_stays_and_is_reported():
    chosen = f'{MAKER}.startsWith("Ini")'
    objects = dra.machine("zebra", 1, maker="Initech"), dra.user("moonshot", claim="c")
    run = play(
        dra.device_class(), dra.claim("c", scene.way(selectors=scene.selectors(chosen))), *objects
    )

    made = reproduce(run.store, rounds_with(run, Placed)[0], rename=True)

    assert "Initech" in made.remaining
    assert b"moonshot" not in encode(made.reproduction)


def test_a_tie_with_a_word_that_stays_is_broken_alike():
    run = play(node("bravo", 1), node("default", 1), node("omega", 1), pod("moonshot", gpus=1))

    made = reproduce(run.store, rounds_with(run, Placed)[0], rename=True)

    [placed] = (each for each in made.reproduction.decided() if isinstance(each, Placed))
    assert "bravo" != placed.placements[0].node < "default"


def test_replacements_sort_as_their_words_did():
    rng = random.Random(1)
    words = ["node", "nodes", "default", "pod", "Ready"]
    words += ("".join(rng.choices("abdenosxzRZ", k=rng.randint(1, 6))) for _ in range(300))
    names = sorted(
        {f"{rng.choice(words)}-{rng.choice(words)}{rng.randrange(12)}" for _ in range(900)}
    )
    _, anchored, _ = renamings(names)

    assert renamed(names, anchored) == sorted(set(renamed(names, anchored))) != names


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_the_rounds_of_any_story_are_reproduced_with_other_names(seed):
    rng = random.Random(seed)
    if seed % 3 == 2:
        run = Shadowed(stories.story(rng))
    else:
        bodies, settings = (trees.share_tree, trees.quota_tree)[seed % 3](rng, False)
        run = play(bodies, until="10m", shares=settings.shares, quotas=settings.quotas)

    for number in rounds_with(run, Evicted)[:2] + rounds_with(run, Placed)[-2:]:
        made = reproduce(run.store, number, rename=True)
        assert made.as_recorded
        assert made.reproduction.decided() == made.reproduction.decisions != []
