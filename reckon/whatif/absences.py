"""What members did to a replay from outside: they fell silent, came back, and turned jobs down."""

from reckon.connectors.client import FORBIDDEN, ApiError, Json
from reckon.connectors.dispatch.routing import is_copy
from reckon.connectors.kinds import Kind
from reckon.connectors.simulated.api.client import SimulatedClient
from reckon.connectors.simulated.objects import name_of
from reckon.connectors.simulated.world import World
from reckon.federation.simulated import Federation
from reckon.whatif.troupe import Troupe


class Refusing(SimulatedClient):
    """The log has no Secrets, so a member that lacked one is played as refusing the copy."""

    def __init__(self, world: World, troupe: Troupe, member: str) -> None:
        super().__init__(world.members[member].server)
        self._clock, self._refusals, self._member = world.clock, troupe.refusals, member

    async def create(self, kind: Kind, namespace: str, body: Json) -> Json:
        if is_copy(body):
            until_ms = self._refusals.get((self._member, namespace, name_of(body)), 0)
            if until_ms is None or self._clock.now_ms() < until_ms:
                raise ApiError(FORBIDDEN, "it turned this job down in the record")
        return await super().create(kind, namespace, body)


def absent_at_first(troupe: Troupe) -> frozenset[str]:
    start_ms = troupe.fork.time_ms
    at_first = {
        n: [there for ms, there in own if ms <= start_ms] for n, own in troupe.presence.items()
    }
    return frozenset(name for name, states in at_first.items() if states and not states[-1])


async def come_and_go(troupe: Troupe, world: World, federation: Federation) -> None:
    """A member's pods run on while its connector is away, and are reported when it is back."""
    absent = set(absent_at_first(troupe))
    turns = [(ms, name, there) for name, own in troupe.presence.items() for ms, there in own]
    for time_ms, name, there in sorted(turns, key=lambda each: each[0]):
        if time_ms > troupe.fork.time_ms and there == (name in absent):
            await world.clock.sleep(time_ms - world.clock.now_ms())
            absent ^= {name}
            (federation.start if there else federation.kill)(name)
            federation.listen()
