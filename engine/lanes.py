"""Who is up next in each lane: those that are due, merged by rank with the heads of the lines for
which something has changed."""

import heapq
from collections import defaultdict
from collections.abc import Iterator
from copy import copy
from typing import NamedTuple

from reckon.engine.faults import TurnOf
from reckon.engine.prospects import Prospects, Rivals
from reckon.engine.turns.pods import PodTurn
from reckon.events.reasons import Cause, Reason
from reckon.projections.agenda import Lane, Rank
from reckon.projections.cluster import Cluster
from reckon.projections.demand import Demand
from reckon.projections.quota.accounts import AccountId
from reckon.projections.quota.queues import ROOT
from reckon.projections.standing import queue_of
from reckon.projections.survey import touched_ranks


class Line(NamedTuple):
    demand: Demand
    behind: Iterator[Rank]


class Entry(NamedTuple):
    rank: Rank
    line: Line | None = None  # If it is at the head of one.
    turn: PodTurn | None = None  # If it has started, and is back for its surplus pods.


class Changes:
    """What has changed since the last round, by the root of each tree of queues."""

    def __init__(self, cluster: Cluster) -> None:
        self._accounts, agenda = cluster.books.ledger.accounts, cluster.agenda
        stirred = (lane.account for lane in agenda.stirred if _is_strict(cluster, lane))
        self.quota = {self.root(id) for id in (*agenda.quota_freed, *stirred)}
        self.victims = {self.root(id) for id in agenda.ripened}
        holds = (workload.hold for workload in cluster.holding.values())
        self.reservations = any(hold and hold.decision.reservation for hold in holds)
        self.rivals = Rivals(cluster)

    def root(self, id: AccountId) -> AccountId:
        return self._accounts[id].root.id if id in self._accounts else ROOT


class Stream:
    def __init__(self, cluster: Cluster, lane: Lane, touched: list[Rank], changes: Changes) -> None:
        self.lane = lane
        self.strict = _is_strict(cluster, lane)
        self.behind: Reason | None = None  # Set once its head is stuck, if it is strict.
        self._cluster = cluster
        backlog = cluster.agenda.backlog.get(lane)
        self._due = heapq.merge(sorted(touched), backlog) if backlog else iter(sorted(touched))
        self._heap: list[Entry] = []
        self._next_due = next(self._due, None)
        agenda, root = cluster.agenda, changes.root(lane.account)
        self._quota_freed = root in changes.quota
        self._tree_changed = self._quota_freed or agenda.eased or root in changes.victims
        self._reservations = changes.reservations
        self._prospects = Prospects(cluster, lane.account, changes.rivals)
        room_changed = agenda.freed or agenda.reshaped or agenda.unreserved or agenda.regrouped
        self.woken = bool(room_changed or self._quota_freed) or (
            self._tree_changed and (self.strict or self._may_displace())
        )

    def call_lines(self) -> None:
        if self._is_spent():
            return
        for demand, ranks in self._cluster.agenda.lines.get(self.lane, {}).items():
            self.call_next(Line(demand, iter(ranks)))

    def call_next(self, line: Line | None) -> None:
        if line and (following := next(line.behind, None)):
            self.push(Entry(following, line))

    def push(self, entry: Entry) -> None:
        heapq.heappush(self._heap, entry)

    def peek(self) -> Rank | None:
        due, heap, looked_ahead = self._next_due, self._heap, False
        while heap and (due is None or heap[0].rank < due):
            rank, line, _ = heap[0]
            if line is None:
                return rank
            with TurnOf(self._cluster, rank.key):
                if self._worth_a_turn(rank, line.demand):
                    return rank
            heapq.heappop(heap)
            if not looked_ahead and self._is_spent():
                heap.clear()
            looked_ahead = True
        return due

    def pop(self) -> Entry:
        rank = self.peek()
        assert rank is not None
        if rank is not self._next_due:
            return heapq.heappop(self._heap)
        self._next_due = next(self._due, None)
        return Entry(rank)

    def block(self) -> None:
        if self.strict:
            self.behind = Reason(Cause.BEHIND, queue=self.lane.account.name)

    def _may_displace(self) -> bool:
        """Whether anybody in line could evict or reserve. Nothing else cares who runs."""
        agenda, now_ms = self._cluster.agenda, self._cluster.now.time_ms
        if not (outlooks := agenda.outlooks.get(self.lane)):
            return False
        heads = agenda.lines[self.lane].values() if any(e.grows_overdue for e in outlooks) else ()
        overdue = any(ranks[0].overdue_ms <= now_ms for ranks in heads)
        return overdue or self._prospects.has_victims_for(max(e.priority for e in outlooks))

    def _is_spent(self) -> bool:
        """Whether only lines are left, and `_worth_a_turn` would turn them all away."""
        agenda = self._cluster.agenda
        if self._next_due or self.strict or self._reservations or agenda.reshaped:
            return False
        outlooks = agenda.outlooks.get(self.lane)
        if not outlooks or not all(map(self._prospects.still_lacks, outlooks)):
            return False
        if any(each.grows_overdue for each in outlooks) or not all(e.line for e in self._heap):
            return False
        # Prospects keep what they first saw of other queues, and this is too early a look.
        return not copy(self._prospects).has_victims_for(max(e.priority for e in outlooks))

    def _worth_a_turn(self, rank: Rank, demand: Demand) -> bool:
        cluster, agenda = self._cluster, self._cluster.agenda
        if self.strict:
            return self.behind is None or _is_behind_nobody(rank, demand)
        room_counts = demand.ticket is None or demand.ticket.needs_nodes
        regrouped = bool(agenda.regrouped) and _is_regrouped(cluster, demand)
        changed = self._tree_changed or regrouped or (room_counts and agenda.freed)
        overdue = rank.overdue_ms <= cluster.now.time_ms
        if agenda.reshaped or (changed and (overdue or self._prospects.has_victims(demand))):
            return True
        if self._is_hopeless(demand):
            return False
        # One that was left for a last call that never came has not said that it lacks quota.
        capped = self.lane.account in cluster.books.shares.caps
        if regrouped or (self._quota_freed and (demand.lacks_quota or capped)):
            return True
        if demand.admission is not None or demand.ticket is not None:
            return room_counts and bool(agenda.freed or agenda.unreserved)
        return _fits_on_freed_node(cluster, demand)

    def _is_hopeless(self, demand: Demand) -> bool:
        """One that was told it lacks quota must hear when it lacks only nodes, for autoscalers."""
        if demand.terms.holder or self._reservations:  # What is held may be open to it.
            return False
        if self._prospects.still_lacks(demand):
            return True
        told_of_nodes = (
            demand.lack.cause is Cause.OVER_SHARE if demand.lack else not demand.lacks_quota
        )
        is_pods = demand.admission is None and demand.ticket is None
        return told_of_nodes and is_pods and self._prospects.finds_no_room(demand)


def streams(cluster: Cluster) -> list[Stream]:
    """Those in which anybody may be up, in no order that matters."""
    touched: dict[Lane, list[Rank]] = defaultdict(list)
    for rank in touched_ranks(cluster):
        touched[rank.lane].append(rank)
    agenda, changes = cluster.agenda, Changes(cluster)
    lanes = sorted({*touched, *agenda.backlog, *agenda.lines})
    found = [Stream(cluster, lane, touched[lane], changes) for lane in lanes]
    # A strict queue's head must be heard whenever anybody could overtake it.
    busy = {changes.root(lane.account) for lane in (*agenda.backlog, *filter(touched.get, lanes))}
    for stream in found:
        if stream.woken or (stream.strict and changes.root(stream.lane.account) in busy):
            stream.call_lines()
    ready = [stream for stream in found if stream.peek()]
    changes.rivals.begin_turns()
    return ready


def _is_strict(cluster: Cluster, lane: Lane) -> bool:
    queue = queue_of(cluster, lane.account)
    return queue is not None and queue.strict


def _is_behind_nobody(rank: Rank, demand: Demand) -> bool:
    """A strict order is for starting. It does not bind one that has started, or has a hold."""
    started = rank.surplus or not rank.whole
    return started or bool(demand.terms.holder) or demand.terms.account is None


def _is_regrouped(cluster: Cluster, demand: Demand) -> bool:
    return any(each.concerns & cluster.agenda.regrouped for each in demand.companies)


def _fits_on_freed_node(cluster: Cluster, demand: Demand) -> bool:
    """Freed room cannot help a waiting workload unless one of its pods could still use it."""
    if demand.terms.holder:  # Its own seats hide the room.
        return bool(cluster.agenda.freed)
    for node in filter(None, map(cluster.nodes.get, cluster.agenda.freed)):
        if cluster.holding and cluster.seating.holds_on(node.name):  # It may be able to backfill.
            return True
        for (shape, _), _ in demand.pods:
            requests = shape.requests.items()
            if all(node.free(name) >= n or cluster.devices.serves(name) for name, n in requests):
                return True
    return False
