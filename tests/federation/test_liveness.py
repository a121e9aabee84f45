"""Real daemons with real heartbeats, on the virtual clock: who is judged silent, and when."""

import asyncio
from contextlib import nullcontext

from reckon.audit.verification import verify
from reckon.daemon import Daemon, Part
from reckon.failover.candidacy import FileLocks
from reckon.replay import Replay
from tests.scenario import HUB, node, stage, within


class Daemons:
    def __init__(self):
        members = within("east", node("n")), within("west", node("n"))
        self.run = stage(*members, silence_ms=8_000)
        self._tasks = {}

    def start(self, name):
        run, part = self.run, Part.BOTH if name == HUB else Part.CONNECTOR
        clock, client = run.world.clock, run.site(name).client

        def elect(store, streams):
            return FileLocks(store, clock, streams)

        daemon = Daemon(
            client, clock, lambda: nullcontext(run.store), elect, run.settings, name, part
        )
        self._tasks[name] = asyncio.create_task(daemon.run(asyncio.Event()))

    def kill(self, name):
        self._tasks[name].cancel()

    def play(self, until_s, deeds=None):
        """Each change of the log's verdict, with its second. `deeds` are by theirs."""
        world, deeds = self.run.world, deeds or {}

        async def story():
            for name in HUB, *world.members:
                self.start(name)
            for second, deed in deeds.items():
                await world.clock.sleep(world.start_ms + 1000 * second - world.clock.now_ms())
                deed()

        world.run(story, 1000 * until_s)
        assert verify(self.run.store).problem == ""
        replay, changes = Replay(self.run.store), []
        for recorded in replay.rounds():
            second = (recorded.round.time_ms - world.start_ms) / 1000
            if recorded.round.silent != replay.state.silent:
                changes.append((second, recorded.round.silent))
            replay.fold(recorded)
            self.last_round_s = second
        return changes


def test_heartbeats_leave_an_idle_log_idle():
    daemons = Daemons()

    assert daemons.play(30) == []
    assert daemons.last_round_s < 6
    assert daemons.run.store.pulse("east") > 10


def test_a_connector_that_cannot_reach_its_api_server_is_silent_until_it_can():
    daemons = Daemons()
    east = daemons.run.site("east").client

    (lost, silent), (found, heard) = daemons.play(30, {10: east.cut_off, 25: east.bring_back})

    assert (silent, heard) == (("east",), ())
    assert 16 <= lost <= 18.5
    assert 25 <= found <= 27.5


def test_a_new_scheduler_keeps_the_verdict_and_blames_nobody_for_its_own_absence():
    daemons = Daemons()
    deeds = {
        5: lambda: daemons.kill("east"),
        15: lambda: daemons.kill(HUB),
        30: lambda: daemons.start(HUB),
    }

    [(lost, silent)] = daemons.play(42, deeds)

    assert (silent, lost < 15) == (("east",), True)
