"""Other controllers that act on the same objects, known by a live Lease or a Deployment.

Neither Volcano nor Kueue can be kept out of a namespace altogether. So a selector by itself ends
few overlaps, and each rival says what else has to be left to it.
"""

import re
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from datetime import datetime
from typing import NamedTuple

from reckon.connectors.client import Client, Json
from reckon.connectors.dialects import pods, volcano
from reckon.connectors.kinds import DEPLOYMENT, LOCAL_QUEUE, NAMESPACE, Kind
from reckon.connectors.versions import best_served
from reckon.doctor.findings import Finding, Verdict, Visit, some
from reckon.events.settings import Settings
from reckon.projections.matching import meets_all

_LEASES = Kind(
    "coordination.k8s.io/v1", "Lease", "leases", True, "metadata.namespace!=kube-node-lease"
)
CLOCK_SKEW_SECONDS = 30


class Rival(NamedTuple):
    name: str
    lease: str  # A pattern for its Lease's name,
    image: str  # and one for the last part of its image's.
    harm: Callable[[Client, Settings], Awaitable[str]]  # Nothing, where it is clear of our scope.
    fix: str
    verdict: Verdict = Verdict.FAIL


class Sighting(NamedTuple):
    rival: Rival
    signs: list[str]

    def __str__(self) -> str:
        return f"{self.rival.name} is running ({some(self.signs)})"


async def _of_volcano_scheduler(_: Client, settings: Settings) -> str:
    if volcano.SCHEDULER in settings.placed_names:
        return f"both would bind the pods of the scheduler `{volcano.SCHEDULER}`"
    everywhere = settings.scope.places and not settings.scope.namespaces
    return "both would admit every PodGroup" if everywhere else ""


async def _of_volcano_controllers(_: Client, settings: Settings) -> str:
    """It runs a Job whichever scheduler that names, and any user may make one at any time."""
    return "both would run Volcano's Jobs and write its Queues" if settings.scope.operates else ""


async def _of_kueue(client: Client, settings: Settings) -> str:
    """It admits from every LocalQueue, even where it has been told to manage no jobs."""
    scope = settings.scope
    if not (scope.admits and scope.namespaces):
        return "both would admit the same Workloads" if scope.admits else ""
    namespaces = (each["metadata"] for each in (await client.list(NAMESPACE)).items)
    ours = {n["name"] for n in namespaces if meets_all(n.get("labels", {}), scope.namespaces)}
    served = await best_served(client, LOCAL_QUEUE)
    queues = (await client.list(served)).items if served else ()
    shared = [_path(each) for each in queues if each["metadata"]["namespace"] in ours]
    return f"both would admit the Workloads of LocalQueue {some(shared)}" if shared else ""


async def _of_kube_scheduler(_: Client, settings: Settings) -> str:
    shared = pods.DEFAULT_SCHEDULER in settings.placed_names
    return f"both would bind the pods of `{pods.DEFAULT_SCHEDULER}`" if shared else ""


async def _of_reckon(_: Client, settings: Settings) -> str:
    return "a second one must share its log, or both will decide"


RIVALS = (
    Rival(
        "Volcano's scheduler",
        "volcano|vc-scheduler",
        "vc-scheduler",
        _of_volcano_scheduler,
        "scale it to zero, or set scope.namespaceSelector and take volcano out of schedulerNames",
    ),
    Rival(
        "Volcano's controller manager",
        "vc-controller-manager",
        "vc-controller-manager",
        _of_volcano_controllers,
        "scale it to zero, or take operate out of scope.duties",
    ),
    Rival(
        "Kueue",
        r".*\.kueue\.x-k8s\.io",
        "kueue",
        _of_kueue,
        "scale it to zero, take admit out of scope.duties, or set scope.namespaceSelector to"
        " namespaces that have no LocalQueue",
    ),
    Rival(
        "kube-scheduler",
        "kube-scheduler",
        "kube-scheduler",
        _of_kube_scheduler,
        "stop it, or take default-scheduler out of Reckon's scheduler names",
    ),
    Rival(
        "a Reckon",
        r"reckon([-.].*)?",
        "reckon(-scheduler)?",
        _of_reckon,
        "nothing, if it is the one that you are checking or uses the same --log",
        Verdict.WARN,
    ),
)


async def live(client: Client) -> list[Sighting]:
    """Whatever the scope."""
    leases = list(filter(_is_live, (await client.list(_LEASES)).items))
    deployments = (await client.list(DEPLOYMENT)).items
    found = []
    for rival in RIVALS:
        signs = [f"Lease {_path(each)}" for each in leases if _holds(rival, each)]
        signs += [f"Deployment {_path(each)}" for each in deployments if _runs(rival, each)]
        found += [Sighting(rival, signs)] if signs else []
    return found


async def examine(visit: Visit) -> AsyncIterator[Finding]:
    sightings = await live(visit.client)
    for each in sightings:
        harm = await each.rival.harm(visit.client, visit.plan.settings)
        if visit.plan.shadow:
            yield Finding(Verdict.OK, f"{each}, which shadow mode does not disturb")
        elif harm:
            yield Finding(each.rival.verdict, f"{each}: {harm}", each.rival.fix)
        else:
            yield Finding(Verdict.OK, f"{each}, and is clear of Reckon's scope")
    if not sightings:
        yield Finding(Verdict.OK, "no Volcano, Kueue or other Reckon is running")


def _is_live(lease: Json) -> bool:
    spec = lease.get("spec", {})
    if not (spec.get("holderIdentity") and spec.get("renewTime")):
        return False
    age_s = time.time() - datetime.fromisoformat(spec["renewTime"]).timestamp()
    return bool(age_s < spec.get("leaseDurationSeconds", 0) + CLOCK_SKEW_SECONDS)


def _holds(rival: Rival, lease: Json) -> bool:
    return re.fullmatch(rival.lease, lease["metadata"]["name"]) is not None


def _runs(rival: Rival, deployment: Json) -> bool:
    spec = deployment["spec"]
    images = (each.get("image", "") for each in spec["template"]["spec"]["containers"])
    named = any(re.fullmatch(rf"(.*/)?({rival.image})([:@][^/]*)?", image) for image in images)
    return named and spec.get("replicas", 1) > 0


def _path(obj: Json) -> str:
    return f"{obj['metadata']['namespace']}/{obj['metadata']['name']}"
