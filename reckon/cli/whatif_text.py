"""What `whatif` found, as text."""

from collections.abc import Callable, Iterator

import msgspec

from reckon.audit.phrases import counted
from reckon.cli.output import table
from reckon.whatif.engine import DecidedAgain
from reckon.whatif.figures import Figures, Run
from reckon.whatif.report import NEAR_MS, Comparison

TOTAL = "(all)"
MOST_DECISIONS_SHOWN = 5
LONGEST_QUOTE = 300


def report_lines(report: Comparison) -> Iterator[str]:
    (was, before), (became, after) = _sides(report)
    question = "; ".join(report.changes) or ("Reckon had run it" if report.shadow else "no change")
    yield f"What if: {question}."
    members = f" with {', '.join(report.members)}" if report.members else ""
    yield f"Cluster {report.cluster}{members}, from {report.start} to {report.end}."
    yield _verdict(report)
    yield ""
    yield f"Where they differ: {was} -> {became}. HOURS and USE are of {report.resource}."
    names = sorted({*before.queues, *after.queues})
    pairs = [(name, before.queues.get(name), after.queues.get(name)) for name in names]
    columns = _columns(report.resource)
    rows = [
        {"QUEUE": name} | {title: _pair(cell, *two) for title, cell in columns.items()}
        for name, *two in (*pairs, (TOTAL, before.total, after.total))
    ]
    yield from table(rows, {title: title for title in rows[0]})
    fairness = (_number(each.fairness, "{:.2f}") for each in (before, after))
    yield f"Fairness (Jain's index of SERVED): {' -> '.join(dict.fromkeys(fairness))}"
    yield ""
    yield "Assumptions:"
    yield from (f"- {each}" for each in report.assumptions)


def _sides(report: Comparison) -> tuple[tuple[str, Run], tuple[str, Run]]:
    """A change is set beside the unchanged replay, so that the replay's own errors cancel."""
    recorded = "recorded", report.recorded
    if report.changed is None:
        return recorded, ("under Reckon" if report.shadow else "replayed", report.unchanged)
    same = report.shadow or report.recorded == report.unchanged
    return recorded if same else ("replayed unchanged", report.unchanged), (
        "changed",
        report.changed,
    )


def _verdict(report: Comparison) -> str:
    match = report.match
    if match is None:
        return "Another scheduler ran this cluster, so no replay is expected to match the record."
    facts = "dispatches, " * bool(report.members) + "binds, allocations, admissions and evictions"
    if match.exact:
        return f"Replayed unchanged, it matches the record: all {match.facts} {facts}."
    near = f", and {match.near} more differ only in place or by up to {NEAR_MS // 1000}s"
    return (
        f"Replayed unchanged, it differs from the record: {match.alike} of {match.facts} {facts}"
        f" are the same{near if match.near else ''}. First, {match.first_difference}."
    )


def _columns(resource: str) -> dict[str, Callable[[Figures], str]]:
    return {
        "WORKLOADS": lambda each: str(each.workloads),
        "WAITING": lambda each: str(each.still_waiting),
        "MEAN WAIT": lambda each: _span(each.mean_wait_seconds),
        "P95 WAIT": lambda each: _span(each.p95_wait_seconds),
        "EVICTIONS": lambda each: _number(each.evictions, "{}"),
        "HOURS": lambda each: f"{each.hours.get(resource, 0):.1f}".removesuffix(".0"),
        "USE": lambda each: _number(each.utilization.get(resource), "{:.0%}"),
        "SERVED": lambda each: _number(each.served, "{:.0%}"),
    }


def _pair(cell: Callable[[Figures], str], *both: Figures | None) -> str:
    return " -> ".join(dict.fromkeys(cell(each) if each else "-" for each in both))


def _number(value: float | None, form: str) -> str:
    return "-" if value is None else form.format(value)


def _span(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60}h{minutes % 60:02}m"
    return f"{minutes}m" if minutes >= 10 else f"{minutes}m{rest:02}s" if minutes else f"{rest}s"


def decided_again_lines(found: DecidedAgain) -> Iterator[str]:
    engines = ", ".join(map(str, found.recorded_engines)) or "none"
    yield (
        f"Engine {found.engine} decides {found.differing} of {counted(found.rounds, 'round')}"
        f" differently (recorded by engine {engines})."
    )
    for side, counts in (("then", found.only_then), ("now", found.only_now)):
        if counts:
            yield f"Only {side}: {', '.join(f'{n} {name}' for name, n in sorted(counts.items()))}."
    for each in found.first:
        order = "" if each.only_then or each.only_now else ": the same, in another order"
        yield ""
        yield f"Round {each.round} ({each.time}){order}"
        for sign, decisions in (("-", each.only_then), ("+", each.only_now)):
            for decision in decisions[:MOST_DECISIONS_SHOWN]:
                yield f"{sign} {msgspec.json.encode(decision).decode()[:LONGEST_QUOTE]}"
            if len(decisions) > MOST_DECISIONS_SHOWN:
                yield f"{sign} and {len(decisions) - MOST_DECISIONS_SHOWN} more"
    if found.differing > len(found.first):
        yield ""
        yield f"For later rounds, give --at {found.first[-1].round}."
