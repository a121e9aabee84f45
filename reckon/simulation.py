"""The real connector and scheduler, run against the simulated cluster."""

from msgspec.structs import replace

from reckon.connectors.cluster_names import DEFAULT_CLUSTER
from reckon.connectors.simulated.world import DEFAULT_UNTIL_MS, World
from reckon.connectors.ssh_keys import stand_in_keys
from reckon.events.log import Store
from reckon.events.settings import Settings
from reckon.federation.simulated import Federation
from reckon.projections.state import State
from reckon.service import Service


def serving_all(settings: Settings) -> Settings:
    """There is no kube-scheduler here, so its pods are served too."""
    names = tuple(dict.fromkeys((*settings.scheduler_names, "default-scheduler")))
    return replace(settings, scheduler_names=names)


def in_force(world: World, settings: Settings) -> Settings:
    return serving_all(replace(settings, webhooks=world.settings.webhooks))


def simulate(
    world: World,
    store: Store,
    settings: Settings,
    until_ms: int = DEFAULT_UNTIL_MS,
    cluster: str = DEFAULT_CLUSTER,
) -> State:
    settings = in_force(world, settings)
    if world.members:
        federation = Federation(world, store, settings, cluster)
        world.run(federation.run, until_ms)
        return federation.state
    service = Service(world.client, world.clock, store, settings, cluster, new_keys=stand_in_keys)
    world.run(service.run, until_ms)
    return service.scheduler.state
