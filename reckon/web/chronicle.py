"""The timeline: when each workload waited, ran and was evicted, over one stretch of rounds."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from reckon.audit.moment import Moment, replay_at, rounds_until
from reckon.audit.names import name_of
from reckon.audit.pending import is_served, shown_name, waits
from reckon.audit.times import format_time
from reckon.audit.views import Item
from reckon.events.decisions import Dispatched, Evicted, Released, Round
from reckon.events.log import Store
from reckon.events.notices import NoticeEnd, NoticeEnded
from reckon.projections.cluster import Cluster
from reckon.projections.survey import natural
from reckon.projections.workloads import Stage, Workload
from reckon.replay import Recorded


class Change(NamedTuple):
    round: int
    time_ms: int
    state: str  # Empty once it has finished, or is gone.


@dataclass
class Lane:
    about: Item = field(default_factory=dict)
    changes: list[Change] = field(default_factory=list)
    removals: list[tuple[Round, Evicted | Released]] = field(default_factory=list)


class Chronicle:
    def __init__(self, store: Store, start: int) -> None:
        self.start = start
        self._replay = replay_at(store, Moment(round=start))
        self.state = self._replay.state
        self.start_ms = self.state.now.time_ms
        self._lanes: dict[tuple[str, str], Lane] = {}
        for cluster in self.state.clusters.values():
            self._look_at(cluster, cluster.workloads)

    def extend(self, end: int) -> None:
        replay, state = self._replay, self.state
        for recorded in rounds_until(replay, Moment(round=end)):
            turned = set(state.silent) ^ set(recorded.round.silent)
            replay.begin(recorded.round)
            # The agenda knows who has changed, so a round costs what happened in it.
            changed = {name: set(each.agenda.touched) for name, each in state.clusters.items()}
            for name in turned & changed.keys():
                changed[name].update(state.clusters[name].workloads)
            replay.conclude(recorded)
            for decision in recorded.decisions:
                changed[decision.cluster].add(getattr(decision, "workload", ""))
                if isinstance(decision, Dispatched):
                    changed[decision.hub].add(decision.turn)
            for name, keys in changed.items():
                self._look_at(state.clusters[name], keys)
            if not recorded.round.advisory:  # What a shadow would have done never happened.
                self._note_removals(recorded)

    def items(self) -> Iterator[Item]:
        """By cluster and queue, and then in the order of their coming."""

        def order(lane: Lane) -> tuple[object, ...]:
            queue = lane.about["queue"]
            cluster, name = lane.about["cluster"], natural(lane.about["name"])
            return cluster, not queue, queue, lane.changes[0].round, name

        for lane in sorted(self._lanes.values(), key=order):
            yield lane.about | {
                "evicted": bool(lane.removals),
                "spans": list(_spans(lane.changes)),
                "evictions": [_eviction(*removal) for removal in lane.removals],
            }

    def _note_removals(self, recorded: Recorded) -> None:
        for each in (each for each in recorded.decisions if isinstance(each, Evicted | Released)):
            if lane := self._lanes.get((each.cluster, each.workload)):
                lane.removals.append((recorded.round, each))
        for end in (each for each in recorded.decisions if isinstance(each, NoticeEnded)):
            lane = self._lanes.get((end.cluster, end.workload))
            if lane and end.ending is NoticeEnd.WITHDRAWN:
                lane.removals = [r for r in lane.removals if r[0].number != end.eviction.round]

    def _look_at(self, cluster: Cluster, keys: Iterable[str]) -> None:
        for key in keys:
            workload, lane = cluster.workloads.get(key), self._lanes.get((cluster.name, key))
            now = _state_of(workload) if workload else ""
            now = "frozen" if now and cluster.silent else now
            if lane is None:
                if not (now and workload and is_served(cluster, workload)):
                    continue
                lane = self._lanes[cluster.name, key] = Lane()
            if now and workload:
                _describe(lane.about, cluster, workload)
            if not lane.changes or lane.changes[-1].state != now:
                lane.changes.append(Change(self.state.round, self.state.now.time_ms, now))


def _state_of(workload: Workload) -> str:
    ticket = workload.ticket
    if ticket and ticket.errand and ticket.errand.away:  # It goes on in its member's lane.
        return ""
    if ticket and ticket.leaving:
        return "leaving"
    # Kueue's Workload may have no pods of ours, and runs for as long as it has its quota.
    if workload.active or (ticket and ticket.admitted and not workload.pending):
        return "running"
    if waits(workload):
        return "waiting"
    return "leaving" if workload.stages[Stage.LEAVING] else ""


def _describe(about: Item, cluster: Cluster, workload: Workload) -> None:
    """What is known at first stays: a workload on its way out has lost its pods or its group."""
    if not about or workload.ticket or (workload.group and workload.members):
        about |= {"cluster": cluster.name, "kind": _kind(workload), "namespace": workload.namespace}
        about |= {"name": shown_name(workload), "title": _title(workload)}
    ticket, hub = workload.ticket, cluster.federation.hub
    if ticket and hub and (errand := ticket.errand or hub.errands.by_uid.get(ticket.origin)):
        about |= {"kind": name_of(errand.seen).kind, "name": errand.seen.name}
    about["queue"] = workload.account.name if workload.account else about.get("queue", "")


def _kind(workload: Workload) -> str:
    """The word under which `why` finds it."""
    if workload.group:
        return "podgroup"
    name = shown_name(workload)
    lone = not workload.ticket and any(pod.seen.name == name for pod in workload.members.values())
    return "pod" if lone else "workload"


def _title(workload: Workload) -> str:
    """People know the job, and not the ticket or the group that was made for it."""
    if workload.ticket and workload.ticket.seen.owner:
        return workload.ticket.seen.owner.name
    pod = next((each.seen for each in workload.members.values()), None)
    if pod and workload.name.endswith((pod.controller or pod).uid):
        return (pod.controller or pod).name
    return shown_name(workload)


def _spans(changes: list[Change]) -> Iterator[Item]:
    for change, following in zip(changes, [*changes[1:], None], strict=True):
        if change.state:
            yield {
                "state": change.state,
                "round": change.round,
                "from": format_time(change.time_ms),
                "to": format_time(following.time_ms) if following else None,
            }


def _eviction(round: Round, decision: Evicted | Released) -> Item:
    by = decision.by if isinstance(decision, Evicted) else None
    return {
        "round": round.number,
        "time": format_time(round.time_ms),
        "ground": decision.ground if isinstance(decision, Evicted) else "partial-gang",
        "by": f"{by.namespace}/{by.name}" if by else "",
    }
