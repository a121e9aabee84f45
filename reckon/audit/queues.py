"""Queues of both kinds as one forest, each with its use against its limits."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from reckon.audit.pending import served, waits
from reckon.events.decisions import QueueKind
from reckon.events.reasons import amount
from reckon.events.settings import Division
from reckon.events.values import LARGEST
from reckon.projections.cluster import Cluster
from reckon.projections.quota.accounts import Account, AccountId, Key, Use
from reckon.projections.quota.ledger import kept_below
from reckon.projections.quota.queues import ROOT
from reckon.projections.standing import queue_of
from reckon.projections.workloads import Workload

KIND_NAMES = {
    QueueKind.SHARE: "Queue",
    QueueKind.QUOTA: "ClusterQueue",
    QueueKind.COHORT: "Cohort",
    QueueKind.LOCAL: "LocalQueue",
}
_PAST = {"uses": "used", "holds": "held", "deserves": "deserved", "has": "had"}
_PAST |= {"lends": "lent", "may": "could"}
_VERB = re.compile("|".join(_PAST))


class Figures(msgspec.Struct, rename="camel"):
    """Of one flavor and resource, with all queues below. None where there is no such limit."""

    flavor: str
    resource: str
    used: str  # With what is promised to admitted groups, or to tickets until their checks pass.
    held: str  # For those that wait for others to leave.
    quota: str | None = None  # Nominal, or deserved.
    guaranteed: str | None = None  # Never lent.
    cap: str | None = None
    borrowed: str | None = None


class QueueFacts(msgspec.Struct, rename="camel"):
    name: str
    kind: str
    parent: str
    depth: int
    state: str
    message: str
    strict: bool
    share: int | None  # In thousandths: of what it deserves, or its weighted share of a cohort.
    workloads: int
    running: int
    pending: int
    resources: list[Figures]


class Counted(NamedTuple):
    """Where a workload counts, and as what."""

    account: AccountId | None
    local: AccountId | None
    running: bool
    pending: bool


def counted(workload: Workload) -> Counted:
    """A federated job is in two clusters, and counts in the hub until a member has admitted it."""
    ticket = workload.ticket
    if ticket and (ticket.errand.away if ticket.errand else ticket.origin and not ticket.admission):
        return Counted(None, None, False, False)
    running = ticket.admitted if ticket else workload.active > 0
    return Counted(workload.account, ticket.local if ticket else None, running, waits(workload))


def forest(
    cluster: Cluster, alike: Counter[Counted] | None = None
) -> Iterator[tuple[AccountId, QueueFacts]]:
    """Parents come before their children. A local queue hangs under its quota queue."""
    if alike is None:
        alike = Counter(counted(each) for pooled in cluster.pool for each in served(pooled))
    counts = _counts(cluster, alike)
    children = defaultdict[AccountId | None, list[AccountId]](list)
    for id in sorted(cluster.books.ledger.accounts):
        children[_parent(cluster, id)].append(id)

    def branch(id: AccountId, parent: str, depth: int) -> list[tuple[AccountId, QueueFacts]]:
        below = [each for child in children[id] for each in branch(child, id.name, depth + 1)]
        implicit = id.kind is QueueKind.SHARE and not cluster.queues.shares.get(id.name)
        if implicit and not below and not counts[id]["workloads"]:
            return []
        return [(id, _facts(cluster, id, parent, depth, counts[id])), *below]

    for root in children[None]:
        yield from branch(root, "", 0)


def figures(cluster: Cluster, account: Account, key: Key) -> Figures:
    taken, promised, held = (account.charged[use][key] for use in Use)
    quota, guaranteed, cap, borrowed = account.quota.get(key), None, None, None
    if account.id.kind is QueueKind.SHARE:
        if queue := cluster.queues.share(account.id.name):
            guaranteed, cap = queue.guarantee.get(key[1]), queue.capability.get(key[1])
        stated = cluster.now.settings.shares.division is Division.AS_STATED
        if account.parent and (quota is not None or stated):
            borrowed = max(0, taken - (quota or 0))
    elif account.id.kind is not QueueKind.LOCAL:
        unlent = kept_below(account)[key]  # The ledger leaves it out of a cohort's figures.
        borrowed = max(0, account.used[key] - held - (quota or 0)) if account.parent else None
        quota, guaranteed = (quota or 0) + unlent, account.kept.get(key)
        cap = account.cap[key] + unlent if key in account.cap else None
    limits = (
        None if n is None else amount(key[1], min(n, LARGEST))
        for n in (quota, guaranteed, cap, borrowed)
    )
    return Figures(*key, amount(key[1], taken + promised), amount(key[1], held), *limits)


def in_words(kind: QueueKind, found: Figures, *, past: bool = False) -> str:
    """Continues "Queue x ..."."""
    flavor = f" of flavor {found.flavor}" if found.flavor else ""
    owns = "deserves" if kind is QueueKind.SHARE else "has a quota of"
    parts = [f"uses {found.used} {found.resource}{flavor}"]
    parts += [f"holds {found.held} for those that wait"] if found.held != "0" else []
    parts += [f"{owns} {found.quota}"] if found.quota else []
    parts += [f"has borrowed {found.borrowed}"] if found.borrowed not in (None, "0") else []
    parts += [f"never lends {found.guaranteed}"] if found.guaranteed not in (None, "0") else []
    parts += [f"may use at most {found.cap}"] if found.cap else []
    if past:
        parts = [_VERB.sub(lambda verb: _PAST[verb[0]], each, count=1) for each in parts]
    return " and ".join(filter(None, (", ".join(parts[:-1]), parts[-1])))


def title(id: AccountId) -> str:
    return f"{KIND_NAMES[id.kind]} {id.name}"


def _parent(cluster: Cluster, id: AccountId) -> AccountId | None:
    ledger = cluster.books.ledger
    if id.kind is QueueKind.LOCAL and (local := cluster.queues.local(id)):
        target = AccountId(QueueKind.QUOTA, local.queue)
        return target if target in ledger.accounts else None
    parent = ledger[id].parent
    return parent.id if parent else None


def _counts(cluster: Cluster, alike: Counter[Counted]) -> dict[AccountId, Counter[str]]:
    counts: dict[AccountId, Counter[str]] = defaultdict(Counter)
    for (account, local, running, pending), n in alike.items():
        above = [each.id for each in cluster.books.ledger[account].path()] if account else []
        for id in (*above, *([local] if local else [])):
            counts[id].update(workloads=n, running=n * running, pending=n * pending)
    return counts


def _facts(
    cluster: Cluster, id: AccountId, parent: str, depth: int, counts: Counter[str]
) -> QueueFacts:
    account, status = cluster.books.ledger[id], cluster.bulletins.status(id)
    state, message = "Closed" if status.closed else status.problem or "Open", status.message
    if id.kind is QueueKind.LOCAL and cluster.queues.local(id) is None:
        state, message = "NotFound", f"{title(id)} does not exist."
    queue = queue_of(cluster, id) if id.kind in (QueueKind.SHARE, QueueKind.QUOTA) else None
    return QueueFacts(
        name=id.name,
        kind=KIND_NAMES[id.kind],
        parent=parent,
        depth=depth,
        state=state,
        message=message,
        strict=bool(queue and queue.strict),
        share=_part_of_deserved(account) if id.kind is QueueKind.SHARE else status.share,
        workloads=counts["workloads"],
        running=counts["running"],
        pending=counts["pending"],
        resources=[figures(cluster, account, key) for key in _keys(cluster, account)],
    )


def _part_of_deserved(account: Account) -> int | None:
    parts = (account.claimed(key) * 1_000 // n for key, n in account.quota.items() if n > 0)
    return max(parts, default=None) if account.id != ROOT else None


def _keys(cluster: Cluster, account: Account) -> list[Key]:
    """Every pod is charged one of `pods`, which is noise unless the queue limits it."""
    used = {key for charged in account.charged for key, n in charged.items() if n}
    if account.id.kind is not QueueKind.SHARE:
        return sorted(used | account.quota.keys())
    queue = cluster.queues.share(account.id.name)
    stated = (*queue.capability, *queue.deserved, *queue.guarantee) if queue else ()
    counted = (used | account.quota.keys()) - {("", "pods")}
    return sorted(counted | {("", resource) for resource in stated})
