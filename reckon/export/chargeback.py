"""Device-hours for each workload over a span of time, as CSV."""

import csv
import io
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import BinaryIO, NamedTuple

from reckon.audit.moment import LATEST, Moment, replay_at
from reckon.audit.times import format_time
from reckon.audit.trail import check_order
from reckon.connectors.input_error import InputError
from reckon.events.decisions import Evicted, Vacated
from reckon.events.log import Store
from reckon.events.snapshots import base
from reckon.events.values import Ref
from reckon.export.holdings import WHOLE
from reckon.export.meter import BORROWED, LOST, OWNED, PER_HOUR, Line, Meter
from reckon.replay import Recorded, Replay

FORMAT = "reckon.chargeback/1"
COLUMNS = (
    *("format", "from", "to", "cluster", "namespace", "kind", "workload", "queue"),
    *("resource", "model", "share", "device_hours", "owned_hours", "borrowed_hours", "lost_hours"),
)


class Bill(NamedTuple):
    start_ms: int
    end_ms: int
    labels: Sequence[str]
    totals: Counter[tuple[Line, str]]


def chargeback(
    store: Store,
    start: Moment | None = None,
    end: Moment = LATEST,
    labels: Sequence[str] = (),
    model_keys: Sequence[str] = (),
) -> Bill:
    """It reads on past the end, until the pods that ran then have ended one way or other."""
    check_order(start, end)
    first = base(store)
    start = start or Moment(round=first.round if first else 0)
    billing = _Billing(replay_at(store, start), start, labels, model_keys)
    if end.round is not None and end.round < billing.replay.state.round:
        raise InputError("the range ends before it starts")
    for recorded in billing.replay.rounds():
        round = recorded.round
        if billing.end_ms is None and not end.has_seen(round.number, round.time_ms):
            billing.stop(end.time_ms)
        if billing.end_ms is not None and not any(m.runs for m in billing.meters.values()):
            break
        billing.fold(recorded)
    if billing.end_ms is None:  # Nothing is known of the time after the last round.
        if (end.round or 0) > (last := billing.replay.state.round):
            raise InputError(f"there is no round {end.round}: the last is {last}")
        billing.stop(None)
    return billing.bill()


class _Billing:
    def __init__(
        self, replay: Replay, start: Moment, labels: Sequence[str], model_keys: Sequence[str]
    ) -> None:
        self.replay = replay
        self.meters: dict[str, Meter] = {}
        self.end_ms: int | None = None
        self._labels = labels
        self._model_keys = model_keys
        self._start_ms = start.time_ms if start.time_ms is not None else replay.state.now.time_ms
        self._now_ms = self._start_ms
        self._read()

    def fold(self, recorded: Recorded) -> None:
        self._start_ms = self._start_ms or recorded.round.time_ms
        self._advance(recorded.round.time_ms)
        self.replay.fold(recorded)
        for each in recorded.decisions:
            if isinstance(each, Vacated) and each.cluster in self.meters:
                self.meters[each.cluster].write_off(each.workload)
        self._read()

    def stop(self, time_ms: int | None) -> None:
        self.end_ms = self._now_ms if time_ms is None else time_ms
        if self.end_ms < self._now_ms:
            raise InputError("the range ends before it starts")
        self._advance(self.end_ms)
        for meter in self.meters.values():
            meter.stop()

    def bill(self) -> Bill:
        assert self.end_ms is not None
        totals: Counter[tuple[Line, str]] = Counter()
        for meter in self.meters.values():
            meter.close()
            totals += meter.totals
        return Bill(self._start_ms, self.end_ms, self._labels, totals)

    def _advance(self, time_ms: int) -> None:
        self._now_ms = time_ms
        for meter in self.meters.values():
            meter.advance(time_ms)

    def _read(self) -> None:
        state = self.replay.state
        preempted = None if state.advisory else self._was_preempted
        for name, cluster in state.clusters.items():
            if name not in self.meters and self.end_ms is None:
                keys = self._labels, self._model_keys
                self.meters[name] = Meter(cluster, self._now_ms, *keys, preempted)
        for meter in self.meters.values():
            meter.read()

    def _was_preempted(self, pod: Ref) -> bool:
        _, removal = self.replay.past.removed.get(pod, (None, None))
        decision = removal.decision if removal else None
        return isinstance(decision, Evicted) and decision.by is not None


def write_csv(bill: Bill, output: BinaryIO) -> None:
    text = io.StringIO()
    table = csv.writer(text)
    table.writerow(map(as_text, (*COLUMNS, *(f"label:{key}" for key in bill.labels))))
    span = FORMAT, format_time(bill.start_ms), format_time(bill.end_ms)
    for line in sorted({line for line, _ in bill.totals}):
        parts = [bill.totals[line, how] for how in (OWNED, BORROWED, LOST)]
        hours = (f"{amount / PER_HOUR:.6f}" for amount in (sum(parts), *parts))
        *names, share, labels = line
        part = f"{share / WHOLE:.6f}".rstrip("0").rstrip(".")
        table.writerow((*span, *map(as_text, names), part, *hours, *map(as_text, labels)))
    output.write(text.getvalue().encode())


def as_text(cell: object) -> str:
    """So that no spreadsheet takes it for a formula, and no terminal for an order."""
    text = "".join(" " if unicodedata.category(c) == "Cc" else c for c in str(cell))
    # Where lists are separated by semicolons, a cell starts after each.
    return ";".join(f"'{part}" if _is_formula(part) else part for part in text.split(";"))


def _is_formula(text: str) -> bool:
    return unicodedata.normalize("NFKC", text).lstrip(' "').startswith(("=", "+", "-", "@"))
