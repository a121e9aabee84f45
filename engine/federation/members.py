"""Which members are open to a job, in what order, and how to say why none will do."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from reckon.events.federation import MemberSeen
from reckon.events.queues import CheckSeen
from reckon.events.reasons import Cause, Obstacle, Reason, describe
from reckon.events.workloads import WorkloadSeen
from reckon.projections.cluster import Cluster
from reckon.projections.federation.errands import Errand
from reckon.projections.federation.roster import labels_of
from reckon.projections.matching import meets_all
from reckon.projections.quota.accounts import AccountId

MOST_TOLD = 8  # Of the different things that are wrong with members.


def federating_check(hub: Cluster, account: AccountId | None, errand: Errand) -> CheckSeen | None:
    queue = hub.queues.quotas.get(account.name) if account and not errand.share_queue else None
    checks = (hub.queues.checks.get(rule.check) for rule in (queue.checks if queue else ()))
    return next((check for check in checks if check and check.federates), None)


def in_order(hub: Cluster, errand: Errand, check: CheckSeen | None) -> list[MemberSeen] | Reason:
    """By the job's preference, then by cost, then as its queue's check lists them, then by name."""
    found = [each for each in hub.roster.members.values() if each.name != hub.name]
    if check:
        if (allowed := hub.roster.lists.get(check.config)) is None:
            text = f"AdmissionCheck {check.name} names no MultiKueueConfig that exists."
            return Reason(Cause.MISCONFIGURED, text)
        found = [each for each in found if each.name in allowed.members]
        found.sort(key=lambda each: (each.cost, allowed.members.index(each.name)))
    if not found or hub is not hub.federation.hub:
        return Reason(Cause.NO_CLUSTER, "It is to run in a member cluster, and there is none.")
    if liked := errand.route.preferred:
        found.sort(key=lambda each: liked.index(each.name) if each.name in liked else len(liked))
    return found


def awaited(hub: Cluster, errand: Errand, order: list[MemberSeen]) -> Reason | None:
    """After a restart, whichever member is listed first must not get every job, or preempt while
    the next has room."""
    for stated in order if hub.federation.starting else ():
        selected = meets_all(labels_of(stated), errand.route.selector)
        shut = stated.fenced or stated.drain or stated.evict
        if stated.name in hub.federation.starting and selected and not shut:
            text = f"It waits a moment for cluster {stated.name}, whose connector is starting."
            return Reason(Cause.NO_CLUSTER, text)
    return None


def closed(hub: Cluster, stated: MemberSeen | None) -> str:
    """Why a member takes no new work, if it does not."""
    if stated is None:
        return "it has left the federation"
    if stated.fenced:
        return "it is fenced"
    if stated.drain or stated.evict:
        return "it is being drained"
    if stated.problem:
        return stated.problem.rstrip(".")
    if (member := hub.federation.members.get(stated.name)) is None:
        return "it has not connected yet"
    if not member.awake:
        return "it is silent" if member.silent else "it is being listed"
    return "its scheduling is paused" if member.brakes.all_paused else ""


def objection(hub: Cluster, stated: MemberSeen, errand: Errand, ticket: WorkloadSeen) -> str:
    """Why a member is not for this job, whatever room it has. What the log cannot tell, such as a
    missing Secret, comes back as a refusal once a copy is tried."""
    if errand.route.selector and not meets_all(labels_of(stated), errand.route.selector):
        return "the cluster selector leaves it out"
    if why := closed(hub, stated):
        return why
    member, refusal = hub.federation.members[stated.name], errand.refusals.get(stated.name)
    if refusal and refusal.retry_ms > hub.now.time_ms:
        return refusal.cause.rstrip(".")
    if member.guests.copies_of(errand.seen.uid):
        return "an earlier copy is still there"
    if ticket.namespace not in member.census.namespaces:
        return f"namespace {ticket.namespace} does not exist"
    if not member.scope.has_namespace(ticket.namespace):
        return f"namespace {ticket.namespace} is outside Reckon's scope"
    if (name := ticket.pod_priority_class) and not member.priorities.named(name):
        default = hub.priorities.named("")  # A job that names no class has this one on its ticket.
        return "" if default and default.name == name else f"PriorityClass {name} does not exist"
    return ""


def unaccounted(errand: Errand) -> Iterator[str]:
    """The members in which it may be running, though it is no guest there and was not written off.
    After a lost log, only the job's own annotation tells of one that is silent."""
    hub, guest = errand.cluster, errand.guest
    for name, member in hub.federation.members.items():
        copies = member.guests.copies_of(errand.seen.uid)
        running = (each for each in copies if each.copy and each.copy.started)
        stale = copies and any(not (guest and guest.is_copy(each)) for each in running)
        if stale and name not in errand.written_off and not _is_fenced(hub, name):
            yield name
    name = errand.route.cluster
    if not errand.tracked and name in hub.roster.members and not _is_fenced(hub, name):
        last = hub.federation.members.get(name)
        if last is None or not last.awake:
            yield name


def no_cluster(objections: Mapping[str, str]) -> Reason:
    alike: dict[str, list[str]] = defaultdict(list)
    for name, text in objections.items():
        alike[text].append(name)
    told = (Obstacle(f"{', '.join(names)}: {text}.", len(names)) for text, names in alike.items())
    obstacles = tuple(told)[:MOST_TOLD]
    return Reason(Cause.NO_CLUSTER, "No member cluster can take it.", obstacles=obstacles)


def gist(reason: Reason) -> str:
    """Without the counts of nodes, which drift all the time and would have to be told again."""
    if reason.cause in (Cause.NO_ROOM, Cause.GAVE_UP):
        causes = ", ".join(sorted(each.text for each in reason.obstacles))
        return f"no room ({causes})" if causes else "no room"
    return describe(reason).rstrip(".")


def _is_fenced(hub: Cluster, name: str) -> bool:
    stated = hub.roster.members.get(name)
    return stated is not None and stated.fenced
