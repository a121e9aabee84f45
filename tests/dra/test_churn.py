"""Seeded mixes of gangs, claim styles, faulty drivers, deletions and restarts."""

import random

import pytest

from tests.devices.scene import way
from tests.dra.interruptions import start
from tests.dra.objects import (
    claim,
    device_class,
    machine,
    slow_machine,
    template,
    traces,
    user,
)
from tests.properties.playing import seeds
from tests.scenario import GPU as EXTENDED
from tests.scenario import group, pod, sim

TEMPLATES = {
    "one": [way()],
    "picky": [way(1, "a.index == 0")],
    "fallback": [[way(3), way()]],
}
CLUSTER = [
    device_class(extendedResourceName=EXTENDED),
    *machine("a", 3, cpu=3),
    *slow_machine("b", 3, after="20s"),
    *slow_machine("broken", 2, outcome="failed"),
    *(template(name, *requests) for name, requests in TEMPLATES.items()),
]


def random_gang(name, dice):
    """Any such gang fits on the healthy nodes when it has them to itself."""
    size, at = dice.randint(1, 3), dice.randrange(90)
    styles = dice.sample(["shared", "shared", "extended", *TEMPLATES], size)
    members = []
    for index, style in enumerate(styles):
        source = {"claim": name} if style == "shared" else {"template": style}
        if style == "extended":
            member = pod(f"{name}-{index}", gpus=1, group=name)
        else:
            member = user(f"{name}-{index}", group=name, **source)
        members.append(sim(member, at=f"{at}s", run=f"{dice.randint(1, 60)}s"))
    if dice.random() < 0.3:
        doom = f"{at + dice.randint(1, 30)}s"
        members = [sim(member, delete_at=doom) for member in members]
    return [claim(name), group(name, size), *members]


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in seeds(8)[1:])]
)
def test_no_device_is_ever_in_two_claims_and_everything_finishes_and_is_released(seed):
    dice = random.Random(seed)
    run = start(CLUSTER, *(random_gang(f"g{i}", dice) for i in range(6)))
    for second in sorted(dice.sample(range(150), 3)):
        statuses = [
            each["status"] for each in run.until(f"{second}s").all("ResourceClaim").values()
        ]
        given = [r for s in statuses if s for r in s["allocation"]["devices"]["results"]]
        assert len({(each["pool"], each["device"]) for each in given}) == len(given)
    assert {each["status"]["phase"] for each in run.until("2h").all("Pod").values()} <= {
        "Succeeded"
    }
    assert traces(run) == []
