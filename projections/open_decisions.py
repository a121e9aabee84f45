"""The decisions whose effect is still to come. A connector works from these and nothing else.

A decision has parts: one for each pod that it names, or else one for the whole. A part ends when
it is confirmed, fails, or is superseded; the decision ends with its last part.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from reckon.events.decisions import (
    Admitted,
    Decision,
    Evicted,
    GroupRequested,
    Placed,
    QueueCommanded,
    QueueReported,
    QuotaGranted,
    QuotaReturned,
    Released,
    Reported,
    Waiting,
)
from reckon.events.observations import DecisionId
from reckon.events.steps import Step


class Open(NamedTuple):
    id: DecisionId
    decision: Decision
    time_ms: int
    parts: set[str]  # The UIDs of pods, or the workload's key.


class OpenDecisions:
    def __init__(self) -> None:
        self._open: dict[DecisionId, Open] = {}
        self._by_part: dict[type[Decision], dict[str, Open]] = defaultdict(dict)
        self.notices: dict[DecisionId, Evicted] = {}  # The evictions that ask before they act.

    def __iter__(self) -> Iterator[Open]:
        """Oldest first."""
        return iter(self._open.values())

    def __len__(self) -> int:
        return len(self._open)

    def get(self, id: DecisionId) -> Open | None:
        return self._open.get(id)

    def after(self, id: DecisionId) -> list[Open]:
        newer = []
        for entry in reversed(self._open.values()):
            if entry.id <= id:
                break
            newer.append(entry)
        return newer[::-1]

    def concerning(self, kind: type[Decision], part: str) -> Open | None:
        return self._by_part[kind].get(part)

    def add(self, id: DecisionId, decision: Decision, time_ms: int) -> None:
        """It supersedes open parts of its own kind that have the same target."""
        entry = Open(id, decision, time_ms, set())
        kind = kind_of(decision)
        by_part = self._by_part[kind]
        for part in _parts(decision):
            if part in by_part:
                self.end(kind, part)
            entry.parts.add(part)
            by_part[part] = self._open[id] = entry
        if isinstance(decision, Evicted) and decision.asked:
            self.notices[id] = decision

    def end(self, kind: type[Decision], part: str) -> None:
        if entry := self._by_part[kind].pop(part, None):
            entry.parts.remove(part)
            if not entry.parts:
                del self._open[entry.id]
                self.notices.pop(entry.id, None)

    def notice_ms(self, pod_uid: str) -> int:
        """The deadline of the notice that a pod is under, or 0."""
        entry = self.concerning(Evicted, pod_uid)
        return self.notices[entry.id].deadline_ms if entry and entry.id in self.notices else 0


def notice_subject(eviction: DecisionId) -> str:
    """Of the step that ends it."""
    return f"notice-{eviction.round}-{eviction.index}"


def kind_of(decision: Decision) -> type[Decision]:
    return Step if isinstance(decision, Step) else type(decision)


def _parts(decision: Decision) -> list[str]:
    match decision:
        case Placed():
            return [placement.pod.uid for placement in decision.placements]
        case Waiting() | Evicted():
            own = [decision.workload] if decision.ticket else []
            return own + [pod.uid for pod in decision.pods]
        case Admitted() if decision.ticket:
            return [decision.workload]
        case Reported() | GroupRequested() | Released() | QuotaGranted() | QuotaReturned():
            return [decision.workload]
        case Step():
            return [decision.subject]
        case QueueReported():
            return [decision.queue.uid]
        case QueueCommanded():
            return [decision.command.uid]
    return []
