"""Annotations that several kinds share: how long to wait, and what eviction may do."""

from collections.abc import Mapping

from reckon.connectors.dialects.selectors import parse_selector
from reckon.connectors.dialects.wire import Meta
from reckon.connectors.manifests.duration import parse_duration
from reckon.events.values import Requirement
from reckon.events.workloads import Disruption

RESERVE_AFTER = "reckon.dev/reserve-after"
RELEASE_AFTER = "reckon.dev/release-after"
WAIT_FOR_NODES = "reckon.dev/wait-for-nodes"
PREEMPTABLE = "volcano.sh/preemptable"
COOLDOWN = "volcano.sh/cooldown-time"

TRUE = ("1", "t", "T", "true", "True", "TRUE")  # As Go reads a boolean.
_USUAL = Disruption()


class Options:
    """An object's options. One that cannot be read counts as unset, and is noted in `faults`."""

    __slots__ = ("_meta", "faults")

    def __init__(self, meta: Meta) -> None:
        self._meta = meta
        self.faults: list[str] = []

    @property
    def problem(self) -> str:
        return problem(self.faults[0]) if self.faults else ""

    def duration_ms(self, *keys: str) -> int | None:
        """From the first of these annotations that is set."""
        return self._duration_ms(self._meta.annotations, keys)

    def selector(self, key: str) -> tuple[Requirement, ...]:
        try:
            return parse_selector(self._meta.annotations.get(key, ""))
        except ValueError as error:
            self._unreadable(key, error)
        return ()

    def disruption(
        self, max_run_s: int | None = None, critical: bool = False, may_preempt: bool = True
    ) -> Disruption | None:
        annotations, labels = self._meta.annotations, self._meta.labels
        cooldown = annotations if COOLDOWN in annotations else labels
        found = Disruption(
            protected=annotations.get(PREEMPTABLE, labels.get(PREEMPTABLE, "true")) not in TRUE,
            critical=critical,
            min_run_ms=self._duration_ms(cooldown, (COOLDOWN,)) or 0,
            max_run_ms=None if max_run_s is None else 1000 * min(max_run_s, 2**32),
            may_preempt=may_preempt,
        )
        return None if found == _USUAL else found

    def _duration_ms(self, found: Mapping[str, str], keys: tuple[str, ...]) -> int | None:
        for key in keys:
            if key in found:
                try:
                    return parse_duration(found[key])
                except ValueError as error:
                    self._unreadable(key, error)
        return None

    def _unreadable(self, key: str, error: ValueError) -> None:
        self.faults.append(f"a value of {key} that cannot be read ({error})")


def problem(fault: str) -> str:
    """The sentence for an event's `problem`."""
    return f"It has {fault}."
