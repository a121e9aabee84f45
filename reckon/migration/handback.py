"""`reckon handback`: leaving a cluster as its next scheduler needs it. No bound pod is written.

Our webhooks no longer answer, and the peer's do not yet, so whatever they would be asked about is
done between the removal of the one and the return of the other.
"""

from collections.abc import AsyncIterator, Collection
from functools import partial
from typing import NamedTuple

from reckon.connectors.client import ApiError, Client, Json
from reckon.connectors.clock import Clock
from reckon.connectors.dialects import volcano
from reckon.connectors.dialects.pods import DEFAULT_SCHEDULER
from reckon.connectors.jobs import names
from reckon.connectors.kinds import BRAKE, CONFIG_MAP, CRD, JOB, POD, Kind
from reckon.connectors.kubernetes import KubernetesClient
from reckon.connectors.translator import Translator
from reckon.connectors.webhooks import registrar
from reckon.connectors.webhooks.registrar import find, is_ours
from reckon.connectors.webhooks.registration import MUTATING
from reckon.doctor import rivals
from reckon.doctor.findings import some
from reckon.migration import conversion, held, leftovers, record
from reckon.migration.changes import Change, Left, Plan, edit, remove, subject_of
from reckon.migration.held import Gates
from reckon.migration.peers import Peer, has_foreign_conversion, registrations
from reckon.migration.record import Saved
from reckon.migration.stranded import Stranded
from reckon.migration.take_over import BRAKE_NAME

UPTAKE_MS = 1_000  # Ample for an API server to act on a new registration.
_OF_OTHERS = {"Volcano's scheduler": volcano.SCHEDULER, "kube-scheduler": DEFAULT_SCHEDULER}


class Wishes(NamedTuple):
    scheduler_names: Collection[str]  # Those that Reckon served.
    recreate_pods: bool = False
    release: bool = False


async def plan(raw: KubernetesClient, clock: Clock, wishes: Wishes) -> Plan:
    client, kept, live = Translator(raw), await record.read(raw), await rivals.live(raw)
    saved = kept.saved if kept else []
    signs = await _signs_of_reckon(raw, live)
    obstacles = [f"Reckon is running ({some(signs)}): stop it first"] if signs else []
    gates = Gates.LIFTED if wishes.release else Gates.ABANDONED
    if any(each.peer is Peer.KUEUE for each in saved) or await registrations(raw, [Peer.KUEUE]):
        gates = Gates.FOR_KUEUE
        if wishes.release:
            obstacles.append("--release is for a cluster without Kueue, which would stop the jobs")

    pods = [pod for pod in (await client.list(POD)).items if _is_live(pod)]
    ours = set(wishes.scheduler_names) - {_OF_OTHERS.get(each.rival.name) for each in live}
    unbound = [
        pod
        for pod in pods
        if pod["spec"].get("schedulerName") in ours and not pod["spec"].get("nodeName")
    ]
    stranded = Stranded(client, ours.difference(_OF_OTHERS.values()), gates, wishes.recreate_pods)
    steps: list[Change | Left] = [
        Change(subject_of(kind, obj), "removed", partial(remove, client, kind, obj))
        async for kind, obj in registrar.registered(client)
    ]
    steps += [each async for each in leftovers.notices_and_nodes(client)]
    steps += [each async for each in leftovers.allocations(client, clock, unbound)]
    steps += [each async for each in held.plan(client, pods, gates)]
    steps += [each async for each in stranded.plan(pods)]
    steps += [each async for each in _restorations(client, clock, saved)]
    steps += stranded.deletions
    if brake := await find(client, BRAKE, "", BRAKE_NAME):
        steps.append(
            Change(subject_of(BRAKE, brake), "removed", partial(remove, client, BRAKE, brake))
        )
    if kept:
        steps.append(Change(record.SUBJECT, "removed", partial(_forget, client, kept)))
    return Plan(steps, obstacles)


def _is_live(pod: Json) -> bool:
    ended = pod.get("status", {}).get("phase") in ("Succeeded", "Failed")
    return not (ended or pod["metadata"].get("deletionTimestamp"))


async def _signs_of_reckon(
    client: KubernetesClient, live: Collection[rivals.Sighting]
) -> list[str]:
    signs = [sign for each in live if "Reckon" in each.rival.name for sign in each.signs]
    return signs + (["its webhooks answer"] if await _answers(client) else [])


async def _answers(client: KubernetesClient) -> bool:
    """A run on a local log has no Lease. So offer, as a dry run, a Job that it would refuse."""
    pod = {"restartPolicy": "Never", "containers": [{"name": "main", "image": "none"}]}
    metadata = {"name": "reckon-handback", "labels": {names.QUEUE: "none", names.MAX_RUN: "0"}}
    header = {"apiVersion": JOB.api_version, "kind": JOB.name, "metadata": metadata}
    try:
        await client.rehearse(JOB, "default", header | {"spec": {"template": {"spec": pod}}})
    except ApiError as error:
        return '.reckon.dev" denied the request' in str(error)
    return False


async def _restorations(
    client: Client, clock: Clock, saved: Collection[Saved]
) -> AsyncIterator[Change | Left]:
    for each in saved:
        if await _is_due(client, each):
            restore = partial(_restore, client, clock, each)
            yield Change(subject_of(each.kind, each.manifest), "restored", restore)
    restored = {each.manifest["metadata"]["name"] for each in saved if each.kind == CRD}
    async for definition in registrar.converted_here(client):
        if definition["metadata"]["name"] in restored:
            continue
        if registrar.needs_conversion(definition):
            yield Left(subject_of(CRD, definition), registrar.STILL_CONVERTED)
        else:
            stop = partial(edit, client, CRD, definition, lambda _: registrar.UNCONVERTED)
            yield Change(subject_of(CRD, definition), "is no longer converted", stop)


async def _is_due(client: Client, saved: Saved) -> bool:
    """Not if it is back already, or its owner has made it anew. A deleted CRD stays so."""
    found = await find(client, saved.kind, "", saved.manifest["metadata"]["name"])
    if saved.kind == CRD:
        return found is not None and not has_foreign_conversion(found)
    return found is None or is_ours(found)


async def _restore(client: Client, clock: Clock, saved: Saved) -> None:
    kind, manifest = saved.kind, saved.manifest
    found = await find(client, kind, "", manifest["metadata"]["name"])
    if found and kind == CRD:
        await edit(client, kind, found, partial(conversion.to_kueue, manifest))
    elif found is None and kind != CRD:
        await _create(client, kind, manifest)
    if (saved.peer, kind) == (Peer.KUEUE, MUTATING):
        await clock.sleep(UPTAKE_MS)  # It is to gate the pods that replace those we delete.


async def _create(client: Client, kind: Kind, manifest: Json) -> None:
    """Its fields go back to their managers, or their next server-side apply would conflict."""
    metadata = dict(manifest["metadata"])
    managers = metadata.pop("managedFields", None)
    created = await client.create(kind, "", manifest | {"metadata": metadata})
    if managers:
        patch = {"metadata": {"managedFields": managers}}
        await client.patch(kind, "", created["metadata"]["name"], patch)


async def _forget(client: Client, kept: record.Record) -> None:
    for each in kept.saved:
        if await _is_due(client, each):
            raise ValueError(f"{subject_of(each.kind, each.manifest)} is not back yet")
    await remove(client, CONFIG_MAP, kept.config_map)
