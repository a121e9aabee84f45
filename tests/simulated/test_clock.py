"""Virtual time moves only when nothing is left to do."""

import asyncio

import pytest

from reckon.connectors import kinds
from reckon.connectors.manifests.duration import parse_duration
from tests.simulated.scenes import Scene, node, pod, sim


def test_a_run_ends_when_nothing_more_can_happen_and_cancelled_sleeps_do_not_count():
    scene, cleaned = Scene(), []

    async def main():
        abandoned = asyncio.create_task(scene.world.clock.sleep(9_000_000))
        await scene.world.clock.sleep(5000)
        abandoned.cancel()
        try:
            await asyncio.Event().wait()
        finally:
            cleaned.append(await scene.client.list(kinds.POD))

    scene.world.run(main)
    assert (scene.elapsed_s, len(cleaned)) == (5, 1)


def test_what_is_due_at_the_end_happens_and_a_second_run_goes_on():
    scene = Scene(node(), sim(pod("a"), at="1m"), sim(pod("b"), at="60001ms"))
    assert scene.run("1m").phases() == ["Running"]
    assert scene.run("2m").phases() == ["Running", "Running"]


def test_settling_waits_for_the_controllers_but_takes_no_time():
    scene, seen = Scene(node(), pod(), sim(pod("later"), at="1s")), []

    async def main():
        await scene.client.bind("default", "p", {"target": {"name": "n"}})
        await scene.world.clock.settle()
        seen.append((scene.phases(), scene.elapsed_s))

    scene.world.run(main)
    assert seen == [(["Running"], 0)]


def test_a_sleeper_wakes_after_everything_else_of_its_instant():
    scene, seen = Scene(sim(pod(), at="1s")), []

    async def main():
        await scene.world.clock.sleep(1000)
        seen.extend(scene.names("Pod"))

    scene.world.run(main)
    assert seen == ["p"]


def test_asyncio_timers_and_threads_keep_to_virtual_time():
    scene = Scene()

    async def main():
        await asyncio.sleep(await asyncio.to_thread(float, "200000.001"))

    scene.world.run(main)
    assert scene.elapsed_s == 200000.001


def test_cleanup_that_sleeps_neither_hangs_nor_moves_the_clock():
    scene = Scene()

    async def main():
        try:
            await scene.world.clock.sleep(9000)
        finally:
            await scene.world.clock.sleep(9000)

    scene.world.run(main, 1000)
    assert scene.elapsed_s == 1


def test_a_failure_of_main_is_raised():
    async def main():
        raise OSError("disk full")

    with pytest.raises(OSError, match="disk full"):
        Scene().world.run(main)


@pytest.mark.parametrize(
    ("text", "duration_ms"),
    [("0", 0), ("90s", 90_000), ("1h30m", 5_400_000), ("1.5d", 129_600_000), ("1us", 1)],
)
def test_durations(text, duration_ms):
    assert parse_duration(text) == duration_ms


@pytest.mark.parametrize("text", ["", "90", "-1s", "1w", "1h 30m", "99999d", "1" * 5000 + "s"])
def test_what_is_not_a_duration(text):
    with pytest.raises(ValueError, match=r"not a duration|the limit"):
        parse_duration(text)
