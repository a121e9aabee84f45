"""Turns in quota queues, by cycles: each queue's head bids, and then they act in order.

Those that borrow least act first or, under fair sharing, those whose branch would have the lowest
share. A bid that an earlier one has spoilt is made again.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction

from reckon.engine.faults import TurnOf
from reckon.engine.federation.turn import waiting_turn
from reckon.engine.lanes import Entry, Stream
from reckon.engine.quota.proposal import Manner, Proposal, Refusal
from reckon.engine.trial import Trial
from reckon.engine.turns.turn import Refused
from reckon.engine.turns.waiting import WaitingTurn
from reckon.events.decisions import Decision
from reckon.events.queues import Preempt
from reckon.projections.agenda import Rank
from reckon.projections.quota.accounts import Account, AccountId, Charge, Key, Use
from reckon.projections.quota.fairness import weighted_share


@dataclass(slots=True, eq=False)
class _Head:
    stream: Stream
    entry: Entry
    turn: WaitingTurn
    account: Account
    stuck: bool = False  # It has had its turn, and blocks a strict queue.


class Cycles:
    def __init__(self, trial: Trial, streams: list[Stream], refused: Refused) -> None:
        self._trial = trial
        self._cluster = trial.cluster
        self._refused = refused
        self._streams: dict[AccountId, list[Stream]] = defaultdict(list)
        self._stuck: list[_Head] = []
        for stream in streams:
            self._streams[stream.lane.account].append(stream)

    def peek(self) -> Rank | None:
        ranks = (stream.peek() for each in self._streams.values() for stream in each)
        return min(filter(None, ranks), default=None)

    def cycle(self) -> Iterator[list[Decision]]:
        ready = [id for id, own in self._streams.items() if any(each.peek() for each in own)]
        manner = Manner(sketches=len(ready) > 1 and self._may_sketch)
        heads = [self._head(id, manner) for id in ready]
        aside: list[Charge] = []
        changed, progress = set[Account | None](), False  # None stands for nodes.
        for head in self._in_order(heads + self._stuck):
            if not head.stuck:
                if self._is_spoilt(head, changed):
                    if progress and not _takes_room(head.turn):
                        head.stream.push(head.entry)
                        continue
                    head.turn = self._bid_again(head, aside)
                elif isinstance(head.turn.bid, Proposal) and head.turn.bid.sketched:
                    head.turn = self._bid(head.stream, head.entry)
                progress = True
                yield self._act(head, final=not aside)
            bid = head.turn.bid
            if head.turn.advanced:
                assert isinstance(bid, Proposal)
                changed |= {head.account.root, *([None] if bid.fitting.placements else [])}
            elif isinstance(bid, Proposal) and bid.plan:  # Only an advisory round goes on here.
                changed |= {head.account.root, None}
            elif amounts := self._to_set_aside(head):
                aside.append(Charge(head.account.id, amounts, Use.HELD))
                self._trial.book(aside[-1:])
                changed.add(head.account.root)
        self._trial.book(aside, sign=-1)

    @property
    def _may_sketch(self) -> bool:
        """The first to take nodes spoils all other bids for them, so those are only sketched.

        One that is not spoilt then finds the nodes as they were, unless holds can move meanwhile:
        where there are some, and in an advisory round, which has no peers.
        """
        return not self._cluster.holding and self._trial.peers is not None

    def _head(self, id: AccountId, manner: Manner) -> _Head:
        ready = [(stream, rank) for stream in self._streams[id] if (rank := stream.peek())]
        stream, _ = min(ready, key=lambda each: (self._past_use(each[0]), each[1]))
        entry = stream.pop()
        return _Head(
            stream, entry, self._bid(stream, entry, manner), self._cluster.books.ledger[id]
        )

    def _bid(self, stream: Stream, entry: Entry, manner: Manner | None = None) -> WaitingTurn:
        with TurnOf(self._cluster, entry.rank.key):
            turn = waiting_turn(self._trial, self._cluster.workloads[entry.rank.key], self._refused)
            turn.manner = manner or turn.manner
            turn.make_bid(stream.behind)
        return turn

    def _bid_again(self, head: _Head, aside: list[Charge]) -> WaitingTurn:
        """What is set `aside` for others must not cost a preemptor the room that it has made."""
        if aside and head.turn.takes_its_own:
            self._trial.book(aside, sign=-1)
            turn = self._bid(head.stream, head.entry)
            self._trial.book(aside)
            if turn.takes_its_own:
                return turn
        return self._bid(head.stream, head.entry)

    def _past_use(self, stream: Stream) -> tuple[bool, Fraction]:
        if not stream.lane.local:
            return False, Fraction(0)
        id = stream.lane.local_account
        local = self._cluster.queues.local(id)
        weight = local.weight_milli if local else 1_000
        return not weight, Fraction(self._trial.past_use(id), weight or 1)

    def _is_spoilt(self, head: _Head, changed: set[Account | None]) -> bool:
        turn = head.turn
        if not isinstance(turn.bid, Proposal):
            return False
        if _takes_room(turn):
            return head.account.root in changed or None in changed
        with TurnOf(self._cluster, head.entry.rank.key):
            return head.account.root in changed and not (turn.takes_its_own or turn.still_fits)

    def _act(self, head: _Head, *, final: bool) -> list[Decision]:
        turn, stream = head.turn, head.stream
        with TurnOf(self._cluster, head.entry.rank.key):
            decisions, news = turn.act(final=final), list(turn.news())
        if turn.blocked and stream.strict and stream.behind is None:
            for each in self._streams[stream.lane.account]:
                each.block()
            head.stuck = True
            self._stuck.append(head)
        heard = news and self._cluster.agenda.reshaped
        if turn.advanced or heard or (stream.strict and not turn.blocked):
            stream.call_next(head.entry.line)
        return [*decisions, *news]

    def _to_set_aside(self, head: _Head) -> Mapping[Key, int]:
        """What a head has a right to, and could not take back if others borrowed it now."""
        bid, account = head.turn.bid, head.account
        queue = self._cluster.queues.quotas.get(account.id.name)
        if not isinstance(bid, Refusal) or bid.choice is None or account.parent is None:
            return {}
        if queue is None or queue.preemption.reclaim is Preempt.ANY:
            return {}
        limits = account.cap if bid.choice.grade.borrowing else account.quota
        left = {key: limits[key] - account.used[key] for key in bid.choice.amounts if key in limits}
        return {key: max(0, min(n, left.get(key, n))) for key, n in bid.choice.amounts.items()}

    def _in_order(self, heads: list[_Head]) -> Iterator[_Head]:
        if not self._cluster.now.settings.quotas.fair_rules:
            yield from sorted(heads, key=lambda head: (_borrowing(head), _seniority(head)))
            return
        trees: dict[Account, list[_Head]] = defaultdict(list)
        for head in sorted(heads, key=_seniority):
            trees[head.account.root].append(head)
        for root, rivals in trees.items():
            while rivals:
                winner = _tournament(root, rivals)
                rivals.remove(winner)
                yield winner


def _takes_room(turn: WaitingTurn) -> bool:
    """Whether its bid counts on certain nodes, or on certain victims."""
    bid = turn.bid
    return isinstance(bid, Proposal) and bool(bid.sketched or bid.plan or bid.fitting.placements)


def _borrowing(head: _Head) -> int:
    bid = head.turn.bid
    return bid.choice.grade.borrowing if bid and bid.choice else 0


def _seniority(head: _Head) -> tuple[object, ...]:
    rank = head.entry.rank
    return rank.urgency, rank.created_ms, rank


def _tournament(account: Account, heads: list[_Head]) -> _Head:
    """Each cohort sends up the best of its children's winners."""
    by_child: dict[Account, list[_Head]] = defaultdict(list)
    for head in heads:
        child = next((each for each in head.account.path() if each.parent is account), None)
        if child is None or len(heads) == 1:
            return min(heads, key=_seniority)
        by_child[child].append(head)
    winners = {child: _tournament(child, own) for child, own in by_child.items()}
    return min(winners.items(), key=lambda each: _standing_with(*each))[1]


def _standing_with(branch: Account, head: _Head) -> tuple[object, ...]:
    amounts = head.turn.amounts
    head.account.book(amounts, Use.HELD, 1)
    try:
        return any(map(branch.borrows, amounts)), weighted_share(branch), _seniority(head)
    finally:
        head.account.book(amounts, Use.HELD, -1)
