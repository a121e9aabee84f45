"""A simulated cluster and its members, set up from manifests, for a scheduler to run against."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Protocol

from msgspec.structs import replace

from reckon.connectors.client import Json
from reckon.connectors.manifests import Document
from reckon.connectors.manifests.duration import DAY_MS
from reckon.connectors.simulated.agenda import Agenda
from reckon.connectors.simulated.annotations import CLUSTER
from reckon.connectors.simulated.api.client import SimulatedClient
from reckon.connectors.simulated.api.names import Names
from reckon.connectors.simulated.api.patches import merged
from reckon.connectors.simulated.api.served import SERVED
from reckon.connectors.simulated.api.server import ApiServer
from reckon.connectors.simulated.clock import VirtualClock
from reckon.connectors.simulated.controllers.autoscaler import Autoscaler
from reckon.connectors.simulated.controllers.claims import ClaimCreation, ClaimRelease
from reckon.connectors.simulated.controllers.deployment import Deployments
from reckon.connectors.simulated.controllers.device_taints import DeviceTaintEviction
from reckon.connectors.simulated.controllers.driver import BindingDriver
from reckon.connectors.simulated.controllers.eviction_requests import EvictionRequests
from reckon.connectors.simulated.controllers.garbage import GarbageCollector
from reckon.connectors.simulated.controllers.group_claims import GroupClaimCreation
from reckon.connectors.simulated.controllers.inventory import Inventory
from reckon.connectors.simulated.controllers.job import Jobs, JobTracking
from reckon.connectors.simulated.controllers.kubelet import Kubelets
from reckon.connectors.simulated.controllers.replica_set import ReplicaSets
from reckon.connectors.simulated.controllers.resource_quota import ResourceQuotas
from reckon.connectors.simulated.controllers.stateful_set import StatefulSets
from reckon.connectors.simulated.controllers.tickets import OwnerlessWorkloads
from reckon.connectors.simulated.controllers.volumes import EphemeralClaims, VolumeBinder
from reckon.connectors.simulated.scenario.entries import sort_documents
from reckon.connectors.simulated.scenario.imports import connect, start_ms
from reckon.connectors.simulated.scenario.members import HUB, by_cluster
from reckon.connectors.simulated.scenario.rehearsal import rehearse
from reckon.connectors.simulated.scenario.steps import Playback, plan
from reckon.events.settings import Settings

DEFAULT_UNTIL_MS = 30 * DAY_MS


class Prologue(Protocol):
    """Fills a world by other means than manifests, which then only add to it."""

    @property
    def start_ms(self) -> int: ...

    @property
    def names(self) -> Names: ...

    def begin(self, server: ApiServer, agenda: Agenda) -> None: ...


class Site:
    """One cluster: its API server, with controllers and kubelets at work."""

    def __init__(
        self, clock: VirtualClock, settings: Settings, names: Names | None = None, member: str = ""
    ) -> None:
        self.server = ApiServer(clock.now_ms, settings, names, member)
        self.client = SimulatedClient(self.server)
        _start_controllers(self.server, clock.agenda)

    def objects(self) -> list[Json]:
        """Everything that the server holds, by kind, namespace and name."""
        return [obj for kind in SERVED for obj in self.server.store.all(kind)]


class World:
    def __init__(
        self,
        documents: Sequence[Document],
        settings: Settings | None = None,
        webhooks: bool = True,
        prologue: Prologue | None = None,
        members: Mapping[str, Prologue] | None = None,
    ) -> None:
        """Raises `InputError` for anything wrong, even in a document that applies much later."""
        self.settings = replace(settings or Settings(), webhooks=webhooks)
        found = sort_documents(documents)
        self.passed_over = dict(sorted(found.passed_over.items()))
        self.not_handled = dict(sorted(found.not_handled.items()))
        members = members or {}
        entries = by_cluster(found.entries, members.keys())
        if prologue:  # The documents may refer to its objects, so they cannot be tried alone.
            self.start_ms = prologue.start_ms
            steps = {name: plan(own) for name, own in entries.items()}
        else:
            self.start_ms = start_ms(documents)
            steps = {name: plan(connect(own)) for name, own in entries.items()}
            for name, own in steps.items():
                rehearse(own, self.start_ms, self.settings, name)

        self.clock = VirtualClock(self.start_ms)
        self.hub = Site(self.clock, self.settings, prologue.names if prologue else None)
        self.members = {
            name: Site(
                self.clock, self.settings, members[name].names if name in members else None, name
            )
            for name in steps
            if name != HUB
        }
        self.client, self._server = self.hub.client, self.hub.server
        if prologue:
            prologue.begin(self._server, self.clock.agenda)
        for name, each in members.items():
            each.begin(self.members[name].server, self.clock.agenda)
        for name, own in steps.items():
            Playback(self.members.get(name, self.hub).server, self.clock.agenda, own)
        self.clock.agenda.work()

    def run(self, main: Callable[[], Awaitable[object]], until_ms: int = DEFAULT_UNTIL_MS) -> None:
        """Run `main` until nothing more can happen, or `until_ms` after the start, and cancel it.

        Raises whatever `main` raises. Another call goes on from where this one stopped.
        """
        self.clock.run(main, self.start_ms + until_ms)

    def objects(self) -> list[Json]:
        """The hub's, and then each member's, which say where they live."""
        return self.hub.objects() + [
            merged(obj, {"metadata": {"annotations": {CLUSTER: name}}})
            for name, member in self.members.items()
            for obj in member.objects()
        ]


def _start_controllers(server: ApiServer, agenda: Agenda) -> None:
    """Each stays alive by listening to the server."""
    inventory = Inventory(server.store)
    GarbageCollector(server, agenda)
    Kubelets(server, agenda, inventory)
    for controller in (
        OwnerlessWorkloads,
        Jobs,
        JobTracking,
        Deployments,
        ReplicaSets,
        StatefulSets,
        ResourceQuotas,
        GroupClaimCreation,
        ClaimCreation,
        ClaimRelease,
        EvictionRequests,
        EphemeralClaims,
        VolumeBinder,
    ):
        controller(server, agenda)
    Autoscaler(server, agenda)
    DeviceTaintEviction(server, agenda, inventory)
    BindingDriver(server, agenda, inventory)
