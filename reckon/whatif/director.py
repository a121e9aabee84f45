"""Playing a script on the simulated cluster, under the real connector and scheduler."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Sequence
from functools import partial

from msgspec.structs import replace

from reckon.connectors import kinds
from reckon.connectors.client import Json
from reckon.connectors.dialects.groups.marks import PLUGINS_LABEL
from reckon.connectors.dialects.groups.names import KINDS as GROUP_KINDS
from reckon.connectors.dialects.volcano import GROUP_NAME
from reckon.connectors.jobs.names import annotations_of
from reckon.connectors.manifests import Document
from reckon.connectors.simulated.agenda import Agenda
from reckon.connectors.simulated.api.server import ApiServer
from reckon.connectors.simulated.api.store import Index, Write
from reckon.connectors.simulated.objects import (
    controller_of,
    dig,
    has_ended,
    holds,
    is_dying,
    name_of,
    namespace_of,
    uid_of,
)
from reckon.connectors.simulated.world import World
from reckon.connectors.skeletons.catalog import creation_order
from reckon.connectors.ssh_keys import stand_in_keys
from reckon.events.batch import FINISHED
from reckon.events.log import Store
from reckon.events.observations import PodSeen
from reckon.events.settings import Settings
from reckon.federation.simulated import Federation
from reckon.service import Service
from reckon.simulation import serving_all
from reckon.whatif.absences import Refusing, absent_at_first, come_and_go
from reckon.whatif.casting import Casting
from reckon.whatif.operators import Operators
from reckon.whatif.props import Props, RecordedNames
from reckon.whatif.script import AUTOMATIC_GROUP, Cue, Script
from reckon.whatif.stage import Stage
from reckon.whatif.troupe import Troupe
from reckon.whatif.verdicts import Verdicts

_WORK = (kinds.POD, kinds.JOB, kinds.VOLCANO_JOB, kinds.WORKLOAD)


def play(
    troupe: Troupe,
    store: Store,
    until_ms: int,
    settings: Settings | None = None,
    documents: Sequence[Document] = (),
) -> Counter[str]:
    """Without `settings`, those of the record. Returns what the API server refused."""
    fork, director = troupe.fork, Director(troupe.main)
    members = {name: Director(script) for name, script in troupe.members.items()}
    webhooks = fork.settings.webhooks or fork.shadow
    if settings:  # Or pods that the record served under another name would wait for ever.
        names = dict.fromkeys((*settings.scheduler_names, *fork.settings.scheduler_names))
        settings = replace(settings, scheduler_names=tuple(names))
    world = World(documents, settings or fork.settings, webhooks, director, members)
    in_force = serving_all(world.settings)
    service: Service | Federation
    if world.members:
        for name, site in world.members.items():
            site.client = Refusing(world, troupe, name)
        service = Federation(world, store, in_force, fork.cluster)
    else:
        service = Service(
            world.client, world.clock, store, in_force, fork.cluster, new_keys=stand_in_keys
        )

    async def reconfigure() -> None:
        for time_ms, recorded in () if settings else troupe.main.settings:
            await world.clock.sleep(time_ms - world.clock.now_ms())
            service.reconfigure(serving_all(replace(recorded, webhooks=webhooks)))

    def main() -> Awaitable[object]:
        if isinstance(service, Service):
            return asyncio.gather(service.run(), reconfigure())
        running = service.run(down=absent_at_first(troupe))
        return asyncio.gather(running, reconfigure(), come_and_go(troupe, world, service))

    world.run(main, until_ms - fork.time_ms)
    return sum((each.stage.refusals for each in members.values()), director.stage.refusals)


class Director:
    """The `Prologue` of a world that goes on from a fork."""

    stage: Stage

    def __init__(self, script: Script) -> None:
        self.start_ms = script.fork.time_ms
        self.names = RecordedNames(script)
        self._script = script
        self._props = Props(script)
        self._once_done: set[str] = set()

    def begin(self, server: ApiServer, agenda: Agenda) -> None:
        script, stage = self._script, Stage(server, agenda)
        self.stage = stage
        self._members = Index(server.store, [kinds.POD], _live_group)
        server.store.listen(_WORK, self._on_work)
        Verdicts(script, stage)
        casting = Casting(script, self._props, stage, Operators(script, stage))
        for seen in sorted(script.standing.values(), key=creation_order):
            if not isinstance(seen, PodSeen) and (body := self._props.manifest(seen)):
                stage.create(body)
        for cue in script.cues:
            stage.at(cue.time_ms, partial(self._take, cue))
        casting.open()

    def _take(self, cue: Cue) -> None:
        before, after = (seen and self._props.manifest(seen) for seen in (cue.before, cue.after))
        if before and after:
            self.stage.update(before, after)
        elif after:
            self.stage.create(after)
        elif cue.before and not cue.after:
            if cue.once_done:
                self._once_done.add(cue.before.uid)
                self._delete_if_done(cue.before.uid)
            else:
                self.stage.delete(cue.before.uid)

    def _on_work(self, write: Write) -> None:
        store, found = self.stage.store, [write.latest]
        if write.kind == kinds.POD and write.old:
            groups = (store.get(*key) for key in _live_group(write.old))
            found = list(filter(None, groups))
        for uid in self._once_done.intersection(map(uid_of, found)):
            self.stage.at(self.stage.now_ms, partial(self._delete_if_done, uid))

    def _delete_if_done(self, uid: str) -> None:
        if (obj := self.stage.store.find(uid)) and self._is_done(obj):
            self._once_done.discard(uid)
            self.stage.delete(uid)

    def _is_done(self, obj: Json) -> bool:
        kind = self.stage.store.kind_of(obj)
        if kind in GROUP_KINDS:
            return not self._members.uids((kind, namespace_of(obj), name_of(obj)))
        if kind == kinds.VOLCANO_JOB:
            return dig(obj, "status", "state", "phase") in FINISHED
        return any(holds(obj, ending) for ending in ("Complete", "Failed", "Finished"))


def _live_group(pod: Json) -> list[tuple[kinds.Kind, str, str]]:
    if has_ended(pod) or is_dying(pod):
        return []
    if name := dig(pod, "spec", "schedulingGroup", "podGroupName"):
        return [(kinds.NATIVE_POD_GROUP, namespace_of(pod), name)]
    if name := dig(pod, "metadata", "labels", PLUGINS_LABEL):
        return [(kinds.PLUGINS_POD_GROUP, namespace_of(pod), name)]
    automatic = AUTOMATIC_GROUP + (controller_of(pod) or pod["metadata"])["uid"]
    return [(kinds.POD_GROUP, namespace_of(pod), annotations_of(pod).get(GROUP_NAME, automatic))]
