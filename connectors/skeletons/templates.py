"""What pods and pod templates share: where they may run, and what they claim."""

from collections.abc import Iterable

import msgspec

from reckon.connectors.client import Json
from reckon.connectors.dialects import volcano_topology
from reckon.connectors.dialects.kueue import topology as kueue
from reckon.connectors.dialects.spelling import present, term_json, toleration_json
from reckon.connectors.skeletons import neighbours, volumes
from reckon.connectors.skeletons.fields import PREFERRED, REQUIRED, given, quantities
from reckon.events.devices import ClaimSource, PodClaim
from reckon.events.neighbours import Likeness, NeighbourRules
from reckon.events.topology import TopologyRequest
from reckon.events.values import Constraints
from reckon.events.workloads import ContainerRole, ContainerSize, PodSet

IMAGE = "skeleton"
# Stands for a hard constraint that the log only names. Leaving it out would let the pod run.
UNSUPPORTED_GATE = "reckon.dev/unsupported"


def placement(constraints: Constraints, claims: Iterable[PodClaim], rules: NeighbourRules) -> Json:
    required = present(nodeSelectorTerms=list(map(term_json, constraints.affinity)))
    preferred = [
        {"weight": each.weight, "preference": term_json(each.term)}
        for each in constraints.preferences
    ]
    of_nodes = present(**{REQUIRED: required, PREFERRED: preferred})
    return present(
        nodeSelector=dict(constraints.selector),
        affinity=present(nodeAffinity=of_nodes, **neighbours.affinities(rules)),
        topologySpreadConstraints=neighbours.spreads(rules),
        tolerations=list(map(toleration_json, constraints.tolerations)),
        resourceClaims=list(map(claim_source, claims)),
    )


def claim_statuses(claims: Iterable[PodClaim]) -> list[Json]:
    made = (c for c in claims if c.source in (ClaimSource.GENERATED, ClaimSource.UNNEEDED))
    return [present(name=each.name, resourceClaimName=each.claim) for each in made]


def claim_source(claim: PodClaim) -> Json:
    if claim.source is ClaimSource.NAMED:
        return {"name": claim.name, "resourceClaimName": claim.claim}
    return {"name": claim.name, "resourceClaimTemplateName": claim.template}


def gates(names: Iterable[str], unsupported: Iterable[str]) -> list[Json]:
    held = [UNSUPPORTED_GATE] if any(unsupported) else []
    return [{"name": name} for name in dict.fromkeys((*names, *held))]


def topology_notes(request: TopologyRequest | None) -> Json:
    if request is None:
        return {}
    if request.tiered:
        mode, tier = "hard" if request.required else "soft", request.tier
        return given(**{volcano_topology.MODE: mode, volcano_topology.TIER: _text(tier)})
    layers = [{"topology": each.level, "size": each.size} for each in request.slices]
    notes = {
        kueue.REQUIRED if request.required else kueue.PREFERRED: request.level,
        kueue.UNCONSTRAINED: not request.level and "true",
        kueue.SLICE_LAYERS: layers and msgspec.json.encode(layers).decode(),
        kueue.COMPANY: request.company,
    }
    return present(**notes)


def _text(number: int | None) -> str | None:
    return None if number is None else str(number)


def template(pod_set: PodSet, priority_class: str = "") -> Json:
    size = pod_set.size
    containers = [(each.role, _container(n, each)) for n, each in enumerate(size.containers)]
    likeness = pod_set.likeness or Likeness("")
    rules = likeness.neighbours or NeighbourRules()
    if containers:
        containers[-1][1].update(present(ports=neighbours.ports(rules)))
    spec = present(
        schedulerName=pod_set.scheduler,
        priorityClassName=priority_class,
        runtimeClassName=size.runtime_class,
        restartPolicy="Never",
        initContainers=[each for role, each in containers if role is not ContainerRole.MAIN],
        containers=[each for role, each in containers if role is ContainerRole.MAIN],
        resources=present(requests=quantities(size.whole)),
        overhead=quantities(size.overhead),
        volumes=volumes.of_pod(pod_set.volumes),
        schedulingGates=gates((), pod_set.unsupported),
    )
    return {
        "metadata": present(
            labels=dict(likeness.labels), annotations=topology_notes(pod_set.topology)
        ),
        "spec": spec | placement(pod_set.constraints, pod_set.claims, rules),
    }


def _container(index: int, size: ContainerSize) -> Json:
    return present(
        name=f"{size.role}-{index}",
        image=IMAGE,
        restartPolicy=size.role is ContainerRole.SIDECAR and "Always",
        resources=present(requests=quantities(size.requests), limits=quantities(size.limits)),
    )
