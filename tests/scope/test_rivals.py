"""A rival that starts while Reckon runs."""

import asyncio

from reckon.events.settings import Settings
from reckon.metrics.sheet import Sheet
from reckon.rivalry import Lookout
from tests.scenario import pod, sim, stage, workload


def test_it_is_told_of_once_and_counted_for_as_long_as_it_runs(caplog):
    kueue = workload("Deployment", pod("-"), "kueue")
    kueue["spec"]["template"]["spec"]["containers"][0]["image"] = "example.com/kueue:v0.19.2"
    world, counts = stage(sim(kueue, at="3m", delete_at="9m")).world, []
    lookout = Lookout(world.client, world.clock, Settings)

    async def scrape():
        for pause_ms in 150_000, 360_000, 120_000:
            await world.clock.sleep(pause_ms)
            lookout.read(sheet := Sheet())
            counts.extend(each.samples[0].value for each in sheet.collect())

    world.run(lambda: asyncio.gather(lookout.run(), scrape()), 700_000)
    assert counts == [0, 1, 0]
    assert caplog.text.count("Kueue is running (Deployment default/kueue): both would admit") == 1
