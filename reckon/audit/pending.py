"""Each queue's waiting workloads, in the order of their turns, and what each of them waits for."""

import heapq
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import takewhile
from typing import NamedTuple

from reckon.audit.stories.tickets import backoff_wording, checks_wording
from reckon.engine.diagnosis import Diagnoses
from reckon.engine.memo import ClusterMemo
from reckon.engine.quota.tariff import Tariff
from reckon.engine.trial import Trial
from reckon.events.reasons import Cause, Reason, describe
from reckon.projections import brakes
from reckon.projections.agenda import ASIDE, Rank
from reckon.projections.cluster import Cluster
from reckon.projections.quota.accounts import AccountId
from reckon.projections.quota.consumption import entry_penalty, weighed
from reckon.projections.standing import queue_of
from reckon.projections.survey import rank
from reckon.projections.workloads import Workload


class Place(NamedTuple):
    workload: Workload
    queue: AccountId | None
    position: int | None  # None for a ticket that has its quota, or cannot ask for it.
    reason: Reason | None
    behind: Workload | None = None  # The one that holds up its strict queue.


def served(cluster: Cluster) -> list[Workload]:
    return [each for each in cluster.workloads.values() if is_served(cluster, each)]


def is_served(cluster: Cluster, workload: Workload) -> bool:
    if not cluster.scope.has_namespace(workload.namespace):
        return False
    names, pods = cluster.now.settings.placed_names, workload.members.values()
    return bool(workload.group or workload.ticket) or any(p.seen.scheduler in names for p in pods)


def waits(workload: Workload) -> bool:
    if ticket := workload.ticket:
        if ticket.origin and ticket.admission is None:  # It stands in the hub's line.
            return False
        checking = ticket.admission is not None and not (ticket.admitted or ticket.leaving)
        return ticket.waiting or checking or bool(workload.pending)
    return bool(workload.pending or (workload.reason and not workload.completed))


def shown_name(workload: Workload) -> str:
    """An automatic group that was never needed has a name that nobody would know."""
    if workload.group is None and workload.owner_known and workload.members:
        pod = next(iter(workload.members.values())).seen
        return pod.controller.name if pod.controller else pod.name
    return workload.name


def reason_wording(reason: Reason, workload: Workload | None) -> str:
    """A shadow's preemptor holds nothing, and no more does one whose turn is yet to come."""
    if reason.cause is Cause.PREEMPTING and not (workload and workload.hold):
        return "It would start once others were evicted for it."
    return describe(reason)


def wording(cluster: Cluster, place: Place) -> str:
    ticket = place.workload.ticket
    if ticket and ticket.waiting and (delay := backoff_wording(ticket.seen)):
        return delay
    if place.reason:
        return reason_wording(place.reason, place.workload)
    if ticket and ticket.admission and not ticket.admitted:
        return checks_wording(cluster, ticket)
    return turn_wording(cluster)


def turn_wording(cluster: Cluster) -> str:
    if (brake := cluster.brakes.strongest) and cluster.brakes.all_paused:
        return f"It fits, but {brakes.wording(brake)}."
    return "It fits, and waits for its turn."


def places(
    cluster: Cluster, only: AccountId | None = None, among: Iterable[Workload] | None = None
) -> Iterator[Place]:
    """Queue by queue, and then those that stand in no line. Or those of `only` one line.

    Whoever knows which workloads wait can spare it the search, with `among`.
    """
    waiting = filter(waits, served(cluster)) if among is None else among
    lines: dict[AccountId, list[Rank]] = defaultdict(list)
    for each in sorted(rank(cluster, each) for each in waiting):
        lines[each.lane.account].append(each)
    diagnoses, aside = Diagnoses(cluster), lines.pop(ASIDE.account, [])
    for id in sorted(lines, key=lambda id: (id.name, id.kind)):
        if only in (None, id):
            yield from _line(cluster, diagnoses, id, lines[id])
    for workload in (cluster.workloads[each.key] for each in aside if only is None):
        yield Place(workload, workload.account, None, diagnoses.of(workload).reason)


def ahead_of(cluster: Cluster, workload: Workload) -> list[Workload]:
    """Those before it in its own line, the first first."""
    line = rank(cluster, workload).lane.account
    ranks = (rank(cluster, each) for each in served(cluster) if waits(each) or each is workload)
    ordered = sorted(each for each in ranks if each.lane.account == line != ASIDE.account)
    if ordered and ordered[0].lane.local:
        ordered = _by_usage(cluster, ordered)
    before = takewhile(lambda each: each.key != workload.key, ordered)
    return [cluster.workloads[each.key] for each in before]


def behind(cluster: Cluster, head: Workload | None) -> Reason | None:
    """What those are told whom `head` holds up."""
    return Reason(Cause.BEHIND, queue=rank(cluster, head).lane.account.name) if head else None


def _line(
    cluster: Cluster, diagnoses: Diagnoses, id: AccountId, ranks: list[Rank]
) -> Iterator[Place]:
    queue = queue_of(cluster, id)
    head: Workload | None = None
    told: Reason | None = None
    for position, each in enumerate(_by_usage(cluster, ranks) if ranks[0].lane.local else ranks, 1):
        workload = cluster.workloads[each.key]
        reason, blocked = diagnoses.of(workload, told)
        yield Place(workload, id, position, reason, head if reason == told else None)
        if blocked and queue and queue.strict and workload.account and head is None:
            head, told = workload, behind(cluster, workload)


def _by_usage(cluster: Cluster, ranks: list[Rank]) -> list[Rank]:
    """The local queue that has used least goes next, and each admission counts as use at once."""
    lanes: dict[AccountId, deque[Rank]] = defaultdict(deque)
    for each in ranks:
        lanes[each.lane.local_account].append(each)
    ordered: list[Rank] = []
    penalties: dict[object, int] = {}
    with Trial(cluster, ClusterMemo()) as trial:

        def entry(id: AccountId) -> tuple[bool, Fraction, Rank]:
            local = cluster.queues.local(id)
            weight = local.weight_milli if local else 1_000
            return not weight, Fraction(trial.past_use(id), weight or 1), lanes[id].popleft()

        heads = sorted(map(entry, lanes))
        while heads:
            ordered.append(first := heapq.heappop(heads)[-1])
            id, workload = first.lane.local_account, cluster.workloads[first.key]
            assert workload.ticket is not None
            if (asked := (id, workload.ticket.asks)) not in penalties:
                penalties[asked] = _penalty(trial, workload)
            trial.penalties[id] += penalties[asked]
            if lanes[id]:
                heapq.heappush(heads, entry(id))
    return ordered


def _penalty(trial: Trial, workload: Workload) -> int:
    cluster, paid = trial.cluster, set[str]()
    ticket, account, usage = workload.ticket, workload.account, cluster.now.settings.quotas.usage
    queue = cluster.queues.quotas.get(account.name) if account else None
    if not (ticket and queue and usage):
        return 0
    covered = [name for group in queue.groups for name in group.resources]
    tariff, amounts = Tariff(cluster, workload.namespace, covered), Counter[str]()
    for ask in ticket.asks:
        amounts.update({name: ask.count * n for name, n in tariff.for_requests(ask).items()})
        amounts.update(tariff.estimate_claims(trial.stock, ask, ask.count, paid))
    return weighed(usage, entry_penalty(usage, amounts))
