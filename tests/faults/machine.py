"""One life of one process: its clock, and the steps between which it can be killed or paused."""

import asyncio

from reckon.apart import LONGEST_PAUSE_MS
from reckon.connectors.clock import BATCH_SECONDS, HURRIED_SECONDS
from tests.faults.dice import Fault

LONGEST_JUMP_MS = 200_000
LONGEST_DOZE_MS = 20_000


class Machine:
    """All that a process learns or does goes through here, so that is where it is stopped."""

    def __init__(self, name, run):
        self.name, self.run = name, run
        self.dead = False
        self.stop = asyncio.Event()
        self.task = None
        self._dice, self._clock = run.dice, run.clock
        self._skew_ms = 0
        self._paused_until_ms = self._settled_ms = 0
        self._may_jump(weight=50)  # No two machines need agree.

    def now_ms(self):
        return self._clock.now_ms() + self._skew_ms

    async def sleep(self, duration_ms):
        if duration_ms == LONGEST_PAUSE_MS:
            # Looking at a quiet log four times a second would be most of the cost of a run.
            await self.run.log.growth(self, LONGEST_DOZE_MS)
            duration_ms = self._dice.randint(1, duration_ms)
        await self._clock.sleep(duration_ms)
        await self.awake()

    async def settle(self, hurry=None):
        apart_s = HURRIED_SECONDS if hurry and hurry.is_set() else BATCH_SECONDS
        rest_ms = self._settled_ms + int(1000 * apart_s) - self._clock.now_ms()
        if rest_ms > 0:
            await self._clock.sleep(rest_ms)
        await self._clock.settle()
        await self.awake()
        self._settled_ms = self._clock.now_ms()

    @property
    def paused(self):
        return self._clock.now_ms() < self._paused_until_ms

    async def awake(self):
        """After a pause its tasks go on in any order, so some act before it knows that it lost."""
        while self.paused:
            rest_ms = self._paused_until_ms - self._clock.now_ms()
            await self._clock.sleep(rest_ms + self._dice.randrange(100))
        self.alive()

    def alive(self):
        if self.dead:
            raise asyncio.CancelledError

    def step(self, weight=1):
        """Just before or after something that others can see."""
        self.alive()
        dice = self._dice
        if dice.strikes(Fault.CRASH, weight):
            self.kill()
            raise asyncio.CancelledError
        if not self.stop.is_set() and dice.strikes(Fault.STOP, weight):
            self.run.note(self.name, "is told to stop")
            self.stop.set()
        self._may_jump(weight)

    def _may_jump(self, weight):
        for fault, sign in (Fault.CLOCK_FORWARD, 1), (Fault.CLOCK_BACK, -1):
            if self._dice.strikes(fault, weight):
                self._skew_ms += sign * (LONGEST_JUMP_MS >> self._dice.randrange(8))
                self.run.note(self.name, f"has a clock that is off by {self._skew_ms} ms")

    def may_pause(self, lease_ms, weight):
        if not self.paused and self._dice.strikes(Fault.PAUSE, weight):
            self.pause(self._dice.randint(lease_ms // 2, 3 * lease_ms))

    def pause(self, duration_ms):
        self.run.note(self.name, f"is paused for {duration_ms} ms")
        self._paused_until_ms = self._clock.now_ms() + duration_ms

    def kill(self):
        self.run.note(self.name, "is killed")
        self.dead = True
        self.task.cancel()

    def heal(self):
        self._skew_ms = 0
