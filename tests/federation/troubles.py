"""What befalls a simulated federation, and when. `tests.scenario.Run` has these methods."""

import asyncio

from reckon.connectors.cluster_names import DEFAULT_CLUSTER
from reckon.connectors.manifests.duration import parse_duration
from reckon.connectors.simulated.api.served import SERVED
from reckon.federation.simulated import Federation

HUB = DEFAULT_CLUSTER  # Its process is the scheduler too.


class Troubles:
    """Each strikes `at` a time from the start, or else as soon as the run goes on.

    With `when=(cluster, test)`, it strikes right after the first write there that passes the test,
    which is given the `kind`, and the object as `old`, `new` and `latest`.
    """

    def __init__(self, world):
        self.world = world
        self._planned = []
        self._down = set()

    def cut_off(self, cluster, at=None, when=None):
        """Its API server cannot be reached. Its pods run on, and so does its connector."""
        return self._plan(at, when, lambda _: self.site(cluster).client.cut_off())

    def bring_back(self, cluster, at=None, when=None):
        return self._plan(at, when, lambda _: self.site(cluster).client.bring_back())

    def kill(self, cluster, at=None, when=None):
        """A member's connector, or with `HUB` the scheduler. It stays down until `start`."""

        def strike(federation):
            self._down.add(cluster)
            federation.kill(cluster)

        return self._plan(at, when, strike)

    def start(self, cluster, at=None, when=None):
        def strike(federation):
            self._down.remove(cluster)
            federation.start(cluster)

        return self._plan(at, when, strike)

    def site(self, cluster):
        """Its `server`, `client` and `objects()`."""
        return self.world.hub if cluster == HUB else self.world.members[cluster]

    @property
    def troubled(self):
        return bool(self._planned or self._down)

    def live(self, store, settings, until_ms):
        """The scheduler's state, unless it was down throughout."""
        federation = Federation(self.world, store, settings, HUB)

        def main():
            strikes = (self._strike(federation, *each) for each in list(self._planned))
            return asyncio.gather(federation.run(down=frozenset(self._down)), *strikes)

        self.world.run(main, until_ms)
        return getattr(federation, "state", None)

    def _plan(self, at, when, strike):
        self._planned.append((at, when, strike))
        return self

    async def _strike(self, federation, at, when, strike):
        clock, seen = self.world.clock, asyncio.Event()
        if at:
            await clock.sleep(self.world.start_ms + parse_duration(at) - clock.now_ms())
        if when:
            cluster, test = when
            self.site(cluster).server.store.listen(SERVED, lambda w: test(w) and seen.set())
            await seen.wait()
        self._planned.remove((at, when, strike))
        strike(federation)
        federation.listen()
