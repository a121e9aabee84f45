"""Wherever the scheduler is killed, and whatever is lost on the way, a story ends the same."""

import asyncio
import random
from functools import partial

import pytest

from reckon.audit.verification import verify
from reckon.connectors.kinds import EVENT
from reckon.events.settings import Backoff, PodsReady, Settings
from reckon.service import Service
from tests.properties.unreliable import Unreliable
from tests.quota.objects import admitted, flavor, team, ticket
from tests.scenario import Run, node
from tests.tickets.answers import autoscaler, is_active, pods_ready, provisioning, tallies

HOUR_MS = 3_600_000


class Mortal:
    """A client whose process dies when its nth write has taken effect, before the answer."""

    def __init__(self, client, nth):
        self._client, self.left, self.dead = client, nth, asyncio.Event()

    def __getattr__(self, method):
        send = getattr(self._client, method)
        return partial(self._write, send) if method in ("create", "patch", "delete") else send

    async def _write(self, send, kind, *args, **kwargs):
        if not self.dead.is_set():
            answer = await send(kind, *args, **kwargs)
            self.left -= kind != EVENT and "Queue" not in kind.name
            if self.left:
                return answer
            self.dead.set()
        return await asyncio.Future()  # For ever.


def killed_after(nth, bodies, settings):
    """None if the story has fewer writes."""
    run = Run(bodies, settings)
    client = Mortal(run.world.client, nth)

    async def main():
        first = asyncio.create_task(Service(client, run.world.clock, run.store, settings).run())
        try:
            await client.dead.wait()
        finally:
            first.cancel()
            await asyncio.gather(first, return_exceptions=True)
        await Service(run.world.client, run.world.clock, run.store, settings).run()

    run.world.run(main, HOUR_MS)
    found = verify(run.store)
    assert (found.problem, found.open_decisions) == ("", 0)
    return run if client.dead.is_set() else None


def provisioned_at_the_second_try(run):
    (request,), (template,) = (run.all(k).values() for k in ("ProvisioningRequest", "PodTemplate"))
    assert template["metadata"]["ownerReferences"][0]["uid"] == request["metadata"]["uid"]
    assert (admitted(run), tallies(run)) == ({"w"}, {("AdmissionCheck", ""): 1})


def given_up_at_the_second_timeout(run):
    assert (is_active(run), admitted(run)) == (False, set())
    assert tallies(run) == {
        ("PodsReadyTimeout", "WaitForStart"): 1,
        ("Deactivated", "RequeuingLimitExceeded"): 1,
    }


W = ticket("w", "q", owned=True)
OUTCOMES = autoscaler("1m", "Failed"), autoscaler("5m", "Provisioned", "w-nodes-2")
LATE = [node("n"), flavor(), *team("q", {"cpu": 1}), W, pods_ready("0s", "WaitForStart")]


SETTINGS = Settings(pods_ready=PodsReady(60_000, backoff=Backoff(10_000, 10_000, 1)))
STORIES = [
    ([*provisioning(), W, *OUTCOMES], provisioned_at_the_second_try),
    (LATE, given_up_at_the_second_timeout),
]


@pytest.mark.parametrize(("bodies", "ending"), STORIES)
def test_a_crash_after_any_write_changes_nothing(bodies, ending):
    writes = 0
    while run := killed_after(writes + 1, bodies, SETTINGS):
        ending(run)
        writes += 1
    assert writes >= 9


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(("bodies", "ending"), STORIES)
def test_nor_do_lost_answers_and_writes_that_outlive_a_crash(bodies, ending, seed):
    run, rng = Run(bodies, SETTINGS), random.Random(seed)
    client = Unreliable(run.world.client, run.world.clock, rng)
    for second in (1, 60, 120, 300, 3_600):
        service = Service(client, run.world.clock, run.store, SETTINGS)
        client.healthy = second == 3_600

        async def main(service=service):
            await asyncio.gather(service.run(), client.deliver_stragglers())

        run.world.run(main, 1_000 * second + rng.randint(0, 900))
    assert verify(run.store).problem == ""
    ending(run)
