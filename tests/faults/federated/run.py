"""One federated seed: a hub's replicas and each member's `reckon connect`, under all faults."""

from msgspec.structs import replace

from reckon.connectors import kinds
from reckon.connectors.manifests import Document
from reckon.connectors.simulated.annotations import CLUSTER
from reckon.connectors.simulated.api.client import SimulatedClient
from reckon.connectors.simulated.world import World
from reckon.daemon import Part
from tests.faults.federated.oracle import Onlooker
from tests.faults.federated.outages import Occasion, Outages
from tests.faults.federated.sites import FederatedSite, Hub
from tests.faults.federated.story import story
from tests.faults.run import Run
from tests.faults.story import settings
from tests.scenario import HUB


class FederatedRun(Run):
    WATCHED = Run.WATCHED - {kinds.DEPLOYMENT, kinds.REPLICA_SET} | {
        *(kinds.MEMBER_CLUSTER, kinds.MULTIKUEUE_CONFIG, kinds.ADMISSION_CHECK)
    }

    def __init__(self, seed, favoured=()):
        occasions = [each for each in favoured if isinstance(each, Occasion)]
        super().__init__(seed, [each for each in favoured if each not in occasions])
        hub, *members = self.sites
        self._onlooker = Onlooker(self, hub.store, {each.cluster: each.store for each in members})
        self._outages = Outages(self, hub, members, occasions)

    def _stage(self, rng):
        quoted, in_force = rng.random() < 0.5, settings(rng)
        in_force = replace(in_force, silence_ms=rng.choice([8_000, 8_000, 40_000]))
        bodies = story(rng, quoted)
        world = World([Document.of(body) for body in bodies], in_force)
        sites = [Hub(HUB, world.hub, quoted)]
        for name, member in world.members.items():
            own = [b for b in bodies if b["metadata"].get("annotations", {}).get(CLUSTER) == name]
            sites.append(FederatedSite(name, member, own))
            sites[-1].hub_client = world.hub.client
        if rng.random() < 0.5:  # As with the embedded log, whose locks outlast an API server.
            for site in sites:
                site.lease_client = SimulatedClient(site.server)
        return world, in_force, sites

    def _replicas(self):
        return super()._replicas() + [
            (f"{member.cluster}-{index}", Part.CONNECTOR, member)
            for member in self.sites[1:]
            for index in range(self.dice.choice([1, 1, 1, 2]))
        ]

    def _heal(self):
        super()._heal()
        self._outages.heal()

    def _audit(self):
        moved = sum(len(members) > 1 for members in self._onlooker.homes.values())
        self.dice.fired[Occasion.JOB_MOVED] += moved
        return super()._audit()
