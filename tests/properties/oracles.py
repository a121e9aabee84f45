"""Second opinions on a state, for the trees in `trees`. There a workload's pods are all alike, and
so are all devices, so whether they fit is a matter of counting."""

from collections import Counter, defaultdict

from reckon.engine.invariants import quotas
from reckon.engine.invariants.changes import Changes
from reckon.engine.invariants.stated_quotas import admitted_use, over_stated
from reckon.events.decisions import Held, QueueKind
from reckon.events.queues import Preempt
from reckon.events.workloads import Ground
from reckon.projections.quota.accounts import Use
from tests.properties.trees import DEVICES


def fingerprint(state):
    """All that a trial touches."""
    [cluster] = state.clusters.values()
    nodes, pools = cluster.nodes, cluster.devices.inventory.pools
    accounts = cluster.books.ledger.accounts
    return (
        {node.name: dict(node.used) for node in nodes},
        {node.name: cluster.seating.in_use(node.name, "cpu") for node in nodes},
        {name: column.tolist() for name, column in nodes.free.items()},
        (+nodes.total_free, +cluster.reserved, set(cluster.agenda.touched)),
        {(key, name): dict(by) for key in pools for name, by in pools[key].holdings.items()},
        {id: [_nonzero(n) for n in (each.used, *each.charged)] for id, each in accounts.items()},
        {
            query: [_by_row(each) for each in (tally.staying, tally.terminating, tally.seated)]
            for query, tally in cluster.census.tallies.items()
        },
    )


def _by_row(counts):
    return dict(zip(counts.rows.tolist(), counts.counts.tolist(), strict=True))


def booked(cluster):
    """What the ledger says that each queue has, and holds for those that wait."""
    return _nonzero(
        {
            (id, key, use is Use.HELD): sum(account.charged[each][key] for each in uses)
            for id, account in cluster.books.ledger.accounts.items()
            if id.kind in (QueueKind.SHARE, QueueKind.QUOTA) and not account.children
            for use, uses in ((Use.TAKEN, (Use.TAKEN, Use.PROMISED)), (Use.HELD, (Use.HELD,)))
            for key in {key for charged in account.charged for key in charged}
        }
    )


def recounted(cluster):
    """The same, from the objects."""
    total = Counter()
    for workload in filter(lambda each: each.account, cluster.workloads.values()):
        taken = Counter({("", name): n for name, n in workload.reserved.items()})
        if workload.ticket and workload.ticket.admission:
            taken += admitted_use(workload.ticket.admission)
        for pod in () if workload.ticket else workload.members.values():
            taken.update({("", name): n for name, n in _taken(cluster, pod).items()})
        total.update({(workload.account, key, False): n for key, n in taken.items()})
        for flavor in workload.hold.decision.quota if workload.hold else ():
            for name, amount in flavor.resources.items():
                total[workload.account, (flavor.flavor, name), True] += amount
    return _nonzero(total)


def measured(amounts):
    """Without what devices cost beyond their number, which these trees never limit."""
    return {key: n for key, n in amounts.items() if not key[1][1].endswith(f".{DEVICES}")}


def sparable(cluster, decisions):
    """The victims without which the preemptor would have fitted too.

    It does not judge where others have been promised room or quota, or shares are contested.
    """
    changes = Changes.of(decisions)
    evictions = [each for each in changes.evicted if each.by]
    if not evictions or changes.placed or changes.granted or _has_promises(cluster):
        return None
    [held] = changes.held
    workload, found = cluster.workloads[held.workload], []
    for eviction in evictions:
        if eviction.ground is not Ground.RECLAIM and _must_stay_within_its_own(cluster, workload):
            continue
        for spared, others in _without_one(changes, eviction):
            awaited = tuple(uid for uid in held.awaited if uid not in spared)
            fewer = Held(held.cluster, held.workload, awaited, held.seats, held.quota)
            within_quota = not list(quotas.once_cleared(cluster, others, fewer, workload.account))
            if within_quota and _seats(cluster, workload, held, awaited) >= len(held.seats):
                found.append(eviction.workload)
    return found


def could_run_alone(cluster, workload):
    """Whether it waits, though an empty cluster has the room and the quota for its minimum."""
    if workload.ticket:
        return workload.ticket.waiting and _ticket_could_run(cluster, workload)
    count = max(1, workload.shortfall.pods)
    if len(workload.pending) < count or any(q.guarantee for q in cluster.queues.shares.all()):
        return False
    one = _needs(next(iter(workload.pending.values())).seen)
    lineage = [workload.account, *cluster.queues.ancestry(workload.account)]
    queues = [cluster.queues.share(each.name) for each in lineage]
    most = max(count, workload.minimum.count if workload.group.min_resources else 0)
    allowed = all(one[name] * most <= n for q in queues for name, n in q.capability.items())
    return allowed and not queues[0].strict and _room_for(cluster, one, {}, ()) >= most


def _ticket_could_run(cluster, workload):
    [ask], queue = workload.ticket.asks, cluster.queues.quotas.get(workload.account.name)
    wanted = {"cpu": ask.requests["cpu"] * ask.least, DEVICES: len(ask.templates) * ask.least}
    uses = (Counter({(f.flavor, r): n for r, n in wanted.items()}) for f in queue.groups[0].flavors)
    allowed = any(not list(over_stated(cluster, {workload.account: u}, {}, {})) for u in uses)
    return allowed and not queue.strict and workload.ticket.seen.owner is None


def _without_one(changes, eviction):
    """Ways to spare something of it: the UIDs that then stay, and the evictions that remain."""
    if eviction.whole:
        rest = changes._replace(evicted=[each for each in changes.evicted if each is not eviction])
        yield {ref.uid for ref in (*eviction.pods, eviction.ticket) if ref}, rest
    elif not eviction.ticket:
        yield from (({ref.uid}, changes) for ref in eviction.pods)


def _has_promises(cluster):
    seats = any(each.seats or each.hold or each.reserved for each in cluster.workloads.values())
    guarantees = any(each.guarantee for each in cluster.queues.shares.all())
    return seats or guarantees or cluster.books.shares.caps


def _must_stay_within_its_own(cluster, workload):
    """One that reclaims may not borrow, so it can need victims that room alone does not explain."""
    if workload.ticket is None:
        return cluster.now.settings.shares.reclaim
    queue = cluster.queues.quotas.get(workload.account.name)
    return bool(queue.cohort) and queue.preemption.reclaim is not Preempt.NEVER


def _seats(cluster, workload, held, gone):
    if not held.seats:
        return 0
    one = Counter(held.seats[0].requests) + Counter({DEVICES: len(held.seats[0].claims)})
    flavors = (cluster.queues.flavors.get(each.flavor) for each in held.quota if workload.ticket)
    labels = {key: value for flavor in flavors for key, value in flavor.labels.items()}
    return _room_for(cluster, one, labels, gone)


def _room_for(cluster, one, labels, gone):
    used = defaultdict(Counter)
    for uid, pod in cluster.pods.items():
        if pod.room and uid not in gone:
            used[pod.room.node] += _needs(pod.seen)
    for claim in cluster.devices.claims.values():  # One can outlast its pod by a moment.
        user = cluster.pods.get(claim.owner_uid)
        if claim.allocation and not (user and user.room) and claim.uid not in gone:
            used[claim.allocation.devices[0].pool][DEVICES] += 1
    total = 0
    for node in (each for each in cluster.nodes if labels.items() <= each.seen.labels.items()):
        devices = sum(
            len(p.catalog.offers) for p in cluster.devices.inventory.local_pools(node.name)
        )
        free = Counter(node.seen.allocatable) + Counter({DEVICES: devices}) - used[node.name]
        total += min(free[name] // amount for name, amount in one.items())
    return total


def _needs(pod):
    return Counter(pod.requests) + Counter({DEVICES: len(pod.claims)})


def _taken(cluster, pod):
    if pod.room is None:
        return {}
    claims = (each for each in cluster.devices.claims.values() if each.allocation)
    given = sum(user.uid == pod.seen.uid for each in claims for user in each.reserved_for)
    return pod.seen.requests | {DEVICES: len(pod.placement.claims) if pod.placement else given}


def _nonzero(amounts):
    return {key: amount for key, amount in amounts.items() if amount}
