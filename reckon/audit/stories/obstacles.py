"""What stands in a workload's way: the limit that binds, those it waits for, the need to fit."""

from collections.abc import Iterator, Sequence

from reckon.audit.holders import limiting_account
from reckon.audit.pending import shown_name
from reckon.audit.phrases import some
from reckon.audit.queues import figures, in_words, title
from reckon.audit.times import format_time
from reckon.engine.quota.checks import fit_waived, required_checks
from reckon.events.queues import RequireFit
from reckon.events.reasons import LACK_OF_QUOTA, LACK_OF_ROOM, Cause, Reason, amount
from reckon.events.workloads import WorkloadSeen
from reckon.projections.cluster import Cluster
from reckon.projections.holds import Hold
from reckon.projections.quota.accounts import Account, Key
from reckon.projections.quota.queues import ROOT
from reckon.projections.workloads import Workload, workload_key


def binding_limit(cluster: Cluster, workload: Workload, reason: Reason | None) -> Iterator[str]:
    """Its own queue's figures, and those of the one above it whose limit it has run into."""
    if reason and reason.hopeless:
        yield "As the cluster and its queue are, it could never start, so no share is kept for it."
    if reason is None or reason.cause not in LACK_OF_QUOTA or workload.account is None:
        return
    if reason.cause is Cause.OVER_CAP:  # A member's cap is no figure of the queue's.
        return
    account, key = cluster.books.ledger[workload.account], (reason.flavor, reason.subject)
    limiting = limiting_account(cluster, workload, reason)
    if reason.cause is not Cause.OVER_SHARE and limiting is account:
        yield f"The limit is its own queue's: {_use(cluster, account, key)}"
        return
    yield _use(cluster, account, key)
    if reason.cause is not Cause.OVER_SHARE:
        yield f"The limit is above it: {_use(cluster, limiting, key)}"
    elif key in cluster.books.shares.caps.get(account.id, {}):
        yield "The limit is what it deserves by weight, for as long as other queues want the rest."
    else:
        others = (each for each in cluster.books.ledger[ROOT].subtree() if each is not account)
        kept = [f"{e.id.name} {amount(key[1], e.unlent(key))}" for e in others if e.unlent(key)]
        yield f"The limit is the cluster, less unused guarantees: {some(kept) or 'none'}."


def awaited(cluster: Cluster, workload: Workload) -> Iterator[str]:
    hold = workload.hold
    if hold is None or not hold.left:
        return
    names = some(list(dict.fromkeys(_holder(cluster, uid) for uid in hold.left)))
    if hold.decision.reservation:
        by_ms = hold.decision.start_by_ms
        until = f"which is by {format_time(by_ms)}" if by_ms else "and not all say when that is"
        yield f"It waits for {names} to finish, {until}."
    else:
        due_ms, deadline_ms = _due_ms(cluster, hold), hold.deadline_ms
        due = f", which is due by {format_time(due_ms)}" if due_ms else ""
        anew = f" At {format_time(deadline_ms)} it would plan anew." if deadline_ms else ""
        yield f"It waits for {names} to stop{due}.{anew}"
    if nodes := sorted({seat.node for seat in workload.seats.values()}):
        yield f"Its room is held on {some(nodes)}."


def fit_rule(cluster: Cluster, flavors: Sequence[str], waived: str) -> str:
    if waived:
        return f"Admission does not depend on room on nodes: {waived}."
    stated = filter(None, map(cluster.queues.flavors.get, flavors))
    if strict := next((each for each in stated if each.require_fit is RequireFit.ALWAYS), None):
        ground = f"always for flavor {strict.name}"
    elif cluster.now.settings.require_fit is RequireFit.ALWAYS:
        ground = "always"
    else:
        ground = "auto, and there is no sign of an autoscaler or a provisioning check"
    return f"Admission depends on room on nodes: requireFit is {ground}."


def ticket_fit_rule(
    cluster: Cluster, workload: Workload, reason: Reason | None, flavors: Sequence[str]
) -> Iterator[str]:
    """For one that waits. `flavors` are those it would have, where it got as far as choosing."""
    ticket, account = workload.ticket, workload.account
    queue = cluster.queues.quotas.get(account.name) if account else None
    if ticket is None or ticket.refusal or queue is None:
        return
    flavors = flavors or [each.flavor for group in queue.groups for each in group.flavors]
    if ticket.seen.owner is None:
        waived = "it has no owner, and is quota alone"
    elif reason and reason.cause in LACK_OF_ROOM:
        waived = ""
    else:
        waived = fit_waived(cluster, flavors, required_checks(queue, set(flavors)))
    yield fit_rule(cluster, flavors, waived)


def _use(cluster: Cluster, account: Account, key: Key) -> str:
    return f"{title(account.id)} {in_words(account.id.kind, figures(cluster, account, key))}."


def _holder(cluster: Cluster, uid: str) -> str:
    if pod := cluster.pods.get(uid):
        workload = cluster.workloads[workload_key(pod.seen)]
        return f"{workload.namespace}/{shown_name(workload)}"
    seen = cluster.objects.get(uid)
    name = f"{getattr(seen, 'namespace', '')}/{seen.name}" if seen else uid
    return name if isinstance(seen, WorkloadSeen) else f"claim {name}"


def _due_ms(cluster: Cluster, hold: Hold) -> int:
    """When the last grace period ends. 0 until their eviction has been seen."""
    ends = [pod.seen.gone_by_ms for pod in filter(None, map(cluster.pods.get, hold.left))]
    for seen in map(cluster.objects.get, hold.left):
        if isinstance(seen, WorkloadSeen) and seen.owner is None and seen.evicted_ms:
            ends.append(seen.evicted_ms + seen.stop_ms)
    return max(ends, default=0)
