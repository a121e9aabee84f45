"""Whatever users do, over a bad network and through crashes, every job ends."""

import asyncio
import os
import random
from contextlib import suppress

import pytest

from reckon.audit.verification import verify
from reckon.connectors.client import ApiError
from reckon.connectors.jobs import names
from reckon.connectors.jobs.batch import MIN_PARALLELISM
from reckon.connectors.kinds import JOB, WORKLOAD
from reckon.service import Service
from tests.jobs.contract import SETTINGS, alongside
from tests.jobs.objects import cluster, holding, job, used_cpu
from tests.properties.unreliable import Unreliable
from tests.scenario import Run, sim

SEEDS = int(os.environ.get("RECKON_SEEDS", "2"))
STYLES = ({}, {MIN_PARALLELISM: "1"}, {names.ELASTIC: "true"})


def jobs(chance):
    for number in range(5):
        labels = chance.choice([{}, {}, {names.PRIORITY_CLASS: "urgent"}])
        style, pods = chance.choice(STYLES), chance.randint(2, 4)
        body = job(f"j{number}", pods, "20s", labels=labels, annotations=style, completions=6)
        yield sim(body, at=f"{chance.randint(0, 20)}s")


async def meddle(client, chance):
    kind = chance.choice([JOB, WORKLOAD])
    if items := (await client.list(kind)).items:
        metadata = chance.choice(items)["metadata"]
        edits = [{"active": False}, {"active": True}, None]
        if kind == JOB:
            sizes = [{"parallelism": n} for n in range(1, 5)]
            edits = [{"suspend": False}, {"suspend": True}, *sizes]
        with suppress(ApiError):
            if spec := chance.choice(edits):
                await client.patch(kind, "default", metadata["name"], {"spec": spec})
            else:
                await client.delete(kind, "default", metadata["name"], metadata["uid"])


@pytest.mark.parametrize("seed", range(SEEDS))
def test_every_job_completes_and_gives_its_quota_back(seed):
    chance = random.Random(seed)
    run = Run([*cluster(6), *jobs(chance)], SETTINGS)
    client, clock = run.world.client, run.world.clock
    network = Unreliable(client, clock, chance)

    async def users():
        for _ in range(6):
            await clock.sleep(chance.choice([10, 300, 2_000, 8_000]))
            await meddle(client, chance)

    async def story():
        for _ in range(4):
            await alongside(Service(network, clock, run.store, SETTINGS).run(), users())
        for each in (await client.list(WORKLOAD)).items:
            patch = {"spec": {"active": True}}
            await client.patch(WORKLOAD, "default", each["metadata"]["name"], patch)
        network.healthy = True
        service = Service(network, clock, run.store, SETTINGS).run()
        await asyncio.gather(service, network.deliver_stragglers())

    run.world.run(story, 3_600_000)
    assert verify(run.store).problem == ""
    assert [holding(each).keys() for each in run.all("Job").values()] == [{"Complete"}] * 5
    for each in run.all("Workload").values():
        assert "Finished" in holding(each)
        assert "nodeSelector" not in each["spec"]["podSets"][0]["template"]["spec"]
    assert used_cpu(run) == 0
