"""Other controllers that act on the same objects, known by a live Lease or a Deployment."""

import re
import time
from collections.abc import AsyncIterator
from datetime import datetime
from typing import NamedTuple

from reckon.connectors.client import Json
from reckon.connectors.kinds import DEPLOYMENT, Kind
from reckon.doctor.findings import Finding, Verdict, Visit, some

_LEASES = Kind(
    "coordination.k8s.io/v1", "Lease", "leases", True, "metadata.namespace!=kube-node-lease"
)
CLOCK_SKEW_SECONDS = 30


class Rival(NamedTuple):
    name: str
    lease: str  # A pattern for its Lease's name,
    image: str  # and one for the last part of its image's.
    harm: str
    serves: str = ""  # It is a rival only if Reckon serves this scheduler name too.
    verdict: Verdict = Verdict.FAIL
    fix: str = "scale it to zero before Reckon starts, or try Reckon beside it with --shadow"


RIVALS = (
    Rival(
        "Volcano's scheduler",
        "volcano|vc-scheduler",
        "vc-scheduler",
        "both would bind the pods of the scheduler `volcano`",
        serves="volcano",
    ),
    Rival(
        "Volcano's controller manager",
        "vc-controller-manager",
        "vc-controller-manager",
        "both would run Volcano's Jobs and write its Queues",
    ),
    Rival("Kueue", r".*\.kueue\.x-k8s\.io", "kueue", "both would admit the same Workloads"),
    Rival(
        "kube-scheduler",
        "kube-scheduler",
        "kube-scheduler",
        "both would bind the pods of `default-scheduler`",
        serves="default-scheduler",
        fix="stop it, or take default-scheduler out of Reckon's scheduler names",
    ),
    Rival(
        "a Reckon",
        r"reckon([-.].*)?",
        "reckon(-scheduler)?",
        "a second one must share its log, or both will decide",
        verdict=Verdict.WARN,
        fix="nothing, if it is the one that you are checking or uses the same --log",
    ),
)


async def examine(visit: Visit) -> AsyncIterator[Finding]:
    leases = list(filter(_is_live, (await visit.client.list(_LEASES)).items))
    deployments = (await visit.client.list(DEPLOYMENT)).items
    quiet = True
    for rival in RIVALS:
        signs = [f"Lease {_path(each)}" for each in leases if _holds(rival, each)]
        signs += [f"Deployment {_path(each)}" for each in deployments if _runs(rival, each)]
        if not signs or rival.serves not in ("", *visit.plan.settings.scheduler_names):
            continue
        quiet, text = False, f"{rival.name} is running ({some(signs)})"
        if visit.plan.shadow:
            yield Finding(Verdict.OK, f"{text}, which shadow mode does not disturb")
        else:
            yield Finding(rival.verdict, f"{text}: {rival.harm}", rival.fix)
    if quiet:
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
