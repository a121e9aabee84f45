"""Draw the races in a file of results: `python -m benchmarks.chart FILE > docs/performance.svg`.

It is one picture for light and dark pages. It paints its own background, because a page's theme
need not be the browser's, which is all that an image can know.
"""

import argparse
import sys
from collections.abc import Iterator
from html import escape
from pathlib import Path
from statistics import median
from textwrap import wrap
from typing import NamedTuple

from benchmarks import records
from benchmarks.contestants import BARE, KUBE_SCHEDULER, RECKON
from benchmarks.records import Record


class Panel(NamedTuple):
    scenario: str
    heading: str
    column: str
    unit: str
    less_is_better: bool = False


PANELS = (
    Panel("plain", "Plain pods", "binds/s", " binds/s"),
    Panel("dra", "Pods with a DRA claim", "binds/s", " binds/s"),
    Panel("spread", "Spread and anti-affinity", "binds/s", " binds/s"),
    Panel("latency", "Creation to bind, 99th percentile", "p99 ms", " ms", less_is_better=True),
)
LABELS = {RECKON: "Reckon", KUBE_SCHEDULER: "kube-scheduler", BARE: "Bare writes"}
ABOUT_BARE = "Bare writes are what the API server takes from a client that is given the answers."

TIMES = "\N{MULTIPLICATION SIGN}"
WIDTH, MARGIN, GUTTER = 880, 28, 44
PANEL_WIDTH = (WIDTH - 2 * MARGIN - GUTTER) // 2
HEAD, PANEL_HEAD, ROW, PANEL_GAP = 88, 34, 28, 58
LABEL_WIDTH, FIGURE_WIDTH, BAR_HEIGHT = 104, 84, 18
NOTE_CHARACTERS = 142
STYLE = """
svg { --card: #fff; --line: #dfe3ea; --text: #1a2130; --muted: #5d687b; --accent: #2160d4;
  --grey: #a3adbd; font: 13px -apple-system, "Segoe UI", Roboto, Helvetica, Arial, sans-serif }
@media (prefers-color-scheme: dark) {
  svg { --card: #171b22; --line: #2a313c; --text: #e3e8f0; --muted: #939eb0; --accent: #6ea5ff;
    --grey: #5b6678 }
}
text { fill: var(--text) }
.card { fill: var(--card); stroke: var(--line) }
.title { font-size: 20px; font-weight: 700 }
.heading { font-size: 15px; font-weight: 600 }
.ratio { font-size: 15px; font-weight: 700; fill: var(--accent); text-anchor: end }
.note { font-size: 12px; fill: var(--muted) }
rect.reckon { fill: var(--accent) }
text.reckon { font-weight: 600 }
rect.kube-scheduler { fill: var(--grey) }
rect.bare { fill: none; stroke: var(--grey); stroke-dasharray: 4 3 }
text.bare { fill: var(--muted) }
"""


def draw(kept: dict[str, Record]) -> str:
    """Raises `ValueError` if there is nothing to draw."""
    shown = [(each, kept[each.scenario]) for each in PANELS if _is_race(kept.get(each.scenario))]
    if not shown:
        names = ", ".join(each.scenario for each in PANELS)
        raise ValueError(f"it has no run of {names} with both schedulers")
    parts, top = [], HEAD
    for pair in (shown[start : start + 2] for start in range(0, len(shown), 2)):
        for place, (panel, record) in enumerate(pair):
            left = MARGIN + place * (PANEL_WIDTH + GUTTER)
            parts += [f'<g transform="translate({left} {top})">', *_panel(panel, record), "</g>"]
        top += PANEL_HEAD + ROW * max(len(record.runs[0].rows) for _, record in pair) + PANEL_GAP
    notes = _notes([record for _, record in shown])
    height = top + 18 * len(notes) - 6
    title = "Reckon beside kube-scheduler"
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}"'
            f' width="{WIDTH}" height="{height}" role="img">',
            f"<title>{title}</title><style>{STYLE}</style>",
            f'<rect class="card" x=".5" y=".5" width="{WIDTH - 1}" height="{height - 1}" rx="10"/>',
            _text("title", MARGIN, 46, title),
            *parts,
            *(_text("note", MARGIN, top - 10 + 18 * n, note) for n, note in enumerate(notes)),
            "</svg>\n",
        ]
    )


def _is_race(record: Record | None) -> bool:
    return record is not None and {RECKON, KUBE_SCHEDULER} <= record.runs[0].rows.keys()


def _panel(panel: Panel, record: Record) -> Iterator[str]:
    rows = [{name: row[panel.column] for name, row in run.rows.items()} for run in record.runs]
    figures = {name: median(row[name] for row in rows) for name in LABELS if name in rows[0]}
    ratio = median(row[RECKON] / row[KUBE_SCHEDULER] for row in rows)
    verdict = f"{ratio:.2f}{TIMES} as {'long' if panel.less_is_better else 'fast'}"
    yield _text("heading", 0, 0, panel.heading)
    yield _text("ratio", PANEL_WIDTH, 0, verdict)
    yield _text("note", 0, 19, record.runs[0].title)
    scale = (PANEL_WIDTH - LABEL_WIDTH - FIGURE_WIDTH) / max(figures.values())
    for place, (name, figure) in enumerate(figures.items()):
        top, length = PANEL_HEAD + place * ROW, round(figure * scale)
        yield _text(name, 0, top + 14, LABELS[name])
        where = f'x="{LABEL_WIDTH}" y="{top}" width="{length}" height="{BAR_HEIGHT}"'
        yield f'<rect class="{name}" {where} rx="3"/>'
        number = f"{figure:,.0f}" if figure >= 50 else f"{figure:.1f}"
        yield _text(name, LABEL_WIDTH + length + 8, top + 14, number + panel.unit)
    if not panel.less_is_better:
        yield _text("note", 0, PANEL_HEAD + len(figures) * ROW + 10, _from_the_start(record))


def _from_the_start(record: Record) -> str:
    """The rate leaves out Reckon's slower start, and the Events that it writes afterwards."""
    bind, event = (
        median(run.rows[KUBE_SCHEDULER][column] / run.rows[RECKON][column] for run in record.runs)
        for column in ("last s", "Events s")
    )
    return (
        f"From the start: {bind:.1f}{TIMES} to the last bind, {event:.1f}{TIMES} to the last Event"
    )


def _notes(shown: list[Record]) -> list[str]:
    fewest = min(len(record.runs) for record in shown)
    basis = f"Medians of {fewest} runs; ratios are taken within each." if fewest > 1 else "One run."
    machines = dict.fromkeys(record.hardware.partition(";")[0] for record in shown)
    bare = any(BARE in record.runs[0].rows for record in shown)
    how = f"{basis} The API server and etcd share the machine: {'; '.join(machines)}."
    what = "Rates are from the first bind to the last." + (f" {ABOUT_BARE}" if bare else "")
    return [line for note in (how, what) for line in wrap(note, NOTE_CHARACTERS)]


def _text(style: str, x: int, y: int, words: str) -> str:
    return f'<text class="{style}" x="{x}" y="{y}">{escape(words)}</text>'


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.chart", description=__doc__)
    parser.add_argument("file", type=Path, help="written by `python -m benchmarks --json`")
    path = parser.parse_args().file
    try:
        if not path.is_file():
            raise ValueError("there is no such file")
        sys.stdout.buffer.write(draw(records.load(path)).encode())
    except (OSError, ValueError) as error:
        parser.error(f"cannot draw {path}: {error}")


if __name__ == "__main__":
    main()
