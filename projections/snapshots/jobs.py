"""How far managed jobs, parties of pods and admitted tickets have come."""

from collections import Counter
from collections.abc import Iterator

from reckon.events.jobs import JobRef
from reckon.events.observations import PodSeen
from reckon.events.pod_jobs import QueuedPart, ReplicatedSeen
from reckon.events.values import Resources, Value
from reckon.projections.cluster import Cluster
from reckon.projections.lifecycles.pod_jobs import Party, Standing
from reckon.projections.snapshots.values import Kept, in_order, kept_amounts


class JobKept(Value, frozen=True):
    uid: str
    keys: tuple[str, ...]
    had_pods: bool
    moved_ms: int
    held: str


class OrphanKept(Value, frozen=True):
    ticket: str
    job: JobRef


class MemberKept(Value, frozen=True):
    uid: str
    standing: str


class RolesKept(Value, frozen=True):
    standing: str
    roles: tuple[str, ...]


class PartyKept(Value, frozen=True):
    namespace: str
    name: str
    parent: str = ""
    index: int = 0
    part: QueuedPart | None = None
    members: tuple[MemberKept, ...] = ()
    roles: tuple[RolesKept, ...] = ()
    strangers: tuple[str, ...] = ()
    doomed: tuple[PodSeen, ...] = ()
    held: str = ""
    rests_until_ms: int = 0
    own: str = ""
    dropped: str = ""
    owners: tuple[str, ...] = ()
    departed: Resources = Resources()
    final: bool = False
    awaiting: bool = False


class TicketLivesKept(Value, frozen=True):
    starting: tuple[str, ...] = ()
    ready_by_ms: Resources = Resources()


VALUES = JobKept, OrphanKept, PartyKept, TicketLivesKept


def keep(cluster: Cluster) -> Iterator[Value]:
    for uid, job in cluster.jobs.by_uid.items():
        yield JobKept(uid, tuple(job.keys), job.had_pods, job.moved_ms, job.held)
    yield from (OrphanKept(*each) for each in sorted(cluster.jobs.orphans.items()))
    yield from map(_kept_party, cluster.pod_jobs.parties.values())
    lives = cluster.ticket_lives
    yield TicketLivesKept(tuple(sorted(lives.starting)), kept_amounts(lives.ready_by_ms))


def restore(cluster: Cluster, kept: Kept) -> None:
    jobs, lives = cluster.jobs, kept.one(TicketLivesKept)
    jobs.by_key = {}
    for each in kept.all(JobKept):
        job = jobs.by_uid[each.uid]
        job.keys = dict.fromkeys(each.keys)
        job.had_pods, job.moved_ms, job.held = each.had_pods, each.moved_ms, each.held
        jobs.by_key |= dict.fromkeys(each.keys, job)
    jobs.orphans = {each.ticket: each.job for each in kept.all(OrphanKept)}
    parties = (_party(cluster, each) for each in kept.all(PartyKept))
    cluster.pod_jobs.parties = {party.key: party for party in parties}
    cluster.ticket_lives.starting = set(lives.starting)
    cluster.ticket_lives.ready_by_ms = dict(lives.ready_by_ms)


def _kept_party(party: Party) -> PartyKept:
    return PartyKept(
        namespace=party.namespace,
        name=party.name,
        parent=party.parent.uid if party.parent else "",
        index=party.index,
        part=party.part,
        members=tuple(MemberKept(uid, each.name) for uid, (_, each) in party.members.items()),
        roles=tuple(RolesKept(each.name, tuple(of)) for each, of in party.roles.items() if of),
        strangers=tuple(party.strangers),
        doomed=tuple(party.doomed.values()),
        held=party.held,
        rests_until_ms=party.rests_until_ms,
        own=party.own,
        dropped=party.dropped,
        owners=tuple(sorted(party.owners)),
        departed=kept_amounts(party.departed),
        final=party.final,
        awaiting=party.awaiting,
    )


def _party(cluster: Cluster, kept: PartyKept) -> Party:
    party, parent = Party(kept.namespace, kept.name), cluster.objects.get(kept.parent)
    for member in kept.members:
        pod = cluster.pods[member.uid].seen
        assert pod.queued is not None
        party.enter(pod, pod.queued, Standing[member.standing])
    for each in kept.roles:
        standing = Standing[each.standing]
        party.roles[standing] = in_order(party.roles[standing], each.roles)
    party.parent = parent if isinstance(parent, ReplicatedSeen) else None
    party.index = kept.index
    party.part = kept.part
    party.strangers = in_order(party.strangers, kept.strangers)
    party.doomed = {pod.uid: pod for pod in kept.doomed}
    party.held = kept.held
    party.rests_until_ms = kept.rests_until_ms
    party.own = kept.own
    party.dropped = kept.dropped
    party.owners = set(kept.owners)
    party.departed = Counter(kept.departed)
    party.final = kept.final
    party.awaiting = kept.awaiting
    return party
