"""A cluster's story: whether it takes work, what it has, and what would change that."""

from collections.abc import Iterator

from reckon.audit.clusters import ClusterFacts, Condition, Role, cluster_facts, stated
from reckon.audit.names import Name, name_of
from reckon.audit.phrases import counted, some
from reckon.audit.privacy import Veil
from reckon.projections.federation.roster import idle_caps
from reckon.projections.federation.whole import Federation

_ROLES = {
    Role.HUB: "It is the hub",
    Role.MEMBER: "It is a member",
    Role.ALONE: "It is in no federation",
}
_CONDITIONS = {
    Condition.FENCED: "is fenced: an operator has said that nothing runs there, so the hub's jobs"
    " move at once. It takes none until `reckon cluster unfence {name}`",
    Condition.NOT_JOINED: "has never been heard from. It takes work once"
    " `reckon connect --cluster {name}` runs",
    Condition.SILENT: "is frozen: it gets no new work, its quota stays charged, and nothing in it"
    " is evicted",
    Condition.LISTING: "is being listed, so nothing can be decided for it",
    Condition.LEAVING: "is leaving: it takes no new work, and goes once the hub's jobs end",
    Condition.MISCONFIGURED: "takes no new work, because its object in the hub cannot be read",
    Condition.DRAINING: "is being drained: it takes no new work",
    Condition.PAUSED: "has its scheduling paused",
    Condition.ACTIVE: "is active",
}


def cluster_story(
    federation: Federation, name: str, veil: Veil
) -> tuple[ClusterFacts, list[str], list[Name]]:
    """With the hub's jobs there that the asker may see."""
    facts, hub = cluster_facts(federation, name), federation.hub
    cluster = federation.clusters.get(name)
    guests = cluster.guests.by_origin if cluster else {}
    errands = filter(None, map(hub.errands.by_uid.get, guests)) if hub else ()
    jobs = sorted(name_of(e.seen) for e in errands if e.away and not veil.hides(e.seen.namespace))
    lines = [f"{_ROLES[facts.role]}, and {_CONDITIONS[facts.state].format(name=name)}."]
    lines += _details(federation, facts)
    if jobs:
        lines.append(f"Of the hub's jobs it has {some([each.qualified for each in jobs])}.")
    if facts.state is Condition.SILENT and facts.dispatched:
        lines.append(
            f"They stay until it is heard again, or `reckon cluster fence {name}`, unless they"
            " have a move-after."
        )
    return facts, lines, jobs


def _details(federation: Federation, facts: ClusterFacts) -> Iterator[str]:
    member = stated(federation, facts.name)
    if facts.silent_since:
        yield f"It has been silent since {facts.silent_since}. Its figures are the last heard."
    if member and member.problem:
        yield member.problem
    if member and member.evict:
        yield "What the hub has sent there is stopped, and moves."
    if facts.role is Role.HUB and federation.hub:
        names = sorted({*federation.members, *federation.hub.roster.members} - {facts.name})
        states = (f"{name} ({cluster_facts(federation, name).state})" for name in names)
        yield f"Its members: {', '.join(states)}."
    if facts.nodes:
        use = [
            f"{facts.requested.get(name, 0)} of {whole} {name}"
            for name, whole in facts.allocatable.items()
            if name != "pods"
        ]
        use += [f"{facts.allocated_devices} of {facts.devices} devices"] if facts.devices else []
        yield f"It has {counted(facts.nodes, 'node')}. In use: {', '.join(use) or 'nothing'}."
    if member:
        yield f"Its cost is {member.cost}."
    if member and federation.hub and (idle := idle_caps(member, federation.hub.queues)):
        yield f"{idle}."
