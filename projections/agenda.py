"""What the next round has to look at, so that its cost follows what changed.

A workload is *touched* (something about it changed), in the *backlog* (touched, but the last round
ended before its turn came), *in line* (it waits for room or quota), or at rest. Workloads that
want the same stand in one line, best first: when room appears, a round tries the head, and a head
that does not fit answers for everyone behind it.

Backlog and lines are kept by *lane*. Within a lane the order of turns is that of rank, which does
not change during a round. Which lane goes next depends on what each queue has been given so far.
"""

import heapq
from bisect import bisect_left, bisect_right, insort
from collections.abc import Callable, Iterable
from typing import NamedTuple

from reckon.events.decisions import QueueKind
from reckon.projections.crowds import Crowd
from reckon.projections.demand import Demand, Lack
from reckon.projections.neighbours.queries import Query
from reckon.projections.quota.accounts import AccountId
from reckon.projections.sums import Sums

NEVER = 2**63


class Lane(NamedTuple):
    account: AccountId
    local: str = ""  # Where local queues take turns by their past use, each has its own.

    @property
    def local_account(self) -> AccountId:
        return AccountId(QueueKind.LOCAL, self.local)


# For tickets that are not competing for quota: they have it, or cannot ask for it.
ASIDE = Lane(AccountId(QueueKind.SHARE, ""))


class Rank(NamedTuple):
    """Who goes first: the lowest. Has keys that tell any two workloads apart."""

    whole: bool  # A partial gang is repaired before anything else starts.
    urgency: int  # Priority, negated.
    surplus: bool  # Pods beyond a minimum yield to gangs that have not started,
    size: int  # and to those of a workload that has less of the cluster.
    overdue_ms: int
    created_ms: int
    namespace: str
    name: tuple[str, int, str]
    key: str
    lane: Lane


class Outlook(NamedTuple):
    """What it takes to tell that a waiting workload has no chance. A lane has few of these,
    however many lines it has."""

    priority: int
    grows_overdue: bool
    lack: Lack | None  # None too if it has a hold, which may make up for that.
    divisible: bool

    @classmethod
    def of(cls, demand: Demand, rank: Rank) -> "Outlook":
        lack = None if demand.terms.holder else demand.lack
        return cls(demand.terms.priority, rank.overdue_ms < NEVER, lack, demand.divisible)


class Agenda:
    def __init__(self) -> None:
        self.touched: set[str] = set()
        self.backlog: dict[Lane, list[Rank]] = {}
        self.lines: dict[Lane, dict[Demand, list[Rank]]] = {}
        self.outlooks: dict[Lane, Sums[Outlook]] = {}  # Of those in line.
        self.stirred: set[Lane] = set()  # Somebody has stepped out of a line there.
        self.freed: set[str] = set()  # Nodes on which room was given back.
        self.regrouped: set[Query] = set()  # A pod that they select, or that has them, has moved.
        self.quota_freed: set[AccountId] = set()
        self.unreserved = False  # A reservation shrank.
        self.reshaped = False  # Nodes or devices changed, so anything may fit now.
        self.ripened: set[AccountId] = set()  # There may be a victim there that was none before.
        self.eased = False  # Or anywhere: time has passed, or a disruption budget has changed.
        self.places: dict[str, tuple[Demand | None, Rank]] = {}
        self.crowds: dict[str, Crowd] = {}
        self.alarms: list[tuple[int, str]] = []

    @property
    def next_alarm_ms(self) -> int | None:
        return self.alarms[0][0] if self.alarms else None

    def doubt(self, key: str, pod_uid: str) -> None:
        """This pod may no longer be like its fellows."""
        if crowd := self.crowds.get(key):
            crowd.doubted.add(pod_uid)

    def touch(self, key: str, *, evenly: bool = False) -> None:
        """`evenly` says that the change is the same to all its pods, but for those in doubt."""
        self.touched.add(key)
        if self.crowds and not evenly:
            self.crowds.pop(key, None)
        if place := self.places.pop(key, None):
            demand, rank = place
            if demand is None:
                self._leave_backlog(rank.lane, rank, rank)
                return
            lines = self.lines[rank.lane]
            del lines[demand][bisect_left(lines[demand], rank)]
            if not lines[demand]:
                del lines[demand]
            outlooks, outlook = self.outlooks[rank.lane], Outlook.of(demand, rank)
            outlooks[outlook] -= 1
            if not outlooks[outlook]:
                del outlooks[outlook]
            if not lines:
                del self.lines[rank.lane], self.outlooks[rank.lane]
            self.stirred.add(rank.lane)

    def line_up(self, demand: Demand, rank: Rank) -> None:
        self.places[rank.key] = demand, rank
        insort(self.lines.setdefault(rank.lane, {}).setdefault(demand, []), rank)
        self.outlooks.setdefault(rank.lane, Sums())[Outlook.of(demand, rank)] += 1

    def set_alarm(self, time_ms: int, key: str) -> None:
        heapq.heappush(self.alarms, (time_ms, key))

    def ring_alarms(self, now_ms: int) -> None:
        while self.alarms and self.alarms[0][0] <= now_ms:
            self.touch(heapq.heappop(self.alarms)[1])
            self.eased = True

    def clear(self) -> set[str]:
        """A round has dealt with everything. Returns the workloads that it took off the agenda."""
        handled = self.touched
        for lane, ranks in list(self.backlog.items()):
            handled |= self._leave_backlog(lane, ranks[0], ranks[-1])
        self.touched, self.stirred, self.freed, self.quota_freed = set(), set(), set(), set()
        self.unreserved = self.reshaped = self.eased = False
        self.ripened, self.regrouped = set(), set()
        return handled

    def defer(self, touched: list[Rank]) -> None:
        self.touched = set()
        for rank in sorted(touched):
            self.places[rank.key] = None, rank
            insort(self.backlog.setdefault(rank.lane, []), rank)

    def clear_before(
        self, decided: Iterable[str], touched: list[Rank], has_pending: Callable[[str], bool]
    ) -> set[str]:
        """`clear`, for a round that ended early. In each lane, whoever ranks before a workload
        that was `decided` on has had a turn. The rest is backlog.

        Tickets that have quota go before anybody starts. Mostly nothing is decided for them, so
        they would otherwise have a turn in every round of a burst.
        """
        self.defer(touched)
        ranks = sorted(self.places[key][1] for key in decided if key in self.places)
        handled: set[str] = set()
        for lane, last in {rank.lane: rank for rank in ranks}.items():
            if lane in self.backlog:
                handled |= self._leave_backlog(lane, self.backlog[lane][0], last)
        if any(rank.whole and rank.lane != ASIDE for rank in ranks):
            aside = self.backlog.get(ASIDE, ())
            for rank in [each for each in aside if not (each.whole or has_pending(each.key))]:
                handled |= self._leave_backlog(ASIDE, rank, rank)
        return handled

    def _leave_backlog(self, lane: Lane, first: Rank, last: Rank) -> set[str]:
        ranks = self.backlog[lane]
        span = slice(bisect_left(ranks, first), bisect_right(ranks, last))
        keys = {rank.key for rank in ranks[span]}
        del ranks[span]
        if not ranks:
            del self.backlog[lane]
        for key in keys:
            self.places.pop(key, None)
        return keys
