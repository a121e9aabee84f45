"""`reckon install --take-over`: clearing what a stopped Volcano or Kueue leaves in the way.

Evictions are paused first, and all is saved next, so it can be cut short anywhere. No job, pod or
queue is written: `run` adopts those as they stand.
"""

from collections.abc import Collection
from functools import partial

from reckon.connectors import brakes, crds
from reckon.connectors.client import Client
from reckon.connectors.clock import Clock
from reckon.connectors.kinds import BRAKE, CRD, QUEUE
from reckon.connectors.kubernetes import KubernetesClient
from reckon.connectors.webhooks.registrar import find
from reckon.doctor import rivals
from reckon.doctor.findings import some
from reckon.events.incidents import Pause
from reckon.migration import conversion, record
from reckon.migration.changes import Change, Left, Plan, edit, remove, subject_of
from reckon.migration.peers import Peer, Registration, registrations

BRAKE_NAME = "take-over"
_REASON = "Reckon has taken the cluster over. Check what it would evict, then `reckon resume`."


async def plan(client: KubernetesClient, clock: Clock, peers: Collection[Peer]) -> Plan:
    found = await registrations(client, peers)
    obstacles = [
        f"{each}: scale it to zero, and let its Lease run out"
        for each in await rivals.live(client)
        if any(each.rival.name.lower().startswith(peer) for peer in peers)
    ]
    obstacles += [
        f"{subject_of(each.kind, each.obj)} also has {some(each.strangers)}, which another"
        " server answers: move that to a configuration of its own"
        for each in found
        if each.strangers
    ]
    steps: list[Change | Left] = []
    names = [definition["metadata"]["name"] for definition in crds.definitions()]
    if missing := [name for name in names if not await find(client, CRD, "", name)]:
        define = partial(_install, client, clock, queues=False)
        steps.append(Change(", ".join(missing), "created", define))
    # A repeat with nothing left to do must not pause a cluster that has since been resumed.
    if await record.read(client) is None or found:
        pause = partial(brakes.set_brake, client, BRAKE_NAME, Pause.EVICTIONS, _REASON)
        steps.append(Change(f"{BRAKE.name.lower()}/{BRAKE_NAME}", "pauses evictions", pause))
        save = partial(record.save, client, found)
        steps.append(Change(record.SUBJECT, f"saves {len(found)} objects", save))
    steps += (_clearing(client, each) for each in found)
    # Last, since Volcano's webhook would have refused them.
    if absent := [name for name in crds.STANDING_QUEUES if not await find(client, QUEUE, "", name)]:
        create = partial(_install, client, clock, queues=True)
        steps.append(Change(", ".join(f"queue/{name}" for name in absent), "created", create))
    return Plan(steps, obstacles)


def _clearing(client: Client, registration: Registration) -> Change:
    _, kind, obj, _ = registration
    if kind != CRD:
        return Change(subject_of(kind, obj), "removed", partial(remove, client, kind, obj))
    alike = conversion.is_spelt_alike(obj)
    deed = "needs no conversion" if alike else "is to be converted by `reckon run --webhooks`"
    return Change(
        subject_of(kind, obj), deed, partial(edit, client, kind, obj, conversion.to_reckon)
    )


async def _install(client: Client, clock: Clock, *, queues: bool) -> None:
    async for _ in crds.install(client, clock, queues=queues):
        pass
