"""Turns in share queues: the queue that has least of what it deserves goes next."""

import heapq
from collections.abc import Iterator

from reckon.engine import upkeep
from reckon.engine.faults import TurnOf
from reckon.engine.federation.turn import RoutedTurn
from reckon.engine.lanes import Entry, Line, Stream
from reckon.engine.trial import Trial
from reckon.engine.turns.pods import PodTurn, wants_nothing
from reckon.engine.turns.running import RunningTurn
from reckon.engine.turns.turn import Refused, Turn
from reckon.engine.turns.waiting import WaitingTurn
from reckon.events.decisions import Decision, Held
from reckon.events.settings import Division
from reckon.projections.agenda import ASIDE, Rank
from reckon.projections.cluster import Cluster
from reckon.projections.quota.accounts import AccountId
from reckon.projections.survey import size
from reckon.projections.workloads import Workload

WHOLE = 10**6

_Standing = tuple[tuple[int, int], ...]


class ShareOrder:
    """Tickets that are not competing for quota go before them all."""

    def __init__(self, trial: Trial, streams: list[Stream], refused: Refused) -> None:
        self._trial = trial
        self._cluster = trial.cluster
        self._refused = refused
        self._streams = streams
        self._heap: list[tuple[bool, _Standing, Rank, int]] = []
        self._over_share: list[tuple[Stream, PodTurn | RoutedTurn]] = []
        for index in range(len(streams)):
            self._enter(index)

    def peek(self) -> Rank | None:
        """A queue's standing changes with its parent's, so it is looked at again at the top."""
        while self._heap:
            index = self._heap[0][-1]
            if self._heap[0] == self._key(index):
                return self._heap[0][2]
            heapq.heappop(self._heap)
            self._enter(index)
        return None

    def step(self) -> list[Decision]:
        """Call after `peek` has named somebody."""
        index = heapq.heappop(self._heap)[-1]
        stream = self._streams[index]
        entry = stream.pop()
        with TurnOf(self._cluster, entry.rank.key):
            decisions = self._turn(stream, entry)
        self._enter(index)
        return decisions

    def last_call(self) -> Iterator[list[Decision]]:
        for stream, turn in self._over_share:
            with TurnOf(self._cluster, turn.workload.key):
                decisions = turn.call_last() + self._conclude(stream, turn, None)
            yield decisions

    def _enter(self, index: int) -> None:
        if key := self._key(index):
            heapq.heappush(self._heap, key)

    def _key(self, index: int) -> tuple[bool, _Standing, Rank, int] | None:
        stream = self._streams[index]
        if (rank := stream.peek()) is None:
            return None
        if stream.lane == ASIDE or len(self._streams) == 1:
            return rank.whole and stream.lane != ASIDE, (), rank, index
        return rank.whole, _standing(self._cluster, stream.lane.account), rank, index

    def _turn(self, stream: Stream, entry: Entry) -> list[Decision]:
        workload, turn = self._cluster.workloads[entry.rank.key], entry.turn
        if workload.ticket:
            return self._ticket_turn(stream, entry)
        if turn is None and entry.line is None and wants_nothing(workload):
            return self._look_after(workload)
        decisions: list[Decision] = []
        if turn is None:
            decisions += filter(None, [upkeep.request_group(self._cluster, workload)])
            turn = PodTurn(self._trial, workload, self._refused, brief=True)
            decisions += turn.start(stream.behind)
            if turn.blocked and workload.account:
                stream.block()
        if entry.turn or not turn.advanced:
            decisions += turn.grow()
        if turn.surplus:  # It comes back, behind those that have less.
            later = entry.rank._replace(
                whole=True, surplus=True, size=size(self._cluster, turn.held)
            )
            stream.push(Entry(later, turn=turn))
            stream.call_next(entry.line)
        elif turn.over_share and not any(isinstance(each, Held) for each in decisions):
            self._over_share.append((stream, turn))
        else:
            decisions += self._conclude(stream, turn, entry.line)
        return decisions

    def _conclude(self, stream: Stream, turn: Turn, line: Line | None) -> list[Decision]:
        news: list[Decision] = list(turn.news())
        # Those behind it want the same. They get a turn if it moved, or to hear of a new obstacle.
        if (
            turn.advanced
            or (news and self._cluster.agenda.reshaped)
            or (stream.strict and not turn.blocked)
        ):
            stream.call_next(line)
        if turn.advanced or news:  # The next round will know its status better.
            return news
        return self._look_after(turn.workload)

    def _look_after(self, workload: Workload) -> list[Decision]:
        released = upkeep.release(self._cluster, workload)
        if released and not self._trial.restraint.allows([released]):
            released = None
        return list(filter(None, (released, upkeep.report(self._cluster, workload))))

    def _ticket_turn(self, stream: Stream, entry: Entry) -> list[Decision]:
        workload = self._cluster.workloads[entry.rank.key]
        assert workload.ticket is not None
        turn: WaitingTurn | RunningTurn
        if workload.ticket.waiting and workload.ticket.errand:
            return self._routed_turn(stream, entry)
        if workload.ticket.waiting and not workload.ticket.origin:
            turn = WaitingTurn(self._trial, workload, self._refused)
            turn.make_bid()
        else:
            turn = RunningTurn(self._trial, workload)
        return [*turn.act(), *turn.news()]

    def _routed_turn(self, stream: Stream, entry: Entry) -> list[Decision]:
        turn = RoutedTurn(self._trial, self._cluster.workloads[entry.rank.key], self._refused)
        turn.make_bid(stream.behind)
        if turn.over_share:
            stream.block()
            self._over_share.append((stream, turn))
            return []
        decisions = turn.act()
        if turn.blocked:
            stream.block()
        return decisions + self._conclude(stream, turn, entry.line)


def _standing(cluster: Cluster, id: AccountId) -> _Standing:
    """From the top down: each queue's priority, then the most that it has of anything it deserves.

    Lower goes first.
    """
    found, account = [], cluster.books.ledger[id]
    undeserving = WHOLE if cluster.now.settings.shares.division is Division.AS_STATED else 0
    while account.parent is not None:
        queue = cluster.queues.share(account.id.name)
        parts = [account.claimed(key) * WHOLE // n for key, n in account.quota.items() if n > 0]
        found.append((-queue.priority if queue else 0, max(parts) if parts else undeserving))
        account = account.parent
    return tuple(reversed(found))
