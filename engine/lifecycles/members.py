"""The condition `Active` of the hub's members, and the admission checks that list them.

The condition only tells people how things stand: no decision depends on it. A check is passed when
its job is dispatched. Here it rejects what never will be, which would otherwise keep its quota.
"""

from reckon.events.federation import Judged, MemberSeen, StandingReported
from reckon.events.provisioning import CheckAnswered
from reckon.events.queues import CheckSeen, Standing
from reckon.events.steps import Step
from reckon.events.values import Ref
from reckon.events.workloads import LONGEST_NOTE, Answer, WorkloadSeen
from reckon.projections.cluster import Cluster
from reckon.projections.federation.roster import idle_caps

_STAYS = (
    "Its owner cannot be sent to a member cluster. Only a Job, a JobSet or a Kubeflow job can, and"
    " only if it was created with managedBy: kueue.x-k8s.io/multikueue"
)


def step(cluster: Cluster, subject: str) -> Step | None:
    match seen := cluster.objects.get(subject):
        case MemberSeen():
            kind = Judged.IMPLIED_MEMBER if seen.implied else Judged.MEMBER
            standing = _of_member(cluster, cluster.roster.members[seen.name])
        case CheckSeen() if seen.federates:
            kind, standing = Judged.CHECK, _of_check(cluster, seen)
        case WorkloadSeen() if seen.checks:
            return _reject(cluster, seen)
        case _:
            return None
    standing = Standing(standing.active, standing.reason, standing.message[:LONGEST_NOTE])
    if standing == seen.standing:
        return None
    return StandingReported(cluster.name, subject, kind, Ref(seen.uid, "", seen.name), standing)


def _reject(cluster: Cluster, seen: WorkloadSeen) -> Step | None:
    holds = seen.admission and seen.evicted_ms is None and seen.active and not seen.finished
    if not (holds and seen.owner) or seen.deleting or seen.owner.uid in cluster.errands.by_uid:
        return None
    for state in seen.checks:
        check = cluster.queues.checks.get(state.name)
        if check and check.federates and state.answer is Answer.PENDING:
            ticket = Ref(seen.uid, seen.namespace, seen.name)
            about = cluster.name, seen.uid, ticket, seen.reserved_ms, state.name, state.retries
            return CheckAnswered(*about, Answer.REJECTED, _STAYS)
    return None


def _of_member(hub: Cluster, member: MemberSeen) -> Standing:
    federation, name = hub.federation, member.name
    if member.fenced:
        return Standing(False, "Fenced", "An operator has said that nothing runs there")
    if member.problem:
        return Standing(False, "Misconfigured", member.problem)
    if hub is not federation.hub or name not in federation.members:
        return Standing(False, "NotJoined", f"No connector has joined with --cluster {name}")
    if name in federation.silent:
        return Standing(False, "Silent", "Its connector is not heard from, so its work is frozen")
    if member.drain or member.evict:
        return Standing(True, "Draining", "Connected, and takes no new work")
    idle = idle_caps(member, hub.queues)
    return Standing(True, "Active", f"Connected. {idle}" if idle else "Connected")


def _of_check(hub: Cluster, check: CheckSeen) -> Standing:
    """With Kueue's reasons."""
    listed, members = hub.roster.lists.get(check.config), hub.roster.members
    if not check.config:
        return Standing(False, "BadConfig", "Its parameters must name a MultiKueueConfig")
    if listed is None:
        message = f"MultiKueueConfig {check.config} does not exist, or cannot be read"
        return Standing(False, "BadConfig", message)
    missing = [name for name in listed.members if name not in members]
    known = (members[name] for name in listed.members if name in members)
    inactive = [each.name for each in known if not _of_member(hub, each).active]
    if not (missing or inactive):
        return Standing(True, "Active", "The admission check is active")
    parts = ("Missing", missing), ("Inactive", inactive)
    message = ". ".join(f"{word} clusters: {', '.join(names)}" for word, names in parts if names)
    usable = len(missing) + len(inactive) < len(listed.members)
    return Standing(usable, "SomeActiveClusters" if usable else "NoUsableClusters", message)
