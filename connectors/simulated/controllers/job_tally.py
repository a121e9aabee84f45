"""A Job's account of how its pods ended, which outlives the pods."""

import heapq
from bisect import bisect_right
from collections import Counter
from dataclasses import dataclass, field
from math import inf

from reckon.connectors.client import Json
from reckon.connectors.simulated.objects import dig, holds

COMPLETION_INDEX = "batch.kubernetes.io/job-completion-index"
FIRST_BACKOFF_MS = 10_000
LONGEST_BACKOFF_MS = 600_000


class IndexSet:
    """Whole numbers as sorted, disjoint runs, which is how a Job's status writes them: `0-3,7`."""

    def __init__(self, text: str = "") -> None:
        runs = (run.split("-") for run in text.split(",") if run)
        self._runs: list[tuple[int, int]] = []
        for first, last in sorted((int(run[0]), int(run[-1])) for run in runs):
            if self._runs and self._runs[-1][1] == first - 1:  # A run of two is written `0,1`.
                first = self._runs.pop()[0]
            self._runs.append((first, last))
        self.size = sum(last - first + 1 for first, last in self._runs)

    def __contains__(self, index: int) -> bool:
        place = bisect_right(self._runs, (index, inf))
        return place > 0 and index <= self._runs[place - 1][1]

    def __str__(self) -> str:
        return ",".join(
            f"{a}{',' if b == a + 1 else '-'}{b}" if a < b else str(a) for a, b in self._runs
        )

    def add(self, index: int) -> None:
        if index in self:
            return
        self.size += 1
        first = last = index
        place = bisect_right(self._runs, (index, inf))
        if place < len(self._runs) and self._runs[place][0] == index + 1:
            last = self._runs.pop(place)[1]
        if place > 0 and self._runs[place - 1][1] == index - 1:
            place -= 1
            first = self._runs.pop(place)[0]
        self._runs.insert(place, (first, last))


@dataclass
class Tally:
    succeeded: int = 0
    failed: int = 0
    completed: IndexSet = field(default_factory=IndexSet)
    given_up: IndexSet = field(default_factory=IndexSet)
    # A rule of the pod failure policy has failed the whole Job.
    doomed: bool = False
    retry_at_ms: int = 0
    _failures_in_a_row: int = 0
    _failures_of: Counter[int] = field(default_factory=Counter)
    # Indexes below `_next_index` are taken or done, except those in `_freed`.
    _next_index: int = 0
    _freed: list[int] = field(default_factory=list)
    _imported: set[int | None] = field(default_factory=set)

    @property
    def is_blank(self) -> bool:
        return not (self.succeeded or self.failed or self._next_index or self._failures_in_a_row)

    def resume(self, job: Json, live_pods: list[Json]) -> None:
        """Start from an imported status, which may count pods that the input does not hold."""
        self.succeeded = max(self.succeeded, dig(job, "status", "succeeded") or 0)
        self.failed = max(self.failed, dig(job, "status", "failed") or 0)
        self._imported = set(map(index_of, live_pods))
        self._failures_in_a_row = self.retry_at_ms = 0

    def count(self, job: Json, pod: Json, now_ms: int) -> None:
        """A pod that was deleted before it ended has failed."""
        index = index_of(pod)
        if pod["status"]["phase"] == "Succeeded":
            self.succeeded += 1
            self._failures_in_a_row = self.retry_at_ms = 0
            if index is not None:
                self.completed.add(index)
            return
        action = _action(job, pod)
        self.failed += action != "Ignore"
        self.doomed |= action == "FailJob"
        self._failures_in_a_row += 1
        earlier = self._failures_in_a_row - 1
        if index is not None and (limit := job["spec"].get("backoffLimitPerIndex")) is not None:
            earlier = self._failures_of[index]
            self._failures_of[index] += action != "Ignore"
            if self._failures_of[index] > limit or action == "FailIndex":
                self.given_up.add(index)
                return
        self.retry_at_ms = now_ms + min(FIRST_BACKOFF_MS << min(earlier, 10), LONGEST_BACKOFF_MS)
        self.free_index(index)

    def take_index(self, completions: int) -> int | None:
        while self._freed and self._freed[0] < completions:
            if (index := heapq.heappop(self._freed)) not in self.completed:
                return index
        while (index := self._next_index) < completions:
            self._next_index += 1
            if not any(index in taken for taken in (self.completed, self.given_up, self._imported)):
                return index
        return None

    def free_index(self, index: int | None) -> None:
        self._imported.discard(index)
        if index is not None and index < self._next_index:
            heapq.heappush(self._freed, index)


def index_of(pod: Json) -> int | None:
    text = dig(pod, "metadata", "annotations", COMPLETION_INDEX) or ""
    return int(text) if text.isdecimal() and len(text) < 10 else None


def _action(job: Json, pod: Json) -> str:
    statuses = pod["status"].get("containerStatuses", ())
    codes = [code for s in statuses if (code := dig(s, "state", "terminated", "exitCode"))]
    for rule in dig(job, "spec", "podFailurePolicy", "rules") or ():
        exits = rule.get("onExitCodes")
        if exits and any((c in exits["values"]) == (exits["operator"] == "In") for c in codes):
            return str(rule["action"])
        if any(holds(pod, wanted["type"]) for wanted in rule.get("onPodConditions", ())):
            return str(rule["action"])
    return "Count"
