"""Pods that do not exist yet, made up from a ticket's pod sets to be tried on nodes."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from reckon.engine.eviction.claim import tree_of
from reckon.events.devices import ClaimSeen, ClaimSource, ClaimSpec
from reckon.events.neighbours import Likeness
from reckon.events.observations import Grouping, Membership, PodSeen
from reckon.events.reasons import Cause, Reason
from reckon.events.topology import TopologyRequest
from reckon.projections.cluster import Cluster
from reckon.projections.confinement import in_flavors, in_queue
from reckon.projections.demand import Candidate, Shape
from reckon.projections.devices import Need, Unready
from reckon.projections.devices.needs import spec_problem
from reckon.projections.tickets import Ask, Ticket, ticket_key
from reckon.projections.topology import bond
from reckon.projections.volumes.needs import VolumeNeed, of_stand_in
from reckon.projections.workloads import Pod


def is_for_others(cluster: Cluster, ticket: Ticket) -> bool:
    """Whether it needs no more from us than quota: another scheduler places all its pods, or
    some that we could not even try."""
    foreign = [ask for ask in ticket.asks if is_foreign(cluster, ask)]
    untried = any(ask.pod_set.unsupported for ask in foreign)
    return (untried or len(foreign) == len(ticket.asks)) and not any(map(_needs_domain, foreign))


def is_foreign(cluster: Cluster, ask: Ask) -> bool:
    names = cluster.now.settings.placed_names
    return not names or ask.pod_set.scheduler not in ("", *names)


def _needs_domain(ask: Ask) -> bool:
    request = ask.pod_set.topology
    return request is not None and (request.required or bool(request.slices))


def refuse_stand_ins(cluster: Cluster, ticket: Ticket) -> Reason | None:
    """Why its pods could not be placed, whatever room there were."""
    for ask in ticket.asks:
        if ask.pod_set.unsupported:
            return Reason(Cause.UNSUPPORTED, " and ".join(ask.pod_set.unsupported))
        if is_foreign(cluster, ask) and _needs_domain(ask):
            return Reason(Cause.UNSUPPORTED, "a required topology for another scheduler's pods")
        if isinstance(need := _named_need(cluster, ticket, ask), Unready):
            return Reason(Cause.CLAIM_NOT_READY, need.text)
        if isinstance(volumes := _volumes(cluster, ticket, ask, ""), Reason):
            return volumes
        for name, spec in ask.templates:
            if problem := spec_problem(spec, cluster.devices.classes):
                return Reason(Cause.CLAIM_NOT_READY, f"Its claim {name} {problem}.")
    return None


def stand_ins(
    cluster: Cluster, ticket: Ticket, ask: Ask, count: int, flavors: Mapping[str, str]
) -> Iterator[Candidate]:
    """As they will be once the job has been started with these flavors."""
    names = sorted(set(flavors.values()))
    chosen = list(filter(None, map(cluster.queues.flavors.get, names)))
    constraints = in_flavors(ask.pod_set.constraints, chosen)
    added = (each for flavor in chosen for each in flavor.tolerations)
    constraints = replace(constraints, tolerations=(*constraints.tolerations, *added))
    if ticket.share:
        lineage = cluster.queues.lineage(ticket.share)
        constraints = in_queue(constraints, lineage, cluster.now.settings.shares)
    seen, topology = ticket.seen, ask.pod_set.topology
    if tree := tree_of(cluster, names):
        topology = replace(topology or TopologyRequest(), tree=tree)
    likeness = ask.pod_set.likeness or Likeness(seen.namespace)
    model = PodSeen(
        uid="",
        namespace=seen.namespace,
        name="",
        created_ms=seen.created_ms,
        scheduler="",
        requests=ask.requests,
        labels=likeness.labels,
        constraints=constraints,
        neighbours=likeness.neighbours,
        membership=Membership(Grouping.TICKET, seen.name, ask.name),
        topology=topology,
    )
    named = _named_need(cluster, ticket, ask)
    key = ticket_key(seen.namespace, seen.name)
    company = cluster.census.company(model, key, constraints)
    workload = cluster.workloads.get(key)  # It is the hub's, if it is tried on a member's nodes.
    assert not isinstance(named, Unready)
    candidate: Candidate | None = None
    for index in range(count):
        pod = replace(model, uid=f"{seen.uid}/{ask.name}-{index}", name=f"{ask.name}-{index}")
        if candidate and not (candidate.need or candidate.volumes):  # Those are each pod's own.
            yield Candidate(Pod(pod), *candidate[1:])
            continue
        need = with_templates(named, ask.templates, pod)
        volumes = _volumes(cluster, ticket, ask, pod.uid)
        assert not isinstance(volumes, Reason)
        devices, stored = need and need.shape, volumes and volumes.shape
        shape = Shape(ask.requests, constraints, devices, company, bond(None, pod), stored)
        candidate = Candidate(Pod(pod), shape, need, volumes)
        candidate = cluster.start_failures.steer(workload, candidate) if workload else candidate
        yield candidate


def pod_set_of(stand_in_name: str) -> str:
    return stand_in_name.rpartition("-")[0]


def _named_need(cluster: Cluster, ticket: Ticket, ask: Ask) -> Need | Unready | None:
    """For the claims that exist already, and for extended resources."""
    named = tuple(each for each in ask.pod_set.claims if each.source is ClaimSource.NAMED)
    return cluster.devices.need("", ticket.seen.namespace, named, ask.requests)


def _volumes(cluster: Cluster, ticket: Ticket, ask: Ask, uid: str) -> VolumeNeed | Reason | None:
    namespace, volumes = ticket.seen.namespace, ask.pod_set.volumes
    return of_stand_in(cluster.storage, namespace, volumes, uid, ticket.seen.uid)


def with_templates(
    named: Need | None, templates: tuple[tuple[str, ClaimSpec], ...], pod: PodSeen
) -> Need | None:
    if not templates:
        return named
    claims: Sequence[ClaimSeen] = [
        ClaimSeen(f"{pod.uid}/{name}", pod.namespace, f"{pod.uid}/{name}", spec, pod.uid)
        for name, spec in templates
    ]
    need = named or Need(pod.namespace, (), (), (), independent=True, generic=True)
    return replace(need, claims=(*need.claims, *claims), shape=(need.shape, templates))
