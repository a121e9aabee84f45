"""What the next round has to look at. Ranks are kept, and demands are worked out again."""

from collections.abc import Iterator

import msgspec

from reckon.events.values import LARGEST, Value
from reckon.projections.agenda import NEVER, Lane, Rank
from reckon.projections.cluster import Cluster
from reckon.projections.neighbours.queries import Query
from reckon.projections.snapshots.values import (
    AccountKept,
    Kept,
    SetbackKept,
    kept_account,
    kept_accounts,
    kept_setback,
)
from reckon.projections.survey import demand, natural, survey


class LaneKept(Value, frozen=True):
    account: AccountKept
    local: str = ""

    @property
    def lane(self) -> Lane:
        return Lane(self.account.id, self.local)


class AgendaKept(Value, frozen=True):
    touched: tuple[str, ...] = ()
    stirred: tuple[LaneKept, ...] = ()
    freed: tuple[str, ...] = ()
    quota_freed: tuple[AccountKept, ...] = ()
    unreserved: bool = False
    reshaped: bool = False
    ripened: tuple[AccountKept, ...] = ()
    eased: bool = False
    regrouped: tuple[Query, ...] = ()
    subjects: tuple[str, ...] = ()  # The lifecycles that may have a step to take.


class RankKept(Value, frozen=True):
    key: str
    lane: LaneKept
    in_line: bool  # Or else in the backlog.
    whole: bool
    urgency: int
    surplus: bool
    size: int
    overdue_ms: int | None
    created_ms: int


class AlarmKept(Value, frozen=True):
    time_ms: int
    key: str
    of_lifecycle: bool = False


class StepSetback(Value, frozen=True):
    subject: str
    setback: SetbackKept


class Departed(Value, frozen=True):
    pod: str
    since_ms: int


VALUES = AgendaKept, RankKept, AlarmKept, StepSetback, Departed


def keep(cluster: Cluster) -> Iterator[Value]:
    agenda, docket = cluster.agenda, cluster.docket
    yield AgendaKept(
        touched=tuple(sorted(agenda.touched)),
        stirred=tuple(map(_kept_lane, sorted(agenda.stirred))),
        freed=tuple(sorted(agenda.freed)),
        quota_freed=kept_accounts(agenda.quota_freed),
        unreserved=agenda.unreserved,
        reshaped=agenda.reshaped,
        ripened=kept_accounts(agenda.ripened),
        eased=agenda.eased,
        regrouped=tuple(sorted(agenda.regrouped, key=msgspec.json.encode)),
        subjects=tuple(sorted(docket.touched)),
    )
    for key in sorted(agenda.places):
        wanted, rank = agenda.places[key]
        yield _kept_rank(rank, in_line=wanted is not None)
    for of_lifecycle, alarms in enumerate((set(agenda.alarms), docket.alarms)):
        for time_ms, key in sorted(alarms):
            yield AlarmKept(min(time_ms, LARGEST), key, bool(of_lifecycle))
    yield from (StepSetback(key, kept_setback(e)) for key, e in sorted(docket.setbacks.items()))
    yield from (Departed(*each) for each in cluster.occupants.departed.items())


def restore(cluster: Cluster, kept: Kept) -> None:
    """Last of all, since whatever else is restored leaves its marks here."""
    own, agenda, docket = kept.one(AgendaKept), cluster.agenda, cluster.docket
    ranks = [(_rank(cluster, each), each.in_line) for each in kept.all(RankKept)]
    agenda.defer([rank for rank, in_line in ranks if not in_line])
    for rank in sorted(rank for rank, in_line in ranks if in_line):
        workload = cluster.workloads[rank.key]
        agenda.line_up(demand(cluster, workload, survey(cluster, workload)), rank)
    agenda.touched = set(own.touched)
    agenda.stirred = {each.lane for each in own.stirred}
    agenda.freed = set(own.freed)
    agenda.quota_freed = {each.id for each in own.quota_freed}
    agenda.unreserved, agenda.reshaped, agenda.eased = own.unreserved, own.reshaped, own.eased
    agenda.ripened = {each.id for each in own.ripened}
    agenda.regrouped = set(own.regrouped)
    docket.touched = set(own.subjects)
    docket.setbacks = {each.subject: each.setback.setback for each in kept.all(StepSetback)}
    agenda.alarms = []
    docket.drop_alarms()
    for alarm in kept.all(AlarmKept):
        (docket if alarm.of_lifecycle else agenda).set_alarm(alarm.time_ms, alarm.key)
    cluster.occupants.departed = {each.pod: each.since_ms for each in kept.all(Departed)}


def _kept_lane(lane: Lane) -> LaneKept:
    return LaneKept(kept_account(lane.account), lane.local)


def _kept_rank(rank: Rank, in_line: bool) -> RankKept:
    return RankKept(
        key=rank.key,
        lane=_kept_lane(rank.lane),
        in_line=in_line,
        whole=rank.whole,
        urgency=rank.urgency,
        surplus=rank.surplus,
        size=min(rank.size, LARGEST),
        overdue_ms=rank.overdue_ms if rank.overdue_ms < NEVER else None,
        created_ms=rank.created_ms,
    )


def _rank(cluster: Cluster, kept: RankKept) -> Rank:
    workload = cluster.workloads[kept.key]
    return Rank(
        whole=kept.whole,
        urgency=kept.urgency,
        surplus=kept.surplus,
        size=kept.size,
        overdue_ms=NEVER if kept.overdue_ms is None else kept.overdue_ms,
        created_ms=kept.created_ms,
        namespace=workload.namespace,
        name=natural(workload.name),
        key=kept.key,
        lane=kept.lane.lane,
    )
